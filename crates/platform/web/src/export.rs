//! A list as a file, read a page at a time.

use std::collections::BTreeSet;

use api_types::{
    common::Page,
    imports::{ExportFormat, ExportOptions},
};
use axum::{
    body::Body,
    extract::FromRequestParts,
    http::{header, request::Parts},
    response::{IntoResponse, Response},
};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use serde::de::DeserializeOwned;
use sheet::{
    CUSTOM, WORKBOOK_TYPE,
    write::{self, Line, MAX_CUSTOM_COLUMNS, Workbook},
};
use unit_of_work::{CustomFields, Error};

use crate::{import::Values, input, paging::Listing, problem::Problem};

const PAGE: usize = 1000;

/// An export's query string: the format, and the filters of its list.
pub struct Export<F> {
    format: ExportFormat,
    filter: F,
}

/// The columns of a kind of export.
pub struct Columns {
    /// The file's name, and the sheet's.
    pub name: &'static str,
    pub fields: &'static [&'static str],
    pub dates: &'static [&'static str],
}

impl Columns {
    /// `cells` are in the order of the fields.
    pub fn values(
        &self,
        cells: impl IntoIterator<Item = Option<String>>,
        custom: &CustomFields,
    ) -> Values {
        let fixed = self
            .fields
            .iter()
            .zip(cells)
            .filter_map(|(field, cell)| Some(((*field).to_owned(), cell?)));
        fixed
            .chain(
                custom
                    .texts()
                    .iter()
                    .map(|(name, text)| (format!("{CUSTOM}{name}"), text.clone())),
            )
            .collect()
    }
}

impl<S: Send + Sync, F: DeserializeOwned> FromRequestParts<S> for Export<F> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let query = parts.uri.query().unwrap_or_default();
        let ExportOptions { format } = input::query(query)?;
        Ok(Self {
            format,
            filter: input::query_without(query, &["format", "limit", "cursor", "total"])?,
        })
    }
}

impl<F: Clone + Send + 'static> Export<F> {
    /// Answers with every page of the list. `custom` names the custom fields that get a column.
    pub async fn answer<P>(
        self,
        columns: &'static Columns,
        custom: BTreeSet<String>,
        page: impl Fn(Listing<F>) -> P + Send + 'static,
    ) -> Result<Response, Problem>
    where
        P: Future<Output = Result<Page<Values>, Problem>> + Send + 'static,
    {
        if custom.len() > MAX_CUSTOM_COLUMNS {
            let message = "the records have custom fields of over 1,000 names, which is more than a file may have";
            return Err(Error::conflict("too_many_columns", message).into());
        }
        let custom: Vec<String> = custom
            .into_iter()
            .map(|name| format!("{CUSTOM}{name}"))
            .collect();
        let headers: Vec<String> = columns
            .fields
            .iter()
            .map(|field| (*field).to_owned())
            .chain(custom.clone())
            .collect();
        let line = move |mut values: Values| {
            headers
                .iter()
                .map(|header| values.remove(header))
                .collect::<Line>()
        };
        let lines = pages(self.filter, page)
            .await?
            .map_ok(move |page| page.into_iter().map(&line).collect());
        match self.format {
            ExportFormat::Csv => as_csv(columns.name, write::head(columns.fields, &custom)?, lines),
            ExportFormat::Xlsx => as_workbook(columns, &custom, lines).await,
        }
    }
}

/// The first is read at once, so that its failure can still be the answer.
async fn pages<F: Clone, T, P: Future<Output = Result<Page<T>, Problem>>>(
    filter: F,
    page: impl Fn(Listing<F>) -> P,
) -> Result<impl Stream<Item = Result<Vec<T>, Problem>>, Problem> {
    let after = move |cursor| page(Listing::after_cursor(filter.clone(), PAGE, cursor));
    let first = after(None);
    let first = first.await?;
    let rest = stream::try_unfold(first.next_cursor, move |cursor| {
        let next = cursor.map(|cursor| after(Some(cursor)));
        async move {
            let Some(next) = next else { return Ok(None) };
            next.await.map(|page| Some((page.items, page.next_cursor)))
        }
    });
    Ok(stream::iter([Ok(first.items)]).chain(rest))
}

/// A failure part-way breaks the transfer off, so that a client never takes half a file for the
/// whole.
fn as_csv(
    name: &str,
    head: Vec<u8>,
    pages: impl Stream<Item = Result<Vec<Line>, Problem>> + Send + 'static,
) -> Result<Response, Problem> {
    let chunks = pages.map(|page| {
        page.and_then(|page| Ok(write::lines(page)?))
            .map_err(|_| "the export broke off")
    });
    let body = Body::from_stream(stream::iter([Ok(head)]).chain(chunks));
    Ok(download(
        &format!("{name}.csv"),
        "text/csv; charset=utf-8",
        body,
    ))
}

async fn as_workbook(
    columns: &Columns,
    custom: &[String],
    pages: impl Stream<Item = Result<Vec<Line>, Problem>>,
) -> Result<Response, Problem> {
    let headers: Vec<&str> = columns
        .fields
        .iter()
        .copied()
        .chain(custom.iter().map(String::as_str))
        .collect();
    let mut workbook = Workbook::new(columns.name, &headers, columns.dates)?;
    let mut pages = std::pin::pin!(pages);
    while let Some(page) = pages.try_next().await? {
        tokio::task::block_in_place(|| workbook.add(page))?;
    }
    let bytes = tokio::task::block_in_place(|| workbook.finish())?;
    Ok(download(
        &format!("{}.xlsx", columns.name),
        WORKBOOK_TYPE,
        bytes.into(),
    ))
}

fn download(file_name: &str, kind: &str, body: Body) -> Response {
    let disposition = format!("attachment; filename=\"{file_name}\"");
    (
        [
            (header::CONTENT_TYPE, kind.to_owned()),
            (header::CONTENT_DISPOSITION, disposition),
        ],
        body,
    )
        .into_response()
}
