//! When a hire must wait for HR.

use chrono::{DateTime, Utc};
use contracts::recruitment::CandidateHired;
use unit_of_work::text;

use crate::{
    employees::model::{Employee, Status},
    hires::model::HoldReason,
};

/// A name without accents or letter case. `last` is empty if there is none.
pub struct PlainName<'a> {
    pub first: &'a str,
    pub last: &'a str,
}

/// How an employee's names compare with those of a candidate who has their address. The closest
/// match comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Same,
    OneNameDiffers,
    Stranger,
}

impl Likeness {
    pub fn of(employee: PlainName<'_>, candidate: PlainName<'_>) -> Self {
        let differ = |one, other| text::words(Some(one)) != text::words(Some(other));
        let first_differs = differ(employee.first, candidate.first);
        let last_differs = differ(employee.last, candidate.last);
        let lacks_last_name = employee.last.is_empty() || candidate.last.is_empty();

        if first_differs && last_differs {
            Self::Stranger
        } else if first_differs || (last_differs && !lacks_last_name) {
            Self::OneNameDiffers
        } else {
            Self::Same
        }
    }
}

impl HoldReason {
    /// Why HR must decide on the hire of this employee, if it must.
    pub fn of(event: &CandidateHired, employee: &Employee, likeness: Likeness) -> Option<Self> {
        let has_left = employee.status == Status::Terminated;
        if employee.is_leaving() {
            Some(Self::TerminationScheduled)
        } else if has_left && employee.terminated_at_utc > applied_at(event) {
            Some(Self::TerminatedAfterApplying)
        } else if likeness == Likeness::OneNameDiffers {
            Some(Self::NameDiffers)
        } else {
            None
        }
    }
}

/// An event that was stored without the time has it in the application's id.
fn applied_at(event: &CandidateHired) -> Option<DateTime<Utc>> {
    event.applied_at_utc.or_else(|| {
        let (seconds, nanoseconds) = event.application_id.get_timestamp()?.to_unix();
        DateTime::from_timestamp(seconds.cast_signed(), nanoseconds)
    })
}
