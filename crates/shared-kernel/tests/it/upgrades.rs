//! The kernel's tables and functions, from each stored format to the present one.

use std::time::Duration;

use sea_orm::{DatabaseConnection, SqlxPostgresConnector, TransactionTrait};
use serde_json::json;
use shared_kernel::{
    Redaction,
    adapter::OutboxStore,
    conformance::{check_inbox, check_outbox},
    postgres::{Migration, OutboxStatus, PostgresStore, erasure, migrate},
};
use test_support::TestDatabase;
use uuid::Uuid;

use crate::rig::Rig;

const RELEASED: &[Migration] = &[
    (
        "outbox",
        include_str!("../../src/postgres/migrations/0001_outbox.sql"),
    ),
    (
        "inbox",
        include_str!("../../src/postgres/migrations/0002_inbox.sql"),
    ),
    (
        "operations",
        include_str!("../../src/postgres/migrations/0003_operations.sql"),
    ),
    (
        "function versions",
        include_str!("../../src/postgres/migrations/0004_function_versions.sql"),
    ),
    (
        "isolation",
        include_str!("../../src/postgres/migrations/0005_isolation.sql"),
    ),
    (
        "rewinds",
        include_str!("../../src/postgres/migrations/0006_rewinds.sql"),
    ),
    (
        "erasure",
        include_str!("../../src/postgres/migrations/0007_erasure.sql"),
    ),
    (
        "batches",
        include_str!("../../src/postgres/migrations/0008_batches.sql"),
    ),
];
const TEXTS: &str = "pg_get_functiondef(oid)";

/// Ten events, whose ids and aggregates are the numbers from 1.
const TEN_EVENTS: &str = "
    INSERT INTO outbox_messages (id, event_id, event_type, payload_json, occurred_at_utc, source_service)
    SELECT id, id, 'Noted', jsonb_build_object('aggregateId', id), now(), 'shop'
    FROM generate_series(1, 10) n, LATERAL (SELECT lpad(to_hex(n), 32, '0')::uuid AS id) numbered";

pub async fn empty() -> (TestDatabase, DatabaseConnection) {
    let db = TestDatabase::create().await;
    let connection = SqlxPostgresConnector::from_sqlx_postgres_pool(db.pool.clone());
    (db, connection)
}

/// Makes an empty database's tables as they are in a released format.
pub async fn store_format(connection: &DatabaseConnection, format: u8) {
    let migrations = if format == 1 {
        &RELEASED[..3]
    } else {
        RELEASED
    };
    migrate(connection, "outbox_migrations", migrations)
        .await
        .unwrap();
}

async fn functions(db: &TestDatabase, shown: &str) -> Vec<String> {
    db.column(&format!(
        "SELECT {shown} FROM pg_proc WHERE pronamespace = current_schema()::regnamespace ORDER BY 1"
    ))
    .await
}

/// Makes a function's text differ, as another version's would.
async fn mark_the_claim(db: &TestDatabase) {
    db.execute("ALTER FUNCTION outbox_claim SET application_name = 'another version'")
        .await;
}

#[tokio::test]
async fn several_replicas_upgrade_the_first_format_at_once() {
    let (db, connection) = empty().await;
    store_format(&connection, 1).await;
    mark_the_claim(&db).await;
    let stores =
        futures_util::future::try_join_all((0..4).map(|_| PostgresStore::open(&connection)))
            .await
            .unwrap();
    let present = functions(&Rig::new().await.db, TEXTS).await;
    assert_eq!(functions(&db, TEXTS).await, present);

    let mut names = functions(&db, "proname::text").await;
    names.dedup();
    assert_eq!(
        names.len(),
        present.len(),
        "a migration must drop a function whose signature has changed"
    );
    check_outbox(&stores[0]).await;
    check_inbox(&stores[0]).await;
}

#[tokio::test]
async fn a_claim_of_the_first_format_keeps_its_id_and_its_start_until_it_expires() {
    let (db, connection) = empty().await;
    store_format(&connection, 1).await;
    db.execute(TEN_EVENTS).await;
    let claim = Uuid::now_v7();
    db.execute(&format!("SELECT outbox_claim('{claim}', 4, 99999, 16, 0)"))
        .await;
    let started = db
        .column("SELECT min(processing_started_at) FROM outbox_messages")
        .await
        .remove(0);

    let store = PostgresStore::open(&connection).await.unwrap();
    let row = store
        .outbox_message(Uuid::from_u128(4))
        .await
        .unwrap()
        .unwrap();
    assert_eq!(
        (row.status, row.claim_id, row.processing_started_at),
        (OutboxStatus::Processing, Some(claim), started)
    );
    assert_eq!(store.claim(500).await.unwrap().messages.len(), 6);
    assert_eq!(store.reclaim(Duration::ZERO).await.unwrap(), 10);
    assert_eq!(store.claim(500).await.unwrap().messages.len(), 10);
}

#[tokio::test]
async fn trace_states_and_the_subjects_of_repairs_are_carried_over_from_the_second_format() {
    let (db, connection) = empty().await;
    store_format(&connection, 2).await;
    db.execute(TEN_EVENTS).await;
    db.execute(
        r#"UPDATE outbox_messages SET payload_json = payload_json || '{"tracestate": "rojo=1"}' WHERE sequence = 1;
           INSERT INTO outbox_audit (id, user_id, side, action, filter, matched, reason)
           SELECT id, 'ada', 'outbox', 'replay', '{}', 1, 'For Grace' FROM outbox_messages WHERE sequence <= 2;
           INSERT INTO outbox_audit_subjects SELECT id, id FROM outbox_audit"#,
    )
    .await;

    let store = PostgresStore::open(&connection).await.unwrap();
    let first = Uuid::from_u128(1);
    let claimed = store.claim(1).await.unwrap().messages.remove(0);
    assert_eq!(claimed.tracestate.as_deref(), Some("rojo=1"));
    assert_eq!(
        claimed.payload.parse::<serde_json::Value>().unwrap(),
        json!({"aggregateId": first})
    );

    let transaction = connection.begin().await.unwrap();
    erasure::redact(&transaction, &[first], &Redaction::keeping(["since"]))
        .await
        .unwrap();
    transaction.commit().await.unwrap();
    let names_her: Vec<bool> = db
        .column("SELECT reason = 'For Grace' FROM outbox_audit ORDER BY id")
        .await;
    assert_eq!(names_her, [false, true]);
}

#[tokio::test]
async fn a_newer_schema_is_refused_and_left_alone() {
    for newer in [
        "INSERT INTO outbox_migrations SELECT max(version) + 1, 'later', now(), true, '', 0 FROM outbox_migrations",
        "UPDATE outbox_function_versions SET version = version + 1",
    ] {
        let rig = Rig::new().await;
        mark_the_claim(&rig.db).await;
        rig.db.execute(newer).await;
        let texts = functions(&rig.db, TEXTS).await;
        let refusal = PostgresStore::open(&rig.connection).await.unwrap_err();
        assert!(
            refusal
                .to_string()
                .starts_with("a newer release has migrated this database"),
            "{refusal}"
        );
        assert_eq!(functions(&rig.db, TEXTS).await, texts);
    }
}

#[tokio::test]
async fn older_text_is_replaced_and_so_is_that_of_a_dump_restored_over_an_upgraded_database() {
    let rig = Rig::new().await;
    let present = functions(&rig.db, TEXTS).await;
    for going_back in [
        "UPDATE outbox_function_versions SET version = version - 1",
        "DELETE FROM outbox_migrations WHERE version = 4",
    ] {
        mark_the_claim(&rig.db).await;
        rig.db.execute(going_back).await;
        PostgresStore::open(&rig.connection).await.unwrap();
        assert_eq!(functions(&rig.db, TEXTS).await, present, "{going_back}");
    }
}

#[tokio::test]
async fn a_replaced_function_still_says_how_it_is_planned() {
    let (db, connection) = empty().await;
    store_format(&connection, 1).await;
    let tuned =
        "proname || CASE WHEN 'enable_seqscan=off' = ANY (proconfig) THEN ' is tuned' ELSE '' END";
    let released = functions(&db, tuned).await;
    PostgresStore::open(&connection).await.unwrap();
    let present = functions(&db, tuned).await;
    assert!(
        released
            .iter()
            .filter(|name| name.ends_with("tuned"))
            .all(|name| present.contains(name)),
        "{present:#?}"
    );
}

#[tokio::test]
async fn an_edited_migration_or_version_of_the_functions_is_refused() {
    let (db, connection) = empty().await;
    PostgresStore::open(&connection).await.unwrap();
    db.execute("UPDATE outbox_function_versions SET digest = 'of another text'")
        .await;
    let refusal = PostgresStore::open(&connection).await.unwrap_err();
    assert!(refusal.to_string().contains("modified"), "{refusal}");

    migrate(
        &connection,
        "ledger",
        &[("first", "CREATE TABLE released ()")],
    )
    .await
    .unwrap();
    let refusal = migrate(
        &connection,
        "ledger",
        &[("first", "CREATE TABLE edited ()")],
    )
    .await
    .unwrap_err();
    assert!(refusal.to_string().contains("modified"), "{refusal}");
}
