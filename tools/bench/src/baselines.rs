//! What the figures are compared with: the broker with no outbox, a simple relay, and the database
//! with no service.

use std::{collections::VecDeque, path::Path, process::Command, time::Instant};

use anyhow::{Context, Result, ensure};
use chrono::Utc;
use lapin::{
    BasicProperties, Channel, Connection, ConnectionProperties, PublisherConfirm,
    options::{BasicPublishOptions, ConfirmSelectOptions},
    types::{AMQPValue, FieldTable},
};
use shared_kernel::adapter::{Broker, Queue};
use uuid::Uuid;

use crate::{
    fixture::Fixture,
    rows::{CONSUMER, EVENT_TYPE},
    samples::{Measure, Samples},
};

/// As the relay has them: its batch, and how many events it leaves unconfirmed.
const BATCH: usize = 500;
const UNCONFIRMED: usize = 4 * BATCH;
const SIMPLE_RELAY_EVENTS: usize = 3000;
const SIMPLE_RELAY_BATCH: usize = 50;
pub const CLIENTS: usize = 32;
pub const LOAD_SECONDS: u64 = 8;

/// A confirming channel, with nothing of the kernel between it and the broker.
pub struct Publisher {
    channel: Channel,
    exchange: String,
    _connection: Connection,
}

impl Publisher {
    pub fn queue() -> Queue {
        Queue::events(CONSUMER, vec![format!("employee.{EVENT_TYPE}")])
    }

    pub async fn connect(fixture: &Fixture) -> Result<Self> {
        fixture.broker()?.declare(&[Self::queue()]).await?;
        let connection =
            Connection::connect(&fixture.system.broker.url, ConnectionProperties::default())
                .await?;
        let channel = connection.create_channel().await?;
        channel
            .confirm_select(ConfirmSelectOptions::default())
            .await?;
        Ok(Self {
            channel,
            exchange: format!("{}staff.events", fixture.system.broker.prefix),
            _connection: connection,
        })
    }

    /// Sends the properties and headers that the relay would.
    pub async fn publish(&self, event_id: Uuid, body: &str) -> Result<PublisherConfirm> {
        let mut headers = FieldTable::default();
        headers.insert("tenant-id".into(), AMQPValue::LongLongInt(1));
        headers.insert("schema-version".into(), AMQPValue::LongLongInt(1));
        headers.insert("user-id".into(), AMQPValue::LongString("hr-desk".into()));
        let properties = BasicProperties::default()
            .with_delivery_mode(2)
            .with_content_type("application/json".into())
            .with_message_id(event_id.to_string().into())
            .with_correlation_id(event_id.to_string().into())
            .with_type(EVENT_TYPE.into())
            .with_app_id("employee-service".into())
            .with_timestamp(Utc::now().timestamp().unsigned_abs())
            .with_headers(headers);
        let exchange = self.exchange.as_str().into();
        let key = format!("employee.{EVENT_TYPE}").into();
        let options = BasicPublishOptions {
            mandatory: true,
            immediate: false,
        };
        Ok(self
            .channel
            .basic_publish(exchange, key, options, body.as_bytes(), properties)
            .await?)
    }
}

pub async fn confirmed(confirm: PublisherConfirm) -> Result<()> {
    ensure!(
        confirm.await?.is_ack(),
        "the broker nacked a baseline's message"
    );
    Ok(())
}

pub async fn publishing(events: u32, samples: &mut Samples) -> Result<()> {
    let fixture = Fixture::new().await;
    fixture.stage(events, "n", "Pending").await;
    fixture.vacuum_and_checkpoint().await;
    let publisher = Publisher::connect(&fixture).await?;
    let pool = &fixture.db().pool;
    let oldest = async |limit: i64| {
        let sql = "
            SELECT event_id, payload_json::text
            FROM outbox_messages
            WHERE status = 'Pending'
            ORDER BY occurred_at_utc
            LIMIT $1";
        sqlx::query_as::<_, (Uuid, String)>(sql)
            .bind(limit)
            .fetch_all(pool)
            .await
    };

    let started = Instant::now();
    for _ in 0..SIMPLE_RELAY_EVENTS / SIMPLE_RELAY_BATCH {
        for (event_id, body) in oldest(SIMPLE_RELAY_BATCH as i64).await? {
            confirmed(publisher.publish(event_id, &body).await?).await?;
            let sql = "
                UPDATE outbox_messages
                SET status = 'Processed', processed_on_utc = now()
                WHERE event_id = $1";
            sqlx::query(sql).bind(event_id).execute(pool).await?;
        }
    }
    samples.add(
        Measure::OneAtATime,
        SIMPLE_RELAY_EVENTS as f64 / started.elapsed().as_secs_f64(),
    );

    let messages = oldest(events.into()).await?;
    let started = Instant::now();
    let mut unconfirmed = VecDeque::new();
    // Each write is waited for, so a batch is started together, or the client would set the pace.
    for batch in messages.chunks(BATCH) {
        let sent = batch
            .iter()
            .map(|(event_id, body)| publisher.publish(*event_id, body));
        for confirm in futures_util::future::join_all(sent).await {
            unconfirmed.push_back(confirm?);
        }
        for confirm in unconfirmed.drain(..unconfirmed.len().saturating_sub(UNCONFIRMED - BATCH)) {
            confirmed(confirm).await?;
        }
    }
    for confirm in unconfirmed {
        confirmed(confirm).await?;
    }
    samples.add(
        Measure::BrokerAlone,
        messages.len() as f64 / started.elapsed().as_secs_f64(),
    );
    Ok(())
}

/// Transactions per second for statements that `with_number` makes from a source of one new number.
pub async fn pgbench(with_number: impl Fn(&str) -> String) -> Result<f64> {
    let fixture = Fixture::new().await;
    fixture.vacuum_and_checkpoint().await;
    let script = fixture.system.folder.path().join("script.sql");
    let statements = with_number("(VALUES (CAST(:serial AS bigint)))");
    std::fs::write(
        &script,
        format!(
            "\\set turn :turn + 1\n\\set serial :turn * {CLIENTS} + :client_id\n{statements};\n"
        ),
    )?;

    let postgres_bin = std::env::var("POSTGRES_BIN").context("run scripts/bench")?;
    let mut command = Command::new(Path::new(&postgres_bin).join("pgbench"));
    command.args([
        "--no-vacuum",
        "--protocol=prepared",
        "--define=turn=0",
        "--jobs=2",
    ]);
    command.args([
        format!("--client={CLIENTS}"),
        format!("--time={LOAD_SECONDS}"),
    ]);
    let output = command
        .arg("--file")
        .arg(script)
        .arg(&fixture.db().url)
        .output()?;
    ensure!(
        output.status.success(),
        "pgbench failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    let report = String::from_utf8(output.stdout)?;
    let rate = report
        .lines()
        .find_map(|line| line.strip_prefix("tps = ")?.split(' ').next()?.parse().ok());
    rate.context("pgbench printed no rate")
}
