//! How fast a full queue is handled, up to the producer's storing each receipt.

use std::{sync::Arc, time::Instant};

use anyhow::Result;
use contracts::employee::EmployeeActivated;
use shared_kernel::{CancellationToken, Consumer, Envelope, postgres::PostgresStore};
use system_tests::{ASSET, Replica};

use crate::{
    report::{Measure, Samples},
    rows::CONSUMER,
    site::{Site, wait_until_reported},
};

/// A site whose events are all in the queue, and the producer that awaits their receipts.
async fn queued(events: u32) -> (Replica, Site) {
    let site = Site::new().await;
    site.system.start(ASSET).await.end("TERM").await;
    (site.queue(events).await, site)
}

async fn rate_until_reported(site: &Site, events: u32) -> f64 {
    let started = Instant::now();
    wait_until_reported(site.db()).await;
    f64::from(events) / started.elapsed().as_secs_f64()
}

pub async fn measure(events: u32, samples: &mut Samples) -> Result<()> {
    {
        let (producer, site) = queued(events).await;
        let store = Arc::new(PostgresStore::open(&site.connection(ASSET)).await?);
        let stop = CancellationToken::new();
        let consumer = Consumer::new(CONSUMER, store, site.broker()?);
        let consumer = consumer.on("employee", |_, _: Envelope<EmployeeActivated>| async {
            Ok(())
        });
        let consuming = tokio::spawn(consumer.run(stop.clone()));
        samples.add(
            Measure::ConsumeByKernel,
            rate_until_reported(&site, events).await,
        );
        samples.add(Measure::PeakMemory, producer.peak_mebibytes());
        stop.cancel();
        consuming.await?;
    }
    let (_producer, site) = queued(events).await;
    let consumer = site.system.spawn(ASSET);
    samples.add(
        Measure::ConsumeByService,
        rate_until_reported(&site, events).await,
    );
    samples.add(Measure::PeakMemory, consumer.peak_mebibytes());
    Ok(())
}
