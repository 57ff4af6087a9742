//! Rows with an `effectiveOn`.

use serde_json::json;
use system_tests::EMPLOYEE;

use crate::support::{
    company::Company,
    days::{days_ago, in_days},
    events::staged_events,
    imports::{STAFF_IMPORT, assert_notes, assert_refused, assert_warned, find_record, staff},
    records::table,
    system::new_system,
};

const PLANS: [&str; 4] = ["action", "effectiveOn", "changes", "status"];

#[tokio::test]
async fn a_future_row_is_one_plan_with_only_what_changes_however_often_it_comes() {
    let company = Company::with_clock().await;
    let hr = &company.hr;

    hr.upload(
        STAFF_IMPORT,
        "Empl No,First,Department,Job Title\n\
         1,Ada,Mill,Chief\n\
         2,Bo,Mill,Cook",
    )
    .await
    .ok();
    let day = in_days(5);
    let header = "Empl No,First,Department,Job Title,Manager,Effective Date";
    let file = |department: &str| {
        format!(
            "{header}\n\
             1,Ada,Mill,Chief,,{day}\n\
             2,Bo,{department},Cook,1,{day}"
        )
    };

    let events = staged_events(&company, EMPLOYEE, "true").await.len();
    let preview = hr
        .upload(&format!("{STAFF_IMPORT}?dryRun=true"), file("Yard"))
        .await
        .ok();
    let changes = preview["changes"].as_array().unwrap().iter();
    let changes = Vec::from_iter(
        changes.map(|change| [&change["field"], &change["after"], &change["effectiveOn"]]),
    );
    assert_eq!(
        json!(changes),
        json!([["department", "Yard", day], ["manager", "1", day]])
    );
    assert!(hr.items("/api/plans").await.is_empty());

    let report = hr.upload(STAFF_IMPORT, file("Yard")).await.ok();
    assert_eq!(report["updated"], 1);
    assert_eq!(report["unchanged"], 1);
    assert_eq!(report["planned"], 1);
    assert_eq!(preview["planned"], 1);

    let again = hr.upload(STAFF_IMPORT, file("Yard")).await.ok();
    assert_eq!(again["unchanged"], 2);
    assert_eq!(again["planned"], 0);
    assert_eq!(again["warningCount"], 0);
    assert_eq!(staff(hr, "department managerId").await, ["Mill|", "Mill|"]);
    assert_eq!(
        staged_events(&company, EMPLOYEE, "true").await.len(),
        events
    );

    let alone = |department: &str| format!("Empl No,Department,Valid From\n1,{department},{day}");
    hr.upload(STAFF_IMPORT, alone("Dock")).await.ok();
    hr.upload(STAFF_IMPORT, alone("Quay")).await.ok();
    assert_eq!(
        hr.column("/api/plans", "status").await,
        ["Planned", "Cancelled", "Planned"]
    );

    let last = hr.column("/api/plans", "id").await.pop().unwrap();
    hr.act(&format!("/api/plans/{}", last.as_str().unwrap()), "cancel")
        .await
        .ok();
    assert_warned(
        hr.upload(STAFF_IMPORT, alone("Quay")).await,
        &[(2, "no second one is made")],
    );

    company.pass_days(6).await;
    assert_eq!(staff(hr, "department managerId").await, ["Mill|", "Yard|1"]);
    hr.patch(
        &find_record(hr, "employees", "bo").await,
        json!({"department": "Shed"}),
    )
    .await
    .ok();
    assert_warned(
        hr.upload(STAFF_IMPORT, file("Yard")).await,
        &[(3, "no second one is made")],
    );
    assert_eq!(hr.items("/api/plans").await.len(), 3);
    assert_eq!(&staff(hr, "department").await[1][..], "Shed");
}

#[tokio::test]
async fn a_persons_rows_are_taken_by_their_days_and_a_dry_run_keeps_nothing() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let old = days_ago(400);
    let recent = days_ago(40);
    let soon = in_days(10);
    let later = in_days(20);
    let last = in_days(30);
    let file = format!(
        "Email,First,Department,Status,End Date,Effective Date\n\
         ada@example.com,Ada,Mill,Active,,{later}\n\
         ada@example.com,Ada,Yard,OnLeave,,{soon}\n\
         ada@example.com,Ada,Mill,Active,,{recent}\n\
         ada@example.com,Ada,Dock,Active,,{old}\n\
         ada@example.com,Ada,Mill,Terminated,,{last}\n\
         bo@example.com,Bo,Mill,,,{soon}\n"
    );
    let sync = format!("{STAFF_IMPORT}?sync=true");
    let preview = hr
        .upload(&format!("{sync}&dryRun=true"), file.clone())
        .await
        .ok();
    let employees = staff(&hr, "id").await;
    assert!(employees.is_empty() && staged_events(&system, EMPLOYEE, "true").await.is_empty());

    let report = hr.upload(&sync, file.clone()).await.ok();
    for part in ["created", "updated", "unchanged", "planned", "warnings"] {
        assert_eq!(preview[part], report[part], "{part}");
    }
    assert_notes(
        &report["warnings"],
        &[(4, "someone who is new"), (5, "it is not stored")],
    );

    let people = [
        format!("E000001|Mill|Offboarding||{last}"),
        format!("E000002|Mill|Onboarding|{soon}|"),
    ];
    assert_eq!(
        staff(&hr, "employeeNumber department status startDate lastDay").await,
        people
    );

    let plans = json!([
        ["Update", soon, {"department": "Yard"}, "Planned"],
        ["StartLeave", soon, null, "Planned"],
        ["Update", later, {"department": "Mill"}, "Planned"],
        ["EndLeave", later, null, "Planned"],
    ]);
    assert_eq!(table(&hr, "/api/plans", &PLANS).await, plans);
    assert_eq!(hr.upload(&sync, file).await.ok()["unchanged"], 6);

    let twice = format!(
        "Email,Department,Effective Date\n\
         bo@example.com,Yard,{later}\n\
         bo@example.com,Dock,{later}"
    );
    assert_refused(
        hr.upload(STAFF_IMPORT, twice).await,
        &[(3, "is also in row 2")],
    );
    assert_eq!(table(&hr, "/api/plans", &PLANS).await, plans);
}

#[tokio::test]
async fn a_past_row_counts_from_its_day() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let file = "Empl No,First,Department,Manager,Hire Date\n\
                1,Ada,Mill,,2020-01-06\n\
                2,Bo,Mill,1,2020-01-06\n\
                3,Cy,Mill,,2020-01-06\n\
                4,Di,Mill,,2020-01-06";
    hr.upload(STAFF_IMPORT, file).await.ok();
    let day = days_ago(10);
    let left = days_ago(11);

    // Ada comes under Bo, which is possible only once the next row has moved him.
    let file = format!(
        "Empl No,Department,Manager,End Date,Effective Date\n\
         1,Yard,2,,{day}\n\
         2,Mill,3,,{day}\n\
         4,Dock,,{left},{day}"
    );
    let report = hr.upload(STAFF_IMPORT, file.clone()).await.ok();
    assert_eq!(report["updated"], 3);
    assert_eq!(report["planned"], 2);
    assert_eq!(report["warningCount"], 0);
    assert_eq!(
        staff(&hr, "department managerId lastDay").await,
        ["Yard|2|", "Mill|3|", "Mill||", &format!("Dock||{left}")]
    );

    for (day, department) in [(&left, "Mill"), (&day, "Yard")] {
        let departments = hr
            .column(&format!("/api/employees?asOf={day}"), "department")
            .await;
        assert_eq!(departments[0], department);
    }

    assert_eq!(hr.upload(STAFF_IMPORT, file).await.ok()["unchanged"], 3);
    let cycle = format!("Empl No,Manager,Effective Date\n3,1,{day}");
    assert_refused(
        hr.upload(STAFF_IMPORT, cycle).await,
        &[(2, "their own manager")],
    );
}
