use serde_json::Value;
use staffrelay_system_tests::{Api, EMPLOYEE, Person, Replica, System};
use test_support::{free_port, wait_until};

use crate::company::{run, system};

/// A second replica, of a release that has one more migration.
async fn next_release(system: &mut System, migration: &str) -> Replica {
    let mut replica = system.set("NEXT_MIGRATION", migration).spawn_another(EMPLOYEE);
    replica.wait_for_health("live", 200).await;
    replica
}

async fn expect_to_wait_for(api: &Api, words: &str) {
    let says_so = |(status, body): &(u16, Value)| *status == 503 && body["detail"].to_string().contains(words);
    let ask = async || {
        let answer = api.get("/health/ready").await;
        (answer.status, answer.body)
    };
    wait_until(words, ask, says_so).await;
}

#[tokio::test]
async fn a_migration_that_waits_for_a_lock_lets_writes_pass_and_says_who_holds_it() {
    let mut system = system().await;
    let hr = system.start(EMPLOYEE).await;
    let mut report = system.databases[EMPLOYEE].pool.begin().await.unwrap();
    let holder: i32 = sqlx::query_scalar("SELECT pg_backend_pid() FROM (SELECT count(*) FROM employees) e")
        .fetch_one(&mut *report)
        .await
        .unwrap();
    let mut next = next_release(&mut system, "ALTER TABLE employees ADD COLUMN nickname text").await;

    let cause = format!("waits for a lock on employees, behind PostgreSQL process {holder}");
    expect_to_wait_for(&next, &cause).await;
    wait_until("the log to say so", async || next.log(), |log| log.contains(&cause)).await;
    let mut health = system.command("employee-service");
    health.args(["--http-addr", next.url.trim_start_matches("http://"), "health"]);
    let health = run(health).await;
    assert!(health.code == 1 && health.err.contains(&cause), "{}", health.err);

    // A write that starts while the migration waits is the one that would stay behind it.
    let waiting = "pg_locks WHERE relation = 'employees'::regclass AND mode = 'AccessExclusiveLock' AND NOT granted";
    for _ in 0..3 {
        let sql = format!(
            "DO $$ BEGIN WHILE NOT EXISTS (SELECT FROM {waiting}) LOOP PERFORM pg_sleep(0.01); END LOOP; END $$"
        );
        system.databases[EMPLOYEE].execute(&format!("SET statement_timeout = '90s'; {sql}")).await;
        hr.create("employees", Person::body()).await;
    }

    report.commit().await.unwrap();
    next.wait_for_health("ready", 200).await;
    assert!(next.metric("outbox_migration_retries_total").await >= Some(3.0));
    for replica in [&hr, &next] {
        replica.create("employees", Person::body()).await;
    }
    assert_eq!(system.databases[EMPLOYEE].count("employees WHERE nickname IS NULL").await, 5);
}

#[tokio::test]
async fn during_a_long_migration_replicas_are_live_say_so_and_one_that_is_stopped_lets_go() {
    let mut system = system().await;
    system.databases[EMPLOYEE].execute("CREATE TABLE go_on ()").await;
    let long = "DO $$ BEGIN WHILE NOT EXISTS (SELECT FROM go_on) LOOP PERFORM pg_sleep(0.05); END LOOP; END $$";
    let mut first = next_release(&mut system, long).await;
    let at_work = async || {
        system.databases[EMPLOYEE]
            .count("pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'")
            .await
    };
    test_support::wait_for(1, at_work).await;
    expect_to_wait_for(&first, "it is migrating its database").await;

    let mut second = next_release(&mut system, long).await;
    expect_to_wait_for(&second, "waits for another replica's").await;
    assert_eq!(second.post("/api/employees", Person::body()).await.refusal(), (503, "database_unavailable"));

    // The second can go on only once the first one's statement has ended, and with it its locks.
    assert!(first.end("TERM").await.success());
    expect_to_wait_for(&second, "it is migrating its database").await;
    system.databases[EMPLOYEE].execute("INSERT INTO go_on DEFAULT VALUES").await;
    second.wait_for_health("ready", 200).await;
}

#[tokio::test]
async fn a_migration_that_fails_stops_the_start_and_leaves_nothing_behind() {
    let system = system().await;
    let hr = system.start(EMPLOYEE).await;
    let mut next = system.command("employee-service");
    next.env("NEXT_MIGRATION", "CREATE TABLE half (); SELECT FROM no_such_table");
    next.env("HTTP_ADDR", format!("127.0.0.1:{}", free_port()));
    let finished = run(next).await;
    assert!(finished.code == 1 && finished.err.contains("no_such_table"), "{}", finished.err);
    assert_eq!(system.databases[EMPLOYEE].count("pg_tables WHERE tablename = 'half'").await, 0);
    hr.create("employees", Person::body()).await;
}
