//! A reader who follows the cursor: waiting, and missing nothing.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
};

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};
use system_tests::{Api, EMPLOYEE, INTEGRATION, Person, text};
use test_support::{wait_for, wait_until};

use super::fixtures::{IntegrationService, event, event_of, in_tenant, versions};
use crate::support::{
    company::Company,
    database::LOCK_WAITERS,
    events::{deliver, staged_events},
    integration::{FeedPage, feed_page},
    system::integrated_system,
};

async fn waiting(api: &Api, readers: f64) {
    wait_for(Some(readers), async || {
        api.metric("feed_waiting_readers").await
    })
    .await;
}

#[tokio::test]
async fn a_waiting_reader_is_woken_by_its_own_events_alone_on_any_replica() {
    let integration = IntegrationService::start(&[]).await;
    let other = integration.system.spawn_another(INTEGRATION).ready().await;
    assert_eq!(feed_page(&integration, "wait=0.2").await.items.len(), 0);
    let arrivals = async {
        tokio::join!(waiting(&integration, 1.0), waiting(&other, 1.0));
        integration
            .deliver([
                in_tenant(2, event(1, 1)),
                event_of("asset", "AssetRetired", 2, 1),
            ])
            .await;
        integration.deliver([event(3, 1)]).await
    };
    let query = "after=latest&type=employee.*&wait=25";
    let (here, there, wanted) = tokio::join!(
        feed_page(&integration, query),
        feed_page(&other, query),
        arrivals
    );
    assert_eq!(here.items, wanted);
    assert_eq!(there.items, wanted);
}

#[tokio::test]
async fn waiting_readers_are_limited_hold_no_connection_and_are_answered_at_a_stop() {
    let mut integration = IntegrationService::start(&[("DATABASE_POOL_SIZE", "2")]).await;
    let api = Api::clone(&integration);
    let readers = join_all((0..256).map(|_| api.get("/api/events?wait=25s")));
    let (answers, ()) = tokio::join!(readers, async {
        waiting(&api, 256.0).await;
        assert_eq!(api.get("/api/events?wait=1").await.refusal(), (503, "busy"));
        assert_eq!(api.get("/api/events").await.status, 200);
        assert_eq!(
            api.with("x-tenant-id", "2")
                .get("/api/events?wait=0.1")
                .await
                .status,
            200
        );
        assert!(integration.replica.end("TERM").await.success());
    });
    assert!(
        answers
            .iter()
            .all(|answer| answer.status == 200 && answer.body["nextCursor"].is_string())
    );
}

#[tokio::test]
async fn no_cursor_passes_an_event_whose_commit_is_late() {
    let integration = IntegrationService::start(&[]).await;
    let late = event(1, 1);
    let next = event(2, 1);
    integration.deliver([event(3, 1)]).await;
    let start = feed_page(&integration, "").await.cursor;
    let id = text(&late["eventId"]);
    let db = &integration.system.databases[INTEGRATION];
    let open = db
        .hold(&format!(
            "SELECT feed_append(1, '{id}', '{id}', '{id}', '{id}', 'employee.Late', '{late}')"
        ))
        .await;
    deliver(&integration.system, INTEGRATION, [next.clone()]).await;

    wait_until(
        "the handler to wait",
        async || db.count(LOCK_WAITERS).await,
        |count| *count > 0,
    )
    .await;
    integration.deliver([in_tenant(2, event(4, 1))]).await;
    assert_eq!(
        feed_page(&integration, &format!("after={start}")).await,
        FeedPage {
            items: Vec::new(),
            cursor: start.clone()
        }
    );

    open.commit().await.unwrap();
    wait_for([late, next], async || {
        feed_page(&integration, &format!("after={start}"))
            .await
            .items
    })
    .await;
    assert_eq!(
        integration.metric("inbox_handler_failures_total").await,
        Some(0.0)
    );
}

/// Reads from each replica in turn, until a page that was asked for after the end is empty.
async fn follow(replicas: &[Api], query: &str, is_over: &AtomicBool) -> Vec<Value> {
    let mut seen = Vec::new();
    let mut after = String::new();
    for api in replicas.iter().cycle() {
        let was_over = is_over.load(SeqCst);
        let answer = Api::try_send(api.request(
            Method::GET,
            &format!("/api/events?after={after}&wait=0.1&{query}"),
        ))
        .await;
        let page = match answer {
            Ok(answer) if answer.status != 503 => answer.ok(),
            // The replica is down or starting.
            _ => continue,
        };
        after = text(&page["nextCursor"]).to_owned();
        seen.extend(page["items"].as_array().unwrap().clone());
        if was_over && page["items"] == json!([]) {
            break;
        }
    }
    seen
}

#[tokio::test]
async fn followers_get_each_event_once_and_in_order_under_writers_replicas_and_crashes() {
    let mut system = integrated_system().await;
    system.set("RECONCILE_AFTER", "1s");
    let mut company = Company::running_on(system).await;

    let mut replicas = [
        company.others.pop().unwrap(),
        company.spawn_another(INTEGRATION).ready().await,
    ];
    let second_producer = company.spawn_another(EMPLOYEE).ready().await;
    let has_crashed = AtomicBool::new(false);
    let is_over = AtomicBool::new(false);
    let db = &company.databases[INTEGRATION];
    let write = async |writer: usize| {
        let hr = [&company.hr, &second_producer][writer / 2 % 2]
            .with("x-tenant-id", ["1", "2"][writer % 2]);
        while !has_crashed.load(SeqCst) {
            let employee = hr.create("employees", Person::body()).await;
            join_all(
                (0..3).map(|n| hr.patch(&employee, json!({"jobTitle": format!("Title {n}")}))),
            )
            .await;
        }
    };
    let apis = |tenant| {
        replicas
            .each_ref()
            .map(|replica| replica.with("x-tenant-id", tenant))
    };
    let first = apis("1");
    let second = apis("2");
    let crashes = async {
        for round in 0..4 {
            let before = db.count("feed_entries").await;
            wait_until(
                "more events",
                async || db.count("feed_entries").await,
                |count| *count > before + 60,
            )
            .await;
            replicas[round % 2].end("KILL").await;
            replicas[round % 2].respawn();
            replicas[round % 2].wait_for_health("ready", 200).await;
        }
        has_crashed.store(true, SeqCst);
    };
    let work = async {
        tokio::join!(join_all((0..4).map(write)), crashes);
        company.settle().await;
        is_over.store(true, SeqCst);
    };
    let (all, filtered, others, ()) = tokio::join!(
        follow(&first, "limit=7", &is_over),
        follow(&first, "limit=3&type=EmployeeUpdated", &is_over),
        follow(&second, "limit=500", &is_over),
        work
    );

    let ids = |events: &[Value]| {
        BTreeSet::from_iter(
            events
                .iter()
                .map(|event| text(&event["eventId"]).to_owned()),
        )
    };
    for (seen, tenant, kind) in [
        (all, 1, "%"),
        (filtered, 1, "EmployeeUpdated"),
        (others, 2, "%"),
    ] {
        let condition =
            format!("payload_json ->> 'tenantId' = '{tenant}' AND event_type LIKE '{kind}'");
        let mut raised = Vec::new();
        for service in company.services() {
            raised.extend(staged_events(&company, service, &condition).await);
        }
        assert!(raised.len() > 40, "{}", raised.len());
        assert_eq!(ids(&seen), ids(&raised));
        assert_eq!(seen.len(), raised.len());
        assert_eq!(versions(&seen), versions(&raised));
    }
}
