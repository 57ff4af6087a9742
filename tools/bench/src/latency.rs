//! From a commit's return to the consumer's receiving the message. All is in this process, so there
//! is one clock.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use sea_orm::TransactionTrait;
use shared_kernel::{
    CancellationToken, Envelope, Outbox, Relay,
    adapter::{Broker, Message},
    postgres::PostgresStore,
};
use system_tests::{EMPLOYEE, Person, id};
use uuid::Uuid;

use crate::{
    baselines::{Publisher, confirmed},
    fixture::Fixture,
    rows::{CONSUMER, EVENT_TYPE},
    samples::{Measure, Route, Samples, percentile},
};

const PACE: Duration = Duration::from_millis(5);
const WARM_UP: usize = 200;
const EVENTS: usize = WARM_UP + 1500;

/// Each event's milliseconds. `send` gives what `key` reads from its message, and the instant from
/// which its time counts.
async fn times(
    fixture: &Fixture,
    key: fn(&Message) -> Option<Uuid>,
    send: impl AsyncFn() -> Result<(Uuid, Instant)>,
) -> Result<Vec<f64>> {
    let mut subscription = fixture
        .broker()?
        .subscribe(&Publisher::queue(), 512)
        .await?;
    let receiving = tokio::spawn(async move {
        let mut arrivals = HashMap::new();
        while arrivals.len() < EVENTS {
            let delivery = subscription.next().await?;
            let now = Instant::now();
            arrivals.extend(key(&delivery.message).map(|key| (key, now)));
            subscription.ack(&[delivery.tag]).await?;
        }
        subscription.close().await;
        anyhow::Ok(arrivals)
    });
    let mut ticks = tokio::time::interval(PACE);
    let mut departures = Vec::new();
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
    for _ in 0..EVENTS {
        ticks.tick().await;
        departures.push(send().await?);
    }
    let arrivals = tokio::time::timeout(Duration::from_secs(60), receiving).await???;
    let milliseconds =
        |(key, left): &(Uuid, Instant)| (arrivals[key] - *left).as_secs_f64() * 1000.0;
    Ok(departures[WARM_UP..].iter().map(milliseconds).collect())
}

async fn pace(
    fixture: &Fixture,
    route: Route,
    samples: &mut Samples,
    send: impl AsyncFn(Uuid) -> Result<Instant>,
) -> Result<()> {
    let send_one = async || {
        let event_id = Uuid::now_v7();
        Ok((event_id, send(event_id).await?))
    };
    // A service that ran here before may have left a marker in the queue.
    let times = times(
        fixture,
        |message| (message.kind == EVENT_TYPE).then_some(message.id),
        send_one,
    )
    .await?;
    for rank in [50, 99] {
        samples.add(Measure::Latency(route, rank), percentile(&times, rank));
    }
    Ok(())
}

/// The median for a program whose commits cannot be seen from here. It counts from the answer,
/// which follows at once.
pub async fn of_the_service(fixture: &Fixture) -> Result<f64> {
    fixture.vacuum_and_checkpoint().await;
    let service = fixture.system.start(EMPLOYEE).await;
    let create = async || {
        let path = service.create("employees", Person::body()).await;
        Ok((id(&path).parse()?, Instant::now()))
    };
    let employee = |message: &Message| {
        let event: Envelope = serde_json::from_slice(&message.body).ok()?;
        Some(event.aggregate_id)
    };
    Ok(percentile(&times(fixture, employee, create).await?, 50))
}

async fn through_outbox(
    fixture: &Fixture,
    event: &Envelope,
    route: Route,
    samples: &mut Samples,
) -> Result<()> {
    let db = fixture.connection(EMPLOYEE);
    let outbox = Outbox::new("employee-service")
        .topic("employee")
        .consumer(CONSUMER, Publisher::queue().bindings);
    let store = Arc::new(PostgresStore::open(&db).await?);
    let stop = CancellationToken::new();
    fixture.vacuum_and_checkpoint().await;
    let relay = tokio::spawn(Relay::new(&outbox, store, fixture.broker()?).run(stop.clone()));
    pace(fixture, route, samples, async |event_id| {
        let transaction = db.begin().await?;
        let mut event = event.clone();
        event.event_id = event_id;
        event.aggregate_id = event_id;
        outbox.stage(&transaction, [event]).await?;
        transaction.commit().await?;
        let committed = Instant::now();
        outbox.wake();
        Ok(committed)
    })
    .await?;
    stop.cancel();
    Ok(relay.await?)
}

pub async fn measure(events: u32, samples: &mut Samples) -> Result<()> {
    let fixture = Fixture::new().await;
    fixture.stage(1, "n", "Processed").await;
    let body: String = fixture
        .db()
        .column("SELECT payload_json::text FROM outbox_messages")
        .await
        .remove(0);
    let event = serde_json::from_str(&body)?;
    let publisher = Publisher::connect(&fixture).await?;
    fixture.vacuum_and_checkpoint().await;
    pace(&fixture, Route::Direct, samples, async |event_id| {
        let started = Instant::now();
        confirmed(publisher.publish(event_id, &body).await?).await?;
        Ok(started)
    })
    .await?;
    through_outbox(&Fixture::new().await, &event, Route::Outbox, samples).await?;

    let blocked = Fixture::new().await;
    blocked.block(events / 2).await;
    through_outbox(&blocked, &event, Route::PastDeadLetter, samples).await
}
