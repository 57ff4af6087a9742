//! What a file may do to an employment with `sync`, and only with it.

use serde_json::json;
use system_tests::{EMPLOYEE, id, text};

use crate::support::{
    company::Company,
    days::{days_ago, in_days},
    events::staged_events,
    imports::{
        ASSET_IMPORT, STAFF_IMPORT, assert_notes, assert_refused, assert_warned, csv_file,
        find_record, new_tenant, staff,
    },
    system::new_system,
};

const SYNC: &str = "/api/employees/import?sync=true";
const HEADER: &str = "Empl No,First,Hire Date,End Date,Status";

#[tokio::test]
async fn a_sync_follows_the_file_and_a_plain_import_reports_each_disagreement() {
    let company = Company::running().await;
    let hr = &company.hr;

    let soon = in_days(30);
    let past = days_ago(30);
    let again = in_days(10);
    let first = format!(
        "{HEADER}\n\
         1,Ada,2020-01-06,{soon},Active\n\
         2,Bo,2020-01-06,{past},\n\
         3,Cy,2020-01-06,,Active\n\
         4,Di,2020-01-06,{past},\n\
         5,Ed,2020-01-06,,\n\
         6,Fe,2020-01-06,{past},\n\
         7,Gus,2020-01-06,{past},\n\
         8,Hal,2020-01-06,{past},"
    );
    hr.upload(STAFF_IMPORT, first).await.ok();
    company.settle().await;

    let before = staff(hr, "version").await;
    let rows = "1,Ada,2020-01-06,,Active\n\
                2,Bo,2020-01-06,,Active\n\
                3,Cy,2020-01-06,,Inactive\n\
                7,Gus,2020-01-06,,Ended";
    let report = hr
        .upload(STAFF_IMPORT, format!("{HEADER}\n{rows}"))
        .await
        .ok();
    let disagrees = "The file and the record disagree";
    let warnings = [
        (2, disagrees),
        (3, disagrees),
        (4, disagrees),
        (5, "not a known status"),
        (5, disagrees),
    ];
    assert_notes(&report["warnings"], &warnings);
    assert!(report["missing"].is_null() && staff(hr, "version").await == before);

    let file = format!(
        "{HEADER}\n\
         {rows}\n\
         4,Di,{again},{past},\n\
         8,Hal,2020-01-06,{soon},Active\n"
    );
    let preview = hr
        .upload(&format!("{SYNC}&dryRun=true"), file.clone())
        .await
        .ok();
    assert_eq!(staff(hr, "version").await, before);

    let report = hr.upload(SYNC, file.clone()).await.ok();
    for part in ["updated", "unchanged", "warnings", "missing"] {
        assert_eq!(preview[part], report[part], "{part}");
    }
    let ed = find_record(hr, "employees", "ed").await;
    assert_eq!(
        report["missing"],
        json!([{"id": id(&ed), "employeeNumber": "5", "name": "Ed"}])
    );

    let expected = [
        "Active||1|0".to_owned(),
        "Active||1|1".to_owned(),
        format!("Terminated|{}|1|0", in_days(0)),
        "Onboarding||2|0".to_owned(),
        "Active||1|0".to_owned(),
        format!("Terminated|{past}|1|0"),
        format!("Terminated|{past}|1|0"),
        format!("Offboarding|{soon}|1|1"),
    ];
    assert_eq!(
        staff(hr, "status lastDay employment reinstatements").await,
        expected
    );
    assert_eq!(
        company.databases[EMPLOYEE].count("past_employments").await,
        1
    );

    company.settle().await;
    let requests = company
        .requests(&find_record(hr, "employees", "di").await)
        .await;
    assert!(!requests.is_empty());

    let events = staged_events(&company, EMPLOYEE, "true").await.len();
    assert_eq!(hr.upload(SYNC, file).await.ok()["unchanged"], 6);
    assert_eq!(
        hr.upload(SYNC, "Empl No,First\n3,Cy\n8,Hal\n").await.ok()["unchanged"],
        2
    );
    assert_eq!(
        staged_events(&company, EMPLOYEE, "true").await.len(),
        events
    );
    assert_refused(
        company
            .it
            .upload(&format!("{ASSET_IMPORT}?sync=true"), "Tag\nA-1")
            .await,
        &[(0, "is for employees")],
    );
}

#[tokio::test]
async fn a_reinstated_manager_gets_their_reports_and_plans_back() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    hr.upload(
        STAFF_IMPORT,
        "Empl No,First,Manager\n1,Ada,\n2,Bo,1\n3,Cy,2\n4,Di,2",
    )
    .await
    .ok();
    hr.upload(
        STAFF_IMPORT,
        format!("Empl No,Department,Valid From\n2,Mill,{}", in_days(9)),
    )
    .await
    .ok();
    hr.act(&find_record(&hr, "employees", "bo").await, "terminate")
        .await
        .ok();

    let file = "Empl No,End Date,Manager\n2,,\n4,,3\n";
    let preview = hr.upload(&format!("{SYNC}&dryRun=true"), file).await.ok();
    let moves = preview["changes"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|change| change["field"] == "manager");
    assert_eq!(
        json!(Vec::from_iter(
            moves.map(|change| [&change["row"], &change["after"]])
        )),
        json!([[3, "3"], [null, "2"]])
    );
    assert_warned(
        hr.upload(SYNC, file).await,
        &[(2, "takes back the termination of Bo (2)")],
    );
    assert_eq!(staff(&hr, "managerId").await, ["", "1", "2", "3"]);
    assert_eq!(hr.column("/api/plans", "status").await, ["Planned"]);
}

#[tokio::test]
async fn over_a_tenth_of_the_staff_and_more_than_five_people_need_force() {
    let system = new_system().await;
    let service = system.start(EMPLOYEE).await;

    let file = |staff: usize, leavers: usize, ending: &str| {
        let row = |number| {
            format!(
                "{number},Ada,2020-01-06,{}\n",
                if number < leavers { ending } else { ",Active" }
            )
        };
        format!("{HEADER}\n{}", String::from_iter((0..staff).map(row)))
    };
    let scheduled = format!("{},", in_days(5));

    for (people, leavers, ending, needs_force) in [
        (10, 5, ",Inactive", false),
        (10, 6, ",Inactive", true),
        (70, 7, ",Inactive", false),
        (70, 8, scheduled.as_str(), true),
    ] {
        let [hr] = new_tenant([&service]);
        hr.upload(SYNC, file(people, 0, "")).await.ok();
        let left = async || {
            staff(&hr, "lastDay")
                .await
                .iter()
                .filter(|day| !day.is_empty())
                .count()
        };
        if needs_force {
            for options in ["", "&dryRun=true", "&skipInvalid=true"] {
                let answer = hr
                    .upload(&format!("{SYNC}{options}"), file(people, leavers, ending))
                    .await;
                assert_eq!(answer.refusal(), (422, "force_required"));
                assert_eq!(left().await, 0);
                assert!(
                    text(&answer.body["detail"]).contains(&format!("terminate {leavers} people"))
                );
            }
        }
        hr.upload(
            &format!("{SYNC}&force={needs_force}"),
            file(people, leavers, ending),
        )
        .await
        .ok();
        assert_eq!(left().await, leavers);
    }

    let [hr] = new_tenant([&service]);
    hr.upload(SYNC, file(10, 6, "2024-05-31,")).await.ok();
    assert_refused(
        hr.upload(SYNC, file(10, 0, "")).await,
        &[(0, "reinstate 6 people")],
    );
}

#[tokio::test]
async fn someone_whose_row_is_refused_is_not_missing() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    hr.upload(STAFF_IMPORT, "Empl No,First\n1,Ada\n2,Bo\n3,Cy\n4,Di")
        .await
        .ok();
    let file = "Empl No,Hire Date,Manager\n1,,\n2,soon,\n3,,Someone Abroad\n";
    let report = hr
        .upload(&format!("{SYNC}&skipInvalid=true"), file)
        .await
        .ok();
    assert_eq!(report["skipped"], 2);
    assert_eq!(report["missingCount"], 1);
    assert_eq!(report["missing"][0]["name"], "Di");
}

#[tokio::test]
async fn a_dry_run_shows_an_ending_however_many_other_changes_come_before_it() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let file = |title: &str| {
        csv_file(
            "Empl No,First,Job Title,Status",
            (0..1001).map(|n| format!("{n},Ada,{title},")),
        )
    };
    hr.upload(STAFF_IMPORT, file("Cook") + "last,Bo,,\n")
        .await
        .ok();
    let preview = hr
        .upload(
            &format!("{SYNC}&dryRun=true"),
            file("Chef") + "last,Bo,,Inactive\n",
        )
        .await
        .ok();
    assert_eq!(preview["changeCount"], 1003);
    assert_eq!(preview["changes"][1001]["after"], "Terminated");
}

#[tokio::test]
async fn a_file_that_may_be_cut_off_before_a_last_day_takes_no_ending_back() {
    let system = new_system().await;
    let service = system.start(EMPLOYEE).await;

    for (last_day, status) in [(days_ago(30), "Terminated"), (in_days(30), "Offboarding")] {
        let [hr] = new_tenant([&service]);
        let cut = "Empl No,First,Hire Date,End Date\n\
                   1,Ada,2020-01-06,\n\
                   2,Bo,2020-01-06,";
        hr.upload(SYNC, format!("{cut}{last_day}\n")).await.ok();

        assert_warned(hr.upload(SYNC, cut).await, &[(3, "may be cut short")]);
        assert_eq!(
            staff(&hr, "status lastDay").await,
            ["Active|".to_owned(), format!("{status}|{last_day}")]
        );

        hr.upload(SYNC, format!("{cut}\n")).await.ok();
        assert_eq!(staff(&hr, "status").await, ["Active", "Active"]);
        // With no ending at stake, a last line needs no line ending.
        assert_warned(hr.upload(SYNC, cut).await, &[]);
    }
}
