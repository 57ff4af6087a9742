//! The rules for an outbox store.

use std::time::Duration;

use super::{
    outbox_fixture::{Fixture, HOUR, Store},
    receipts::check_receipts,
};
use crate::store::{
    Binding, BindingStore, InboxStore, MAX_ROWS_PER_AGGREGATE, OutboxStore, OutboxWriter,
    Settlement,
};

/// Checks staging, order, leases, failures, repairs, reconciliation and the record of bindings.
///
/// # Panics
/// If the store breaks a rule.
pub async fn check_outbox<S: OutboxStore + InboxStore<Transaction: OutboxWriter>>(store: &S) {
    let outbox = Fixture::new(store);
    check_order(&outbox).await;
    check_leases(&outbox).await;
    check_failures(&outbox).await;
    check_receipts(store).await;
    check_blockers(&outbox).await;
    check_bindings(store).await;
}

async fn check_order(outbox: &Fixture<'_, impl Store>) {
    outbox.stage_and_roll_back(1).await;
    let rule = "a transaction that does not commit leaves no row";
    outbox.claim(10, &[], rule).await;

    let ids = outbox.stage(&[1, 2, 1, 3]).await;
    let first = outbox
        .claim(2, &ids[..2], "the oldest rows come first")
        .await;
    let rule = "a row waits while an earlier one is in another claim";
    let second = outbox.claim(10, &ids[3..], rule).await;
    assert_eq!(outbox.confirm(&first).await, 2, "settling counts its rows");
    assert_eq!(outbox.confirm(&second).await, 1, "settling counts its rows");
    let rule = "settling frees the aggregate's next row";
    outbox.send(&ids[2..3], rule).await;

    let ids = outbox.stage(&[4; MAX_ROWS_PER_AGGREGATE + 2]).await;
    let (capped, rest) = ids.split_at(MAX_ROWS_PER_AGGREGATE);
    outbox.send(capped, "one aggregate's run is capped").await;
    outbox.send(rest, "the run goes on in the next claim").await;
}

async fn check_leases(outbox: &Fixture<'_, impl Store>) {
    let ids = outbox.stage(&[5, 5]).await;
    let stale = outbox
        .claim(10, &ids, "an aggregate's rows share a claim")
        .await;
    assert_eq!(outbox.reclaim(HOUR).await, 0, "a fresh claim is left alone");
    assert_eq!(
        outbox.reclaim(Duration::ZERO).await,
        2,
        "an expired claim is taken back"
    );

    let fresh = outbox
        .claim(10, &ids, "reclaimed rows are claimed again")
        .await;
    assert_eq!(
        outbox.confirm(&stale).await,
        0,
        "a lost claim writes nothing"
    );
    outbox.refuse_first(&stale, None).await;

    outbox.settle(&fresh, &Settlement::default()).await;
    let rule = "rows that a settlement does not name are released";
    outbox.send(&ids, rule).await;
}

async fn check_failures(outbox: &Fixture<'_, impl Store>) {
    let ids = outbox.stage(&[6, 6, 6]).await;
    let claim = outbox.claim(10, &ids, "claim").await;
    outbox.refuse_first(&claim, Some(Duration::ZERO)).await;
    let rule = "a row is claimed again once its backoff is over";
    let claim = outbox.claim(10, &ids, rule).await;
    assert_eq!(claim.messages[0].refusals, 1, "refusals are counted");

    outbox.refuse_first(&claim, Some(HOUR)).await;
    let other = outbox.stage(&[7]).await;
    let rule = "a row that backs off holds its own aggregate only";
    outbox.send(&other, rule).await;

    assert!(
        !outbox.replay(ids[1]).await,
        "only a stuck row can be replayed"
    );
    assert!(outbox.replay(ids[0]).await, "a failed row can be replayed");
    let rule = "a replay releases the aggregate in order";
    let claim = outbox.claim(10, &ids, rule).await;
    assert_eq!(
        claim.messages[0].refusals, 0,
        "a replay gives a fresh set of attempts"
    );

    outbox.refuse_first(&claim, None).await;
    outbox
        .claim(10, &[], "a dead letter holds its aggregate")
        .await;
    assert!(
        outbox.discard(ids[0]).await,
        "a dead letter can be discarded"
    );
    outbox.send(&ids[1..], "a discard releases the rest").await;
    assert!(!outbox.replay(ids[0]).await, "a discard is final");
}

async fn check_blockers(outbox: &Fixture<'_, impl Store>) {
    let unwanted = outbox.stage(&[13, 14]).await;
    let claim = outbox.claim(10, &unwanted, "claim").await;
    let owed = Fixture::with_consumer(outbox.store, "waiting")
        .stage(&[14])
        .await;

    let row_ids: Vec<_> = claim.messages.iter().map(|row| row.id).collect();
    let blockers = outbox
        .store
        .find_blockers(&row_ids)
        .await
        .expect("blockers");
    assert_eq!(
        blockers,
        row_ids[1..],
        "a row blocks only if a named consumer is owed a later one of its aggregate"
    );

    outbox.confirm(&claim).await;
    outbox.send(&owed, "claim").await;
}

async fn check_bindings(store: &impl BindingStore) {
    let binding = |pattern: &str| Binding {
        queue: "reader.events".into(),
        pattern: pattern.into(),
    };
    let both = [binding("a.Kept"), binding("a.Dropped")];
    let (kept, dropped) = both.split_at(1);
    let unwanted = async |wanted, unwanted_for| {
        store
            .note_bindings(wanted, unwanted_for)
            .await
            .expect("bindings")
    };

    assert!(
        unwanted(&both[..], Duration::ZERO).await.is_empty(),
        "a binding that is wanted stays"
    );
    assert!(
        unwanted(kept, HOUR).await.is_empty(),
        "a binding that was wanted lately stays"
    );
    assert_eq!(
        unwanted(kept, Duration::ZERO).await,
        dropped,
        "a binding is remembered when it is no longer wanted"
    );

    store.forget_binding(&dropped[0]).await.expect("forget");
    assert!(
        unwanted(kept, Duration::ZERO).await.is_empty(),
        "a binding can be forgotten"
    );
}
