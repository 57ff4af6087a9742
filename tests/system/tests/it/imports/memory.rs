//! An import's memory does not grow with its file. `scripts/check-memory` shows the same at the
//! limits, under a cap.

use serde_json::{Value, json};
use system_tests::{ASSET, EMPLOYEE, Replica};

use crate::support::{processes::staffctl, system::new_system};

/// Either file below would take over twice as much, if its rows or its records were all held at
/// once.
const MAX_GROWTH_IN_MEBIBYTES: f64 = 40.0;

struct Kind {
    service: usize,
    path: &'static str,

    /// The key, a field that a new record needs, and another one.
    header: &'static str,
}

const EMPLOYEES: Kind = Kind {
    service: EMPLOYEE,
    path: "/api/employees/import",
    header: "employeeNumber,firstName,jobTitle",
};
const ASSETS: Kind = Kind {
    service: ASSET,
    path: "/api/assets/import",
    header: "tag,name,category",
};

impl Kind {
    /// Each row has 50 custom fields with the longest names, and this text in each.
    fn wide_file(&self, rows: usize, text: &str) -> String {
        let names = Vec::from_iter((0..50).map(|field| format!("custom.{field:n<198}{field:02}")));
        let cells = [text; 50].join(",");
        let lines = Vec::from_iter((1..=rows).map(|row| format!("{row},Ada,Old,{cells}")));
        format!("{},{}\n{}", self.header, names.join(","), lines.join("\n"))
    }

    fn narrow_file(&self, rows: usize) -> String {
        let lines = Vec::from_iter((1..=rows).map(|row| format!("{row},Ada,New")));
        format!("{}\n{}", self.header, lines.join("\n"))
    }

    async fn import(&self, service: &Replica, query: &str, file: String) -> Value {
        service
            .upload(&format!("{}?{query}", self.path), file)
            .await
            .ok()
    }

    async fn assert_memory_is_bounded(&self) {
        let system = new_system().await;
        let service = system.start(self.service).await;

        self.import(&service, "", self.wide_file(1, "x")).await;
        let at_rest = service.peak_mebibytes();
        let assert_within = |step: &str| {
            let growth = service.peak_mebibytes() - at_rest;
            assert!(growth < MAX_GROWTH_IN_MEBIBYTES, "{step} took {growth} MiB");
        };

        assert_eq!(
            self.import(&service, "dryRun=true", self.wide_file(4000, "x"))
                .await["created"],
            3999
        );
        assert_within("a file of many cells");

        // The database copies one wide record, since importing them all would take far longer.
        self.import(&service, "", self.narrow_file(600)).await;
        self.import(&service, "", self.wide_file(1, &"x".repeat(2000)))
            .await;
        let table = if self.service == EMPLOYEE {
            "employees"
        } else {
            "assets"
        };
        let widen = format!(
            "UPDATE {table}
             SET custom_fields = (SELECT custom_fields FROM {table} ORDER BY id LIMIT 1)"
        );
        system.databases[self.service].execute(&widen).await;
        assert_eq!(
            self.import(&service, "", self.narrow_file(600)).await["unchanged"],
            599
        );
        assert_within("a narrow file over wide records");
    }
}

#[tokio::test]
async fn an_import_of_employees_holds_one_batch_at_a_time() {
    EMPLOYEES.assert_memory_is_bounded().await;
}

#[tokio::test]
async fn an_import_of_assets_holds_one_batch_at_a_time() {
    ASSETS.assert_memory_is_bounded().await;
}

#[tokio::test]
async fn errors_stop_at_ten_thousand_and_all_are_counted() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    // The first row's error is found in a later pass than all the others.
    let rows = Vec::from_iter((2..=3501).map(|row| format!("{row},Ada,,?{row},?{row},?{row}")));
    let file = format!(
        "employeeNumber,firstName,manager,neverStarted,onLeave,fixedTerm\n\
         1,Ada,Nobody\n\
         {}\n\
         0,Ada",
        rows.join("\n")
    );
    let summary = |answer: &Value| {
        let errors = answer["errors"].as_array().unwrap();
        json!([
            errors.len(),
            answer["errorCount"],
            errors[1]["row"],
            errors[9999]["row"]
        ])
    };

    let refused = hr.upload(EMPLOYEES.path, file.clone()).await;
    assert_eq!(refused.refusal(), (422, "invalid_rows"));
    assert_eq!(refused.headers["content-type"], "application/problem+json");
    assert_eq!(summary(&refused.body), json!([10_000, 10_501, 2, 3335]));
    let report = EMPLOYEES
        .import(&hr, "skipInvalid=true", file.clone())
        .await;
    assert_eq!(summary(&report), summary(&refused.body));
    assert_eq!(
        json!([report["created"], report["skipped"]]),
        json!([1, 3501])
    );

    std::fs::write(system.folder.path().join("staff.csv"), file).unwrap();
    let told = staffctl(&system, &["import", "employees", "staff.csv"]).await;
    assert!(
        told.code == 1 && told.out.contains("and 501 more"),
        "{}",
        told.err
    );
}

#[tokio::test]
async fn a_missing_column_is_one_error_and_hides_no_other() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let rows = Vec::from_iter((1..=10_001).map(|row| format!("{row},no")));
    let refused = hr
        .upload(
            EMPLOYEES.path,
            format!("employeeNumber,onLeave\n{}\n0,?", rows.join("\n")),
        )
        .await
        .body;
    let fields = Vec::from_iter(
        refused["errors"]
            .as_array()
            .unwrap()
            .iter()
            .map(|error| &error["field"]),
    );

    // No row has a first name, and the last has a second fault.
    assert_eq!(
        json!([fields, refused["errorCount"]]),
        json!([["firstName", "onLeave"], 10_003])
    );
}
