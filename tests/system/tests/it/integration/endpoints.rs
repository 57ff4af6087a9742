//! An endpoint's life, and what it is sent.

use futures_util::future::join_all;
use serde_json::{Value, json};
use system_tests::{INTEGRATION, Receiver, Reply, text};
use test_support::wait_for;

use super::fixtures::{IntegrationService, event, event_of, in_tenant, versions};
use crate::support::integration::{
    Endpoint, feed_page, subscribe, wait_for_deliveries, wait_for_requests,
};

#[tokio::test]
async fn an_endpoint_is_sent_its_tenants_matching_events_signed_from_its_creation_on() {
    let integration = IntegrationService::start(&[]).await;
    let receiver = Receiver::start().await;

    integration.deliver([event(1, 1)]).await;
    let new = json!({
        "url": receiver.url,
        "eventTypes": ["employee.*", "AssetAssigned"],
        "description": "Payroll",
    });
    let created = integration.post("/api/webhooks", new).await;
    let path = created.headers["location"].to_str().unwrap();
    let secret = text(&created.body["secret"]);
    assert_eq!(created.status, 201);
    assert_eq!(created.body["status"], "Active");
    assert_eq!(created.body["backlog"], 0);

    integration
        .deliver([
            in_tenant(2, event(2, 1)),
            event_of("asset", "AssetRetired", 1, 2),
        ])
        .await;
    let wanted = integration
        .deliver([event(1, 3), event_of("asset", "AssetAssigned", 1, 4)])
        .await;

    let view = integration.wait_for(path, "/backlog", 0).await;
    assert_eq!(receiver.taken(), wanted.clone());
    assert_eq!(view["lastError"], Value::Null);
    for request in receiver.received() {
        assert!(request.is_signed_with(secret));
        assert_eq!(
            request.headers["webhook-id"],
            text(&request.event["eventId"])
        );
        assert_eq!(request.headers["content-type"], "application/json");
    }

    let newest = integration
        .get(&format!("{path}/attempts?limit=1&total=true"))
        .await
        .ok();
    let attempt = &newest["items"][0];
    assert_eq!(attempt["eventId"], wanted[1]["eventId"]);
    assert_eq!(attempt["statusCode"], 200);
    assert_eq!(newest["total"], 2);
    assert!(
        attempt["error"].is_null()
            && attempt["atUtc"].is_string()
            && attempt["durationMs"].is_u64()
    );

    let older = integration
        .column(
            &format!("{path}/attempts?cursor={}", text(&newest["nextCursor"])),
            "eventId",
        )
        .await;
    assert_eq!(older, [wanted[0]["eventId"].clone()]);

    integration
        .execute("UPDATE webhook_progress SET attempts = 10001")
        .await;
    let mut integration = integration;
    integration.restart_with(&[]).await;
    wait_for([wanted[1]["eventId"].clone()], async || {
        integration
            .column(&format!("{path}/attempts"), "eventId")
            .await
    })
    .await;
}

#[tokio::test]
async fn both_secrets_sign_for_a_day_and_neither_is_in_any_list_history_or_log() {
    let integration = IntegrationService::start(&[("RUST_LOG", "trace")]).await;
    let receiver = Receiver::start().await;

    let Endpoint { path, secret: old } =
        subscribe(&integration, &format!("{}?token=zqxtoken", receiver.url)).await;
    let keyed = integration.with("idempotency-key", "once");
    let new = text(&keyed.act(&path, "rotate-secret").await.ok()["secret"]).to_owned();
    assert_eq!(keyed.act(&path, "rotate-secret").await.ok()["secret"], new);

    integration.deliver([event(1, 1)]).await;
    wait_for_deliveries(&receiver, 1).await;
    integration
        .execute("UPDATE webhooks SET secret_rotated_at_utc = now() - interval '24 hours'")
        .await;
    receiver.answer(|_| Reply::Status(500));
    integration.deliver([event(1, 2)]).await;
    wait_for_requests(&receiver, 3).await;
    let signed = Vec::from_iter(
        receiver
            .received()
            .iter()
            .map(|request| [&old, &new].map(|secret| request.is_signed_with(secret))),
    );
    assert_eq!(signed[..2], [[true, true], [false, true]]);

    let history = format!("{path}/history");
    assert_eq!(
        integration.column(&history, "action").await,
        ["Created", "SecretRotated"]
    );

    let mut shown =
        integration.act(&path, "pause").await.ok().to_string() + &integration.replica.log();
    for route in [
        "/api/webhooks",
        &path,
        &history,
        &format!("{path}/attempts"),
        "/diagnostics/tasks",
        "/metrics",
    ] {
        shown += &integration.get(route).await.ok().to_string();
    }

    assert!(
        [&old, &new]
            .iter()
            .all(|secret| !shown.contains(&secret[6..40]))
    );
    assert!(
        integration.replica.log().contains("it answered 500")
            && !integration.replica.log().contains("zqxtoken")
    );
}

#[tokio::test]
async fn a_pause_or_a_410_keeps_the_backlog_until_the_endpoint_is_resumed() {
    let integration = IntegrationService::start(&[]).await;
    let receiver = Receiver::start().await;
    let witness = Receiver::start().await;

    let path = subscribe(&integration, &receiver.url).await.path;
    subscribe(&integration, &witness.url).await;
    assert_eq!(
        integration.act(&path, "pause").await.ok()["pausedReason"],
        "Requested"
    );

    let events = integration
        .deliver((1..=3).map(|version| event(1, version)))
        .await;
    wait_for_deliveries(&witness, 3).await;
    assert_eq!(receiver.received().len(), 0);
    assert_eq!(integration.get(&path).await.ok()["backlog"], 3);

    receiver.answer(|_| Reply::Status(410));
    integration.act(&path, "resume").await.ok();
    let gone = integration.wait_for(&path, "/status", "Paused").await;
    assert_eq!(gone["pausedReason"], "Gone");
    assert_eq!(gone["lastError"], "it answered 410 Gone");
    assert_eq!(gone["backlog"], 3);

    wait_for([Some(1.0), Some(3.0)], async || {
        [
            integration.metric("webhook_failing_endpoints").await,
            integration.metric("webhook_backlog").await,
        ]
    })
    .await;
    assert_eq!(receiver.received().len(), 1);

    receiver.answer(|_| Reply::Status(204));
    assert_eq!(
        integration.act(&path, "resume").await.ok()["status"],
        "Active"
    );
    assert_eq!(
        integration.wait_for(&path, "/backlog", 0).await["failingSinceUtc"],
        Value::Null
    );
    assert_eq!(receiver.taken(), events);
}

#[tokio::test]
async fn a_replay_sends_what_follows_the_cursor_in_order_and_drops_nothing_that_was_owed() {
    let integration = IntegrationService::start(&[]).await;
    let receiver = Receiver::start().await;

    let first = integration.deliver([event(1, 1)]).await;
    let path = subscribe(&integration, &receiver.url).await.path;
    let cursor = feed_page(&integration, "").await.cursor;
    receiver.answer(|event| {
        Reply::Status(if event["aggregateVersion"] == 3 {
            500
        } else {
            200
        })
    });
    let later = integration
        .deliver((2..=4).map(|version| event(1, version)))
        .await;
    wait_for_requests(&receiver, 3).await;
    integration.act(&path, "pause").await.ok();

    let body = integration
        .act_with(&path, "replay", json!({"after": "latest"}))
        .await
        .ok();
    assert_eq!(body["backlog"], 2);

    let body = integration
        .act_with(&path, "replay", json!({"after": cursor}))
        .await
        .ok();
    assert_eq!(body["backlog"], 3);

    let answer = integration
        .act_with(&path, "replay", json!({"after": "soon"}))
        .await;
    assert_eq!(answer.status, 422);

    receiver.answer(|_| Reply::Status(200));
    integration.act(&path, "resume").await.ok();
    integration.wait_for(&path, "/backlog", 0).await;
    let so_far = receiver.taken();
    assert!(so_far.ends_with(&later), "{:?}", versions(&so_far));

    integration.act(&path, "replay").await.ok();
    assert_eq!(
        wait_for_deliveries(&receiver, so_far.len() + 4).await[so_far.len()..],
        [first, later].concat()
    );
}

#[tokio::test]
async fn a_change_reaches_the_backlog_and_a_deleted_endpoint_leaves_nothing() {
    let integration =
        IntegrationService::start(&[("WEBHOOK_RETRY_BASE", "1h"), ("WEBHOOK_RETRY_MAX", "1h")])
            .await;
    let old = Receiver::start().await;
    let new = Receiver::start().await;

    old.answer(|event| {
        Reply::Status(if event["eventType"] == "EmployeeUpdated" {
            200
        } else {
            404
        })
    });
    let path = subscribe(&integration, &old.url).await.path;
    let events = [
        ("EmployeeCreated", 1),
        ("EmployeeUpdated", 1),
        ("EmployeeCleared", 2),
    ];
    let events = integration
        .deliver(
            (1..)
                .zip(events)
                .map(|(version, (kind, id))| event_of("employee", kind, id, version)),
        )
        .await;
    wait_for(2, async || {
        integration
            .items(&format!("{path}/attempts?failed=true"))
            .await
            .len()
    })
    .await;

    let narrower = json!({"eventTypes": ["EmployeeUpdated", "employee.EmployeeCleared"]});
    let answer = integration
        .with("if-match", "\"9\"")
        .patch(&path, narrower.clone())
        .await;
    assert_eq!(answer.status, 412);

    integration.patch(&path, narrower).await.ok();
    assert_eq!(wait_for_deliveries(&old, 1).await, events[1..2]);
    integration
        .patch(&path, json!({"url": new.url, "description": null}))
        .await
        .ok();
    assert_eq!(wait_for_deliveries(&new, 1).await, events[2..]);

    new.answer(|_| Reply::Hang);
    integration.deliver([event(3, 1), event(3, 2)]).await;
    wait_for_requests(&new, 2).await;
    assert_eq!(integration.delete(&path).await.status, 204);
    assert_eq!(integration.delete(&path).await.status, 404);
    assert_eq!(integration.get(&path).await.status, 404);

    let db = &integration.system.databases[INTEGRATION];
    for table in [
        "webhooks",
        "webhook_progress",
        "webhook_deliveries",
        "webhook_attempts",
    ] {
        assert_eq!(db.count(table).await, 0, "{table}");
    }

    let history = format!("{path}/history");
    assert_eq!(
        integration.column(&history, "action").await.pop().unwrap(),
        "Deleted"
    );
    let answer = integration.with("x-tenant-id", "2").get(&history).await;
    assert_eq!(answer.status, 404);
}

#[tokio::test]
async fn a_test_is_sent_once_even_while_paused_and_tells_how_it_went() {
    let integration = IntegrationService::start(&[]).await;
    let receiver = Receiver::start().await;

    let Endpoint { path, secret } = subscribe(&integration, &receiver.url).await;
    integration.act(&path, "pause").await.ok();
    let keyed = integration.with("idempotency-key", "once");
    let attempt = keyed.act(&path, "test").await.ok();
    assert_eq!(attempt["statusCode"], 200);
    assert_eq!(keyed.act(&path, "test").await.ok(), attempt.clone());

    let [request] = &receiver.received()[..] else {
        panic!("not one request")
    };
    assert!(request.is_signed_with(&secret) && request.event["eventType"] == "WebhookTested");

    receiver.answer(|_| Reply::Status(401));
    let failed = integration.act(&path, "test").await.ok();
    assert_eq!(
        integration.items(&format!("{path}/attempts")).await,
        [failed.clone(), attempt]
    );

    let view = integration.get(&path).await.ok();
    assert_eq!(view["lastError"], failed["error"]);
    assert_eq!(view["backlog"], 0);
    assert_eq!(feed_page(&integration, "").await.items.len(), 0);
}

#[tokio::test]
async fn a_test_is_not_sent_again_because_its_record_meets_a_lock() {
    let integration = IntegrationService::start(&[]).await;
    let receiver = Receiver::start().await;

    let path = subscribe(&integration, &receiver.url).await.path;
    let db = &integration.system.databases[INTEGRATION];
    receiver.answer(|_| Reply::Hang);
    let interfere = async {
        wait_for_requests(&receiver, 1).await;
        let lock = db.hold("SELECT FROM webhooks FOR UPDATE").await;
        receiver.answer(|_| Reply::Status(200));
        integration.wait_for_a_second_try_at_a_lock().await;
        lock.commit().await.unwrap();
    };
    let (answer, ()) = tokio::join!(integration.act(&path, "test"), interfere);
    let attempt = answer.ok();
    assert_eq!(
        integration.items(&format!("{path}/attempts")).await,
        vec![attempt]
    );
    assert_eq!(receiver.received().len(), 1);
}

#[tokio::test]
async fn bad_endpoints_and_the_fifty_first_are_refused_with_the_cause() {
    let integration = IntegrationService::start(&[]).await;
    let receiver = Receiver::start().await;

    let url = &receiver.url;
    for (body, field) in [
        (json!({}), "url"),
        (json!({"url": "payroll"}), "url"),
        (json!({"url": format!("{url}/{}", "a".repeat(2000))}), "url"),
        (json!({"url": url, "eventTypes": []}), "eventTypes"),
        (
            json!({"url": url, "eventTypes": ["employee.*", "employee"]}),
            "eventTypes[1]",
        ),
        (json!({"url": url, "secret": "mine"}), "secret"),
    ] {
        let answer = integration.post("/api/webhooks", body).await;
        assert_eq!(answer.status, 422);
        assert_eq!(text(&answer.body["errors"][0]["field"]), field);
    }

    let add = async || {
        integration
            .post(
                "/api/webhooks",
                json!({"url": url, "eventTypes": ["employe.*"]}),
            )
            .await
    };
    let answers = join_all((0..53).map(|_| add())).await;
    assert_eq!(
        answers
            .iter()
            .filter(|answer| answer.refusal() == (409, "too_many_webhooks"))
            .count(),
        3
    );
    assert!(
        text(&integration.items("/api/webhooks").await[0]["warnings"][0]).contains("employe.*")
    );
    subscribe(&integration.with("x-tenant-id", "2"), url).await;
}
