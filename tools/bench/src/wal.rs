//! What the producer's database writes for one event. The consumers keep their inboxes in memory,
//! so that they write nothing.

use std::sync::Arc;

use anyhow::Result;
use contracts::employee::EmployeeUpdated;
use shared_kernel::{CancellationToken, Consumer, Envelope, Event, memory::MemoryStore};
use system_tests::EMPLOYEE;

use crate::{
    fixture::{Fixture, wait_until_reported},
    rows,
};

const CONSUMERS: [&str; 2] = ["asset-service", "recruitment-service"];

/// From staging until both receipts are stored, with no checkpoint between.
pub async fn bytes_for_an_event(fixture: &Fixture, events: u32) -> Result<f64> {
    let db = fixture.db();
    let stop = CancellationToken::new();
    let _consuming = stop.clone().drop_guard();
    for name in CONSUMERS {
        let consumer = Consumer::new(name, Arc::new(MemoryStore::default()), fixture.broker()?);
        tokio::spawn(
            consumer
                .on("employee", |_, _: Envelope<EmployeeUpdated>| async {
                    Ok(())
                })
                .run(stop.clone()),
        );
    }
    let _producer = fixture.system.start(EMPLOYEE).await;
    fixture.vacuum_and_checkpoint().await;
    let position = async || {
        db.column::<f64>("SELECT (pg_current_wal_insert_lsn() - '0/0')::float8")
            .await[0]
    };
    let before = position().await;
    let source = format!("generate_series(1, {events})");
    db.execute(&rows::events_of(
        EmployeeUpdated::NAME,
        &CONSUMERS,
        &source,
        "n",
        "Pending",
    ))
    .await;
    wait_until_reported(db).await;
    let written = position().await - before;
    assert_eq!(
        db.count("outbox_deliveries WHERE status = 'Handled'").await,
        2 * i64::from(events)
    );
    Ok(written / f64::from(events))
}
