//! A relay sends what has committed, in order, through lost confirms, slow brokers and crashes.

use std::time::Duration;

use sea_orm::{SqlxPostgresConnector, TransactionTrait};
use shared_kernel::{LinkState, RelayOptions, adapter::ReceiptStore, postgres::PostgresStore};
use test_support::{Link, Proxy, TestDatabase, wait_for, wait_until};

use crate::fixture::{Fixture, HOUR, confirm, event, notes, quick_relay};

#[tokio::test]
async fn a_commit_wakes_the_relay_and_a_rollback_sends_nothing() {
    let fixture = Fixture::new().await;
    let tap = fixture.broker.tap("#").await;
    let mut options = RelayOptions::default();
    options.poll_interval = HOUR;
    let relay = fixture.relay_with(fixture.rabbit(), options);
    wait_for(LinkState::Running, async || relay.status.get().state).await;

    let abandoned = fixture.connection.begin().await.unwrap();
    let events = [event("Noted", 1, 1)];
    fixture.outbox.stage(&abandoned, events).await.unwrap();
    abandoned.rollback().await.unwrap();

    for count in 1..=3 {
        let id = fixture.stage([event("Noted", 2, count as i64)]).await[0];
        let arrivals = tap.first_arrivals(count).await;
        assert_eq!(arrivals[count - 1].body["eventId"], id.to_string());
    }
    fixture.wait_for_statuses(["Processed"; 3]).await;
}

#[tokio::test]
async fn a_transaction_that_commits_long_after_later_ones_is_still_sent() {
    let fixture = Fixture::new().await;
    let late = fixture.connection.begin().await.unwrap();
    let events = [event("Noted", 99, 1)];
    fixture.outbox.stage(&late, events).await.unwrap();
    fixture.stage(notes(600)).await;

    let _relay = fixture.relay();
    fixture.wait_for_processed(600).await;
    late.commit().await.unwrap();
    fixture.wait_for_processed(601).await;
}

#[tokio::test]
async fn relays_side_by_side_keep_each_aggregate_in_order() {
    let fixture = Fixture::new().await;
    let tap = fixture.broker.tap("#").await;
    fixture.stage(notes(1000)).await;

    let mut options = quick_relay();
    options.batch_size = 7;
    for _ in 0..3 {
        fixture.relay_with(fixture.rabbit(), options.clone());
    }
    tap.expect_in_order(1000).await;
}

#[tokio::test]
async fn an_event_whose_confirm_never_comes_fails_without_blame_and_is_sent_again() {
    let fixture = Fixture::new().await;
    let proxy = Proxy::to(&fixture.broker.url).await;
    let tap = fixture.broker.tap("#").await;
    let mut options = quick_relay();
    options.max_attempts = 1;
    let relay = fixture.relay_with(fixture.rabbit_at(&proxy.url), options);
    fixture.stage([event("Unwanted", 1, 1)]).await;
    fixture.wait_for_statuses(["Processed"]).await;

    proxy.set(Link::Deaf);
    let id = fixture.stage([event("Unwanted", 1, 2)]).await[0];
    tap.first_arrivals(2).await;
    proxy.set(Link::Cut);
    fixture.wait_for_statuses(["Processed", "Failed"]).await;
    let row = fixture.row(id).await;
    assert_eq!(row.retry_count, 1, "{row:?}");
    assert!(row.error_message.is_some(), "{row:?}");
    let state = async || relay.status.get().state;
    wait_for(LinkState::BrokerUnavailable, state).await;

    proxy.set(Link::Whole);
    fixture.wait_for_statuses(["Processed"; 2]).await;
    let sent = wait_until("the repeat", async || tap.all(), |sent| sent.len() == 3).await;
    assert_eq!(sent[1].body, sent[2].body);
}

#[tokio::test]
async fn a_slow_batch_is_settled_once_half_its_lease_is_gone() {
    let fixture = Fixture::new().await;
    let proxy = Proxy::to(&fixture.broker.url).await;
    let mut options = RelayOptions::default();
    options.claim_timeout = Duration::from_millis(500);
    // With no poll, nothing takes a claim back, however slow the machine.
    options.poll_interval = HOUR;
    let relay = fixture.relay_with(fixture.rabbit_at(&proxy.url), options);
    wait_for(LinkState::Running, async || relay.status.get().state).await;

    // A confirm takes 60% of the lease.
    proxy.set(Link::Slow(Duration::from_millis(150)));
    let events = (1..=6).map(|version| event("Noted", 1, version));
    fixture.stage(events).await;
    fixture.wait_for_processed(6).await;
    let settles = "(SELECT DISTINCT processed_on_utc FROM outbox_messages) settles";
    assert_eq!(fixture.db.count(settles).await, 6);
}

#[tokio::test]
async fn a_dead_relays_claim_expires_and_is_sent_by_another() {
    let fixture = Fixture::new().await;
    fixture.stage(notes(30)).await;
    assert_eq!(fixture.claim(15).await.messages.len(), 15);

    let tap = fixture.broker.tap("#").await;
    let mut options = quick_relay();
    options.claim_timeout = Duration::from_secs(1);
    let _relay = fixture.relay_with(fixture.rabbit(), options);
    tap.expect_in_order(30).await;
}

#[tokio::test]
async fn a_relay_that_is_stopped_leaves_nothing_in_flight() {
    let fixture = Fixture::new().await;
    fixture.stage(notes(2000)).await;
    let relay = fixture.relay();
    let statuses = async || fixture.statuses().await;
    wait_until("a claim", statuses, |statuses| statuses[0] != "Pending").await;

    relay.stop().await;
    assert_eq!(fixture.db.count("outbox_claims").await, 0);
}

#[tokio::test]
async fn large_events_are_claimed_and_resent_a_few_at_a_time() {
    let fixture = Fixture::new().await;
    let mut events = notes(40);
    for event in &mut events {
        event.data = serde_json::json!("x".repeat(250_000));
    }
    fixture.stage(events).await;

    let mut sizes = Vec::new();
    let may_have_more = async || {
        let claim = fixture.claim(500).await;
        if !claim.messages.is_empty() {
            sizes.push(claim.messages.len());
        }
        confirm(&fixture.store, &claim).await.unblocked || claim.more
    };
    wait_for(false, may_have_more).await;
    assert_eq!(sizes, [9, 9, 9, 9, 4]);

    let resend = "SELECT outbox_resend(array_agg(event_id), 'ledger.events') FROM outbox_messages";
    fixture.db.execute(resend).await;
    let lease = Duration::from_secs(30);
    let resends = fixture.store.claim_resends(500, lease).await.unwrap();
    assert_eq!(resends.len(), 9);
}

#[tokio::test]
async fn a_database_whose_snapshots_would_hide_a_settle_from_a_claim_is_refused() {
    let db = TestDatabase::create().await;
    let name: String = db.column("SELECT current_database()::text").await.remove(0);
    let strict =
        format!("ALTER DATABASE {name} SET default_transaction_isolation = 'repeatable read'");
    db.execute(&strict).await;
    // A pooler would hand out the connection that was opened before the change.
    let end_own_session = sqlx::raw_sql("SELECT pg_terminate_backend(pg_backend_pid())");
    let _ = end_own_session.execute(&db.pool).await;

    let connection = SqlxPostgresConnector::from_sqlx_postgres_pool(TestDatabase::pool_at(&db.url));
    let refusal = PostgresStore::open(&connection).await.unwrap_err();
    assert!(refusal.to_string().contains("read committed"), "{refusal}");
}
