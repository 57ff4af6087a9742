//! Checks that the status is red whenever the services have disagreed for longer than a stated
//! time.
//!
//! Once a second, the watcher compares the services' own records. It does not ask the outbox, whose
//! word is what is being tested. While the records differ, `staffctl status` must turn red.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use chrono::{DateTime, Utc};
use shared_kernel::CancellationToken;
use sqlx::PgPool;
use system_tests::{ASSET, EMPLOYEE, Programs, RECRUITMENT};
use tokio::time::sleep;
use uuid::Uuid;

use crate::cluster::Cluster;

/// `--max-age` and `RECONCILE_AFTER`, which are 2 s each here, and as much again for the polling.
pub const MAX_FALSE_GREEN: Duration = Duration::from_secs(6);
/// A rewind is noticed within five times `RECONCILE_AFTER`.
const TIME_TO_NOTICE_A_REWIND: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_secs(1);

pub struct StatusWatcher {
    pools: Vec<PgPool>,
    urls: Vec<String>,
    max_false_green: Duration,
}

#[derive(Default)]
pub struct Verdict {
    pub violation: Option<String>,
    /// The polls at which the services disagreed, and said so.
    pub red_polls: usize,
}

impl StatusWatcher {
    pub fn of(cluster: &Cluster) -> Self {
        let pools = cluster
            .system
            .databases
            .iter()
            .map(|db| db.pool.clone())
            .collect();
        Self {
            pools,
            urls: cluster.apis().into_iter().map(|api| api.url).collect(),
            max_false_green: MAX_FALSE_GREEN,
        }
    }

    pub fn through_rewinds(self) -> Self {
        Self {
            max_false_green: MAX_FALSE_GREEN + TIME_TO_NOTICE_A_REWIND,
            ..self
        }
    }

    pub async fn watch(self, stop: CancellationToken) -> Verdict {
        let mut verdict = Verdict::default();
        let mut green_since = None;

        while stop
            .run_until_cancelled(sleep(POLL_INTERVAL))
            .await
            .is_some()
        {
            let (started, made_before) =
                *green_since.get_or_insert((Instant::now(), Utc::now() - POLL_INTERVAL));
            // With PostgreSQL down nothing can be compared, and no replica is ready.
            let Ok(Some(disagreement)) = self.disagreement(made_before).await else {
                green_since = None;
                continue;
            };
            let lasted = started.elapsed();
            if status(&self.urls).await.is_some() {
                verdict.red_polls += 1;
                green_since = None;
            } else if lasted > self.max_false_green {
                verdict.violation.get_or_insert(format!(
                    "status: all was green for {lasted:.1?} while {disagreement}"
                ));
            }
        }
        verdict
    }

    /// A change from before that instant of which the next service has not heard.
    async fn disagreement(&self, before: DateTime<Utc>) -> sqlx::Result<Option<String>> {
        let employee_events: Vec<_> = contracts::catalog()
            .iter()
            .filter(|event| event.name.starts_with("Employee"))
            .map(|event| event.name)
            .collect();
        let sql = "
            SELECT aggregate_id, max(version)
            FROM history
            WHERE at_utc < $1 AND action = ANY ($2)
            GROUP BY 1";
        let changed: Vec<(Uuid, i64)> = sqlx::query_as(sql)
            .bind(before)
            .bind(employee_events)
            .fetch_all(&self.pools[EMPLOYEE])
            .await?;
        let heard = sqlx::query_as("SELECT id, employee_version FROM holders")
            .fetch_all(&self.pools[ASSET])
            .await?;
        let heard: HashMap<Uuid, i64> = heard.into_iter().collect();
        if let Some((id, version)) = changed
            .iter()
            .find(|(id, version)| heard.get(id) < Some(version))
        {
            return Ok(Some(format!(
                "the asset service lacked version {version} of employee {id}"
            )));
        }
        // A hire that is sent again after its candidate's erasure rightly makes no employee.
        let sql = "
            SELECT aggregate_id
            FROM history
            WHERE at_utc < $1
              AND action = 'CandidateHired'
              AND aggregate_id IN (SELECT id FROM applications WHERE NOT erased)";
        let hired: Vec<Uuid> = sqlx::query_scalar(sql)
            .bind(before)
            .fetch_all(&self.pools[RECRUITMENT])
            .await?;
        let made = sqlx::query_scalar("SELECT application_id FROM hires")
            .fetch_all(&self.pools[EMPLOYEE])
            .await?;
        let made: HashSet<Uuid> = made.into_iter().collect();
        Ok(hired
            .iter()
            .find(|id| !made.contains(id))
            .map(|id| format!("the hire of application {id} had no employee")))
    }
}

/// What `staffctl status` prints, if it is red for any of these replicas.
pub async fn status(urls: &[String]) -> Option<String> {
    let mut status = Programs::Beside.command("staffctl");
    status
        .args(["status", "--max-age", "2s"])
        .args(urls.iter().flat_map(|url| ["--service", url]));
    let finished = tokio::task::spawn_blocking(move || status.output())
        .await
        .expect("no panic")
        .expect("staffctl");
    assert_ne!(finished.status.code(), Some(2), "staffctl was misused");
    (!finished.status.success()).then(|| String::from_utf8_lossy(&finished.stdout).into_owned())
}
