//! The org chart: one person, their managers, and two levels beneath them.

use client::records::DirectoryEntry;
use maud::{Markup, html};
use serde_json::json;
use uuid::Uuid;

use crate::{
    api::Got,
    entry::Entry,
    lookup::id_list,
    outcome::{Outcome, screen},
    rights::Right,
    view::{
        parts::{card, empty, heading, joined, missing, pager, person},
        words::{count, full_name},
    },
    visit::Visit,
};

const TEAMS: usize = 24;
const NAMES_IN_A_TEAM: usize = 5;

fn name(entry: &DirectoryEntry) -> String {
    full_name(&entry.first_name, &entry.last_name)
}

fn place(entry: &DirectoryEntry) -> String {
    format!("/org?at={}", entry.id)
}

fn node(entry: &DirectoryEntry) -> Markup {
    person(
        Some(&place(entry)),
        &name(entry),
        joined([&entry.job_title, &entry.department]),
    )
}

/// Each of `heads`, with the first of their own reports.
async fn teams(visit: &Visit, heads: &[DirectoryEntry]) -> Got<Markup> {
    let leading = id_list(
        heads
            .iter()
            .filter(|head| head.report_count > 0)
            .map(|head| head.id),
    );
    let below: Vec<DirectoryEntry> = match leading.as_str() {
        "" => Vec::new(),
        ids => {
            visit
                .employees()
                .list("directory", json!({ "managerIds": ids, "limit": 150 }))
                .await?
                .items
        }
    };
    Ok(html! {
        ul.teams { @for head in heads {
            @let shown: Vec<_> = below.iter().filter(|entry| entry.manager_id == Some(head.id)).take(NAMES_IN_A_TEAM).collect();
            li {
                .node { (node(head)) }
                @if head.report_count > 0 { ul {
                    @for entry in &shown {
                        li {
                            a href=(place(entry)) { (name(entry)) }
                            small {
                                (joined([&entry.job_title, &(entry.report_count > 0).then(|| count(entry.report_count, "report"))]))
                            }
                        }
                    }
                    @if head.report_count > shown.len() as u64 {
                        li { a href=(place(head)) { "All " (count(head.report_count, "report")) } }
                    }
                } }
            }
        } }
    })
}

async fn around(visit: &Visit, entry: &Entry, id: Uuid) -> Got<Markup> {
    let (line, reports) = tokio::try_join!(
        visit
            .employees()
            .list::<DirectoryEntry>("directory", json!({ "upwardsFrom": id, "limit": 500 })),
        visit.employees().list(
            "directory",
            json!({ "managerIds": id, "limit": TEAMS, "cursor": entry.asked("cursor") })
        ),
    )?;
    let find = |id: Uuid| line.items.iter().find(|entry| entry.id == id);
    let Some(centre) = find(id) else {
        return Ok(
            html! { .card { (empty("This person is not on the chart, which shows who works here today.")) } },
        );
    };
    let teams = teams(visit, &reports.items).await?;
    let above: Vec<_> = std::iter::successors(Some(centre), |below| find(below.manager_id?))
        .take(500)
        .skip(1)
        .collect();
    Ok(html! {
        .chart {
            @for manager in above.into_iter().rev() { .node.above { (node(manager)) } }
            .node.centre.above[centre.report_count > 0] {
                (node(centre))
                p {
                    @if centre.report_count > 0 { span { (count(centre.report_count, "report")) } }
                    @if let Some(email) = &centre.email { span { (email) } }
                    @if visit.may(Right::Read) { a href={ "/people/" (centre.id) } { "Open their page" } }
                }
            }
            @if centre.report_count > 0 { (teams) }
            (pager(entry, reports.next_cursor.as_deref()))
        }
    })
}

async fn from_the_top(visit: &Visit, entry: &Entry) -> Got<Markup> {
    let top = |which: &str, cursor: &str| json!({ "top": which, "limit": TEAMS, "cursor": entry.asked(cursor) });
    let (leaders, others) = tokio::try_join!(
        visit
            .employees()
            .list::<DirectoryEntry>("directory", top("leaders", "leaders")),
        visit
            .employees()
            .list::<DirectoryEntry>("directory", top("others", "others")),
    )?;
    let chart = match leaders.items.as_slice() {
        [] => {
            html! { .card { (empty("Nobody reports to anybody yet. The chart grows as people are given managers.")) } }
        }
        [only] => around(visit, entry, only.id).await?,
        several => html! { .chart.roots { (teams(visit, several).await?) } },
    };
    let more = |name: &str, cursor: &Option<String>| {
        html! {
            @if let Some(cursor) = cursor {
                nav.pager aria-label={ "More " (name) } {
                    a.button href=(entry.here_with(name, cursor)) { "Next page" }
                }
            }
        }
    };
    Ok(html! {
        (chart)
        (more("leaders", &leaders.next_cursor))
        @if !others.items.is_empty() {
            (card("Without a manager", "", html! {
                ul.crowd { @for other in &others.items { li { (node(other)) } } }
                (more("others", &others.next_cursor))
            }))
        }
    })
}

pub async fn page(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::Directory)?;
    let chart = match entry.asked_id("at") {
        Some(id) => around(&visit, &entry, id).await,
        None => from_the_top(&visit, &entry).await,
    };
    let actions = html! { @if entry.here() != "/org" { a.button href="/org" { "Go to the top" } } };
    Ok(screen(
        "Org chart",
        html! {
            (heading("Org chart", "Who works here today. Choose a name to see their team.", actions))
            (chart.unwrap_or_else(|trouble| html! { .card { (missing(&trouble)) } }))
        },
    ))
}
