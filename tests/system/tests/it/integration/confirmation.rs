//! Nothing is sent or served from a database that may be a restored one.

use serde_json::json;
use system_tests::{ASSET, EMPLOYEE, INTEGRATION, RECRUITMENT, Receiver, Reply, text};
use test_support::{wait_for, wait_until};

use crate::support::{
    company::Company,
    database::database_time,
    integration::{QUICK_RETRIES, feed_page, subscribe, wait_for_deliveries, wait_for_requests},
    rewinds::REWINDS,
    system::integrated_system,
    tasks::wait_for_task,
};

const NAME: &str = "Zqxname";
const PRODUCERS: [usize; 3] = [EMPLOYEE, RECRUITMENT, ASSET];

/// The producers' own checks are far off, so the service must ask for all that it needs.
async fn company() -> Company {
    let mut system = integrated_system().await;
    for (name, value) in QUICK_RETRIES.iter().chain(&[("RECONCILE_AFTER", "1h")]) {
        system.set(name, value);
    }
    let company = Company::running_on(system).await;
    wait_for(3, async || {
        company.databases[INTEGRATION]
            .count("outbox_links WHERE heard_at IS NOT NULL")
            .await
    })
    .await;
    company
}

/// Waits until each producer has shown that it holds a token from after that time.
async fn witnessed_since(company: &Company, time: &str) {
    let witnessed = format!("outbox_links WHERE heard_at > '{time}'");
    wait_for(3, async || {
        company.databases[INTEGRATION].count(&witnessed).await
    })
    .await;
}

#[tokio::test]
async fn a_restored_database_is_neither_sent_nor_served_while_the_producers_are_away() {
    let mut company = company().await;
    let deleted = Receiver::start().await;
    deleted.answer(|_| Reply::Status(500));
    let path = subscribe(company.integration(), &deleted.url).await.path;
    let person = company
        .hr
        .create(
            "employees",
            json!({"firstName": NAME, "employeeNumber": "7"}),
        )
        .await;
    company.hr.act(&person, "terminate").await.ok();
    company
        .hr
        .wait_for(&person, "/equipmentCleared", true)
        .await;
    wait_for_requests(&deleted, 1).await;

    let backup = company.back_up(INTEGRATION).await;
    company.integration().delete(&path).await.ok();
    company
        .hr
        .act_with(&person, "erase", json!({"reason": "Asked"}))
        .await
        .ok();
    company.settle().await;

    for service in PRODUCERS.into_iter().chain([INTEGRATION]) {
        company.stop(service).await;
    }
    company.databases[INTEGRATION].restore(&backup).await;
    let sent = deleted.received().len();
    company.resume(INTEGRATION).await;
    let integration = company.integration();
    let own_data = format!("{person}/personal-data");
    let (feed, personal_data, test) = tokio::join!(
        integration.get("/api/events"),
        integration.get(&own_data),
        integration.act(&path, "test")
    );
    assert_eq!(feed.refusal(), (503, "busy"));
    assert_eq!(personal_data.refusal(), (503, "busy"));
    assert_eq!(test.refusal(), (503, "busy"));
    assert!(
        text(&wait_for_task(integration, "confirmation", "Failing").await["lastError"])
            .contains("employee-service")
    );

    // The asset service can tell of the restore, but only the employee service has the erasure.
    company.resume(ASSET).await;
    company
        .integration()
        .wait_for(REWINDS, "/items/0/status", "Healing")
        .await;
    assert_eq!(
        company.integration().get("/api/events").await.refusal(),
        (503, "busy")
    );

    company.resume(EMPLOYEE).await;
    company.resume(RECRUITMENT).await;
    let feed = company
        .integration()
        .wait_for("/api/events", "/items/0/eventType", "EmployeeCreated")
        .await;
    assert!(!feed.to_string().contains(NAME), "{feed}");
    wait_for_task(company.integration(), "confirmation", "Working").await;
    assert_eq!(deleted.received().len(), sent);
}

#[tokio::test]
async fn the_feed_stays_closed_while_an_erasure_that_was_sent_again_is_a_dead_letter() {
    let mut company = company().await;
    let person = company
        .hr
        .create(
            "employees",
            json!({"firstName": NAME, "employeeNumber": "7"}),
        )
        .await;
    company.hr.act(&person, "terminate").await.ok();
    company
        .hr
        .wait_for(&person, "/equipmentCleared", true)
        .await;

    let backup = company.back_up(INTEGRATION).await;
    company
        .hr
        .act_with(&person, "erase", json!({"reason": "Asked"}))
        .await
        .ok();
    company.settle().await;
    backup.break_table("feed_heads").await;
    company.restore(INTEGRATION, &backup).await;

    let integration = company.integration();
    let db = &company.databases[INTEGRATION];
    wait_for(1, async || {
        db.count("outbox_rewinds WHERE retried_after = asked_after")
            .await
    })
    .await;
    assert_eq!(
        integration.get("/api/events").await.refusal(),
        (503, "busy")
    );

    db.mend_table("feed_heads").await;
    let replay = json!({"status": "DeadLettered", "reason": "Mended"});
    wait_for(0, async || {
        integration
            .post("/diagnostics/inbox/replay", replay.clone())
            .await
            .ok()["matched"]
            .clone()
    })
    .await;
    let feed = integration
        .wait_for("/api/events", "/items/0/eventType", "EmployeeCreated")
        .await;
    assert!(!feed.to_string().contains(NAME), "{feed}");
}

#[tokio::test]
async fn a_restore_that_undoes_only_a_deletion_is_noticed_also_by_a_replica_that_kept_running() {
    let mut company = company().await;
    let deleted = Receiver::start().await;
    company.employee().await;
    let integration = company.integration();
    let db = &company.databases[INTEGRATION];
    let time = database_time(db).await;
    let path = subscribe(integration, &deleted.url).await.path;
    witnessed_since(&company, &time).await;
    let backup = db.back_up().await;
    integration.wait_for(&path, "/status", "Active").await;
    let time = database_time(db).await;
    integration.delete(&path).await.ok();
    witnessed_since(&company, &time).await;
    feed_page(integration, "").await;

    for service in PRODUCERS {
        company.stop(service).await;
    }
    company.databases[INTEGRATION].restore(&backup).await;
    let look = async || {
        company
            .integration()
            .get("/api/events")
            .await
            .body
            .to_string()
    };
    wait_until("the feed to close", look, |answer| {
        answer.contains("not yet confirmed")
    })
    .await;
    for service in PRODUCERS {
        company.resume(service).await;
    }
    company.employee().await;
    company
        .integration()
        .wait_for(&path, "/pausedReason", "Rewind")
        .await;
    assert_eq!(deleted.received().len(), 0);
}

#[tokio::test]
async fn one_producer_is_enough_to_confirm_a_database_that_is_current() {
    let mut company = company().await;
    let receiver = Receiver::start().await;
    subscribe(company.integration(), &receiver.url).await;
    for service in [RECRUITMENT, ASSET, INTEGRATION] {
        company.stop(service).await;
    }
    company
        .hr
        .create(
            "employees",
            json!({"firstName": NAME, "employeeNumber": "7"}),
        )
        .await;
    company.resume(INTEGRATION).await;
    assert_eq!(
        wait_for_deliveries(&receiver, 1).await,
        feed_page(company.integration(), "").await.items
    );
    assert_eq!(company.integration().items(REWINDS).await.len(), 0);
}
