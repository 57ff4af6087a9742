//! Databases that go back in time.

mod assets;
mod employees;
mod false_alarms;
mod foreign;
mod hires;
mod republish;
mod retention;

use serde_json::{Value, json};
use system_tests::{ASSET, Api, Replica, System, text};
use test_support::{TestDatabase, wait_until};

use crate::{
    company::{Company, id, integrated_system, staffctl, system},
    integration::QUICK_RETRIES,
};

pub const REWINDS: &str = "/diagnostics/rewinds";

/// Runs `UPDATE outbox_links` with these clauses. It takes the kernel's lock, or it could deadlock
/// with a check.
pub async fn update_links(db: &TestDatabase, clauses: &str) {
    db.execute(&format!(
        "SELECT outbox_lock_rewinds(); UPDATE outbox_links {clauses}"
    ))
    .await;
}

impl Company {
    pub async fn watchful(settings: &[(&str, &str)]) -> Self {
        Self::watchful_on(system().await, settings).await
    }

    pub async fn integrated_and_watchful() -> Self {
        Self::watchful_on(integrated_system().await, &QUICK_RETRIES).await
    }

    pub async fn watchful_on(mut system: System, settings: &[(&str, &str)]) -> Self {
        for (name, value) in [("RECONCILE_AFTER", "500ms")].iter().chain(settings) {
            system.set(name, value);
        }
        let company = Self::on(system).await;
        company.compare_notes().await;
        company
    }

    fn replica(&mut self, service: usize) -> &mut Replica {
        [&mut self.hr, &mut self.recruiter, &mut self.it]
            .into_iter()
            .chain(&mut self.others)
            .nth(service)
            .unwrap()
    }

    pub async fn stop(&mut self, service: usize) {
        self.replica(service).end("TERM").await;
    }

    pub async fn resume(&mut self, service: usize) {
        self.replica(service).respawn();
        self.replica(service).wait_for_health("ready", 200).await;
    }

    pub async fn back_up(&mut self, service: usize) -> TestDatabase {
        self.settle().await;
        self.stop(service).await;
        let backup = self.databases[service].back_up().await;
        self.resume(service).await;
        backup
    }

    pub async fn restore(&mut self, service: usize, backup: &TestDatabase) {
        self.settle().await;
        self.stop(service).await;
        self.databases[service].restore(backup).await;
        self.resume(service).await;
    }

    /// Restores a database, and gives a replica that cannot notice. Stopping the witnesses would
    /// not do: an answer of theirs may still be queued.
    pub async fn restore_unnoticed(&mut self, service: usize, backup: &TestDatabase) -> Replica {
        self.settle().await;
        self.stop(service).await;
        self.databases[service].restore(backup).await;
        self.spawn_with(
            service,
            &[
                ("OUTBOX_RELAY_ENABLED", "false"),
                ("CONSUMER_ENABLED", "false"),
            ],
        )
        .ready()
        .await
    }

    /// Waits until the service's one rewind is healed and all has settled, and gives it.
    pub async fn healed(&self, service: usize) -> Value {
        let mut rewinds = self.apis()[service]
            .wait_for(REWINDS, "/items/0/status", "Healed")
            .await;
        assert_eq!(rewinds["items"].as_array().unwrap().len(), 1, "{rewinds}");
        self.settle().await;
        rewinds["items"][0].take()
    }

    async fn rewind_counts(&self) -> Vec<usize> {
        futures_util::future::join_all(
            self.apis()
                .iter()
                .map(async |api| api.items(REWINDS).await.len()),
        )
        .await
    }

    pub async fn try_to_assign(&self, employee: &str) -> u16 {
        let asset = self.asset("Phone").await;
        self.it
            .act_with(&asset, "assign", json!({"employeeId": id(employee)}))
            .await
            .status
    }

    async fn is_voided(&self, employee: &str) -> bool {
        let voided = format!(
            "holders WHERE id = '{0}' AND employee_number = '{0}' AND is_terminated",
            id(employee)
        );
        self.databases[ASSET].count(&voided).await == 1
    }

    pub async fn expect_status(&self, code: i32) -> String {
        let look = async || {
            let finished = staffctl(self, &["status"]).await;
            (finished.code, finished.out)
        };
        wait_until(&format!("the status to be {code}"), look, |seen| {
            seen.0 == code
        })
        .await
        .1
    }
}

fn path_of(rewind: &Value) -> String {
    format!("{REWINDS}/{}", text(&rewind["id"]))
}

async fn lost_types(api: &Api, rewind: &Value) -> Vec<Value> {
    api.column(&format!("{}/lost-events", path_of(rewind)), "eventType")
        .await
}
