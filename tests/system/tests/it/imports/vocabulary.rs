//! Columns and words that other tools use, and what they must come to.

use serde_json::json;
use system_tests::EMPLOYEE;

use crate::support::{
    company::Company,
    days::{days_ago, in_days},
    imports::{
        ASSET_IMPORT, STAFF_IMPORT, assert_notes, assert_refused, assert_warned, find_record,
        inventory, new_tenant, staff,
    },
    system::new_system,
};

#[tokio::test]
async fn a_leave_flag_a_contracts_end_and_a_type_of_employment_are_each_read_for_what_they_are() {
    let system = new_system().await;
    let service = system.start(EMPLOYEE).await;

    let [hr] = new_tenant([&service]);
    assert_warned(
        hr.upload(
            STAFF_IMPORT,
            "Empl No,First,Status,Is On Leave\n\
             1,Ada,Active,Yes\n\
             2,Bo,Active,No",
        )
        .await,
        &[],
    );
    assert_eq!(staff(&hr, "status").await, ["OnLeave", "Active"]);

    let [hr] = new_tenant([&service]);
    let soon = in_days(20);
    let later = in_days(200);
    let past = days_ago(30);
    let header = "Empl No,First,Status,Termination Date,Contract End Date";
    let file = format!(
        "{header}\n\
         1,Ada,,,{later}\n\
         2,Bo,,{soon},{later}\n\
         3,Cy,Active,,{past}\n\
         4,Di,Left,,{past}"
    );
    assert_warned(
        hr.upload(STAFF_IMPORT, file).await,
        &[(3, "another last day"), (4, "not taken as their last day")],
    );

    let expected = [
        format!("Offboarding|{later}|true"),
        format!("Offboarding|{soon}|false"),
        "Active||false".to_owned(),
        format!("Terminated|{past}|true"),
    ];
    assert_eq!(staff(&hr, "status lastDay fixedTerm").await, expected);

    // A contract's end moves a fixed term, and never puts a notice off.
    let extended = format!("Empl No,Vertragsende\n1,{0}\n2,{0}", in_days(300));
    assert_warned(
        hr.upload(STAFF_IMPORT, extended).await,
        &[(3, "which is kept")],
    );
    assert_eq!(staff(&hr, "lastDay").await[..2], [in_days(300), soon]);

    let [hr] = new_tenant([&service]);
    let types = "Empl No,First,Employment Status\n\
                 1,Ada,Regular Part-Time\n\
                 2,Bo,Intern\n\
                 3,Cy,Intern";
    let report = hr.upload(STAFF_IMPORT, types).await.ok();
    assert_eq!(report["warningCount"], 0);
    assert_eq!(report["ignoredColumns"], json!(["Employment Status"]));

    let report = hr
        .upload(STAFF_IMPORT, format!("{types}\n4,Di,Terminated"))
        .await
        .ok();
    assert_notes(
        &report["warnings"],
        &[(2, "type of employment"), (3, "`Intern`"), (4, "`Intern`")],
    );
    assert_eq!(report["warnings"][1]["count"], 2);
    assert_eq!(report["warningCount"], 3);
}

#[tokio::test]
async fn a_person_is_found_in_two_columns_and_with_the_family_name_first() {
    let company = Company::running().await;
    let hr = &company.hr;
    let it = &company.it;

    let file = "Empl No,Name,Manager First Name,Manager Last Name\n\
                1,MOREAU Élise,,\n\
                2,佐藤 花子,Élise,Moreau\n\
                3,박 서연,花子,佐藤\n\
                4,Kim Lee,,\n\
                5,Lee Kim,,\n\
                6,Réka Anna Tóth,,";
    assert_warned(hr.upload(STAFF_IMPORT, file).await, &[]);
    assert_eq!(
        staff(hr, "firstName lastName managerId").await[..3],
        ["Élise|MOREAU|", "花子|佐藤|1", "서연|박|2"]
    );

    let report = hr
        .upload(STAFF_IMPORT, "Empl No,Name\n2,佐藤花子\n3,박서연")
        .await
        .ok();
    assert_eq!(report["unchanged"], 2);
    assert_warned(
        hr.upload(STAFF_IMPORT, "Empl No,Name\n4.0,Kim Lee").await,
        &[(2, "which is kept")],
    );
    company.settle().await;

    let holders = [
        "Moreau Élise",
        "佐藤花子",
        "박 서연",
        "Kim Lee",
        "Lee Kim",
        "Tóth Réka Anna",
        "6.0",
    ];
    let rows = holders
        .iter()
        .enumerate()
        .map(|(index, holder)| format!("A-{index},X1,Laptop,{holder}\n"));
    assert_warned(
        it.upload(
            ASSET_IMPORT,
            format!("Tag,Name,Category,Holder\n{}", String::from_iter(rows)),
        )
        .await,
        &[],
    );

    let header = "Tag,Name,Category,First Name,Last Name,Employee No";
    assert_warned(
        it.upload(
            ASSET_IMPORT,
            format!("{header}\nB-1,X1,Laptop,Kim,Lee,\nB-2,X1,Laptop,,,"),
        )
        .await,
        &[],
    );
    assert_eq!(
        inventory(hr, it, "holderId").await,
        ["1", "2", "3", "4", "5", "6", "6", "4", ""]
    );

    let contradicted = it
        .upload(
            ASSET_IMPORT,
            format!("{header}\nB-3,X1,Laptop,Élise,Moreau,4"),
        )
        .await;
    assert_refused(contradicted, &[(2, "names someone else")]);

    let unread = it
        .upload(
            &format!("{ASSET_IMPORT}?map=holder:Employee No"),
            format!("{header}\nB-3,X1,Laptop,Élise,Moreau,4"),
        )
        .await;
    assert_eq!(
        unread.ok()["ignoredColumns"],
        json!(["First Name", "Last Name"])
    );
}

#[tokio::test]
async fn everyday_statuses_come_in_and_a_holder_who_is_not_taken_is_reported() {
    let company = Company::running().await;
    let hr = &company.hr;
    let it = &company.it;

    hr.upload(STAFF_IMPORT, "Empl No,First\n1,Ada").await.ok();
    company.settle().await;
    let file = "Tag,Name,Category,Status,Assigned To\n\
                A-1,X1,Laptop,Active,1\n\
                A-2,X1,Laptop,Not in use,\n\
                A-3,X1,Laptop,Awaiting parts,\n\
                A-4,X1,Laptop,Sent for repair,1\n\
                A-5,X1,Laptop,Undeployable,nobody@example.com\n\
                A-6,X1,Laptop,Beyond repair,1\n\
                A-7,X1,Laptop,Recycled,1";
    let not_taken = "is not taken as its holder";
    assert_warned(
        it.upload(ASSET_IMPORT, file).await,
        &[
            (5, not_taken),
            (6, not_taken),
            (7, not_taken),
            (8, not_taken),
        ],
    );

    let statuses = [
        "Assigned|1",
        "Available|",
        "Unavailable|",
        "Unavailable|",
        "Unavailable|",
        "Damaged|",
        "Retired|",
    ];
    assert_eq!(inventory(hr, it, "status holderId").await, statuses);
    assert_eq!(
        it.get(&find_record(it, "assets", "A-5").await).await.ok()["holderId"],
        json!(null)
    );
}
