//! Old files that still have a person who was erased.

use serde_json::{Value, json};
use system_tests::{Api, EMPLOYEE, Person, System};

use super::{
    fixtures::{MARK, erase, wait_for_erasure},
    life::Life,
};
use crate::support::{
    company::Company,
    imports::{ASSET_IMPORT, STAFF_IMPORT, assert_notes, assert_refused},
    processes::staffctl,
};

const HEADER: &str = "employeeNumber,firstName,lastName,email,personalEmail,manager";
const THEIR_ROW: &str = "007,Zqxfirst,Zqxlast,zqx@work.example,zqx@home.example,";

async fn import(hr: &Api, rows: &str) -> Value {
    hr.upload(STAFF_IMPORT, format!("{HEADER}\n{rows}\n"))
        .await
        .ok()
}

/// The person of `THEIR_ROW`, who had another number and address before.
async fn leaver(company: &Company) -> String {
    let earlier = json!({
        "employeeNumber": "zqx-temp",
        "firstName": "Zqxfirst",
        "email": "zqx@old.example",
    });
    let person = company.hr.create("employees", earlier).await;
    let keys = json!({
        "employeeNumber": "007",
        "email": "zqx@work.example",
        "personalEmail": "zqx@home.example",
    });
    company.hr.patch(&person, keys).await.ok();
    company.hr.act(&person, "terminate").await.ok();
    company
        .hr
        .wait_for(&person, "/equipmentCleared", true)
        .await;
    person
}

async fn erased_leaver(company: &Company) {
    let person = leaver(company).await;
    erase(&company.hr, &person).await;
    wait_for_erasure(&company.hr, &person).await;
}

async fn assert_passed_over(hr: &Api, row: &str) {
    let report = import(hr, row).await;
    let counts = [
        "created",
        "updated",
        "skipped",
        "skippedAsErased",
        "errorCount",
    ]
    .map(|count| &report[count]);
    assert_eq!(
        json!([counts, report["warnings"][0]["code"]]),
        json!([[0, 0, 1, 1, 0], "erased"]),
        "{row}"
    );
}

#[tokio::test]
async fn a_row_with_any_number_or_address_of_an_erased_person_is_passed_over() {
    let mut company = Company::running().await;
    erased_leaver(&company).await;
    for row in [
        THEIR_ROW,
        "007,Zqxfirst,,,,",
        "7,Zqxfirst,,,,",
        "ZQX-TEMP,Zqxfirst,,,,",
        ",Zqxfirst,,ZQX@Work.example,,",
        ",Zqxfirst,,zqx@old.example,,",
        ",Zqxfirst,,zqx@home.example,,",
        "8,Zqxfirst,,,zqx@home.example,",
    ] {
        assert_passed_over(
            &company.hr.with("idempotency-key", &Person::new_email()),
            row,
        )
        .await;
    }

    let by_sign_in = company
        .hr
        .upload(
            STAFF_IMPORT,
            "firstName,userPrincipalName\nZqxfirst,zqx@work.example",
        )
        .await
        .ok();
    assert_eq!(by_sign_in["skippedAsErased"], 1);

    std::fs::write(
        company.folder.path().join("old.csv"),
        format!("{HEADER}\n{THEIR_ROW}\n9,Bo,,,,\n"),
    )
    .unwrap();
    let told = staffctl(&company, &["import", "employees", "old.csv"]).await;
    let counts =
        "1 created, 0 updated, 0 unchanged, 1 skipped, 1 of them for people who were erased";
    assert!(
        told.code == 0 && told.out.contains(counts),
        "{}{}",
        told.out,
        told.err
    );
    company.settle().await;
    company.expect_no_trace().await;

    let rotated = format!(
        "another key of thirty-two bytes or more,{}",
        System::DATA_KEY
    );
    let replica = company
        .system
        .set("DATA_KEY", &rotated)
        .spawn_another(EMPLOYEE)
        .ready()
        .await;
    assert_passed_over(&replica, THEIR_ROW).await;
    assert_eq!(
        import(&company.hr.with("x-tenant-id", "2"), THEIR_ROW).await["created"],
        1
    );
}

#[tokio::test]
async fn a_cell_that_names_an_erased_manager_or_holder_stores_nothing_of_them() {
    let company = Company::running().await;
    erased_leaver(&company).await;
    let with_their_row = import(
        &company.hr,
        &format!("1,Ann,,,,Zqxfirst Zqxlast\n{THEIR_ROW}"),
    )
    .await;
    assert_notes(
        &with_their_row["warnings"],
        &[(2, "was erased, and is left as it was"), (3, "passed over")],
    );

    let without = import(
        &company.hr,
        "2,Bo,,,,007\n\
         3,Cy,,,,zqx@work.example\n\
         4,Di,,,,Zqxfirst Zqxlast (007)",
    )
    .await;
    assert_notes(
        &without["warnings"],
        &[(2, "was erased"), (3, "was erased"), (4, "was erased")],
    );
    assert_eq!(
        json!([with_their_row["created"], without["created"]]),
        json!([1, 3])
    );
    let manager_ids = company.hr.column("/api/employees", "managerId").await;
    assert!(manager_ids.iter().all(Value::is_null));

    for holder in ["007", "zqx@work.example", "Zqxfirst Zqxlast"] {
        let file = format!("tag,name,category,holder\nT,Thing,Phone,{holder}\n");
        assert_refused(
            company.it.upload(ASSET_IMPORT, file.clone()).await,
            &[(2, "names no employee")],
        );

        let keyed = company.it.with("idempotency-key", &Person::new_email());
        let report = keyed
            .upload(&format!("{ASSET_IMPORT}?skipInvalid=true"), file)
            .await
            .ok();
        assert_eq!(report["skipped"], 1);
    }
    company.settle().await;
    company.expect_no_trace().await;
}

#[tokio::test]
async fn files_update_a_person_whom_hr_has_added_again() {
    let company = Company::running().await;
    erased_leaver(&company).await;
    let back = company
        .hr
        .create(
            "employees",
            json!({"firstName": "Zqxfirst", "email": "zqx@work.example"}),
        )
        .await;
    assert_eq!(import(&company.hr, THEIR_ROW).await["updated"], 1);
    assert_eq!(
        import(&company.hr, &THEIR_ROW.replace("Zqxfirst", "Zqxnick")).await["updated"],
        1
    );
    assert_eq!(
        import(&company.hr, "007,,Zqxmarried,,,").await["updated"],
        1
    );

    let stored = company.hr.get(&back).await.ok();
    let shown =
        ["employeeNumber", "firstName", "lastName", "personalEmail"].map(|field| &stored[field]);
    assert_eq!(
        json!(shown),
        json!(["007", "Zqxnick", "Zqxmarried", "zqx@home.example"])
    );
}

#[tokio::test]
async fn an_erased_persons_row_never_overwrites_whoever_has_their_number_now() {
    let company = Company::running().await;
    erased_leaver(&company).await;
    company
        .hr
        .create(
            "employees",
            json!({"employeeNumber": "007", "firstName": "Bo"}),
        )
        .await;
    for row in [THEIR_ROW, "007,Zqxfirst,,,,", "007,,,zqx@work.example,,"] {
        assert_passed_over(&company.hr, row).await;
    }
    assert_eq!(
        import(&company.hr, "007,Bo,Berg,bo@work.example,,").await["updated"],
        1
    );
    assert_passed_over(&company.hr, "007,Bo,Zqxlast,,,").await;
    company.settle().await;
    company.expect_no_trace().await;
}

#[tokio::test]
async fn an_erasure_that_is_done_again_after_a_restore_keeps_their_row_out() {
    let mut company = Company::reconciling(&[]).await;
    let person = leaver(&company).await;
    let backup = company.back_up(EMPLOYEE).await;
    erase(&company.hr, &person).await;
    wait_for_erasure(&company.hr, &person).await;
    company.restore(EMPLOYEE, &backup).await;
    company.wait_until_healed(EMPLOYEE).await;
    assert_passed_over(&company.hr, THEIR_ROW).await;
}

#[tokio::test]
async fn erasing_a_voided_hire_erases_their_candidate_and_keeps_their_row_out() {
    let company = Company::with_integration().await;
    let mut life = Life::apply(&company, MARK).await;
    life.hire(&company).await;
    life.start(&company).await;
    company
        .hr
        .act_with(&life.employee, "void", json!({"reason": MARK}))
        .await
        .ok();
    company.settle().await;
    let reports = async || {
        let headcount = company
            .hr
            .get("/api/reports/headcount?from=2019-12-01")
            .await
            .ok();
        (headcount, company.recruiter.get(&life.opening).await.ok())
    };
    let before = reports().await;

    let erased = erase(&company.hr, &life.employee).await;
    assert_eq!(
        json!([erased["voided"], erased["erased"]]),
        json!([true, true])
    );

    wait_for_erasure(&company.hr, &life.employee).await;
    assert_eq!(
        company.recruiter.get(&life.candidate).await.ok()["erased"],
        true
    );
    assert_passed_over(&company.hr, ",Zqxfirst,,zqx@work.example,,").await;

    company.settle().await;
    company.expect_no_trace().await;
    assert_eq!(reports().await, before);
    assert_eq!(company.hr.items("/api/employees").await.len(), 0);
    for part in ["history", "employments", "personal-data"] {
        company
            .hr
            .get(&format!("{}/{part}", life.employee))
            .await
            .ok();
    }
}
