//! A person's own data, their erasure and its proof. The role `privacy` may read no lists, so its
//! users find a person by an id.

use api_types::common::{Erasure, ErasureRequest, ErasureStatus};
use axum::{
    Router,
    http::{StatusCode, header},
    response::IntoResponse,
    routing::get,
};
use client::personal_data;
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    api::{Api, ApiResult},
    context::RequestContext,
    error::PageError,
    form::{FieldKind, Form, field, form_route, text},
    input::{PathParams, RequestInput},
    permission::Permission,
    response::{PageResult, redirect, redirect_with_success, render},
    view::parts::{LiveRegion, back, badge, card, heading, missing, table},
    words::{date_time, explain},
};

pub fn routes() -> Router {
    Router::new()
        .route("/privacy", form_route(find))
        .route("/privacy/{whose}/{id}", get(page))
        .route("/privacy/{whose}/{id}/data", get(download))
        .route("/privacy/{whose}/{id}/erase", form_route(erase))
}

/// The kind of person whom the data is about, as the path names it.
#[derive(Clone, Copy, Deserialize)]
enum Subject {
    #[serde(rename = "employees")]
    Employee,
    #[serde(rename = "candidates")]
    Candidate,
}

impl Subject {
    fn collection(self) -> &'static str {
        match self {
            Self::Employee => personal_data::EMPLOYEES,
            Self::Candidate => personal_data::CANDIDATES,
        }
    }

    fn label(self) -> &'static str {
        match self {
            Self::Employee => "Employee",
            Self::Candidate => "Candidate",
        }
    }

    /// The service that has their record.
    fn api(self, context: &RequestContext) -> Api<'_> {
        match self {
            Self::Employee => context.employees(),
            Self::Candidate => context.recruitment(),
        }
    }

    fn privacy_url(self, id: Uuid) -> String {
        format!("/privacy/{}/{id}", self.collection())
    }

    /// Their own page, for a user whose other roles open it.
    fn record_url(self, context: &RequestContext, id: Uuid) -> Option<String> {
        match self {
            Self::Employee if context.may(Permission::Read) => Some(format!("/people/{id}")),
            Self::Candidate if context.may(Permission::Recruit) => {
                Some(format!("/hiring/candidates/{id}"))
            }
            _ => None,
        }
    }

    fn erasure_conditions(self) -> &'static str {
        match self {
            Self::Employee => "An employee can be, once they have left and are cleared.",
            Self::Candidate => "A candidate can be, once no application of theirs is live.",
        }
    }

    fn erasure_scope(self) -> &'static str {
        match self {
            Self::Employee => {
                "If they were hired here, their applications and interview notes go too. They \
                 cannot be rehired afterwards."
            }
            Self::Candidate => {
                "This covers all their applications. If they became an employee, that record stays."
            }
        }
    }

    /// Reads their name from their personal data, which is all that the role `privacy` may read.
    async fn fetch_name(self, context: &RequestContext, id: Uuid) -> ApiResult<String> {
        let path = format!("{}/{id}/personal-data", self.collection());
        let data: Value = self.api(context).get(&path).await?;

        let mut candidates = data["candidates"].as_array().into_iter().flatten();
        let candidate = candidates.find(|candidate| candidate["id"] == id.to_string());
        let record = candidate.unwrap_or(&data["employee"]);
        let names: Vec<&str> = ["firstName", "lastName"]
            .iter()
            .filter_map(|name| record[name].as_str())
            .collect();
        Ok(names.join(" "))
    }
}

/// The id of the chosen employee, or the one in the typed text, which may be a page's address.
fn typed_id(body: &Value) -> Option<Uuid> {
    let text = body["employee"].as_str().or(body["id"].as_str())?;
    text.split(['/', '?', '#'])
        .find_map(|part| part.parse().ok())
}

async fn find(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::Privacy)?;

    let mut fields = Vec::new();
    if context.may(Permission::Read) {
        fields.push(field("employee", "Employee", FieldKind::Person).allow_terminated());
    }

    fields.push(
        text("id", "Id, or the address of their page")
            .hint("An employee’s or a candidate’s. HR or a recruiter can give it to you."),
    );

    let intro = "Download all that is held on one person, erase them everywhere, or see the proof \
        of an erasure.";
    let form = Form::new(&context, &input, "Privacy", "Find the person", "/")
        .intro(intro)
        .with(fields);

    let Some(id) = typed_id(&form.read().await?) else {
        let message = "give an id such as 019b55c0-7a3e-7c11-9d42-5f0c1b6e8a70";
        return Err(form.field_error("id", message));
    };

    // One service may have the person while the other is down.
    let mut failure = None;
    for subject in [Subject::Employee, Subject::Candidate] {
        match subject.fetch_name(&context, id).await {
            Ok(_) => return Ok(redirect(&subject.privacy_url(id))),
            Err(error) if error.has_code("not_found") => {}
            Err(error) => failure = Some(error),
        }
    }

    match failure {
        Some(error) => Err(form.call_error(error)),
        None => Err(form.field_error("id", "no employee and no candidate has this id")),
    }
}

fn proof_card(context: &RequestContext, erasure: &Erasure) -> Markup {
    let receipts = html! {
        @for receipt in &erasure.consumers {
            tr {
                td { (receipt.consumer) }
                td { (badge(receipt.status)) }
            }
        }
    };

    let body = html! {
        p {
            "Erased on " (date_time(erasure.erased_at_utc, context.zone)) ". "
            @if erasure.status == ErasureStatus::Complete {
                "Every service that heard of them has confirmed it."
            } @else {
                "Not every service has confirmed it yet; if that lasts, tell an operator."
            }
            @if erasure.waits_for_application {
                " They still have a live application, and their candidate’s record is erased when "
                "it ends."
            }
        }
        @if !erasure.consumers.is_empty() {
            (table(&["Service", "Answer"], receipts))
        }
    };

    card("Proof of erasure", badge(erasure.status), body)
}

async fn page(
    context: RequestContext,
    PathParams((subject, id)): PathParams<(Subject, Uuid)>,
) -> PageResult {
    context.require(Permission::Privacy)?;

    let erasure_path = format!("{}/{id}/erasure", subject.collection());
    let (name, erasure) = tokio::join!(
        subject.fetch_name(&context, id),
        subject.api(&context).get::<Erasure>(&erasure_path)
    );
    let name = name?;

    let is_not_erased = erasure
        .as_ref()
        .is_err_and(|error| matches!(error.status(), StatusCode::NOT_FOUND | StatusCode::CONFLICT));
    let is_complete = erasure
        .as_ref()
        .is_ok_and(|erasure| erasure.status == ErasureStatus::Complete);
    let erasure_card = match &erasure {
        Ok(erasure) => proof_card(&context, erasure),
        Err(_) if is_not_erased => {
            let text = html! {
                p { "They have not been erased. " (subject.erasure_conditions()) }
            };
            card("Erasure", "", text)
        }
        Err(error) => card("Erasure", "", missing(error)),
    };

    let page_url = subject.privacy_url(id);
    let actions = html! {
        a.button href={ (page_url) "/data" } { "Download their data" }
        @if !is_complete {
            a.button.danger href={ (page_url) "/erase" } {
                @if is_not_erased {
                    "Erase"
                } @else {
                    "Erase again"
                }
            }
        }
    };

    let region = LiveRegion {
        id: "erasure",
        is_changing: !is_not_erased && !is_complete,
        body: html! {
            (heading(&name, format!("{} {id}", subject.label()), actions))
            (erasure_card)
        },
    };

    let body = html! {
        @if let Some(record_url) = subject.record_url(&context, id) {
            (back(&record_url, "Their page"))
        } @else {
            (back("/privacy", "Privacy"))
        }
        (region)
    };

    Ok(render(name, body))
}

fn gathering_error(api: Api<'_>, error: client::Error) -> PageError {
    if error.kind() == client::ErrorKind::Unreachable {
        let detail =
            format!("there is no file until every service has given its part, and {error}");
        return PageError::refusal(StatusCode::SERVICE_UNAVAILABLE, detail);
    }
    PageError::refusal(StatusCode::BAD_GATEWAY, explain(&api.page_error(error)))
}

async fn download(
    context: RequestContext,
    PathParams((subject, id)): PathParams<(Subject, Uuid)>,
) -> PageResult {
    context.require(Permission::Privacy)?;

    let api = subject.api(&context);
    let parts = personal_data::collect(
        api.service()?,
        subject.collection(),
        &id.to_string(),
        &context.services,
    )
    .await
    .map_err(|error| gathering_error(api, error))?;

    if parts.iter().all(|part| part["data"].is_null()) {
        return Err(PageError::not_found().into());
    }

    let disposition = format!("attachment; filename=\"personal-data-{id}.json\"");
    let headers = [
        (header::CONTENT_TYPE, "application/json"),
        (header::CONTENT_DISPOSITION, disposition.as_str()),
    ];
    let file = format!("{:#}\n", json!({ "items": parts }));
    Ok((headers, file).into_response())
}

async fn erase(
    context: RequestContext,
    input: RequestInput,
    PathParams((subject, id)): PathParams<(Subject, Uuid)>,
) -> PageResult {
    context.require(Permission::Privacy)?;

    let title = format!("Erase {}", subject.fetch_name(&context, id).await?);
    let page_url = subject.privacy_url(id);
    let intro = format!(
        "Their names, addresses and notes go from every service and every stored event. Ids, \
         dates and counts stay. {}",
        subject.erasure_scope()
    );

    let confirmation = "I understand that this cannot be undone";
    let form = Form::new(&context, &input, title, "Erase for good", &page_url)
        .intro(intro)
        .with([
            field("reason", "Reason", FieldKind::Note)
                .required()
                .hint("It is kept in the history, with their names struck out."),
            field("isSure", confirmation, FieldKind::Checkbox).required(),
        ])
        .dangerous();

    form.read().await?;

    let request = ErasureRequest {
        reason: input.field("reason").to_owned().into(),
    };
    let path = format!("{}/{id}/erase", subject.collection());
    form.post::<Value>(subject.api(&context), &path, &request)
        .await?;

    let flash = "Erased. The other services follow, and confirm it below.";
    Ok(redirect_with_success(&page_url, flash))
}
