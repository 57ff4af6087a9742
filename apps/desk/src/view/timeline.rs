//! What happened to someone or something, in the order of time.

use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use client::records::{Employee, HistoryEntry};
use maud::{Markup, html};
use serde_json::Value;
use uuid::Uuid;

use super::words::{self, label};
use crate::{lookup::Names, visit::Visit};

/// The others are flags, or follow from the step's own name.
const SHOWN_FIELDS: [&str; 21] = [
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
const TITLES: [(&str, &str); 37] = [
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

#[derive(Clone, Copy)]
pub enum Area {
    Hiring,
    People,
    Equipment,
}

pub struct Moment {
    pub at: DateTime<Utc>,
    pub area: Area,
    pub title: Markup,
    pub details: Markup,
    pub by: Option<String>,
}

/// The people whom these changes name.
pub fn people_in(entries: &[HistoryEntry]) -> impl Iterator<Item = Uuid> {
    let changes = entries.iter().flat_map(|entry| &entry.changes);
    let changes = changes
        .filter(|(field, _)| field.ends_with("Id") && SHOWN_FIELDS.contains(&field.as_str()));
    changes
        .flat_map(|(_, change)| [&change["from"], &change["to"]])
        .filter_map(|id| id.as_str()?.parse().ok())
}

/// A field's value, with a name for an id and words for a date.
pub fn value(field: &str, value: &Value, people: Option<&Names<Employee>>) -> Markup {
    let text = value.as_str().unwrap_or_default();
    let is_a_date = ["Date", "Day", "On"].iter().any(|end| field.ends_with(end));
    match (
        people.zip(text.parse::<Uuid>().ok()),
        text.parse::<NaiveDate>(),
    ) {
        _ if value.is_null() => html! { "none" },
        (Some((people, id)), _) if field.ends_with("Id") => people.link(id),
        (_, Ok(day)) if is_a_date => html! { (words::day(day)) },
        _ if value.is_string() => html! { (text) },
        _ => html! { "changed" },
    }
}

impl Moment {
    pub fn of(entry: &HistoryEntry, area: Area, people: Option<&Names<Employee>>) -> Self {
        let action = entry.action.split(['(', ' ']).next().unwrap_or_default();
        let title = TITLES
            .iter()
            .find(|(known, _)| *known == action)
            .map_or_else(|| label(action), |(_, title)| (*title).into());
        let is_first = ["EmployeeCreated", "Registered"].contains(&action);
        let fields: &[&str] = if is_first {
            &["jobTitle", "department", "startDate"]
        } else {
            &SHOWN_FIELDS
        };
        let changes = fields
            .iter()
            .filter_map(|field| Some((*field, entry.changes.get(*field)?)));
        let details = html! {
            @for (field, change) in changes.filter(|(_, change)| !change["from"].is_null() || !change["to"].is_null()) {
                p {
                    (label(field)) ": "
                    @if !change["from"].is_null() { (value(field, &change["from"], people)) " → " }
                    (value(field, &change["to"], people))
                }
            }
            @if entry.changes.contains_key("mistake") { p { "The check-out was a mistake" } }
            @if entry.changes.contains_key("customFields") && !is_first { p { "Custom fields changed" } }
            @if let Some(day) = entry.effective_on.filter(|day| !is_first && *day != entry.at_utc.date_naive()) {
                p { "It counts from " (words::day(day)) }
            }
            @if let Some(note) = &entry.note { p.note { (note) } }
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

/// Oldest first, as a story is told.
pub fn timeline(visit: &Visit, mut moments: Vec<Moment>) -> Markup {
    moments.sort_by_key(|moment| moment.at);
    html! {
        ol.timeline { @for moment in moments {
            @let area = ["Hiring", "People", "Equipment"][moment.area as usize];
            li class=(area.to_lowercase()) {
                strong { (moment.title) }
                (moment.details)
                small {
                    (area) " · " time datetime=(moment.at.to_rfc3339()) {
                        // What was recorded later has only its day, which comes as that day's start.
                        @if moment.at.with_timezone(&visit.zone).time() == NaiveTime::MIN {
                            (words::day(visit.day_of(moment.at)))
                        }
                        @else { (words::moment(moment.at, visit.zone)) }
                    }
                    @if let Some(by) = moment.by.filter(|by| by != "anonymous") { " · " (by) }
                }
            }
        } }
    }
}
