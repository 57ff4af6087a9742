//! Replicas of different versions on the kernel's own tables and functions.

use std::{sync::Arc, time::Duration};

use sea_orm::{ConnectionTrait, DatabaseConnection, SqlxPostgresConnector, TransactionTrait};
use shared_kernel::{
    Outbox,
    adapter::{OutboxStore, Settlement},
    conformance::{check_inbox, check_outbox},
    postgres::{LockWait, Migration, PostgresStore, migrate, migrate_reporting},
};
use test_support::{TestDatabase, wait_until};
use tokio::sync::watch;
use uuid::Uuid;

use crate::rig::{Rig, notes};

/// All that a replica of the first release does to the schema. It installs no functions but these.
const FIRST_RELEASE: &[Migration] = &[
    ("outbox", include_str!("../../src/postgres/migrations/0001_outbox.sql")),
    ("inbox", include_str!("../../src/postgres/migrations/0002_inbox.sql")),
    ("operations", include_str!("../../src/postgres/migrations/0003_operations.sql")),
];
const SIGNATURES: &str = "oid::regprocedure || ' ' || pg_get_function_result(oid)";
const TEXTS: &str = "pg_get_functiondef(oid)";

async fn empty() -> (TestDatabase, DatabaseConnection) {
    let db = TestDatabase::create().await;
    let connection = SqlxPostgresConnector::from_sqlx_postgres_pool(db.pool.clone());
    (db, connection)
}

async fn start_first_release(connection: &DatabaseConnection) {
    migrate(connection, "outbox_migrations", FIRST_RELEASE).await.unwrap();
}

async fn functions(db: &TestDatabase, shown: &str) -> Vec<String> {
    db.column(&format!("SELECT {shown} FROM pg_proc WHERE pronamespace = current_schema()::regnamespace ORDER BY 1"))
        .await
}

/// Makes a function's text differ, as another version's would.
async fn mark_the_claim(db: &TestDatabase) {
    db.execute("ALTER FUNCTION outbox_claim SET application_name = 'another version'").await;
}

#[tokio::test]
async fn replicas_upgrade_the_first_release_at_once_and_it_still_starts_and_finds_its_functions() {
    let (db, connection) = empty().await;
    start_first_release(&connection).await;
    let released = functions(&db, SIGNATURES).await;
    mark_the_claim(&db).await;
    let stores = futures_util::future::try_join_all((0..4).map(|_| PostgresStore::open(&connection))).await.unwrap();
    let present = functions(&Rig::new().await.db, TEXTS).await;
    assert_eq!(functions(&db, TEXTS).await, present);

    start_first_release(&connection).await;
    assert_eq!(functions(&db, TEXTS).await, present);
    let (signatures, mut names) = (functions(&db, SIGNATURES).await, functions(&db, "proname::text").await);
    assert!(released.iter().all(|signature| signatures.contains(signature)), "{signatures:#?}");
    names.dedup();
    assert_eq!(names.len(), signatures.len(), "a changed signature needs a new name");
    check_outbox(&stores[0]).await;
    check_inbox(&stores[0]).await;
}

#[tokio::test]
async fn claims_that_the_first_release_made_are_read_settled_and_taken_back_after_the_upgrade() {
    let (db, connection) = empty().await;
    start_first_release(&connection).await;
    let transaction = connection.begin().await.unwrap();
    Outbox::new("shop").stage(&transaction, notes(10)).await.unwrap();
    transaction.commit().await.unwrap();
    let (settled, expired) = (Uuid::now_v7(), Uuid::now_v7());
    db.execute(&format!(
        "SELECT outbox_claim('{settled}', 4, 99999, 16, 0), outbox_claim('{expired}', 3, 99999, 16, 0)"
    ))
    .await;

    let store = PostgresStore::open(&connection).await.unwrap();
    assert_eq!(store.claim(500).await.unwrap().messages.len(), 3);
    assert_eq!(store.outbox_summary(Duration::ZERO).await.unwrap().counts.processing, 10);
    let mut settlement = Settlement::default();
    settlement.confirmed = db.column(&format!("SELECT id FROM outbox_claimed('{settled}') LIMIT 3")).await;
    assert_eq!(store.settle(settled, &settlement).await.unwrap().rows, 4);
    assert_eq!(store.reclaim(Duration::ZERO).await.unwrap(), 6);
    assert_eq!(store.claim(500).await.unwrap().messages.len(), 7);
}

#[tokio::test]
async fn an_older_replica_works_on_a_newer_schema_and_never_puts_its_own_text_back() {
    let mut rig = Rig::new().await;
    mark_the_claim(&rig.db).await;
    rig.db
        .execute(
            "ALTER TABLE outbox_messages ADD COLUMN added_later text; ALTER TABLE inbox_messages ADD COLUMN added_later text;
             INSERT INTO outbox_migrations SELECT max(version) + 1, 'later', now(), true, '', 0 FROM outbox_migrations;
             UPDATE outbox_function_versions SET version = version + 1",
        )
        .await;
    let newer = functions(&rig.db, TEXTS).await;
    rig.store = Arc::new(PostgresStore::open(&rig.connection).await.unwrap());
    assert_eq!(functions(&rig.db, TEXTS).await, newer);

    let _running = (rig.relay(), rig.ledger());
    rig.stage(notes(30)).await;
    rig.expect_handled_once(30).await;
}

#[tokio::test]
async fn older_text_is_replaced_and_so_is_that_of_a_dump_restored_over_an_upgraded_database() {
    let rig = Rig::new().await;
    let present = functions(&rig.db, TEXTS).await;
    for going_back in
        ["UPDATE outbox_function_versions SET version = version - 1", "DELETE FROM outbox_migrations WHERE version = 4"]
    {
        mark_the_claim(&rig.db).await;
        rig.db.execute(going_back).await;
        PostgresStore::open(&rig.connection).await.unwrap();
        assert_eq!(functions(&rig.db, TEXTS).await, present, "{going_back}");
    }
}

#[tokio::test]
async fn a_replaced_function_still_says_how_it_is_planned() {
    let (db, connection) = empty().await;
    start_first_release(&connection).await;
    let tuned = "proname || CASE WHEN 'enable_seqscan=off' = ANY (proconfig) THEN ' is tuned' ELSE '' END";
    let released = functions(&db, tuned).await;
    PostgresStore::open(&connection).await.unwrap();
    let present = functions(&db, tuned).await;
    assert!(released.iter().filter(|name| name.ends_with("tuned")).all(|name| present.contains(name)), "{present:#?}");
}

#[tokio::test]
async fn an_edited_migration_or_version_of_the_functions_is_refused() {
    let (db, connection) = empty().await;
    PostgresStore::open(&connection).await.unwrap();
    db.execute("UPDATE outbox_function_versions SET digest = 'of another text'").await;
    let refusal = PostgresStore::open(&connection).await.unwrap_err();
    assert!(refusal.to_string().contains("modified"), "{refusal}");

    let refusal = migrate(&connection, "outbox_migrations", &[("outbox", "CREATE TABLE edited ()")]).await.unwrap_err();
    assert!(refusal.to_string().contains("modified"), "{refusal}");
}

#[tokio::test]
async fn a_migration_gives_up_the_locks_it_has_when_it_cannot_get_the_next() {
    const STEPS: &[Migration] = &[
        ("free", "ALTER TABLE outbox_messages ADD COLUMN added_later text"),
        ("held", "ALTER TABLE outbox_audit ADD COLUMN added_later text"),
    ];
    let rig = Rig::new().await;
    let reader = rig.connection.begin().await.unwrap();
    reader.execute_unprepared("TABLE outbox_audit").await.unwrap();
    let (connection, (report, reported)) = (rig.connection.clone(), watch::channel(None::<LockWait>));
    let migrating = tokio::spawn(async move {
        migrate_reporting(&connection, "ledger", STEPS, |wait| drop(report.send_replace(wait.cloned()))).await
    });
    let table = async || reported.borrow().as_ref().and_then(|wait| wait.table.clone());
    wait_until("the wait to be reported", table, |table| table.as_deref() == Some("outbox_audit")).await;

    let _running = (rig.relay(), rig.ledger());
    rig.stage(notes(30)).await;
    rig.expect_handled_once(30).await;
    assert!(!migrating.is_finished());
    reader.commit().await.unwrap();
    migrating.await.unwrap().unwrap();
    assert_eq!(rig.db.count("outbox_messages WHERE added_later IS NULL").await, 30);
}
