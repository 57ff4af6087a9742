//! Comparing what `staffctl status` says with the services' own records.

use std::collections::BTreeSet;

use system_tests::{ASSET, EMPLOYEE};
use test_support::{TestDatabase, wait_for, wait_until};

use crate::support::{company::Company, processes::staffctl};

pub async fn expect_dead_letters(db: &TestDatabase, count: i64) {
    wait_for(count, async || {
        db.count("inbox_messages WHERE status = 'DeadLettered'")
            .await
    })
    .await;
}

impl Company {
    /// The people of whom the employee and the asset service say different things.
    pub async fn disagreements(&self) -> Vec<String> {
        let read = async |service: usize, sql: &str| {
            BTreeSet::from_iter(self.databases[service].column(sql).await)
        };
        let employees: BTreeSet<String> = read(
            EMPLOYEE,
            "SELECT ROW(id, status = 'Terminated', equipment_cleared)::text FROM employees",
        )
        .await;
        let holders =
            "SELECT ROW(id, is_terminated, recovered_employment >= employment)::text FROM holders";
        employees
            .symmetric_difference(&read(ASSET, holders).await)
            .cloned()
            .collect()
    }

    /// Waits until the status is green with no event on its way, and requires the services to agree
    /// at that moment.
    pub async fn expect_green_and_agreement(&self) {
        let look = async || {
            let status = staffctl(self, &["status"]).await;
            let is_idle = self.has_no_event_in_flight().await;
            (status, is_idle)
        };
        wait_until("a green status", look, |(status, is_idle)| {
            status.code == 0 && *is_idle
        })
        .await;
        let disagreements = self.disagreements().await;
        assert!(
            disagreements.is_empty(),
            "{} differ, such as {:?}",
            disagreements.len(),
            disagreements[0]
        );
    }

    /// It looks twice, since a handler may stage an event where it has just looked.
    async fn has_no_event_in_flight(&self) -> bool {
        let sql = "SELECT ARRAY[
                       (SELECT pending + processing + awaiting_receipt FROM outbox_summary(0)),
                       count(*)]
                   FROM outbox_messages";
        let mut looks: Vec<[i64; 2]> = Vec::new();
        for db in self.databases.iter().chain(&self.databases) {
            looks.extend(db.column::<[i64; 2]>(sql).await);
        }
        let (first, second) = looks.split_at(self.databases.len());
        first == second && first.iter().all(|&[in_flight, _]| in_flight == 0)
    }

    /// Waits until the status is red, and says these words.
    pub async fn expect_red(&self, words: &str) {
        let look = async || staffctl(self, &["status"]).await;
        wait_until(words, look, |status| {
            status.code == 1 && status.out.contains(words)
        })
        .await;
    }
}
