//! Applications, as a board by stage and as a list.

use client::records::{Application, Candidate, Opening, Page};
use futures_util::future::join_all;
use maud::{Markup, html};
use serde_json::json;
use uuid::Uuid;

use super::top;
use crate::{
    api::Got,
    entry::{Entry, link},
    lookup::Names,
    outcome::{Outcome, screen},
    rights::Right,
    view::{
        parts::{badge, choice, date, empty, filters, items, listing, missing, person},
        words::{self, from_today, label, moment, number},
    },
    visit::Visit,
};

const STAGES: [&str; 6] = [
    "Applied",
    "Screening",
    "Interviewing",
    "Offered",
    "OfferAccepted",
    "Hired",
];
const CARDS: usize = 12;

async fn names(
    visit: &Visit,
    applications: Vec<&Application>,
) -> (Names<Candidate>, Names<Opening>) {
    let pairs = applications
        .iter()
        .map(|application| (application.candidate_id, application.opening_id))
        .collect();
    visit.applicants(pairs).await
}

/// What a recruiter wants to know of it at a glance.
fn latest(visit: &Visit, application: &Application) -> String {
    let booked = application
        .interviews
        .iter()
        .filter(|interview| !interview.cancelled && interview.recommendation.is_none());
    let verdict = application
        .interviews
        .iter()
        .rev()
        .find_map(|interview| interview.recommendation.as_ref());
    let hire_start = application.hire.as_ref().and_then(|hire| hire.start_date);
    match (
        hire_start.or(application.offer.as_ref().map(|offer| offer.start_date)),
        booked.map(|interview| interview.scheduled_at).min(),
        verdict,
    ) {
        _ if application.awaits_hr => "Waiting for HR".to_owned(),
        (Some(start), ..) => format!("Start: {}", words::day(start)),
        (_, Some(next), _) => format!("Interview: {}", moment(next, visit.zone)),
        (.., Some(verdict)) => format!("Verdict: {verdict}"),
        _ => format!(
            "Applied {}",
            from_today(visit.day_of(application.created_at_utc), visit.today())
        ),
    }
}

pub async fn board(visit: &Visit, opening: Option<Uuid>, words: &str) -> Markup {
    let stage = |status: &str| {
        // Hires pile up over the years, so that column has the newest, and no count.
        let total = status != "Hired";
        let sort = (status == "Hired").then_some("newest");
        let query = json!({ "status": status, "openingId": opening, "q": words, "limit": CARDS, "total": total, "sort": sort });
        visit
            .recruitment()
            .list::<Application>("applications", query)
    };
    let pages: Vec<Got<Page<Application>>> = join_all(STAGES.map(stage)).await;
    if let Some(Err(trouble)) = pages.iter().find(|page| page.is_err()) {
        return html! { .card { (missing(trouble)) } };
    }
    let (candidates, openings) = names(visit, pages.iter().flat_map(items).collect()).await;
    html! {
        .board { @for (status, page) in STAGES.iter().zip(pages.iter().flatten()) {
            section {
                h2 { (label(status)) " " @if let Some(total) = page.total { span { (number(total)) } } }
                @if page.items.is_empty() { (empty("Nobody")) }
                ul { @for application in &page.items { li {
                    a href={ "/hiring/applications/" (application.id) } { (candidates.name(application.candidate_id)) }
                    @if opening.is_none() { small { (openings.name(application.opening_id)) } }
                    small { (latest(visit, application)) }
                } } }
                @if page.next_cursor.is_some() {
                    a href=(link("/hiring/applications", &json!({ "status": status, "openingId": opening, "q": words }))) { "See all" }
                }
            }
        } }
    }
}

pub async fn page(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::Recruit)?;
    let open = visit
        .recruitment()
        .list::<Opening>("openings", json!({ "status": "Open", "limit": 100 }));
    let (open, board) = tokio::join!(
        open,
        board(&visit, entry.asked_id("openingId"), entry.asked("q"))
    );
    let ids: Vec<String> = items(&open)
        .iter()
        .map(|opening| opening.id.to_string())
        .collect();
    let openings = ids
        .iter()
        .zip(items(&open))
        .map(|(id, opening)| (id.as_str(), opening.title.as_str()));
    let openings: Vec<_> = [("", "All")].into_iter().chain(openings).collect();
    Ok(screen(
        "Hiring",
        html! {
            (top(&entry))
            @if open.as_ref().is_ok_and(|open| open.items.is_empty()) {
                p.notice {
                    "No opening is open. " a href="/hiring/openings/new" { "Add one" }
                    ", and candidates can apply to it."
                }
            }
            (filters(&entry, "Candidate or opening", choice(&entry, "openingId", "Opening", &openings)))
            (board)
        },
    ))
}

pub async fn table(visit: &Visit, entry: &Entry, mut query: serde_json::Value) -> Markup {
    (query["sort"], query["cursor"]) = (json!("newest"), json!(entry.asked("cursor")));
    let page = visit
        .recruitment()
        .list::<Application>("applications", query)
        .await;
    let (candidates, openings) = names(visit, items(&page).iter().collect()).await;
    listing(
        entry,
        &page,
        "There is no such application.",
        &["Application", "~Applied on", "Stage"],
        |application| {
            let path = format!("/hiring/applications/{}", application.id);
            html! {
                td {
                    (person(Some(&path), &candidates.name(application.candidate_id), openings.name(application.opening_id)))
                }
                td.extra { (date(Some(visit.day_of(application.created_at_utc)))) }
                td { (badge(&application.status)) }
            }
        },
    )
}

pub async fn list(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::Recruit)?;
    let rows = table(
        &visit,
        &entry,
        entry.passed_on(&["q", "status", "openingId"]),
    )
    .await;
    let statuses = STAGES
        .into_iter()
        .chain(["Rejected", "Withdrawn"])
        .map(|status| (status, ""));
    let others = html! {
        (choice(&entry, "status", "Stage", &[("", "Any")].into_iter().chain(statuses).collect::<Vec<_>>()))
        @if let Some(id) = entry.asked_id("openingId") { input type="hidden" name="openingId" value=(id); }
    };
    Ok(screen(
        "Applications",
        html! { (top(&entry)) .card { (filters(&entry, "Candidate or opening", others)) (rows) } },
    ))
}
