//! Rows with an `effectiveOn`.

use serde_json::json;
use system_tests::EMPLOYEE;

use super::{STAFF, assert_notes, assert_refused, assert_warned, path_of, staff};
use crate::{
    company::{Company, days_ago, in_days, staged, system},
    dates::table,
};

const PLANS: [&str; 4] = ["action", "effectiveOn", "changes", "status"];

#[tokio::test]
async fn a_future_row_is_one_plan_with_only_what_changes_however_often_it_comes() {
    let company = Company::with_clock().await;
    let hr = &company.hr;
    hr.upload(
        STAFF,
        "Empl No,First,Department,Job Title\n1,Ada,Mill,Chief\n2,Bo,Mill,Cook",
    )
    .await
    .ok();
    let day = in_days(5);
    let header = "Empl No,First,Department,Job Title,Manager,Effective Date";
    let file = |department: &str| {
        format!("{header}\n1,Ada,Mill,Chief,,{day}\n2,Bo,{department},Cook,1,{day}")
    };

    let events = staged(&company, EMPLOYEE, "true").await.len();
    let preview = hr
        .upload(&format!("{STAFF}?dryRun=true"), file("Yard"))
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

    let report = hr.upload(STAFF, file("Yard")).await.ok();
    assert_eq!(
        [
            &report["updated"],
            &report["unchanged"],
            &report["planned"],
            &preview["planned"]
        ],
        [1; 4]
    );
    let again = hr.upload(STAFF, file("Yard")).await.ok();
    assert_eq!(
        [
            &again["unchanged"],
            &again["planned"],
            &again["warningCount"]
        ],
        [2, 0, 0]
    );
    assert_eq!(staff(hr, "department managerId").await, ["Mill|", "Mill|"]);
    assert_eq!(staged(&company, EMPLOYEE, "true").await.len(), events);

    let alone = |department: &str| format!("Empl No,Department,Valid From\n1,{department},{day}");
    hr.upload(STAFF, alone("Dock")).await.ok();
    hr.upload(STAFF, alone("Quay")).await.ok();
    assert_eq!(
        hr.column("/api/plans", "status").await,
        ["Planned", "Cancelled", "Planned"]
    );
    let last = hr.column("/api/plans", "id").await.pop().unwrap();
    hr.act(&format!("/api/plans/{}", last.as_str().unwrap()), "cancel")
        .await
        .ok();
    assert_warned(
        hr.upload(STAFF, alone("Quay")).await,
        &[(2, "no second one is made")],
    );

    company.pass_days(6).await;
    assert_eq!(staff(hr, "department managerId").await, ["Mill|", "Yard|1"]);
    hr.patch(
        &path_of(hr, "employees", "bo").await,
        json!({"department": "Shed"}),
    )
    .await
    .ok();
    assert_warned(
        hr.upload(STAFF, file("Yard")).await,
        &[(3, "no second one is made")],
    );
    assert_eq!(
        (
            hr.items("/api/plans").await.len(),
            &staff(hr, "department").await[1][..]
        ),
        (3, "Shed")
    );
}

#[tokio::test]
async fn a_persons_rows_are_taken_by_their_days_and_a_dry_run_keeps_nothing() {
    let system = system().await;
    let hr = system.start(EMPLOYEE).await;
    let [old, recent] = [400, 40].map(days_ago);
    let [soon, later, last] = [10, 20, 30].map(in_days);
    let file = format!(
        "Email,First,Department,Status,End Date,Effective Date
ada@example.com,Ada,Mill,Active,,{later}\nada@example.com,Ada,Yard,OnLeave,,{soon}\nada@example.com,Ada,Mill,Active,,{recent}
ada@example.com,Ada,Dock,Active,,{old}\nada@example.com,Ada,Mill,Terminated,,{last}\nbo@example.com,Bo,Mill,,,{soon}\n"
    );
    let sync = format!("{STAFF}?sync=true");
    let preview = hr
        .upload(&format!("{sync}&dryRun=true"), file.clone())
        .await
        .ok();
    assert!(
        staff(&hr, "id").await.is_empty() && staged(&system, EMPLOYEE, "true").await.is_empty()
    );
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
        "Email,Department,Effective Date\nbo@example.com,Yard,{later}\nbo@example.com,Dock,{later}"
    );
    assert_refused(hr.upload(STAFF, twice).await, &[(3, "is also in row 2")]);
    assert_eq!(table(&hr, "/api/plans", &PLANS).await, plans);
}

#[tokio::test]
async fn a_past_row_counts_from_its_day() {
    let system = system().await;
    let hr = system.start(EMPLOYEE).await;
    let file = "Empl No,First,Department,Manager,Hire Date\n1,Ada,Mill,,2020-01-06\n2,Bo,Mill,1,2020-01-06\n3,Cy,Mill,,2020-01-06\n4,Di,Mill,,2020-01-06";
    hr.upload(STAFF, file).await.ok();
    let day = days_ago(10);
    let left = days_ago(11);
    // Ada comes under Bo, which is possible only once the next row has moved him.
    let file = format!(
        "Empl No,Department,Manager,End Date,Effective Date\n1,Yard,2,,{day}\n2,Mill,3,,{day}\n4,Dock,,{left},{day}"
    );
    let report = hr.upload(STAFF, file.clone()).await.ok();
    assert_eq!(
        [
            &report["updated"],
            &report["planned"],
            &report["warningCount"]
        ],
        [3, 2, 0]
    );
    assert_eq!(
        staff(&hr, "department managerId lastDay").await,
        ["Yard|2|", "Mill|3|", "Mill||", &format!("Dock||{left}")]
    );
    for (day, department) in [(&left, "Mill"), (&day, "Yard")] {
        assert_eq!(
            hr.column(&format!("/api/employees?asOf={day}"), "department")
                .await[0],
            department
        );
    }
    assert_eq!(hr.upload(STAFF, file).await.ok()["unchanged"], 3);
    let cycle = format!("Empl No,Manager,Effective Date\n3,1,{day}");
    assert_refused(hr.upload(STAFF, cycle).await, &[(2, "their own manager")]);
}
