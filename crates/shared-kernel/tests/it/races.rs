//! The store's calls, each run into the middle of another.

use std::time::Duration;

use sea_orm::{ConnectionTrait, DatabaseTransaction, TransactionTrait};
use shared_kernel::adapter::{Claim, OutboxStore, Settled};
use test_support::wait_for;
use tokio::task::JoinHandle;

use crate::rig::{Rig, confirming, event};

/// Runs a call and leaves it uncommitted, with its locks.
async fn hold(rig: &Rig, call: &str) -> DatabaseTransaction {
    let transaction = rig.connection.begin().await.unwrap();
    transaction
        .execute_unprepared(&format!("SELECT {call}"))
        .await
        .unwrap();
    transaction
}

fn confirm(rig: &Rig, claim: Claim) -> JoinHandle<Settled> {
    let store = rig.store.clone();
    tokio::spawn(async move { store.settle(claim.id, &confirming(&claim)).await.unwrap() })
}

async fn waiting_calls(rig: &Rig) -> i64 {
    rig.db
        .count("pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'")
        .await
}

#[tokio::test(flavor = "multi_thread")]
async fn an_event_that_commits_during_a_claim_is_not_left_behind() {
    let rig = Rig::new().await;
    let write = async |writer: u128| {
        for number in 0..250 {
            rig.stage([event("Noted", writer * 1000 + number, 1)]).await;
        }
    };
    let claim_without_pause = async {
        loop {
            rig.store.claim(500).await.unwrap();
        }
    };
    tokio::select! {
        _ = futures_util::future::join_all((1..=8).map(write)) => {}
        () = claim_without_pause => {}
    }
    assert_eq!(rig.db.count("outbox_messages").await, 2000);
    assert_eq!(rig.db.count("outbox_messages WHERE parked").await, 0);
}

#[tokio::test]
async fn a_row_that_is_parked_during_a_settle_is_released() {
    let rig = Rig::new().await;
    rig.stage([event("Noted", 1, 1)]).await;
    let first = rig.store.claim(500).await.unwrap();
    let second = rig.stage([event("Noted", 1, 2)]).await;
    let parking = hold(&rig, "outbox_claim(gen_random_uuid(), 500, 100000, 16, 0)").await;
    let settle = confirm(&rig, first);
    wait_for(true, async || {
        settle.is_finished() || waiting_calls(&rig).await == 1
    })
    .await;
    parking.commit().await.unwrap();

    assert!(settle.await.unwrap().unblocked);
    let next = rig.store.claim(500).await.unwrap();
    assert_eq!(
        next.messages
            .iter()
            .map(|row| row.event_id)
            .collect::<Vec<_>>(),
        second
    );
}

#[tokio::test]
async fn a_late_settle_does_not_deadlock_with_the_reclaim_of_its_rows() {
    let rig = Rig::new().await;
    rig.stage([event("Noted", 1, 1)]).await;
    let claim = rig.store.claim(500).await.unwrap();
    let turn = hold(&rig, "outbox_lock_unsent(false)").await;
    let store = rig.store.clone();
    let reclaim = tokio::spawn(async move { store.reclaim(Duration::ZERO).await.unwrap() });
    wait_for(1, async || waiting_calls(&rig).await).await;
    let settle = confirm(&rig, claim);
    wait_for(2, async || waiting_calls(&rig).await).await;
    turn.commit().await.unwrap();

    assert_eq!(reclaim.await.unwrap(), 1);
    assert_eq!(settle.await.unwrap().rows, 0);
    assert_eq!(rig.statuses().await, ["Pending"]);
}

#[tokio::test]
async fn a_receipt_that_overtakes_the_settle_of_its_batch_is_not_awaited() {
    let rig = Rig::new().await;
    let ids = rig
        .stage((1..=20).map(|aggregate| event("Noted", aggregate, 1)))
        .await;
    let claim = rig.store.claim(500).await.unwrap();
    let receipt = format!(
        "outbox_record_receipts('ledger', '{{{}}}', '{{Handled}}', '{{1}}', ARRAY[now()], '{{NULL}}')",
        ids[3]
    );
    let reporting = hold(&rig, &receipt).await;
    let settle = confirm(&rig, claim);
    wait_for(true, async || {
        settle.is_finished() || waiting_calls(&rig).await == 1
    })
    .await;
    reporting.commit().await.unwrap();

    assert_eq!(settle.await.unwrap().rows, 20);
    assert_eq!(
        rig.store
            .outbox_summary(Duration::ZERO)
            .await
            .unwrap()
            .awaiting_receipt,
        19
    );
}

#[tokio::test]
async fn a_purge_keeps_a_batch_that_is_spelled_out_under_it() {
    let rig = Rig::new().await;
    rig.stage((1..=20).map(|aggregate| event("Noted", aggregate, 1)))
        .await;
    confirm(&rig, rig.store.claim(500).await.unwrap())
        .await
        .unwrap();
    // The purge stops once it has its snapshot, and before it looks at a row.
    rig.db
        .execute(
            "CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NULL; END';
             CREATE TRIGGER pause BEFORE DELETE ON outbox_messages FOR EACH STATEMENT EXECUTE FUNCTION pause()",
        )
        .await;
    let spelling = hold(
        &rig,
        "pg_advisory_xact_lock(7), outbox_spell_out('ledger', 'infinity')",
    )
    .await;
    let store = rig.store.clone();
    let purge = tokio::spawn(async move { store.purge_outbox(Duration::ZERO).await.unwrap() });
    wait_for(1, async || waiting_calls(&rig).await).await;
    spelling.commit().await.unwrap();

    assert_eq!(purge.await.unwrap(), 0);
    assert_eq!(
        rig.db
            .count("outbox_deliveries WHERE status = 'Awaiting'")
            .await,
        20
    );
}
