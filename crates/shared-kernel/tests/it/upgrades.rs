//! The kernel's tables and functions, from each stored format to the present one.

use std::time::Duration;

use futures_util::future::try_join_all;
use sea_orm::TransactionTrait;
use serde_json::json;
use shared_kernel::{
    Redaction,
    adapter::{InboxStore, OutboxStore},
    conformance::{check_inbox, check_outbox},
    postgres::{OutboxStatus, PostgresStore, erasure, migrate},
};
use test_support::TestDatabase;
use uuid::Uuid;

use crate::{
    fixture::Fixture,
    released_formats::{FIRST_FORMAT, SECOND_FORMAT, database_in, empty_database},
};

const DEFINITION: &str = "pg_get_functiondef(oid)";

/// Ten events, whose ids and aggregates are the numbers from 1.
const TEN_EVENTS: &str = "
    INSERT INTO outbox_messages (
        id, event_id, event_type, payload_json, occurred_at_utc, source_service
    )
    SELECT id, id, 'Noted', jsonb_build_object('aggregateId', id), now(), 'shop'
    FROM generate_series(1, 10) n, LATERAL (SELECT lpad(to_hex(n), 32, '0')::uuid AS id) numbered";

/// An expression over `pg_proc`, for each function in the schema.
async fn functions(db: &TestDatabase, expression: &str) -> Vec<String> {
    let sql = format!(
        "SELECT {expression}
         FROM pg_proc
         WHERE pronamespace = current_schema()::regnamespace
         ORDER BY 1"
    );
    db.column(&sql).await
}

/// Makes a function's text differ, as another version's would.
async fn alter_a_function(db: &TestDatabase) {
    db.execute("ALTER FUNCTION outbox_claim SET application_name = 'another version'")
        .await;
}

#[tokio::test]
async fn several_replicas_upgrade_the_first_format_at_once() {
    let (db, connection) = database_in(FIRST_FORMAT).await;
    alter_a_function(&db).await;

    let upgrades = (0..4).map(|_| PostgresStore::open(&connection));
    let stores = try_join_all(upgrades).await.unwrap();
    let present = functions(&Fixture::new().await.db, DEFINITION).await;
    assert_eq!(functions(&db, DEFINITION).await, present);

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
    let (db, connection) = database_in(FIRST_FORMAT).await;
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
    assert_eq!(row.status, OutboxStatus::Processing);
    assert_eq!(row.claim_id, Some(claim));
    assert_eq!(row.processing_started_at, started);

    assert_eq!(store.claim(500).await.unwrap().messages.len(), 6);
    assert_eq!(store.reclaim(Duration::ZERO).await.unwrap(), 10);
    assert_eq!(store.claim(500).await.unwrap().messages.len(), 10);
}

#[tokio::test]
async fn trace_states_and_the_subjects_of_repairs_are_carried_over_from_the_second_format() {
    let (db, connection) = database_in(SECOND_FORMAT).await;
    db.execute(TEN_EVENTS).await;
    let trace_and_repair = r#"
        UPDATE outbox_messages
        SET payload_json = payload_json || '{"tracestate": "rojo=1"}'
        WHERE sequence = 1;

        INSERT INTO outbox_audit (id, user_id, side, action, filter, matched, reason)
        SELECT id, 'ada', 'outbox', 'replay', '{}', 1, 'For Grace'
        FROM outbox_messages
        WHERE sequence <= 2;

        INSERT INTO outbox_audit_subjects
        SELECT id, id
        FROM outbox_audit"#;
    db.execute(trace_and_repair).await;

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
async fn a_dead_letter_of_the_second_format_that_lacked_a_handler_is_still_replayed_for_one() {
    let (db, connection) = database_in(SECOND_FORMAT).await;
    let lacked_a_handler = Uuid::now_v7();
    let dead_letters = format!(
        "INSERT INTO inbox_messages (
             event_id, error_message, consumer, status, event_type, source_service, body
         )
         SELECT *, 'ledger', 'DeadLettered', 'Noted', 'shop', ''
         FROM (
             VALUES ('{lacked_a_handler}'::uuid, 'there is no handler for Noted'),
                 (gen_random_uuid(), 'no such customer')
         ) letters"
    );
    db.execute(&dead_letters).await;

    let store = PostgresStore::open(&connection).await.unwrap();
    store.replay_unhandled("ledger", &["Noted"]).await.unwrap();
    let due = store.due_replays("ledger", 10).await.unwrap();
    let due_ids: Vec<_> = due.iter().map(|letter| letter.id).collect();
    assert_eq!(due_ids, [lacked_a_handler]);
}

#[tokio::test]
async fn a_newer_schema_is_refused_and_left_alone() {
    for newer in [
        "INSERT INTO outbox_migrations
         SELECT max(version) + 1, 'later', now(), true, '', 0
         FROM outbox_migrations",
        "UPDATE outbox_function_versions SET version = version + 1",
    ] {
        let fixture = Fixture::new().await;
        alter_a_function(&fixture.db).await;
        fixture.db.execute(newer).await;
        let texts = functions(&fixture.db, DEFINITION).await;
        let refusal = PostgresStore::open(&fixture.connection).await.unwrap_err();
        let expected = "a newer release has migrated this database";
        assert!(refusal.to_string().starts_with(expected), "{refusal}");
        assert_eq!(functions(&fixture.db, DEFINITION).await, texts);
    }
}

#[tokio::test]
async fn older_text_is_replaced_and_so_is_that_of_a_dump_restored_over_an_upgraded_database() {
    let fixture = Fixture::new().await;
    let present = functions(&fixture.db, DEFINITION).await;
    for going_back in [
        "UPDATE outbox_function_versions SET version = version - 1",
        "DELETE FROM outbox_migrations WHERE version = 4",
    ] {
        alter_a_function(&fixture.db).await;
        fixture.db.execute(going_back).await;
        PostgresStore::open(&fixture.connection).await.unwrap();
        assert_eq!(
            functions(&fixture.db, DEFINITION).await,
            present,
            "{going_back}"
        );
    }
}

#[tokio::test]
async fn a_replaced_function_still_says_how_it_is_planned() {
    let (db, connection) = database_in(FIRST_FORMAT).await;
    let tuned =
        "proname || CASE WHEN 'enable_seqscan=off' = ANY (proconfig) THEN ' is tuned' ELSE '' END";
    let released = functions(&db, tuned).await;
    PostgresStore::open(&connection).await.unwrap();
    let present = functions(&db, tuned).await;
    for name in released.iter().filter(|name| name.ends_with("tuned")) {
        assert!(present.contains(name), "{name}: {present:#?}");
    }
}

#[tokio::test]
async fn an_edited_migration_or_version_of_the_functions_is_refused() {
    let (db, connection) = empty_database().await;
    PostgresStore::open(&connection).await.unwrap();
    db.execute("UPDATE outbox_function_versions SET digest = 'of another text'")
        .await;
    let refusal = PostgresStore::open(&connection).await.unwrap_err();
    assert!(refusal.to_string().contains("modified"), "{refusal}");

    let released = [("first", "CREATE TABLE released ()")];
    let edited = [("first", "CREATE TABLE edited ()")];
    migrate(&connection, "ledger", &released).await.unwrap();
    let refusal = migrate(&connection, "ledger", &edited).await.unwrap_err();
    assert!(refusal.to_string().contains("modified"), "{refusal}");
}
