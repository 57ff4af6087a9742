//! One timeline from three services: from a person's application to their clearance.

use chrono::{NaiveDate, NaiveTime};
use client::records::{Application, AssetRequest, Employee, HeldAsset, HistoryEntry, Opening};
use futures_util::future::try_join_all;
use maud::{Markup, html};
use serde_json::json;
use uuid::Uuid;

use crate::{
    api::Got,
    lookup::Names,
    rights::Right,
    view::{
        parts::missing,
        timeline::{Area, Moment, people_in, timeline},
        words::explain,
    },
    visit::Visit,
};

struct Hiring {
    applications: Vec<(Application, Vec<HistoryEntry>)>,
    openings: Names<Opening>,
}

pub struct Story {
    /// Only recruiters see it.
    hiring: Option<Got<Hiring>>,
    pub changes: Got<Vec<HistoryEntry>>,
    pub requests: Got<Vec<AssetRequest>>,
    pub holdings: Got<Vec<HeldAsset>>,
}

async fn with_history(
    visit: &Visit,
    application: Application,
) -> Got<(Application, Vec<HistoryEntry>)> {
    let history = visit
        .recruitment()
        .all(
            &format!("applications/{}/history", application.id),
            json!({}),
        )
        .await?;
    Ok((application, history))
}

async fn hiring(visit: &Visit, id: Uuid) -> Got<Hiring> {
    let hires = visit
        .recruitment()
        .all::<Application>("applications", json!({ "employeeId": id }))
        .await?;
    let openings = visit.openings(hires.iter().map(|hire| hire.opening_id).collect());
    let histories: Vec<_> = hires
        .into_iter()
        .map(|hire| with_history(visit, hire))
        .collect();
    let (applications, openings) = tokio::join!(try_join_all(histories), openings);
    Ok(Hiring {
        applications: applications?,
        openings,
    })
}

impl Hiring {
    fn moments(&self) -> impl Iterator<Item = Moment> {
        self.applications.iter().flat_map(|(application, history)| {
            history.iter().filter(|entry| entry.action != "EmployeeLinked").map(|entry| {
                let mut moment = Moment::of(entry, Area::Hiring, None);
                if ["ApplicationSubmitted", "CandidateHired"].contains(&entry.action.as_str()) {
                    let opening = self.openings.name(application.opening_id);
                    moment.title = html! {
                        (moment.title) " for " a href={ "/hiring/applications/" (application.id) } { (opening) }
                    };
                }
                moment
            })
        })
    }
}

fn noted(note: &Option<String>) -> Markup {
    html! { @if let Some(note) = note { p.note { (note) } } }
}

fn of_change(visit: &Visit, entry: &HistoryEntry, people: &Names<Employee>) -> Vec<Moment> {
    let mut moment = Moment::of(entry, Area::People, Some(people));
    let new = |field: &str| entry.changes.get(field).map(|change| &change["to"]);
    if entry.action == "EmployeeUpdated"
        && new("equipmentCleared").is_some_and(|is_cleared| is_cleared == false)
    {
        moment.title = html! { "Clearance taken back" };
    }
    // Someone who was imported has been here for longer than their record.
    let start = new("startDate").and_then(|day| day.as_str()?.parse::<NaiveDate>().ok());
    let has_started =
        entry.action == "EmployeeCreated" && new("neverStarted").is_none_or(|never| never == false);
    let start = start.filter(|start| has_started && *start < visit.day_of(entry.at_utc));
    let Some(at) = start.and_then(|start| {
        start
            .and_time(NaiveTime::MIN)
            .and_local_timezone(visit.zone)
            .earliest()
    }) else {
        return vec![moment];
    };
    let started = Moment {
        at: at.to_utc(),
        area: Area::People,
        title: html! { "Started work" },
        details: html! {},
        by: None,
    };
    vec![
        started,
        Moment {
            title: html! { "Entered here" },
            ..moment
        },
    ]
}

fn of_request(request: &AssetRequest) -> Vec<Moment> {
    let moment = |at, what: &str, note| Moment {
        at,
        area: Area::Equipment,
        title: html! { (request.category) (what) },
        details: noted(note),
        by: None,
    };
    let rejection = (request.status == "Rejected").then(|| {
        moment(
            request.updated_at_utc,
            " request turned down",
            &request.reason,
        )
    });
    [moment(request.created_at_utc, " requested", &request.note)]
        .into_iter()
        .chain(rejection)
        .collect()
}

fn of_custody(asset: &HeldAsset) -> Vec<Moment> {
    let moment = |at, verb: &str, details, by| {
        let title = html! { (verb) " " a href={ "/equipment/" (asset.id) } { (asset.name) " (" (asset.tag) ")" } };
        Moment {
            at,
            area: Area::Equipment,
            title,
            details,
            by,
        }
    };
    let mut moments = Vec::new();
    for custody in &asset.custody {
        moments.push(moment(
            custody.assigned_at_utc,
            "Was given",
            html! {},
            Some(custody.assigned_by.clone()),
        ));
        let verb = custody.outcome.as_deref().map_or("Returned", |outcome| {
            if outcome == "Damaged" {
                "Reported damage to"
            } else {
                outcome
            }
        });
        moments.extend(
            custody
                .ended_at_utc
                .map(|at| moment(at, verb, noted(&custody.note), custody.ended_by.clone())),
        );
    }
    moments
}

impl Story {
    pub async fn fetch(visit: &Visit, id: Uuid) -> Self {
        let history = format!("employees/{id}/history");
        let theirs = json!({ "employeeId": id });
        let (hiring, changes, requests, holdings) = tokio::join!(
            visit.when(Right::Recruit, hiring(visit, id)),
            visit.employees().all(&history, json!({})),
            visit.assets().all("asset-requests", theirs.clone()),
            visit.assets().all("holdings", theirs),
        );
        Self {
            hiring,
            changes,
            requests,
            holdings,
        }
    }

    /// What they lost, and still answer for.
    pub fn losses(&self) -> impl Iterator<Item = &HeldAsset> {
        self.holdings
            .iter()
            .flatten()
            .filter(|asset| asset.answers_for_loss)
    }

    pub fn people(&self) -> Vec<Uuid> {
        self.changes
            .iter()
            .flat_map(|changes| people_in(changes))
            .collect()
    }

    pub fn show(&self, visit: &Visit, people: &Names<Employee>) -> Markup {
        let mut moments: Vec<Moment> = self
            .hiring
            .iter()
            .flatten()
            .flat_map(Hiring::moments)
            .collect();
        moments.splice(
            0..0,
            self.changes
                .iter()
                .flatten()
                .flat_map(|entry| of_change(visit, entry, people)),
        );
        moments.extend(self.requests.iter().flatten().flat_map(of_request));
        moments.extend(self.holdings.iter().flatten().flat_map(of_custody));
        let hiring = self
            .hiring
            .as_ref()
            .and_then(|hiring| hiring.as_ref().err());
        let gaps = [
            hiring,
            self.changes.as_ref().err(),
            self.requests.as_ref().err(),
            self.holdings.as_ref().err(),
        ];
        let mut gaps: Vec<_> = gaps.into_iter().flatten().collect();
        gaps.dedup_by_key(|trouble| explain(trouble));
        html! { @for trouble in gaps { (missing(trouble)) } (timeline(visit, moments)) }
    }
}
