//! A staff file comes in once however it was saved, and each bad row is named.

use serde_json::{Value, json};
use system_tests::{ASSET, Api, EMPLOYEE, text};

use crate::support::{
    company::Company,
    days::in_days,
    imports::{STAFF_IMPORT, csv_file, error_positions, row_counts},
    system::new_system,
};

const CLEAN: &str = "\
    Employee Number,First Name,Last Name,Email,Manager,Start Date,End Date,Shoe size\n\
    00123,Jürgen,Müller,j@example.com,Ada King,2022-03-18,,44\n\
    7,Ada,King,,7,,,\n\
    8,Lin,,lin@example.com,J@example.com,2014-10-24,2020-01-31,\n";

async fn export(hr: &Api) -> String {
    text(&hr.get("/api/employees/export").await.ok()).to_owned()
}

#[tokio::test]
async fn current_staff_come_in_once_with_their_managers_and_order_no_laptops() {
    let company = Company::running().await;
    assert_eq!(
        row_counts(
            company
                .hr
                .upload(&format!("{STAFF_IMPORT}?dryRun=true"), CLEAN)
                .await
        ),
        [3, 0, 0, 0]
    );
    assert!(company.hr.items("/api/employees").await.is_empty());
    assert_eq!(
        company.hr.upload(STAFF_IMPORT, CLEAN).await.ok()["ignoredColumns"],
        json!(["Shoe size"])
    );

    let staff = company.hr.items("/api/employees").await;
    let facts: Vec<Value> = staff
        .iter()
        .map(|person| {
            json!([
                person["employeeNumber"],
                person["status"],
                person["managerId"]
            ])
        })
        .collect();
    assert_eq!(
        facts,
        [
            json!(["00123", "Active", staff[1]["id"]]),
            json!(["7", "Active", null]),
            json!(["8", "Terminated", staff[0]["id"]])
        ]
    );

    company.settle().await;
    let events = company.outstanding().await;
    assert_eq!(company.databases[ASSET].count("holders").await, 3);
    assert_eq!(company.databases[ASSET].count("asset_requests").await, 0);
    assert_eq!(
        row_counts(company.hr.upload(STAFF_IMPORT, CLEAN).await),
        [0, 0, 3, 0]
    );
    assert_eq!(company.outstanding().await, events);
    assert_eq!(
        row_counts(
            company
                .hr
                .upload(
                    STAFF_IMPORT,
                    "work_email,Designation,Surname\nJ@example.com,Engineer,\n"
                )
                .await
        ),
        [0, 1, 0, 0]
    );

    let last_names = company
        .hr
        .column("/api/employees?q=engineer", "lastName")
        .await;
    assert_eq!(last_names, ["Müller"]);
}

#[tokio::test]
async fn a_file_as_users_save_it_gives_the_same_staff_as_a_clean_one() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    hr.upload(STAFF_IMPORT, CLEAN).await.ok();
    let (header, rows) = CLEAN.split_once('\n').unwrap();
    let dated = |first: &str, second: &str, third: &str| {
        CLEAN
            .replace("2022-03-18", first)
            .replace("2014-10-24", second)
            .replace("2020-01-31", third)
            .into_bytes()
    };
    let files = [
        CLEAN.replace(',', ";").replace('\n', "\r\n").into_bytes(),
        CLEAN.replace(',', "\t").replace('\n', "\r").into_bytes(),
        format!("\u{feff}{}\n{rows}", header.to_uppercase()).into_bytes(),
        format!("Staff list, March\n\n{header}\n,,,\n\n{rows}{header}\n").into_bytes(),
        format!("Empl No,first_name,Last,Company Email,Reports to,DOH,Relieving Date,x\n{rows}")
            .into_bytes(),
        format!("\u{feff}{CLEAN}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
        dated("3/18/22", "10/24/2014 0:00:00", "01/31/2020"),
        dated("18.03.2022", "24/10/2014", "31-Jan-20"),
    ];

    for (tenant, file) in (2..).zip(files) {
        let other = hr.with("x-tenant-id", &format!("{tenant}"));
        assert_eq!(
            row_counts(other.upload(STAFF_IMPORT, file).await),
            [3, 0, 0, 0],
            "file {tenant}"
        );
        assert_eq!(export(&other).await, export(&hr).await, "file {tenant}");
    }
}

#[tokio::test]
async fn every_bad_row_is_named_and_nothing_comes_in_unless_they_may_be_skipped() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let file = "Title\n\
                First,Email,Manager,Hire Date\n\
                Ada,a@example.com,,\n\
                \n\
                Bo,not an address,,31/02/2020\n\
                Cy,A@example.com,,\n\
                Di,d@example.com,e@example.com,\n\
                Ed,e@example.com,d@example.com,\n\
                Fay,f@example.com,nobody,\n\
                ,g@example.com,,\n\
                Hal,h@example.com,,01/02/2024\n";
    let expected = [
        (5, "Email"),
        (5, "Hire Date"),
        (6, "Email"),
        (7, "Manager"),
        (8, "Manager"),
        (9, "Manager"),
        (10, "First"),
        (11, "Hire Date"),
    ];
    let refused = hr.upload(STAFF_IMPORT, file).await;
    assert_eq!(refused.status, 422);
    assert_eq!(error_positions(&refused), expected.to_vec());
    assert!(text(&refused.body["errors"][7]["message"]).contains("dateOrder"));
    assert_eq!(system.databases[EMPLOYEE].count("outbox_messages").await, 0);

    let skipping = hr
        .upload(
            &format!("{STAFF_IMPORT}?skipInvalid=true&dateOrder=dmy"),
            file,
        )
        .await;
    assert_eq!(error_positions(&skipping), expected[..7]);
    assert_eq!(row_counts(skipping), [2, 0, 0, 6]);
    assert_eq!(
        hr.column("/api/employees", "startDate").await,
        [Value::Null, json!("2024-02-01")]
    );

    for (file, refusal) in [
        (
            b"First,Email\nJ\xfcrgen,j@example.com".to_vec(),
            (422, "invalid_encoding"),
        ),
        (
            b"First,Email\n\"Ada,a@example.com\nBo,b@example.com".to_vec(),
            (422, "unclosed_quote"),
        ),
        (b"Ada,a@example.com".to_vec(), (422, "no_header")),
        (
            format!("Email\n{}", "x\n".repeat(100_001)).into_bytes(),
            (413, "too_large"),
        ),
    ] {
        assert_eq!(hr.upload(STAFF_IMPORT, file).await.refusal(), refusal);
    }
}

#[tokio::test]
async fn columns_under_one_header_count_as_one_unless_they_disagree() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;
    let file = "Empl No,First,FIRST\n1,Ada,Ada\n2,,Bo\n3,Cy,\n4,Di,Ed\n";
    let answer = hr
        .upload(&format!("{STAFF_IMPORT}?skipInvalid=true"), file)
        .await;
    assert_eq!(error_positions(&answer), vec![(5, "First")]);
    assert_eq!(answer.body["ignoredColumns"], json!([]));
    assert_eq!(
        hr.column("/api/employees", "firstName").await,
        ["Ada", "Bo", "Cy"]
    );
}

#[tokio::test]
async fn an_export_is_safe_in_a_spreadsheet_and_imports_again_unchanged() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let filler = csv_file(
        "Employee Number,First Name,Manager",
        (0..1100).map(|n| format!("{n},Ada,1099")),
    );
    hr.upload(STAFF_IMPORT, filler).await.ok();

    for (number, name, action, body) in [
        ("=1+1", "=HYPERLINK(\"x\");=2", "start-leave", json!({})),
        (
            "+49",
            "'=quoted",
            "terminate",
            json!({"lastDay": in_days(30)}),
        ),
        ("@x", "two\r\nlines", "terminate", json!({})),
    ] {
        let employee = hr
            .create(
                "employees",
                json!({"firstName": name, "employeeNumber": number}),
            )
            .await;
        hr.act_with(&employee, action, body).await.ok();
    }

    let file = export(&hr).await;
    assert!(
        file.contains(r#""'=1+1","'=HYPERLINK(""x"");=2""#)
            && file.contains(r#""'+49","''=quoted""#)
    );
    assert_eq!(
        row_counts(hr.upload(STAFF_IMPORT, file.clone()).await),
        [0, 0, 1103, 0]
    );

    let other = hr.with("x-tenant-id", "2");
    assert_eq!(
        row_counts(other.upload(STAFF_IMPORT, file.clone()).await),
        [1103, 0, 0, 0]
    );
    assert_eq!(export(&other).await, file);
}
