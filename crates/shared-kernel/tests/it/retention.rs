//! What a purge deletes, and what it keeps.

use std::time::Duration;

use crate::fixture::{Fixture, event};

const DAY: Duration = Duration::from_secs(24 * 3600);

#[tokio::test]
async fn only_outbox_rows_that_are_finished_everywhere_are_purged() {
    let fixture = Fixture::new().await;
    // An event's name is its row's status, and then each consumer's.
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
    let names = kept.iter().chain(purged.iter().cycle().take(2400));
    let events = names
        .zip(1..)
        .map(|(name, aggregate)| event(name, aggregate, 1));
    fixture.stage(events).await;
    let recent = fixture.stage([event("Processed", 1, 2)]).await[0];

    let apply_the_names = format!(
        "UPDATE outbox_messages
         SET status = split_part(event_type, '/', 1), occurred_at_utc = now() - interval '9 days';

         UPDATE outbox_messages
         SET processed_on_utc = now()
         WHERE event_id = '{recent}';

         INSERT INTO outbox_deliveries (event_id, consumer, status, sequence)
         SELECT event_id, reported, reported, sequence
         FROM outbox_messages, unnest((string_to_array(event_type, '/'))[2:]) reported"
    );
    fixture.db.execute(&apply_the_names).await;

    let purge = async || fixture.store.purge_outbox(7 * DAY).await.unwrap();
    let (first, second) = tokio::join!(purge(), purge());
    assert_eq!(first + second, 2400);

    let remaining_names = "
        SELECT event_type
        FROM outbox_messages
        ORDER BY sequence";
    let remaining: Vec<String> = fixture.db.column(remaining_names).await;
    assert_eq!(remaining, [&kept[..], &["Processed"]].concat());
    assert_eq!(fixture.db.count("outbox_deliveries").await, 4);
}

#[tokio::test]
async fn the_inbox_keeps_dead_letters_and_what_is_recent() {
    let fixture = Fixture::new().await;
    let each_status_at_each_age = "
        INSERT INTO inbox_messages (
            event_id, consumer, status, event_type, source_service, body, changed_at_utc
        )
        SELECT gen_random_uuid(), 'ledger', status, age, 'shop', '', now() - age::interval
        FROM unnest('{Handled,DeadLettered,Discarded}'::text[]) status,
            unnest('{1 day,31 days}'::text[]) age";
    fixture.db.execute(each_status_at_each_age).await;

    assert_eq!(fixture.store.purge_inbox(30 * DAY).await.unwrap(), 2);
    let old_statuses = "
        SELECT status
        FROM inbox_messages
        WHERE event_type = '31 days'";
    let kept: Vec<String> = fixture.db.column(old_statuses).await;
    assert_eq!(kept, ["DeadLettered"]);
}
