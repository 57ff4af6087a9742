//! What happened to someone or something, in the order of time.

use api_types::{common::HistoryEntry, employees::Employee};
use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use maud::{Markup, html};
use serde_json::Value;
use uuid::Uuid;

use crate::{
    context::RequestContext,
    lookup::Lookup,
    words::{self, label},
};

/// The fields whose changes are listed. The others are flags, or follow from the action's name.
const SHOWN_FIELDS: &[&str] = &[
    "firstName",
    "lastName",
    "employeeNumber",
    "email",
    "personalEmail",
    "jobTitle",
    "department",
    "managerId",
    "startDate",
    "lastDay",
    "successorId",
    "tag",
    "name",
    "category",
    "serial",
    "location",
    "purchaseDate",
    "dueOn",
    "holderId",
    "assignedOn",
    "endedOn",
];

/// The title of each action in a history. Any other action is shown by its own name.
const TITLES: &[(&str, &str)] = &[
    ("ApplicationSubmitted", "Applied"),
    ("ApplicationScreened", "Screening began"),
    ("OfferExtended", "Offer made"),
    ("CandidateHired", "Hired"),
    ("ApplicationRejected", "Rejected"),
    ("ApplicationWithdrawn", "Withdrew"),
    ("ApplicationReopened", "Reopened"),
    ("HeldForHr", "Waits for HR"),
    ("EmployeeVoided", "Record voided"),
    ("AssetVoided", "Record voided"),
    ("EmployeeLinked", "Linked to the employee’s record"),
    ("EmployeeCreated", "Became an employee"),
    ("EmployeeUpdated", "Details changed"),
    ("EmployeeActivated", "Started work"),
    ("EmployeeLeaveStarted", "Went on leave"),
    ("EmployeeLeaveEnded", "Came back from leave"),
    ("EmployeeTerminationScheduled", "Last day set"),
    ("EmployeeTerminationCancelled", "Termination taken back"),
    ("EmployeeTerminated", "Left the company"),
    ("EmployeeCleared", "Cleared: all equipment is accounted for"),
    ("EmployeeRehired", "Rehired"),
    ("EmployeeErased", "Personal data erased"),
    ("Erased", "Personal data erased"),
    ("Registered", "Added to the stock"),
    ("Updated", "Details changed"),
    ("DueDateChanged", "Due date moved"),
    ("AssetAssigned", "Checked out"),
    ("AssetReturned", "Checked in"),
    ("AssetLostOrDamaged", "Reported lost or damaged"),
    ("AssetWithheld", "Taken out of use"),
    ("AssetRestored", "Back in stock"),
    ("AssetRetired", "Retired"),
    ("InterviewScheduled", "Interview booked"),
    ("InterviewRescheduled", "Interview moved"),
    ("InterviewCompleted", "Interview held"),
    ("NeverStarted", "Did not start"),
    ("StartedAfterAll", "Started after all"),
];

/// The fields that are listed for the action that created a record.
const INITIAL_FIELDS: [&str; 3] = ["jobTitle", "department", "startDate"];

#[derive(Clone, Copy)]
pub enum Area {
    Hiring,
    People,
    Equipment,
}

pub struct TimelineEvent {
    pub at: DateTime<Utc>,
    pub area: Area,
    pub title: Markup,
    pub details: Markup,

    /// The id of the user who did it.
    pub by: Option<String>,
}

impl Area {
    fn name(self) -> &'static str {
        match self {
            Self::Hiring => "Hiring",
            Self::People => "People",
            Self::Equipment => "Equipment",
        }
    }
}

/// The ids of the people whom these changes name.
pub fn people_in(entries: &[HistoryEntry]) -> Vec<Uuid> {
    let mut ids = Vec::new();
    for entry in entries {
        for field in SHOWN_FIELDS.iter().filter(|field| field.ends_with("Id")) {
            let change = &entry.changes[field];
            ids.extend(id_in(&change["from"]));
            ids.extend(id_in(&change["to"]));
        }
    }
    ids
}

fn id_in(value: &Value) -> Option<Uuid> {
    value.as_str()?.parse().ok()
}

/// A field's value, with a link in place of an id, and words in place of a date.
pub fn field_value(field: &str, value: &Value, people: Option<&Lookup<Employee>>) -> Markup {
    let text = match value {
        Value::Null => return html! { "none" },
        Value::String(text) => text,
        _ => return html! { "changed" },
    };

    if field.ends_with("Id")
        && let Some(people) = people
        && let Some(id) = id_in(value)
    {
        return people.link(id);
    }

    let is_a_date = ["Date", "Day", "On"].iter().any(|end| field.ends_with(end));
    match text.parse::<NaiveDate>() {
        Ok(day) if is_a_date => html! { (words::day(day)) },
        _ => html! { (text) },
    }
}

fn change_line(field: &str, change: &Value, people: Option<&Lookup<Employee>>) -> Markup {
    let from = &change["from"];
    let to = &change["to"];
    html! {
        @if !from.is_null() || !to.is_null() {
            p {
                (label(field)) ": "
                @if !from.is_null() {
                    (field_value(field, from, people)) " → "
                }
                (field_value(field, to, people))
            }
        }
    }
}

impl TimelineEvent {
    pub fn from_history(
        entry: &HistoryEntry,
        area: Area,
        people: Option<&Lookup<Employee>>,
    ) -> Self {
        let action = entry.action.split(['(', ' ']).next().unwrap_or_default();
        let title = match TITLES.iter().find(|(known, _)| *known == action) {
            Some((_, title)) => (*title).to_owned(),
            None => label(action),
        };

        let is_creation = matches!(action, "EmployeeCreated" | "Registered");
        let fields: &[&str] = if is_creation {
            &INITIAL_FIELDS
        } else {
            SHOWN_FIELDS
        };

        let other_day = entry
            .effective_on
            .filter(|day| *day != entry.at_utc.date_naive());

        let details = html! {
            @for field in fields {
                (change_line(field, &entry.changes[field], people))
            }
            @if entry.changes.get("mistake").is_some() {
                p { "The check-out was a mistake" }
            }
            @if !is_creation {
                @if entry.changes.get("customFields").is_some() {
                    p { "Custom fields changed" }
                }
                @if let Some(day) = other_day {
                    p { "It counts from " (words::day(day)) }
                }
            }
            @if let Some(note) = &entry.note {
                p.note { (note) }
            }
        };

        Self {
            at: entry.at_utc,
            area,
            title: html! { (title) },
            details,
            by: Some(entry.user_id.clone()),
        }
    }
}

fn event_time(context: &RequestContext, at: DateTime<Utc>) -> String {
    // An event that was recorded later has only its day, which comes as the start of that day.
    if at.with_timezone(&context.zone).time() == NaiveTime::MIN {
        words::day(context.local_date(at))
    } else {
        words::date_time(at, context.zone)
    }
}

/// The events, oldest first.
pub fn timeline(context: &RequestContext, mut events: Vec<TimelineEvent>) -> Markup {
    events.sort_by_key(|event| event.at);
    html! {
        ol.timeline {
            @for event in events {
                li class=(event.area.name().to_lowercase()) {
                    strong { (event.title) }
                    (event.details)
                    small {
                        (event.area.name()) " · "
                        time datetime=(event.at.to_rfc3339()) { (event_time(context, event.at)) }
                        @if let Some(user) = event.by.filter(|user| user != "anonymous") {
                            " · " (user)
                        }
                    }
                }
            }
        }
    }
}

/// The timeline of one record's history.
pub fn history_timeline(
    context: &RequestContext,
    history: &[HistoryEntry],
    area: Area,
    people: Option<&Lookup<Employee>>,
) -> Markup {
    let events = history
        .iter()
        .map(|entry| TimelineEvent::from_history(entry, area, people))
        .collect();
    timeline(context, events)
}
