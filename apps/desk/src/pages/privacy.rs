//! A person's own data, their erasure and its proof. The role `privacy` has no lists, so it comes
//! by an id.

use axum::{
    Router,
    http::{Method, StatusCode, header},
    response::IntoResponse,
    routing::get,
};
use client::{personal_data, records::Erasure};
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::form;
use crate::{
    api::{Api, Got},
    entry::Entry,
    form::{Form, Kind, field, text},
    outcome::{At, Outcome, done, go_to, screen},
    rights::Right,
    trouble::Trouble,
    view::{
        parts::{back, badge, card, heading, live, missing, table},
        words::{explain, moment},
    },
    visit::Visit,
};

pub fn routes() -> Router {
    Router::new()
        .route("/privacy", form(find))
        .route("/privacy/{whose}/{id}", get(page))
        .route("/privacy/{whose}/{id}/data", get(download))
        .route("/privacy/{whose}/{id}/erase", form(erase))
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Whose {
    Employees,
    Candidates,
}

impl Whose {
    fn collection(self) -> &'static str {
        if self == Self::Employees {
            personal_data::EMPLOYEES
        } else {
            personal_data::CANDIDATES
        }
    }

    fn home(self, visit: &Visit) -> Api<'_> {
        if self == Self::Employees {
            visit.employees()
        } else {
            visit.recruitment()
        }
    }

    fn page(self, id: Uuid) -> String {
        format!("/privacy/{}/{id}", self.collection())
    }

    /// Their own page, for a user whose other roles open it.
    fn record_page(self, visit: &Visit, id: Uuid) -> Option<String> {
        let (right, path) = if self == Self::Employees {
            (Right::Read, "/people")
        } else {
            (Right::Recruit, "/hiring/candidates")
        };
        visit.may(right).then(|| format!("{path}/{id}"))
    }

    async fn name(self, visit: &Visit, id: Uuid) -> Got<String> {
        let data: Value = self
            .home(visit)
            .get(&format!("{}/{id}/personal-data", self.collection()))
            .await?;
        let candidate = data["candidates"]
            .as_array()
            .into_iter()
            .flatten()
            .find(|candidate| candidate["id"] == id.to_string());
        let record = candidate.unwrap_or(&data["employee"]);
        Ok(["firstName", "lastName"]
            .iter()
            .filter_map(|part| record[part].as_str())
            .collect::<Vec<_>>()
            .join(" "))
    }
}

async fn find(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::Privacy)?;
    let by_name = visit
        .may(Right::Read)
        .then(|| field("employee", "Employee", Kind::Person).or_leaver());
    let by_id = text("id", "Id, or the address of their page")
        .hint("An employee’s or a candidate’s. HR or a recruiter can give it to you.");
    let form = Form::new(&visit, &entry, "Privacy", "Find the person", "/")
        .intro("Download all that is held on one person, erase them everywhere, or see the proof of an erasure.")
        .with(by_name.into_iter().chain([by_id]));
    let body = form.read().await?;
    let given = body["employee"]
        .as_str()
        .or(body["id"].as_str())
        .unwrap_or_default();
    let id = given
        .split(['/', '?', '#'])
        .find_map(|part| part.parse::<Uuid>().ok());
    let id = id.ok_or_else(|| {
        form.refuse(
            "id",
            "give an id such as 019b55c0-7a3e-7c11-9d42-5f0c1b6e8a70",
        )
    })?;
    let mut failure = None;
    for whose in [Whose::Employees, Whose::Candidates] {
        match whose.name(&visit, id).await {
            Ok(_) => return Ok(go_to(&whose.page(id))),
            Err(trouble) if trouble.is("not_found") => {}
            Err(trouble) => failure = Some(trouble),
        }
    }
    Err(failure.map_or_else(
        || form.refuse("id", "no employee and no candidate has this id"),
        |trouble| form.refused(trouble),
    ))
}

fn proof(visit: &Visit, erasure: &Erasure) -> Markup {
    let is_complete = erasure.status == "Complete";
    card(
        "Proof of erasure",
        badge(&erasure.status),
        html! {
            p {
                "Erased on " (moment(erasure.erased_at_utc, visit.zone)) ". "
                @if is_complete {
                    "Every service that heard of them has confirmed it."
                } @else {
                    "Not every service has confirmed it yet; if that lasts, tell an operator."
                }
                @if erasure.waits_for_application {
                    " They still have a live application, and their candidate’s record is erased when it ends."
                }
            }
            @if !erasure.consumers.is_empty() {
                (table(&["Service", "Answer"], html! {
                    @for receipt in &erasure.consumers {
                        tr { td { (receipt.consumer) } td { (badge(&receipt.status)) } }
                    }
                }))
            }
        },
    )
}

async fn page(visit: Visit, At((whose, id)): At<(Whose, Uuid)>) -> Outcome {
    visit.require(Right::Privacy)?;
    let proof_path = format!("{}/{id}/erasure", whose.collection());
    let (name, erasure) = tokio::join!(
        whose.name(&visit, id),
        whose.home(&visit).get::<Erasure>(&proof_path)
    );
    let name = name?;
    let path = whose.page(id);
    let is_not_erased = erasure
        .as_ref()
        .is_err_and(|trouble| [404, 409].contains(&trouble.status().as_u16()));
    let is_complete = erasure
        .as_ref()
        .is_ok_and(|erasure| erasure.status == "Complete");
    let actions = html! {
        a.button href={ (path) "/data" } { "Download their data" }
        @if !is_complete {
            a.button.grave href={ (path) "/erase" } { @if is_not_erased { "Erase" } @else { "Erase again" } }
        }
    };
    let kind = if whose == Whose::Employees {
        "Employee"
    } else {
        "Candidate"
    };
    let state = match &erasure {
        Ok(erasure) => proof(&visit, erasure),
        Err(_) if is_not_erased => card(
            "Erasure",
            "",
            html! { p { "They have not been erased. " (conditions(whose)) } },
        ),
        Err(trouble) => card("Erasure", "", missing(trouble)),
    };
    Ok(screen(
        &name,
        html! {
            @if let Some(record) = whose.record_page(&visit, id) {
                (back(&record, "Their page"))
            } @else {
                (back("/privacy", "Privacy"))
            }
            (live("erasure", !is_not_erased && !is_complete, html! {
                (heading(&name, format!("{kind} {id}"), actions))
                (state)
            }))
        },
    ))
}

fn conditions(whose: Whose) -> &'static str {
    match whose {
        Whose::Employees => "An employee can be, once they have left and are cleared.",
        Whose::Candidates => "A candidate can be, once no application of theirs is live.",
    }
}

async fn download(visit: Visit, At((whose, id)): At<(Whose, Uuid)>) -> Outcome {
    visit.require(Right::Privacy)?;
    let home = whose.home(&visit);
    let parts = personal_data::gather(
        home.service()?,
        whose.collection(),
        &id.to_string(),
        &visit.services,
    )
    .await;
    let parts = parts.map_err(|error| match error.downcast_ref::<client::Unreachable>() {
        Some(cause) => Trouble::refusal(
            StatusCode::SERVICE_UNAVAILABLE,
            format!("there is no file until every service has given its part, and {cause}"),
        ),
        None => Trouble::refusal(StatusCode::BAD_GATEWAY, explain(&home.trouble(&error))),
    })?;
    if parts.iter().all(|part| part["data"].is_null()) {
        return Err(Trouble::not_found().into());
    }
    let file = format!("attachment; filename=\"personal-data-{id}.json\"");
    let headers = [
        (header::CONTENT_TYPE, "application/json"),
        (header::CONTENT_DISPOSITION, file.as_str()),
    ];
    Ok((headers, format!("{:#}\n", json!({ "items": parts }))).into_response())
}

async fn erase(visit: Visit, entry: Entry, At((whose, id)): At<(Whose, Uuid)>) -> Outcome {
    visit.require(Right::Privacy)?;
    let name = whose.name(&visit, id).await?;
    let page = whose.page(id);
    let others = match whose {
        Whose::Employees => {
            "If they were hired here, their applications and interview notes go too. They cannot be rehired afterwards."
        }
        Whose::Candidates => {
            "This covers all their applications. If they became an employee, that record stays."
        }
    };
    let form = Form::new(&visit, &entry, format!("Erase {name}"), "Erase for good", &page)
        .intro(format!(
            "Their names, addresses and notes go from every service and every stored event. Ids, dates and counts stay. {others}"
        ))
        .with([
            field("reason", "Reason", Kind::Note).required().hint("It is kept in the history, with their names struck out."),
            field("isSure", "I understand that this cannot be undone", Kind::Tick).required(),
        ])
        .grave();
    let body = json!({ "reason": form.read().await?["reason"] });
    let path = format!("{}/{id}/erase", whose.collection());
    form.send::<Value>(whose.home(&visit), Method::POST, &path, &body)
        .await?;
    Ok(done(
        &page,
        "Erased. The other services follow, and confirm it below.",
    ))
}
