//! The one shape of background work: each task tells its last success and its last error.

use std::{
    collections::BTreeMap,
    fmt::Display,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::error::storable;

/// A fault that lasts or recurs is logged this often.
const LOG_AGAIN_AFTER: Duration = Duration::from_secs(60);

/// Whether a task does its work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub enum TaskState {
    /// It has had nothing to do yet.
    #[default]
    Idle,
    /// Each part of its work succeeded when it was last tried.
    Working,
    /// Some part failed when it was last tried, and is being tried again.
    Failing,
}

/// A background task at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TaskStatus {
    /// Such as `relay` or `consumer`.
    pub name: &'static str,
    /// Whether it does its work.
    pub state: TaskState,
    /// When any part of its work last succeeded.
    pub last_success_at_utc: Option<DateTime<Utc>>,
    /// What is wrong while it is Failing; otherwise the last thing that went wrong.
    pub last_error: Option<String>,
    /// When something last went wrong.
    pub last_error_at_utc: Option<DateTime<Utc>>,
    /// When the oldest of its present faults began.
    pub failing_since_utc: Option<DateTime<Utc>>,
    /// How often something has gone wrong since the start.
    pub failures: u64,
}

#[derive(Debug)]
struct Fault {
    error: String,
    since: DateTime<Utc>,
    is_logged: bool,
    lapses_at: Option<Instant>,
}

#[derive(Debug, Default)]
struct Record {
    past: TaskStatus,
    /// Both by part.
    faults: BTreeMap<String, Fault>,
    logged_at: BTreeMap<String, Instant>,
}

/// Where a background task tells how it fares. Each failure is logged, counted in
/// `background_task_failures_total`, and kept for [`status`](Self::status). Clones share one
/// record.
#[derive(Clone, Debug)]
pub struct Task {
    record: Arc<Mutex<Record>>,
    part: String,
}

impl Task {
    /// A task that has done nothing yet.
    pub fn new(name: &'static str) -> Self {
        let record = Record {
            past: TaskStatus {
                name,
                ..TaskStatus::default()
            },
            ..Record::default()
        };
        Self {
            record: Arc::new(Mutex::new(record)),
            part: String::new(),
        }
    }

    /// A handle for one part of the work. Its failure stands until it succeeds, whatever the other
    /// parts do.
    #[must_use]
    pub fn part(&self, part: impl Into<String>) -> Self {
        Self {
            record: Arc::clone(&self.record),
            part: part.into(),
        }
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        let mut record = self.record.lock().unwrap_or_else(PoisonError::into_inner);
        record.faults.retain(|_, fault| {
            fault
                .lapses_at
                .is_none_or(|instant| instant > Instant::now())
        });
        record
    }

    /// The work was done.
    pub fn succeeded(&self) {
        let mut record = self.record();
        record.past.last_success_at_utc = Some(Utc::now());
        if record
            .faults
            .remove(&self.part)
            .is_some_and(|fault| fault.is_logged)
        {
            tracing::info!(task = record.past.name, "{}recovered", self.heading());
        }
    }

    /// Ends this part's failure with no success, because its work is no longer to be done here.
    pub fn withdraw(&self) {
        self.record().faults.remove(&self.part);
    }

    /// The work failed, and will be tried again. The error is logged, so it must hold no personal
    /// data.
    pub fn failed(&self, error: impl Display) {
        self.fail(&error, None);
    }

    /// As [`failed`](Self::failed), for work that may never come again. Unless it fails anew, the
    /// failure lapses.
    pub fn failed_for(&self, time: Duration, error: impl Display) {
        self.fail(&error, Instant::now().checked_add(time));
    }

    fn fail(&self, error: &dyn Display, lapses_at: Option<Instant>) {
        let mut record = self.record();
        let (error, is_logged) = self.note(&mut record, error);
        let (since, was_logged) = record
            .faults
            .get(&self.part)
            .map_or((Utc::now(), false), |fault| (fault.since, fault.is_logged));
        record.faults.insert(
            self.part.clone(),
            Fault {
                error,
                since,
                is_logged: is_logged || was_logged,
                lapses_at,
            },
        );
    }

    /// Something went wrong that this task will not try again, so it does not make the task
    /// Failing.
    pub fn stumbled(&self, error: impl Display) {
        self.note(&mut self.record(), &error);
    }

    /// Tells the outcome of a try, and gives its value.
    pub fn observe<T>(&self, outcome: Result<T, impl Display>) -> Option<T> {
        outcome
            .inspect(|_| self.succeeded())
            .map_err(|error| self.failed(error))
            .ok()
    }

    fn heading(&self) -> String {
        if self.part.is_empty() {
            String::new()
        } else {
            format!("{}: ", self.part)
        }
    }

    /// Gives the error's full text, and whether it was logged.
    fn note(&self, record: &mut Record, error: &dyn Display) -> (String, bool) {
        let error = storable(&format!("{}{error:#}", self.heading()));
        let name = record.past.name;
        (record.past.last_error, record.past.last_error_at_utc) =
            (Some(error.clone()), Some(Utc::now()));
        record.past.failures += 1;
        metrics::counter!("background_task_failures_total", "task" => name).increment(1);
        record
            .logged_at
            .retain(|_, logged_at| logged_at.elapsed() < LOG_AGAIN_AFTER);
        let is_due = !record.logged_at.contains_key(&self.part);
        if is_due {
            record.logged_at.insert(self.part.clone(), Instant::now());
            tracing::warn!(task = name, "{error}");
        }
        (error, is_due)
    }

    /// The whole task now, with all its parts.
    pub fn status(&self) -> TaskStatus {
        let record = self.record();
        let mut status = record.past.clone();
        status.failing_since_utc = record.faults.values().map(|fault| fault.since).min();
        if status.failing_since_utc.is_some() {
            let errors: Vec<_> = record
                .faults
                .values()
                .map(|fault| fault.error.as_str())
                .collect();
            (status.state, status.last_error) =
                (TaskState::Failing, Some(storable(&errors.join("; "))));
        } else if status.last_success_at_utc.is_some() {
            status.state = TaskState::Working;
        }
        status
    }
}

#[cfg(test)]
mod tests {
    use super::{Task, TaskState::*};

    #[test]
    fn one_parts_success_does_not_hide_anothers_failure() {
        let task = Task::new("relay");
        let seen = || (task.status().state, task.status().last_error);
        assert_eq!(seen(), (Idle, None));
        task.part("queue a").failed("refused");
        task.succeeded();
        assert_eq!(seen(), (Failing, Some("queue a: refused".into())));
        task.part("queue a").succeeded();
        assert_eq!(seen(), (Working, Some("queue a: refused".into())));
        task.stumbled("garbage");
        assert_eq!(
            (seen(), task.status().failures),
            ((Working, Some("garbage".into())), 2)
        );
        task.failed_for(std::time::Duration::ZERO, "once");
        assert_eq!(seen(), (Working, Some("once".into())));
    }
}
