//! A shop that erases customers from its notes.

use sea_orm::{DatabaseTransaction, TransactionTrait};
use serde_json::{Value, json};
use shared_kernel::{
    Envelope, ProofStatus, Redaction,
    postgres::erasure::{await_proof, is_redacted, proof, redact},
};
use test_support::wait_until;
use uuid::Uuid;

use crate::fixture::{Fixture, Noted, Running, body, event};

fn note_about(customer: u128, version: i64) -> Envelope {
    let mut note = event("Noted", customer, version);
    note.data = json!({
        "name": "Ada",
        "street": "Elm 4",
        "phone": null,
        "born": 1990,
        "tags": ["Ada"],
        "since": "2020-01-06",
    });
    note
}

/// The caller commits.
async fn begin_erasure(fixture: &Fixture, customer: Uuid) -> DatabaseTransaction {
    let transaction = fixture.connection.begin().await.unwrap();
    let redaction = Redaction::keeping(["since"]).replacing("name", "Erased");
    redact(&transaction, &[customer], &redaction).await.unwrap();
    transaction
}

#[tokio::test]
async fn only_the_data_of_that_aggregate_changes_also_in_a_claim_and_only_on_commit() {
    let fixture = Fixture::new().await;
    let customer = Uuid::from_u128(1);
    let notes = [note_about(1, 1), note_about(2, 1), note_about(1, 2)];
    let ids = fixture.stage(notes).await;
    assert_eq!(fixture.claim(1).await.messages.len(), 1);
    let in_order = "
        SELECT payload_json
        FROM outbox_messages
        ORDER BY sequence";
    let payloads = async || fixture.db.column::<Value>(in_order).await;
    let mut expected = payloads().await;

    let erasure = begin_erasure(&fixture, customer).await;
    erasure.rollback().await.unwrap();
    assert_eq!(payloads().await, expected);
    assert_eq!(proof(&fixture.connection, customer).await.unwrap(), None);

    let erasure = begin_erasure(&fixture, customer).await;
    erasure.commit().await.unwrap();
    for index in [0, 2] {
        expected[index]["data"] = json!({
            "name": "Erased",
            "street": null,
            "phone": null,
            "since": "2020-01-06",
            "erased": true,
        });
    }
    assert_eq!(payloads().await, expected);
    assert_eq!(
        fixture.statuses().await,
        ["Processing", "Pending", "Pending"]
    );

    let transaction = fixture.connection.begin().await.unwrap();
    assert!(is_redacted(&transaction, customer).await.unwrap());
    assert!(!is_redacted(&transaction, ids[1]).await.unwrap());
}

#[tokio::test]
async fn a_dead_letter_that_is_stored_during_an_erasure_is_redacted() {
    let fixture = Fixture::new().await;
    let quote_the_name =
        async |_, note: Envelope<Noted>| Err(format!("Ada {}", note.event_id).into());
    let _ledger = Running::consumer(fixture.consumer().on("shop", quote_the_name));
    let depth = async || fixture.broker.depth("ledger.events").await;
    wait_until("the queue", depth, Option::is_some).await;

    let erasure = begin_erasure(&fixture, Uuid::from_u128(1)).await;
    let note = body(&note_about(1, 1));
    fixture.broker.send("ledger.events", "Noted", [note]).await;
    let is_stored_or_waits = "(
        SELECT FROM inbox_messages
        WHERE status = 'DeadLettered'
        UNION ALL
        SELECT FROM pg_locks
        JOIN pg_database ON pg_database.oid = pg_locks.database
        WHERE NOT granted AND datname = current_database()
    ) either";
    fixture.wait_for_count(1, is_stored_or_waits).await;
    erasure.commit().await.unwrap();

    fixture.wait_for_inbox(1, "DeadLettered").await;
    let texts = "SELECT convert_from(body, 'UTF8') || error_message FROM inbox_messages";
    let stored: Vec<String> = fixture.db.column(texts).await;
    assert!(stored[0].contains("2020-01-06"), "{stored:?}");
    assert!(!stored[0].contains("Ada"), "{stored:?}");
}

#[tokio::test]
async fn erasures_beside_two_relays_keep_the_order_and_their_proof_outlives_a_purge() {
    let fixture = Fixture::new().await;
    let outbox = &fixture.outbox;
    let tap = fixture.broker.tap("shop.#").await;
    let _running = [fixture.relay(), fixture.relay(), fixture.ledger()];
    let notes = (0..3000).map(|n| note_about(1 + n as u128 % 30, 1 + n / 30));
    fixture.stage(notes).await;

    for number in 1..=30 {
        let customer = Uuid::from_u128(number);
        let erasure = begin_erasure(&fixture, customer).await;
        let announcement = event("Noted", number, 101);
        outbox.stage(&erasure, [announcement]).await.unwrap();
        await_proof(&erasure, outbox, customer, 101, &[], &[])
            .await
            .unwrap();
        erasure.commit().await.unwrap();
    }
    fixture.expect_handled_once(3030).await;
    tap.expect_in_order(3030).await;
    let with_the_name = "outbox_messages WHERE payload_json::text LIKE '%Ada%'";
    assert_eq!(fixture.db.count(with_the_name).await, 0);

    assert_eq!(fixture.purge_outbox().await, 3030);
    let kept = proof(&fixture.connection, Uuid::from_u128(7))
        .await
        .unwrap();
    let expected = [("ledger".to_owned(), ProofStatus::Handled)];
    assert_eq!(kept.unwrap().consumers, expected.into());
}
