//! Days and instants come from the database's clock, whatever a replica's own says.

use chrono::{DateTime, Days, Utc};
use serde_json::json;
use sqlx::{Connection, Executor, PgConnection};
use system_tests::{
    ASSET, EMPLOYEE, INTEGRATION, Person, RECRUITMENT, Receiver, Replica, System, text,
};
use test_support::{PostgresWithClock, faketime_library, wait_until};

use crate::support::{
    days::in_days,
    integration::{subscribe, wait_for_requests},
    processes::staffctl,
    system::{integrated_system, new_system},
    tasks::wait_for_task,
};

async fn start_a_year_ahead(system: &System, service: usize) -> Replica {
    system
        .spawn_with(
            service,
            &[("LD_PRELOAD", &faketime_library()), ("FAKETIME", "+365d")],
        )
        .ready()
        .await
}

#[tokio::test]
async fn a_replica_whose_clock_is_a_year_ahead_ends_nothing_and_stores_the_databases_time() {
    let mut system = new_system().await;
    system.set("CANDIDATE_RETENTION", "180d");
    let [hr, recruiter, it] = system.start_all().await;

    let leaver = hr.create("employees", Person::body()).await;
    hr.act_with(&leaver, "terminate", json!({"lastDay": in_days(150)}))
        .await
        .ok();
    let promotion = json!({
        "action": "Update",
        "effectiveOn": in_days(90),
        "changes": {"jobTitle": "Lead"},
    });
    hr.act_with(&leaver, "plans", promotion).await.ok();
    let candidate = recruiter.create("candidates", Person::body()).await;
    drop((hr, recruiter, it));

    let mut replicas = Vec::new();
    for service in [EMPLOYEE, RECRUITMENT, ASSET] {
        replicas.push(start_a_year_ahead(&system, service).await);
    }
    let hr = &replicas[EMPLOYEE];
    wait_for_task(hr, "scheduler", "Working").await;
    wait_for_task(&replicas[RECRUITMENT], "retention", "Working").await;
    assert_eq!(hr.get(&leaver).await.ok()["status"], "Offboarding");
    assert_eq!(hr.column("/api/plans", "status").await, ["Planned"]);
    assert_eq!(
        replicas[RECRUITMENT].get(&candidate).await.ok()["erased"],
        false
    );

    // The asset service's handler orders her kit.
    let joiner =
        json!({"firstName": "Ada", "email": Person::new_email(), "startDate": in_days(30)});
    assert_eq!(
        hr.post("/api/employees", joiner).await.ok()["status"],
        "Onboarding"
    );

    system.settle().await;
    assert_eq!(system.databases[ASSET].count("asset_requests").await, 1);
    for db in &system.databases {
        let ahead = "now() + interval '1 minute'";
        // Lists are in the order of ids, and the comparison after a rewind reads the time in an
        // event's id.
        let records = format!(
            "history
             WHERE greatest(at_utc, outbox_event_created_at(aggregate_id, NULL)) > {ahead}"
        );
        let events = format!(
            "outbox_messages
             WHERE greatest(occurred_at_utc, outbox_event_created_at(event_id, NULL)) > {ahead}"
        );
        assert_eq!(db.count(&records).await, 0);
        assert_eq!(db.count(&events).await, 0);
    }

    for replica in &mut replicas {
        replica.end("TERM").await;
    }
}

#[tokio::test]
async fn a_replica_whose_clock_is_a_year_ahead_signs_webhooks_with_the_databases_time() {
    let system = integrated_system().await;
    let receiver = Receiver::start().await;
    let hr = system.start(EMPLOYEE).await;
    let mut integration = start_a_year_ahead(&system, INTEGRATION).await;
    let secret = subscribe(&integration, &receiver.url).await.secret;
    hr.create("employees", Person::body()).await;
    wait_for_requests(&receiver, 1).await;
    assert!(receiver.received()[0].is_signed_with(&secret));
    integration.end("TERM").await;
}

#[tokio::test]
async fn a_replica_whose_clock_differs_says_so() {
    let system = new_system().await;
    let mut hr = system.start(EMPLOYEE).await;
    wait_for_task(&hr, "clock", "Working").await;
    hr.end("TERM").await;

    let mut hr = start_a_year_ahead(&system, EMPLOYEE).await;
    let words = "this replica's clock is 365 days ahead of its database's";
    let task = wait_for_task(&hr, "clock", "Failing").await;
    assert!(text(&task["lastError"]).contains(words), "{task}");
    assert!(hr.log().contains(words), "{}", hr.log());

    let status = staffctl(&system, &["status", "--service", "employee"]).await;
    assert!(
        status.code == 1 && status.out.contains(words),
        "{}",
        status.out
    );
    hr.end("TERM").await;
}

#[tokio::test]
async fn days_pass_when_the_databases_clock_is_moved() {
    let postgres = PostgresWithClock::start();
    let mut system = new_system().await;
    let hr = system
        .set("DATABASE_URL", &postgres.url)
        .start(EMPLOYEE)
        .await;
    let leaver = hr.create("employees", Person::body()).await;
    hr.act_with(&leaver, "terminate", json!({"lastDay": in_days(10)}))
        .await
        .ok();

    for (days, is_over) in [(5, false), (20, true), (0, true)] {
        let earliest = Utc::now() + Days::new(days);
        postgres.set_days_ahead(days);
        // A write has the new time at once.
        let created = hr.post("/api/employees", Person::body()).await.ok();
        let created_at: DateTime<Utc> = text(&created["createdAtUtc"]).parse().unwrap();
        assert_eq!((created_at - earliest).num_hours(), 0, "{created_at}");

        let today = async || (hr.get("/whoami").await.ok()["today"].take(), in_days(days));
        wait_until("the service's day", today, |(shown, expected)| {
            shown == expected
        })
        .await;
        hr.wait_for(
            &leaver,
            "/status",
            if is_over { "Terminated" } else { "Offboarding" },
        )
        .await;
    }

    // With no write, the scheduler alone must notice.
    let joiner =
        json!({"firstName": "Ada", "email": Person::new_email(), "startDate": in_days(30)});
    let joiner = hr.create("employees", joiner).await;
    postgres.set_days_ahead(40);
    hr.wait_for(&joiner, "/status", "Active").await;
    let task = wait_for_task(&hr, "clock", "Failing").await;
    assert!(
        text(&task["lastError"]).contains("40 days behind"),
        "{task}"
    );
}

#[tokio::test]
async fn a_database_with_a_moved_clock_can_read_it_in_a_signal_handler() {
    let postgres = PostgresWithClock::start();
    postgres.set_days_ahead(30);

    // The timer's signal handler reads the clock each millisecond, while each new pattern keeps the
    // allocator busy.
    let query = "SELECT max(clock_timestamp()), count(regexp_match(number::text, number::text))
                 FROM generate_series(1, 5000) AS number";
    // A new backend's heap is the easiest to corrupt, so each round has its own connection.
    for _ in 0..30 {
        let mut connection = PgConnection::connect(&postgres.url).await.unwrap();
        connection
            .execute("SET client_connection_check_interval = '1ms'")
            .await
            .unwrap();
        let earliest = Utc::now() + Days::new(30);
        let read_at: DateTime<Utc> = sqlx::query_scalar(query)
            .fetch_one(&mut connection)
            .await
            .unwrap();
        assert_eq!((read_at - earliest).num_hours(), 0, "{read_at}");
    }
}
