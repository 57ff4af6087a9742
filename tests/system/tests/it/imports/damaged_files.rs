//! Rounded numbers, stray quotes, shifted cells and doubtful dates are noticed.

use system_tests::{ASSET, EMPLOYEE};

use crate::support::{
    imports::{
        ASSET_IMPORT, STAFF_IMPORT, assert_refused, assert_warned, inventory, new_tenant, staff,
    },
    system::new_system,
};

#[tokio::test]
async fn what_a_spreadsheet_did_to_an_inventory_is_noticed() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;
    let it = system.start(ASSET).await;

    let file = "Tag,Name,Category,Serial\n\
                =\"0042\",Red phone,Phone,869912345678901\n\
                S-1,SIM,SIM,89490200001234567891\n\
                K-1,Key,Key,0077\n\
                K-2,Key,Key,12E45";
    assert_warned(it.upload(ASSET_IMPORT, file).await, &[]);
    let before = inventory(&hr, &it, "tag name serial").await;
    assert_eq!(before[0], "0042|Red phone|869912345678901");

    let rounded = "Tag;Serial;Name\n0042;8,69912E+14;\n1.2E+11;;x\nK-1;;#REF!";
    assert_refused(
        it.upload(ASSET_IMPORT, rounded).await,
        &[
            (2, "has rounded"),
            (3, "has rounded"),
            (4, "spreadsheet's error"),
        ],
    );

    let worn = "Tag,Name,Model,Serial\n\
                S-1,,Nano,89490200001234500000\n\
                K-1,,Brass,77";
    assert_warned(
        it.upload(ASSET_IMPORT, worn).await,
        &[(2, "which is kept"), (3, "which is kept")],
    );
    assert_eq!(inventory(&hr, &it, "tag name serial").await, before);

    let again = "Tag,Name,Category,Serial\n\
                 42,Red phone,Phone,\n\
                 K-9,Key,Key,12e45\n\
                 A,Pen,Pen,N/A\n\
                 B,Pen,Pen,N/A\n\
                 Grand Total:,4,,";
    assert_warned(
        it.upload(ASSET_IMPORT, again).await,
        &[(2, "`0042`"), (3, "`K-2`"), (6, "is a total")],
    );

    for file in [
        "Tag,Category,Name\nT-1,TV,\"Big\nT-2,TV,TV 55\"\nT-3,TV,Small",
        "Tag,Name,Category\nT-1,\"Big,TV\nT-2,TV 55\",TV",
        "Tag;Name;Category;Notes\n\
         T-1;TV;TV;\"see\n\
         T-2;TV;TV;\n\
         T-3;TV;TV;55\"",
    ] {
        assert_refused(it.upload(ASSET_IMPORT, file).await, &[(2, "stray quote")]);
    }

    let innocent = "Name,Tag,Category\n\
                    \"Desk\n\
                    oak, oiled, two drawers\",D-1,Desk\n\
                    Total station,77,Survey";
    assert_eq!(it.upload(ASSET_IMPORT, innocent).await.ok()["created"], 2);
}

#[tokio::test]
async fn shifted_cells_and_doubtful_dates_in_a_staff_file_are_noticed() {
    let system = new_system().await;
    let service = system.start(EMPLOYEE).await;

    let [hr] = new_tenant([&service]);
    let shifted = "Empl No,First,Job Title,Department,End Date\n\
                   1,Ada,Head, Buying,,\n\
                   2,Bo, Cook,,\n\
                   3,Cy,Cook,,,";
    assert_refused(
        hr.upload(STAFF_IMPORT, shifted).await,
        &[(2, "needs quotes")],
    );
    assert_warned(
        hr.upload(
            STAFF_IMPORT,
            "Empl No, First, Department\n1, Ada, Buying,\nTotal, 1",
        )
        .await,
        &[(3, "is a total")],
    );
    assert_eq!(staff(&hr, "employeeNumber department").await, ["1|Buying"]);

    assert_refused(
        hr.upload(STAFF_IMPORT, "Empl No,First\n1,A\0da").await,
        &[(0, "NUL character in line 2")],
    );
    assert_refused(hr.upload(STAFF_IMPORT, "\n,,\n").await, &[(0, "has no")]);

    let short = "Empl No,First,Hire Date\n1,Ada,23/05/02\n2,Bo,19/11/28";
    assert_warned(
        hr.upload(STAFF_IMPORT, short).await,
        &[(2, "dateOrder=ymd")],
    );
    assert_eq!(staff(&hr, "startDate").await, ["2002-05-23", "2028-11-19"]);
    assert_warned(
        hr.upload(&format!("{STAFF_IMPORT}?dateOrder=ymd"), short)
            .await,
        &[],
    );
    assert_eq!(staff(&hr, "startDate").await, ["2023-05-02", "2019-11-28"]);
    assert_warned(
        hr.upload(STAFF_IMPORT, format!("{short}\n3,Cy,19/11/98"))
            .await,
        &[],
    );

    let [hr] = new_tenant([&service]);
    hr.upload(STAFF_IMPORT, "First Name,Email\nAda,ada@home.example")
        .await
        .ok();
    let both = "First Name,Email,Work Email\n\
                Ada,ada@home.example,ada@example.com\n\
                Bo,bo@home.example,bo@example.com";
    assert_eq!(
        hr.upload(STAFF_IMPORT, both).await.ok()["columns"]["email"],
        "Work Email"
    );

    hr.upload(
        STAFF_IMPORT,
        "Empl No,Email,Work Email\nE000002,bo@home.example,",
    )
    .await
    .ok();
    assert_eq!(
        staff(&hr, "email").await,
        ["ada@example.com", "bo@example.com"]
    );
}
