//! The steps from which the checks of an outbox store are made.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    event::{Envelope, Event},
    outbox::Outbox,
    store::{
        Claim, Failure, InboxStore, OutboxStore, OutboxWriter, Settlement, TransactionOptions,
    },
};

pub(super) const HOUR: Duration = Duration::from_secs(3600);
const MAX_EMPTY_CLAIMS: usize = 1000;

#[derive(Serialize, Deserialize)]
struct Checked {}

impl Event for Checked {
    const NAME: &'static str = "Checked";
}

/// An outbox store whose inbox gives the transactions to stage events in.
pub(super) trait Store: OutboxStore + InboxStore<Transaction: OutboxWriter> {}

impl<S: OutboxStore + InboxStore<Transaction: OutboxWriter>> Store for S {}

pub(super) struct Fixture<'a, S> {
    pub store: &'a S,
    outbox: Outbox,
}

impl<'a, S: Store> Fixture<'a, S> {
    /// Its events have no named consumer.
    pub fn new(store: &'a S) -> Self {
        Self {
            store,
            outbox: Outbox::new("conformance"),
        }
    }

    /// Its events are owed to this consumer.
    pub fn with_consumer(store: &'a S, consumer: &str) -> Self {
        let outbox = Outbox::new("conformance").consumer(consumer, ["conformance.*"]);
        Self { store, outbox }
    }

    /// Stages one event for each of the numbered aggregates, and gives the events' ids.
    pub async fn stage(&self, aggregates: &[u128]) -> Vec<Uuid> {
        let events: Vec<Envelope> = aggregates.iter().copied().map(event).collect();
        let ids = events.iter().map(|event| event.event_id).collect();
        let transaction = self.begin_and_stage(events).await;
        self.store.commit(transaction).await.expect("commit");
        ids
    }

    pub async fn stage_and_roll_back(&self, aggregate: u128) {
        drop(self.begin_and_stage(vec![event(aggregate)]).await);
    }

    async fn begin_and_stage(&self, events: Vec<Envelope>) -> S::Transaction {
        let transaction = self
            .store
            .begin(TransactionOptions::default())
            .await
            .expect("begin");
        self.outbox
            .stage(&transaction, events)
            .await
            .expect("stage");
        transaction
    }

    /// Claims up to `limit` rows, which by `rule` must be those of the `expected` events.
    pub async fn claim(&self, limit: usize, expected: &[Uuid], rule: &str) -> Claim {
        for _ in 0..MAX_EMPTY_CLAIMS {
            let claim = self.store.claim(limit).await.expect("claim");
            if claim.messages.is_empty() && claim.more {
                continue;
            }
            let claimed: Vec<Uuid> = claim.messages.iter().map(|row| row.event_id).collect();
            assert_eq!(claimed, expected, "{rule}");
            return claim;
        }
        panic!("a store with nothing to claim stops saying that there is more");
    }

    /// As [`claim`](Self::claim), with room to spare, and confirms the rows.
    pub async fn send(&self, expected: &[Uuid], rule: &str) {
        let claim = self.claim(100, expected, rule).await;
        self.confirm(&claim).await;
    }

    /// Gives the number of rows that still carried the claim.
    pub async fn confirm(&self, claim: &Claim) -> u64 {
        let settlement = Settlement {
            confirmed: claim.messages.iter().map(|row| row.id).collect(),
            ..Settlement::default()
        };
        self.settle(claim, &settlement).await
    }

    pub async fn refuse_first(&self, claim: &Claim, retry_in: Option<Duration>) {
        let failure = Failure {
            id: claim.messages[0].id,
            error: "no".into(),
            refused: true,
            retry_in,
        };
        let settlement = Settlement {
            failed: vec![failure],
            ..Settlement::default()
        };
        self.settle(claim, &settlement).await;
    }

    pub async fn settle(&self, claim: &Claim, settlement: &Settlement) -> u64 {
        let settled = self.store.settle(claim.id, settlement).await;
        settled.expect("settle").rows
    }

    pub async fn reclaim(&self, timeout: Duration) -> u64 {
        self.store.reclaim(timeout).await.expect("reclaim")
    }

    pub async fn replay(&self, event_id: Uuid) -> bool {
        OutboxStore::replay(self.store, event_id)
            .await
            .expect("replay")
    }

    pub async fn discard(&self, event_id: Uuid) -> bool {
        OutboxStore::discard(self.store, event_id)
            .await
            .expect("discard")
    }
}

fn event(aggregate: u128) -> Envelope {
    Envelope::new(&Checked {}, Uuid::from_u128(aggregate), 1).expect("a complete event")
}
