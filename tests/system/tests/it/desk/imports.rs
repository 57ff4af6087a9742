//! A file is uploaded, matched and previewed, and only what was previewed is imported.

use fantoccini::Locator;
use reqwest::Method;
use serde_json::json;
use system_tests::EMPLOYEE;

use super::clerk::Clerk;
use crate::support::{
    browser::MARKUP,
    company::Company,
    imports::staff_file,
    tab::{Page, Tab},
};

#[tokio::test]
async fn a_file_is_matched_previewed_and_imported_with_progress() {
    let company = Company::running().await;
    let clerk = Clerk::at(&company, &[]).await;

    let file = company.folder.path().join("staff.csv");
    company
        .hr
        .create(
            "employees",
            json!({"employeeNumber": "001", "firstName": "Mei", "jobTitle": "Cook"}),
        )
        .await;
    let rows = format!(
        "Staff list\n\
         Pers;Called;Role;Joined;Shoe size\n\
         001;Mei;Chef;01.03.2020;39\n\
         002;Ana;{MARKUP};18.03.2022;38\n\
         003;Bo;Cook;never;41\n"
    );
    std::fs::write(&file, rows).unwrap();
    clerk.visit("/import").await;
    clerk.fill(&[("File", file.to_str().unwrap())]).await;
    clerk.choose("Upload and preview").await;
    clerk.sees("The file cannot be imported as it is").await;
    clerk.audit("unmatched").await;

    clerk
        .fill(&[
            ("Employee number", "Pers — 001"),
            ("First name", "Called"),
            ("Job title", "Role"),
            ("Start date", "Joined"),
            ("Department for blank cells", "Kitchen"),
        ])
        .await;
    clerk
        .page
        .find(Locator::XPath("//label[contains(., 'Shoe size')]"))
        .await
        .unwrap()
        .click()
        .await
        .unwrap();
    clerk.choose("Check again").await;
    clerk.expect("[aria-label=Errors]", "5\tJoined").await;
    clerk.expect("[aria-label^=Changes]", "Cook\tChef").await;
    clerk.audit("preview").await;
    assert_eq!(
        company.hr.column("/api/employees", "jobTitle").await,
        ["Cook"]
    );

    // The import waits for this lock, so its page must show progress.
    let mut lock = company.databases[EMPLOYEE].pool.begin().await.unwrap();
    sqlx::query("LOCK outbox_messages IN SHARE MODE")
        .execute(&mut *lock)
        .await
        .unwrap();
    clerk.choose("Import 2 rows and skip 1").await;
    clerk.expect("#progress", "of 3 rows").await;

    lock.rollback().await.unwrap();
    clerk.sees("The import is done").await;
    clerk.audit("imported").await;
    let staff = company.hr.items("/api/employees").await;
    let seen = [
        "employeeNumber",
        "jobTitle",
        "department",
        "startDate",
        "customFields",
    ]
    .map(|field| staff[1][field].clone());
    assert_eq!(staff.len(), 2);
    assert_eq!(
        json!(seen),
        json!(["002", MARKUP, "Kitchen", "2022-03-18", {"Shoe size": "38"}])
    );

    let export = clerk.fetch("/export/employees.csv?q=chef").await.body;
    assert!(
        export.lines().count() == 2 && export.contains("\"001\",\"Mei\""),
        "{export}"
    );
}

#[tokio::test]
async fn only_what_was_previewed_is_imported_and_a_bad_file_says_why() {
    let company = Company::running().await;
    let desk = company.desk(&[]).await;
    let tab = Tab::on(&desk);
    let send =
        async |page: &Page, typed: &[(&str, &str)]| tab.settled(tab.send(page, typed).await).await;
    let count = async || company.databases[EMPLOYEE].count("employees").await;

    let page = tab
        .upload(
            "employees",
            b"Employee ID,First Name,Title\n1,S\xF8ren,Cook\n",
        )
        .await
        .says("choose its encoding below");
    let stale = page.clone();
    let page = send(&page, &[("charset", "windows-1252"), ("do", "check")])
        .await
        .says("Import 1 row");
    send(&stale, &[("do", "import")])
        .await
        .says("nothing was imported");

    let page = send(
        &page,
        &[
            ("charset", "windows-1252"),
            ("map.jobTitle", ""),
            ("do", "import"),
        ],
    )
    .await;
    assert_eq!(count().await, 0);

    let confirm = [("charset", "windows-1252"), ("do", "import")];
    let (first, second) = tokio::join!(send(&page, &confirm), send(&page, &confirm));
    for page in [first, second] {
        page.says("Created 1 Changed 0");
    }
    let stored = &company.hr.items("/api/employees").await[0];
    assert_eq!(
        json!([stored["firstName"], stored["jobTitle"]]),
        json!(["Søren", null])
    );

    let page = tab
        .upload(
            "employees",
            "Employee ID,Called,Title,Department\n1,Søren,Cook,Bar\n".as_bytes(),
        )
        .await;
    let page = send(
        &page,
        &[
            ("map.firstName", "1"),
            ("sheet", ""),
            ("charset", "shift_jis"),
            ("do", "check"),
        ],
    )
    .await;
    assert!(page.html.contains("value=\"1\" selected>Called"));

    let page = send(&page, &[("do", "check")]).await.says("Import 1 row");
    company
        .hr
        .patch(
            &format!("/api/employees/{}", stored["id"].as_str().unwrap()),
            json!({"jobTitle": "Chef"}),
        )
        .await
        .ok();
    let page = send(&page, &[("do", "import")])
        .await
        .says("have changed since the last preview")
        .says("Chef Cook");
    assert_eq!(
        company.hr.column("/api/employees", "jobTitle").await,
        ["Chef"]
    );
    send(&page, &[("do", "import")]).await.says("Changed 1");

    let workbook = tab
        .request(Method::GET, "/export/employees.xlsx")
        .send()
        .await
        .unwrap()
        .bytes()
        .await
        .unwrap();
    tab.upload("employees", &workbook).await.says("Unchanged 1");

    let answer = tab.upload("employees", b"").await;
    assert!(answer.beside("file").contains("Choose a file"));
    let answer = tab.upload("employees", &vec![b'x'; 51 << 20]).await;
    assert!(answer.beside("file").contains("over the limit of 50 MiB"));

    let page = tab
        .upload("employees", staff_file(3, "Cook").as_bytes())
        .await;
    send(&page, &[("do", "discard")])
        .await
        .says("The file is discarded");
    send(&page, &[("do", "import")])
        .await
        .says("no longer here");
    assert_eq!(count().await, 1);
}

#[tokio::test]
async fn a_preview_counts_the_errors_that_it_does_not_show() {
    let company = Company::running().await;
    let desk = company.desk(&[]).await;
    let tab = Tab::on(&desk);

    let rows = Vec::from_iter((1..=2600).map(|row| format!("{row},Ada,?,?,?,?")));
    let file = format!(
        "employeeNumber,firstName,onLeave,fixedTerm,neverStarted,email\n{}",
        rows.join("\n")
    );
    let page = tab.upload("employees", file.as_bytes()).await;
    page.says("With errors 2,600")
        .says("Errors 10,400 Row Column What is wrong 2,600 rows 2, 3, 4, 5, 6, …");

    let rows = Vec::from_iter((1..=1200).map(|row| format!("{row},Ada,day {row}")));
    let page = tab
        .upload(
            "employees",
            format!("employeeNumber,firstName,startDate\n{}", rows.join("\n")).as_bytes(),
        )
        .await;
    page.says("Errors 1,200, of which the first 1,000 are shown");
}

#[tokio::test]
async fn a_waiting_upload_brings_back_nobody_who_was_erased_meanwhile() {
    let company = Company::running().await;
    let desk = company.desk(&[]).await;
    let tab = Tab::on(&desk);

    let confirm = async |page: &Page| tab.settled(tab.send(page, &[("do", "import")]).await).await;
    let ada = company
        .hr
        .create(
            "employees",
            json!({"employeeNumber": "1", "firstName": "Ada"}),
        )
        .await;
    let page = tab
        .upload("employees", b"employeeNumber,firstName\n1,Ada\n2,Bo\n")
        .await
        .says("New 1");
    company
        .hr
        .act_with(&ada, "void", json!({"reason": "Never came"}))
        .await
        .ok();
    company
        .hr
        .act_with(&ada, "erase", json!({"reason": "Asked"}))
        .await
        .ok();

    let page = confirm(&page)
        .await
        .says("have changed since the last preview");
    let page = page
        .says("With errors 0 Of erased people 1")
        .says("someone who was erased");
    confirm(&page).await.says("Created 1");
    assert_eq!(
        company.hr.column("/api/employees", "firstName").await,
        ["Bo"]
    );
}
