//! Streams a table as CSV, a page at a time.

use axum::{
    body::Body,
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use sea_orm::EntityTrait;

use super::needs_guard;
use crate::{Error, Problem, Reader, Result, Scope, http::paging::row_id};

const PAGE: usize = 1000;
/// Without it, Excel reads the file in the machine's own code page.
const BYTE_ORDER_MARK: &str = "\u{feff}";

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
    let first = reader.rows_after(reader.rows(table), None, PAGE).await?;
    let pages = stream::try_unfold((reader, first), move |(reader, page)| async move {
        let Some(last) = page.last().map(row_id::<E>) else { return Ok(None) };
        let chunk = lines(cells(reader.clone(), page).await?)?;
        let next = reader.rows_after(reader.rows(table), Some(last), PAGE).await?;
        Ok::<_, Error>(Some((chunk, (reader, next))))
    });
    let head = format!("{BYTE_ORDER_MARK}{}\r\n", headers.join(",")).into_bytes();
    let body = Body::from_stream(stream::once(async { Ok(head) }).chain(pages));
    Ok(([(header::CONTENT_TYPE, "text/csv; charset=utf-8".to_owned()), (header::CONTENT_DISPOSITION, file_name)], body)
        .into_response())
}

fn lines<const N: usize>(rows: Vec<[Option<String>; N]>) -> Result<Vec<u8>> {
    // Quotes keep a cell whole in a spreadsheet that splits at semicolons, where its second half could be a formula.
    let mut writer = csv::WriterBuilder::new();
    let mut writer =
        writer.terminator(csv::Terminator::CRLF).quote_style(csv::QuoteStyle::Always).from_writer(Vec::new());
    for row in rows {
        let cells =
            row.map(Option::unwrap_or_default).map(|cell| if needs_guard(&cell) { format!("'{cell}") } else { cell });
        writer.write_record(cells).map_err(|error| Error::Internal(error.into()))?;
    }
    writer.into_inner().map_err(|error| Error::Internal(error.into_error().into()))
}
