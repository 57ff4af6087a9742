//! How background work reports its last success and its last error.
//!
//! A task's work has *parts*, such as "claiming" or "the queue billing.events". Each part succeeds
//! and fails by itself, and the task is Failing while any part is. So a loop that works cannot hide
//! one that does not.

use std::{
    collections::BTreeMap,
    fmt::Display,
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant},
};

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::{error::storable, mutex::lock};

/// A failure that lasts or recurs is logged this often.
const LOG_INTERVAL: Duration = Duration::from_secs(60);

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

/// A part's failure that still stands.
#[derive(Debug)]
struct OpenFailure {
    error: String,
    since: DateTime<Utc>,
    expires_at: Option<Instant>,

    /// Only then is its end logged too.
    was_logged: bool,
}

#[derive(Debug, Default)]
struct Record {
    /// All of the status that does not follow from the open failures.
    history: TaskStatus,

    /// By part.
    open_failures: BTreeMap<String, OpenFailure>,

    /// When each part last logged an error.
    logged_at: BTreeMap<String, Instant>,
}

impl Record {
    fn count_error(&mut self, error: &str) {
        self.history.last_error = Some(error.to_owned());
        self.history.last_error_at_utc = Some(Utc::now());
        self.history.failures += 1;
        metrics::counter!("background_task_failures_total", "task" => self.history.name)
            .increment(1);
    }

    /// Logs the error unless this part has done so lately. True if it was logged.
    fn log_error(&mut self, part: &str, error: &str) -> bool {
        self.logged_at
            .retain(|_, logged_at| logged_at.elapsed() < LOG_INTERVAL);
        let is_due = !self.logged_at.contains_key(part);
        if is_due {
            self.logged_at.insert(part.to_owned(), Instant::now());
            tracing::warn!(task = self.history.name, "{error}");
        }
        is_due
    }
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
        let mut record = Record::default();
        record.history.name = name;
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

    /// The work was done.
    pub fn succeeded(&self) {
        let mut record = self.lock_record();
        record.history.last_success_at_utc = Some(Utc::now());
        let ended = record.open_failures.remove(&self.part);
        if ended.is_some_and(|failure| failure.was_logged) {
            tracing::info!(task = record.history.name, "{}recovered", self.prefix());
        }
    }

    /// Ends this part's failure with no success, because its work is no longer to be done here.
    pub fn clear_failure(&self) {
        self.lock_record().open_failures.remove(&self.part);
    }

    /// The work failed, and will be tried again. The error is logged, so it must hold no personal
    /// data.
    pub fn failed(&self, error: impl Display) {
        self.open_failure(&error, None);
    }

    /// As [`failed`](Self::failed), for work that may never come again. Unless it fails anew, the
    /// failure ends after `time`.
    pub fn failed_for(&self, time: Duration, error: impl Display) {
        self.open_failure(&error, Instant::now().checked_add(time));
    }

    /// Something went wrong that this task will not try again, so it does not make the task
    /// Failing.
    pub fn record_error(&self, error: impl Display) {
        let text = self.describe(&error);
        let mut record = self.lock_record();
        record.count_error(&text);
        record.log_error(&self.part, &text);
    }

    /// Records the outcome of a try as a success or a failure, and gives its value.
    pub fn observe<T>(&self, outcome: Result<T, impl Display>) -> Option<T> {
        match outcome {
            Ok(value) => {
                self.succeeded();
                Some(value)
            }
            Err(error) => {
                self.failed(error);
                None
            }
        }
    }

    /// The whole task now, with all its parts.
    pub fn status(&self) -> TaskStatus {
        let record = self.lock_record();
        let failures = || record.open_failures.values();

        let mut status = record.history.clone();
        status.failing_since_utc = failures().map(|failure| failure.since).min();
        if status.failing_since_utc.is_some() {
            let errors: Vec<&str> = failures().map(|failure| failure.error.as_str()).collect();
            status.state = TaskState::Failing;
            status.last_error = Some(storable(&errors.join("; ")));
        } else if status.last_success_at_utc.is_some() {
            status.state = TaskState::Working;
        }
        status
    }

    fn open_failure(&self, error: &dyn Display, expires_at: Option<Instant>) {
        let text = self.describe(error);
        let mut record = self.lock_record();
        record.count_error(&text);
        let was_logged = record.log_error(&self.part, &text);

        let mut failure = OpenFailure {
            error: text,
            since: Utc::now(),
            expires_at,
            was_logged,
        };
        if let Some(earlier) = record.open_failures.get(&self.part) {
            failure.since = earlier.since;
            failure.was_logged |= earlier.was_logged;
        }
        record.open_failures.insert(self.part.clone(), failure);
    }

    /// Also drops the failures that have expired.
    fn lock_record(&self) -> MutexGuard<'_, Record> {
        let mut record = lock(&self.record);
        record
            .open_failures
            .retain(|_, failure| failure.expires_at.is_none_or(|at| at > Instant::now()));
        record
    }

    fn describe(&self, error: &dyn Display) -> String {
        storable(&format!("{}{error:#}", self.prefix()))
    }

    fn prefix(&self) -> String {
        if self.part.is_empty() {
            String::new()
        } else {
            format!("{}: ", self.part)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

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

        task.record_error("garbage");
        assert_eq!(seen(), (Working, Some("garbage".into())));
        assert_eq!(task.status().failures, 2);

        task.failed_for(Duration::ZERO, "once");
        assert_eq!(seen(), (Working, Some("once".into())));
    }
}
