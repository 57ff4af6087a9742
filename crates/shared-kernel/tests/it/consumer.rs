use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU32, Ordering::SeqCst},
};

use sea_orm::{
    ConnectionTrait, DatabaseTransaction, DbBackend, SqlxPostgresConnector, Statement,
    TransactionTrait,
};
use serde_json::json;
use shared_kernel::{
    BoxError, Consumer, ConsumerOptions, Envelope, HandlerResult,
    adapter::{DeliveryStatus, InboxStore, Queue},
    postgres::PostgresStore,
};
use test_support::{Link, Proxy, TestDatabase, wait_for, wait_until};
use tokio::sync::Semaphore;

use crate::rig::{Noted, Rig, Running, event, notes, record_effect};

async fn deliver(rig: &Rig, bodies: impl IntoIterator<Item = impl AsRef<[u8]>>) {
    rig.rabbit()
        .declare(&[Queue::events("ledger", Vec::new())])
        .await
        .unwrap();
    rig.broker.send("ledger.events", "Noted", bodies).await;
}

fn body(event: &Envelope) -> Vec<u8> {
    serde_json::to_vec(event).unwrap()
}

#[tokio::test]
async fn an_event_delivered_five_times_has_one_effect() {
    let rig = Rig::new().await;
    let repeated = event("Noted", 1, 1);
    let last = event("Noted", 1, 2);
    deliver(&rig, [&repeated; 5].into_iter().chain([&last]).map(body)).await;
    let _ledgers = [rig.ledger(), rig.ledger()];
    rig.wait_for_count(1, "effects WHERE version = 2").await;
    assert_eq!(rig.db.count("effects").await, 2);
}

#[tokio::test]
async fn a_crash_between_commit_and_ack_repeats_no_effect() {
    let rig = Rig::new().await;
    let proxy = Arc::new(Proxy::to(&rig.broker.url).await);
    deliver(&rig, [body(&event("Noted", 1, 1))]).await;
    let link = Arc::clone(&proxy);
    let _doomed = Running::consumer(rig.consumer(rig.rabbit_at(&proxy.url)).on(
        "shop",
        move |transaction, event| {
            link.set(Link::HalfOpen);
            record_effect(transaction, event)
        },
    ));
    rig.wait_for_count(1, "effects").await;
    proxy.set(Link::Cut);
    wait_for(Some(1), async || rig.broker.depth("ledger.events").await).await;

    deliver(&rig, [body(&event("Noted", 1, 2))]).await;
    let _ledger = rig.ledger();
    rig.wait_for_count(1, "effects WHERE version = 2").await;
    assert_eq!(rig.db.count("effects").await, 2);
}

#[tokio::test]
async fn a_consumer_that_first_starts_late_gets_everything_in_turn() {
    let rig = Rig::new().await;
    let _relay = rig.relay();
    rig.stage(notes(500)).await;
    rig.wait_for_count(500, "outbox_messages WHERE status = 'Processed'")
        .await;
    let _ledger = rig.ledger();
    rig.expect_handled_once(500).await;
    let steps = "(SELECT version - lag(version) OVER (PARTITION BY aggregate_id ORDER BY place) AS step FROM effects) e";
    assert_eq!(rig.db.count(&format!("{steps} WHERE step <> 1")).await, 0);
}

#[tokio::test]
async fn garbage_neither_stops_the_consumer_nor_vanishes() {
    let rig = Rig::new().await;
    let mut newer = event("Noted", 1, 1);
    let mut misshapen = event("Noted", 1, 2);
    let mut extended = event("Noted", 1, 4);
    (newer.schema_version, misshapen.data, extended.data) =
        (2, json!("text"), json!({"addedLater": true}));
    let garbage = [
        b"\xff\0".to_vec(),
        b"{}".to_vec(),
        Vec::new(),
        body(&newer),
        body(&misshapen),
        body(&event("Odd", 1, 3)),
    ];
    deliver(&rig, garbage.iter().chain([&body(&extended)])).await;
    let _ledger = rig.ledger();

    rig.wait_for_count(1, "effects").await;
    rig.wait_for_count(
        6,
        "inbox_messages WHERE status = 'DeadLettered' AND failed_attempts = 0",
    )
    .await;
    let kept: Vec<Vec<u8>> = rig
        .db
        .column("SELECT body FROM inbox_messages WHERE status = 'DeadLettered'")
        .await;
    assert!(garbage.iter().all(|body| kept.contains(body)));
}

#[tokio::test]
async fn on_any_takes_each_event_that_has_no_handler_of_its_own() {
    let rig = Rig::new().await;
    let mut odd = event("Odd", 1, 1);
    let mut newer = event("Noted", 1, 2);
    (odd.schema_version, odd.data, newer.schema_version) = (9, json!("text"), 2);
    deliver(&rig, [&odd, &newer, &event("Noted", 1, 3)].map(body)).await;
    let (sender, mut taken) = tokio::sync::mpsc::unbounded_channel();
    let typed = rig.consumer(rig.rabbit()).on("shop", record_effect);
    let _ledger = Running::consumer(typed.on_any(move |_, events| {
        events
            .into_iter()
            .for_each(|event| sender.send(event).unwrap());
        async { Ok(()) }
    }));

    rig.wait_for_count(1, "effects WHERE version = 3").await;
    rig.wait_for_count(1, "inbox_messages WHERE status = 'DeadLettered'")
        .await;
    let first = taken.try_recv().unwrap();
    assert_eq!((first.event_id, first.data), (odd.event_id, odd.data));
    assert!(
        std::iter::from_fn(|| taken.try_recv().ok()).all(|event| event.event_id == odd.event_id)
    );
}

#[tokio::test]
async fn on_any_gets_a_backlog_in_runs_of_one_tenant_and_only_what_it_refuses_is_dead_lettered() {
    let rig = Rig::new().await;
    let mut events =
        Vec::from_iter((1..=300).map(|version| event("Odd", 1 + version as u128 % 2, version)));
    events
        .iter_mut()
        .for_each(|event| event.tenant_id = Some(1 + event.aggregate_version % 2));
    deliver(&rig, events.iter().map(body)).await;
    let (sender, mut calls) = tokio::sync::mpsc::unbounded_channel();
    let _ledger = Running::consumer(rig.consumer(rig.rabbit()).on("shop", record_effect).on_any(
        move |_, events| {
            let versions = Vec::from_iter(events.iter().map(|event| event.aggregate_version));
            let outcome = if versions.contains(&299) {
                Err("refused".into())
            } else {
                sender.send(versions).map_err(Into::into)
            };
            async { outcome }
        },
    ));

    rig.wait_for_count(1, "inbox_messages WHERE status = 'DeadLettered'")
        .await;
    rig.wait_for_count(299, "inbox_messages WHERE status = 'Handled'")
        .await;
    let mut runs = Vec::from_iter(std::iter::from_fn(|| calls.try_recv().ok()));
    assert!(runs.iter().any(|run| run.len() > 1), "{runs:?}");
    runs.sort_by_key(|run| run[0] % 2);
    assert_eq!(
        runs.concat(),
        Vec::from_iter((2..=300).step_by(2).chain((1..299).step_by(2)))
    );
}

#[tokio::test]
async fn a_batch_has_one_type_and_tenant_and_only_the_event_that_fails_alone_is_dead_lettered() {
    let rig = Rig::new().await;
    let name = |version: i64| if version % 50 == 0 { "Odd" } else { "Noted" };
    let mut events = Vec::from_iter(
        (1..=300).map(|version| event(name(version), 1 + version as u128 % 2, version)),
    );
    events
        .iter_mut()
        .for_each(|event| event.tenant_id = Some(1 + event.aggregate_version % 2));
    deliver(&rig, events.iter().map(body)).await;
    let (sender, mut calls) = tokio::sync::mpsc::unbounded_channel();
    let handler = move |transaction: Arc<_>, events: Vec<Envelope<Noted>>| {
        let sent = sender.send(Vec::from_iter(
            events.iter().map(|event| event.aggregate_version),
        ));
        async move {
            for event in events {
                (event.aggregate_version != 151)
                    .then_some(())
                    .ok_or("refused")?;
                record_effect(Arc::clone(&transaction), event).await?;
            }
            Ok(sent?)
        }
    };
    let _ledger = Running::consumer(
        rig.consumer(rig.rabbit())
            .on_batch("shop", handler)
            .on_any(async |_, _| Ok(())),
    );

    rig.wait_for_count(
        1,
        "inbox_messages WHERE status = 'DeadLettered' AND failed_attempts = 3",
    )
    .await;
    rig.wait_for_count(299, "inbox_messages WHERE status = 'Handled'")
        .await;
    let noted = (1..=300).filter(|version| name(*version) == "Noted" && *version != 151);
    let (odd, even): (Vec<i64>, Vec<i64>) = noted.partition(|version| version % 2 == 1);
    assert_eq!(
        rig.db
            .column::<i64>("SELECT version FROM effects ORDER BY aggregate_id, place")
            .await,
        [even, odd].concat()
    );
    let runs = Vec::from_iter(std::iter::from_fn(|| calls.try_recv().ok()));
    assert!(runs.iter().any(|run| run.len() > 1), "{runs:?}");
    assert!(
        runs.iter()
            .flat_map(|run| run.windows(2))
            .all(|pair| pair[1] == pair[0] + 2),
        "{runs:?}"
    );
}

#[tokio::test]
async fn a_database_outage_dead_letters_nothing() {
    let rig = Rig::new().await;
    let proxy = Arc::new(Proxy::to(&rig.db.url).await);
    let connection =
        SqlxPostgresConnector::from_sqlx_postgres_pool(TestDatabase::pool_at(&proxy.url));
    let store = Arc::new(PostgresStore::open(&connection).await.unwrap());
    let mut options = ConsumerOptions::default();
    let link = Arc::clone(&proxy);
    let is_first = AtomicBool::new(true);
    options.max_attempts = 1;
    let consumer = Consumer::new("ledger", store, rig.rabbit())
        .options(options)
        .on("shop", move |transaction, event| {
            if is_first.swap(false, SeqCst) {
                link.set(Link::Cut);
            }
            // As text, the error no longer says that it is an outage.
            async {
                record_effect(transaction, event)
                    .await
                    .map_err(|error| error.to_string().into())
            }
        });
    deliver(&rig, [body(&event("Noted", 1, 1))]).await;
    let ledger = Running::consumer(consumer);

    wait_until(
        "the outage to be noticed",
        async || ledger.status.get().last_error,
        Option::is_some,
    )
    .await;
    proxy.set(Link::Whole);
    wait_for(["Handled"], async || {
        rig.db
            .column::<String>("SELECT status FROM inbox_messages")
            .await
    })
    .await;
    assert_eq!(rig.db.count("effects").await, 1);
}

#[tokio::test]
async fn a_failing_event_is_tried_three_times_and_shows_at_its_producer_until_it_is_replayed() {
    static FAILURES: AtomicU32 = AtomicU32::new(0);
    async fn fragile(
        transaction: Arc<DatabaseTransaction>,
        event: Envelope<Noted>,
    ) -> HandlerResult {
        let is_the_one = event.aggregate_id.as_u128() == 99 && event.aggregate_version == 1;
        record_effect(Arc::clone(&transaction), event).await?;
        match is_the_one.then(|| FAILURES.fetch_add(1, SeqCst)) {
            Some(0) => panic!("a bug"),
            Some(1) => drop(transaction.execute_unprepared("a swallowed error").await),
            Some(2) => return Err("no such customer".into()),
            _ => {}
        }
        Ok(())
    }
    let rig = Rig::new().await;
    let _running = (
        rig.relay(),
        Running::consumer(rig.consumer(rig.rabbit()).on("shop", fragile)),
    );
    let id = rig.stage([event("Noted", 99, 1)]).await[0];
    let delivery = async || rig.row(id).await.deliveries.remove(0);
    let dead = wait_until("the dead letter", delivery, |seen| {
        seen.status == DeliveryStatus::DeadLettered
    })
    .await;
    assert_eq!(
        (dead.error.as_deref(), FAILURES.load(SeqCst)),
        (Some("no such customer"), 3)
    );

    rig.stage([event("Noted", 99, 2)]).await;
    rig.expect_handled_once(1).await;
    assert!(InboxStore::replay(&*rig.store, "ledger", id).await.unwrap());
    rig.expect_handled_once(2).await;
}

#[tokio::test]
async fn one_failure_in_a_backlog_costs_its_neighbours_nothing() {
    let rig = Rig::new().await;
    deliver(&rig, notes(200).iter().map(body)).await;
    let _ledger = Running::consumer(rig.consumer(rig.rabbit()).on(
        "shop",
        async |transaction, event: Envelope<Noted>| {
            let is_the_one = (event.aggregate_id.as_u128(), event.aggregate_version) == (3, 10);
            record_effect(transaction, event).await?;
            if is_the_one { Err("no".into()) } else { Ok(()) }
        },
    ));
    rig.wait_for_count(200, "inbox_messages").await;
    assert_eq!(
        rig.db
            .count("inbox_messages WHERE status = 'DeadLettered'")
            .await,
        1
    );
    assert_eq!(rig.db.count("effects").await, 199);
}

#[tokio::test]
async fn a_slow_aggregate_holds_up_only_itself() {
    static GATE: Semaphore = Semaphore::const_new(0);
    let rig = Rig::new().await;
    let _ledger = Running::consumer(rig.consumer(rig.rabbit()).on(
        "shop",
        async |transaction, event: Envelope<Noted>| {
            if (event.aggregate_id.as_u128(), event.aggregate_version) == (1, 1) {
                drop(GATE.acquire().await?);
            }
            record_effect(transaction, event).await
        },
    ));
    deliver(
        &rig,
        [
            event("Noted", 1, 1),
            event("Noted", 1, 2),
            event("Noted", 2, 7),
        ]
        .iter()
        .map(body),
    )
    .await;
    let versions = async || {
        rig.db
            .column::<i64>("SELECT version FROM effects ORDER BY place")
            .await
    };
    wait_for([7], versions).await;
    GATE.add_permits(1);
    wait_for([7, 1, 2], versions).await;
}

/// An application's own error, which is what a real handler returns.
#[derive(Debug, thiserror::Error)]
#[error("the ledger cannot be written")]
struct LedgerError(#[source] BoxError);

#[tokio::test]
async fn a_statement_that_can_never_work_or_never_ends_is_the_events_fault() {
    let rig = Rig::new().await;
    let mut options = ConsumerOptions::default();
    (options.max_attempts, options.handler_timeout) = (1, std::time::Duration::from_secs(2));
    let handler = async |transaction: Arc<DatabaseTransaction>, event: Envelope<Noted>| {
        let statement = event.aggregate_id.as_u128() / 10;
        let wrapping = event.aggregate_id.as_u128() % 10;
        let (sql, parameters) = match statement {
            1 => ("SELECT pg_sleep(3600)", 0),
            2 => ("SELECT $1::integer", 0),
            _ => ("SELECT 1", 70_000),
        };
        let values = vec![1.into(); parameters];
        let outcome = transaction
            .execute_raw(Statement::from_sql_and_values(
                DbBackend::Postgres,
                sql,
                values,
            ))
            .await;
        outcome.map(drop).map_err(|error| -> BoxError {
            match wrapping {
                0 => error.into(),
                1 => LedgerError(error.into()).into(),
                // As from `Outbox::stage`, or from an application that sorts its errors with the
                // kernel's.
                _ => LedgerError(shared_kernel::Error::from(error).into()).into(),
            }
        })
    };
    deliver(
        &rig,
        [10, 20, 21, 22, 30, 31, 32].map(|aggregate| body(&event("Noted", aggregate, 1))),
    )
    .await;
    let _ledger = Running::consumer(
        rig.consumer(rig.rabbit())
            .options(options)
            .on("shop", handler),
    );
    rig.wait_for_count(
        7,
        "inbox_messages WHERE status = 'DeadLettered' AND failed_attempts = 1",
    )
    .await;
    rig.wait_for_count(
        0,
        "pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'",
    )
    .await;
}

#[tokio::test]
async fn a_wait_for_a_lock_uses_up_no_attempt() {
    let rig = Rig::new().await;
    let blocker = rig.connection.begin().await.unwrap();
    blocker
        .execute_unprepared("LOCK TABLE effects")
        .await
        .unwrap();
    let mut options = ConsumerOptions::default();
    (options.max_attempts, options.handler_timeout) = (1, std::time::Duration::from_secs(4));
    deliver(&rig, [body(&event("Noted", 1, 1))]).await;
    let ledger = Running::consumer(
        rig.consumer(rig.rabbit())
            .options(options)
            .on("shop", record_effect),
    );
    wait_until(
        "the wait to end",
        async || ledger.status.get().last_error,
        Option::is_some,
    )
    .await;
    blocker.commit().await.unwrap();
    wait_for(["Handled"], async || {
        rig.db
            .column::<String>("SELECT status FROM inbox_messages")
            .await
    })
    .await;
}
