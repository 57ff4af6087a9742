//! Exports, which pass through the desk as they are written.

use std::time::Duration;

use axum::{
    body::Body,
    http::{self, Method, header},
    response::IntoResponse,
};
use maud::{Markup, html};

use super::uploads::Kind;
use crate::{
    api::pairs,
    entry::Entry,
    outcome::{At, Outcome},
    pages::{equipment, people},
    rights::Right,
    trouble::Trouble,
    visit::Visit,
};

const LONGEST: Duration = Duration::from_secs(16 * 60);

pub fn links() -> Markup {
    html! {
        p.intro { "An export imports again. For a part of a list, filter it and choose Export there." }
        ul.lines { @for kind in Kind::ALL { li {
            div { (kind.name()) }
            @for (format, name) in [("xlsx", "Workbook"), ("csv", "CSV")] {
                a.button.small href={ "/export/" (kind.collection()) "." (format) } aria-label={ (kind.name()) ": " (name) } {
                    (name)
                }
            }
        } } }
    }
}

pub async fn download(visit: Visit, entry: Entry, At(file): At<String>) -> Outcome {
    visit.require(Right::Read)?;
    let named = file
        .split_once('.')
        .filter(|(_, format)| ["csv", "xlsx"].contains(format));
    let (kind, format) = named
        .and_then(|(name, format)| Some((Kind::named(name)?, format)))
        .ok_or_else(Trouble::not_found)?;
    let mut query = entry.passed_on(if kind == Kind::Employees {
        &people::FILTERS
    } else {
        &equipment::FILTERS
    });
    query["format"] = format.into();
    let api = kind.api(&visit);
    let path = format!("{}/export", kind.collection());
    let answer = api
        .send(
            api.request(Method::GET, &path)?
                .query(&pairs(&query))
                .timeout(LONGEST),
        )
        .await?;
    let (head, body) = http::Response::from(answer).into_parts();
    let name = format!(
        "attachment; filename=\"{}-{}.{format}\"",
        kind.name().to_lowercase(),
        visit.today()
    );
    let mut response = ([(header::CONTENT_DISPOSITION, name)], Body::new(body)).into_response();
    response.headers_mut().extend(
        head.headers
            .get(header::CONTENT_TYPE)
            .map(|kind| (header::CONTENT_TYPE, kind.clone())),
    );
    Ok(response)
}
