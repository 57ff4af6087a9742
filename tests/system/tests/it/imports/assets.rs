//! An inventory comes in through the same rules as a request, and its export imports unchanged.

use serde_json::json;
use system_tests::{ASSET, id, text};

use crate::support::{
    company::Company,
    events::staged_events,
    imports::{ASSET_IMPORT, error_positions, row_counts},
};

#[tokio::test]
async fn an_inventory_comes_in_through_the_rules_and_goes_out_unchanged() {
    let company = Company::running().await;
    let ada = company
        .hr
        .create(
            "employees",
            json!({"firstName": "Ada", "email": "ada@example.com", "employeeNumber": "007"}),
        )
        .await;
    company.settle().await;
    let file = "Asset Tag;Item Name;Model;Category;Status;Checked Out To: Email;Purchase Date;\
                Checked Out To: Location\n\
                00123;;X1;Laptop;Deployed;ADA@example.com;11/27/2017 0:00:00;\n\
                2;=Spare;X1;Laptop;Ready to Deploy;;1/2/23;\n\
                3;;P9;Phone;Lost;007;;\n\
                4;;P9;Phone;Broken;;;\n\
                5;;P9;Phone;Archived;;;\n\
                6;;P9;Phone;In the post;;;\n\
                7;;P9;Phone;Ready to Deploy;;;Berlin\n\
                8;;P9;Phone;Deployed;stranger@example.com;;\n";
    let refused = company.it.upload(ASSET_IMPORT, file).await;
    assert_eq!(
        error_positions(&refused),
        [(7, "Status"), (9, "Checked Out To: Email")]
    );
    let items = company.it.items("/api/assets").await;
    assert!(items.is_empty() && staged_events(&company, ASSET, "true").await.is_empty());

    let skipping = format!("{ASSET_IMPORT}?skipInvalid=true");
    assert_eq!(
        row_counts(company.it.upload(&skipping, file).await),
        [6, 0, 0, 2]
    );
    assert_eq!(
        company.it.column("/api/assets", "status").await,
        [
            "Assigned",
            "Available",
            "Lost",
            "Damaged",
            "Retired",
            "Unavailable"
        ]
    );

    let tags = company
        .it
        .column(&format!("/api/assets?holderId={}", id(&ada)), "tag")
        .await;
    assert_eq!(tags, ["00123"]);

    let purchase_dates = company
        .it
        .column("/api/assets?q=spare", "purchaseDate")
        .await;
    assert_eq!(purchase_dates, ["2023-01-02"]);
    assert_eq!(
        row_counts(company.it.upload(&skipping, file).await),
        [0, 0, 6, 2]
    );

    let export = text(&company.it.get("/api/assets/export").await.ok()).to_owned();
    assert!(export.contains("\"'=Spare\""));
    assert_eq!(
        row_counts(company.it.upload(ASSET_IMPORT, export).await),
        [0, 0, 6, 0]
    );

    company.hr.act(&ada, "terminate").await.ok();
    company.settle().await;
    assert_eq!(
        row_counts(
            company
                .it
                .upload(ASSET_IMPORT, "tag,status\n00123,Available\n3,Retired\n")
                .await
        ),
        [0, 2, 0, 0]
    );
    company.hr.wait_for(&ada, "/equipmentCleared", true).await;
}

#[tokio::test]
async fn a_holder_with_no_status_does_not_bring_an_asset_back_into_use() {
    let company = Company::running().await;
    company
        .hr
        .create(
            "employees",
            json!({"firstName": "Ada", "employeeNumber": "7"}),
        )
        .await;
    company.settle().await;
    let file = "tag,name,category,holder,status\n\
                1,X1,Laptop,7,\n\
                2,X1,Laptop,7,\n\
                3,X1,Laptop,7,\n\
                4,X1,Laptop,7,\n";
    assert_eq!(
        row_counts(company.it.upload(ASSET_IMPORT, file).await),
        [4, 0, 0, 0]
    );

    company
        .it
        .upload(ASSET_IMPORT, "tag,status\n1,Lost\n2,Damaged\n3,Retired\n")
        .await
        .ok();
    assert_eq!(
        row_counts(company.it.upload(ASSET_IMPORT, file).await),
        [0, 0, 4, 0]
    );
    assert_eq!(
        company.it.column("/api/assets", "status").await,
        ["Lost", "Damaged", "Retired", "Assigned"]
    );
}
