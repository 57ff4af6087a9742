//! No event is lost or reordered when the broker, the database or a replica goes away.

use std::time::Duration;

use serde_json::json;
use system_tests::{ASSET, EMPLOYEE, Person, RECRUITMENT, id};
use test_support::{Link, Proxy, wait_for, wait_until};

use crate::support::{days::in_days, imports::staff_file, processes::run, system::new_system};

#[tokio::test]
async fn with_no_broker_writes_succeed_and_drain_when_it_comes() {
    let mut system = new_system().await;
    let proxy = Proxy::to(&system.broker.url).await;

    let tap = system.broker.tap("#").await;
    proxy.set(Link::Cut);
    for url in ["", &proxy.url] {
        let hr = system.set("AMQP_URL", url).start(EMPLOYEE).await;
        hr.create("employees", Person::body()).await;
        let look = async || hr.get("/diagnostics/outbox").await.ok();
        let summary = wait_until("the cause", look, |summary| {
            summary["relay"]["lastError"].is_string()
        })
        .await;
        assert_eq!(summary["relay"]["state"], "BrokerUnavailable");
        assert!(summary["oldestUnsentAgeSeconds"].is_f64());

        if !url.is_empty() {
            let retry_counts = hr
                .column("/diagnostics/outbox/messages?status=Pending", "retryCount")
                .await;
            assert_eq!(retry_counts, [0, 0]);

            proxy.set(Link::Whole);
            hr.wait_for("/diagnostics/outbox", "/counts/Processed", 2)
                .await;
            hr.wait_for(
                "/diagnostics/outbox",
                "/relay",
                json!({"state": "Running", "lastError": null}),
            )
            .await;
        }
    }
    tap.expect_in_order(2).await;
}

#[tokio::test]
async fn a_receipt_queue_that_cannot_be_read_is_logged_and_deleting_it_mends_it() {
    let mut system = new_system().await;
    let _occupied = system.broker.occupy("employee-service.receipts").await;
    let [hr, _others @ ..] = system.set("RECONCILE_AFTER", "1s").start_all().await;
    hr.create("employees", Person::body()).await;
    let names_the_queue = |line: &str| {
        line.contains("cannot read receipts") && line.contains("employee-service.receipts")
    };
    wait_until(
        "a warning",
        async || hr.log(),
        |log| log.lines().any(names_the_queue),
    )
    .await;
    assert!(!system.is_settled().await);

    system.broker.delete("employee-service.receipts").await;
    system.settle().await;
}

#[tokio::test]
async fn a_replica_killed_in_mid_batch_loses_nothing_and_breaks_no_order() {
    let mut system = new_system().await;
    let proxy = Proxy::to(&system.broker.url).await;

    let tap = system.broker.tap("#").await;
    let direct = system.broker.url.clone();
    proxy.set(Link::Cut);
    system
        .set("OUTBOX_CLAIM_TIMEOUT", "3s")
        .set("OUTBOX_BATCH_SIZE", "40");
    let mut killed = system.set("AMQP_URL", &proxy.url).start(EMPLOYEE).await;
    for round in 0..15 {
        killed
            .upload(
                "/api/employees/import",
                staff_file(20, &format!("Title {round}")),
            )
            .await
            .ok();
    }

    proxy.set(Link::Slow(Duration::from_millis(100)));
    tap.first_arrivals(5).await;
    proxy.set(Link::Deaf);
    let db = &system.databases[EMPLOYEE];
    wait_until(
        "a claim",
        async || db.count("outbox_claims").await,
        |rows| *rows > 0,
    )
    .await;

    let _other = system
        .set("AMQP_URL", &direct)
        .spawn_another(EMPLOYEE)
        .ready()
        .await;
    killed.end("KILL").await;
    tap.expect_in_order(300).await;
    wait_for(300, async || {
        system.databases[EMPLOYEE]
            .count("outbox_messages WHERE status = 'Processed'")
            .await
    })
    .await;
}

#[tokio::test]
async fn events_lost_with_the_brokers_disk_are_handled_once_with_no_operator() {
    let mut system = new_system().await;
    let proxy = Proxy::to(&system.broker.url).await;
    system
        .set("AMQP_URL", &proxy.url)
        .set("RECONCILE_AFTER", "1s");
    let [hr, _recruiter, mut it, _others @ ..] = system.start_all().await;
    assert!(it.end("TERM").await.success());

    hr.upload("/api/employees/import", staff_file(1000, "Engineer"))
        .await
        .ok();
    hr.wait_for("/diagnostics/outbox", "/counts/Processed", 1000)
        .await;

    proxy.set(Link::Cut);
    system.broker.empty().await.unwrap();
    proxy.set(Link::Whole);
    it.respawn();
    system.settle().await;
    let count = system.databases[ASSET]
        .count("holders WHERE version = 1")
        .await;
    assert_eq!(count, 1000);
    assert_eq!(
        system.databases[RECRUITMENT].count("inbox_messages").await,
        1000
    );

    let count = system.databases[EMPLOYEE]
        .count("outbox_deliveries WHERE consumer = 'asset-service' AND resends > 0")
        .await;
    assert_eq!(count, 1000);
}

#[tokio::test]
async fn replicas_wait_for_their_database_migrate_together_and_ride_out_its_absence() {
    let mut system = new_system().await;
    let proxy = Proxy::to(&system.databases[EMPLOYEE].url).await;

    proxy.set(Link::Cut);
    system.set("DATABASE_URL", &proxy.url);
    let mut replicas = [system.spawn(EMPLOYEE), system.spawn_another(EMPLOYEE)];
    for replica in &mut replicas {
        replica.wait_for_health("live", 200).await;
        assert_eq!(replica.get("/health/ready").await.status, 503);
    }

    proxy.set(Link::Whole);
    for replica in &mut replicas {
        replica.wait_for_health("ready", 200).await;
        replica.create("employees", Person::body()).await;
    }

    proxy.set(Link::Cut);
    let answer = replicas[0].post("/api/employees", Person::body()).await;
    assert_eq!(answer.refusal(), (503, "database_unavailable"));
    assert!(answer.headers.contains_key("retry-after"));
    proxy.set(Link::Whole);
    replicas[0]
        .wait_for("/diagnostics/outbox", "/counts/Processed", 2)
        .await;
}

#[tokio::test]
async fn a_handlers_statement_that_can_never_work_is_dead_lettered_with_its_cause() {
    let system = new_system().await;
    let [hr, _recruiter, it, _others @ ..] = system.start_all().await;

    // The errors of too few parameters and of `temp_file_limit`, in a service's own write and in
    // staging its event.
    for (table, code) in [
        ("holders", "08P01"),
        ("holders", "53400"),
        ("outbox_messages", "53400"),
    ] {
        let db = &system.databases[ASSET];
        db.execute(&format!(
            "CREATE FUNCTION never() RETURNS trigger LANGUAGE plpgsql
             AS $$ BEGIN RAISE 'over the limit' USING ERRCODE = '{code}'; END $$;
             CREATE TRIGGER never BEFORE INSERT ON {table}
             FOR EACH ROW EXECUTE FUNCTION never()"
        ))
        .await;
        let joiner =
            json!({"firstName": "Ada", "email": Person::new_email(), "startDate": in_days(9)});
        let letters = format!(
            "/diagnostics/inbox/messages?aggregateId={}",
            id(&hr.create("employees", joiner).await)
        );
        let letter = it
            .wait_for(&letters, "/items/0/status", "DeadLettered")
            .await["items"][0]
            .take();
        assert!(
            letter["errorMessage"]
                .to_string()
                .contains("over the limit"),
            "{letter}"
        );
        db.execute("DROP FUNCTION never CASCADE").await;
    }
}

#[tokio::test]
async fn a_bad_setting_stops_the_start_and_is_named_without_its_secret() {
    let system = new_system().await;
    for (name, value) in [
        ("DATABASE_URL", ""),
        ("DATABASE_URL", "mysql://user:hunter2@127.0.0.1/db"),
        ("AMQP_URL", "http://user:hunter2@127.0.0.1"),
        (
            "DATABASE_URL",
            "postgres://user:hunter2@127.0.0.1:1/db?sslMode=verify-full",
        ),
        (
            "DATABASE_URL",
            "postgres://user:hunter2@127.0.0.1:1/db?channel_binding=require",
        ),
        (
            "AMQP_URL",
            "amqp://user:secret@127.0.0.1:1/%2f amqp://user:hunter2@127.0.0.1:1/%2f",
        ),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "collector:4318"),
        ("AUTH_MODE", "jwt"),
        ("TIME_ZONE", "Mars/Olympus"),
        ("OUTBOX_POLL_INTERVAL", "soon"),
        ("OUTBOX_BATCH_SIZE", "0"),
        ("EXTRA_CONSUMERS", "payroll"),
        ("HTTP_ADDR", "nowhere"),
    ] {
        let mut command = system.command("employee-service");
        command.env(name, value);
        let finished = run(command).await;
        assert!(
            finished.code != 0 && finished.err.contains(name) && !finished.err.contains("hunter2"),
            "{name}: {}",
            finished.err
        );
    }
}
