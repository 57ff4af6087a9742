//! Databases that go back to before an erasure.

use serde_json::json;
use system_tests::{ASSET, EMPLOYEE, Person, RECRUITMENT, id};

use super::{
    fixtures::{MARK, erase, wait_for_erasure},
    life::Life,
};
use crate::support::company::Company;

const SHORT_RETENTION: &[(&str, &str)] = &[("OUTBOX_RETENTION", "1s"), ("INBOX_RETENTION", "2s")];

#[derive(Clone, Copy, PartialEq)]
enum Before {
    Hire,
    Leaving,
    Erasure,
}

impl Company {
    async fn wait_until_all_is_purged(&self) {
        let kept = "(SELECT FROM outbox_messages
                     UNION ALL
                     SELECT FROM inbox_messages) kept";
        for service in [EMPLOYEE, RECRUITMENT, ASSET] {
            self.wait_for_rows(service, 0, kept).await;
        }
    }
}

/// Takes a person through to their erasure, restores a service to the `moment` before one of the
/// steps, and asserts that the healing erases them again.
async fn restore(service: usize, moment: Before, settings: &[(&str, &str)]) -> (Company, Life) {
    let mut company = Company::reconciling(settings).await;
    let mut backup = None;
    let mut life = Life::apply(&company, MARK).await;
    for now in [Before::Hire, Before::Leaving, Before::Erasure] {
        if now == moment {
            backup = Some(company.back_up(service).await);
        }
        match now {
            Before::Hire => {
                life.hire(&company).await;
                life.start(&company).await;
                life.work(&company).await;
            }
            Before::Leaving => life.leave(&company).await,
            Before::Erasure => {
                erase(&company.hr, &life.employee).await;
            }
        }
    }

    wait_for_erasure(&company.hr, &life.employee).await;
    if !settings.is_empty() {
        company.wait_until_all_is_purged().await;
    }
    let tap = company.broker.tap("#").await;
    company.restore(service, &backup.unwrap()).await;
    company.wait_until_healed(service).await;
    wait_for_erasure(&company.hr, &life.employee).await;
    company.expect_no_trace().await;
    assert!(
        tap.all()
            .iter()
            .all(|message| !message.body.to_string().contains(MARK)),
        "the healing told of them"
    );

    let employees = company.hr.items("/api/employees").await;
    assert_eq!(
        json!(Vec::from_iter(
            employees.iter().map(|one| [&one["id"], &one["status"]])
        )),
        json!([[id(&life.employee), "Terminated"]])
    );
    assert_eq!(
        company.recruiter.get(&life.candidate).await.ok()["erased"],
        true
    );
    (company, life)
}

#[tokio::test]
async fn the_employee_service_erases_again_whatever_it_has_forgotten() {
    for moment in [Before::Hire, Before::Leaving, Before::Erasure] {
        let (company, life) = restore(EMPLOYEE, moment, &[]).await;
        company
            .hr
            .wait_for(&life.employee, "/equipmentCleared", true)
            .await;
    }
}

#[tokio::test]
async fn the_recruitment_service_erases_again_whatever_it_has_forgotten() {
    for moment in [Before::Hire, Before::Erasure] {
        restore(RECRUITMENT, moment, &[]).await;
    }
}

#[tokio::test]
async fn the_asset_service_erases_again_whatever_it_has_forgotten() {
    let (company, life) = restore(ASSET, Before::Hire, &[]).await;
    assert_eq!(company.requests(&life.employee).await, [""; 0]);

    let (company, life) = restore(ASSET, Before::Leaving, &[]).await;
    let noted = company
        .it
        .act_with(
            &life.assets[0],
            "report",
            json!({"condition": "Damaged", "note": MARK}),
        )
        .await;
    assert_eq!(noted.refusal(), (409, "erased"));

    company
        .hr
        .wait_for(&life.employee, "/equipmentCleared", false)
        .await;
    company.it.act(&life.assets[0], "return").await.ok();
    company
        .hr
        .wait_for(&life.employee, "/equipmentCleared", true)
        .await;
}

#[tokio::test]
async fn a_restore_from_before_what_retention_keeps_is_erased_again_too() {
    for service in [EMPLOYEE, RECRUITMENT, ASSET] {
        restore(service, Before::Erasure, SHORT_RETENTION).await;
    }
}

#[tokio::test]
async fn a_candidates_own_erasure_is_done_again_though_their_application_is_live_once_more() {
    let mut company = Company::reconciling(SHORT_RETENTION).await;
    let life = Life::apply(&company, MARK).await;
    let backup = company.back_up(RECRUITMENT).await;
    company
        .recruiter
        .act(&life.application, "withdraw")
        .await
        .ok();
    erase(&company.recruiter, &life.candidate).await;
    wait_for_erasure(&company.recruiter, &life.candidate).await;
    company.wait_until_all_is_purged().await;
    company.restore(RECRUITMENT, &backup).await;

    company.wait_until_healed(RECRUITMENT).await;
    wait_for_erasure(&company.recruiter, &life.candidate).await;
    assert_eq!(
        company.recruiter.get(&life.application).await.ok()["status"],
        "Withdrawn"
    );
    company.expect_no_trace().await;
}

#[tokio::test]
async fn someone_who_was_voided_can_be_erased_and_counts_in_no_report() {
    let mut company = Company::reconciling(&[]).await;
    let backup = company.back_up(EMPLOYEE).await;
    let ghost = company
        .hr
        .create(
            "employees",
            json!({"firstName": MARK, "employeeNumber": MARK, "email": Person::new_email()}),
        )
        .await;
    company.settle().await;
    company
        .it
        .create(
            "asset-requests",
            json!({"employeeId": id(&ghost), "category": "Chair", "note": MARK}),
        )
        .await;
    company.settle().await;
    company.stop(RECRUITMENT).await;
    company.restore(EMPLOYEE, &backup).await;
    company
        .wait_for_rows(EMPLOYEE, 1, "outbox_lost_events")
        .await;

    let early = company
        .hr
        .act_with(&ghost, "erase", json!({"reason": "They asked"}))
        .await;
    assert_eq!(early.refusal(), (409, "illegal_transition"));

    company.resume(RECRUITMENT).await;
    company.wait_until_healed(EMPLOYEE).await;
    let headcount = company.hr.get("/api/reports/headcount").await.ok();
    let found = company.columns_with(MARK).await;
    assert!(found.contains("asset-service history.changes"), "{found:?}");

    let stranger = company
        .hr
        .with("x-tenant-id", "2")
        .act_with(&ghost, "erase", json!({"reason": "Not ours"}))
        .await;
    let erased = company
        .hr
        .act_with(&ghost, "erase", json!({"reason": MARK}))
        .await
        .ok();
    assert_eq!(stranger.status, 404);
    assert_eq!(erased["erased"], true);

    wait_for_erasure(&company.hr, &ghost).await;
    assert_eq!(
        company.hr.get("/api/reports/headcount").await.ok(),
        headcount
    );
    company.expect_no_trace().await;
}

#[tokio::test]
async fn someone_who_is_erased_after_being_voided_is_cleared_once_they_hold_nothing() {
    let mut company = Company::reconciling(&[]).await;
    let backup = company.back_up(EMPLOYEE).await;
    let empty_handed = company.hr.create("employees", Person::body()).await;
    let owing = company.hr.create("employees", Person::body()).await;
    company.settle().await;
    let laptop = company.asset("Laptop").await;
    company
        .it
        .act_with(&laptop, "assign", json!({"employeeId": id(&owing)}))
        .await
        .ok();
    company.restore(EMPLOYEE, &backup).await;
    company.wait_until_healed(EMPLOYEE).await;

    let is_cleared = async |ghost: &str| {
        company.settle().await;
        company.hr.get(ghost).await.ok()["equipmentCleared"] == true
    };
    for ghost in [&empty_handed, &owing] {
        company
            .hr
            .act_with(ghost, "erase", json!({"reason": "They asked"}))
            .await
            .ok();
    }

    assert!(is_cleared(&empty_handed).await);
    assert!(!is_cleared(&owing).await);
    company.it.act_with(&laptop, "return", json!({})).await.ok();
    assert!(is_cleared(&owing).await);
    wait_for_erasure(&company.hr, &owing).await;
}
