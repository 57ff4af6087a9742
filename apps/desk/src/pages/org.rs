//! The org chart: one person, their managers, and two levels beneath them.

use api_types::{common::Page, employees::DirectoryEntry};
use maud::{Markup, html};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    api::ApiResult,
    context::RequestContext,
    input::RequestInput,
    lookup::id_list,
    permission::Permission,
    response::{PageResult, render},
    view::parts::{card, empty, heading, joined, missing, pager, person},
    words::{count, full_name},
};

const TEAMS_PER_PAGE: usize = 24;
const NAMES_PER_TEAM: usize = 5;

/// How many members are fetched for all teams of a page together.
const MEMBERS_PER_PAGE: usize = 150;

const MAX_MANAGERS: usize = 500;

fn name(entry: &DirectoryEntry) -> String {
    full_name(&entry.first_name, entry.last_name.as_deref())
}

fn chart_url(entry: &DirectoryEntry) -> String {
    format!("/org?at={}", entry.id)
}

fn report_count(entry: &DirectoryEntry) -> i64 {
    entry.report_count.unwrap_or_default()
}

/// As in "3 reports", unless there are none.
fn reports_text(entry: &DirectoryEntry) -> Option<String> {
    let reports = report_count(entry);
    (reports > 0).then(|| count(reports, "report"))
}

fn node(entry: &DirectoryEntry) -> Markup {
    let job = joined([&entry.job_title, &entry.department]);
    person(Some(&chart_url(entry)), &name(entry), job)
}

async fn list_directory(context: &RequestContext, query: Value) -> ApiResult<Page<DirectoryEntry>> {
    context.employees().list("directory", query).await
}

fn team(head: &DirectoryEntry, all_members: &[DirectoryEntry]) -> Markup {
    let members: Vec<_> = all_members
        .iter()
        .filter(|member| member.manager_id == Some(head.id))
        .take(NAMES_PER_TEAM)
        .collect();

    html! {
        li {
            .node { (node(head)) }
            @if let Some(reports) = reports_text(head) {
                ul {
                    @for member in &members {
                        li {
                            a href=(chart_url(member)) { (name(member)) }
                            small { (joined([&member.job_title, &reports_text(member)])) }
                        }
                    }
                    @if report_count(head) > members.len() as i64 {
                        li {
                            a href=(chart_url(head)) { "All " (reports) }
                        }
                    }
                }
            }
        }
    }
}

/// Each of `heads`, with the first of their own reports.
async fn teams(context: &RequestContext, heads: &[DirectoryEntry]) -> ApiResult<Markup> {
    let managers = heads.iter().filter(|head| report_count(head) > 0);
    let manager_ids = id_list(managers.map(|manager| manager.id));

    let mut members = Vec::new();
    if !manager_ids.is_empty() {
        let query = json!({ "managerIds": manager_ids, "limit": MEMBERS_PER_PAGE });
        members = list_directory(context, query).await?.items;
    }

    Ok(html! {
        ul.teams {
            @for head in heads {
                (team(head, &members))
            }
        }
    })
}

async fn chart_around(
    context: &RequestContext,
    input: &RequestInput,
    id: Uuid,
) -> ApiResult<Markup> {
    let upwards_query = json!({ "upwardsFrom": id, "limit": MAX_MANAGERS });
    let reports_query = json!({
        "managerIds": id,
        "limit": TEAMS_PER_PAGE,
        "cursor": input.param("cursor"),
    });

    let (upwards, reports) = tokio::try_join!(
        list_directory(context, upwards_query),
        list_directory(context, reports_query),
    )?;

    let find = |id: Uuid| upwards.items.iter().find(|entry| entry.id == id);
    let Some(centre) = find(id) else {
        let text = "This person is not on the chart, which shows who works here today.";
        return Ok(html! { .card { (empty(text)) } });
    };
    let teams = teams(context, &reports.items).await?;

    // Nearest first. The limit ends the walk even if managers form a circle.
    let managers: Vec<_> = std::iter::successors(Some(centre), |entry| find(entry.manager_id?))
        .take(MAX_MANAGERS)
        .skip(1)
        .collect();
    let has_reports = report_count(centre) > 0;
    Ok(html! {
        .chart {
            @for manager in managers.into_iter().rev() {
                .node.above { (node(manager)) }
            }
            .node.centre.above[has_reports] {
                (node(centre))
                p {
                    @if let Some(reports) = reports_text(centre) {
                        span { (reports) }
                    }
                    @if let Some(email) = &centre.email {
                        span { (email) }
                    }
                    @if context.may(Permission::Read) {
                        a href={ "/people/" (centre.id) } { "Open their page" }
                    }
                }
            }
            @if has_reports {
                (teams)
            }
            (pager(input, reports.next_cursor.as_deref()))
        }
    })
}

/// The link to the next page of the `leaders` or the `others`. Each list has its cursor in a
/// parameter of that name.
fn next_page(input: &RequestInput, list: &str, page: &Page<DirectoryEntry>) -> Markup {
    html! {
        @if let Some(cursor) = &page.next_cursor {
            nav.pager aria-label={ "More " (list) } {
                a.button href=(input.url_with(list, cursor)) { "Next page" }
            }
        }
    }
}

/// Those who have no manager: the leaders, who have reports, and the others.
async fn chart_from_the_top(context: &RequestContext, input: &RequestInput) -> ApiResult<Markup> {
    let query = |list: &str| {
        json!({
            "top": list,
            "limit": TEAMS_PER_PAGE,
            "cursor": input.param(list),
        })
    };

    let (leaders, others) = tokio::try_join!(
        list_directory(context, query("leaders")),
        list_directory(context, query("others")),
    )?;

    let chart = match leaders.items.as_slice() {
        [] => {
            let text = "Nobody reports to anybody yet. The chart grows as people are given \
                managers.";
            html! { .card { (empty(text)) } }
        }
        [only] => chart_around(context, input, only.id).await?,
        several => {
            let teams = teams(context, several).await?;
            html! { .chart.roots { (teams) } }
        }
    };

    let other_people = html! {
        ul.unmanaged {
            @for other in &others.items {
                li { (node(other)) }
            }
        }
        (next_page(input, "others", &others))
    };

    Ok(html! {
        (chart)
        (next_page(input, "leaders", &leaders))
        @if !others.items.is_empty() {
            (card("Without a manager", "", other_people))
        }
    })
}

pub async fn page(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::Directory)?;

    let chart = match input.id_param("at") {
        Some(id) => chart_around(&context, &input, id).await,
        None => chart_from_the_top(&context, &input).await,
    };
    let subtitle = "Who works here today. Choose a name to see their team.";
    let actions = html! {
        @if input.url() != "/org" {
            a.button href="/org" { "Go to the top" }
        }
    };

    let body = html! {
        (heading("Org chart", subtitle, actions))
        @match chart {
            Ok(chart) => (chart),
            Err(error) => {
                .card { (missing(&error)) }
            }
        }
    };

    Ok(render("Org chart", body))
}
