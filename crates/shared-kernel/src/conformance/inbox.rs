//! The rules for an inbox store.

use std::time::Duration;

use uuid::Uuid;

use crate::{
    receipt::DeliveryStatus::{self, DeadLettered, Discarded, Handled},
    store::{DeadLetter, DeadLetterCause, InboxEntry, InboxStore, TransactionOptions},
};

/// Records one entry, and gives whether it was new, its status and its revision.
async fn record(
    store: &impl InboxStore,
    consumer: &str,
    entry: &InboxEntry,
    commit: bool,
) -> (bool, DeliveryStatus, i32) {
    let transaction = store
        .begin(TransactionOptions::default())
        .await
        .expect("begin");
    let recorded = store
        .record(&transaction, consumer, std::slice::from_ref(entry))
        .await
        .expect("record")
        .remove(0);
    let ended = if commit {
        store.commit(transaction).await
    } else {
        store.abort(transaction, &"no".into()).await
    };
    ended.expect("a handler's own failure is not the store's");
    (
        recorded.is_new,
        recorded.receipt.status,
        recorded.receipt.revision,
    )
}

/// Checks deduplication, dead letters, replays and discards.
///
/// # Panics
/// If the store breaks a rule.
pub async fn check_inbox(store: &impl InboxStore) {
    let entry = || InboxEntry {
        event_id: Uuid::now_v7(),
        source_service: "producer".into(),
        ..InboxEntry::default()
    };
    let letter = |entry: &InboxEntry| DeadLetter {
        entry: entry.clone(),
        body: vec![0, 255],
        traceparent: None,
        cause: DeadLetterCause::HandlerFailed,
        error: "no".into(),
        attempts: 3,
    };

    let once = entry();
    assert_eq!(
        record(store, "a", &once, false).await,
        (true, Handled, 1),
        "a new event is new"
    );
    let (first, second) = tokio::join!(
        record(store, "a", &once, true),
        record(store, "a", &once, true)
    );
    assert!(
        first.0 != second.0,
        "after a rollback, exactly one of two concurrent attempts is new"
    );
    assert_eq!(
        record(store, "a", &once, true).await,
        (false, Handled, 1),
        "a repeat gives the same receipt"
    );
    assert!(
        record(store, "b", &once, true).await.0,
        "each consumer has its own inbox"
    );
    assert_eq!(
        store
            .dead_letter("a", &letter(&once))
            .await
            .expect("store")
            .status,
        Handled,
        "an outcome stands"
    );
    assert!(
        !store.replay("a", once.event_id).await.expect("replay"),
        "a handled event cannot be replayed"
    );

    let replayed = entry();
    let discarded = entry();
    for entry in [&replayed, &discarded] {
        assert_eq!(
            store
                .dead_letter("a", &letter(entry))
                .await
                .expect("store")
                .status,
            DeadLettered
        );
        assert_eq!(
            record(store, "a", entry, true).await,
            (false, DeadLettered, 1),
            "a repeat leaves a dead letter alone"
        );
    }
    assert!(
        store.replay("a", replayed.event_id).await.expect("replay"),
        "a dead letter can be replayed"
    );
    let due = store.due_replays("a", 10).await.expect("replays");
    let due: Vec<_> = due
        .iter()
        .map(|message| (message.id, message.body.as_slice()))
        .collect();
    assert_eq!(
        due,
        [(replayed.event_id, [0, 255].as_slice())],
        "a dead letter keeps its bytes"
    );
    assert_eq!(
        record(store, "a", &replayed, true).await,
        (true, Handled, 2),
        "a replay is handled at a new revision"
    );
    assert!(
        store
            .due_replays("a", 10)
            .await
            .expect("replays")
            .is_empty(),
        "a replay happens once"
    );
    assert!(
        store
            .discard("a", discarded.event_id)
            .await
            .expect("discard"),
        "a dead letter can be discarded"
    );

    let reports = store.due_reports("a", 10).await.expect("reports");
    let mut reports: Vec<_> = reports
        .iter()
        .map(|report| {
            (
                report.receipt.event_id,
                report.producer.as_str(),
                report.receipt.status,
            )
        })
        .collect();
    reports.sort_by_key(|report| report.0);
    let expected = [
        (replayed.event_id, "producer", Handled),
        (discarded.event_id, "producer", Discarded),
    ];
    assert_eq!(
        reports, expected,
        "an operator's changes are reported to the producer"
    );
}

/// Checks which dead letters a store releases for a retry.
///
/// # Panics
/// If the store breaks a rule.
pub async fn check_dead_letter_retries(store: &impl InboxStore) {
    let mut ids = Vec::new();
    for attempts in [3, 0, 3] {
        let entry = InboxEntry {
            event_id: Uuid::now_v7(),
            ..InboxEntry::default()
        };
        ids.push(entry.event_id);
        let letter = DeadLetter {
            entry,
            body: Vec::new(),
            traceparent: None,
            cause: DeadLetterCause::HandlerFailed,
            error: "no".into(),
            attempts,
        };
        store.dead_letter("retrying", &letter).await.expect("store");
    }
    store.discard("retrying", ids[2]).await.expect("discard");
    let due_after = async |first_wait: Duration| -> Vec<Uuid> {
        store
            .retry_dead_letters("retrying", first_wait)
            .await
            .expect("retry");
        store
            .due_replays("retrying", 10)
            .await
            .expect("replays")
            .iter()
            .map(|message| message.id)
            .collect()
    };
    assert!(
        due_after(Duration::from_secs(3600)).await.is_empty(),
        "a dead letter waits for its time"
    );
    assert_eq!(
        due_after(Duration::ZERO).await,
        ids[..1],
        "one that is unreadable or discarded is not retried"
    );
}
