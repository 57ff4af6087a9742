//! A page of the feed has what its reader's role, filter and cursor allow.

use serde_json::{Value, json};
use system_tests::{Api, EMPLOYEE, INTEGRATION, Receiver, Reply, text};
use test_support::{wait_for, wait_until};

use super::fixtures::{IntegrationService, event, event_of, in_tenant, is_of, versions};
use crate::support::{
    events::{deliver, wait_for_queue},
    integration::{feed_page, subscribe, wait_for_deliveries},
    tasks::wait_for_task,
    tokens::{SECRET, token, with_token},
};

/// Follows the cursor, two at a time, to the first page that is not full.
async fn walk(api: &Api, query: &str) -> Vec<Value> {
    let mut all = Vec::new();
    let mut after = String::new();
    loop {
        let page = feed_page(api, &format!("limit=2&after={after}&{query}")).await;
        let is_the_end = page.items.len() < 2;
        all.extend(page.items);
        if is_the_end {
            return all;
        }
        after = page.cursor;
    }
}

#[tokio::test]
async fn each_role_and_filter_gets_its_own_part_of_its_own_tenants_events_as_they_came() {
    let integration =
        IntegrationService::start(&[("AUTH_MODE", "jwt"), ("JWT_SECRET", SECRET)]).await;

    let kinds = [
        ("employee", "EmployeeCreated"),
        ("recruitment", "OfferExtended"),
        ("asset", "AssetAssigned"),
        ("badge", "Issued"),
    ];
    let mut events = Vec::new();
    for n in 0..12 {
        let (source, kind) = kinds[n % 4];
        events.push(event_of(source, kind, 1, n as i64));
    }
    events[0]["schemaVersion"] = 7.into();
    let others = integration.deliver([in_tenant(2, event(2, 1))]).await;
    let events = integration.deliver(events).await;
    // The events of the kinds at these indexes.
    let of = |indexes: &[usize]| {
        Vec::from_iter(
            (0..12)
                .filter(|n| indexes.contains(&(n % 4)))
                .map(|n| events[n].clone()),
        )
    };
    let with = |tenant: i64, roles: &[&str]| {
        with_token(
            &integration,
            &token(json!({"tenant_id": tenant, "roles": roles})),
        )
    };

    for (roles, query, indexes) in [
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
            of(indexes),
            "{roles:?} {query}"
        );
        let total = with(1, roles)
            .get(&format!("/api/events?limit=1&total=true&{query}"))
            .await
            .ok()["total"]
            .take();
        assert_eq!(total, 3 * indexes.len());
    }

    assert_eq!(walk(&with(2, &["integrator"]), "").await, others);
    let first = with(1, &["integrator"]);
    let second = with(2, &["integrator"]);
    let foreign = feed_page(&second, "").await.cursor;
    let answer = first.get(&format!("/api/events?after={foreign}")).await;
    assert_eq!(answer.refusal(), (410, "cursor_rewound"));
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
    let integration = IntegrationService::start(&[]).await;
    let start = feed_page(&integration, "after=latest").await;
    let first = integration.deliver([event(1, 1)]).await;
    let end = feed_page(&integration, "after=latest").await;
    assert_eq!(start.items.len(), 0);
    assert_eq!(end.items.len(), 0);

    integration.execute("DELETE FROM inbox_messages").await;
    integration.deliver(first.clone()).await;
    let second = integration.deliver([event(1, 2)]).await;
    let page = feed_page(&integration, &format!("after={}", end.cursor)).await;
    assert_eq!(page.items, second);
    let page = feed_page(&integration, &format!("after={}", start.cursor)).await;
    assert_eq!(page.items, [first, second].concat());
}

#[tokio::test]
async fn retention_overtakes_only_a_cursor_that_would_miss_something_and_tells_what_an_endpoint_lost()
 {
    let integration = IntegrationService::start(&[("FEED_RETENTION", "1h")]).await;
    let receiver = Receiver::start().await;

    receiver.answer(|event| {
        Reply::Status(if event["aggregateVersion"] == 1 {
            500
        } else {
            200
        })
    });
    let failing = subscribe(&integration, &receiver.url).await.path;
    let paused = subscribe(&integration, &receiver.url).await.path;
    integration.act(&paused, "pause").await.ok();
    let mut cursors = vec![feed_page(&integration, "").await.cursor];
    for event in [event(1, 1), event(2, 2), event(1, 3)] {
        integration.deliver([event]).await;
        cursors.push(feed_page(&integration, "after=latest").await.cursor);
    }

    assert!(is_of(&wait_for_deliveries(&receiver, 1).await[0], 2));
    integration.wait_for(&failing, "/backlog", 2).await;
    integration
        .execute(
            "UPDATE feed_entries
             SET added_at_utc = now() - interval '61 minutes'
             WHERE number <= 2",
        )
        .await;
    let mut integration = integration;
    integration.restart_with(&[]).await;

    assert_eq!(
        integration.wait_for(&failing, "/backlog", 0).await["expired"],
        1
    );
    let paused_view = integration.wait_for(&paused, "/expired", 2).await;
    assert!(
        paused_view["backlog"] == 1 && text(&paused_view["lastError"]).contains("FEED_RETENTION")
    );

    wait_for(Some(3.0), async || {
        integration.metric("webhook_events_expired_total").await
    })
    .await;
    for cursor in &cursors[..2] {
        let answer = integration
            .get(&format!("/api/events?after={cursor}"))
            .await;
        assert_eq!(answer.refusal(), (410, "cursor_expired"));
        let answer = integration
            .act_with(&failing, "replay", json!({"after": cursor}))
            .await;
        assert_eq!(answer.status, 410);
    }

    let kept = feed_page(&integration, "").await;
    assert_eq!(
        kept,
        feed_page(&integration, &format!("after={}", cursors[2])).await
    );
    assert_eq!(kept.items.len(), 1);

    integration.act(&paused, "resume").await.ok();
    assert_eq!(
        wait_for_deliveries(&receiver, 3).await[1..],
        [kept.items.clone(), kept.items].concat()
    );
}

#[tokio::test]
async fn a_service_that_no_producer_names_says_so() {
    let integration = IntegrationService::start(&[]).await;
    wait_for(3, async || {
        integration
            .execute("UPDATE outbox_links SET began_after = now() - interval '2 minutes'")
            .await
    })
    .await;
    assert!(
        text(&wait_for_task(&integration, "feed-sampler", "Failing").await["lastError"])
            .contains("EXTRA_CONSUMERS")
    );

    let _producer = integration.system.start(EMPLOYEE).await;
    wait_for_task(&integration, "feed-sampler", "Working").await;
    let count = integration.system.databases[INTEGRATION]
        .count("outbox_rewinds")
        .await;
    assert_eq!(count, 0);
}

#[tokio::test]
async fn an_erasure_amid_a_backlog_redacts_what_is_before_and_after_it() {
    let mut integration = IntegrationService::start(&[]).await;
    wait_for_queue(&integration.system, INTEGRATION).await;
    integration.replica.end("TERM").await;
    let mut events =
        Vec::from_iter((0..150).map(|n| event_of("payroll", "Paid", 1 + n % 3, 1 + n as i64)));
    let erased = json!({"name": null, "erased": true});
    events[60]["data"] = erased.clone();
    events[100]["data"] = erased.clone();
    deliver(&integration.system, INTEGRATION, events.clone()).await;
    integration.replica = integration.system.start(INTEGRATION).await;

    let look = async || feed_page(&integration, "limit=500").await.items;
    let feed = wait_until("the backlog", look, |feed| feed.len() == events.len()).await;
    assert_eq!(versions(&feed), versions(&events));
    assert!(feed.iter().all(|event| if is_of(event, 3) {
        events.contains(event)
    } else {
        event["data"] == erased
    }));
}
