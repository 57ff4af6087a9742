//! Replicas migrate one at a time, say what they wait for, and leave nothing behind if they fail.

use system_tests::{Answer, Api, EMPLOYEE, Person, Replica, System};
use test_support::{free_port, wait_for, wait_until};

use crate::support::{database::SLEEPERS, processes::run, system::new_system};

const NICKNAMES: &str = "ALTER TABLE employees ADD COLUMN nickname text";

/// A replica of a release that has one more migration.
async fn next_release(system: &mut System, migration: &str) -> Replica {
    let mut replica = system
        .set("NEXT_MIGRATION", migration)
        .spawn_another(EMPLOYEE);
    replica.wait_for_health("live", 200).await;
    replica
}

async fn expect_to_wait_for(api: &Api, words: &str) {
    let ask = async || api.get("/health/ready").await;
    let says_so =
        |answer: &Answer| answer.status == 503 && answer.body["detail"].to_string().contains(words);
    wait_until(words, ask, says_so).await;
}

/// Runs a replica that must not start, and gives its error.
async fn refused_start(system: &System, next_migration: Option<&str>) -> String {
    let mut replica = system.command("employee-service");
    match next_migration {
        Some(sql) => replica.env("NEXT_MIGRATION", sql),
        None => replica.env_remove("NEXT_MIGRATION"),
    };
    replica.env("HTTP_ADDR", format!("127.0.0.1:{}", free_port()));
    let finished = run(replica).await;
    assert_eq!(finished.code, 1, "{}", finished.err);
    finished.err
}

#[tokio::test]
async fn new_replicas_wait_for_an_older_one_which_serves_on_and_cannot_start_again_afterwards() {
    let mut system = new_system().await;
    // With both switched off, it touches the kernel's tables least often.
    let at_rest = [
        ("OUTBOX_RELAY_ENABLED", "false"),
        ("CONSUMER_ENABLED", "false"),
    ];
    let mut older = system.spawn_with(EMPLOYEE, &at_rest).ready().await;
    let mut first = next_release(&mut system, NICKNAMES).await;
    let cause = "a migration waits for an older replica to stop, behind PostgreSQL process";
    expect_to_wait_for(&first, cause).await;
    wait_until(
        "the log to say so",
        async || first.log(),
        |log| log.contains(cause),
    )
    .await;

    let mut second = next_release(&mut system, NICKNAMES).await;
    older.create("employees", Person::body()).await;
    let db = &system.databases[EMPLOYEE];
    let count = db
        .count("service_migrations WHERE description = 'next'")
        .await;
    assert_eq!(count, 0);

    older.end("TERM").await;
    for replica in [&mut first, &mut second] {
        replica.wait_for_health("ready", 200).await;
        replica.create("employees", Person::body()).await;
    }

    assert_eq!(db.count("employees WHERE nickname IS NULL").await, 3);
    let refusal = refused_start(&system, None).await;
    assert!(
        refusal.contains("a newer release has migrated this database: service_migrations"),
        "{refusal}"
    );
}

#[tokio::test]
async fn a_migration_that_waits_for_a_lock_gives_way_and_says_who_holds_it() {
    let mut system = new_system().await;
    system.start(EMPLOYEE).await.end("TERM").await;
    let mut report = system.databases[EMPLOYEE].pool.begin().await.unwrap();
    let holder: i32 = sqlx::query_scalar(
        "SELECT pg_backend_pid()
         FROM (SELECT count(*) FROM employees) e",
    )
    .fetch_one(&mut *report)
    .await
    .unwrap();
    let mut next = next_release(&mut system, NICKNAMES).await;

    let cause = format!("waits for a lock on employees, behind PostgreSQL process {holder}");
    expect_to_wait_for(&next, &cause).await;
    wait_until(
        "the log to say so",
        async || next.log(),
        |log| log.contains(&cause),
    )
    .await;
    let mut health = system.command("employee-service");
    health.args([
        "--http-addr",
        next.url.trim_start_matches("http://"),
        "health",
    ]);

    let health = run(health).await;
    assert!(
        health.code == 1 && health.err.contains(&cause),
        "{}",
        health.err
    );

    report.commit().await.unwrap();
    next.wait_for_health("ready", 200).await;
    assert!(next.metric("outbox_migration_retries_total").await >= Some(1.0));
    next.create("employees", Person::body()).await;
    let count = system.databases[EMPLOYEE]
        .count("employees WHERE nickname IS NULL")
        .await;
    assert_eq!(count, 1);
}

#[tokio::test]
async fn during_a_long_migration_replicas_are_live_say_so_and_one_that_is_stopped_lets_go() {
    let mut system = new_system().await;
    system.databases[EMPLOYEE]
        .execute("CREATE TABLE go_on ()")
        .await;
    let long = "DO $$ BEGIN
                    WHILE NOT EXISTS (SELECT FROM go_on) LOOP
                        PERFORM pg_sleep(0.05);
                    END LOOP;
                END $$";
    let mut first = next_release(&mut system, long).await;
    let at_work = async || system.databases[EMPLOYEE].count(SLEEPERS).await;
    wait_for(1, at_work).await;
    expect_to_wait_for(&first, "it is migrating its database").await;

    let mut second = next_release(&mut system, long).await;
    expect_to_wait_for(&second, "waits for another replica's").await;
    let answer = second.post("/api/employees", Person::body()).await;
    assert_eq!(answer.refusal(), (503, "database_unavailable"));

    // The second can go on only once the first one's statement has ended, and with it its locks.
    assert!(first.end("TERM").await.success());
    expect_to_wait_for(&second, "it is migrating its database").await;
    system.databases[EMPLOYEE]
        .execute("INSERT INTO go_on DEFAULT VALUES")
        .await;
    second.wait_for_health("ready", 200).await;
}

#[tokio::test]
async fn a_migration_that_fails_stops_the_start_and_leaves_nothing_behind() {
    let system = new_system().await;
    let error = refused_start(
        &system,
        Some("CREATE TABLE half (); SELECT FROM no_such_table"),
    )
    .await;
    assert!(error.contains("no_such_table"), "{error}");

    // The kernel's and the host's migrations are rolled back with the service's.
    let count = system.databases[EMPLOYEE]
        .count("pg_tables WHERE schemaname = current_schema()")
        .await;
    assert_eq!(count, 0);

    system
        .start(EMPLOYEE)
        .await
        .create("employees", Person::body())
        .await;
}

#[tokio::test]
async fn a_database_that_a_crlf_build_stored_opens() {
    let system = new_system().await;
    let mut hr = system.start(EMPLOYEE).await;
    let ada = hr.create("employees", Person::body()).await;
    hr.end("TERM").await;

    // Such a build stored the checksums of the files as they were checked out.
    let db = &system.databases[EMPLOYEE];
    for (ledger, folder) in [
        (
            "outbox_migrations",
            "../../crates/shared-kernel/src/postgres/migrations",
        ),
        (
            "host_migrations",
            "../../crates/platform/unit-of-work/src/migrations",
        ),
        ("service_migrations", "../../migrations/employee"),
    ] {
        for file in std::fs::read_dir(format!("{}/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap() {
            let with_lf = std::fs::read_to_string(file.unwrap().path())
                .unwrap()
                .replace('\r', "");
            let update = format!(
                "UPDATE {ledger}
                 SET checksum = sha384($2)
                 WHERE checksum = sha384($1)"
            );
            let update = sqlx::query(sqlx::AssertSqlSafe(update)).bind(with_lf.as_bytes());
            let updated = update
                .bind(with_lf.replace('\n', "\r\n").into_bytes())
                .execute(&db.pool)
                .await
                .unwrap();
            assert_eq!(updated.rows_affected(), 1);
        }
    }
    system.start(EMPLOYEE).await.get(&ada).await.ok();
}
