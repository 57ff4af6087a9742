//! A failing endpoint or replica loses no event, and holds back only what must keep its order.

use std::{
    sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    time::Duration,
};

use futures_util::future::join_all;
use serde_json::{Value, json};
use system_tests::{INTEGRATION, Receiver, Reply, id, text};
use test_support::{free_port, wait_for, wait_until};
use tokio::net::TcpListener;

use super::fixtures::{IntegrationService, event, in_tenant, is_of, versions, wait_for_error};
use crate::support::{
    database::LOCK_WAITERS,
    integration::{subscribe, wait_for_deliveries, wait_for_requests},
    tasks::wait_for_task,
};

fn events(aggregates: u128, each: i64) -> impl Iterator<Item = Value> {
    (1..=each)
        .flat_map(move |version| (1..=aggregates).map(move |aggregate| event(aggregate, version)))
}

#[tokio::test]
async fn an_event_that_is_refused_or_hangs_holds_back_only_its_own_aggregate() {
    let integration = IntegrationService::start(&[("WEBHOOK_TIMEOUT", "1h")]).await;
    let receiver = Receiver::start().await;

    receiver.answer(|event| match event["aggregateVersion"] == 2 {
        true if is_of(event, 1) => Reply::Hang,
        true if (2..=40).any(|aggregate| is_of(event, aggregate)) => Reply::Status(503),
        _ => Reply::Status(200),
    });
    let path = subscribe(&integration, &receiver.url).await.path;
    let all = integration.deliver(events(60, 3)).await;
    let view = integration.wait_for(&path, "/backlog", 80).await;
    assert_eq!(view["lastError"], "it answered 503 Service Unavailable");
    assert!(view["failingSinceUtc"].is_string() && view["status"] == "Active");

    let refused = format!("{path}/attempts?eventId={}", text(&all[61]["eventId"]));
    wait_until(
        "retries",
        async || integration.items(&refused).await.len(),
        |count| *count > 2,
    )
    .await;
    assert_eq!(receiver.taken().len(), 100);
    assert!(
        text(&wait_for_task(&integration, "webhooks", "Working").await["lastError"])
            .contains("503")
    );
    assert!(integration.metric("webhook_attempts_total").await > Some(140.0));

    receiver.answer(|_| Reply::Status(200));
    integration.wait_for(&path, "/backlog", 0).await;
    assert_eq!(versions(&receiver.taken()), versions(&all));
}

#[tokio::test]
async fn an_event_that_comes_later_waits_behind_its_aggregates_refused_one() {
    let integration = IntegrationService::start(&[]).await;
    let receiver = Receiver::start().await;

    receiver.answer(|event| {
        Reply::Status(if event["aggregateVersion"] == 1 {
            500
        } else {
            200
        })
    });
    let path = subscribe(&integration, &receiver.url).await.path;
    let mut all = integration.deliver([event(1, 1)]).await;
    wait_for_requests(&receiver, 1).await;
    all.extend(integration.deliver([event(1, 2), event(2, 2)]).await);
    wait_for_deliveries(&receiver, 1).await;
    wait_for_requests(&receiver, receiver.received().len() + 2).await;
    assert_eq!(receiver.taken(), all[2..]);

    receiver.answer(|_| Reply::Status(200));
    integration.wait_for(&path, "/backlog", 0).await;
    assert_eq!(versions(&receiver.taken()), versions(&all));
}

#[tokio::test]
async fn endpoints_that_hang_or_are_down_delay_no_other_and_lose_nothing() {
    let integration =
        IntegrationService::start(&[("WEBHOOK_TIMEOUT", "1h"), ("DATABASE_POOL_SIZE", "2")]).await;
    let healthy = Receiver::start().await;
    let hanging = Receiver::start().await;

    let port = free_port();
    hanging.answer(|_| Reply::Hang);
    for _ in 0..6 {
        subscribe(&integration, &hanging.url).await;
    }
    let down = subscribe(&integration, &format!("http://127.0.0.1:{port}/"))
        .await
        .path;
    subscribe(&integration, &healthy.url).await;
    let mut all = integration.deliver(events(20, 1)).await;
    wait_for_requests(&hanging, 6 * 16).await;
    all.extend(integration.deliver(events(20, 5).skip(20)).await);
    assert_eq!(
        versions(&wait_for_deliveries(&healthy, 100).await),
        versions(&all)
    );
    assert_eq!(hanging.received().len(), 6 * 16);

    let view = wait_until(
        "an error",
        async || integration.get(&down).await.ok(),
        |view| view["lastError"].is_string(),
    )
    .await;
    assert!(
        view["backlog"] == 100 && text(&view["lastError"]).starts_with("cannot connect"),
        "{view}"
    );

    let back = Receiver::on("127.0.0.1", port).await;
    assert_eq!(
        versions(&wait_for_deliveries(&back, 100).await),
        versions(&all)
    );
}

#[tokio::test]
async fn an_endpoint_that_takes_too_long_is_tried_again() {
    let integration = IntegrationService::start(&[("WEBHOOK_TIMEOUT", "300ms")]).await;
    let receiver = Receiver::start().await;

    receiver.answer(|_| Reply::Hang);
    let path = subscribe(&integration, &receiver.url).await.path;
    integration.deliver([event(1, 1)]).await;
    let attempts = integration
        .wait_for(
            &format!("{path}/attempts"),
            "/items/1/error",
            "timed out: no answer came within 300ms",
        )
        .await;
    assert_eq!(attempts["items"][1]["statusCode"], Value::Null);
    receiver.answer(|_| Reply::Status(200));
    integration.wait_for(&path, "/backlog", 0).await;
}

#[tokio::test]
async fn retry_after_holds_the_whole_endpoint_back_also_across_a_restart() {
    let mut integration = IntegrationService::start(&[]).await;
    let receiver = Receiver::start().await;

    let has_asked = AtomicBool::new(false);
    receiver.answer(move |_| match has_asked.swap(true, SeqCst) {
        false => Reply::WithHeader(429, "retry-after", "3".into()),
        true => Reply::Status(200),
    });
    let path = subscribe(&integration, &receiver.url).await.path;
    integration.deliver([event(1, 1)]).await;
    integration
        .wait_for(&format!("{path}/attempts"), "/items/0/statusCode", 429)
        .await;
    integration.deliver([event(2, 1)]).await;
    integration.restart_with(&[]).await;
    wait_for_deliveries(&receiver, 2).await;
    let requests = receiver.received();
    assert!(requests[1].at - requests[0].at >= Duration::from_secs(3));
}

#[tokio::test]
async fn the_wait_doubles_from_the_stored_count_and_resume_ends_it() {
    let integration =
        IntegrationService::start(&[("WEBHOOK_RETRY_BASE", "1m"), ("WEBHOOK_RETRY_MAX", "1h")])
            .await;
    let receiver = Receiver::start().await;

    receiver.answer(|_| Reply::Status(500));
    let path = subscribe(&integration, &receiver.url).await.path;
    integration.deliver([event(1, 1)]).await;
    for (failures, minutes) in [(1, 1), (2, 2), (3, 4)] {
        let waits = format!(
            "UPDATE webhook_deliveries
             SET due_at = CASE WHEN failures < 3 THEN now() ELSE due_at END
             WHERE failures = {failures}
                 AND due_at - (SELECT max(at_utc) FROM webhook_attempts)
                     BETWEEN {minutes} * interval '30 s' AND {minutes} * interval '70 s'"
        );
        wait_for(1, async || integration.execute(&waits).await).await;
    }

    receiver.answer(|_| Reply::Status(200));
    integration.act(&path, "resume").await.ok();
    wait_for_deliveries(&receiver, 1).await;
}

#[tokio::test]
async fn replicas_that_are_killed_or_frozen_lose_nothing_and_keep_each_aggregates_order() {
    let integration = IntegrationService::start(&[]).await;
    let receiver = Receiver::start().await;

    let answers = AtomicU64::new(0);
    let path = subscribe(&integration, &receiver.url).await.path;
    let hang_at = |version: i64| {
        let answers = AtomicU64::new(answers.fetch_add(1, SeqCst));
        receiver.answer(move |event| match answers.fetch_add(1, SeqCst) % 7 {
            _ if event["aggregateVersion"] == version => Reply::Hang,
            0 => Reply::Status(500),
            _ => Reply::Status(200),
        });
    };
    let hanging_at = async |version: i64| {
        let count = || {
            receiver
                .received()
                .iter()
                .filter(|request| request.event["aggregateVersion"] == version)
                .count()
        };
        wait_until("requests that hang", async || count(), |count| *count >= 16).await;
    };
    hang_at(4);

    let all = integration.deliver(events(30, 12)).await;
    hanging_at(4).await;
    let IntegrationService {
        replica: mut first,
        system,
    } = integration;
    let second = system.spawn_another(INTEGRATION).ready().await;
    first.end("KILL").await;
    hang_at(8);
    hanging_at(8).await;
    first.respawn();
    second.freeze().await;
    hang_at(0);
    first.wait_for_health("ready", 200).await;
    first.wait_for(&path, "/backlog", 0).await;

    // The frozen one wakes with outcomes in hand, and must neither store them nor send more.
    let attempts = format!("{path}/attempts?total=true");
    let sent = receiver.received().len();
    let stored = first.get(&attempts).await.ok()["total"].take();
    second.signal("CONT");
    let mut second = second;
    assert!(second.end("TERM").await.success());
    assert_eq!(
        first.get(&attempts).await.ok()["total"].take(),
        json!(stored)
    );
    assert_eq!(receiver.received().len(), sent);

    let delivered = receiver.taken();
    let mut once_each = versions(&delivered);
    for versions in once_each.values_mut() {
        versions.dedup();
    }
    assert_eq!(once_each, versions(&all));
}

#[tokio::test]
async fn what_an_old_url_asks_for_does_not_hold_the_new_one_back() {
    let integration = IntegrationService::start(&[]).await;
    let old = Receiver::start().await;
    let new = Receiver::start().await;
    old.answer(|_| Reply::Hang);
    let path = subscribe(&integration, &old.url).await.path;
    let events = integration.deliver([event(1, 1)]).await;
    wait_for_requests(&old, 1).await;
    integration.patch(&path, json!({"url": new.url})).await.ok();
    old.answer(|_| Reply::WithHeader(429, "retry-after", "86400".into()));
    assert_eq!(wait_for_deliveries(&new, 1).await, events);
}

#[tokio::test]
async fn endpoints_whose_rows_are_locked_wait_one_at_a_time_and_leave_the_database_to_other_tenants()
 {
    let integration = IntegrationService::start(&[]).await;
    let stuck = Receiver::start().await;
    let free = Receiver::start().await;

    for _ in 0..20 {
        subscribe(&integration, &stuck.url).await;
    }
    subscribe(&integration.with("x-tenant-id", "2"), &free.url).await;
    let db = &integration.system.databases[INTEGRATION];
    let lock = db
        .hold(
            "SELECT FROM webhooks
             WHERE tenant_id = 1 FOR NO KEY UPDATE",
        )
        .await;
    integration.deliver([event(1, 1)]).await;
    integration.wait_for_a_second_try_at_a_lock().await;
    for version in 1..=10 {
        integration.deliver([in_tenant(2, event(2, version))]).await;
        wait_for_deliveries(&free, version as usize).await;
        // A try that has just timed out may still show beside the next.
        assert!(db.count(LOCK_WAITERS).await <= 2);
    }
    lock.commit().await.unwrap();
    wait_for_deliveries(&stuck, 20).await;
}

#[tokio::test]
async fn an_endpoint_that_no_replica_sends_to_shows_in_a_metric() {
    let mut integration = IntegrationService::start(&[("WEBHOOKS_ENABLED", "false")]).await;
    let receiver = Receiver::start().await;

    subscribe(&integration, &receiver.url).await;
    integration
        .act(&subscribe(&integration, &receiver.url).await.path, "pause")
        .await
        .ok();
    integration.deliver([event(1, 1)]).await;
    integration
        .execute("UPDATE feed_entries SET added_at_utc = now() - interval '2 minutes'")
        .await;
    wait_for(Some(1.0), async || {
        integration.metric("webhook_unattended_endpoints").await
    })
    .await;
    integration
        .restart_with(&[("WEBHOOKS_ENABLED", "true")])
        .await;
    wait_for(Some(0.0), async || {
        integration.metric("webhook_unattended_endpoints").await
    })
    .await;
}

/// Waits for a failed attempt, and tells whether it has made the whole endpoint rest.
async fn rests_after_a_failure(integration: &IntegrationService, path: &str) -> bool {
    wait_for_error(integration, path).await;
    let resting = format!(
        "webhook_progress WHERE webhook_id = '{}' AND quiet_until > now()",
        id(path)
    );
    integration.system.databases[INTEGRATION]
        .count(&resting)
        .await
        == 1
}

#[tokio::test]
async fn a_gateways_error_or_a_connection_that_times_out_rests_the_whole_endpoint() {
    let integration = IntegrationService::start(&[
        ("WEBHOOK_RETRY_BASE", "1h"),
        ("WEBHOOK_RETRY_MAX", "1h"),
        ("WEBHOOK_TIMEOUT", "2s"),
    ])
    .await;

    // Nothing reads from it, so the TLS handshake never ends.
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut paths = vec![
        subscribe(
            &integration,
            &format!("https://{}/", silent.local_addr().unwrap()),
        )
        .await
        .path,
    ];
    let mut receivers = Vec::new();

    for reply in [
        Reply::Status(502),
        Reply::Status(504),
        Reply::Status(500),
        Reply::Hang,
    ] {
        let receiver = Receiver::start().await;
        receiver.answer(move |_| reply.clone());
        paths.push(subscribe(&integration, &receiver.url).await.path);
        receivers.push(receiver);
    }

    integration.deliver([event(1, 1)]).await;
    let rests = join_all(
        paths
            .iter()
            .map(|path| rests_after_a_failure(&integration, path)),
    )
    .await;
    assert_eq!(rests, [true, true, true, false, false]);
    assert_eq!(
        wait_for_error(&integration, &paths[0]).await,
        "cannot connect: timed out"
    );
}
