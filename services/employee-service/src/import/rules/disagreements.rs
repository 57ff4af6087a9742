//! The warnings for what a row says about employment, and its record does not say once the row is
//! applied. No cell may be passed over in silence.

use api_types::common::FieldError;
use chrono::NaiveDate;

use super::context::FileContext;
use crate::{
    employees::model::{
        Employee,
        Status::{Active, Offboarding, OnLeave, Onboarding, Terminated},
    },
    import::model::{EndSource, Row, StatusWord},
};

/// `before` is the stored record, if there is one.
pub fn between(
    row: &Row,
    before: Option<&Employee>,
    after: &Employee,
    context: &FileContext,
) -> Vec<FieldError> {
    let comparison = Comparison {
        row,
        after,
        had_left: before.is_some_and(|before| before.status == Terminated),
        context,
    };

    let mut warnings = Vec::new();
    let about_status = comparison
        .only_for_a_sync()
        .or_else(|| comparison.overruled_status());
    warnings.extend(about_status);
    comparison.add_ignored_flags(&mut warnings);

    warnings
        .into_iter()
        .map(|warning| warning.with_code("disagreement"))
        .collect()
}

struct Comparison<'a> {
    row: &'a Row,
    after: &'a Employee,
    had_left: bool,
    context: &'a FileContext,
}

impl Comparison<'_> {
    /// A disagreement that only a sync may settle.
    fn only_for_a_sync(&self) -> Option<FieldError> {
        let row = self.row;
        let Some(last_day) = self.after.last_day else {
            if !row.says_inactive() {
                return None;
            }
            let finding = "is Inactive with no last day, but they work here";
            let advice = "give a last day, or terminate them";
            return Some(self.record_is_kept("status", finding, advice));
        };

        let says_no_end = row.end_source == EndSource::Open
            && row.last_day.is_none()
            && !row.status_word.suggests_leaving();
        if self.after.status != Terminated {
            return says_no_end.then(|| self.termination_is_kept(last_day));
        }
        if !self.had_left {
            return None;
        }

        let advice = "rehire or reinstate them by hand, or";
        if row.says_employed() && row.last_day.is_none() {
            let finding = "is that of someone who works here, but they have left";
            Some(self.record_is_kept("status", finding, advice))
        } else if says_no_end && !row.says_terminated() {
            let finding = format!("is blank, but they left on {last_day}");
            Some(self.record_is_kept("lastDay", &finding, advice))
        } else {
            None
        }
    }

    fn termination_is_kept(&self, last_day: NaiveDate) -> FieldError {
        let finding = format!("is blank, but their last day is {last_day}");
        self.record_is_kept("lastDay", &finding, "cancel the termination by hand, or")
    }

    /// `advice` is the part of a sentence that goes before "with `sync=true`".
    fn record_is_kept(&self, field: &str, finding: &str, advice: &str) -> FieldError {
        let mut message =
            format!("{finding}. The file and the record disagree, and the record is kept");
        if !self.context.is_sync {
            let message = format!("{message}; {advice} with `sync=true`");
            return FieldError::new(field, message).with_remedies(["sync=true"]);
        }

        if self.row.last_day_may_be_cut_off {
            message += ". The file ends there and may be cut short; \
                        fetch it again, or end its last line if it is whole";
        }
        FieldError::new(field, message)
    }

    /// A status that the dates overrule.
    fn overruled_status(&self) -> Option<FieldError> {
        let StatusWord::Status(said) = self.row.status_word else {
            return None;
        };
        // A later day's status is not today's.
        if self.row.effective_on > Some(self.context.today) || self.row.status.is_none() {
            return None;
        }

        let message = match (said, self.after.status) {
            (Active | OnLeave | Onboarding, Terminated) if self.had_left => {
                "is that of someone who works here, but their last day has passed"
            }
            (Active | OnLeave | Onboarding, Terminated) => {
                let message = "has passed, so they are Terminated, \
                               though the status says that they work here";
                return Some(FieldError::new("lastDay", message));
            }
            (OnLeave, Onboarding) => {
                "is a leave, but they have not started, so they are Onboarding"
            }
            (Active, Onboarding) => "is Active, but they have not started, so they are Onboarding",
            (Onboarding, Active | OnLeave | Offboarding) => {
                "is Onboarding, but they have started; give a start date in the future"
            }
            (Offboarding, _) if self.after.last_day.is_none() => {
                "says that they are leaving, but they have no last day; give one"
            }
            (Terminated, Offboarding | Onboarding) => {
                "is Terminated, but their last day is still to come, \
                 so the termination is scheduled"
            }
            _ => return None,
        };
        Some(FieldError::new("status", message))
    }

    fn add_ignored_flags(&self, warnings: &mut Vec<FieldError>) {
        let Self { row, after, .. } = self;
        let mut warn = |field: &str, finding: &str| {
            let message = format!("{finding}, so it is not followed");
            warnings.push(FieldError::new(field, message));
        };

        if row.on_leave == Some(true) && !after.on_leave {
            warn("onLeave", "is true, but they are not at work");
        }
        if row.on_leave == Some(false) && after.on_leave {
            let finding = "is false, but the status says that they are on leave";
            warn("onLeave", finding);
        }
        if row.fixed_term == Some(true) && !after.fixed_term {
            let finding = "is true, but the row gives them no new last day";
            warn("fixedTerm", finding);
        }
        if row.never_started == Some(true) && !after.never_started {
            let finding = "is true, but the record says that they started, or are to start";
            warn("neverStarted", finding);
        }
        if row.started_early == Some(true) && after.status == Onboarding {
            warn("startedEarly", "is true, but they have not started");
        }
    }
}
