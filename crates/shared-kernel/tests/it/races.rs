//! The store's calls, each run into the middle of another.

use std::time::Duration;

use sea_orm::{ConnectionTrait, DatabaseTransaction, TransactionTrait};
use shared_kernel::adapter::{Claim, OutboxStore, Settled, Settlement};
use test_support::wait_for;
use tokio::task::JoinHandle;

use crate::rig::{Rig, event};

/// Runs a call and leaves it uncommitted, with its locks.
async fn hold(rig: &Rig, call: &str) -> DatabaseTransaction {
    let transaction = rig.connection.begin().await.unwrap();
    transaction.execute_unprepared(&format!("SELECT {call}")).await.unwrap();
    transaction
}

fn confirm(rig: &Rig, claim: Claim) -> JoinHandle<Settled> {
    let mut settlement = Settlement::default();
    settlement.confirmed = claim.messages.iter().map(|row| row.id).collect();
    let store = rig.store.clone();
    tokio::spawn(async move { store.settle(claim.id, &settlement).await.unwrap() })
}

async fn waiting_calls(rig: &Rig) -> i64 {
    rig.db.count("pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'").await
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
    wait_for(true, async || settle.is_finished() || waiting_calls(&rig).await == 1).await;
    parking.commit().await.unwrap();

    assert!(settle.await.unwrap().unblocked);
    let next = rig.store.claim(500).await.unwrap();
    assert_eq!(next.messages.iter().map(|row| row.event_id).collect::<Vec<_>>(), second);
}

#[tokio::test]
async fn a_late_settle_does_not_deadlock_with_the_reclaim_of_its_rows() {
    let rig = Rig::new().await;
    rig.stage([event("Noted", 1, 1)]).await;
    let claim = rig.store.claim(500).await.unwrap();
    let turn = hold(&rig, "outbox_lock(false)").await;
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
