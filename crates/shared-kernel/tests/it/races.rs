//! The store's calls, each run into the middle of another.

use std::time::Duration;

use futures_util::future::join_all;
use sea_orm::{ConnectionTrait, DatabaseTransaction, TransactionTrait};
use shared_kernel::adapter::{Claim, OutboxStore, Settled};
use test_support::wait_for;
use tokio::task::JoinHandle;

use crate::fixture::{Fixture, confirm, event, unrelated_notes};

/// Runs a call and leaves it uncommitted, with its locks.
async fn begin_call(fixture: &Fixture, call: &str) -> DatabaseTransaction {
    let transaction = fixture.connection.begin().await.unwrap();
    let sql = format!("SELECT {call}");
    transaction.execute_unprepared(&sql).await.unwrap();
    transaction
}

fn spawn_settle(fixture: &Fixture, claim: Claim) -> JoinHandle<Settled> {
    let store = fixture.store.clone();
    tokio::spawn(async move { confirm(&store, &claim).await })
}

async fn blocked_calls(fixture: &Fixture) -> i64 {
    let blocked = "pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";
    fixture.db.count(blocked).await
}

async fn wait_until_blocked_or_finished(fixture: &Fixture, settle: &JoinHandle<Settled>) {
    let has_stopped = async || settle.is_finished() || blocked_calls(fixture).await == 1;
    wait_for(true, has_stopped).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_event_that_commits_during_a_claim_is_not_left_behind() {
    let fixture = Fixture::new().await;
    let write = async |writer: u128| {
        for number in 0..250 {
            let aggregate = writer * 1000 + number;
            fixture.stage([event("Noted", aggregate, 1)]).await;
        }
    };
    let claim_without_pause = async {
        loop {
            fixture.claim(500).await;
        }
    };
    tokio::select! {
        _ = join_all((1..=8).map(write)) => {}
        () = claim_without_pause => {}
    }

    assert_eq!(fixture.db.count("outbox_messages").await, 2000);
    assert_eq!(fixture.db.count("outbox_messages WHERE parked").await, 0);
}

#[tokio::test]
async fn a_row_that_is_parked_during_a_settle_is_released() {
    let fixture = Fixture::new().await;
    fixture.stage([event("Noted", 1, 1)]).await;
    let first_claim = fixture.claim(500).await;
    let later_ids = fixture.stage([event("Noted", 1, 2)]).await;

    let second_claim = "outbox_claim(gen_random_uuid(), 500, 100000, 16, 0)";
    let parking = begin_call(&fixture, second_claim).await;
    let settle = spawn_settle(&fixture, first_claim);
    wait_until_blocked_or_finished(&fixture, &settle).await;
    parking.commit().await.unwrap();

    assert!(settle.await.unwrap().unblocked);
    let next_rows = fixture.claim(500).await.messages;
    let claimed: Vec<_> = next_rows.iter().map(|row| row.event_id).collect();
    assert_eq!(claimed, later_ids);
}

#[tokio::test]
async fn a_late_settle_does_not_deadlock_with_the_reclaim_of_its_rows() {
    let fixture = Fixture::new().await;
    fixture.stage([event("Noted", 1, 1)]).await;
    let claim = fixture.claim(500).await;

    let lock = begin_call(&fixture, "outbox_lock_unsent(false)").await;
    let store = fixture.store.clone();
    let reclaim = tokio::spawn(async move { store.reclaim(Duration::ZERO).await.unwrap() });
    wait_for(1, async || blocked_calls(&fixture).await).await;
    let settle = spawn_settle(&fixture, claim);
    wait_for(2, async || blocked_calls(&fixture).await).await;
    lock.commit().await.unwrap();

    assert_eq!(reclaim.await.unwrap(), 1);
    assert_eq!(settle.await.unwrap().rows, 0);
    assert_eq!(fixture.statuses().await, ["Pending"]);
}

#[tokio::test]
async fn a_receipt_that_overtakes_the_settle_of_its_batch_is_not_awaited() {
    let fixture = Fixture::new().await;
    let reported = fixture.stage(unrelated_notes(20)).await[3];
    let claim = fixture.claim(500).await;

    let receipt = format!(
        "outbox_record_receipts(
             'ledger', '{{{reported}}}', '{{Handled}}', '{{1}}', ARRAY[now()], '{{NULL}}'
         )"
    );
    let reporting = begin_call(&fixture, &receipt).await;
    let settle = spawn_settle(&fixture, claim);
    wait_until_blocked_or_finished(&fixture, &settle).await;
    reporting.commit().await.unwrap();

    assert_eq!(settle.await.unwrap().rows, 20);
    assert_eq!(fixture.summary().await.awaiting_receipt, 19);
}

#[tokio::test]
async fn a_purge_keeps_a_batch_that_is_spelled_out_under_it() {
    let fixture = Fixture::new().await;
    fixture.stage(unrelated_notes(20)).await;
    confirm(&fixture.store, &fixture.claim(500).await).await;

    // The purge stops once it has its snapshot, and before it looks at a row.
    let pause_purges = "
        CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NULL; END';

        CREATE TRIGGER pause BEFORE DELETE ON outbox_messages
        FOR EACH STATEMENT EXECUTE FUNCTION pause()";
    fixture.db.execute(pause_purges).await;
    let expand = "pg_advisory_xact_lock(7), outbox_expand_awaited('ledger', 'infinity')";
    let expanding = begin_call(&fixture, expand).await;
    let store = fixture.store.clone();
    let purge = tokio::spawn(async move { store.purge_outbox(Duration::ZERO).await.unwrap() });
    wait_for(1, async || blocked_calls(&fixture).await).await;
    expanding.commit().await.unwrap();

    assert_eq!(purge.await.unwrap(), 0);
    let awaited = "outbox_deliveries WHERE status = 'Awaiting'";
    assert_eq!(fixture.db.count(awaited).await, 20);
}
