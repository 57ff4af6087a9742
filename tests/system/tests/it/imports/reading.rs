//! What happens to a cell before a service sees it.

use rust_xlsxwriter::{Format, Workbook};
use serde_json::json;
use system_tests::{ASSET, Api, EMPLOYEE, text};

use crate::support::{
    days::in_days,
    imports::{ASSET_IMPORT, STAFF_IMPORT, assert_refused, assert_warned, inventory, staff},
    system::new_system,
};

/// Each case is a file's first rows, and `field=header` for some fields. An empty header means that
/// none is read.
async fn assert_columns(api: &Api, path: &str, cases: &[(&str, &str)]) {
    let mut faults = Vec::new();
    for (rows, expected) in cases {
        let outline = api
            .upload(&format!("{path}/columns"), format!("{rows}\n"))
            .await
            .ok();
        let columns = &outline["columns"];
        let mut pairs = expected
            .split(',')
            .map(|pair| pair.split_once('=').unwrap());
        if !pairs.all(|(field, header)| columns[field].as_str().unwrap_or_default() == header) {
            faults.push(format!("{rows}\ngives {columns}, not {expected}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[tokio::test]
async fn map_value_reads_a_word_as_another_before_anything_else_looks_at_it() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let file = "Empl No,First,Department,Supervisor,Hire Date,custom.Shift\n\
                1,Ops, OPS ,The board,13/13/2020,06:00\n\
                2,Bo,#REF!,1,03/04/2020,Late\n";
    let options = [
        "department:ops:Operations",
        "department:Ops:Operations",
        "department:Operations:Sales",
        "department:%23REF!:",
        "manager:the board:",
        "startDate:13/13/2020:13/12/2020",
        "custom.Shift:06:00:Early",
        "jobTitle:Cook:Chef",
    ];
    assert_warned(
        hr.upload(
            &format!("{STAFF_IMPORT}?mapValue={}", options.join("&mapValue=")),
            file,
        )
        .await,
        &[],
    );
    assert_eq!(
        staff(&hr, "firstName department managerId startDate customFields").await,
        [
            r#"Ops|Operations||2020-12-13|{"Shift":"Early"}"#,
            r#"Bo||1|2020-04-03|{"Shift":"Late"}"#
        ]
    );

    for (options, cause) in [
        ("department:Ops", "`mapValue=FIELD:FROM:TO`"),
        ("shoe:a:b", "`shoe` is not a field"),
        ("department::Sales", "names no word"),
        (
            "department:Ops:A&mapValue=dept:OPS:B",
            "both as `A` and as `B`",
        ),
        (
            &["department:a:b"; 101].join("&mapValue="),
            "at most 100 times",
        ),
    ] {
        assert_refused(
            hr.upload(&format!("{STAFF_IMPORT}?mapValue={options}"), file)
                .await,
            &[(0, cause)],
        );
    }
}

#[tokio::test]
async fn an_instant_gives_its_day_in_the_services_time_zone() {
    let mut system = new_system().await;
    system.set("TIME_ZONE", "Asia/Tokyo");
    let hr = system.start(EMPLOYEE).await;

    let file = "Empl No,First,Hire Date\n\
                1,Ada,2020-03-31T15:00:00Z\n\
                2,Bo,2020-03-31T00:00:00Z\n\
                3,Cy,\n";
    assert_warned(
        hr.upload(
            &format!("{STAFF_IMPORT}?default=startDate:2019-12-31T20:00:00Z"),
            file,
        )
        .await,
        &[],
    );
    assert_eq!(
        staff(&hr, "startDate").await,
        ["2020-04-01", "2020-03-31", "2020-01-01"]
    );
}

#[tokio::test]
async fn an_inventory_behind_a_sheet_of_notes_is_whole_at_the_second_try() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;
    let it = system.start(ASSET).await;

    let mut book = Workbook::new();
    let notes = [
        ["Column", "Meaning"],
        ["Asset Tag", "The label"],
        ["Category", "What it is"],
    ];
    book.add_worksheet()
        .set_name("Read me")
        .unwrap()
        .write_row_matrix(0, 0, notes)
        .unwrap();
    let sheet = book.add_worksheet().set_name("Stock").unwrap();
    let plain = Format::new();
    sheet
        .merge_range(0, 0, 0, 1, "Asset", &plain)
        .unwrap()
        .merge_range(0, 2, 1, 2, "Category", &plain)
        .unwrap();
    sheet
        .write_row(1, 0, ["Tag", "Name"])
        .unwrap()
        .merge_range(2, 0, 2, 2, "Workshop", &plain)
        .unwrap();
    sheet
        .write_row_matrix(3, 0, [["S-1", "Saw"], ["S-2", "Drill"]])
        .unwrap();
    sheet.merge_range(3, 2, 4, 2, "Tool", &plain).unwrap();
    let file = book.save_to_buffer().unwrap();

    let refused = it.upload_workbook(ASSET_IMPORT, file.clone()).await;
    assert_eq!(
        refused.body["errors"][0]["remedies"],
        json!(["sheet=Stock"])
    );
    assert_refused(refused, &[(0, "`sheet=Stock`")]);

    let outline = it
        .upload_workbook(&format!("{ASSET_IMPORT}/columns?sheet=stock"), file.clone())
        .await
        .ok();
    assert_eq!(outline["sheets"], json!(["Read me", "Stock"]));
    assert_eq!(outline["sheet"], "Stock");
    assert_warned(
        it.upload_workbook(&format!("{ASSET_IMPORT}?sheet=Stock"), file)
            .await,
        &[(3, "is a heading")],
    );
    assert_eq!(
        inventory(&hr, &it, "tag name category").await,
        ["S-1|Saw|Tool", "S-2|Drill|Tool"]
    );
}

#[tokio::test]
async fn a_refusal_of_the_whole_file_lists_the_options_that_may_mend_it() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    for (file, remedies) in [
        (
            &b"Empl No,First\n1,Zo\xeb\n"[..],
            json!(["charset=windows-1252"]),
        ),
        (
            b"First,Ausweis,Post\nAda,K7,a@example.com\n",
            json!(["map=email:Post", "map=employeeNumber:Ausweis"]),
        ),
        (
            b"Empl No,First,Hire Date\n1,Ada,01/02/2020\n",
            json!(["dateOrder=dmy", "dateOrder=mdy"]),
        ),
    ] {
        assert_eq!(
            hr.upload(STAFF_IMPORT, file).await.body["errors"][0]["remedies"],
            remedies
        );
    }
}

#[tokio::test]
async fn labels_and_values_right_above_a_header_rename_no_column() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;
    let it = system.start(ASSET).await;

    let people = [
        (
            "Department,Sales\nNo.,Employee ID,First Name,Last Name",
            "department=,employeeNumber=Employee ID",
        ),
        (
            ",Department,Sales,,\n,No.,Employee ID,First Name,End Date",
            "department=,lastDay=End Date",
        ),
        (
            "Department,Sales,Manager,Bo Lee\nEmployee ID,First Name,Last Name,Email",
            "lastName=Last Name,email=Email",
        ),
        (
            "Matricule,Email,Date de fin\nEmployee ID,Email,End Date",
            "lastDay=End Date",
        ),
        // These are groups, although no cell between them is blank.
        (
            "Staff,Staff,Manager,Manager\nEmployee ID,First Name,Last Name,Email",
            "email=,manager=Manager Email",
        ),
        (
            "Staff,Person,Manager\nEmployee ID,First Name,Email",
            "email=,manager=Manager Email",
        ),
    ];
    assert_columns(&hr, STAFF_IMPORT, &people).await;

    let assets = [
        (
            "Location,Berlin\nNo.,Asset Tag,Name,Category",
            "location=,name=Name",
        ),
        (
            "Location,Berlin,Owner,Bo Lee\nAsset Tag,Category,Name,Serial",
            "holder=,name=Name",
        ),
        (
            "Location,Berlin,Owner,Bo Lee\nAsset Tag,Category,Name",
            "holder=,name=Name",
        ),
        (
            "Status,Checked Out\nAsset Tag,Name,Category",
            "holder=,name=Name",
        ),
    ];
    assert_columns(&it, ASSET_IMPORT, &assets).await;
}

#[tokio::test]
async fn the_dates_and_status_of_something_else_are_not_the_records() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;
    let it = system.start(ASSET).await;

    for group in [
        "Probation",
        "Visa",
        "Work Permit",
        "Leave",
        "Absence",
        "Training Dates",
    ] {
        let rows =
            format!("Employee ID,Name,,{group},,,\n,First,Last,Name,Start Date,End Date,Status");
        assert_columns(&hr, STAFF_IMPORT, &[(&rows, "startDate=,lastDay=,status=")]).await;
    }

    let people = [
        (
            "Employee ID,Job Details,,\n,Start Date,End Date,Status",
            "startDate=Start Date,lastDay=End Date,status=Status",
        ),
        (
            "Employee ID,Termination Date,Job,\n,,Start Date,End Date",
            "startDate=Start Date,lastDay=Termination Date",
        ),
        (
            "Employee ID,Contract End,Job,\n,,Start Date,End Date",
            "lastDay=End Date",
        ),
        (
            "Employee ID,Visa,,Dates,\n,Start Date,End Date,Start Date,End Date",
            "startDate=Start Date,lastDay=End Date",
        ),
        (
            "Acme,,,Pay,\nEmployee ID,First Name,End Date,Base,Bonus",
            "lastDay=End Date",
        ),
    ];
    assert_columns(&hr, STAFF_IMPORT, &people).await;

    let assets = [
        (
            "Asset Tag,Name,Warranty,\n,,Type,Status",
            "category=,status=",
        ),
        (
            "Asset Tag,Name,Lease,,Details,\n,,Type,Status,Type,Status",
            "category=Type,status=Status",
        ),
    ];
    assert_columns(&it, ASSET_IMPORT, &assets).await;

    let file = "Employee ID,Name,,Hire Date,Probation,\n\
                ,First Name,Last Name,,Start Date,End Date\n\
                1,Ada,King,2021-02-01,2021-02-01,2021-08-01\n";
    let report = hr.upload(STAFF_IMPORT, file).await.ok();
    assert_eq!(
        report["ignoredColumns"],
        json!(["Probation Start Date", "Probation End Date"])
    );
    assert_eq!(staff(&hr, "status").await, ["Active"]);
}

#[tokio::test]
async fn a_relatives_name_and_email_are_not_the_employees() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    for group in [
        "Emergency Contact",
        "Spouse",
        "Primary Emergency Contact 1",
        "Dependant",
    ] {
        for rows in [
            format!("Employee ID,Full Name,{group},\n,,First Name,Email"),
            format!("Person,,{group},\nFull Name,Department,First Name,Email"),
            format!("Person,{group},\nEmployee ID,Forename,Email"),
        ] {
            assert_columns(&hr, STAFF_IMPORT, &[(&rows, "firstName=,email=")]).await;
        }
    }
}

#[tokio::test]
async fn a_group_over_a_persons_own_names_takes_no_field_from_them() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let people = [
        (
            "Mitarbeiter,,,Vertrag,\nPersonalnummer,Name,Vorname,Eintritt,Austritt",
            "lastName=Name,lastDay=Austritt",
        ),
        (
            "Personal,,,,Job,\nEmployee ID,First Name,Last Name,Email,Department,Job Title",
            "email=Email,personalEmail=",
        ),
        (
            "Employee ID,Personal,,Job,\n,Name,Email,Department,Job Title",
            "email=Email,personalEmail=",
        ),
        (
            "Personal,,,Work,\nEmployee ID,Name,Email,Email,Department",
            "email=Work Email,personalEmail=Personal Email",
        ),
        (
            "Employee ID,Name,Personal,\n,,Email,Phone",
            "email=,personalEmail=Personal Email",
        ),
    ];
    assert_columns(&hr, STAFF_IMPORT, &people).await;
}

#[tokio::test]
async fn short_headers_are_read_with_their_group() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;
    let it = system.start(ASSET).await;

    let people = [
        (
            "Employee ID,Name,,Employment,\n,First,Last,Start,End",
            "startDate=Employment Start,lastDay=Employment End",
        ),
        (
            "Employee ID,Name,,Dates,\n,First,Last,Start,End",
            "startDate=Dates Start,lastDay=Dates End",
        ),
        (
            "Employee ID,Name,,Reports To\n,First,Last,Email",
            "manager=Reports To Email,email=",
        ),
        (
            "Employee ID,Name,,Line Manager,\n,First,Last,Email,Phone",
            "manager=Line Manager Email,email=",
        ),
    ];
    assert_columns(&hr, STAFF_IMPORT, &people).await;

    let assets = [
        (
            "Tag,Assigned To,\n,First,Last",
            "holderFirstName=Assigned To First,holderLastName=Assigned To Last",
        ),
        ("Tag,Assigned To,\n,ID,Phone", "holder=Assigned To ID"),
    ];
    assert_columns(&it, ASSET_IMPORT, &assets).await;
}

#[tokio::test]
async fn a_failed_lookup_of_a_last_day_cancels_no_termination() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    hr.upload(
        STAFF_IMPORT,
        format!(
            "Empl No,First,Hire Date,End Date\n1,Ada,2021-02-01,{}\n",
            in_days(9)
        ),
    )
    .await
    .ok();
    let refused = hr
        .upload(
            &format!("{STAFF_IMPORT}?sync=true"),
            "Empl No,First,End Date\n1,Ada,#N/A\n",
        )
        .await;
    assert_refused(refused, &[(2, "`mapValue=lastDay:#N/A:`")]);
    assert_eq!(staff(&hr, "status").await, ["Offboarding"]);

    let file = "Empl No,First,Contract End\n2,Bo,#N/A\n";
    assert_eq!(
        hr.upload(STAFF_IMPORT, file).await.body["errors"][0]["remedies"],
        json!(["mapValue=lastDay:#N/A:"])
    );

    let report = hr
        .upload(&format!("{STAFF_IMPORT}?mapValue=lastDay:%23N/A:"), file)
        .await
        .ok();
    assert_eq!(report["created"], 1);
}

#[tokio::test]
async fn an_outline_lists_each_field_once() {
    let system = new_system().await;
    let it = system.start(ASSET).await;

    let outline = it
        .upload(&format!("{ASSET_IMPORT}/columns"), "Tag\nS-1\n")
        .await
        .ok();
    assert_eq!(
        outline["fields"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|field| text(field) == "holder")
            .count(),
        1
    );
}
