//! Restores, of this service's database and of a producer's.

use serde_json::json;
use system_tests::{INTEGRATION, Person, RECRUITMENT, Receiver, text};

use crate::support::{
    company::Company,
    integration::{FeedPage, feed_page, subscribe, wait_for_deliveries},
    processes::staffctl,
    rewinds::REWINDS,
    system::integrated_system,
};

#[tokio::test]
async fn after_its_restore_cursors_are_gone_the_feed_is_whole_and_endpoints_wait_for_the_operator()
{
    // The producers' next round is far off, so the service must ask them.
    let mut system = integrated_system().await;
    system.set("RECONCILE_AFTER", "1h");
    let mut company = Company::running_on(system).await;
    let receiver = Receiver::start().await;
    let deleted = Receiver::start().await;

    company.employee().await;
    let path = subscribe(company.integration(), &receiver.url).await.path;
    let revoked = subscribe(company.integration(), &deleted.url).await.path;
    let early = feed_page(company.integration(), "").await.cursor;
    let backup = company.back_up(INTEGRATION).await;
    company.integration().delete(&revoked).await;
    company.employee().await;
    let FeedPage {
        items: lost,
        cursor: late,
    } = feed_page(company.integration(), &format!("after={early}")).await;
    wait_for_deliveries(&receiver, lost.len()).await;

    company.restore(INTEGRATION, &backup).await;
    let rewind = company.wait_until_healed(INTEGRATION).await;
    let integration = company.integration();
    let answer = integration.get(&format!("/api/events?after={late}")).await;
    assert_eq!(answer.refusal(), (410, "cursor_rewound"));

    let again = feed_page(integration, &format!("after={early}"))
        .await
        .items;
    assert!(
        again.len() == lost.len() && again.iter().all(|event| lost.contains(event)),
        "{again:?}"
    );

    let view = integration.get(&path).await.ok();
    assert_eq!(view["status"], "Paused");
    assert_eq!(view["pausedReason"], "Rewind");
    assert_eq!(view["backlog"], json!(lost.len()));
    assert_eq!(staffctl(&company, &["status"]).await.code, 1);

    integration.delete(&revoked).await;
    integration
        .act_with(
            &format!("{REWINDS}/{}", text(&rewind["id"])),
            "acknowledge",
            json!({"reason": "Checked"}),
        )
        .await
        .ok();
    assert_eq!(
        integration.wait_for(&path, "/backlog", 0).await["status"],
        "Active"
    );
    assert_eq!(receiver.taken().len(), 2 * lost.len());
    assert_eq!(deleted.received().len(), 0);
}

#[tokio::test]
async fn a_producer_learns_from_it_what_no_other_service_heard() {
    let mut company = Company::reconciling_with_integration().await;
    let backup = company.back_up(RECRUITMENT).await;
    company
        .recruiter
        .act(
            &company
                .recruiter
                .create("openings", json!({"title": "Engineer"}))
                .await,
            "publish",
        )
        .await
        .ok();
    company.settle().await;

    let cursor = feed_page(company.integration(), "").await.cursor;
    company.restore(RECRUITMENT, &backup).await;
    let rewind = company.wait_until_healed(RECRUITMENT).await;
    let lost = company
        .recruiter
        .column(
            &format!("{REWINDS}/{}/lost-events", text(&rewind["id"])),
            "eventType",
        )
        .await;
    assert_eq!(lost, ["OpeningPublished"]);

    company.hr.create("employees", Person::body()).await;
    let page = feed_page(company.integration(), &format!("after={cursor}&wait=25")).await;
    assert_eq!(page.items[0]["eventType"], "EmployeeCreated");
    assert_eq!(company.integration().items(REWINDS).await.len(), 0);
}
