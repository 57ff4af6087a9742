//! Rows that bear on each other, and are so far apart that an import holds them at different times.

use serde_json::json;
use system_tests::{ASSET, EMPLOYEE};

use crate::support::{
    imports::{ASSET_IMPORT, STAFF_IMPORT, assert_notes},
    system::new_system,
};

/// More rows than a batch has. They are numbered from 5000.
fn filler(rest_of_row: &str) -> String {
    Vec::from_iter((5000..6100).map(|number| format!("{number},{rest_of_row}"))).join("\n")
}

#[tokio::test]
async fn employees_are_matched_and_placed_across_batches() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let header = "employeeNumber,firstName,email,manager,lastDay";
    hr.upload(
        STAFF_IMPORT,
        format!("{header}\n1,Top,,,\n2,Lead,,1,\n3,Junior,,2,\n004,Mover,,1,"),
    )
    .await
    .ok();
    let early = "10,Ann,ann@example.com,11,\n12,Cy,,13,\n004,Mover,,11,";
    let late = "11,Bo,,2,\n\
                13,Di,,12,\n\
                14,Ed,ann@example.com,,\n\
                2,Lead,,,2025-01-31\n\
                4,Flo,,,";
    let file = format!("{header}\n{early}\n{}\n{late}", filler("Ada,,,"));

    let preview = hr
        .upload(
            &format!("{STAFF_IMPORT}?skipInvalid=true&dryRun=true"),
            file.clone(),
        )
        .await
        .ok();
    assert_notes(
        &preview["errors"],
        &[
            (3, "their own manager"),
            (1106, "their own manager"),
            (1107, "also in row 2"),
        ],
    );
    assert_notes(
        &preview["warnings"],
        &[(1105, "who has left"), (1109, "the number of Mover (004)")],
    );

    let moves = preview["changes"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|change| change["field"] == "manager");
    let moves = Vec::from_iter(
        moves.map(|change| json!([change["row"], change["before"], change["after"]])),
    );
    assert_eq!(json!(moves), json!([[4, "1", "11"], [null, "2", "1"]]));

    let report = hr
        .upload(&format!("{STAFF_IMPORT}?skipInvalid=true"), file)
        .await
        .ok();
    assert_eq!(
        json!([report["created"], report["updated"], report["skipped"]]),
        json!([1103, 2, 3])
    );

    let chart = "SELECT e.first_name || ' under ' || m.first_name
                 FROM employees e
                 JOIN employees m ON m.id = e.manager_id
                 ORDER BY 1";
    assert_eq!(
        system.databases[EMPLOYEE].column::<String>(chart).await,
        [
            "Ann under Bo",
            "Bo under Top",
            "Junior under Top",
            "Lead under Top",
            "Mover under Bo"
        ]
    );
}

#[tokio::test]
async fn a_repeated_tag_and_a_twin_are_found_across_batches() {
    let system = new_system().await;
    let it = system.start(ASSET).await;

    let file = format!(
        "tag,name,category,serial\n\
         A,Thing,Phone,S1\n\
         {}\n\
         a,Thing,Phone,\n\
         B,Thing,Phone,s1",
        filler("Thing,Phone,")
    );
    let report = it
        .upload(
            &format!("{ASSET_IMPORT}?skipInvalid=true&dryRun=true"),
            file,
        )
        .await
        .ok();
    assert_notes(&report["errors"], &[(1103, "also in row 2")]);
    assert_notes(&report["warnings"], &[(1104, "also that of `A`")]);
}
