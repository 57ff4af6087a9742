//! Exports, which are streamed through the desk as the service writes them.

use axum::{
    body::Body,
    http::{self, Method, header},
    response::IntoResponse,
};
use maud::{Markup, html};

use super::{calls::FILE_TIMEOUT, kind::ImportKind};
use crate::{
    api::query_pairs,
    context::RequestContext,
    error::PageError,
    input::{PathParams, RequestInput},
    pages::{equipment, people},
    permission::Permission,
    response::PageResult,
};

pub fn links() -> Markup {
    html! {
        p.intro {
            "An export imports again. For a part of a list, filter it and choose Export there."
        }
        ul.lines {
            @for kind in ImportKind::ALL {
                li {
                    div { (kind.name()) }
                    @for (format, name) in [("xlsx", "Workbook"), ("csv", "CSV")] {
                        a.button.small
                            href={ "/export/" (kind.collection()) "." (format) }
                            aria-label={ (kind.name()) ": " (name) }
                        {
                            (name)
                        }
                    }
                }
            }
        }
    }
}

/// Reads a file name such as `employees.csv` as a kind and a format.
fn parse_file_name(file_name: &str) -> Option<(ImportKind, &str)> {
    let (collection, format) = file_name.split_once('.')?;
    if !matches!(format, "csv" | "xlsx") {
        return None;
    }
    Some((ImportKind::from_collection(collection)?, format))
}

pub async fn download(
    context: RequestContext,
    input: RequestInput,
    PathParams(file_name): PathParams<String>,
) -> PageResult {
    context.require(Permission::Read)?;

    let (kind, format) = parse_file_name(&file_name).ok_or_else(PageError::not_found)?;
    let mut query = match kind {
        ImportKind::Employees => input.params_as_query(&people::FILTERS),
        ImportKind::Assets => input.params_as_query(&equipment::FILTERS),
    };
    query["format"] = format.into();

    let api = kind.api(&context);
    let request = api
        .request(Method::GET, &format!("{}/export", kind.collection()))?
        .query(&query_pairs(&query))
        .timeout(FILE_TIMEOUT);
    let (head, body) = http::Response::from(api.send(request).await?).into_parts();

    let disposition = format!(
        "attachment; filename=\"{}-{}.{format}\"",
        kind.name().to_lowercase(),
        context.today()
    );

    let headers = [(header::CONTENT_DISPOSITION, disposition)];
    let mut response = (headers, Body::new(body)).into_response();
    if let Some(content_type) = head.headers.get(header::CONTENT_TYPE) {
        response
            .headers_mut()
            .insert(header::CONTENT_TYPE, content_type.clone());
    }

    Ok(response)
}
