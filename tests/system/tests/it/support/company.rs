//! An installation whose services are running, and the steps that many stories share.

use std::ops::Deref;

use serde_json::{Value, json};
use system_tests::{
    ASSET, Api, EMPLOYEE, INTEGRATION, Person, Replica, System, accepted, employee_of, id, text,
};
use test_support::{PostgresWithClock, TestDatabase, wait_for};

use super::{
    days::in_days,
    system::{integrated_system, new_system},
};

/// One replica of each service. The first three are named after the people who use them.
pub struct Company {
    /// The employee service.
    pub hr: Replica,

    /// The recruitment service.
    pub recruiter: Replica,

    /// The asset service.
    pub it: Replica,

    /// Any further services, and last the integration service if the system has it.
    pub others: Vec<Replica>,

    pub system: System,

    /// It comes last, so that it stops after its databases are dropped.
    postgres: Option<PostgresWithClock>,
}

impl Deref for Company {
    type Target = System;

    fn deref(&self) -> &System {
        &self.system
    }
}

impl Company {
    pub async fn running() -> Self {
        Self::running_on(new_system().await).await
    }

    pub async fn running_on(system: System) -> Self {
        let has_integration = system.services().contains(&INTEGRATION);
        let integration = has_integration.then(|| system.spawn(INTEGRATION));
        let [hr, recruiter, it, others @ ..] = system.start_all().await;
        let mut others = Vec::from(others);
        if let Some(replica) = integration {
            others.push(replica.ready().await);
        }
        Self {
            hr,
            recruiter,
            it,
            others,
            system,
            postgres: None,
        }
    }

    /// With the integration service, which sends no webhook: a generated URL could lead anywhere.
    pub async fn with_integration() -> Self {
        let mut system = integrated_system().await;
        system.set("WEBHOOKS_ENABLED", "false");
        Self::running_on(system).await
    }

    /// On a PostgreSQL of its own, so that [`pass_days`](Self::pass_days) can move the clock.
    pub async fn with_clock() -> Self {
        Self::with_clock_and(&[]).await
    }

    pub async fn with_clock_and(settings: &[(&str, &str)]) -> Self {
        let postgres = PostgresWithClock::start();
        let mut system = new_system().await;
        // Moving the clock makes sent events old, and purging them would change the rows that a
        // test counts.
        system.set("OUTBOX_RETENTION", "0");
        for (name, value) in settings {
            system.set(name, value);
        }
        for database in &mut system.databases {
            *database = TestDatabase::create_on(&postgres.url, "").await;
        }
        Self {
            postgres: Some(postgres),
            ..Self::running_on(system).await
        }
    }

    /// Sets the clock so many days ahead of the real one, and waits for all that this sets off.
    pub async fn pass_days(&self, days_ahead: u64) {
        self.postgres
            .as_ref()
            .expect("a company with a clock")
            .set_days_ahead(days_ahead);
        for api in self.apis() {
            api.wait_for("/whoami", "/today", in_days(days_ahead)).await;
        }

        let due = "(SELECT FROM employees
                    WHERE (status = 'Onboarding' AND start_date <= current_date)
                       OR (status = 'Offboarding' AND last_day < current_date)
                    UNION ALL
                    SELECT FROM plans
                    WHERE status = 'Planned' AND effective_on <= current_date) due";
        wait_for(0, async || self.databases[EMPLOYEE].count(due).await).await;
        self.settle().await;
    }

    pub fn integration(&self) -> &Replica {
        &self.others[INTEGRATION - ASSET - 1]
    }

    /// In the order of `SERVICES`.
    pub fn apis(&self) -> Vec<&Api> {
        [&self.hr, &self.recruiter, &self.it]
            .into_iter()
            .chain(&self.others)
            .map(Deref::deref)
            .collect()
    }

    pub fn replica(&mut self, service: usize) -> &mut Replica {
        [&mut self.hr, &mut self.recruiter, &mut self.it]
            .into_iter()
            .chain(&mut self.others)
            .nth(service)
            .unwrap()
    }

    pub async fn stop(&mut self, service: usize) {
        self.replica(service).end("TERM").await;
    }

    /// Starts a service again after [`stop`](Self::stop), and waits until it is ready.
    pub async fn resume(&mut self, service: usize) {
        self.replica(service).respawn();
        self.replica(service).wait_for_health("ready", 200).await;
    }

    /// An employee whom the asset service has heard of.
    pub async fn employee(&self) -> String {
        let employee = self.hr.create("employees", Person::body()).await;
        self.settle().await;
        employee
    }

    pub async fn asset(&self, category: &str) -> String {
        self.it
            .create(
                "assets",
                json!({"tag": Person::new_email(), "name": "Thing", "category": category}),
            )
            .await
    }

    pub async fn asset_held_by(&self, employee: &str, category: &str) -> String {
        let asset = self.asset(category).await;
        self.it
            .act_with(&asset, "assign", json!({"employeeId": id(employee)}))
            .await
            .ok();
        asset
    }

    /// Hires whoever has this address, and gives the employee that the application comes to name.
    pub async fn hire(&self, email: &str, body: Value) -> String {
        let application = accepted(&self.recruiter, email, "2020-01-06").await;
        self.recruiter
            .act_with(&application, "hire", body)
            .await
            .ok();
        let employee = employee_of(&self.recruiter, &application).await;
        self.settle().await;
        employee
    }

    /// An employee's requests, each as its category and status, sorted.
    pub async fn requests(&self, employee: &str) -> Vec<String> {
        let path = format!("/api/asset-requests?employeeId={}", id(employee));
        let mut summaries = Vec::new();
        for request in self.it.items(&path).await {
            summaries.push(format!(
                "{} {}",
                text(&request["category"]),
                text(&request["status"])
            ));
        }
        summaries.sort();
        summaries
    }
}
