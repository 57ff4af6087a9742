//! An endpoint's life, and what it is sent.

use serde_json::{Value, json};
use system_tests::{INTEGRATION, Receiver, Reply, text};
use test_support::wait_for;

use super::{Hub, event, event_of, in_tenant, page, requests, subscribe, taken, versions};

#[tokio::test]
async fn an_endpoint_is_sent_its_tenants_matching_events_signed_from_its_creation_on() {
    let hub = Hub::with(&[]).await;
    let receiver = Receiver::start().await;
    hub.hear([event(1, 1)]).await;
    let new = json!({"url": receiver.url, "eventTypes": ["employee.*", "AssetAssigned"], "description": "Payroll"});
    let created = hub.post("/api/webhooks", new).await;
    let path = created.headers["location"].to_str().unwrap();
    let secret = text(&created.body["secret"]);
    assert_eq!(
        (
            created.status,
            &created.body["status"],
            &created.body["backlog"]
        ),
        (201, &json!("Active"), &json!(0))
    );
    hub.hear([
        in_tenant(2, event(2, 1)),
        event_of("asset", "AssetRetired", 1, 2),
    ])
    .await;
    let wanted = hub
        .hear([event(1, 3), event_of("asset", "AssetAssigned", 1, 4)])
        .await;

    let view = hub.wait_for(path, "/backlog", 0).await;
    assert_eq!(
        (receiver.taken(), &view["lastError"]),
        (wanted.clone(), &Value::Null)
    );
    for request in receiver.received() {
        assert!(request.is_signed_with(secret));
        assert_eq!(
            request.headers["webhook-id"],
            text(&request.event["eventId"])
        );
        assert_eq!(request.headers["content-type"], "application/json");
    }
    let newest = hub
        .get(&format!("{path}/attempts?limit=1&total=true"))
        .await
        .ok();
    let attempt = &newest["items"][0];
    assert_eq!(
        [
            &attempt["eventId"],
            &attempt["statusCode"],
            &newest["total"]
        ],
        [&wanted[1]["eventId"], &json!(200), &json!(2)]
    );
    assert!(
        attempt["error"].is_null()
            && attempt["atUtc"].is_string()
            && attempt["durationMs"].is_u64()
    );
    let older = hub
        .column(
            &format!("{path}/attempts?cursor={}", text(&newest["nextCursor"])),
            "eventId",
        )
        .await;
    assert_eq!(older, [wanted[0]["eventId"].clone()]);

    hub.sql("UPDATE webhook_progress SET attempts = 10001")
        .await;
    let mut hub = hub;
    hub.restart_with(&[]).await;
    wait_for([wanted[1]["eventId"].clone()], async || {
        hub.column(&format!("{path}/attempts"), "eventId").await
    })
    .await;
}

#[tokio::test]
async fn both_secrets_sign_for_a_day_and_neither_is_in_any_list_history_or_log() {
    let hub = Hub::with(&[("RUST_LOG", "trace")]).await;
    let receiver = Receiver::start().await;
    let (path, old) = subscribe(&hub, &format!("{}?token=zqxtoken", receiver.url)).await;
    let keyed = hub.with("idempotency-key", "once");
    let new = text(&keyed.act(&path, "rotate-secret").await.ok()["secret"]).to_owned();
    assert_eq!(keyed.act(&path, "rotate-secret").await.ok()["secret"], new);
    hub.hear([event(1, 1)]).await;
    taken(&receiver, 1).await;
    hub.sql("UPDATE webhooks SET secret_rotated_at_utc = now() - interval '24 hours'")
        .await;
    receiver.answer(|_| Reply::Status(500));
    hub.hear([event(1, 2)]).await;
    requests(&receiver, 3).await;
    let signed = Vec::from_iter(
        receiver
            .received()
            .iter()
            .map(|request| [&old, &new].map(|secret| request.is_signed_with(secret))),
    );
    assert_eq!(signed[..2], [[true, true], [false, true]]);

    let history = format!("{path}/history");
    assert_eq!(
        hub.column(&history, "action").await,
        ["Created", "SecretRotated"]
    );
    let mut shown = hub.act(&path, "pause").await.ok().to_string() + &hub.replica.log();
    for route in [
        "/api/webhooks",
        &path,
        &history,
        &format!("{path}/attempts"),
        "/diagnostics/tasks",
        "/metrics",
    ] {
        shown += &hub.get(route).await.ok().to_string();
    }
    assert!(
        [&old, &new]
            .iter()
            .all(|secret| !shown.contains(&secret[6..40]))
    );
    assert!(
        hub.replica.log().contains("it answered 500") && !hub.replica.log().contains("zqxtoken")
    );
}

#[tokio::test]
async fn a_pause_or_a_410_keeps_the_backlog_until_the_endpoint_is_resumed() {
    let hub = Hub::with(&[]).await;
    let receiver = Receiver::start().await;
    let witness = Receiver::start().await;
    let (path, _) = subscribe(&hub, &receiver.url).await;
    subscribe(&hub, &witness.url).await;
    assert_eq!(
        hub.act(&path, "pause").await.ok()["pausedReason"],
        "Requested"
    );
    let events = hub.hear((1..=3).map(|version| event(1, version))).await;
    taken(&witness, 3).await;
    assert_eq!(
        (
            receiver.received().len(),
            &hub.get(&path).await.ok()["backlog"]
        ),
        (0, &json!(3))
    );

    receiver.answer(|_| Reply::Status(410));
    hub.act(&path, "resume").await.ok();
    let gone = hub.wait_for(&path, "/status", "Paused").await;
    assert_eq!(
        [&gone["pausedReason"], &gone["lastError"], &gone["backlog"]],
        [&json!("Gone"), &json!("it answered 410 Gone"), &json!(3)]
    );
    wait_for([Some(1.0), Some(3.0)], async || {
        [
            hub.metric("webhook_failing_endpoints").await,
            hub.metric("webhook_backlog").await,
        ]
    })
    .await;
    assert_eq!(receiver.received().len(), 1);

    receiver.answer(|_| Reply::Status(204));
    assert_eq!(hub.act(&path, "resume").await.ok()["status"], "Active");
    assert_eq!(
        hub.wait_for(&path, "/backlog", 0).await["failingSinceUtc"],
        Value::Null
    );
    assert_eq!(receiver.taken(), events);
}

#[tokio::test]
async fn a_replay_sends_what_follows_the_cursor_in_order_and_drops_nothing_that_was_owed() {
    let hub = Hub::with(&[]).await;
    let receiver = Receiver::start().await;
    let first = hub.hear([event(1, 1)]).await;
    let (path, _) = subscribe(&hub, &receiver.url).await;
    let cursor = page(&hub, "").await.1;
    receiver.answer(|event| {
        Reply::Status(if event["aggregateVersion"] == 3 {
            500
        } else {
            200
        })
    });
    let later = hub.hear((2..=4).map(|version| event(1, version))).await;
    requests(&receiver, 3).await;
    hub.act(&path, "pause").await.ok();
    assert_eq!(
        hub.act_with(&path, "replay", json!({"after": "latest"}))
            .await
            .ok()["backlog"],
        2
    );
    assert_eq!(
        hub.act_with(&path, "replay", json!({"after": cursor}))
            .await
            .ok()["backlog"],
        3
    );
    assert_eq!(
        hub.act_with(&path, "replay", json!({"after": "soon"}))
            .await
            .status,
        422
    );
    receiver.answer(|_| Reply::Status(200));
    hub.act(&path, "resume").await.ok();
    hub.wait_for(&path, "/backlog", 0).await;
    let so_far = receiver.taken();
    assert!(so_far.ends_with(&later), "{:?}", versions(&so_far));
    hub.act(&path, "replay").await.ok();
    assert_eq!(
        taken(&receiver, so_far.len() + 4).await[so_far.len()..],
        [first, later].concat()
    );
}

#[tokio::test]
async fn a_change_reaches_the_backlog_and_a_deleted_endpoint_leaves_nothing() {
    let hub = Hub::with(&[("WEBHOOK_RETRY_BASE", "1h"), ("WEBHOOK_RETRY_MAX", "1h")]).await;
    let old = Receiver::start().await;
    let new = Receiver::start().await;
    old.answer(|event| {
        Reply::Status(if event["eventType"] == "EmployeeUpdated" {
            200
        } else {
            404
        })
    });
    let (path, _) = subscribe(&hub, &old.url).await;
    let events = [
        ("EmployeeCreated", 1),
        ("EmployeeUpdated", 1),
        ("EmployeeCleared", 2),
    ];
    let events = hub
        .hear(
            (1..)
                .zip(events)
                .map(|(version, (kind, id))| event_of("employee", kind, id, version)),
        )
        .await;
    wait_for(2, async || {
        hub.items(&format!("{path}/attempts?failed=true"))
            .await
            .len()
    })
    .await;

    let narrower = json!({"eventTypes": ["EmployeeUpdated", "employee.EmployeeCleared"]});
    assert_eq!(
        hub.with("if-match", "\"9\"")
            .patch(&path, narrower.clone())
            .await
            .status,
        412
    );
    hub.patch(&path, narrower).await.ok();
    assert_eq!(taken(&old, 1).await, events[1..2]);
    hub.patch(&path, json!({"url": new.url, "description": null}))
        .await
        .ok();
    assert_eq!(taken(&new, 1).await, events[2..]);

    new.answer(|_| Reply::Hang);
    hub.hear([event(3, 1), event(3, 2)]).await;
    requests(&new, 2).await;
    assert_eq!(
        [
            hub.delete(&path).await.status,
            hub.delete(&path).await.status,
            hub.get(&path).await.status
        ],
        [204, 404, 404]
    );
    let db = &hub.system.databases[INTEGRATION];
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
        hub.column(&history, "action").await.pop().unwrap(),
        "Deleted"
    );
    assert_eq!(hub.with("x-tenant-id", "2").get(&history).await.status, 404);
}

#[tokio::test]
async fn a_test_is_sent_once_even_while_paused_and_tells_how_it_went() {
    let hub = Hub::with(&[]).await;
    let receiver = Receiver::start().await;
    let (path, secret) = subscribe(&hub, &receiver.url).await;
    hub.act(&path, "pause").await.ok();
    let keyed = hub.with("idempotency-key", "once");
    let attempt = keyed.act(&path, "test").await.ok();
    assert_eq!(
        (&attempt["statusCode"], keyed.act(&path, "test").await.ok()),
        (&json!(200), attempt.clone())
    );
    let [request] = &receiver.received()[..] else {
        panic!("not one request")
    };
    assert!(request.is_signed_with(&secret) && request.event["eventType"] == "WebhookTested");

    receiver.answer(|_| Reply::Status(401));
    let failed = hub.act(&path, "test").await.ok();
    assert_eq!(
        hub.items(&format!("{path}/attempts")).await,
        [failed.clone(), attempt]
    );
    let view = hub.get(&path).await.ok();
    assert_eq!(
        [&view["lastError"], &view["backlog"]],
        [&failed["error"], &json!(0)]
    );
    assert_eq!(page(&hub, "").await.0.len(), 0);
}

#[tokio::test]
async fn a_test_is_not_sent_again_because_its_record_meets_a_lock() {
    let hub = Hub::with(&[]).await;
    let receiver = Receiver::start().await;
    let path = subscribe(&hub, &receiver.url).await.0;
    let db = &hub.system.databases[INTEGRATION];
    receiver.answer(|_| Reply::Hang);
    let interfere = async {
        requests(&receiver, 1).await;
        let lock = db.hold("SELECT FROM webhooks FOR UPDATE").await;
        receiver.answer(|_| Reply::Status(200));
        hub.wait_for_a_second_try_at_a_lock().await;
        lock.commit().await.unwrap();
    };
    let attempt = tokio::join!(hub.act(&path, "test"), interfere).0.ok();
    assert_eq!(
        (
            hub.items(&format!("{path}/attempts")).await,
            receiver.received().len()
        ),
        (vec![attempt], 1)
    );
}

#[tokio::test]
async fn bad_endpoints_and_the_fifty_first_are_refused_with_the_cause() {
    let hub = Hub::with(&[]).await;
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
        let answer = hub.post("/api/webhooks", body).await;
        assert_eq!(
            (answer.status, text(&answer.body["errors"][0]["field"])),
            (422, field)
        );
    }
    let add = async || {
        hub.post(
            "/api/webhooks",
            json!({"url": url, "eventTypes": ["employe.*"]}),
        )
        .await
    };
    let answers = futures_util::future::join_all((0..53).map(|_| add())).await;
    assert_eq!(
        answers
            .iter()
            .filter(|answer| answer.refusal() == (409, "too_many_webhooks"))
            .count(),
        3
    );
    assert!(text(&hub.items("/api/webhooks").await[0]["warnings"][0]).contains("employe.*"));
    subscribe(&hub.with("x-tenant-id", "2"), url).await;
}
