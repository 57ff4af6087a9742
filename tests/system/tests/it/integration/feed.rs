//! What a page of the feed has.

use serde_json::{Value, json};
use system_tests::{Api, INTEGRATION, Receiver, Reply, text};
use test_support::{wait_for, wait_until};

use super::{Hub, event, event_of, in_tenant, is_of, page, subscribe, taken, versions};
use crate::company::{SECRET, bearing, deliver, queue_of, task_in, token};

/// Follows the cursor, two at a time, to the first page that is not full.
async fn walk(api: &Api, query: &str) -> Vec<Value> {
    let mut all = Vec::new();
    let mut after = String::new();
    loop {
        let (items, next) = page(api, &format!("limit=2&after={after}&{query}")).await;
        let is_the_end = items.len() < 2;
        all.extend(items);
        if is_the_end {
            return all;
        }
        after = next;
    }
}

#[tokio::test]
async fn each_role_and_filter_gets_its_own_part_of_its_own_tenants_events_as_they_came() {
    let hub = Hub::with(&[("AUTH_MODE", "jwt"), ("JWT_SECRET", SECRET)]).await;
    let kinds = [
        ("employee", "EmployeeCreated"),
        ("recruitment", "OfferExtended"),
        ("asset", "AssetAssigned"),
        ("badge", "Issued"),
    ];
    let mut events =
        Vec::from_iter((0..12).map(|n| event_of(kinds[n % 4].0, kinds[n % 4].1, 1, n as i64)));
    events[0]["schemaVersion"] = 7.into();
    let others = hub.hear([in_tenant(2, event(2, 1))]).await;
    let events = hub.hear(events).await;
    let of = |places: &[usize]| {
        Vec::from_iter(
            (0..12)
                .filter(|n| places.contains(&(n % 4)))
                .map(|n| events[n].clone()),
        )
    };
    let with = |tenant: i64, roles: &[&str]| {
        bearing(&hub, &token(json!({"tenant_id": tenant, "roles": roles})))
    };

    for (roles, query, places) in [
        (&["integrator"][..], "", &[0, 1, 2, 3][..]),
        (&["hr"], "", &[0, 2]),
        (&["viewer"], "type=%23", &[0, 2]),
        (&["it"], "type=*.*", &[0, 2]),
        (&["recruiter"], "", &[1]),
        (&["recruiter", "hr"], "", &[0, 1, 2]),
        (&["hr"], "type=recruitment.*", &[]),
        (&["integrator"], "type=badge.%23,*.OfferExtended", &[1, 3]),
        (&["integrator"], "type=AssetAssigned", &[2]),
    ] {
        assert_eq!(
            walk(&with(1, roles), query).await,
            of(places),
            "{roles:?} {query}"
        );
        let total = with(1, roles)
            .get(&format!("/api/events?limit=1&total=true&{query}"))
            .await
            .ok()["total"]
            .take();
        assert_eq!(total, 3 * places.len());
    }
    assert_eq!(walk(&with(2, &["integrator"]), "").await, others);
    let first = with(1, &["integrator"]);
    let second = with(2, &["integrator"]);
    let foreign = page(&second, "").await.1;
    assert_eq!(
        first
            .get(&format!("/api/events?after={foreign}"))
            .await
            .refusal(),
        (410, "cursor_rewound")
    );
    assert!(
        text(&first.get("/api/events?type=employees.*").await.ok()["warnings"][0])
            .contains("employees.*")
    );
    for (query, refusal) in [
        ("after=7", (400, "malformed")),
        ("limit=501", (422, "invalid_value")),
        ("wait=26", (422, "invalid_value")),
        ("wait=-1", (422, "invalid_value")),
        ("type=employee", (422, "invalid_value")),
        ("cursor=1", (422, "unknown_field")),
    ] {
        assert_eq!(
            first.get(&format!("/api/events?{query}")).await.refusal(),
            refusal,
            "{query}"
        );
    }
}

#[tokio::test]
async fn a_cursor_from_an_empty_feed_or_from_its_end_gets_what_comes_later_once() {
    let hub = Hub::with(&[]).await;
    let (nothing, start) = page(&hub, "after=latest").await;
    let first = hub.hear([event(1, 1)]).await;
    let (also_nothing, end) = page(&hub, "after=latest").await;
    assert_eq!([nothing.len(), also_nothing.len()], [0, 0]);
    hub.sql("DELETE FROM inbox_messages").await;
    hub.hear(first.clone()).await;
    let second = hub.hear([event(1, 2)]).await;
    assert_eq!(page(&hub, &format!("after={end}")).await.0, second);
    assert_eq!(
        page(&hub, &format!("after={start}")).await.0,
        [first, second].concat()
    );
}

#[tokio::test]
async fn retention_overtakes_only_a_cursor_that_would_miss_something_and_tells_what_an_endpoint_lost()
 {
    let hub = Hub::with(&[("FEED_RETENTION", "1h")]).await;
    let receiver = Receiver::start().await;
    receiver.answer(|event| {
        Reply::Status(if event["aggregateVersion"] == 1 {
            500
        } else {
            200
        })
    });
    let (failing, _) = subscribe(&hub, &receiver.url).await;
    let (paused, _) = subscribe(&hub, &receiver.url).await;
    hub.act(&paused, "pause").await.ok();
    let mut cursors = vec![page(&hub, "").await.1];
    for event in [event(1, 1), event(2, 2), event(1, 3)] {
        hub.hear([event]).await;
        cursors.push(page(&hub, "after=latest").await.1);
    }
    assert!(is_of(&taken(&receiver, 1).await[0], 2));
    hub.wait_for(&failing, "/backlog", 2).await;
    hub.sql(
        "UPDATE feed_entries SET added_at_utc = now() - interval '61 minutes' WHERE number <= 2",
    )
    .await;
    let mut hub = hub;
    hub.restart_with(&[]).await;

    assert_eq!(hub.wait_for(&failing, "/backlog", 0).await["expired"], 1);
    let paused_view = hub.wait_for(&paused, "/expired", 2).await;
    assert!(
        paused_view["backlog"] == 1 && text(&paused_view["lastError"]).contains("FEED_RETENTION")
    );
    wait_for(Some(3.0), async || {
        hub.metric("webhook_events_expired_total").await
    })
    .await;
    for cursor in &cursors[..2] {
        assert_eq!(
            hub.get(&format!("/api/events?after={cursor}"))
                .await
                .refusal(),
            (410, "cursor_expired")
        );
        assert_eq!(
            hub.act_with(&failing, "replay", json!({"after": cursor}))
                .await
                .status,
            410
        );
    }
    let kept = page(&hub, "").await;
    assert_eq!(
        (&kept, kept.0.len()),
        (&page(&hub, &format!("after={}", cursors[2])).await, 1)
    );
    hub.act(&paused, "resume").await.ok();
    assert_eq!(
        taken(&receiver, 3).await[1..],
        [kept.0.clone(), kept.0].concat()
    );
}

#[tokio::test]
async fn a_service_that_no_producer_names_says_so() {
    let hub = Hub::with(&[]).await;
    wait_for(3, async || {
        hub.sql("UPDATE outbox_links SET began_after = now() - interval '2 minutes'")
            .await
    })
    .await;
    assert!(
        text(&task_in(&hub, "feed-sampler", "Failing").await["lastError"])
            .contains("EXTRA_CONSUMERS")
    );
    let _producer = hub.system.start(system_tests::EMPLOYEE).await;
    task_in(&hub, "feed-sampler", "Working").await;
    assert_eq!(
        hub.system.databases[INTEGRATION]
            .count("outbox_rewinds")
            .await,
        0
    );
}

#[tokio::test]
async fn an_erasure_amid_a_backlog_redacts_what_is_before_and_after_it() {
    let mut hub = Hub::with(&[]).await;
    queue_of(&hub.system, INTEGRATION).await;
    hub.replica.end("TERM").await;
    let mut events =
        Vec::from_iter((0..150).map(|n| event_of("payroll", "Paid", 1 + n % 3, 1 + n as i64)));
    let erased = json!({"name": null, "erased": true});
    (events[60]["data"], events[100]["data"]) = (erased.clone(), erased.clone());
    deliver(&hub.system, INTEGRATION, events.clone()).await;
    hub.replica = hub.system.start(INTEGRATION).await;

    let look = async || page(&hub, "limit=500").await.0;
    let feed = wait_until("the backlog", look, |feed| feed.len() == events.len()).await;
    assert_eq!(versions(&feed), versions(&events));
    assert!(feed.iter().all(|event| if is_of(event, 3) {
        events.contains(event)
    } else {
        event["data"] == erased
    }));
}
