//! Restores that overlap, or that come in an unusual order.

use serde_json::json;
use system_tests::{ASSET, EMPLOYEE, Person, RECRUITMENT, accepted, employee_of, id};
use test_support::{TestDatabase, wait_for, wait_until};

use super::checks::expect_dead_letters;
use crate::support::{
    company::Company,
    database::database_time,
    days::in_days,
    imports::staff_file,
    rewinds::{REWINDS, update_links},
};

impl Company {
    async fn acknowledge_when_healed(&self, services: &[usize]) {
        for &service in services {
            let api = self.apis()[service];
            let are_healed = |statuses: &Vec<_>| {
                !statuses.is_empty() && statuses.iter().all(|status| status == "Healed")
            };
            wait_until(
                "the healing",
                async || api.column(REWINDS, "status").await,
                are_healed,
            )
            .await;
        }

        for &service in services {
            let api = self.apis()[service];
            for rewind in api.column(REWINDS, "id").await {
                let path = format!("{REWINDS}/{}", rewind.as_str().unwrap());
                api.act_with(&path, "acknowledge", json!({"reason": "It says Healed"}))
                    .await
                    .ok();
            }
        }
    }
}

#[tokio::test]
async fn a_producer_that_is_restored_while_it_resends_still_sends_the_rest() {
    let mut company = Company::reconciling(&[]).await;
    company.employee().await;
    let assets = company.back_up(ASSET).await;
    company
        .hr
        .upload("/api/employees/import", staff_file(30, "Engineer"))
        .await
        .ok();

    // A receipt is listed again until it is a second old, and the consumer's place must come to lie
    // behind these.
    let is_past = "outbox_links
                   WHERE side = 'Producer'
                       AND peer = 'asset-service'
                       AND list_at > (
                           SELECT max(noted_at_utc)
                           FROM outbox_deliveries
                           WHERE consumer = peer)";
    company.settle().await;
    wait_for(1, async || company.databases[EMPLOYEE].count(is_past).await).await;
    let employees = company.back_up(EMPLOYEE).await;
    let backed_up_at = database_time(&company.databases[EMPLOYEE]).await;

    // The relay takes no resend while the oldest one is leased. The lock keeps it from taking that
    // one as it appears.
    let hold_resends = "LOCK TABLE outbox_resends;
                        INSERT INTO outbox_resends (event_id, queue, leased_until)
                        VALUES (gen_random_uuid(), 'held', 'infinity')";
    company.databases[EMPLOYEE]
        .hold(hold_resends)
        .await
        .commit()
        .await
        .unwrap();
    company.restore(ASSET, &assets).await;

    let resends = "outbox_resends WHERE queue = 'asset-service.events'";
    wait_for(30, async || {
        company.databases[EMPLOYEE].count(resends).await
    })
    .await;
    let has_moved_on =
        format!("outbox_links WHERE side = 'Consumer' AND read_at > '{backed_up_at}'");
    wait_for(1, async || {
        company.databases[ASSET].count(&has_moved_on).await
    })
    .await;

    company.hr.end("KILL").await;
    company.databases[EMPLOYEE].restore(&employees).await;
    company.resume(EMPLOYEE).await;
    company.acknowledge_when_healed(&[ASSET, EMPLOYEE]).await;
    assert_eq!(
        company.databases[ASSET].count("holders").await,
        31,
        "Healed means that it has every event"
    );
    company.expect_green_and_agreement().await;
}

#[tokio::test]
async fn a_consumer_that_is_restored_again_from_a_newer_backup_loses_what_its_producer_lost() {
    let mut company = Company::reconciling(&[]).await;
    let leaver = company.employee().await;
    company.asset_held_by(&leaver, "Laptop").await;
    let mut older = Vec::new();
    for service in [EMPLOYEE, RECRUITMENT, ASSET] {
        older.push(company.back_up(service).await);
    }
    company.hr.act(&leaver, "terminate").await.ok();
    let newer = company.back_up(ASSET).await;
    company.compare_notes().await;

    for service in [EMPLOYEE, RECRUITMENT, ASSET] {
        company.stop(service).await;
    }
    company.broker.purge("asset-service.events").await;
    for service in [EMPLOYEE, RECRUITMENT, ASSET] {
        company.databases[service].restore(&older[service]).await;
    }
    for service in [EMPLOYEE, RECRUITMENT, ASSET] {
        company.resume(service).await;
    }
    let now = database_time(&company.databases[EMPLOYEE]).await;
    let behind = format!("outbox_links WHERE read_at < '{now}'");
    wait_for(0, async || company.databases[EMPLOYEE].count(&behind).await).await;

    company.restore(ASSET, &newer).await;
    company.acknowledge_when_healed(&[ASSET, EMPLOYEE]).await;
    company.settle().await;
    assert_eq!(company.disagreements().await, [""; 0]);
}

#[tokio::test]
async fn a_hire_that_is_announced_again_does_not_undo_a_later_dismissal() {
    let mut company = Company::reconciling(&[("OUTBOX_RETENTION", "1s")]).await;
    let employee = company.employee().await;
    let backup = company.back_up(EMPLOYEE).await;
    company
        .hire("grace@example.org", json!({"employeeId": id(&employee)}))
        .await;
    company
        .wait_until_purged("outbox_messages", &[RECRUITMENT])
        .await;
    let mut unaware = company.restore_unnoticed(EMPLOYEE, &backup).await;
    unaware.act(&employee, "terminate").await.ok();
    unaware.end("TERM").await;
    company.resume(EMPLOYEE).await;

    company.wait_until_healed(EMPLOYEE).await;
    assert_eq!(company.hr.get(&employee).await.ok()["status"], "Terminated");
    assert_eq!(
        company.hr.column("/api/held-hires", "employeeId").await,
        [id(&employee)]
    );
    assert_eq!(company.disagreements().await, [""; 0]);
}

#[tokio::test]
async fn a_rescind_that_is_announced_again_counts_from_its_own_day() {
    let mut company =
        Company::with_clock_and(&[("OUTBOX_RETENTION", "1d"), ("RECONCILE_AFTER", "500ms")]).await;

    let application = accepted(&company.recruiter, "grace@example.org", &in_days(10)).await;
    company.recruiter.act(&application, "hire").await.ok();
    let joiner = employee_of(&company.recruiter, &application).await;
    company.compare_notes().await;
    let server = company.databases[EMPLOYEE]
        .url
        .replace(&company.databases[EMPLOYEE].name, "postgres");
    let backup = TestDatabase::create_on(&server, "").await;
    company.stop(EMPLOYEE).await;
    backup.restore(&company.databases[EMPLOYEE]).await;
    company.resume(EMPLOYEE).await;
    company.recruiter.act(&application, "rescind").await.ok();
    company.settle().await;
    company.pass_days(20).await;

    // Retention runs at a start.
    company.stop(RECRUITMENT).await;
    company.resume(RECRUITMENT).await;
    company
        .wait_until_purged("outbox_messages", &[RECRUITMENT])
        .await;
    company.restore(EMPLOYEE, &backup).await;

    company.wait_until_healed(EMPLOYEE).await;
    let joiner = company.hr.get(&joiner).await.ok();
    assert_eq!(joiner["status"], "Terminated");
    assert_eq!(joiner["neverStarted"], true);
}

#[tokio::test]
async fn a_leaver_who_came_while_the_asset_service_seemed_foreign_is_cleared_afterwards() {
    let company = Company::reconciling(&[]).await;
    let leaver = company.employee().await;
    let employees = &company.databases[EMPLOYEE];
    let assets = &company.databases[ASSET];
    // As when a replica of the employee service has run on another installation's database for a
    // while.
    let pause = "SET due_at = 'infinity', asked_at = 'epoch' WHERE is_answered";
    for db in [employees, assets] {
        let still_asking = async || {
            update_links(db, pause).await;
            db.count(
                "outbox_links WHERE side = 'Producer' AND (due_at < 'infinity' OR NOT is_answered)",
            )
            .await
        };
        wait_for(0, still_asking).await;
    }

    update_links(
        assets,
        "SET known_as = gen_random_uuid(); SELECT outbox_update_foreign_status()",
    )
    .await;
    company.hr.act(&leaver, "terminate").await.ok();
    company.settle().await;
    company.expect_red("check DATABASE_URL").await;
    assert_eq!(
        company.hr.get(&leaver).await.ok()["equipmentCleared"],
        false
    );

    for db in [employees, assets] {
        update_links(db, "SET due_at = now()").await;
    }
    company
        .hr
        .wait_for(&leaver, "/equipmentCleared", true)
        .await;
    company.expect_green_and_agreement().await;
}

#[tokio::test]
async fn a_dead_letter_that_works_at_once_after_a_restore_ends_at_its_producer_too() {
    let mut company = Company::reconciling(&[("DEAD_LETTER_RETRY", "0")]).await;
    company.databases[ASSET].break_table("holders").await;
    company.hr.create("employees", Person::body()).await;
    expect_dead_letters(&company.databases[ASSET], 1).await;
    company.stop(ASSET).await;
    let backup = company.databases[ASSET].back_up().await;
    company.resume(ASSET).await;

    for revision in 2..4 {
        company
            .it
            .post(
                "/diagnostics/inbox/replay",
                json!({"status": "DeadLettered", "reason": "Again"}),
            )
            .await
            .ok();
        let reported =
            format!("outbox_deliveries WHERE status = 'DeadLettered' AND revision = {revision}");
        wait_for(1, async || {
            company.databases[EMPLOYEE].count(&reported).await
        })
        .await;
    }

    // Its retry is due, and is done before the producer's next check.
    backup.mend_table("holders").await;
    backup
        .execute("UPDATE inbox_messages SET replay_due = true")
        .await;
    company.stop(EMPLOYEE).await;
    company.stop(ASSET).await;
    company.databases[ASSET].restore(&backup).await;
    company.resume(ASSET).await;
    expect_dead_letters(&company.databases[ASSET], 0).await;
    company.resume(EMPLOYEE).await;
    company.acknowledge_when_healed(&[ASSET]).await;
    company.expect_green_and_agreement().await;
}

#[tokio::test]
async fn a_rewind_is_not_healed_while_what_was_sent_again_is_a_dead_letter() {
    for restored in [ASSET, EMPLOYEE] {
        let mut company = Company::reconciling(&[("DEAD_LETTER_RETRY", "0")]).await;
        let employee = company.employee().await;
        let backup = company.back_up(restored).await;
        company
            .hr
            .patch(&employee, json!({"lastName": "Married"}))
            .await
            .ok();
        company.settle().await;
        company.databases[ASSET].break_table("holders").await;
        if restored == ASSET {
            backup.break_table("holders").await;
        }
        company.restore(restored, &backup).await;

        let has_caught_up = "outbox_rewinds WHERE retried_after = asked_after";
        wait_for(1, async || {
            company.databases[restored].count(has_caught_up).await
        })
        .await;
        assert_eq!(
            company.apis()[restored].column(REWINDS, "status").await,
            ["Healing"]
        );

        company.databases[ASSET].mend_table("holders").await;
        let replay = async || {
            company
                .it
                .post(
                    "/diagnostics/inbox/replay",
                    json!({"status": "DeadLettered", "reason": "Mended"}),
                )
                .await
                .ok()
        };
        wait_for(0, async || replay().await["matched"].clone()).await;
        company.acknowledge_when_healed(&[restored]).await;
        company.expect_green_and_agreement().await;
    }
}
