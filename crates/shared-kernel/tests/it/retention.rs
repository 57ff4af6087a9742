use std::time::Duration;

use crate::rig::{Rig, event};

const DAY: Duration = Duration::from_secs(24 * 3600);

#[tokio::test]
async fn only_outbox_rows_that_are_finished_everywhere_are_purged() {
    let rig = Rig::new().await;
    let kept = [
        "Pending",
        "Failed",
        "DeadLettered",
        "Processed/Awaiting",
        "Processed/DeadLettered",
        "Processed/Handled/Awaiting",
    ];
    let purged = [
        "Processed",
        "Discarded",
        "Processed/Handled",
        "Processed/Discarded/Handled",
    ];
    // The event's name is its row's status, and then each consumer's.
    let names = kept.iter().chain(purged.iter().cycle().take(2400));
    rig.stage(
        names
            .zip(1..)
            .map(|(name, aggregate)| event(name, aggregate, 1)),
    )
    .await;
    let recent = rig.stage([event("Processed", 1, 2)]).await[0];
    rig.db
        .execute(&format!(
            "UPDATE outbox_messages SET status = split_part(event_type, '/', 1), occurred_at_utc = now() - interval '9 days';
             UPDATE outbox_messages SET processed_on_utc = now() WHERE event_id = '{recent}';
             INSERT INTO outbox_deliveries (event_id, consumer, status, sequence)
             SELECT event_id, said, said, sequence FROM outbox_messages, unnest((string_to_array(event_type, '/'))[2:]) said"
        ))
        .await;

    let (one, other) = tokio::join!(
        rig.store.purge_outbox(7 * DAY),
        rig.store.purge_outbox(7 * DAY)
    );
    assert_eq!(one.unwrap() + other.unwrap(), 2400);
    let left: Vec<String> = rig
        .db
        .column("SELECT event_type FROM outbox_messages ORDER BY sequence")
        .await;
    assert_eq!(left, [&kept[..], &["Processed"]].concat());
    assert_eq!(rig.db.count("outbox_deliveries").await, 4);
}

#[tokio::test]
async fn the_inbox_keeps_dead_letters_and_what_is_recent() {
    let rig = Rig::new().await;
    rig.db
        .execute(
            "INSERT INTO inbox_messages (event_id, consumer, status, event_type, source_service, body, changed_at_utc)
             SELECT gen_random_uuid(), 'ledger', status, age, 'shop', '', now() - age::interval
             FROM unnest('{Handled,DeadLettered,Discarded}'::text[]) status, unnest('{1 day,31 days}'::text[]) age",
        )
        .await;
    assert_eq!(rig.store.purge_inbox(30 * DAY).await.unwrap(), 2);
    assert_eq!(
        rig.db
            .column::<String>("SELECT status FROM inbox_messages WHERE event_type = '31 days'")
            .await,
        ["DeadLettered"]
    );
}
