//! How fast a full queue is handled, up to the producer's storing each receipt.

use std::{sync::Arc, time::Instant};

use anyhow::Result;
use contracts::employee::EmployeeActivated;
use shared_kernel::{CancellationToken, Consumer, Envelope, postgres::PostgresStore};
use system_tests::{ASSET, Replica};

use crate::{
    fixture::{Fixture, wait_until_reported},
    rows::CONSUMER,
    samples::{Measure, Samples},
};

/// A fixture whose events are all in the queue, and the producer that awaits their receipts.
async fn queued(events: u32) -> (Replica, Fixture) {
    let fixture = Fixture::new().await;
    fixture.system.start(ASSET).await.end("TERM").await;
    (fixture.queue(events).await, fixture)
}

async fn rate_until_reported(fixture: &Fixture, events: u32) -> f64 {
    let started = Instant::now();
    wait_until_reported(fixture.db()).await;
    f64::from(events) / started.elapsed().as_secs_f64()
}

pub async fn measure(events: u32, samples: &mut Samples) -> Result<()> {
    {
        let (producer, fixture) = queued(events).await;
        let store = Arc::new(PostgresStore::open(&fixture.connection(ASSET)).await?);
        let stop = CancellationToken::new();
        let consumer = Consumer::new(CONSUMER, store, fixture.broker()?);
        let consumer = consumer.on("employee", |_, _: Envelope<EmployeeActivated>| async {
            Ok(())
        });
        let consuming = tokio::spawn(consumer.run(stop.clone()));
        samples.add(
            Measure::ConsumeByKernel,
            rate_until_reported(&fixture, events).await,
        );
        samples.add(Measure::PeakMemory, producer.peak_mebibytes());
        stop.cancel();
        consuming.await?;
    }
    let (_producer, fixture) = queued(events).await;
    let consumer = fixture.system.spawn(ASSET);
    samples.add(
        Measure::ConsumeByService,
        rate_until_reported(&fixture, events).await,
    );
    samples.add(Measure::PeakMemory, consumer.peak_mebibytes());
    Ok(())
}
