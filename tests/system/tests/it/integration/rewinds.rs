//! Restores, of this service's database and of a producer's.

use serde_json::json;
use system_tests::{INTEGRATION, Person, RECRUITMENT, Receiver, text};

use super::{page, subscribe, taken};
use crate::{
    company::{Company, integrated_system, staffctl},
    rewinds::REWINDS,
};

#[tokio::test]
async fn after_its_restore_cursors_are_gone_the_feed_is_whole_and_endpoints_wait_for_the_operator()
{
    // The producers' next round is far off, so the service must ask them.
    let mut system = integrated_system().await;
    system.set("RECONCILE_AFTER", "1h");
    let mut company = Company::on(system).await;
    let receiver = Receiver::start().await;
    let deleted = Receiver::start().await;
    company.employee().await;
    let (path, _) = subscribe(company.integration(), &receiver.url).await;
    let (revoked, _) = subscribe(company.integration(), &deleted.url).await;
    let early = page(company.integration(), "").await.1;
    let backup = company.back_up(INTEGRATION).await;
    company.integration().delete(&revoked).await;
    company.employee().await;
    let (lost, late) = page(company.integration(), &format!("after={early}")).await;
    taken(&receiver, lost.len()).await;

    company.restore(INTEGRATION, &backup).await;
    let rewind = company.healed(INTEGRATION).await;
    let hub = company.integration();
    assert_eq!(
        hub.get(&format!("/api/events?after={late}"))
            .await
            .refusal(),
        (410, "cursor_rewound")
    );
    let again = page(hub, &format!("after={early}")).await.0;
    assert!(
        again.len() == lost.len() && again.iter().all(|event| lost.contains(event)),
        "{again:?}"
    );
    let view = hub.get(&path).await.ok();
    assert_eq!(
        [&view["status"], &view["pausedReason"], &view["backlog"]],
        [&json!("Paused"), &json!("Rewind"), &json!(lost.len())]
    );
    assert_eq!(staffctl(&company, &["status"]).await.code, 1);

    hub.delete(&revoked).await;
    hub.act_with(
        &format!("{REWINDS}/{}", text(&rewind["id"])),
        "acknowledge",
        json!({"reason": "Checked"}),
    )
    .await
    .ok();
    assert_eq!(hub.wait_for(&path, "/backlog", 0).await["status"], "Active");
    assert_eq!(
        (receiver.taken().len(), deleted.received().len()),
        (2 * lost.len(), 0)
    );
}

#[tokio::test]
async fn a_producer_learns_from_it_what_no_other_service_heard() {
    let mut company = Company::integrated_and_watchful().await;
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
    let cursor = page(company.integration(), "").await.1;
    company.restore(RECRUITMENT, &backup).await;
    let rewind = company.healed(RECRUITMENT).await;
    let lost = company
        .recruiter
        .column(
            &format!("{REWINDS}/{}/lost-events", text(&rewind["id"])),
            "eventType",
        )
        .await;
    assert_eq!(lost, ["OpeningPublished"]);
    company.hr.create("employees", Person::body()).await;
    assert_eq!(
        page(company.integration(), &format!("after={cursor}&wait=25"))
            .await
            .0[0]["eventType"],
        "EmployeeCreated"
    );
    assert_eq!(company.integration().items(REWINDS).await.len(), 0);
}
