//! The rules for an inbox store.

use std::time::Duration;

use uuid::Uuid;

use crate::{
    receipt::DeliveryStatus::{self, DeadLettered, Discarded, Handled},
    store::{DeadLetter, DeadLetterCause, InboxEntry, InboxStore, Recorded, TransactionOptions},
};

const PRODUCER: &str = "producer";
/// It is neither JSON nor text.
const BODY: [u8; 2] = [0, 255];

/// What recording an event gave, with the receipt's status and revision.
#[derive(Debug, PartialEq)]
enum Seen {
    New(DeliveryStatus, i32),
    Repeat(DeliveryStatus, i32),
}

/// One consumer's part of a store.
struct Inbox<'a, S> {
    store: &'a S,
    consumer: &'a str,
}

impl<S: InboxStore> Inbox<'_, S> {
    async fn begin_and_record(&self, entry: &InboxEntry) -> (S::Transaction, Seen) {
        let transaction = self
            .store
            .begin(TransactionOptions::default())
            .await
            .expect("begin");
        let entries = std::slice::from_ref(entry);
        let recorded = self
            .store
            .record(&transaction, self.consumer, entries)
            .await;
        let Recorded { is_new, receipt } = recorded.expect("record").remove(0);
        let seen = if is_new {
            Seen::New(receipt.status, receipt.revision)
        } else {
            Seen::Repeat(receipt.status, receipt.revision)
        };
        (transaction, seen)
    }

    async fn record(&self, entry: &InboxEntry) -> Seen {
        let (transaction, seen) = self.begin_and_record(entry).await;
        self.store.commit(transaction).await.expect("commit");
        seen
    }

    async fn record_and_abort(&self, entry: &InboxEntry) -> Seen {
        let (transaction, seen) = self.begin_and_record(entry).await;
        let aborted = self.store.abort(transaction, &"no".into()).await;
        aborted.expect("a handler's own failure is not the store's");
        seen
    }

    /// Gives the status that stands.
    async fn give_up(&self, entry: &InboxEntry, cause: DeadLetterCause) -> DeliveryStatus {
        let letter = DeadLetter {
            entry: entry.clone(),
            body: BODY.into(),
            traceparent: None,
            cause,
            error: "no".into(),
            attempts: if cause == DeadLetterCause::HandlerFailed {
                3
            } else {
                0
            },
        };
        let receipt = self.store.dead_letter(self.consumer, &letter).await;
        receipt.expect("store").status
    }

    async fn replay(&self, entry: &InboxEntry) -> bool {
        self.store
            .replay(self.consumer, entry.event_id)
            .await
            .expect("replay")
    }

    async fn discard(&self, entry: &InboxEntry) -> bool {
        self.store
            .discard(self.consumer, entry.event_id)
            .await
            .expect("discard")
    }

    async fn due_replays(&self) -> Vec<Uuid> {
        let due = self
            .store
            .due_replays(self.consumer, 10)
            .await
            .expect("replays");
        for message in &due {
            assert_eq!(message.body, BODY, "a dead letter keeps its bytes");
        }
        due.iter().map(|message| message.id).collect()
    }
}

fn entry(event_type: &str) -> InboxEntry {
    InboxEntry {
        event_id: Uuid::now_v7(),
        event_type: event_type.into(),
        source_service: PRODUCER.into(),
        ..InboxEntry::default()
    }
}

/// Checks deduplication, dead letters, replays and discards.
///
/// # Panics
/// If the store breaks a rule.
pub async fn check_inbox(store: &impl InboxStore) {
    check_deduplication(store).await;
    check_repairs(store).await;
}

async fn check_deduplication(store: &impl InboxStore) {
    let inbox = Inbox {
        store,
        consumer: "a",
    };
    let event = entry("Checked");
    assert_eq!(
        inbox.record_and_abort(&event).await,
        Seen::New(Handled, 1),
        "a new event is new"
    );

    let (first, second) = tokio::join!(inbox.record(&event), inbox.record(&event));
    assert_ne!(
        matches!(first, Seen::New(..)),
        matches!(second, Seen::New(..)),
        "after a rollback, exactly one of two concurrent attempts is new"
    );
    assert_eq!(
        inbox.record(&event).await,
        Seen::Repeat(Handled, 1),
        "a repeat gives the same receipt"
    );

    let other_inbox = Inbox {
        store,
        consumer: "b",
    };
    assert_eq!(
        other_inbox.record(&event).await,
        Seen::New(Handled, 1),
        "each consumer has its own inbox"
    );

    let status = inbox.give_up(&event, DeadLetterCause::HandlerFailed).await;
    assert_eq!(status, Handled, "an outcome stands");
    assert!(
        !inbox.replay(&event).await,
        "a handled event cannot be replayed"
    );
}

async fn check_repairs(store: &impl InboxStore) {
    let inbox = Inbox {
        store,
        consumer: "a",
    };
    let replayed = entry("Checked");
    let discarded = entry("Checked");
    for event in [&replayed, &discarded] {
        let status = inbox.give_up(event, DeadLetterCause::HandlerFailed).await;
        assert_eq!(status, DeadLettered);
        assert_eq!(
            inbox.record(event).await,
            Seen::Repeat(DeadLettered, 1),
            "a repeat leaves a dead letter alone"
        );
    }

    assert!(
        inbox.replay(&replayed).await,
        "a dead letter can be replayed"
    );
    assert_eq!(
        inbox.due_replays().await,
        [replayed.event_id],
        "a replay is due"
    );
    assert_eq!(
        inbox.record(&replayed).await,
        Seen::New(Handled, 2),
        "a replay is handled at a new revision"
    );
    assert!(
        inbox.due_replays().await.is_empty(),
        "a replay happens once"
    );
    assert!(
        inbox.discard(&discarded).await,
        "a dead letter can be discarded"
    );

    let mut reports = store.due_reports("a", 10).await.expect("reports");
    reports.sort_by_key(|report| report.receipt.event_id);
    let reported: Vec<_> = reports
        .iter()
        .map(|report| {
            (
                report.receipt.event_id,
                &*report.producer,
                report.receipt.status,
            )
        })
        .collect();
    let expected = [
        (replayed.event_id, PRODUCER, Handled),
        (discarded.event_id, PRODUCER, Discarded),
    ];
    assert_eq!(
        reported, expected,
        "an operator's changes are reported to the producer"
    );
}

/// Checks which dead letters a store releases by itself: after a wait, or for a new handler.
///
/// # Panics
/// If the store breaks a rule.
pub async fn check_dead_letter_retries(store: &impl InboxStore) {
    check_timed_retries(store).await;
    check_replays_for_a_new_handler(store).await;
}

async fn check_timed_retries(store: &impl InboxStore) {
    let inbox = Inbox {
        store,
        consumer: "retrying",
    };
    let failed = entry("Checked");
    let unreadable = entry("Checked");
    let discarded = entry("Checked");
    inbox.give_up(&failed, DeadLetterCause::HandlerFailed).await;
    inbox
        .give_up(&unreadable, DeadLetterCause::Undecodable)
        .await;
    inbox
        .give_up(&discarded, DeadLetterCause::HandlerFailed)
        .await;
    inbox.discard(&discarded).await;

    let due_after = async |first_wait: Duration| {
        store
            .retry_dead_letters(inbox.consumer, first_wait)
            .await
            .expect("retry");
        inbox.due_replays().await
    };
    assert!(
        due_after(Duration::from_secs(3600)).await.is_empty(),
        "a dead letter waits for its time"
    );
    assert_eq!(
        due_after(Duration::ZERO).await,
        [failed.event_id],
        "one that is unreadable or discarded is not retried"
    );
}

async fn check_replays_for_a_new_handler(store: &impl InboxStore) {
    let inbox = Inbox {
        store,
        consumer: "upgraded",
    };
    let unhandled = entry("Known");
    inbox.give_up(&unhandled, DeadLetterCause::NoHandler).await;
    inbox
        .give_up(&entry("Unknown"), DeadLetterCause::NoHandler)
        .await;
    inbox
        .give_up(&entry("Known"), DeadLetterCause::HandlerFailed)
        .await;

    let due_for_new_handler = async || {
        store
            .replay_unhandled(inbox.consumer, &["Known"])
            .await
            .expect("replay");
        inbox.due_replays().await
    };
    assert_eq!(
        due_for_new_handler().await,
        [unhandled.event_id],
        "only a letter that lacked this handler is replayed for it"
    );

    inbox
        .give_up(&unhandled, DeadLetterCause::Undecodable)
        .await;
    assert!(
        due_for_new_handler().await.is_empty(),
        "a letter's last cause counts"
    );
}
