//! Today: what needs someone's attention, each line with the button that deals with it.

use api_types::{
    assets::{AssetRequest, AssetRequestStatus, Outstanding},
    common::Page,
    employees::{Employee, HeldHire, Plan, PlanStatus},
    recruitment::OpenInterview,
};
use axum::response::Response;
use chrono::{Days, NaiveDate, Utc};
use maud::{Markup, html};
use serde_json::{Value, json};

use super::{
    equipment::{hand_over_link, owed_assets, upcoming_start},
    hiring::{interviewees, verdict_url},
    people::{describe_plan, failed_plan_actions, held_hires},
    sample,
};
use crate::{
    api::ApiResult,
    context::RequestContext,
    lookup::{Applicants, Lookup, Named, id_list},
    permission::Permission,
    response::{PageResult, redirect, render},
    view::{
        layout::sections,
        notices::message_card,
        parts::{card, empty, heading, items, joined, missing, person},
    },
    words::{self, date_time, from_today, number, sentence, without_api_terms},
};

const LINES_PER_CARD: usize = 6;
const MAX_FAILED_PLANS: usize = 50;

/// How far the page looks ahead for starters and leavers, and back for failed plans.
const HORIZON: Days = Days::new(30);

/// A card with the first lines of a list.
struct ListCard<'a> {
    title: &'a str,

    /// The page with the whole list.
    list_url: &'a str,

    empty_text: &'a str,
}

impl ListCard<'_> {
    fn show<T>(&self, page: &ApiResult<Page<T>>, line: impl Fn(&T) -> Markup) -> Markup {
        let page = match page {
            Ok(page) => page,
            Err(error) => return card(self.title, "", missing(error)),
        };

        let total = match page.total {
            Some(total) if total > 0 => number(total),
            _ => String::new(),
        };
        let aside = html! {
            @if page.next_cursor.is_some() {
                a href=(self.list_url) { "See all " (total) }
            } @else {
                (total)
            }
        };

        let body = html! {
            @if page.items.is_empty() {
                (empty(self.empty_text))
            } @else {
                ul.lines {
                    @for item in &page.items {
                        li { (line(item)) }
                    }
                }
            }
        };

        card(self.title, aside, body)
    }
}

/// What the cards about people and their equipment show.
struct Overview<'a> {
    context: &'a RequestContext,
    today: NaiveDate,
    starters: ApiResult<Page<Employee>>,
    leavers: ApiResult<Page<Employee>>,
    requests: ApiResult<Page<AssetRequest>>,
    outstanding: ApiResult<Page<Outstanding>>,

    /// `None` unless the user is in HR.
    failed_plans: Option<ApiResult<Page<Plan>>>,

    /// `None` unless the user is in HR.
    held_hires: Option<ApiResult<Page<HeldHire>>>,

    /// The starters' pending requests, which need not be among `requests`.
    starter_requests: Vec<AssetRequest>,

    people: Lookup<Employee>,
}

/// These people's pending requests. There are none if the asset service does not answer.
async fn pending_requests(context: &RequestContext, people: &[Employee]) -> Vec<AssetRequest> {
    if people.is_empty() {
        return Vec::new();
    }

    let query = json!({
        "status": AssetRequestStatus::Pending,
        "employeeIds": id_list(people.iter().map(|employee| employee.id)),
    });
    let requests = context.assets().all("asset-requests", query).await;
    requests.unwrap_or_default()
}

impl<'a> Overview<'a> {
    async fn fetch(context: &'a RequestContext) -> Self {
        let today = context.today();
        let employees = context.employees();
        let assets = context.assets();
        let with_total = |mut query: Value| {
            query["limit"] = json!(LINES_PER_CARD);
            query["total"] = json!(true);
            query
        };

        let starters_query = with_total(json!({ "startsBy": today + HORIZON }));
        let leavers_query = with_total(json!({ "leavesBy": today + HORIZON }));
        let requests_query = with_total(json!({ "status": AssetRequestStatus::Pending }));
        let plans_query = json!({
            "status": PlanStatus::Failed,
            "since": today - HORIZON,
            "limit": MAX_FAILED_PLANS,
        });

        let failed_plans = employees.list::<Plan>("plans", plans_query);
        let held_hires = employees.list::<HeldHire>("held-hires", with_total(json!({})));

        let (starters, leavers, mut requests, outstanding, failed_plans, held_hires) = tokio::join!(
            employees.list::<Employee>("employees", starters_query),
            employees.list::<Employee>("employees", leavers_query),
            assets.list::<AssetRequest>("asset-requests", requests_query),
            assets.list::<Outstanding>("reports/outstanding", json!({ "limit": LINES_PER_CARD })),
            context.if_permitted(Permission::ChangePeople, failed_plans),
            context.if_permitted(Permission::ChangePeople, held_hires),
        );

        let mut person_ids = Vec::new();
        person_ids.extend(items(&requests).iter().map(|request| request.employee_id));
        person_ids.extend(items(&outstanding).iter().map(|leaver| leaver.employee_id));
        if let Some(plans) = &failed_plans {
            person_ids.extend(items(plans).iter().map(|plan| plan.employee_id));
        }

        if let Some(hires) = &held_hires {
            person_ids.extend(items(hires).iter().map(|held| held.employee_id));
        }

        let (people, starter_requests) = tokio::join!(
            context.people(person_ids),
            pending_requests(context, items(&starters)),
        );

        if let Ok(requests) = &mut requests {
            requests
                .items
                .sort_by_key(|request| people.get(request.employee_id)?.start_date);
        }

        Self {
            context,
            today,
            starters,
            leavers,
            requests,
            outstanding,
            failed_plans,
            held_hires,
            starter_requests,
            people,
        }
    }

    fn day_and_distance(&self, day: Option<NaiveDate>) -> Markup {
        html! {
            @if let Some(day) = day {
                .when {
                    (words::day(day))
                    small { (from_today(day, self.today)) }
                }
            }
        }
    }

    fn held_hires_card(&self) -> Markup {
        let Some(hires) = &self.held_hires else {
            return html! {};
        };
        if items(hires).is_empty() {
            return html! {};
        }

        let list = ListCard {
            title: "Hires that wait for HR",
            list_url: held_hires::PAGE,
            empty_text: "",
        };

        html! {
            .urgent { (list.show(hires, |held| held_hires::line(held, &self.people))) }
        }
    }

    fn starters_card(&self) -> Markup {
        let list = ListCard {
            title: "Starting soon",
            list_url: &format!("/people?startsBy={}", self.today + HORIZON),
            empty_text: "Nobody starts in the next 30 days.",
        };

        list.show(&self.starters, |starter| {
            let lacks_kit = self
                .starter_requests
                .iter()
                .any(|request| request.employee_id == starter.id);
            let subtitle = html! {
                (joined([&starter.job_title, &starter.department])) " "
                @if lacks_kit {
                    span.badge.warning { "Kit not ready" }
                }
            };
            html! {
                (person(Some(&starter.page_url()), &starter.name(), subtitle))
                (self.day_and_distance(starter.start_date))
            }
        })
    }

    fn leavers_card(&self) -> Markup {
        let list = ListCard {
            title: "Leaving soon",
            list_url: &format!("/people?leavesBy={}", self.today + HORIZON),
            empty_text: "Nobody leaves in the next 30 days.",
        };

        list.show(&self.leavers, |leaver| {
            let job = joined([&leaver.job_title, &leaver.department]);
            html! {
                (person(Some(&leaver.page_url()), &leaver.name(), job))
                (self.day_and_distance(leaver.last_day))
            }
        })
    }

    fn requests_card(&self) -> Markup {
        let list = ListCard {
            title: "Kit not ready",
            list_url: "/equipment/requests",
            empty_text: "No request for equipment is waiting.",
        };

        list.show(&self.requests, |request| {
            let requested_on = self.context.local_date(request.created_at_utc);
            let subtitle = html! {
                (request.category) " · "
                @if let Some(day) = upcoming_start(&self.people, request.employee_id) {
                    "starts " (from_today(day, self.today))
                } @else {
                    "asked for " (from_today(requested_on, self.today))
                }
            };
            html! {
                (self.people.person(request.employee_id, subtitle))
                (hand_over_link(self.context, request))
            }
        })
    }

    fn outstanding_card(&self) -> Markup {
        let list = ListCard {
            title: "What leavers owe",
            list_url: "/equipment/owed",
            empty_text: "No leaver owes anything.",
        };

        list.show(&self.outstanding, |leaver| {
            let subtitle = html! {
                @if let Some(day) = leaver.last_day {
                    "Left " (from_today(day, self.today))
                }
            };
            html! {
                (self.people.person(leaver.employee_id, subtitle))
                (owed_assets(self.context, &leaver.assets))
            }
        })
    }

    fn failed_plans_card(&self) -> Markup {
        let Some(plans) = &self.failed_plans else {
            return html! {};
        };
        let list = ListCard {
            title: "Failed plans",
            list_url: "/people/plans?status=Failed",
            empty_text: "No plan has failed in the last 30 days.",
        };

        list.show(plans, |plan| {
            let reason = plan.reason.as_deref().unwrap_or("it was refused");
            let subtitle = html! {
                (describe_plan(plan, None)) " · " (words::day(plan.effective_on)) ". "
                (sentence(&without_api_terms(reason)))
            };
            html! {
                (self.people.person(plan.employee_id, subtitle))
                (failed_plan_actions(plan))
            }
        })
    }
}

fn interview_line(
    context: &RequestContext,
    interview: &OpenInterview,
    applicants: &Applicants,
) -> Markup {
    let opening = applicants.openings.name(interview.opening_id);
    let subtitle = format!("{opening} · with {}", interview.interviewer);
    let day = context.local_date(interview.scheduled_at);
    html! {
        (applicants.person(interview.application_id, interview.candidate_id, subtitle))
        .when {
            (date_time(interview.scheduled_at, context.zone))
            small {
                @if interview.scheduled_at < Utc::now() {
                    a href=(verdict_url(interview)) { "Record how it went" }
                } @else {
                    (from_today(day, context.today()))
                }
            }
        }
    }
}

async fn interviews_card(context: &RequestContext) -> Markup {
    let query = json!({ "limit": LINES_PER_CARD });
    let page = context.recruitment().list("interviews", query).await;
    let applicants = interviewees(context, items(&page)).await;

    let list = ListCard {
        title: "Interviews",
        list_url: "/hiring/interviews",
        empty_text: "No interview is booked.",
    };

    list.show(&page, |interview| {
        interview_line(context, interview, &applicants)
    })
}

/// Leads a user who has no page Today to their first section, or tells them that they have none.
fn first_section(context: &RequestContext) -> Response {
    if let Some(section) = sections(context).next() {
        return redirect(section.path);
    }

    let body = html! {
        p {
            "You are signed in, but none of your roles opens a page. Ask whoever runs StaffRelay "
            "for the one that you need."
        }
        @if let Some(session) = &context.session {
            @for warning in &session.warnings {
                p.hint { (sentence(warning)) }
            }
        }
    };

    render("No role", message_card("You have no role here", body))
}

pub async fn page(context: RequestContext) -> PageResult {
    if !context.may(Permission::Reports) {
        return Ok(first_section(&context));
    }

    let (welcome, overview, interviews) = tokio::join!(
        sample::welcome(&context),
        context.if_permitted(Permission::Read, Overview::fetch(&context)),
        context.if_permitted(Permission::Recruit, interviews_card(&context)),
    );

    let today = context.today().format("%A, %-d %B %Y").to_string();
    let actions = html! {
        @if context.may(Permission::ChangeEquipment) {
            a.button href="/equipment/check-out" { "Check out" }
            a.button href="/equipment/check-in" { "Check in" }
        }
        @if context.may(Permission::Recruit) {
            a.button href="/hiring/apply" { "Add a candidate" }
        }
        @if context.may(Permission::ChangePeople) {
            a.button.primary href="/people/new" { "Add a person" }
        }
    };

    let body = html! {
        (heading("Today", today, actions))
        (welcome)
        .cards {
            @if let Some(overview) = &overview {
                (overview.held_hires_card())
                (overview.starters_card())
                (overview.leavers_card())
                (overview.requests_card())
                (overview.outstanding_card())
            }
            (interviews.unwrap_or_default())
            @if let Some(overview) = &overview {
                (overview.failed_plans_card())
            }
        }
    };

    Ok(render("Today", body))
}
