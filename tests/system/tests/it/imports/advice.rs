//! What a refusal says first, and that following it gives the whole file.

use serde_json::{Value, json};
use system_tests::{Api, EMPLOYEE, text};

use crate::support::{
    company::Company,
    imports::{ASSET_IMPORT, STAFF_IMPORT, assert_notes, inventory, new_tenant, staff},
    system::new_system,
};

fn lines(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    let rows: Vec<_> = (1..=rows).map(row).collect();
    format!("{header}\n{}", rows.join("\n"))
}

async fn refusal(api: &Api, path: &str, file: &str) -> Value {
    let answer = api.upload(path, file).await;
    assert_eq!(answer.refusal(), (422, "invalid_rows"));
    answer.body
}

#[tokio::test]
async fn the_commonest_cause_comes_first_and_skipping_is_advised_only_where_it_misreads_nothing() {
    let system = new_system().await;
    let service = system.start(EMPLOYEE).await;
    let [hr] = new_tenant([&service]);
    let header = "Empl No,First,Email,Hire Date,Manager";
    let row = |number, email: &str, date: &str, manager: &str| {
        format!("{number},Ada,{email},{date},{manager}")
    };

    let dates = lines(header, 20, |number| match number {
        1 => row(number, "no address", "", ""),
        2..=5 => row(number, "", &format!("0{number}/01/2020"), ""),
        _ => row(number, "", "", ""),
    });
    let refused = refusal(&hr, STAFF_IMPORT, &dates).await;
    assert_eq!(
        refused["errors"][0]["remedies"],
        json!(["dateOrder=dmy", "dateOrder=mdy"]),
        "{refused:#}"
    );
    assert!(
        text(&refused["errors"][0]["message"]).contains("4 rows")
            && refused["skipIsSafe"].is_null()
    );
    let refused = refusal(&hr, &format!("{STAFF_IMPORT}?dateOrder=dmy"), &dates).await;
    assert!(refused["skipIsSafe"] == true && text(&refused["detail"]).contains("skipInvalid"));

    let mostly_bad = lines(header, 30, |number| {
        row(number, if number > 5 { "no address" } else { "" }, "", "")
    });
    let refused = refusal(&hr, STAFF_IMPORT, &mostly_bad).await;
    let [error] = &refused["errors"].as_array().unwrap()[..] else {
        panic!("{refused:#}")
    };
    assert_eq!(error["row"], 7);
    assert_eq!(error["count"], 25);
    assert_eq!(error["rows"][24], 31);
    assert_eq!(refused["errorCount"], 25);
    assert!(refused["skipIsSafe"].is_null() && !text(&refused["detail"]).contains("skipInvalid"));

    // The others would come in with no manager.
    let bad_manager = lines(header, 9, |number| {
        row(number, if number == 1 { "no address" } else { "" }, "", "1")
    });
    assert!(refusal(&hr, STAFF_IMPORT, &bad_manager).await["skipIsSafe"].is_null());
}

#[tokio::test]
async fn a_column_in_another_numbering_is_one_message_that_names_the_column_which_works() {
    let company = Company::running().await;
    let hr = &company.hr;
    let it = &company.it;

    let file = "Empl No,Name,Manager ID,Team Lead\n\
                201,Ada King,1,Board of Directors\n\
                202,Bo Lee,4,Ada King\n\
                203,Cy Orr,9,Bo Lee\n\
                204,Di Paz,9,Bo Lee\n\
                205,Ed Quo,3,Head Office";
    let refused = refusal(hr, STAFF_IMPORT, file).await;
    let [error] = &refused["errors"].as_array().unwrap()[..] else {
        panic!("{refused:#}")
    };
    let advice = "no `Manager ID` matches an employee, so the column may follow another numbering. \
         `Team Lead` does name them: give `map=manager:Team Lead`, and \
         `mapValue=manager:Head Office:`";
    assert!(
        text(&error["message"]).starts_with(advice) && error["count"] == 5,
        "{error:#}"
    );

    let report = hr
        .upload(
            &format!("{STAFF_IMPORT}?map=manager:Team Lead&mapValue=manager:Head Office:"),
            file,
        )
        .await
        .ok();
    assert_notes(&report["warnings"], &[(2, "is no employee")]);
    assert_eq!(staff(hr, "managerId").await, ["", "201", "202", "202", ""]);
    company.settle().await;

    let file = "Tag,Name,Category,Employee ID,Responsible person,Status\n\
                A-1,X1,Laptop,7001,Ada King,In use\n\
                A-2,X1,Laptop,7002,Bo Lee,In use\n\
                A-3,X1,Laptop,7003,Cy Orr,In use\n\
                A-4,X1,Laptop,,,Shelf B";
    let refused = refusal(it, ASSET_IMPORT, file).await;
    let remedy = |index: usize| text(&refused["errors"][index]["remedies"][0]);
    assert_eq!(remedy(0), "map=holder:Responsible person");
    assert_eq!(remedy(1), "mapValue=status:Shelf B:Available");

    it.upload(&format!("{ASSET_IMPORT}?{}&{}", remedy(0), remedy(1)), file)
        .await
        .ok();
    assert_eq!(
        inventory(hr, it, "status holderId").await,
        ["Assigned|201", "Assigned|202", "Assigned|203", "Available|"]
    );
}

/// The first option of each error that has one.
fn first_remedies(refused: &Value) -> Vec<&str> {
    let errors = refused["errors"].as_array().unwrap();
    let mut remedies = Vec::from_iter(
        errors
            .iter()
            .filter_map(|error| error["remedies"][0].as_str()),
    );
    remedies.sort_unstable();
    remedies.dedup();
    remedies
}

#[tokio::test]
async fn one_fault_in_every_row_hides_no_other_so_that_the_second_try_is_whole() {
    let company = Company::running().await;
    let hr = &company.hr;
    let it = &company.it;

    let file = "Empl No,Called,Hire Date,Manager ID,Team Lead\n\
                201,Ada,02/03/2020,1,\n\
                202,Bo,04/03/2020,4,201\n\
                203,Cy,05/03/2020,9,202";
    let refused = refusal(hr, STAFF_IMPORT, file).await;
    let remedies = first_remedies(&refused);
    assert_eq!(
        remedies,
        [
            "dateOrder=dmy",
            "map=firstName:Called",
            "map=manager:Team Lead"
        ],
        "{refused:#}"
    );

    hr.upload(&format!("{STAFF_IMPORT}?{}", remedies.join("&")), file)
        .await
        .ok();
    assert_eq!(staff(hr, "managerId").await, ["", "201", "202"]);
    company.settle().await;

    // Stored people need no name.
    let refused = refusal(
        hr,
        STAFF_IMPORT,
        "Empl No,Hire Date,Manager\n\
         202,04/03/2020,201\n\
         203,05/03/2020,Zoe",
    )
    .await;
    assert_eq!(
        first_remedies(&refused),
        ["dateOrder=dmy", "mapValue=manager:Zoe:"],
        "{refused:#}"
    );

    let file = "Tag,Sort,Name,Purchase Date,Employee ID,Responsible person\n\
                A-1,Laptop,X1,02/03/2020,7001,201\n\
                A-2,Laptop,X1,04/03/2020,7002,202\n\
                A-3,Laptop,X1,05/03/2020,7003,203";
    let all = [
        "dateOrder=dmy",
        "map=category:Sort",
        "map=holder:Responsible person",
    ];
    let refused = refusal(it, ASSET_IMPORT, file).await;
    assert_eq!(first_remedies(&refused), all, "{refused:#}");

    let refused = refusal(it, &format!("{ASSET_IMPORT}?dateOrder=dmy"), file).await;
    assert_eq!(first_remedies(&refused), all[1..], "{refused:#}");
    it.upload(&format!("{ASSET_IMPORT}?{}", all.join("&")), file)
        .await
        .ok();
    assert_eq!(inventory(hr, it, "holderId").await, ["201", "202", "203"]);

    let refused = refusal(
        it,
        ASSET_IMPORT,
        "Tag,Location,Purchase Date\nA-1,Attic,02/03/2020",
    )
    .await;
    assert_eq!(first_remedies(&refused), ["dateOrder=dmy"], "{refused:#}");
}
