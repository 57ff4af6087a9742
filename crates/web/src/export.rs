//! Streams a table as CSV, a page at a time.

use axum::{
    body::Body,
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use sea_orm::EntityTrait;
use sheet::write;
use unit_of_work::{Error, Result, TenantScope};

use crate::{paging::row_id, problem::Problem, reader::Reader};

const PAGE: usize = 1000;

/// Answers with all of the tenant's rows of `table`. `cells` turns a page of them into lines.
///
/// A failure part-way breaks the transfer off, so that a client never takes half a file for the whole.
pub async fn export<E, const N: usize, F>(
    reader: Reader,
    table: E,
    headers: [&'static str; N],
    cells: fn(Reader, Vec<E::Model>) -> F,
) -> Result<Response, Problem>
where
    E: EntityTrait<Model: Sync> + Send + Sync,
    F: Future<Output = Result<Vec<[Option<String>; N]>>> + Send + 'static,
{
    let file_name = format!("attachment; filename=\"{}.csv\"", table.table_name());
    let first = reader.rows(table).page(None, PAGE).all().await?;
    let pages = stream::try_unfold((reader, first), move |(reader, page)| async move {
        let Some(last) = page.last().map(row_id::<E>) else { return Ok(None) };
        let chunk = write::lines(cells(reader.clone(), page).await?)?;
        let next = reader.rows(table).page(Some(last), PAGE).all().await?;
        Ok::<_, Error>(Some((chunk, (reader, next))))
    });
    let head = write::head(&headers);
    let body = Body::from_stream(stream::once(async { Ok(head) }).chain(pages));
    Ok(([(header::CONTENT_TYPE, "text/csv; charset=utf-8".to_owned()), (header::CONTENT_DISPOSITION, file_name)], body)
        .into_response())
}
