//! A hire that one of its two services has forgotten.

use serde_json::json;
use system_tests::{ASSET, EMPLOYEE, RECRUITMENT, accepted, id};
use test_support::{wait_for, wait_until};

use crate::support::{
    company::Company,
    rewinds::{REWINDS, lost_event_types},
};

/// Each turn begins by renewing the lease, so a whole one lies between the next two renewals.
async fn wait_for_a_turn_of_the_healer(company: &Company) {
    let sql = "SELECT coalesce(leased_until, 'epoch')::text FROM outbox_identity";
    let lease = async || company.databases[EMPLOYEE].column::<String>(sql).await;
    for _ in 0..2 {
        let before = lease().await;
        wait_until("the healer's next turn", lease, |now| *now != before).await;
    }
}

#[tokio::test]
async fn a_hire_comes_back_as_the_same_person_and_nobody_is_voided_before_recruitment_has_answered()
{
    let mut company = Company::reconciling(&[]).await;
    let backup = company.back_up(EMPLOYEE).await;
    let hired = company.hire("grace@example.org", json!({})).await;
    let ghost = company.employee().await;
    let phone = company.asset_held_by(&hired, "Phone").await;
    company.settle().await;
    company.stop(RECRUITMENT).await;
    company.restore(EMPLOYEE, &backup).await;

    company
        .hr
        .wait_for(
            REWINDS,
            "/items/0/waitingFor",
            json!(["recruitment-service"]),
        )
        .await;
    let status = company.expect_status(3).await;
    assert!(status.contains("it is healing, and waits for recruitment-service"));
    assert_eq!(company.hr.column(REWINDS, "lostEventCount").await, [2]);

    wait_for_a_turn_of_the_healer(&company).await;
    assert_eq!(
        company.databases[EMPLOYEE].count("outbox_messages").await,
        0
    );
    company.resume(RECRUITMENT).await;
    company.wait_until_healed(EMPLOYEE).await;

    let back = company.hr.get(&hired).await.ok();
    assert!(!company.is_voided(&hired).await);
    assert!(company.is_voided(&ghost).await);
    let count = company.databases[ASSET]
        .count("history WHERE changes::text LIKE '%isTerminated%true%'")
        .await;
    assert_eq!(count, 1);

    let sql = format!(
        "SELECT employee_number FROM holders WHERE id = '{}'",
        id(&hired)
    );
    assert_eq!(
        back["employeeNumber"],
        company.databases[ASSET].column::<String>(&sql).await[0]
    );
    assert_eq!(company.requests(&hired).await, ["Laptop Pending"]);
    assert_eq!(company.it.get(&phone).await.ok()["dueOn"], json!(null));

    let employee_ids = company
        .recruiter
        .column("/api/applications", "employeeId")
        .await;
    assert_eq!(employee_ids, [id(&hired)]);
}

#[tokio::test]
async fn a_dead_lettered_hire_puts_the_voiding_off() {
    let mut company = Company::reconciling(&[]).await;
    let backup = company.back_up(EMPLOYEE).await;
    let hired = company.hire("grace@example.org", json!({})).await;
    backup.break_table("hires").await;
    company.restore(EMPLOYEE, &backup).await;

    company
        .hr
        .wait_for("/diagnostics/inbox", "/counts/DeadLettered", 1)
        .await;
    let put_off = "outbox_lost_events WHERE next_step = 'Void' AND due_at > now()";
    wait_for(1, async || company.databases[EMPLOYEE].count(put_off).await).await;
    assert_eq!(company.hr.column(REWINDS, "status").await, ["Healing"]);
    assert_eq!(company.hr.column(REWINDS, "unhealedEventCount").await, [1]);

    company.databases[EMPLOYEE].mend_table("hires").await;
    company
        .hr
        .post(
            "/diagnostics/inbox/replay",
            json!({"status": "DeadLettered", "reason": "Mended"}),
        )
        .await
        .ok();
    company.wait_until_healed(EMPLOYEE).await;
    let count = company.databases[EMPLOYEE]
        .count("outbox_messages WHERE event_type = 'EmployeeVoided'")
        .await;
    assert_eq!(count, 0);
    assert_eq!(company.try_to_assign(&hired).await, 200);
}

#[tokio::test]
async fn an_application_that_is_hired_again_is_linked_to_the_first_employee() {
    for is_noticed_first in [true, false] {
        let mut company = Company::reconciling(&[]).await;
        let application = accepted(&company.recruiter, "grace@example.org", "2020-01-06").await;
        let backup = company.back_up(RECRUITMENT).await;
        company.recruiter.act(&application, "hire").await.ok();
        company.settle().await;
        let employees = company.hr.column("/api/employees", "id").await;

        if !is_noticed_first {
            company.stop(EMPLOYEE).await;
        }
        company.restore(RECRUITMENT, &backup).await;
        if is_noticed_first {
            company.wait_until_healed(RECRUITMENT).await;
        }
        company.recruiter.act(&application, "hire").await.ok();
        if !is_noticed_first {
            company.resume(EMPLOYEE).await;
        }
        let rewind = company.wait_until_healed(RECRUITMENT).await;
        assert_eq!(
            lost_event_types(&company.recruiter, &rewind).await,
            ["CandidateHired"]
        );

        let employee_ids = company
            .recruiter
            .column("/api/applications", "employeeId")
            .await;
        assert_eq!(employee_ids, employees);
        assert_eq!(company.hr.column("/api/employees", "id").await, employees);
    }
}

#[tokio::test]
async fn a_hire_that_both_have_forgotten_is_voided_and_hiring_again_undoes_that() {
    let mut company = Company::reconciling(&[]).await;
    let application = accepted(&company.recruiter, "grace@example.org", "2020-01-06").await;
    let employees = company.back_up(EMPLOYEE).await;
    let applications = company.back_up(RECRUITMENT).await;
    company.recruiter.act(&application, "hire").await.ok();
    company.settle().await;
    let hired = company.hr.column("/api/employees", "id").await.remove(0);
    let hired = hired.as_str().unwrap();

    company.stop(EMPLOYEE).await;
    company.restore(RECRUITMENT, &applications).await;
    company.databases[EMPLOYEE].restore(&employees).await;
    company.resume(EMPLOYEE).await;
    company.wait_until_healed(EMPLOYEE).await;
    assert!(company.is_voided(hired).await);
    assert_eq!(company.requests(hired).await, ["Laptop Rejected"]);

    company.recruiter.act(&application, "hire").await.ok();
    company
        .recruiter
        .wait_for(&application, "/employeeId", hired)
        .await;
    company.settle().await;
    assert_eq!(
        company.requests(hired).await,
        ["Laptop Pending", "Laptop Rejected"]
    );
    assert_eq!(company.try_to_assign(hired).await, 200);
}
