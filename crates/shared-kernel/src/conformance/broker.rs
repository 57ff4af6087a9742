//! The rules for a broker.

use std::time::Duration;

use uuid::Uuid;

use crate::broker::{Broker, Delivery, Message, Outcome, Outgoing, Queue, Route, Subscription};

const PATIENCE: Duration = Duration::from_secs(30);

fn message(route: Route) -> Outgoing {
    let id = Uuid::now_v7();
    let kind = "Checked".into();
    let source = "conformance".into();
    let traceparent = Some("00-1-2-01".into());
    Outgoing::new(
        route,
        Message {
            id,
            kind,
            source,
            traceparent,
            body: id.as_bytes().into(),
            ..Message::default()
        },
    )
}

fn topic(key: &str, mandatory: bool) -> Outgoing {
    message(Route::Topic {
        key: key.into(),
        mandatory,
    })
}

async fn expect(subscription: &mut dyn Subscription, sent: &Outgoing, rule: &str) -> u64 {
    let received = tokio::time::timeout(PATIENCE, subscription.next()).await;
    let Ok(Ok(Delivery { tag, message })) = received else {
        panic!("{rule}: got {received:?}")
    };
    let carried = |message: &Message| {
        (
            message.id,
            message.kind.clone(),
            message.source.clone(),
            message.traceparent.clone(),
        )
    };
    assert_eq!(
        (carried(&message), &message.body),
        (carried(&sent.message), &sent.message.body),
        "{rule}"
    );
    tag
}

/// Checks routing, outcomes, order, acknowledgement and the hand-over between subscribers.
///
/// # Panics
/// If the broker breaks a rule.
pub async fn check_broker(broker: &dyn Broker) {
    let queues = [
        Queue::events("wide", vec!["a.*".into()]),
        Queue::events("narrow", vec!["a.Two".into()]),
    ];
    broker
        .prepare(&queues)
        .await
        .expect("a broker that is up is ready");
    broker
        .declare(&queues)
        .await
        .expect("declaring twice is harmless");
    assert_eq!(
        broker.depth("wide.events").await.expect("depth"),
        Some(0),
        "a declared queue exists"
    );
    assert_eq!(
        broker.depth("absent").await.expect("depth"),
        None,
        "an undeclared queue does not"
    );

    let mixed: Vec<_> = (0..200)
        .map(|n| topic(if n % 3 == 0 { "nobody.One" } else { "a.One" }, true))
        .collect();
    let expected: Vec<_> = (0..200)
        .map(|n| {
            if n % 3 == 0 {
                Outcome::Returned
            } else {
                Outcome::Confirmed
            }
        })
        .collect();
    assert_eq!(
        broker.publish(&mixed).await,
        expected,
        "each message in a batch gets its own outcome"
    );

    let rest = [
        topic("nobody.One", false),
        message(Route::Queue("absent".into())),
        message(Route::Queue("narrow.events".into())),
        topic("a.Two", true),
    ];
    let expected = [
        Outcome::Confirmed,
        Outcome::Returned,
        Outcome::Confirmed,
        Outcome::Confirmed,
    ];
    assert_eq!(
        broker.publish(&rest).await,
        expected,
        "only a message that must reach a queue is returned"
    );

    let mut narrow = broker.subscribe(&queues[1], 10).await.expect("subscribe");
    expect(narrow.as_mut(), &rest[2], "a message to a queue reaches it").await;
    expect(
        narrow.as_mut(),
        &rest[3],
        "a queue gets what it is bound to, and nothing else",
    )
    .await;
    narrow.close().await;

    let routed: Vec<_> = mixed
        .iter()
        .enumerate()
        .filter(|(n, _)| n % 3 != 0)
        .map(|(_, sent)| sent)
        .chain([&rest[3]])
        .collect();
    let mut first = broker.subscribe(&queues[0], 3).await.expect("subscribe");
    let mut tags = Vec::new();
    for sent in &routed[..3] {
        tags.push(
            expect(
                first.as_mut(),
                sent,
                "messages wait for a subscriber, in order",
            )
            .await,
        );
    }
    let mut standby = broker.subscribe(&queues[0], 500).await.expect("subscribe");
    first.ack(&[tags[1]]).await.expect("ack");
    expect(
        first.as_mut(),
        routed[3],
        "the first subscriber stays the only active one",
    )
    .await;
    first.close().await;
    for sent in routed[..1].iter().chain(&routed[2..]) {
        let tag = expect(
            standby.as_mut(),
            sent,
            "what was not acknowledged comes again, first and in order",
        )
        .await;
        standby.ack(&[tag]).await.expect("ack");
    }
    standby.close().await;
}
