//! A shop that erases customers from its notes.

use std::time::Duration;

use sea_orm::{DatabaseTransaction, TransactionTrait};
use serde_json::json;
use shared_kernel::{
    Envelope, ProofStatus, Redaction,
    adapter::OutboxStore,
    postgres::erasure::{await_proof, is_redacted, proof, redact},
};
use uuid::Uuid;

use crate::rig::{Rig, Running, event};

const WAITING: &str = "pg_locks WHERE NOT granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";

fn about(customer: u128, version: i64) -> Envelope {
    let mut note = event("Noted", customer, version);
    note.data = json!({"name": "Ada", "street": "Elm 4", "phone": null, "born": 1990, "tags": ["Ada"], "since": "2020-01-06"});
    note
}

/// The caller commits.
async fn erasing(rig: &Rig, customer: u128) -> DatabaseTransaction {
    let transaction = rig.connection.begin().await.unwrap();
    let redaction = Redaction::keeping(["since"]).replacing("name", "Erased");
    redact(&transaction, &[Uuid::from_u128(customer)], &redaction)
        .await
        .unwrap();
    transaction
}

#[tokio::test]
async fn only_the_data_of_that_aggregate_changes_also_in_a_claim_and_only_on_commit() {
    let rig = Rig::new().await;
    let ids = rig.stage([about(1, 1), about(2, 1), about(1, 2)]).await;
    assert_eq!(rig.store.claim(1).await.unwrap().messages.len(), 1);
    let payloads = async || {
        rig.db
            .column::<serde_json::Value>(
                "SELECT payload_json FROM outbox_messages ORDER BY sequence",
            )
            .await
    };
    let mut expected = payloads().await;
    erasing(&rig, 1).await.rollback().await.unwrap();
    assert_eq!(
        (
            payloads().await,
            proof(&rig.connection, Uuid::from_u128(1)).await.unwrap()
        ),
        (expected.clone(), None)
    );

    erasing(&rig, 1).await.commit().await.unwrap();
    for place in [0, 2] {
        expected[place]["data"] = json!({"name": "Erased", "street": null, "phone": null, "since": "2020-01-06", "erased": true});
    }
    assert_eq!(
        (payloads().await, rig.statuses().await),
        (
            expected,
            ["Processing", "Pending", "Pending"]
                .map(String::from)
                .into()
        )
    );
    let transaction = rig.connection.begin().await.unwrap();
    assert!(
        is_redacted(&transaction, Uuid::from_u128(1)).await.unwrap()
            && !is_redacted(&transaction, ids[1]).await.unwrap()
    );
}

#[tokio::test]
async fn a_dead_letter_that_is_stored_during_an_erasure_is_redacted() {
    let rig = Rig::new().await;
    let quoting =
        async |_, note: Envelope<crate::rig::Noted>| Err(format!("Ada {}", note.event_id).into());
    let _ledger = Running::consumer(rig.consumer(rig.rabbit()).on("shop", quoting));
    test_support::wait_until(
        "the queue",
        async || rig.broker.depth("ledger.events").await,
        Option::is_some,
    )
    .await;
    let transaction = erasing(&rig, 1).await;
    rig.broker
        .send("ledger.events", "Noted", [json!(about(1, 1)).to_string()])
        .await;
    let is_stored_or_waits = format!(
        "(SELECT FROM inbox_messages WHERE status = 'DeadLettered' UNION ALL SELECT FROM {WAITING}) either"
    );
    rig.wait_for_count(1, &is_stored_or_waits).await;
    transaction.commit().await.unwrap();
    rig.wait_for_count(1, "inbox_messages WHERE status = 'DeadLettered'")
        .await;
    let stored: Vec<String> = rig
        .db
        .column("SELECT convert_from(body, 'UTF8') || error_message FROM inbox_messages")
        .await;
    assert!(
        stored[0].contains("2020-01-06") && !stored[0].contains("Ada"),
        "{stored:?}"
    );
}

#[tokio::test]
async fn erasures_beside_two_relays_keep_the_order_and_their_proof_outlives_a_purge() {
    let rig = Rig::new().await;
    let tap = rig.broker.tap("shop.#").await;
    let _running = [rig.relay(), rig.relay(), rig.ledger()];
    rig.stage((0..3000).map(|n| about(1 + n as u128 % 30, 1 + n / 30)))
        .await;
    for customer in 1..=30 {
        let transaction = erasing(&rig, customer).await;
        rig.outbox
            .stage(&transaction, [event("Noted", customer, 101)])
            .await
            .unwrap();
        await_proof(
            &transaction,
            &rig.outbox,
            Uuid::from_u128(customer),
            101,
            &[],
            &[],
        )
        .await
        .unwrap();
        transaction.commit().await.unwrap();
    }
    rig.expect_handled_once(3030).await;
    tap.expect_in_order(3030).await;
    assert_eq!(
        rig.db
            .count("outbox_messages WHERE payload_json::text LIKE '%Ada%'")
            .await,
        0
    );

    assert_eq!(rig.store.purge_outbox(Duration::ZERO).await.unwrap(), 3030);
    let proof = proof(&rig.connection, Uuid::from_u128(7))
        .await
        .unwrap()
        .unwrap();
    assert_eq!(
        proof.consumers,
        [("ledger".to_owned(), ProofStatus::Handled)].into()
    );
}
