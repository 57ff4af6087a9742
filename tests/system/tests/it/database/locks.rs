//! A lock that is held costs only those who need it.

use std::time::Duration;

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;
use system_tests::{ASSET, Api, EMPLOYEE, Person, id};
use test_support::{wait_for, wait_until};

use crate::support::{company::Company, database::LOCK_WAITERS, system::new_system};

#[tokio::test]
async fn callers_who_give_up_on_a_locked_row_leave_no_backends_and_a_patient_one_gets_busy() {
    let mut system = new_system().await;
    let url = system.databases[EMPLOYEE].url.clone();
    let hr = system
        .set("DATABASE_URL", &url)
        .set("PGAPPNAME", "replica")
        .start(EMPLOYEE)
        .await;
    let employee = hr.create("employees", Person::body()).await;
    let db = &system.databases[EMPLOYEE];
    let lock = db.hold("SELECT FROM employees FOR UPDATE").await;
    let edit = || {
        hr.request(Method::PATCH, &employee)
            .json(&json!({"jobTitle": "Analyst"}))
    };
    let impatient = async |_| {
        for _ in 0..8 {
            assert!(
                Api::try_send(edit().timeout(Duration::from_secs(1)))
                    .await
                    .unwrap_err()
                    .is_timeout()
            );

            let count = db
                .count(
                    "pg_stat_activity
                     WHERE datname = current_database() AND application_name = 'replica'",
                )
                .await;
            assert!(count <= 14);
        }
    };
    let (_, answer) = tokio::join!(join_all((0..4).map(impatient)), Api::send(edit()));
    assert_eq!(answer.refusal(), (503, "busy"));
    assert!(answer.headers.contains_key("retry-after"));
    wait_for(0, async || db.count(LOCK_WAITERS).await).await;

    let release = async {
        wait_for(1, async || db.count(LOCK_WAITERS).await).await;
        wait_for(0, async || db.count(LOCK_WAITERS).await).await;
        drop(lock);
    };
    assert_eq!(
        tokio::join!(Api::send(edit()), release).0.ok()["version"],
        2
    );
}

#[tokio::test]
async fn a_wait_for_a_lock_that_ends_as_a_cancel_is_tried_again() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;
    let db = &system.databases[EMPLOYEE];
    let employee = hr.create("employees", Person::body()).await;
    let lock = db.hold("SELECT FROM employees FOR UPDATE").await;
    let cancel = async {
        let sql = format!("SELECT pg_cancel_backend(pid) FROM {LOCK_WAITERS}");
        wait_for(vec![true], async || db.column::<bool>(&sql).await).await;
        drop(lock);
    };
    let (answer, ()) = tokio::join!(hr.patch(&employee, json!({"jobTitle": "Analyst"})), cancel);
    assert_eq!(answer.ok()["version"], 2);
}

#[tokio::test]
async fn a_tenant_that_waits_for_its_import_leaves_the_pool_to_others() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;
    let db = &system.databases[EMPLOYEE];

    let manager = hr.create("employees", Person::body()).await;
    let _import = db
        .hold("SELECT pg_advisory_xact_lock(hashtextextended('org chart', 1))")
        .await;
    let report = |_| {
        hr.post(
            "/api/employees",
            json!({"firstName": "Ada", "email": Person::new_email(), "managerId": id(&manager)}),
        )
    };
    let served = async {
        let other = hr.with("x-tenant-id", "2");
        wait_until(
            "a wait",
            async || db.count(LOCK_WAITERS).await,
            |waiting| *waiting > 0,
        )
        .await;

        loop {
            other
                .get(&other.create("employees", Person::body()).await)
                .await
                .ok();
            // `pg_locks` is of one instant, where `pg_stat_activity` can show a waiter and the next
            // in its turn. The relay's own locks have keys in two parts.
            let waiting = "pg_locks
                           WHERE locktype = 'advisory'
                               AND objsubid = 1
                               AND NOT granted
                               AND database = (
                                   SELECT oid
                                   FROM pg_database
                                   WHERE datname = current_database())";
            assert!(db.count(waiting).await <= 8);
        }
    };
    tokio::select! {
        answers = join_all((0..60).map(report)) => {
            for answer in answers {
                assert_eq!(answer.refusal(), (503, "busy"));
            }
        }
        () = served => {}
    }
    assert_eq!(db.count("employees WHERE tenant_id = 1").await, 1);
    assert!(db.count("employees WHERE tenant_id = 2").await > 0);
}

#[tokio::test]
async fn a_full_pool_is_not_blamed_on_the_database() {
    let mut system = new_system().await;
    let hr = system.set("DATABASE_POOL_SIZE", "2").start(EMPLOYEE).await;
    let _report = system.databases[EMPLOYEE]
        .hold("LOCK TABLE employees")
        .await;
    for answer in join_all((0..6).map(|_| hr.get("/api/employees"))).await {
        assert_eq!(answer.refusal(), (503, "busy"));
    }
    assert_eq!(hr.get("/health/ready").await.status, 200);
}

#[tokio::test]
async fn events_that_wait_for_an_import_count_as_queued_and_hold_up_no_other_tenant() {
    let company = Company::running().await;
    let standby = company.spawn_another(ASSET).ready().await;
    let import = company.databases[ASSET]
        .hold("SELECT pg_advisory_xact_lock(hashtextextended('inventory', 1))")
        .await;
    for _ in 0..12 {
        company.hr.create("employees", Person::body()).await;
    }
    for replica in [&company.it, &standby] {
        replica
            .wait_for("/diagnostics/inbox", "/queueDepth", 12)
            .await;
    }

    company
        .hr
        .with("x-tenant-id", "2")
        .create("employees", Person::body())
        .await;
    company
        .it
        .wait_for("/diagnostics/inbox", "/counts/Handled", 1)
        .await;

    drop(import);
    company.settle().await;
    standby
        .wait_for("/diagnostics/inbox", "/queueDepth", 0)
        .await;
    assert_eq!(
        company.it.metric("inbox_handler_failures_total").await,
        Some(0.0)
    );
}

#[tokio::test]
async fn an_assignment_to_a_locked_employee_is_busy() {
    let company = Company::running().await;
    let employee = company.employee().await;
    let laptop = company.asset("Laptop").await;
    let _lock = company.databases[ASSET]
        .hold("SELECT FROM holders FOR UPDATE")
        .await;
    let answer = company
        .it
        .act_with(&laptop, "assign", json!({"employeeId": id(&employee)}))
        .await;
    assert_eq!(answer.refusal(), (503, "busy"));
}
