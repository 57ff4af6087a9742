//! What the receipts prove, with an outside subscriber.

use serde_json::json;
use system_tests::{EMPLOYEE, RECRUITMENT, SERVICES, id};
use test_support::wait_for;
use uuid::Uuid;

use super::{
    fixtures::{MARK, erase, proof, wait_for_erasure},
    life::Life,
};
use crate::support::{company::Company, processes::staffctl, system::new_system};

impl Company {
    async fn with_payroll(patterns: &str, settings: &[(&str, &str)]) -> Self {
        let mut system = new_system().await;
        system.set("EXTRA_CONSUMERS", &format!("payroll={patterns}"));
        for (name, value) in settings {
            system.set(name, value);
        }
        Self::running_on(system).await
    }

    /// Reports, as payroll, each of a service's events that it is owed and that meets an SQL
    /// condition.
    async fn report(&self, service: usize, condition: &str, status: &str, revision: i32) {
        let sql = format!(
            "SELECT event_id
             FROM outbox_messages
             WHERE 'payroll' = ANY (consumers) AND {condition}"
        );
        let receipt = |id: Uuid| {
            json!({
                "eventId": id,
                "status": status,
                "revision": revision,
                "atUtc": chrono::Utc::now(),
            })
        };
        let receipts = Vec::from_iter(
            self.databases[service]
                .column(&sql)
                .await
                .into_iter()
                .map(receipt),
        );
        let queue = format!("{}.receipts", SERVICES[service].name);
        let report = json!({"consumer": "payroll", "receipts": receipts});
        self.broker
            .send(&queue, "outbox.Receipts", [report.to_string()])
            .await;
    }

    async fn wait_for_proof(&self, life: &Life, status: &str, payroll: &str) {
        let handled = |service: &str| format!("{service}-service Handled");
        let expected = [
            status.to_owned(),
            handled("asset"),
            handled("employee"),
            format!("payroll {payroll}"),
            handled("recruitment"),
        ];
        wait_for(expected, async || proof(&self.hr, &life.employee).await).await;
    }
}

#[tokio::test]
async fn it_is_complete_once_a_subscriber_has_handled_both_erasures_and_stays_so_after_retention() {
    let company =
        Company::with_payroll("employee.*,recruitment.*", &[("OUTBOX_RETENTION", "1s")]).await;

    let life = Life::whole(&company, MARK).await;
    erase(&company.hr, &life.employee).await;
    company
        .report(EMPLOYEE, "event_type <> 'EmployeeErased'", "Handled", 1)
        .await;
    company
        .wait_for_proof(&life, "InProgress", "Awaiting")
        .await;
    company.report(EMPLOYEE, "true", "DeadLettered", 1).await;
    company
        .wait_for_proof(&life, "InProgress", "DeadLettered")
        .await;
    company.report(EMPLOYEE, "true", "Handled", 2).await;
    company.wait_for_rows(EMPLOYEE, 0, "outbox_messages").await;
    company
        .wait_for_proof(&life, "InProgress", "Awaiting")
        .await;
    assert_eq!(
        proof(&company.recruiter, &life.candidate).await,
        ["InProgress", "employee-service Handled", "payroll Awaiting"]
    );

    company.report(RECRUITMENT, "true", "Handled", 1).await;
    company
        .wait_for_rows(
            RECRUITMENT,
            0,
            "outbox_messages WHERE event_type = 'CandidateErased'",
        )
        .await;
    company.wait_for_proof(&life, "Complete", "Handled").await;
    assert_eq!(
        proof(&company.recruiter, &life.candidate).await,
        ["Complete", "employee-service Handled", "payroll Handled"]
    );
}

#[tokio::test]
async fn a_subscriber_that_cannot_hear_of_it_or_was_waived_keeps_it_open_until_it_is_announced_again()
 {
    let mut company = Company::with_payroll(
        "employee.EmployeeTerminated,recruitment.CandidateHired",
        &[],
    )
    .await;

    let life = Life::whole(&company, MARK).await;
    erase(&company.hr, &life.employee).await;
    company
        .wait_for_proof(&life, "InProgress", "NotSubscribed")
        .await;
    let shown = staffctl(&company, &["erasure", "--employee", id(&life.employee)]).await;
    assert!(
        shown.code == 1
            && shown
                .out
                .contains("add the erasure's event to its patterns"),
        "{}",
        shown.out
    );

    company.system.set(
        "EXTRA_CONSUMERS",
        "payroll=employee.EmployeeUpdated,recruitment.CandidateErased",
    );
    company.stop(EMPLOYEE).await;
    company.stop(RECRUITMENT).await;
    company.hr = company.start(EMPLOYEE).await;
    company.recruiter = company.start(RECRUITMENT).await;
    erase(&company.hr, &life.employee).await;
    company
        .wait_for_proof(&life, "InProgress", "Awaiting")
        .await;
    company
        .hr
        .post(
            "/diagnostics/outbox/waive",
            json!({"consumer": "payroll", "reason": "It is away"}),
        )
        .await
        .ok();
    company
        .wait_for_proof(&life, "InProgress", "Discarded")
        .await;

    let output = staffctl(
        &company,
        &["erase", "--employee", id(&life.employee), "--reason", MARK],
    )
    .await;
    assert_eq!(output.code, 0);

    company.report(EMPLOYEE, "true", "Handled", 1).await;
    company.report(RECRUITMENT, "true", "Handled", 1).await;
    wait_for_erasure(&company.hr, &life.employee).await;
    let output = staffctl(&company, &["erasure", "--employee", id(&life.employee)]).await;
    assert_eq!(output.code, 0);
    company.expect_no_trace().await;
}

#[tokio::test]
async fn a_subscriber_that_never_had_an_event_of_theirs_is_not_awaited() {
    let company =
        Company::with_payroll("employee.EmployeeLeaveStarted,asset.AssetWithheld", &[]).await;
    let life = Life::whole(&company, MARK).await;
    erase(&company.hr, &life.employee).await;
    wait_for_erasure(&company.hr, &life.employee).await;
    let lines = proof(&company.hr, &life.employee).await;
    assert!(!lines.concat().contains("payroll"));
}

#[tokio::test]
async fn a_subscriber_whose_patterns_were_narrowed_still_has_to_answer() {
    let mut company = Company::with_payroll("employee.*", &[]).await;
    let life = Life::whole(&company, MARK).await;
    company.stop(EMPLOYEE).await;
    company.hr = company
        .spawn_with(
            EMPLOYEE,
            &[("EXTRA_CONSUMERS", "payroll=employee.EmployeeLeaveStarted")],
        )
        .ready()
        .await;
    erase(&company.hr, &life.employee).await;
    company
        .wait_for_proof(&life, "InProgress", "NotSubscribed")
        .await;
}

#[tokio::test]
async fn a_report_that_an_operator_has_discarded_is_sent_again() {
    let company = Company::running().await;
    let life = Life::whole(&company, MARK).await;
    company.break_table(EMPLOYEE, "erasure_reports").await;
    erase(&company.hr, &life.employee).await;
    company
        .wait_for_rows(RECRUITMENT, 1, "employee_erasures WHERE is_complete")
        .await;
    company
        .wait_for_rows(EMPLOYEE, 2, "inbox_messages WHERE status = 'DeadLettered'")
        .await;
    company.mend_table(EMPLOYEE).await;
    assert_eq!(proof(&company.hr, &life.employee).await[0], "InProgress");

    company
        .hr
        .post(
            "/diagnostics/inbox/discard",
            json!({"status": "DeadLettered", "reason": "In haste"}),
        )
        .await
        .ok();
    wait_for_erasure(&company.hr, &life.employee).await;
}
