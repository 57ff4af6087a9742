//! A file's holder is found under any header, and custody changes only where the file plainly says
//! so.

use serde_json::json;

use crate::support::{
    company::Company,
    imports::{ASSET_IMPORT, STAFF_IMPORT, assert_refused, assert_warned, find_record, inventory},
};

async fn company() -> Company {
    let company = Company::running().await;
    let staff = "Empl No,First,Last,Email\n\
                 1,Ada,King,aking@example.com\n\
                 2,Bo,Lee,blee@example.com\n\
                 3,Bea,Lee,blee@other.example";
    company.hr.upload(STAFF_IMPORT, staff).await.ok();
    company.settle().await;
    company
}

#[tokio::test]
async fn a_holder_is_found_under_any_header_or_the_row_says_why_not() {
    let company = company().await;
    let hr = &company.hr;
    let it = &company.it;
    let upload = async |tag: usize, headers: &str, cells: &str| {
        it.upload(
            ASSET_IMPORT,
            format!(
                "Asset Tag,Item Name,Category,Status,{headers}\n\
                 {tag},X1,Laptop,Ready to Deploy,{cells}"
            ),
        )
        .await
    };
    let good = [
        ("Employee No.", "1"),
        ("Name", "Ada King"),
        ("Username", "CORP\\aking"),
        ("Checked Out,Type", "Ada King (aking),user"),
        ("Assigned To", "\"King, Ada\""),
        (
            "Assigned To,Email,Username,Owner",
            "A. King,aking@example.com,ada1,Bo Lee",
        ),
    ];
    for (tag, (headers, cells)) in good.into_iter().enumerate() {
        assert_warned(upload(tag, headers, cells).await, &[]);
    }
    assert_eq!(
        inventory(hr, it, "status holderId").await,
        ["Assigned|1"; 6]
    );

    for (headers, cells, cause) in [
        (
            "Assigned To,Email",
            "Bo Lee,aking@example.com",
            "names someone else",
        ),
        (
            "Assigned To,Email",
            "Zed Young,aking@example.com",
            "names someone else",
        ),
        ("holder,Email", "2,aking@example.com", "names someone else"),
        (
            "Assigned To,Email",
            "Bo Lee,new@example.com",
            "names no employee",
        ),
        ("Username", "blee", "several people"),
        ("Assigned To", "#N/A", "spreadsheet's error"),
    ] {
        assert_refused(upload(0, headers, cells).await, &[(2, cause)]);
    }

    assert_warned(
        upload(7, "Kept by", "Bo Lee").await,
        &[(2, "map=holder:HEADER")],
    );
    assert_warned(
        upload(8, "Staff ref", "2").await,
        &[(2, "map=holder:HEADER")],
    );
    assert_warned(
        upload(9, "Name", "Zed Young").await,
        &[(2, "names no employee")],
    );
    assert_warned(upload(10, "Supplier", "Acme Computers").await, &[]);

    let stock = "Tag,Name,Category,Status,Checked Out,Type\n\
                 A,X,Y,Pending,,\n\
                 B,X,Y,Out for Repair,Bo Lee,user\n\
                 C,X,Y,Broken - Not Fixable,,\n\
                 D,X,Y,Ready to Deploy (deployed),Room 4,location\n\
                 E,X,Y,At the lab (undeployable),,";
    assert_warned(
        it.upload(ASSET_IMPORT, stock).await,
        &[
            (3, "is not taken as its holder"),
            (5, "checked out to a place"),
        ],
    );

    let states = inventory(hr, it, "status location").await;
    assert_eq!(
        states[10..],
        [
            "Unavailable|",
            "Unavailable|",
            "Damaged|",
            "Unavailable|Room 4",
            "Unavailable|"
        ]
    );
}

#[tokio::test]
async fn custody_ends_or_moves_only_where_a_file_plainly_says_so() {
    let company = company().await;
    let hr = &company.hr;
    let it = &company.it;
    let old = "Tag,Name,Category,Assigned To,Checkout Date\n\
               L-1,X1,Laptop,1,2021-05-17\n\
               L-2,X1,Laptop,2,2021-05-17";
    it.upload(ASSET_IMPORT, old).await.ok();
    let ada = find_record(hr, "employees", "ada").await;
    hr.act_with(&ada, "terminate", json!({})).await.ok();
    company.settle().await;

    for file in [
        "Tag,Status\nL-1,Ready to Deploy",
        "Tag,Status\nL-1,Pending",
        "Tag,Status,Holder\nL-1,In repair,1",
    ] {
        assert_warned(
            it.upload(ASSET_IMPORT, file).await,
            &[(2, "is not followed")],
        );
    }

    company.settle().await;
    assert_eq!(inventory(hr, it, "holderId").await, ["1", "2"]);
    assert_eq!(hr.get(&ada).await.ok()["equipmentCleared"], false);

    let moved = "Tag,Status,Assigned To,Checkout Date\n\
                 L-1,Ready to Deploy,,2021-05-17\n\
                 L-2,,3,2023-02-20";
    assert_warned(
        it.upload(ASSET_IMPORT, moved).await,
        &[(2, "the row names no holder")],
    );

    hr.wait_for(&ada, "/equipmentCleared", true).await;
    let history = format!("{}/history", find_record(it, "assets", "L-2").await);
    assert_eq!(
        it.column(&history, "assignedOn").await,
        ["2021-05-17", "2023-02-20"]
    );
    assert_eq!(
        it.column(&history, "endedAtUtc").await[0],
        "2023-02-20T00:00:00Z"
    );
    assert_refused(
        it.upload(ASSET_IMPORT, old).await,
        &[(2, "custody which has ended"), (3, "is before 2023-02-20")],
    );
}
