//! Queues that RabbitMQ has broken, and their replacement.

use shared_kernel::adapter::Queue;
use test_support::{Link, PrivateServers, Proxy, wait_for, wait_until};

use crate::fixture::{Fixture, event, notes, quick_relay};

/// A fixture on a RabbitMQ of its own. The servers come first, so that they are dropped last. Their
/// steps block, so the test needs other threads for its heartbeats.
async fn on_a_private_broker() -> (PrivateServers, Fixture) {
    let servers = PrivateServers::default();
    let mut fixture = Fixture::new().await;
    servers.run("start-rabbitmq-alone", &[]);
    fixture.broker.url = servers.amqp_url();
    (servers, fixture)
}

/// Evaluates Erlang in the broker, with `Name` and `Server` bound to a queue's name and its Raft
/// server.
fn evaluate(servers: &PrivateServers, fixture: &Fixture, queue: &str, expression: &str) -> String {
    let prefix = &fixture.broker.prefix;
    let program = format!(
        r#"Name = rabbit_misc:r(<<"/">>, queue, <<"{prefix}{queue}">>),
           Server = amqqueue:get_pid(element(2, rabbit_amqqueue:lookup(Name))), {expression}."#
    );
    let output = servers.run("rabbitmqctl", &["eval", &program]);
    output.trim().to_owned()
}

/// A crash just after a queue was made leaves it with no log. It then confirms nothing.
fn crash_and_lose_the_log(servers: &PrivateServers, fixture: &Fixture, queue: &str) {
    let find_log = "ra_env:server_data_dir(quorum_queues, \
                    ra_directory:uid_of(quorum_queues, element(1, Server)))";
    let log = evaluate(servers, fixture, queue, find_log);
    servers.run("crash-rabbitmq", &[]);
    std::fs::remove_dir_all(log.trim_matches('"')).unwrap();
    servers.run("start-rabbitmq", &[]);
}

fn queue_of(consumer: &str) -> Queue {
    Queue::events(consumer, Vec::new())
}

#[tokio::test(flavor = "multi_thread")]
async fn an_event_queue_that_comes_back_with_no_leader_is_replaced_and_its_events_are_sent_again() {
    let (servers, mut fixture) = on_a_private_broker().await;
    fixture.add_consumer("wide", "shop.Noted");
    fixture.add_consumer("narrow", "shop.Noted");
    let relay = fixture.relay();
    fixture.stage(notes(20)).await;
    fixture.wait_for_processed(20).await;
    relay.stop().await;

    // The ledger's queue goes silent, the narrow one nacks, and the wide one works.
    crash_and_lose_the_log(&servers, &fixture, "ledger.events");
    let narrow = queue_of("narrow");
    let mut old_subscription = fixture.rabbit().subscribe(&narrow, 1).await.unwrap();
    let reading = tokio::spawn(async move { while old_subscription.next().await.is_ok() {} });
    let stop_queue = "ra:stop_server(quorum_queues, Server)";
    evaluate(&servers, &fixture, "narrow.events", stop_queue);

    let broker = fixture.rabbit();
    let repair = broker.queue_repair().unwrap();
    let dead_node = Proxy::to(&fixture.broker.url).await;
    dead_node.set(Link::Cut);
    let cluster = fixture.rabbit_at(&format!("{},{}", fixture.broker.url, dead_node.url));
    let with_a_node_away = cluster.queue_repair().unwrap();
    assert!(repair.is_lost(&narrow).await.unwrap());
    assert!(!with_a_node_away.replace_if_lost(&narrow).await.unwrap());
    assert!(!repair.replace_if_lost(&queue_of("wide")).await.unwrap());

    let mut options = quick_relay();
    options.max_attempts = 0;
    let relay = fixture.relay_with(fixture.rabbit(), options.clone());
    let _second_relay = fixture.relay_with(fixture.rabbit(), options);
    let _ledger = fixture.ledger();
    fixture.stage([event("Noted", 1, 3)]).await;
    let error = async || relay.last_error().unwrap_or_default();
    wait_until("the cause", error, |text| text.contains("will be replaced")).await;
    fixture.expect_handled_once(21).await;
    assert!(!repair.is_lost(&queue_of("ledger")).await.unwrap());

    // Each queue is replaced in its own time, and the ledger's event did not need this one.
    wait_for(Some(false), async || repair.is_lost(&narrow).await.ok()).await;
    wait_for(true, async || reading.is_finished()).await;

    let kept = fixture.broker.drain("wide.events").await;
    assert!(kept[..20].iter().all(|message| message.key == "shop.Noted"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_declaration_that_closes_its_connection_leaves_the_publishing_one_open() {
    let (servers, fixture) = on_a_private_broker().await;
    let broker = fixture.rabbit();
    let queues = [queue_of("narrow")];
    broker.declare(&queues).await.unwrap();

    // Two deletions that overlap can leave the queue's server without its record.
    let delete_record =
        "rabbit_amqqueue:internal_delete(element(2, rabbit_amqqueue:lookup(Name)), <<>>)";
    evaluate(&servers, &fixture, "narrow.events", delete_record);

    let publisher = || {
        let arguments = ["list_connections", "peer_port", "client_properties"];
        let connections = servers.run("rabbitmqctl", &arguments);
        let found = connections.lines().find(|line| line.contains("publisher"));
        found.map(str::to_owned)
    };
    let before = publisher().expect("a publishing connection");

    let refusal = broker.declare(&queues).await.unwrap_err().to_string();
    assert!(refusal.contains("INTERNAL_ERROR"), "{refusal}");
    assert_eq!(publisher(), Some(before));
}

#[tokio::test]
async fn one_replica_at_a_time_replaces_a_queue() {
    let fixture = Fixture::new().await;
    let queue = Queue::receipts("shop");
    let broker = fixture.rabbit();
    let repair = broker.queue_repair().unwrap();
    broker.declare(std::slice::from_ref(&queue)).await.unwrap();
    fixture.broker.send(&queue.name, "Report", ["kept"]).await;
    fixture.wait_for_depth(&queue.name, 1).await;

    let lock_name = format!("replacing.{}", queue.name);
    let another_replicas_lock = fixture.broker.reserve(&lock_name).await;
    assert!(repair.replace(&queue).await.is_err());
    assert_eq!(fixture.broker.depth(&queue.name).await, Some(1));

    drop(another_replicas_lock);
    let replace = async || repair.replace(&queue).await;
    wait_until("its turn", replace, Result::is_ok)
        .await
        .unwrap();
    assert_eq!(fixture.broker.depth(&queue.name).await, Some(0));

    let replace_elsewhere = async || {
        let other_broker = fixture.rabbit();
        other_broker.queue_repair().unwrap().replace(&queue).await
    };
    wait_until("the lock to be freed", replace_elsewhere, Result::is_ok)
        .await
        .unwrap();
}
