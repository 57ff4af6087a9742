//! The rules for receipts, markers and resends.

use std::time::Duration;

use chrono::Utc;
use uuid::Uuid;

use super::outbox_fixture::{Fixture, HOUR, Store};
use crate::receipt::{DeliveryStatus, Receipt};

const CONSUMER: &str = "reader";

pub(super) async fn check_receipts(store: &impl Store) {
    let outbox = Fixture::with_consumer(store, CONSUMER);
    let consumers = [CONSUMER.to_owned()];
    let due_markers = async |overdue_after| {
        store
            .due_markers(&consumers, overdue_after)
            .await
            .expect("markers")
    };
    let claim_resends = async || store.claim_resends(10, HOUR).await.expect("resends");

    // The first and the third of four events are reported.
    let ids = outbox.stage(&[8, 9, 10, 11]).await;
    let claim = outbox.claim(10, &ids, "claim").await;
    let early_and_unknown = [handled(ids[0]), handled(Uuid::now_v7())];
    store
        .record_receipts(CONSUMER, &early_and_unknown)
        .await
        .expect("an early receipt");
    outbox.confirm(&claim).await;
    let repeated = [handled(ids[2]), handled(ids[2])];
    store
        .record_receipts(CONSUMER, &repeated)
        .await
        .expect("a repeated receipt");
    assert!(due_markers(HOUR).await.is_empty(), "nothing is overdue yet");

    let markers = due_markers(Duration::ZERO).await;
    assert_eq!(markers.len(), 1, "an overdue consumer is asked");
    assert!(
        claim_resends().await.is_empty(),
        "nothing is resent before it answers"
    );

    let behind_the_marker = outbox.stage(&[12]).await;
    outbox.send(&behind_the_marker, "claim").await;
    store
        .marker_answered(CONSUMER, markers[0].cutoff)
        .await
        .expect("answer");
    let resends = claim_resends().await;
    let resent: Vec<_> = resends
        .iter()
        .map(|resend| (resend.message.event_id, resend.queue.as_str()))
        .collect();
    assert_eq!(
        resent,
        [(ids[1], "reader.events"), (ids[3], "reader.events")],
        "what was ahead of the marker and unreported is resent, oldest first"
    );
    assert!(claim_resends().await.is_empty(), "resends are leased");

    let resend_ids = [resends[0].resend_id, resends[1].resend_id];
    store.finish_resends(&resend_ids).await.expect("finish");
    assert!(
        claim_resends().await.is_empty(),
        "one answer causes one resend"
    );
}

fn handled(event_id: Uuid) -> Receipt {
    Receipt {
        event_id,
        status: DeliveryStatus::Handled,
        revision: 1,
        at_utc: Utc::now(),
        error: None,
    }
}
