//! A claim, and what a large batch is owed, are each one row. Nobody but the database can tell.

use std::time::Duration;

use chrono::Utc;
use shared_kernel::{
    adapter::{DeliveryStatus, OutboxStore, Receipt, ReceiptStore},
    postgres::{Filter, OutboxStatus},
};
use uuid::Uuid;

use crate::rig::{Rig, confirming, event};

async fn send(rig: &Rig, count: u128) -> Vec<Uuid> {
    let ids = rig
        .stage((1..=count).map(|aggregate| event("Noted", aggregate, 1)))
        .await;
    let claim = rig.store.claim(500).await.unwrap();
    assert_eq!(
        rig.store
            .settle(claim.id, &confirming(&claim))
            .await
            .unwrap()
            .rows,
        count as u64
    );
    ids
}

async fn report(rig: &Rig, consumer: &str, ids: &[Uuid]) {
    let handled = |id: &Uuid| {
        let mut receipt = Receipt::default();
        (
            receipt.event_id,
            receipt.status,
            receipt.revision,
            receipt.at_utc,
        ) = (*id, DeliveryStatus::Handled, 1, Utc::now());
        receipt
    };
    rig.store
        .record_receipts(consumer, &Vec::from_iter(ids.iter().map(handled)))
        .await
        .unwrap();
}

/// Oldest first.
async fn listed(rig: &Rig, choose: impl FnOnce(&mut Filter)) -> Vec<Uuid> {
    let mut filter = Filter::default();
    choose(&mut filter);
    let rows = rig
        .store
        .outbox_messages(&filter, None, 500)
        .await
        .unwrap()
        .items;
    assert_eq!(
        rig.store.count_outbox_messages(&filter).await.unwrap(),
        rows.len() as u64
    );
    assert!(
        rig.store
            .inbox_messages("ledger", &filter, None, 500)
            .await
            .unwrap()
            .items
            .is_empty()
    );
    rows.iter().rev().map(|row| row.event_id).collect()
}

#[tokio::test]
async fn a_claim_writes_to_none_of_its_rows_and_they_show_as_processing() {
    let rig = Rig::new().await;
    let ids = rig
        .stage([
            event("Noted", 1, 1),
            event("Noted", 1, 2),
            event("Noted", 2, 1),
        ])
        .await;
    let places = async || {
        rig.db
            .column::<String>("SELECT ctid::text FROM outbox_messages ORDER BY sequence")
            .await
    };
    let before = places().await;
    let claim = rig.store.claim(2).await.unwrap();
    assert_eq!(places().await, before);

    let row = rig.row(ids[1]).await;
    assert_eq!(
        (row.status, row.claim_id, row.blocked_by),
        (OutboxStatus::Processing, Some(claim.id), None)
    );
    assert!(row.processing_started_at.is_some());
    assert_eq!(
        listed(&rig, |filter| filter.status = Some("Processing".into())).await,
        ids[..2]
    );
    assert_eq!(
        listed(&rig, |filter| filter.status = Some("Pending".into())).await,
        ids[2..]
    );
    let counts = rig
        .store
        .outbox_summary(Duration::ZERO)
        .await
        .unwrap()
        .counts;
    assert_eq!((counts.processing, counts.pending), (2, 1));
}

#[tokio::test]
async fn a_batch_of_any_size_is_awaited_and_kept_until_each_consumer_has_reported() {
    for (count, rows_while_awaited) in [(15, 30), (16, 0), (200, 0)] {
        let mut rig = Rig::new().await;
        rig.outbox = rig.outbox.clone().consumer("wide", ["shop.Noted"]);
        let ids = send(&rig, count).await;
        assert_eq!(rig.db.count("outbox_deliveries").await, rows_while_awaited);
        report(&rig, "ledger", &ids[..10]).await;
        report(&rig, "wide", &ids[4..]).await;
        report(&rig, "wide", &ids[4..]).await;

        let summary = rig.store.outbox_summary(Duration::ZERO).await.unwrap();
        let owed = Vec::from_iter(
            summary
                .consumers
                .iter()
                .map(|owing| (&*owing.consumer, owing.awaiting, owing.overdue)),
        );
        assert_eq!(
            owed,
            [
                ("ledger", count as i64 - 10, count as i64 - 10),
                ("wide", 4, 4)
            ]
        );
        assert_eq!(
            listed(&rig, |filter| filter.awaiting_receipt = Some(true)).await,
            [&ids[..4], &ids[10..]].concat()
        );
        assert_eq!(
            listed(&rig, |filter| filter.awaiting_receipt = Some(false)).await,
            ids[4..10]
        );
        let shown = Vec::from_iter(
            rig.row(ids[0])
                .await
                .deliveries
                .iter()
                .map(|delivery| delivery.status),
        );
        assert_eq!(shown, [DeliveryStatus::Handled, DeliveryStatus::Awaiting]);

        assert_eq!(rig.store.purge_outbox(Duration::ZERO).await.unwrap(), 6);
        report(&rig, "ledger", &ids).await;
        report(&rig, "wide", &ids).await;
        assert_eq!(rig.db.count("outbox_awaited").await, 0);
        assert_eq!(
            rig.store.purge_outbox(Duration::ZERO).await.unwrap(),
            count as i64 - 6
        );
    }
}

#[tokio::test]
async fn lost_batches_of_all_sizes_are_sent_again_oldest_first() {
    let rig = Rig::new().await;
    let mut ids = Vec::new();
    for count in [20; 10].into_iter().chain([3, 20, 3]) {
        ids.extend(send(&rig, count).await);
    }
    report(&rig, "ledger", &[ids.remove(30)]).await;
    let healing = "SELECT outbox_owes('ledger', (SELECT min(sent_at_utc) FROM outbox_deliveries))";
    assert_eq!(rig.db.column::<bool>(healing).await, [true]);
    let marker = rig
        .store
        .due_markers(&["ledger".into()], Duration::ZERO)
        .await
        .unwrap()
        .remove(0);
    rig.store
        .marker_answered("ledger", marker.cutoff)
        .await
        .unwrap();

    let mut resent = Vec::new();
    while let resends = rig
        .store
        .claim_resends(500, Duration::from_secs(60))
        .await
        .unwrap()
        && !resends.is_empty()
    {
        resent.extend(resends.iter().map(|resend| resend.message.event_id));
        rig.store
            .finish_resends(&Vec::from_iter(
                resends.iter().map(|resend| resend.resend_id),
            ))
            .await
            .unwrap();
    }
    assert_eq!(resent, ids);
}
