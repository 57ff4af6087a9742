//! The rules for an outbox store.

use std::time::Duration;

use chrono::Utc;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    Envelope, Event, Outbox,
    receipt::{DeliveryStatus, Receipt},
    store::{
        Claim, Failure, InboxStore, MAX_ROWS_PER_AGGREGATE, OutboxStore, OutboxWriter, Settlement,
        TransactionOptions,
    },
};

const HOUR: Duration = Duration::from_secs(3600);

#[derive(Serialize, Deserialize)]
struct Checked {}

impl Event for Checked {
    const NAME: &'static str = "Checked";
}

struct Subject<'a, S>(&'a S);

impl<S: OutboxStore + InboxStore<Transaction: OutboxWriter>> Subject<'_, S> {
    /// Stages one event for each of the numbered aggregates.
    async fn stage(&self, outbox: &Outbox, aggregates: &[u128], commit: bool) -> Vec<Uuid> {
        let event = |&aggregate| {
            Envelope::new(&Checked {}, Uuid::from_u128(aggregate), 1).expect("a complete event")
        };
        let events: Vec<Envelope> = aggregates.iter().map(event).collect();
        let ids = events.iter().map(|event| event.event_id).collect();
        let transaction = self
            .0
            .begin(TransactionOptions::default())
            .await
            .expect("begin");
        outbox.stage(&transaction, events).await.expect("stage");
        if commit {
            self.0.commit(transaction).await.expect("commit");
        }
        ids
    }

    async fn claim(&self, limit: usize, expected: &[Uuid], rule: &str) -> Claim {
        let mut claim = self.0.claim(limit).await.expect("claim");
        let mut empty_claims = 0;
        while claim.messages.is_empty() && claim.more {
            empty_claims += 1;
            assert!(
                empty_claims < 1000,
                "a store with nothing to claim stops saying that there is more"
            );
            claim = self.0.claim(limit).await.expect("claim");
        }
        assert_eq!(
            claim
                .messages
                .iter()
                .map(|row| row.event_id)
                .collect::<Vec<_>>(),
            expected,
            "{rule}"
        );
        claim
    }

    async fn confirm(&self, claim: &Claim) -> u64 {
        let confirmed = claim.messages.iter().map(|row| row.id).collect();
        self.0
            .settle(
                claim.id,
                &Settlement {
                    confirmed,
                    ..Settlement::default()
                },
            )
            .await
            .expect("settle")
            .rows
    }

    async fn refuse_first(&self, claim: &Claim, retry_in: Option<Duration>) {
        let failed = vec![Failure {
            id: claim.messages[0].id,
            error: "no".into(),
            refused: true,
            retry_in,
        }];
        self.0
            .settle(
                claim.id,
                &Settlement {
                    failed,
                    ..Settlement::default()
                },
            )
            .await
            .expect("settle");
    }

    async fn order(&self, outbox: &Outbox) {
        self.stage(outbox, &[1], false).await;
        self.claim(10, &[], "a transaction that does not commit leaves no row")
            .await;

        let ids = self.stage(outbox, &[1, 2, 1, 3], true).await;
        let first = self.claim(2, &ids[..2], "the oldest rows come first").await;
        let second = self
            .claim(
                10,
                &ids[3..],
                "a row waits while an earlier one is in another claim",
            )
            .await;
        assert_eq!(
            (self.confirm(&first).await, self.confirm(&second).await),
            (2, 1),
            "settling counts its rows"
        );
        self.confirm(
            &self
                .claim(10, &ids[2..3], "settling frees the aggregate's next row")
                .await,
        )
        .await;

        let ids = self
            .stage(outbox, &[4; MAX_ROWS_PER_AGGREGATE + 2], true)
            .await;
        self.confirm(
            &self
                .claim(
                    100,
                    &ids[..MAX_ROWS_PER_AGGREGATE],
                    "one aggregate's run is capped",
                )
                .await,
        )
        .await;
        self.confirm(
            &self
                .claim(
                    100,
                    &ids[MAX_ROWS_PER_AGGREGATE..],
                    "the run goes on in the next claim",
                )
                .await,
        )
        .await;
    }

    async fn leases(&self, outbox: &Outbox) {
        let ids = self.stage(outbox, &[5, 5], true).await;
        let stale = self
            .claim(10, &ids, "an aggregate's rows share a claim")
            .await;
        assert_eq!(
            self.0.reclaim(HOUR).await.expect("reclaim"),
            0,
            "a fresh claim is left alone"
        );
        assert_eq!(
            self.0.reclaim(Duration::ZERO).await.expect("reclaim"),
            2,
            "an expired claim is taken back"
        );
        let fresh = self
            .claim(10, &ids, "reclaimed rows are claimed again")
            .await;
        assert_eq!(self.confirm(&stale).await, 0, "a lost claim writes nothing");
        self.refuse_first(&stale, None).await;
        self.0
            .settle(fresh.id, &Settlement::default())
            .await
            .expect("settle");
        self.confirm(
            &self
                .claim(
                    10,
                    &ids,
                    "rows that a settlement does not name are released",
                )
                .await,
        )
        .await;
    }

    async fn failures(&self, outbox: &Outbox) {
        let ids = self.stage(outbox, &[6, 6, 6], true).await;
        self.refuse_first(&self.claim(10, &ids, "claim").await, Some(Duration::ZERO))
            .await;
        let claim = self
            .claim(10, &ids, "a row is claimed again once its backoff is over")
            .await;
        assert_eq!(claim.messages[0].refusals, 1, "refusals are counted");
        self.refuse_first(&claim, Some(HOUR)).await;
        let other = self.stage(outbox, &[7], true).await;
        self.confirm(
            &self
                .claim(
                    10,
                    &other,
                    "a row that backs off holds its own aggregate only",
                )
                .await,
        )
        .await;

        assert!(
            !OutboxStore::replay(self.0, ids[1]).await.expect("replay"),
            "only a stuck row can be replayed"
        );
        assert!(
            OutboxStore::replay(self.0, ids[0]).await.expect("replay"),
            "a failed row can be replayed"
        );
        let claim = self
            .claim(10, &ids, "a replay releases the aggregate in order")
            .await;
        assert_eq!(
            claim.messages[0].refusals, 0,
            "a replay gives a fresh set of attempts"
        );
        self.refuse_first(&claim, None).await;
        self.claim(10, &[], "a dead letter holds its aggregate")
            .await;
        assert!(
            OutboxStore::discard(self.0, ids[0]).await.expect("discard"),
            "a dead letter can be discarded"
        );
        self.confirm(
            &self
                .claim(10, &ids[1..], "a discard releases the rest")
                .await,
        )
        .await;
        assert!(
            !OutboxStore::replay(self.0, ids[0]).await.expect("replay"),
            "a discard is final"
        );
    }

    async fn receipts(&self, outbox: &Outbox) {
        let store = self.0;
        let consumers = ["reader".to_owned()];
        let handled = |event_id| Receipt {
            event_id,
            status: DeliveryStatus::Handled,
            revision: 1,
            at_utc: Utc::now(),
            error: None,
        };
        let ids = self.stage(outbox, &[8, 9, 10, 11], true).await;
        let claim = self.claim(10, &ids, "claim").await;
        store
            .record_receipts("reader", &[handled(ids[0]), handled(Uuid::now_v7())])
            .await
            .expect("an early receipt");
        self.confirm(&claim).await;
        store
            .record_receipts("reader", &[handled(ids[2]), handled(ids[2])])
            .await
            .expect("a repeated receipt");
        assert!(
            store
                .due_markers(&consumers, HOUR)
                .await
                .expect("markers")
                .is_empty(),
            "nothing is overdue yet"
        );

        let markers = store
            .due_markers(&consumers, Duration::ZERO)
            .await
            .expect("markers");
        assert_eq!(markers.len(), 1, "an overdue consumer is asked");
        assert!(
            store
                .claim_resends(10, HOUR)
                .await
                .expect("resends")
                .is_empty(),
            "nothing is resent before it answers"
        );
        let later = self.stage(outbox, &[12], true).await;
        self.confirm(&self.claim(10, &later, "claim").await).await;
        store
            .marker_answered("reader", markers[0].cutoff)
            .await
            .expect("answer");
        let resends = store.claim_resends(10, HOUR).await.expect("resends");
        let resent: Vec<_> = resends
            .iter()
            .map(|resend| (resend.message.event_id, resend.queue.as_str()))
            .collect();
        let expected = [(ids[1], "reader.events"), (ids[3], "reader.events")];
        assert_eq!(
            resent, expected,
            "what was ahead of the marker and unreported is resent, oldest first"
        );
        assert!(
            store
                .claim_resends(10, HOUR)
                .await
                .expect("resends")
                .is_empty(),
            "resends are leased"
        );
        store
            .finish_resends(&[resends[0].resend_id, resends[1].resend_id])
            .await
            .expect("finish");
        assert!(
            store
                .claim_resends(10, HOUR)
                .await
                .expect("resends")
                .is_empty(),
            "one answer causes one resend"
        );
    }
}

/// Checks staging, order, leases, failures, repairs and reconciliation.
///
/// # Panics
/// If the store breaks a rule.
pub async fn check_outbox<S: OutboxStore + InboxStore<Transaction: OutboxWriter>>(store: &S) {
    let subject = Subject(store);
    let outbox = Outbox::new("conformance");
    subject.order(&outbox).await;
    subject.leases(&outbox).await;
    subject.failures(&outbox).await;
    subject
        .receipts(&outbox.consumer("reader", ["conformance.*"]))
        .await;
}
