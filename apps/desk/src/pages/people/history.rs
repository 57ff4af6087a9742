//! One timeline from three services: from a person's application to their clearance.

use api_types::{
    assets::{AssetRequest, AssetRequestStatus, HeldAsset},
    common::HistoryEntry,
    employees::Employee,
    recruitment::{Application, Opening},
};
use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use futures_util::future::try_join_all;
use maud::{Markup, html};
use serde_json::json;
use uuid::Uuid;

use crate::{
    api::ApiResult,
    context::RequestContext,
    error::PageError,
    lookup::Lookup,
    permission::Permission,
    view::{
        parts::missing,
        timeline::{Area, TimelineEvent, people_in, timeline},
    },
    words::explain,
};

/// An application that led to this employee.
struct Hire {
    application: Application,
    history: Vec<HistoryEntry>,
}

struct HiringHistory {
    hires: Vec<Hire>,
    openings: Lookup<Opening>,
}

/// Each part may be missing by itself, if its service does not answer.
pub struct PersonHistory {
    /// `None` unless the user is a recruiter.
    hiring: Option<ApiResult<HiringHistory>>,

    pub changes: ApiResult<Vec<HistoryEntry>>,
    pub requests: ApiResult<Vec<AssetRequest>>,
    holdings: ApiResult<Vec<HeldAsset>>,
}

async fn fetch_hire(context: &RequestContext, application: Application) -> ApiResult<Hire> {
    let path = format!("applications/{}/history", application.id);
    let history = context.recruitment().all(&path, json!({})).await?;
    Ok(Hire {
        application,
        history,
    })
}

impl HiringHistory {
    async fn fetch(context: &RequestContext, employee_id: Uuid) -> ApiResult<Self> {
        let query = json!({ "employeeId": employee_id });
        let applications: Vec<Application> =
            context.recruitment().all("applications", query).await?;

        let mut opening_ids = Vec::new();
        let mut calls = Vec::new();
        for application in applications {
            opening_ids.push(application.opening_id);
            calls.push(fetch_hire(context, application));
        }

        let (hires, openings) = tokio::join!(try_join_all(calls), context.openings(opening_ids));
        Ok(Self {
            hires: hires?,
            openings,
        })
    }

    fn events(&self) -> Vec<TimelineEvent> {
        let mut events = Vec::new();
        for Hire {
            application,
            history,
        } in &self.hires
        {
            for entry in history {
                let mut event = TimelineEvent::from_history(entry, Area::Hiring, None);
                match entry.action.as_str() {
                    "EmployeeLinked" => continue,
                    "ApplicationSubmitted" | "CandidateHired" => {
                        let opening = self.openings.name(application.opening_id);
                        event.title = html! {
                            (event.title) " for "
                            a href={ "/hiring/applications/" (application.id) } { (opening) }
                        };
                    }
                    _ => {}
                }
                events.push(event);
            }
        }

        events
    }
}

fn note_paragraph(note: &Option<String>) -> Markup {
    html! {
        @if let Some(note) = note {
            p.note { (note) }
        }
    }
}

/// When someone started, if this entry created their record on a later day, as an import does.
fn start_before_creation(context: &RequestContext, entry: &HistoryEntry) -> Option<DateTime<Utc>> {
    let never_started = entry.changes.get("neverStarted");
    if entry.action != "EmployeeCreated"
        || never_started.is_some_and(|change| change["to"] != false)
    {
        return None;
    }

    let start: NaiveDate = entry.changes["startDate"]["to"].as_str()?.parse().ok()?;
    if start >= context.local_date(entry.at_utc) {
        return None;
    }

    let midnight = start.and_time(NaiveTime::MIN);
    Some(
        midnight
            .and_local_timezone(context.zone)
            .earliest()?
            .to_utc(),
    )
}

fn change_events(
    context: &RequestContext,
    entry: &HistoryEntry,
    people: &Lookup<Employee>,
) -> Vec<TimelineEvent> {
    let mut event = TimelineEvent::from_history(entry, Area::People, Some(people));
    if entry.action == "EmployeeUpdated" && entry.changes["equipmentCleared"]["to"] == false {
        event.title = html! { "Clearance taken back" };
    }

    let Some(started_at) = start_before_creation(context, entry) else {
        return vec![event];
    };
    let started = TimelineEvent {
        at: started_at,
        area: Area::People,
        title: html! { "Started work" },
        details: html! {},
        by: None,
    };

    event.title = html! { "Entered here" };
    vec![started, event]
}

fn request_events(request: &AssetRequest) -> Vec<TimelineEvent> {
    let mut events = vec![TimelineEvent {
        at: request.created_at_utc,
        area: Area::Equipment,
        title: html! { (request.category) " requested" },
        details: note_paragraph(&request.note),
        by: None,
    }];

    if request.status == AssetRequestStatus::Rejected {
        events.push(TimelineEvent {
            at: request.updated_at_utc,
            area: Area::Equipment,
            title: html! { (request.category) " request turned down" },
            details: note_paragraph(&request.reason),
            by: None,
        });
    }

    events
}

fn custody_events(asset: &HeldAsset) -> Vec<TimelineEvent> {
    let asset_link = html! {
        a href={ "/equipment/" (asset.id) } { (asset.name) " (" (asset.tag) ")" }
    };

    let mut events = Vec::new();
    for custody in &asset.custody {
        events.push(TimelineEvent {
            at: custody.assigned_at_utc,
            area: Area::Equipment,
            title: html! { "Was given " (asset_link) },
            details: html! {},
            by: Some(custody.assigned_by.clone()),
        });

        let Some(ended_at) = custody.ended_at_utc else {
            continue;
        };
        let verb = match custody.outcome.as_deref() {
            Some("Damaged") => "Reported damage to",
            Some(outcome) => outcome,
            None => "Returned",
        };
        events.push(TimelineEvent {
            at: ended_at,
            area: Area::Equipment,
            title: html! { (verb) " " (asset_link) },
            details: note_paragraph(&custody.note),
            by: custody.ended_by.clone(),
        });
    }

    events
}

impl PersonHistory {
    pub async fn fetch(context: &RequestContext, id: Uuid) -> Self {
        let changes_path = format!("employees/{id}/history");
        let query = json!({ "employeeId": id });
        let (hiring, changes, requests, holdings) = tokio::join!(
            context.if_permitted(Permission::Recruit, HiringHistory::fetch(context, id)),
            context.employees().all(&changes_path, json!({})),
            context.assets().all("asset-requests", query.clone()),
            context.assets().all("holdings", query),
        );

        Self {
            hiring,
            changes,
            requests,
            holdings,
        }
    }

    /// The assets that they have lost, and still answer for.
    pub fn losses(&self) -> impl Iterator<Item = &HeldAsset> {
        self.holdings
            .iter()
            .flatten()
            .filter(|asset| asset.answers_for_loss)
    }

    /// The people whom the timeline names.
    pub fn person_ids(&self) -> Vec<Uuid> {
        people_in(self.changes.as_deref().unwrap_or_default())
    }

    /// Why parts are missing. A cause that repeats the one before it is left out.
    fn errors(&self) -> Vec<&PageError> {
        let mut errors = Vec::new();
        if let Some(Err(error)) = &self.hiring {
            errors.push(error);
        }
        errors.extend(self.changes.as_ref().err());
        errors.extend(self.requests.as_ref().err());
        errors.extend(self.holdings.as_ref().err());
        errors.dedup_by_key(|error| explain(error));
        errors
    }

    pub fn render(&self, context: &RequestContext, people: &Lookup<Employee>) -> Markup {
        // Events of the same instant stay in this order.
        let mut events = Vec::new();
        for entry in self.changes.iter().flatten() {
            events.extend(change_events(context, entry, people));
        }

        if let Some(Ok(hiring)) = &self.hiring {
            events.extend(hiring.events());
        }

        events.extend(self.requests.iter().flatten().flat_map(request_events));
        events.extend(self.holdings.iter().flatten().flat_map(custody_events));

        html! {
            @for error in self.errors() {
                (missing(error))
            }
            (timeline(context, events))
        }
    }
}
