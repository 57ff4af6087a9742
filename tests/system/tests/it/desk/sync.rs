//! Keeping in step with a staff file, at the desk.

use serde_json::json;

use super::clerk::Clerk;
use crate::support::{
    browser::MARKUP,
    company::Company,
    days::{days_ago, in_days},
    imports::{STAFF_IMPORT, csv_file, staff},
    tab::Tab,
};

const SYNC: &str = "Keep in step with this file";
const CONFIRMATION: &str = "I have checked who leaves and who comes back, and the file is right";

/// Ten people, of whom so many are Inactive.
fn payroll(inactive: usize) -> String {
    let row = |number: usize| {
        let status = if number < inactive {
            "Inactive"
        } else {
            "Active"
        };
        format!("{number},P{number},{status}")
    };
    csv_file("Employee ID,First Name,Status", (0..10).map(row))
}

async fn terminated(company: &Company) -> usize {
    staff(&company.hr, "status")
        .await
        .iter()
        .filter(|status| *status == "Terminated")
        .count()
}

#[tokio::test]
async fn a_sync_shows_who_leaves_who_returns_and_who_is_missing() {
    let company = Company::running().await;
    let clerk = Clerk::at(&company, &[]).await;

    let header = "Employee ID,First Name,Hire Date,End Date";
    let soon = in_days(20);
    let left = days_ago(90);
    let before = format!(
        "{header}\n\
         1,Ada,2020-01-06,\n\
         2,Bo,2020-01-06,{soon}\n\
         3,Cy,2020-01-06,{left}\n\
         4,{MARKUP},2020-01-06,\n"
    );
    company.hr.upload(STAFF_IMPORT, before).await.ok();
    let tonight = format!(
        "{header}\n1,Ada,2020-01-06,{}\n2,Bo,2020-01-06,\n3,Cy,{},\n",
        days_ago(1),
        days_ago(2)
    );

    clerk.upload(&company, "People", tonight.as_bytes()).await;
    assert_eq!(
        clerk.value("document.querySelector('#sync').checked").await,
        false
    );

    let texts = clerk.texts("[aria-label^='People who come back']").await;
    assert!(texts.is_empty());
    clerk.audit("before-sync").await;

    // The clerk ticks it, and goes straight for the button.
    clerk.fill(&[(SYNC, "")]).await;
    clerk.choose_for_preview("Import 1 row").await;
    // A long check shows its progress first, and that page then loads the preview.
    clerk.page.refresh().await.unwrap();
    clerk.sees("Look at the new preview first").await;
    clerk
        .expect("[aria-label='Employments that end']", "Ada (1)\tLast day")
        .await;
    clerk
        .expect(
            "[aria-label^='People who come back']",
            "Bo (2)\tTheir last day is cancelled",
        )
        .await;
    clerk
        .expect(
            "[aria-label^='People who come back']",
            "Cy (3)\tRehired from",
        )
        .await;
    clerk
        .expect("[aria-label^='Not in the file']", MARKUP)
        .await;
    clerk.audit("sync").await;

    clerk.choose("Import 3 rows").await;
    clerk.sees("The import is done").await;
    clerk
        .expect("[aria-label^='Not in the file']", MARKUP)
        .await;
    assert_eq!(
        staff(&company.hr, "status").await,
        ["Terminated", "Active", "Active", "Active"]
    );

    let reorganisation = "Employee ID,Department,Effective Date\n2,Finance,2090-03-01\n";
    clerk
        .upload(&company, "People", reorganisation.as_bytes())
        .await;
    clerk
        .expect("[aria-label^=Changes]", "A plan, effective 1 Mar 2090")
        .await;
    assert_eq!(
        clerk.texts(".figures > div").await.last().unwrap(),
        "Plans1"
    );
    clerk.audit("planned").await;
}

#[tokio::test]
async fn a_sync_that_ends_many_employments_needs_a_tick_each_time() {
    let company = Company::running().await;
    let clerk = Clerk::at(&company, &[]).await;

    company.hr.upload(STAFF_IMPORT, payroll(0)).await.ok();
    clerk
        .upload(&company, "People", payroll(7).as_bytes())
        .await;
    clerk.choose_for_preview(SYNC).await;
    clerk.sees("Check this file before you go on").await;

    let texts = clerk
        .texts("[aria-label='Employments that end'] tbody tr")
        .await;
    assert_eq!(texts.len(), 7);
    clerk.audit("force").await;

    clerk.choose("Import 7 rows").await;
    clerk.sees("tick the box").await;
    clerk.fill(&[(CONFIRMATION, "")]).await;
    clerk.choose_for_preview("Preview again").await;
    let value = clerk
        .value("document.querySelector('#force').checked")
        .await;
    assert_eq!(value, false);
    assert_eq!(terminated(&company).await, 0);

    clerk.fill(&[(CONFIRMATION, "")]).await;
    clerk.choose("Import 7 rows").await;
    clerk.sees("The import is done").await;
    assert_eq!(terminated(&company).await, 7);
}

#[tokio::test]
async fn a_confirmation_counts_only_for_the_people_that_it_was_given_for() {
    let company = Company::running().await;
    let desk = company.desk(&[]).await;
    let tab = Tab::on(&desk);

    company.hr.upload(STAFF_IMPORT, payroll(0)).await.ok();
    let page = tab
        .upload(
            "employees",
            format!("{}10,Late,Inactive\n", payroll(7)).as_bytes(),
        )
        .await;
    let page = tab
        .settled(tab.send(&page, &[("sync", "true")]).await)
        .await
        .says("Employments that end 7");
    company
        .hr
        .create(
            "employees",
            json!({"employeeNumber": "10", "firstName": "Late"}),
        )
        .await;

    let page = tab
        .settled(
            tab.send(&page, &[("force", "true"), ("do", "import")])
                .await,
        )
        .await;
    let page = page
        .says("have changed since the last preview")
        .says("Employments that end 8");
    assert!(!page.fields().contains_key("force"));
    assert_eq!(terminated(&company).await, 0);
}
