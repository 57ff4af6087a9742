//! How fast the employee service, with its default settings, empties an outbox that is already
//! full.

use anyhow::Result;
use chrono::Utc;
use futures_util::future::join_all;
use system_tests::EMPLOYEE;

use crate::{
    fixture::{Fixture, rate, wait_for_none},
    rows,
    samples::{Measure, Samples},
};

/// Runs relays until the event with this number is Processed.
async fn drain(
    fixture: &Fixture,
    last: u32,
    replicas: usize,
    measure: Measure,
    samples: &mut Samples,
) {
    fixture.vacuum_and_checkpoint().await;
    let started = Utc::now().to_rfc3339();
    let mut relays =
        join_all((0..replicas).map(|_| fixture.system.spawn_another(EMPLOYEE).ready())).await;
    let event_id = rows::rising_id(&last.to_string(), 2);
    wait_for_none(
        fixture.db(),
        &format!("outbox_messages WHERE event_id = {event_id} AND processed_on_utc IS NULL"),
    )
    .await;
    samples.add(Measure::PeakMemory, relays[0].peak_mebibytes());
    join_all(relays.iter_mut().map(|relay| relay.end("TERM"))).await;
    let sent = format!("outbox_messages WHERE processed_on_utc > '{started}'");
    samples.add(measure, rate(fixture.db(), "processed_on_utc", &sent).await);
}

pub async fn fill_and_drain(
    fixture: &Fixture,
    events: u32,
    aggregate: &str,
    measure: Measure,
    samples: &mut Samples,
) {
    let last = fixture.stage(events, aggregate, "Pending").await + events - 1;
    let replicas = if let Measure::DrainByReplicas(replicas) = measure {
        replicas
    } else {
        1
    };
    drain(fixture, last, replicas, measure, samples).await;
}

pub async fn plain(events: u32, samples: &mut Samples) {
    fill_and_drain(&Fixture::new().await, events, "n", Measure::Drain, samples).await;
}

pub async fn shapes(events: u32, samples: &mut Samples) -> Result<()> {
    for (events, aggregate, measure) in [
        (events, "n / 10", Measure::DrainOfRuns),
        (events / 50, "1", Measure::DrainOfHotAggregate),
        (events, "n", Measure::DrainByReplicas(2)),
        (events, "n", Measure::DrainByReplicas(4)),
    ] {
        fill_and_drain(&Fixture::new().await, events, aggregate, measure, samples).await;
    }

    let blocked = Fixture::new().await;
    blocked.block(events / 2).await;
    fill_and_drain(&blocked, events, "n", Measure::DrainPastDeadLetter, samples).await;
    drop(blocked);

    let fixture = Fixture::new().await;
    let mut open = fixture
        .db()
        .pool
        .begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ")
        .await?;
    sqlx::raw_sql("SELECT pg_current_xact_id()")
        .execute(&mut *open)
        .await?;
    fill_and_drain(
        &fixture,
        events,
        "n",
        Measure::DrainWithOpenTransaction,
        samples,
    )
    .await;
    Ok(open.rollback().await?)
}

/// Filling these takes minutes, so all rounds share them.
pub struct LargeTables {
    pub history: Fixture,
    backlog: Fixture,
}

impl LargeTables {
    pub async fn fill(events: u32, rounds: usize) -> Self {
        let size = events * 10;
        eprintln!("Filling tables with {size} rows");
        let history = Fixture::new().await;
        let backlog = Fixture::new().await;
        let filling_history = async {
            history.stage(size, "n", "Processed").await;
            history
                .db()
                .execute(&rows::employees(&format!("generate_series(1, {size})")))
                .await;
            history.vacuum_and_checkpoint().await;
        };
        // So many that the last round still starts with the full backlog.
        tokio::join!(
            filling_history,
            backlog.stage(size + events * (rounds as u32 - 1), "n", "Pending")
        );
        backlog.vacuum_and_checkpoint().await;
        Self { history, backlog }
    }

    pub async fn drain(&self, events: u32, samples: &mut Samples) -> Result<()> {
        fill_and_drain(
            &self.history,
            events,
            "n",
            Measure::DrainWithHistory,
            samples,
        )
        .await;
        // This acts as if the consumer had kept up. Otherwise the next round would measure a table
        // of missing receipts.
        let handled = "
            TRUNCATE outbox_awaited;
            UPDATE outbox_deliveries SET status = 'Handled' WHERE status = 'Awaiting'";
        self.history.db().execute(handled).await;
        self.history.system.broker.empty().await?;
        self.history.vacuum_and_checkpoint().await;

        let sent = self
            .backlog
            .db()
            .count("outbox_messages WHERE status = 'Processed'")
            .await;
        drain(
            &self.backlog,
            u32::try_from(sent)? + events,
            1,
            Measure::DrainOfBacklog,
            samples,
        )
        .await;
        self.backlog.vacuum_and_checkpoint().await;
        self.backlog.system.broker.empty().await
    }
}
