use std::{sync::Arc, time::Duration};

use sea_orm::TransactionTrait;
use shared_kernel::{
    Error, LinkState, RelayOptions,
    adapter::{
        Broker, Message, OutboxStore, Outcome, Outgoing, Queue, ReceiptStore, Route, Settlement,
        Subscription,
    },
    async_trait,
    postgres::{Action, Filter, Repair, Target},
};
use test_support::{Link, PrivateServers, Proxy, wait_for, wait_until};
use uuid::Uuid;

use crate::rig::{Rig, event, notes, quick_relay};

#[tokio::test]
async fn a_commit_wakes_the_relay_and_a_rollback_sends_nothing() {
    let rig = Rig::new().await;
    let tap = rig.broker.tap("#").await;
    let mut options = RelayOptions::default();
    options.poll_interval = Duration::from_secs(3600);
    let relay = rig.relay_with(rig.rabbit(), options);
    wait_for(LinkState::Running, async || relay.status.get().state).await;

    let abandoned = rig.connection.begin().await.unwrap();
    rig.outbox
        .stage(&abandoned, [event("Noted", 1, 1)])
        .await
        .unwrap();
    abandoned.rollback().await.unwrap();
    for version in 1..=3 {
        let id = rig.stage([event("Noted", 2, version)]).await[0];
        let arrivals = tap.first_arrivals(version as usize).await;
        assert_eq!(
            arrivals[version as usize - 1].body["eventId"],
            id.to_string()
        );
    }
    wait_for(["Processed"; 3], async || rig.statuses().await).await;
}

#[tokio::test]
async fn a_transaction_that_commits_long_after_later_ones_is_still_sent() {
    let rig = Rig::new().await;
    let late = rig.connection.begin().await.unwrap();
    rig.outbox
        .stage(&late, [event("Noted", 99, 1)])
        .await
        .unwrap();
    rig.stage(notes(600)).await;
    let _relay = rig.relay();
    rig.wait_for_count(600, "outbox_messages WHERE status = 'Processed'")
        .await;
    late.commit().await.unwrap();
    rig.wait_for_count(601, "outbox_messages WHERE status = 'Processed'")
        .await;
}

#[tokio::test]
async fn relays_side_by_side_keep_each_aggregate_in_order() {
    let rig = Rig::new().await;
    let tap = rig.broker.tap("#").await;
    rig.stage(notes(1000)).await;
    let mut options = quick_relay();
    options.batch_size = 7;
    let _relays = [(); 3].map(|()| rig.relay_with(rig.rabbit(), options.clone()));
    tap.expect_in_order(1000).await;
}

/// A rig in which a named consumer's queue refuses `Poison`, until the future is awaited.
async fn with_a_refusing_consumer() -> (Rig, impl Future<Output = ()>) {
    let mut rig = Rig::new().await;
    rig.outbox = rig.outbox.clone().consumer("narrow", ["shop.Poison"]);
    let mend = rig.broker.refuse_in("narrow.events", "shop.Poison").await;
    (rig, mend)
}

async fn one_aggregate_blocked(rig: &Rig) -> Vec<Uuid> {
    let events = [
        event("Poison", 1, 1),
        event("Noted", 1, 2),
        event("Noted", 2, 1),
        event("Noted", 1, 3),
    ];
    let ids = rig.stage(events).await;
    wait_for(
        ["DeadLettered", "Pending", "Processed", "Pending"],
        async || rig.statuses().await,
    )
    .await;
    ids
}

async fn repair(rig: &Rig, action: Action, event_id: Uuid) -> i64 {
    let mut filter = Filter::default();
    filter.event_id = Some(event_id);
    rig.store
        .repair(
            action,
            &Target::Outbox,
            &filter,
            &Repair::new("operator", "mended"),
        )
        .await
        .unwrap()
}

#[tokio::test]
async fn a_nacked_event_is_dead_lettered_and_its_replay_releases_its_aggregate_in_order() {
    let (rig, mend) = with_a_refusing_consumer().await;
    let tap = rig.broker.tap("#").await;
    let _relay = rig.relay();
    let ids = one_aggregate_blocked(&rig).await;
    let dead = rig.row(ids[0]).await;
    assert_eq!((dead.retry_count, dead.processed_on_utc), (3, None));
    assert!(
        dead.error_message
            .unwrap()
            .starts_with("narrow.events: the broker nacked")
    );
    assert_eq!(rig.row(ids[3]).await.blocked_by, Some(ids[0]));

    mend.await;
    assert_eq!(repair(&rig, Action::Replay, ids[0]).await, 1);
    wait_for(["Processed"; 4], async || rig.statuses().await).await;
    tap.expect_in_order(4).await;
    assert_eq!(rig.row(ids[0]).await.error_message, None);
}

#[tokio::test]
async fn discarding_a_dead_letter_releases_the_rest() {
    let (rig, _refusing) = with_a_refusing_consumer().await;
    let _relay = rig.relay();
    let ids = one_aggregate_blocked(&rig).await;
    assert_eq!(repair(&rig, Action::Discard, ids[1]).await, 0);
    assert_eq!(repair(&rig, Action::Discard, ids[0]).await, 1);
    wait_for(
        ["Discarded", "Processed", "Processed", "Processed"],
        async || rig.statuses().await,
    )
    .await;
}

#[tokio::test]
async fn a_refused_event_backs_off_while_others_flow() {
    let (rig, _refusing) = with_a_refusing_consumer().await;
    let mut options = quick_relay();
    (options.retry_base, options.retry_max) =
        (Duration::from_secs(3600), Duration::from_secs(3600));
    let _relay = rig.relay_with(rig.rabbit(), options);
    let poison = rig.stage([event("Poison", 1, 1)]).await[0];
    wait_for(["Failed"], async || rig.statuses().await).await;
    rig.stage([event("Noted", 1, 2), event("Noted", 2, 1)])
        .await;
    wait_for(["Failed", "Pending", "Processed"], async || {
        rig.statuses().await
    })
    .await;
    let row = rig.row(poison).await;
    assert_eq!(row.retry_count, 1);
    assert!(row.next_attempt_at.unwrap() > row.occurred_at_utc + Duration::from_secs(1700));
}

#[tokio::test]
async fn with_no_ceiling_a_refused_event_is_tried_for_ever() {
    let (rig, _refusing) = with_a_refusing_consumer().await;
    let mut options = quick_relay();
    (options.max_attempts, options.retry_max) = (0, Duration::from_millis(10));
    let _relay = rig.relay_with(rig.rabbit(), options);
    rig.stage([event("Poison", 1, 1)]).await;
    rig.wait_for_count(
        1,
        "outbox_messages WHERE retry_count > 12 AND status <> 'DeadLettered'",
    )
    .await;
}

/// A broker on which the queue `narrow.events` can never be declared, so that what is owed to it
/// comes back.
struct WithoutNarrow(Arc<dyn Broker>);

#[async_trait]
impl Broker for WithoutNarrow {
    async fn declare(&self, queues: &[Queue]) -> Result<(), Error> {
        self.0
            .declare(
                &queues
                    .iter()
                    .filter(|queue| queue.name != "narrow.events")
                    .cloned()
                    .collect::<Vec<_>>(),
            )
            .await
    }

    async fn publish(&self, batch: &[Outgoing]) -> Vec<Outcome> {
        self.0.publish(batch).await
    }

    async fn subscribe(
        &self,
        queue: &Queue,
        prefetch: u16,
    ) -> Result<Box<dyn Subscription>, Error> {
        self.0.subscribe(queue, prefetch).await
    }

    async fn depth(&self, queue: &str) -> Result<Option<u64>, Error> {
        self.0.depth(queue).await
    }
}

#[tokio::test]
async fn in_a_mixed_batch_exactly_the_routed_and_the_unwanted_become_processed() {
    let mut rig = Rig::new().await;
    rig.outbox = rig.outbox.clone().consumer("narrow", ["shop.Returned"]);
    let names = (0..300).map(|n| ["Noted", "Returned", "Unwanted"][n * n / 7 % 3]);
    rig.stage(
        names
            .clone()
            .zip(1..)
            .map(|(name, aggregate)| event(name, aggregate, 1)),
    )
    .await;
    let _relay = rig.relay_with(Arc::new(WithoutNarrow(rig.rabbit())), quick_relay());
    let expected: Vec<_> = names
        .map(|name| {
            if name == "Returned" {
                "DeadLettered"
            } else {
                "Processed"
            }
        })
        .collect();
    wait_for(expected, async || rig.statuses().await).await;
    assert_eq!(
        rig.db
            .count("outbox_messages WHERE status = 'Processed' AND retry_count > 0")
            .await,
        0
    );
}

#[tokio::test]
async fn a_message_that_kills_the_channel_is_refused_alone() {
    let rig = Rig::new().await;
    let outgoing = |bytes| {
        let mut message = Message::default();
        (message.id, message.body) = (Uuid::now_v7(), vec![b' '; bytes]);
        Outgoing::new(
            Route::Topic {
                key: "shop.Unwanted".into(),
                mandatory: false,
            },
            message,
        )
    };
    // RabbitMQ 4 takes 16 MiB, and earlier versions 128 MiB.
    let mut outcomes = Vec::new();
    for mebibytes in [17, 129] {
        outcomes = rig
            .rabbit()
            .publish(&[outgoing(1), outgoing(mebibytes << 20), outgoing(1)])
            .await;
        if outcomes[1] != Outcome::Confirmed {
            break;
        }
    }
    assert!(
        matches!(
            outcomes[..],
            [Outcome::Confirmed, Outcome::Refused(_), Outcome::Confirmed]
        ),
        "{outcomes:?}"
    );
}

#[tokio::test]
async fn an_event_whose_confirm_never_comes_fails_without_blame_and_is_sent_again() {
    let rig = Rig::new().await;
    let proxy = Proxy::to(&rig.broker.url).await;
    let tap = rig.broker.tap("#").await;
    let mut options = quick_relay();
    options.max_attempts = 1;
    let relay = rig.relay_with(rig.rabbit_at(&proxy.url), options);
    rig.stage([event("Unwanted", 1, 1)]).await;
    wait_for(["Processed"], async || rig.statuses().await).await;

    proxy.set(Link::Deaf);
    let id = rig.stage([event("Unwanted", 1, 2)]).await[0];
    tap.first_arrivals(2).await;
    proxy.set(Link::Cut);
    wait_for(["Processed", "Failed"], async || rig.statuses().await).await;
    let row = rig.row(id).await;
    assert!(
        row.retry_count == 1 && row.error_message.is_some(),
        "{row:?}"
    );
    wait_for(LinkState::BrokerUnavailable, async || {
        relay.status.get().state
    })
    .await;

    proxy.set(Link::Whole);
    wait_for(["Processed"; 2], async || rig.statuses().await).await;
    let sent = wait_until("the repeat", async || tap.all(), |sent| sent.len() == 3).await;
    assert_eq!(sent[1].body, sent[2].body);
}

#[tokio::test]
async fn a_slow_batch_is_settled_once_half_its_lease_is_gone() {
    let rig = Rig::new().await;
    let proxy = Proxy::to(&rig.broker.url).await;
    let mut options = RelayOptions::default();
    // A confirm takes 60% of the lease. With no poll, nothing takes a claim back, however slow the
    // machine.
    (options.claim_timeout, options.poll_interval) =
        (Duration::from_millis(500), Duration::from_secs(3600));
    let relay = rig.relay_with(rig.rabbit_at(&proxy.url), options);
    wait_for(LinkState::Running, async || relay.status.get().state).await;
    proxy.set(Link::Slow(Duration::from_millis(150)));
    rig.stage((1..=6).map(|version| event("Noted", 1, version)))
        .await;
    rig.wait_for_count(6, "outbox_messages WHERE status = 'Processed'")
        .await;
    assert_eq!(
        rig.db
            .count("(SELECT DISTINCT processed_on_utc FROM outbox_messages) settles")
            .await,
        6
    );
}

#[tokio::test]
async fn a_dead_relays_claim_expires_and_is_sent_by_another() {
    let rig = Rig::new().await;
    rig.stage(notes(30)).await;
    assert_eq!(rig.store.claim(15).await.unwrap().messages.len(), 15);
    let tap = rig.broker.tap("#").await;
    let mut options = quick_relay();
    options.claim_timeout = Duration::from_secs(1);
    let _relay = rig.relay_with(rig.rabbit(), options);
    tap.expect_in_order(30).await;
}

#[tokio::test]
async fn a_relay_that_is_stopped_leaves_nothing_in_flight() {
    let rig = Rig::new().await;
    rig.stage(notes(2000)).await;
    let relay = rig.relay();
    wait_until(
        "a claim",
        async || rig.statuses().await,
        |statuses| statuses[0] != "Pending",
    )
    .await;
    relay.stop().await;
    assert_eq!(rig.db.count("outbox_claims").await, 0);
}

#[tokio::test]
async fn large_events_are_claimed_and_resent_a_few_at_a_time() {
    let rig = Rig::new().await;
    let large = |mut event: shared_kernel::Envelope| {
        event.data = serde_json::json!("x".repeat(250_000));
        event
    };
    rig.stage(notes(40).into_iter().map(large)).await;
    let mut sizes = Vec::new();
    wait_for(false, async || {
        let claim = rig.store.claim(500).await.unwrap();
        let mut settlement = Settlement::default();
        settlement.confirmed = claim.messages.iter().map(|row| row.id).collect();
        sizes.extend(Some(claim.messages.len()).filter(|size| *size > 0));
        rig.store
            .settle(claim.id, &settlement)
            .await
            .unwrap()
            .unblocked
            || claim.more
    })
    .await;
    assert_eq!(sizes, [9, 9, 9, 9, 4]);
    rig.db
        .execute("SELECT outbox_resend(array_agg(event_id), 'ledger.events') FROM outbox_messages")
        .await;
    assert_eq!(
        rig.store
            .claim_resends(500, Duration::from_secs(30))
            .await
            .unwrap()
            .len(),
        9
    );
}

#[tokio::test]
async fn a_database_whose_snapshots_would_hide_a_settle_from_a_claim_is_refused() {
    let db = test_support::TestDatabase::create().await;
    let name: String = db.column("SELECT current_database()::text").await.remove(0);
    let strict =
        format!("ALTER DATABASE {name} SET default_transaction_isolation = 'repeatable read'");
    db.execute(&strict).await;
    // A pooler would hand out the connection that was opened before the change.
    let _ = sqlx::raw_sql("SELECT pg_terminate_backend(pg_backend_pid())")
        .execute(&db.pool)
        .await;
    let connection = sea_orm::SqlxPostgresConnector::from_sqlx_postgres_pool(
        test_support::TestDatabase::pool_at(&db.url),
    );
    let refusal = shared_kernel::postgres::PostgresStore::open(&connection)
        .await
        .unwrap_err();
    assert!(refusal.to_string().contains("read committed"), "{refusal}");
}

/// A rig on a RabbitMQ of its own. The servers come first, so that they are dropped last.
/// Their steps block, so the test needs other threads for its heartbeats.
async fn on_a_private_broker() -> (PrivateServers, Rig) {
    let servers = PrivateServers::default();
    let mut rig = Rig::new().await;
    servers.run("start-rabbitmq-alone", &[]);
    rig.broker.url = servers.amqp_url();
    (servers, rig)
}

/// Evaluates Erlang in the broker, with `Name` and `Server` bound to a queue's name and its Raft
/// server.
fn on_queue(servers: &PrivateServers, rig: &Rig, queue: &str, expression: &str) -> String {
    let prefix = &rig.broker.prefix;
    let program = format!(
        r#"Name = rabbit_misc:r(<<"/">>, queue, <<"{prefix}{queue}">>),
           Server = amqqueue:get_pid(element(2, rabbit_amqqueue:lookup(Name))), {expression}."#
    );
    servers
        .run("rabbitmqctl", &["eval", &program])
        .trim()
        .to_owned()
}

#[tokio::test(flavor = "multi_thread")]
async fn an_event_queue_that_comes_back_with_no_leader_is_replaced_and_its_events_are_sent_again() {
    let (servers, mut rig) = on_a_private_broker().await;
    rig.outbox = rig
        .outbox
        .clone()
        .consumer("wide", ["shop.Noted"])
        .consumer("narrow", ["shop.Noted"]);
    let relay = rig.relay();
    rig.stage(notes(20)).await;
    rig.wait_for_count(20, "outbox_messages WHERE status = 'Processed'")
        .await;
    relay.stop().await;

    // A crash just after a queue was made leaves it with no log. It then confirms nothing, and one
    // that is stopped nacks.
    let log = on_queue(
        &servers,
        &rig,
        "ledger.events",
        "ra_env:server_data_dir(quorum_queues, ra_directory:uid_of(quorum_queues, element(1, Server)))",
    );
    servers.run("crash-rabbitmq", &[]);
    std::fs::remove_dir_all(log.trim_matches('"')).unwrap();
    servers.run("start-rabbitmq", &[]);
    let [ledger, narrow] = ["ledger", "narrow"].map(|name| Queue::events(name, Vec::new()));
    let mut subscribed_before = rig.rabbit().subscribe(&narrow, 1).await.unwrap();
    let reading = tokio::spawn(async move { while subscribed_before.next().await.is_ok() {} });
    on_queue(
        &servers,
        &rig,
        "narrow.events",
        "ra:stop_server(quorum_queues, Server)",
    );

    let broker = rig.rabbit();
    let away = Proxy::to(&rig.broker.url).await;
    away.set(Link::Cut);
    let with_a_node_away = rig.rabbit_at(&format!("{},{}", rig.broker.url, away.url));
    assert!(
        broker
            .queue_repair()
            .unwrap()
            .is_lost(&narrow)
            .await
            .unwrap()
    );
    assert!(
        !with_a_node_away
            .queue_repair()
            .unwrap()
            .replace_if_lost(&narrow)
            .await
            .unwrap()
    );
    assert!(
        !broker
            .queue_repair()
            .unwrap()
            .replace_if_lost(&Queue::events("wide", Vec::new()))
            .await
            .unwrap()
    );

    let mut options = quick_relay();
    options.max_attempts = 0;
    let relays = [(); 2].map(|()| rig.relay_with(rig.rabbit(), options.clone()));
    let _ledger = rig.ledger();
    rig.stage([event("Noted", 1, 3)]).await;
    let is_told = |error: &Option<String>| {
        error
            .as_ref()
            .is_some_and(|error| error.contains("will be replaced"))
    };
    wait_until(
        "the cause",
        async || relays[0].status.get().last_error,
        is_told,
    )
    .await;
    rig.expect_handled_once(21).await;
    assert!(
        !broker
            .queue_repair()
            .unwrap()
            .is_lost(&ledger)
            .await
            .unwrap()
    );
    // Each queue is replaced in its own time, and the ledger's event did not need this one.
    wait_for(Some(false), async || {
        broker.queue_repair().unwrap().is_lost(&narrow).await.ok()
    })
    .await;
    wait_until(
        "the old queue's subscription to end",
        async || reading.is_finished(),
        |has_ended| *has_ended,
    )
    .await;
    let kept = rig.broker.drain("wide.events").await;
    assert_eq!(
        kept.iter()
            .take(20)
            .filter(|message| message.key == "shop.Noted")
            .count(),
        20
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_declaration_that_closes_its_connection_leaves_the_publishing_one_open() {
    let (servers, rig) = on_a_private_broker().await;
    let broker = rig.rabbit();
    let queue = [Queue::events("narrow", Vec::new())];
    broker.declare(&queue).await.unwrap();
    // Two deletions that overlap can leave the queue's server without its record.
    on_queue(
        &servers,
        &rig,
        "narrow.events",
        "rabbit_amqqueue:internal_delete(element(2, rabbit_amqqueue:lookup(Name)), <<>>)",
    );
    let publisher = || {
        let connections = servers.run(
            "rabbitmqctl",
            &["list_connections", "peer_port", "client_properties"],
        );
        connections
            .lines()
            .find(|line| line.contains("publisher"))
            .map(str::to_owned)
    };
    let before = publisher().expect("a publishing connection");

    let refusal = broker.declare(&queue).await.unwrap_err().to_string();
    assert!(refusal.contains("INTERNAL_ERROR"), "{refusal}");
    assert_eq!(publisher(), Some(before));
}
