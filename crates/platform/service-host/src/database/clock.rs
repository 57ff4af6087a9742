//! Keeps the process on the database's time, and says so when the replica's own clock differs.

use std::{convert::Infallible, time::Duration};

use chrono::{TimeDelta, Utc};
use sea_orm::{DatabaseConnection, DbBackend, Statement};
use shared_kernel::{Error, Task, postgres::read_clock};
use tokio::time::{sleep, timeout};

const READ_INTERVAL: Duration = Duration::from_secs(1);
const READ_TIMEOUT: Duration = Duration::from_secs(5);

/// Clocks that are synchronised are far closer than this.
const TOLERANCE: TimeDelta = TimeDelta::seconds(5);

#[derive(Clone)]
pub(crate) struct Clock {
    database: DatabaseConnection,
    pub task: Task,
}

impl Clock {
    pub(super) fn new(database: DatabaseConnection) -> Self {
        Self {
            database,
            task: Task::new("clock"),
        }
    }

    pub(super) async fn read(&self) -> Result<(), Error> {
        let statement = Statement::from_string(DbBackend::Postgres, "SELECT clock_timestamp()");
        let before = Utc::now();
        let Ok(result) = timeout(READ_TIMEOUT, read_clock(&self.database, statement)).await else {
            return Err(Error::Unavailable(
                "the database did not tell its time".into(),
            ));
        };
        let time = result?;
        let after = Utc::now();

        // The database looked at its clock between the two, so a slow answer is never taken for a
        // difference.
        if before - time > TOLERANCE {
            self.report_difference(before - time, "ahead of");
        } else if time - after > TOLERANCE {
            self.report_difference(time - after, "behind");
        } else {
            self.task.succeeded();
        }
        Ok(())
    }

    fn report_difference(&self, difference: TimeDelta, direction: &str) {
        self.task.failed(format_args!(
            "this replica's clock is {} {direction} its database's; \
             records get the database's time, so find out which of the two is wrong",
            in_words(difference)
        ));
    }

    pub async fn watch(&self) -> Infallible {
        let reading = self.task.part("reading the database's clock");
        loop {
            sleep(READ_INTERVAL).await;
            match self.read().await {
                Ok(()) => reading.clear_failure(),
                // The `database` task reports an outage for as long as it lasts.
                Err(error @ Error::Unavailable(_)) => reading.record_error(error),
                Err(error) => reading.failed(error),
            }
        }
    }
}

/// Rounded to the largest unit of which there are at least two.
fn in_words(difference: TimeDelta) -> String {
    let seconds = difference.as_seconds_f64();
    for (unit, unit_seconds) in [("days", 86_400.0), ("hours", 3_600.0), ("minutes", 60.0)] {
        if seconds >= 2.0 * unit_seconds {
            return format!("{:.0} {unit}", seconds / unit_seconds);
        }
    }
    format!("{seconds:.0} seconds")
}
