//! Applications, as a board with a column for each status, and as a list.

use api_types::{
    common::Page,
    recruitment::{Application, ApplicationSort, ApplicationStatus, Opening, OpeningStatus},
};
use futures_util::future::join_all;
use maud::{Markup, html};
use serde_json::{Value, json};
use uuid::Uuid;

use super::parts::{LIVE_STATUSES, section_header};
use crate::{
    api::ApiResult,
    context::RequestContext,
    input::{RequestInput, link},
    lookup::Applicants,
    permission::Permission,
    response::{PageResult, render},
    view::parts::{badge, date, empty, filter_select, items, listing, missing, search_form},
    words::{self, date_time, from_today, label, number},
};

const CARDS_PER_COLUMN: usize = 12;
const OPENINGS_IN_FILTER: usize = 100;

fn column_statuses() -> Vec<ApplicationStatus> {
    let mut statuses = LIVE_STATUSES.to_vec();
    statuses.push(ApplicationStatus::Hired);
    statuses
}

async fn applicants_of(context: &RequestContext, applications: Vec<&Application>) -> Applicants {
    let mut candidate_ids = Vec::new();
    let mut opening_ids = Vec::new();
    for application in applications {
        candidate_ids.push(application.candidate_id);
        opening_ids.push(application.opening_id);
    }
    context.applicants(candidate_ids, opening_ids).await
}

/// The one thing that a recruiter wants to know of an application at a glance.
fn summary(context: &RequestContext, application: &Application) -> String {
    if application.awaits_hr {
        return "Waiting for HR".to_owned();
    }

    let hired_from = application.hire.as_ref().and_then(|hire| hire.start_date);
    let offered_from = application.offer.as_ref().map(|offer| offer.start_date);
    if let Some(start) = hired_from.or(offered_from) {
        return format!("Start: {}", words::day(start));
    }

    let next_interview = application
        .interviews
        .iter()
        .filter(|interview| !interview.cancelled && interview.recommendation.is_none())
        .map(|interview| interview.scheduled_at)
        .min();

    if let Some(at) = next_interview {
        return format!("Interview: {}", date_time(at, context.zone));
    }

    let last_verdict = application
        .interviews
        .iter()
        .rev()
        .find_map(|interview| interview.recommendation.as_ref());

    if let Some(verdict) = last_verdict {
        return format!("Verdict: {verdict}");
    }

    let applied_on = context.local_date(application.created_at_utc);
    format!("Applied {}", from_today(applied_on, context.today()))
}

/// The board of one opening or of all, with the applications that match the search `words`.
pub async fn board(context: &RequestContext, opening_id: Option<Uuid>, words: &str) -> Markup {
    let statuses = column_statuses();
    let filter = |status: ApplicationStatus| {
        json!({
            "status": status,
            "openingId": opening_id,
            "q": words,
        })
    };

    let mut calls = Vec::new();
    for &status in &statuses {
        let mut query = filter(status);
        query["limit"] = json!(CARDS_PER_COLUMN);
        // Hires pile up over the years, so their column has the newest ones, and no count.
        query["total"] = json!(status != ApplicationStatus::Hired);
        if status == ApplicationStatus::Hired {
            query["sort"] = json!(ApplicationSort::Newest);
        }
        calls.push(context.recruitment().list("applications", query));
    }

    let results: ApiResult<Vec<Page<Application>>> = join_all(calls).await.into_iter().collect();
    let columns = match results {
        Ok(columns) => columns,
        Err(error) => return html! { .card { (missing(&error)) } },
    };

    let applications = columns.iter().flat_map(|column| &column.items).collect();
    let Applicants {
        candidates,
        openings,
    } = applicants_of(context, applications).await;
    html! {
        .board {
            @for (&status, column) in statuses.iter().zip(&columns) {
                section {
                    h2 {
                        (label(status.as_str())) " "
                        @if let Some(total) = column.total {
                            span { (number(total)) }
                        }
                    }
                    @if column.items.is_empty() {
                        (empty("Nobody"))
                    }
                    ul {
                        @for application in &column.items {
                            li {
                                a href={ "/hiring/applications/" (application.id) } {
                                    (candidates.name(application.candidate_id))
                                }
                                @if opening_id.is_none() {
                                    small { (openings.name(application.opening_id)) }
                                }
                                small { (summary(context, application)) }
                            }
                        }
                    }
                    @if column.next_cursor.is_some() {
                        a href=(link("/hiring/applications", &filter(status))) { "See all" }
                    }
                }
            }
        }
    }
}

pub async fn page(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::Recruit)?;

    let query = json!({ "status": OpeningStatus::Open, "limit": OPENINGS_IN_FILTER });
    let (openings, board) = tokio::join!(
        context.recruitment().list::<Opening>("openings", query),
        board(&context, input.id_param("openingId"), input.param("q"))
    );

    let ids: Vec<String> = items(&openings)
        .iter()
        .map(|opening| opening.id.to_string())
        .collect();
    let mut options = vec![("", "All")];
    for (id, opening) in ids.iter().zip(items(&openings)) {
        options.push((id, &opening.title));
    }

    let opening_filter = filter_select(&input, "openingId", "Opening", &options);

    let body = html! {
        (section_header(&input))
        @if openings.as_ref().is_ok_and(|page| page.items.is_empty()) {
            p.notice {
                "No opening is open. "
                a href="/hiring/openings/new" { "Add one" }
                ", and candidates can apply to it."
            }
        }
        (search_form(&input, "Candidate or opening", opening_filter))
        (board)
    };

    Ok(render("Hiring", body))
}

fn application_row(
    context: &RequestContext,
    application: &Application,
    applicants: &Applicants,
) -> Markup {
    let opening = applicants.openings.name(application.opening_id);
    html! {
        td { (applicants.person(application.id, application.candidate_id, opening)) }
        td.extra { (date(Some(context.local_date(application.created_at_utc)))) }
        td { (badge(application.status)) }
    }
}

/// The applications that match `query`, newest first.
pub async fn application_table(
    context: &RequestContext,
    input: &RequestInput,
    mut query: Value,
) -> Markup {
    query["sort"] = json!(ApplicationSort::Newest);
    query["cursor"] = json!(input.param("cursor"));
    let page = context.recruitment().list("applications", query).await;
    let applicants = applicants_of(context, items(&page).iter().collect()).await;

    listing(
        input,
        &page,
        "There is no such application.",
        &["Application", "~Applied on", "Stage"],
        |application| application_row(context, application, &applicants),
    )
}

pub async fn list(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::Recruit)?;

    let query = input.params_as_query(&["q", "status", "openingId"]);
    let rows = application_table(&context, &input, query).await;

    let mut statuses = column_statuses();
    statuses.extend([ApplicationStatus::Rejected, ApplicationStatus::Withdrawn]);
    let mut options = vec![("", "Any")];
    options.extend(statuses.iter().map(|status| (status.as_str(), "")));
    let other_filters = html! {
        (filter_select(&input, "status", "Stage", &options))
        @if let Some(id) = input.id_param("openingId") {
            input type="hidden" name="openingId" value=(id);
        }
    };

    let body = html! {
        (section_header(&input))
        .card {
            (search_form(&input, "Candidate or opening", other_filters))
            (rows)
        }
    };

    Ok(render("Applications", body))
}
