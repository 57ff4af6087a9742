//! A list as a CSV file or a workbook, read a page at a time.

use std::{collections::BTreeSet, pin::pin};

use api_types::{
    common::Page,
    imports::{ExportFormat, ExportOptions, WORKBOOK_TYPE},
};
use axum::{
    body::Body,
    extract::FromRequestParts,
    http::{header, request::Parts},
    response::{IntoResponse, Response},
};
use futures_util::{Stream, StreamExt, TryStreamExt, future::BoxFuture, stream};
use serde::de::DeserializeOwned;
use sheet::{
    CUSTOM,
    write::{self, Line, MAX_CUSTOM_COLUMNS, Workbook},
};
use tokio::task::block_in_place;
use unit_of_work::{CustomFields, Error};

use crate::{import::Values, input, paging::Listing, problem::Problem};

const PAGE_SIZE: usize = 1000;

/// Reads the page after a cursor, or the first.
type ReadPage =
    Box<dyn Fn(Option<String>) -> BoxFuture<'static, Result<Page<Values>, Problem>> + Send>;

/// The columns of a kind of export.
pub struct Columns {
    /// The file's name, and the sheet's.
    pub name: &'static str,

    pub fields: &'static [&'static str],

    /// The fields that a workbook holds as dates.
    pub dates: &'static [&'static str],
}

impl Columns {
    /// One record's values. `cells` are in the order of the fields.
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
        let custom = custom
            .texts()
            .iter()
            .map(|(name, text)| (custom_header(name), text.clone()));
        fixed.chain(custom).collect()
    }
}

fn custom_header(name: &str) -> String {
    format!("{CUSTOM}{name}")
}

/// An export's query string: the format, and the filters of its list.
pub struct Export<F> {
    format: ExportFormat,
    filter: F,
}

impl<S: Send + Sync, F: DeserializeOwned> FromRequestParts<S> for Export<F> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let query = parts.uri.query().unwrap_or_default();
        let ExportOptions { format } = input::query(query)?;
        let filter = input::query_without(query, &["format", "limit", "cursor", "total"])?;
        Ok(Self { format, filter })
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
        let Self { format, filter } = self;
        let read_page: ReadPage = Box::new(move |cursor| {
            let listing = Listing::after_cursor(filter.clone(), PAGE_SIZE, cursor);
            Box::pin(page(listing))
        });
        export(format, columns, custom, read_page).await
    }
}

fn export(
    format: ExportFormat,
    columns: &'static Columns,
    custom_names: BTreeSet<String>,
    read_page: ReadPage,
) -> BoxFuture<'static, Result<Response, Problem>> {
    Box::pin(async move {
        if custom_names.len() > MAX_CUSTOM_COLUMNS {
            let message = "the records have custom fields of over 1,000 names, \
                           which is more than a file may have";
            return Err(Error::conflict("too_many_columns", message).into());
        }

        let custom: Vec<String> = custom_names
            .iter()
            .map(|name| custom_header(name))
            .collect();
        let fixed = columns.fields.iter().map(|field| (*field).to_owned());
        let headers: Vec<String> = fixed.chain(custom.clone()).collect();

        let pages = all_pages(read_page).await?;
        let lines = pages.map_ok(move |records| to_lines(records, &headers));
        match format {
            ExportFormat::Csv => as_csv(columns, &custom, lines),
            ExportFormat::Xlsx => as_workbook(columns, &custom, lines).await,
        }
    })
}

/// The first page is read at once, so that its failure can still be the answer.
async fn all_pages(
    read_page: ReadPage,
) -> Result<impl Stream<Item = Result<Vec<Values>, Problem>>, Problem> {
    let reading_first = read_page(None);
    let first = reading_first.await?;

    let rest = stream::try_unfold(first.next_cursor, move |cursor| {
        let reading = cursor.map(|cursor| read_page(Some(cursor)));
        async move {
            let Some(reading) = reading else {
                return Ok(None);
            };
            let page = reading.await?;
            Ok(Some((page.items, page.next_cursor)))
        }
    });
    Ok(stream::iter([Ok(first.items)]).chain(rest))
}

fn to_lines(records: Vec<Values>, headers: &[String]) -> Vec<Line> {
    records
        .into_iter()
        .map(|mut values| headers.iter().map(|header| values.remove(header)).collect())
        .collect()
}

/// The file is streamed. A failure part-way breaks the transfer off, so that a client never takes
/// half a file for the whole.
fn as_csv(
    columns: &Columns,
    custom: &[String],
    pages: impl Stream<Item = Result<Vec<Line>, Problem>> + Send + 'static,
) -> Result<Response, Problem> {
    let head = write::head(columns.fields, custom)?;
    let chunks = pages
        .map(|page| Ok(write::lines(page?)?))
        .map_err(|_: Problem| "the export broke off");

    let body = Body::from_stream(stream::iter([Ok(head)]).chain(chunks));
    let file_name = format!("{}.csv", columns.name);
    Ok(download(&file_name, "text/csv; charset=utf-8", body))
}

async fn as_workbook(
    columns: &Columns,
    custom: &[String],
    pages: impl Stream<Item = Result<Vec<Line>, Problem>>,
) -> Result<Response, Problem> {
    let mut headers = columns.fields.to_vec();
    headers.extend(custom.iter().map(String::as_str));
    let mut workbook = Workbook::new(columns.name, &headers, columns.dates)?;

    let mut pages = pin!(pages);
    while let Some(page) = pages.try_next().await? {
        block_in_place(|| workbook.add(page))?;
    }
    let bytes = block_in_place(|| workbook.finish())?;

    let file_name = format!("{}.xlsx", columns.name);
    Ok(download(&file_name, WORKBOOK_TYPE, bytes.into()))
}

fn download(file_name: &str, content_type: &str, body: Body) -> Response {
    let disposition = format!("attachment; filename=\"{file_name}\"");
    let headers = [
        (header::CONTENT_TYPE, content_type.to_owned()),
        (header::CONTENT_DISPOSITION, disposition),
    ];
    (headers, body).into_response()
}
