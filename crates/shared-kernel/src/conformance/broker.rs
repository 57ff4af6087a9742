//! The rules for a broker.

use std::time::Duration;

use tokio::time::timeout;
use uuid::Uuid;

use crate::broker::{
    Broker, Delivery, Message,
    Outcome::{Confirmed, Returned},
    Outgoing, Queue, Route, Subscription,
};

const DELIVERY_TIMEOUT: Duration = Duration::from_secs(30);

/// Checks routing, outcomes, order, acknowledgement and the hand-over between subscribers.
///
/// # Panics
/// If the broker breaks a rule.
pub async fn check_broker(broker: &dyn Broker) {
    let wide = Queue::events("wide", vec!["a.*".into()]);
    let narrow = Queue::events("narrow", vec!["a.Two".into()]);
    check_declaring(broker, &[wide.clone(), narrow.clone()]).await;

    let mut in_wide_queue = check_mixed_batch(broker).await;
    let in_both_queues = check_routes(broker, &narrow).await;
    in_wide_queue.push(in_both_queues);

    check_handover(broker, &wide, &in_wide_queue).await;
    check_queue_repair(broker, &wide).await;
}

async fn check_declaring(broker: &dyn Broker, queues: &[Queue]) {
    broker
        .prepare(queues)
        .await
        .expect("a broker that is up is ready");
    broker
        .declare(queues)
        .await
        .expect("declaring twice is harmless");

    let depth = async |queue| broker.depth(queue).await.expect("depth");
    assert_eq!(
        depth("wide.events").await,
        Some(0),
        "a declared queue exists"
    );
    assert_eq!(depth("absent").await, None, "an undeclared queue does not");
}

/// Gives the messages that were routed.
async fn check_mixed_batch(broker: &dyn Broker) -> Vec<Outgoing> {
    let mut batch = Vec::new();
    let mut expected = Vec::new();
    let mut routed = Vec::new();
    for index in 0..200 {
        if index % 3 == 0 {
            batch.push(mandatory("nobody.One"));
            expected.push(Returned);
        } else {
            let message = mandatory("a.One");
            routed.push(message.clone());
            batch.push(message);
            expected.push(Confirmed);
        }
    }
    assert_eq!(
        broker.publish(&batch).await,
        expected,
        "each message in a batch gets its own outcome"
    );
    routed
}

/// Gives the message that both queues are bound to.
async fn check_routes(broker: &dyn Broker, narrow: &Queue) -> Outgoing {
    let optional = message(Route::Topic {
        key: "nobody.One".into(),
        mandatory: false,
    });
    let to_absent_queue = message(Route::Queue("absent".into()));
    let direct = message(Route::Queue(narrow.name.clone()));
    let by_topic = mandatory("a.Two");
    let batch = [optional, to_absent_queue, direct.clone(), by_topic.clone()];
    assert_eq!(
        broker.publish(&batch).await,
        [Confirmed, Returned, Confirmed, Confirmed],
        "only a message that must reach a queue is returned"
    );

    let mut subscription = broker.subscribe(narrow, 10).await.expect("subscribe");
    let rule = "a message to a queue reaches it";
    expect_delivery(&mut *subscription, &direct, rule).await;
    let rule = "a queue gets what it is bound to, and nothing else";
    expect_delivery(&mut *subscription, &by_topic, rule).await;
    subscription.close().await;
    by_topic
}

async fn check_handover(broker: &dyn Broker, queue: &Queue, waiting: &[Outgoing]) {
    let mut first = broker.subscribe(queue, 3).await.expect("subscribe");
    let mut tags = Vec::new();
    for sent in &waiting[..3] {
        let rule = "messages wait for a subscriber, in order";
        tags.push(expect_delivery(&mut *first, sent, rule).await);
    }

    let mut standby = broker.subscribe(queue, 500).await.expect("subscribe");
    first.ack(&[tags[1]]).await.expect("ack");
    let rule = "the first subscriber stays the only active one";
    expect_delivery(&mut *first, &waiting[3], rule).await;
    first.close().await;

    let unacknowledged = waiting[..1].iter().chain(&waiting[2..]);
    for sent in unacknowledged {
        let rule = "what was not acknowledged comes again, first and in order";
        let tag = expect_delivery(&mut *standby, sent, rule).await;
        standby.ack(&[tag]).await.expect("ack");
    }
    standby.close().await;
}

/// No check can make a queue die, so this shows that a working one is left alone.
async fn check_queue_repair(broker: &dyn Broker, queue: &Queue) {
    let Some(repair) = broker.queue_repair() else {
        return;
    };
    let is_dead = repair.is_dead(queue).await.expect("probe");
    assert!(!is_dead, "a queue that works is not dead");
    let is_lost = repair.is_lost(queue).await.expect("probe");
    assert!(!is_lost, "a queue that works is not lost");
    let was_replaced = repair.replace_if_lost(queue).await.expect("probe");
    assert!(!was_replaced, "a queue that is not lost is not replaced");
}

fn message(route: Route) -> Outgoing {
    let id = Uuid::now_v7();
    let message = Message {
        id,
        kind: "Checked".into(),
        source: "conformance".into(),
        traceparent: Some("00-1-2-01".into()),
        body: id.as_bytes().into(),
        ..Message::default()
    };
    Outgoing::new(route, message)
}

fn mandatory(key: &str) -> Outgoing {
    message(Route::Topic {
        key: key.into(),
        mandatory: true,
    })
}

/// Gives the delivery's tag.
async fn expect_delivery(subscription: &mut dyn Subscription, sent: &Outgoing, rule: &str) -> u64 {
    let received = timeout(DELIVERY_TIMEOUT, subscription.next()).await;
    let Ok(Ok(Delivery { tag, message })) = received else {
        panic!("{rule}: got {received:?}")
    };
    assert_eq!(message.id, sent.message.id, "{rule}");
    assert_eq!(message.kind, sent.message.kind, "{rule}");
    assert_eq!(message.source, sent.message.source, "{rule}");
    assert_eq!(message.traceparent, sent.message.traceparent, "{rule}");
    assert_eq!(message.body, sent.message.body, "{rule}");
    tag
}
