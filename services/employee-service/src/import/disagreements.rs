//! What a row says about employment, and its record does not say once the row is applied.

use chrono::NaiveDate;
use unit_of_work::FieldError;

use super::{
    row::{End, Row},
    status::Word,
};
use crate::domain::{
    Employee,
    Status::{Active, Offboarding, OnLeave, Onboarding, Terminated},
};

const KEPT: &str = "The file and the record disagree, and the record is kept";

/// `before` is the stored record, if there is one.
pub fn between(
    row: &Row,
    before: Option<&Employee>,
    after: &Employee,
    is_sync: bool,
    today: NaiveDate,
) -> Vec<FieldError> {
    let had_left = before.is_some_and(|before| before.status == Terminated);
    let mut found = Vec::new();
    if let Some((field, message)) = for_a_sync(row, after, had_left, is_sync) {
        let warning = FieldError::new(field, message);
        found.push(if is_sync {
            warning
        } else {
            warning.with_remedies(["sync=true"])
        });
    } else if let Some((field, message)) = with_the_dates(row, after, had_left, today) {
        found.push(FieldError::new(field, message));
    }
    let flags = [
        (
            "onLeave",
            row.on_leave == Some(true) && !after.on_leave,
            "is true, but they are not at work",
        ),
        (
            "onLeave",
            row.on_leave == Some(false) && after.on_leave,
            "is false, but the status says that they are on leave",
        ),
        (
            "fixedTerm",
            row.fixed_term == Some(true) && !after.fixed_term,
            "is true, but the row gives them no new last day",
        ),
        (
            "neverStarted",
            row.never_started == Some(true) && !after.never_started,
            "is true, but the record says that they started, or are to start",
        ),
        (
            "startedEarly",
            row.started_early == Some(true) && after.status == Onboarding,
            "is true, but they have not started",
        ),
    ];
    let unfollowed = flags.into_iter().filter(|(_, disagrees, _)| *disagrees);
    found.extend(unfollowed.map(|(field, _, message)| {
        FieldError::new(field, format!("{message}, so it is not followed"))
    }));
    found
        .into_iter()
        .map(|warning| warning.with_code("disagreement"))
        .collect()
}

/// What only a sync may settle.
fn for_a_sync(
    row: &Row,
    after: &Employee,
    had_left: bool,
    is_sync: bool,
) -> Option<(&'static str, String)> {
    let way = |what: &str| {
        if !is_sync {
            format!("; {what} with `sync=true`")
        } else if row.last_day_may_be_cut_off {
            ". The file ends there and may be cut short; fetch it again, or end its last line if it is whole".to_owned()
        } else {
            String::new()
        }
    };
    let Some(last_day) = after.last_day else {
        let message = format!(
            "is Inactive with no last day, but they work here. {KEPT}{}",
            way("give a last day, or terminate them")
        );
        return (row.word == Word::Inactive && row.on_leave != Some(true))
            .then_some(("status", message));
    };
    let says_no_end = row.end == End::Open
        && row.last_day.is_none()
        && !matches!(
            row.word,
            Word::Inactive | Word::Status(Terminated | Offboarding)
        );
    if after.status != Terminated {
        let message = format!(
            "is blank, but their last day is {last_day}. {KEPT}{}",
            way("cancel the termination by hand, or")
        );
        return says_no_end.then_some(("lastDay", message));
    }
    let way = way("rehire or reinstate them by hand, or");
    if had_left && row.says_employed() && row.last_day.is_none() {
        Some((
            "status",
            format!("is that of someone who works here, but they have left. {KEPT}{way}"),
        ))
    } else if had_left && says_no_end && row.status != Some(Terminated) {
        Some((
            "lastDay",
            format!("is blank, but they left on {last_day}. {KEPT}{way}"),
        ))
    } else {
        None
    }
}

/// A status that the dates overrule.
fn with_the_dates(
    row: &Row,
    after: &Employee,
    had_left: bool,
    today: NaiveDate,
) -> Option<(&'static str, &'static str)> {
    let Word::Status(said) = row.word else {
        return None;
    };
    // A later day's status is not today's.
    if row.effective_on > Some(today) || row.status.is_none() {
        return None;
    }
    Some(match (said, after.status) {
        (Active | OnLeave | Onboarding, Terminated) if had_left => (
            "status",
            "is that of someone who works here, but their last day has passed",
        ),
        (Active | OnLeave | Onboarding, Terminated) => (
            "lastDay",
            "has passed, so they are Terminated, though the status says that they work here",
        ),
        (OnLeave, Onboarding) => (
            "status",
            "is a leave, but they have not started, so they are Onboarding",
        ),
        (Active, Onboarding) => (
            "status",
            "is Active, but they have not started, so they are Onboarding",
        ),
        (Onboarding, Active | OnLeave | Offboarding) => (
            "status",
            "is Onboarding, but they have started; give a start date in the future",
        ),
        (Offboarding, _) if after.last_day.is_none() => (
            "status",
            "says that they are leaving, but they have no last day; give one",
        ),
        (Terminated, Offboarding | Onboarding) => (
            "status",
            "is Terminated, but their last day is still to come, so the termination is scheduled",
        ),
        _ => return None,
    })
}
