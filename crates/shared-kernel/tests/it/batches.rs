//! The database keeps a claim, and what a large batch is owed, in one row each. That must not show
//! in anything that the store answers.

use std::time::Duration;

use chrono::Utc;
use shared_kernel::{
    adapter::{DeliveryStatus, Receipt, ReceiptStore},
    postgres::{Filter, OutboxStatus},
};
use uuid::Uuid;

use crate::fixture::{Fixture, confirm, event, unrelated_notes};

/// Stages and confirms one batch, and gives its events' ids.
async fn send_batch(fixture: &Fixture, count: i64) -> Vec<Uuid> {
    let ids = fixture.stage(unrelated_notes(count as u128)).await;
    let claim = fixture.claim(500).await;
    assert_eq!(confirm(&fixture.store, &claim).await.rows, count as u64);
    ids
}

async fn report_handled(fixture: &Fixture, consumer: &str, ids: &[Uuid]) {
    let mut receipts = Vec::new();
    for &id in ids {
        let mut receipt = Receipt::default();
        receipt.event_id = id;
        receipt.status = DeliveryStatus::Handled;
        receipt.revision = 1;
        receipt.at_utc = Utc::now();
        receipts.push(receipt);
    }
    fixture
        .store
        .record_receipts(consumer, &receipts)
        .await
        .unwrap();
}

/// The events that a search finds, oldest first.
async fn search(fixture: &Fixture, filter: &Filter) -> Vec<Uuid> {
    let store = &fixture.store;
    let page = store.outbox_messages(filter, None, 500).await.unwrap();
    let count = store.count_outbox_messages(filter).await.unwrap();
    assert_eq!(count, page.items.len() as u64);

    let in_inbox = store.inbox_messages("ledger", filter, None, 500).await;
    assert!(in_inbox.unwrap().items.is_empty());
    page.items.iter().rev().map(|row| row.event_id).collect()
}

#[tokio::test]
async fn a_claim_writes_to_none_of_its_rows_and_they_show_as_processing() {
    let fixture = Fixture::new().await;
    let events = [
        event("Noted", 1, 1),
        event("Noted", 1, 2),
        event("Noted", 2, 1),
    ];
    let ids = fixture.stage(events).await;

    let locations = "
        SELECT ctid::text
        FROM outbox_messages
        ORDER BY sequence";
    let before: Vec<String> = fixture.db.column(locations).await;
    let claim = fixture.claim(2).await;
    assert_eq!(fixture.db.column::<String>(locations).await, before);

    let row = fixture.row(ids[1]).await;
    assert_eq!(row.status, OutboxStatus::Processing);
    assert_eq!(row.claim_id, Some(claim.id));
    assert_eq!(row.blocked_by, None);
    assert!(row.processing_started_at.is_some());

    let mut filter = Filter::default();
    filter.status = Some("Processing".into());
    assert_eq!(search(&fixture, &filter).await, ids[..2]);
    filter.status = Some("Pending".into());
    assert_eq!(search(&fixture, &filter).await, ids[2..]);

    let counts = fixture.summary().await.counts;
    assert_eq!(counts.processing, 2);
    assert_eq!(counts.pending, 1);
}

#[tokio::test]
async fn a_batch_of_any_size_is_awaited_and_kept_until_each_consumer_has_reported() {
    for (count, rows_while_awaited) in [(15, 30), (16, 0), (200, 0)] {
        let mut fixture = Fixture::new().await;
        fixture.add_consumer("wide", "shop.Noted");
        let ids = send_batch(&fixture, count).await;
        assert_eq!(
            fixture.db.count("outbox_deliveries").await,
            rows_while_awaited
        );

        report_handled(&fixture, "ledger", &ids[..10]).await;
        report_handled(&fixture, "wide", &ids[4..]).await;
        report_handled(&fixture, "wide", &ids[4..]).await;

        let backlogs = fixture.summary().await.consumers;
        let owed: Vec<_> = backlogs
            .iter()
            .map(|backlog| (&*backlog.consumer, backlog.awaiting, backlog.overdue))
            .collect();
        assert_eq!(owed, [("ledger", count - 10, count - 10), ("wide", 4, 4)]);

        let mut filter = Filter::default();
        filter.awaiting_receipt = Some(true);
        assert_eq!(
            search(&fixture, &filter).await,
            [&ids[..4], &ids[10..]].concat()
        );
        filter.awaiting_receipt = Some(false);
        assert_eq!(search(&fixture, &filter).await, ids[4..10]);

        let deliveries = fixture.row(ids[0]).await.deliveries;
        let shown: Vec<_> = deliveries.iter().map(|delivery| delivery.status).collect();
        assert_eq!(shown, [DeliveryStatus::Handled, DeliveryStatus::Awaiting]);
        assert_eq!(fixture.purge_outbox().await, 6);

        report_handled(&fixture, "ledger", &ids).await;
        report_handled(&fixture, "wide", &ids).await;
        assert_eq!(fixture.db.count("outbox_awaited").await, 0);
        assert_eq!(fixture.purge_outbox().await, count - 6);
    }
}

#[tokio::test]
async fn lost_batches_of_all_sizes_are_sent_again_oldest_first() {
    let fixture = Fixture::new().await;
    let store = &fixture.store;
    let mut ids = Vec::new();
    for count in [20; 10].into_iter().chain([3, 20, 3]) {
        ids.extend(send_batch(&fixture, count).await);
    }
    let reported = ids.remove(30);
    report_handled(&fixture, "ledger", &[reported]).await;
    let owes = "SELECT outbox_owes('ledger', (
        SELECT min(sent_at_utc)
        FROM outbox_deliveries
    ))";
    assert_eq!(fixture.db.column::<bool>(owes).await, [true]);

    let markers = store.due_markers(&["ledger".into()], Duration::ZERO).await;
    let cutoff = markers.unwrap()[0].cutoff;
    store.marker_answered("ledger", cutoff).await.unwrap();

    let lease = Duration::from_secs(60);
    let mut resent = Vec::new();
    loop {
        let resends = store.claim_resends(500, lease).await.unwrap();
        if resends.is_empty() {
            break;
        }
        resent.extend(resends.iter().map(|resend| resend.message.event_id));
        let resend_ids: Vec<_> = resends.iter().map(|resend| resend.resend_id).collect();
        store.finish_resends(&resend_ids).await.unwrap();
    }
    assert_eq!(resent, ids);
}
