//! Readiness, the log, the metrics and the status all show a replica or a task that is failing.

use serde_json::json;
use system_tests::{ASSET, EMPLOYEE, Person, Replica, text};
use test_support::{Link, Proxy, TestDatabase, wait_for, wait_until};

use crate::support::{
    company::Company,
    days::in_days,
    imports::{csv_file, staff_file},
    processes::staffctl,
    system::new_system,
    tasks::wait_for_task,
};

/// Sessions keep what they started with, as those of a primary that came back as a standby do.
async fn set_read_only(db: &TestDatabase, setting: &str) {
    let name = &db.name;
    db.execute(&format!(
        "BEGIN READ WRITE;
         ALTER DATABASE {name}
         SET default_transaction_read_only = {setting};
         COMMIT"
    ))
    .await;
}

async fn expect_not_ready(replica: &Replica, reason: &str) {
    let look = async || replica.get("/health/ready").await;
    wait_until(reason, look, |answer| {
        answer.status == 503 && text(&answer.body["detail"]).contains(reason)
    })
    .await;
    assert_eq!(replica.get("/health/live").await.status, 200);
    wait_until(
        "the log to say so",
        async || replica.log(),
        |log| log.contains(reason),
    )
    .await;
}

#[tokio::test]
async fn a_replica_that_cannot_write_is_not_ready_says_why_and_needs_no_restart() {
    let mut system = new_system().await;
    let proxy = Proxy::to(&system.databases[EMPLOYEE].direct_url).await;
    let mut hr = system.set("DATABASE_URL", &proxy.url).start(EMPLOYEE).await;

    let employee = hr.create("employees", Person::body()).await;
    let db = &system.databases[EMPLOYEE];
    set_read_only(db, "on").await;
    proxy.set(Link::Cut);
    expect_not_ready(&hr, "does not answer").await;
    proxy.set(Link::Whole);

    let mut starting = system.spawn_another(EMPLOYEE);
    starting.wait_for_health("live", 200).await;
    for replica in [&hr, &starting] {
        expect_not_ready(replica, "read-only").await;
    }
    assert_eq!(hr.get(&employee).await.status, 200);
    assert_eq!(hr.metric("database_up").await, Some(0.0));
    assert_eq!(
        hr.post("/api/employees", Person::body()).await.refusal(),
        (503, "database_unavailable")
    );

    wait_for_task(&hr, "database", "Failing").await;
    let status = staffctl(&system, &["status", "--service", "employee"]).await;
    assert!(
        status.code == 1 && status.out.contains("the database task is failing"),
        "{}",
        status.out
    );

    set_read_only(db, "off").await;
    for replica in [&mut hr, &mut starting] {
        replica.wait_for_health("ready", 200).await;
        // More than the pool holds, so that a connection which is still read-only would be met.
        for _ in 0..12 {
            replica.create("employees", Person::body()).await;
        }
    }

    hr.wait_for("/diagnostics/outbox", "/counts/Processed", 25)
        .await;
    wait_for(0, async || {
        staffctl(&system, &["status", "--service", "employee"])
            .await
            .code
    })
    .await;
}

#[tokio::test]
async fn the_other_replica_takes_the_queue_from_one_that_loses_its_database() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;
    let proxy = Proxy::to(&system.databases[ASSET].url).await;

    let first = system
        .spawn_with(ASSET, &[("DATABASE_URL", &proxy.url)])
        .ready()
        .await;
    hr.create("employees", Person::body()).await;
    first
        .wait_for("/diagnostics/inbox", "/counts/Handled", 1)
        .await;
    let second = system.spawn_another(ASSET).ready().await;

    proxy.set(Link::Cut);
    hr.upload("/api/employees/import", staff_file(100, "Engineer"))
        .await
        .ok();
    second
        .wait_for("/diagnostics/inbox", "/counts/Handled", 101)
        .await;
    assert_eq!(first.metric("database_up").await, Some(0.0));
    assert_eq!(second.metric("database_up").await, Some(1.0));
    wait_for_task(&first, "consumer", "Failing").await;
    assert!(first.log().contains("giving the queue up"));
}

#[tokio::test]
async fn each_background_task_shows_its_failure_in_the_log_the_metrics_and_the_status() {
    let mut system = new_system().await;
    system.set("INBOX_RETENTION", "1s");
    let company = Company::running_on(system).await;
    let hr = &company.hr;
    let db = &company.databases[EMPLOYEE];

    for (task, kind, name) in [
        ("relay", "FUNCTION", "outbox_claim"),
        ("reconciler", "FUNCTION", "outbox_due_markers"),
        ("reconciler", "FUNCTION", "outbox_lease_resends"),
        ("consumer", "FUNCTION", "inbox_due_replays"),
        ("reporter", "FUNCTION", "inbox_due_reports"),
        ("retention", "FUNCTION", "inbox_purge"),
        ("scheduler", "TABLE", "employees"),
    ] {
        let before = wait_for_task(hr, task, "Working").await;
        db.execute(&format!("ALTER {kind} {name} RENAME TO mislaid"))
            .await;
        let failing = wait_for_task(hr, task, "Failing").await;
        assert!(
            text(&failing["lastError"]).contains(name) && failing["lastErrorAtUtc"].is_string(),
            "{failing}"
        );
        assert!(failing["failures"].as_u64() > before["failures"].as_u64());
        assert!(
            hr.log()
                .lines()
                .any(|line| line.contains(task) && line.contains(name)),
            "{}",
            hr.log()
        );

        let metrics = hr.get("/metrics").await.ok();
        assert!(text(&metrics).contains(&format!(
            r#"background_task_failing{{service="employee-service",task="{task}"}} 1"#
        )));
        assert!(!text(&metrics).contains(&format!(
            r#"failures_total{{service="employee-service",task="{task}"}} 0"#
        )));

        let status = staffctl(&company, &["status"]).await;
        assert!(
            status.code == 1 && status.out.contains(&format!("the {task} task is failing")),
            "{}",
            status.out
        );

        db.execute(&format!("ALTER {kind} mislaid RENAME TO {name}"))
            .await;
        let mended = wait_for_task(hr, task, "Working").await;
        assert!(
            text(&mended["lastSuccessAtUtc"]) > text(&failing["failingSinceUtc"])
                && mended["lastError"].is_string()
        );
    }
    wait_for(0, async || staffctl(&company, &["status"]).await.code).await;
}

#[tokio::test]
async fn records_whose_date_cannot_turn_over_keep_no_other_waiting() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;
    let db = &system.databases[EMPLOYEE];

    let starters = csv_file(
        "Employee Number,First Name,Start Date",
        (0..120).map(|n| format!("{n},Ada,{}", in_days(9))),
    );
    for tenant in ["1", "2"] {
        hr.with("x-tenant-id", tenant)
            .upload("/api/employees/import", starters.clone())
            .await
            .ok();
    }

    let other = hr.with("x-tenant-id", "3");
    let joiner = other
        .create(
            "employees",
            json!({"firstName": "Ada", "email": Person::new_email(), "startDate": in_days(9)}),
        )
        .await;
    db.execute(
        "ALTER TABLE employees
         ADD CONSTRAINT broken CHECK (tenant_id <> 1 OR status = 'Onboarding')",
    )
    .await;

    let import = db
        .hold("SELECT pg_advisory_xact_lock(hashtextextended('org chart', 2))")
        .await;
    db.execute("UPDATE employees SET start_date = '2020-01-06'")
        .await;
    other.wait_for(&joiner, "/status", "Active").await;
    wait_for_task(&hr, "scheduler", "Failing").await;

    drop(import);
    db.execute("ALTER TABLE employees DROP CONSTRAINT broken")
        .await;
    wait_for(241, async || {
        db.count("employees WHERE status = 'Active'").await
    })
    .await;
    wait_for_task(&hr, "scheduler", "Working").await;
}
