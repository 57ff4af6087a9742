//! Backing a service's database up, restoring it, and following how the rewind is healed.

use futures_util::future::join_all;
use serde_json::{Value, json};
use system_tests::{ASSET, Api, Replica, System, id, text};
use test_support::{TestDatabase, wait_for, wait_until};

use super::{
    company::Company,
    integration::QUICK_RETRIES,
    processes::staffctl,
    system::{integrated_system, new_system},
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
    /// Services that compare their records twice a second, so that they soon notice a restore. They
    /// have compared them once when this returns.
    pub async fn reconciling(settings: &[(&str, &str)]) -> Self {
        Self::reconciling_on(new_system().await, settings).await
    }

    pub async fn reconciling_with_integration() -> Self {
        Self::reconciling_on(integrated_system().await, &QUICK_RETRIES).await
    }

    pub async fn reconciling_on(mut system: System, settings: &[(&str, &str)]) -> Self {
        for (name, value) in [("RECONCILE_AFTER", "500ms")].iter().chain(settings) {
            system.set(name, value);
        }
        let company = Self::running_on(system).await;
        company.compare_notes().await;
        company
    }

    /// Copies a service's database once all has settled, while the service is stopped.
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
    pub async fn wait_until_healed(&self, service: usize) -> Value {
        let mut rewinds = self.apis()[service]
            .wait_for(REWINDS, "/items/0/status", "Healed")
            .await;
        assert_eq!(rewinds["items"].as_array().unwrap().len(), 1, "{rewinds}");
        self.settle().await;
        rewinds["items"][0].take()
    }

    /// Waits until retention has emptied a table in each of these services.
    pub async fn wait_until_purged(&self, table: &str, services: &[usize]) {
        for &service in services {
            wait_for((service, 0), async || {
                (service, self.databases[service].count(table).await)
            })
            .await;
        }
    }

    /// How many rewinds each service lists, in the order of `SERVICES`.
    pub async fn rewind_counts(&self) -> Vec<usize> {
        join_all(
            self.apis()
                .iter()
                .map(async |api| api.items(REWINDS).await.len()),
        )
        .await
    }

    /// Shows what the asset service knows of someone. Handing them a phone gives 200 if they are
    /// employed, 409 if they have left, and 422 if it has not heard of them.
    pub async fn try_to_assign(&self, employee: &str) -> u16 {
        let asset = self.asset("Phone").await;
        self.it
            .act_with(&asset, "assign", json!({"employeeId": id(employee)}))
            .await
            .status
    }

    /// Whether the asset service knows that they were voided.
    pub async fn is_voided(&self, employee: &str) -> bool {
        let voided = format!(
            "holders WHERE id = '{0}' AND employee_number = '{0}' AND is_terminated",
            id(employee)
        );
        self.databases[ASSET].count(&voided).await == 1
    }

    /// Waits until `staffctl status` exits with this code, and gives what it printed.
    pub async fn expect_status(&self, code: i32) -> String {
        let look = async || staffctl(self, &["status"]).await;
        let status = wait_until(&format!("the status to be {code}"), look, |status| {
            status.code == code
        })
        .await;
        status.out
    }
}

pub fn rewind_path(rewind: &Value) -> String {
    format!("{REWINDS}/{}", text(&rewind["id"]))
}

pub async fn lost_event_types(api: &Api, rewind: &Value) -> Vec<Value> {
    api.column(&format!("{}/lost-events", rewind_path(rewind)), "eventType")
        .await
}
