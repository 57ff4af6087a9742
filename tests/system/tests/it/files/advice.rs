//! What a refusal says first, and that following it gives the whole file.

use serde_json::{Value, json};
use system_tests::{Api, EMPLOYEE, text};

use super::{ASSETS, STAFF, assert_notes, inventory, new_tenant, staff};
use crate::company::{Company, system};

fn lines(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    (1..=rows).fold(header.to_owned(), |file, number| {
        format!("{file}\n{}", row(number))
    })
}

async fn refusal(api: &Api, path: &str, file: &str) -> Value {
    let answer = api.upload(path, file).await;
    assert_eq!(answer.refusal(), (422, "invalid_rows"));
    answer.body
}

#[tokio::test]
async fn the_commonest_cause_comes_first_and_skipping_is_advised_only_where_it_misreads_nothing() {
    let system = system().await;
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
    let refused = refusal(&hr, STAFF, &dates).await;
    assert_eq!(
        refused["errors"][0]["remedies"],
        json!(["dateOrder=dmy", "dateOrder=mdy"]),
        "{refused:#}"
    );
    assert!(
        text(&refused["errors"][0]["message"]).contains("4 rows")
            && refused["skipIsSafe"].is_null()
    );
    let refused = refusal(&hr, &format!("{STAFF}?dateOrder=dmy"), &dates).await;
    assert!(refused["skipIsSafe"] == true && text(&refused["detail"]).contains("skipInvalid"));

    let mostly_bad = lines(header, 30, |number| {
        row(number, if number > 5 { "no address" } else { "" }, "", "")
    });
    let refused = refusal(&hr, STAFF, &mostly_bad).await;
    let [error] = &refused["errors"].as_array().unwrap()[..] else {
        panic!("{refused:#}")
    };
    assert_eq!(
        [
            &error["row"],
            &error["count"],
            &error["rows"][24],
            &refused["errorCount"]
        ],
        [7, 25, 31, 25]
    );
    assert!(refused["skipIsSafe"].is_null() && !text(&refused["detail"]).contains("skipInvalid"));

    // The others would come in with no manager.
    let bad_manager = lines(header, 9, |number| {
        row(number, if number == 1 { "no address" } else { "" }, "", "1")
    });
    assert!(refusal(&hr, STAFF, &bad_manager).await["skipIsSafe"].is_null());
}

#[tokio::test]
async fn a_column_in_another_numbering_is_one_message_that_names_the_column_which_works() {
    let company = Company::open().await;
    let hr = &company.hr;
    let it = &company.it;
    let file = "Empl No,Name,Manager ID,Team Lead
201,Ada King,1,Board of Directors\n202,Bo Lee,4,Ada King\n203,Cy Orr,9,Bo Lee\n204,Di Paz,9,Bo Lee\n205,Ed Quo,3,Head Office";
    let refused = refusal(hr, STAFF, file).await;
    let [error] = &refused["errors"].as_array().unwrap()[..] else {
        panic!("{refused:#}")
    };
    let advice = "no `Manager ID` matches an employee, so the column may follow another numbering. \
                  `Team Lead` does name them: give `map=manager:Team Lead`, and `mapValue=manager:Head Office:`";
    assert!(
        text(&error["message"]).starts_with(advice) && error["count"] == 5,
        "{error:#}"
    );
    let report = hr
        .upload(
            &format!("{STAFF}?map=manager:Team Lead&mapValue=manager:Head Office:"),
            file,
        )
        .await
        .ok();
    assert_notes(&report["warnings"], &[(2, "is no employee")]);
    assert_eq!(staff(hr, "managerId").await, ["", "201", "202", "202", ""]);
    company.settle().await;

    let file = "Tag,Name,Category,Employee ID,Responsible person,Status
A-1,X1,Laptop,7001,Ada King,In use\nA-2,X1,Laptop,7002,Bo Lee,In use\nA-3,X1,Laptop,7003,Cy Orr,In use\nA-4,X1,Laptop,,,Shelf B";
    let refused = refusal(it, ASSETS, file).await;
    let remedy = |place: usize| text(&refused["errors"][place]["remedies"][0]);
    assert_eq!(
        [remedy(0), remedy(1)],
        [
            "map=holder:Responsible person",
            "mapValue=status:Shelf B:Available"
        ]
    );
    it.upload(&format!("{ASSETS}?{}&{}", remedy(0), remedy(1)), file)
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
    let company = Company::open().await;
    let hr = &company.hr;
    let it = &company.it;
    let file = "Empl No,Called,Hire Date,Manager ID,Team Lead
201,Ada,02/03/2020,1,\n202,Bo,04/03/2020,4,201\n203,Cy,05/03/2020,9,202";
    let refused = refusal(hr, STAFF, file).await;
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
    hr.upload(&format!("{STAFF}?{}", remedies.join("&")), file)
        .await
        .ok();
    assert_eq!(staff(hr, "managerId").await, ["", "201", "202"]);
    company.settle().await;

    // Stored people need no name.
    let refused = refusal(
        hr,
        STAFF,
        "Empl No,Hire Date,Manager\n202,04/03/2020,201\n203,05/03/2020,Zoe",
    )
    .await;
    assert_eq!(
        first_remedies(&refused),
        ["dateOrder=dmy", "mapValue=manager:Zoe:"],
        "{refused:#}"
    );

    let file = "Tag,Sort,Name,Purchase Date,Employee ID,Responsible person
A-1,Laptop,X1,02/03/2020,7001,201\nA-2,Laptop,X1,04/03/2020,7002,202\nA-3,Laptop,X1,05/03/2020,7003,203";
    let all = [
        "dateOrder=dmy",
        "map=category:Sort",
        "map=holder:Responsible person",
    ];
    let refused = refusal(it, ASSETS, file).await;
    assert_eq!(first_remedies(&refused), all, "{refused:#}");
    let refused = refusal(it, &format!("{ASSETS}?dateOrder=dmy"), file).await;
    assert_eq!(first_remedies(&refused), all[1..], "{refused:#}");
    it.upload(&format!("{ASSETS}?{}", all.join("&")), file)
        .await
        .ok();
    assert_eq!(inventory(hr, it, "holderId").await, ["201", "202", "203"]);

    let refused = refusal(
        it,
        ASSETS,
        "Tag,Location,Purchase Date\nA-1,Attic,02/03/2020",
    )
    .await;
    assert_eq!(first_remedies(&refused), ["dateOrder=dmy"], "{refused:#}");
}
