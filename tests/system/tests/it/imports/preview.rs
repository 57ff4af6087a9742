//! A dry run shows each change, and a long import shows its progress.

use serde_json::json;
use system_tests::{EMPLOYEE, id, text};
use test_support::wait_until;

use crate::support::{
    company::Company,
    imports::{ASSET_IMPORT, STAFF_IMPORT, find_record, staff, staff_file},
    processes::{run, staffctl},
    system::new_system,
};

#[tokio::test]
async fn a_dry_run_shows_each_change_and_staffctl_speaks_of_its_own_flags() {
    let company = Company::running().await;
    let hr = &company.hr;
    let it = &company.it;

    hr.upload(
        STAFF_IMPORT,
        "Empl No,First,Job Title,Manager\n\
         1,Ada,Chief,\n\
         2,Bo,Cook,1\n\
         3,Cy,Help,2",
    )
    .await
    .ok();
    let before = staff(hr, "version").await;
    let file = "Empl No,First,Job Title,End Date\n\
                1,Ada,Chief,\n\
                2,Bo,Chef,2024-01-31\n\
                4,Di,,";
    let report = hr
        .upload(&format!("{STAFF_IMPORT}?dryRun=true"), file)
        .await
        .ok();
    let bo = find_record(hr, "employees", "bo").await;
    let cy = find_record(hr, "employees", "cy").await;
    let changes = json!([
        {"row": 3, "id": id(&bo), "field": "jobTitle", "before": "Cook", "after": "Chef"},
        {"row": 3, "id": id(&bo), "field": "lastDay", "before": null, "after": "2024-01-31"},
        {"row": 3, "id": id(&bo), "field": "status", "before": "Active", "after": "Terminated"},
        {"row": null, "id": id(&cy), "field": "manager", "before": "2", "after": "1"},
    ]);
    assert_eq!(report["changes"], changes);
    assert_eq!(report["changeCount"], 4);

    company.settle().await;
    it.upload(ASSET_IMPORT, "Tag,Name,Category,Holder\nL-1,X1,Laptop,1")
        .await
        .ok();
    let report = it
        .upload(
            &format!("{ASSET_IMPORT}?dryRun=true"),
            "Tag,Holder,custom.Size\nL-1,3,14",
        )
        .await
        .ok();
    let changes = report["changes"].as_array().unwrap().iter();
    let changes: Vec<_> = changes
        .map(|change| json!([change["field"], change["before"], change["after"]]))
        .collect();
    assert_eq!(
        changes,
        [
            json!(["custom.Size", null, "14"]),
            json!(["holder", "1", "3"])
        ]
    );

    let import = async |file: &[u8], flags: &[&str]| {
        std::fs::write(company.folder.path().join("staff.csv"), file).unwrap();
        let finished = staffctl(
            &company,
            &[&["import", "employees", "staff.csv"], flags].concat(),
        )
        .await;
        (
            finished.code,
            finished
                .out
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" "),
        )
    };

    for (file, flags, code, words) in [
        (
            file.as_bytes(),
            &["--dry-run"][..],
            0,
            "ROW RECORD FIELD BEFORE AFTER 3 Bo (2) jobTitle Cook Chef",
        ),
        (b"Nr,Wer\n9,Ed", &[], 1, "`--map employeeNumber=HEADER`"),
        (
            b"Nr,Wer\n9,Ed",
            &[
                "--dry-run",
                "--map",
                "employeeNumber=Nr",
                "--default",
                "firstName=X",
            ],
            0,
            "1 created",
        ),
        (
            b"Empl No,First\n9,J\xfcrg",
            &[],
            1,
            "`--charset windows-1252`",
        ),
        (
            b"Empl No,DOH\n1,01/02/2020",
            &["--skip-invalid"],
            1,
            "`--date-order dmy` or `--date-order mdy`",
        ),
        (b"Empl No,DOH\n", &[], 0, "0 created"),
    ] {
        let (exit, out) = import(file, flags).await;
        assert!(exit == code && out.contains(words), "{exit}: {out}");
    }
    assert_eq!(staff(hr, "version").await, before);
}

#[tokio::test]
async fn a_long_import_counts_its_rows_and_its_lists_stop_at_a_thousand() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;
    let db = &system.databases[EMPLOYEE];

    db.execute(
        "CREATE TABLE go_on ();
         CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
         AS 'BEGIN
             WHILE NOT EXISTS (SELECT FROM go_on) LOOP
                 PERFORM pg_sleep(0.05);
             END LOOP;
             RETURN NULL;
         END';
         CREATE TRIGGER dawdle AFTER INSERT ON employees
         EXECUTE FUNCTION dawdle()",
    )
    .await;

    let file = system.folder.path().join("staff.csv");
    let log = system.folder.path().join("progress");
    std::fs::write(&file, staff_file(1100, "Cook")).unwrap();
    let mut command = system.command("staffctl");
    command
        .args(["import", "employees"])
        .arg(file)
        .stderr(std::fs::File::create(&log).unwrap());
    let watch = async {
        let look = async || std::fs::read_to_string(&log).unwrap();
        wait_until("a count of rows", look, |log| {
            log.contains("1,024 of 1,100 rows")
        })
        .await;
        assert_eq!(
            hr.with("x-tenant-id", "2").get(STAFF_IMPORT).await.ok()["rows"],
            0
        );
        db.execute("INSERT INTO go_on DEFAULT VALUES").await;
    };
    let (output, ()) = tokio::join!(run(command), watch);
    assert_eq!(output.code, 0);
    assert_eq!(
        hr.get(STAFF_IMPORT).await.ok(),
        json!({"correlationId": null, "rows": 0, "done": 0})
    );

    let with_status = |(index, line)| {
        format!(
            "{line},{}\n",
            if index == 0 {
                "status".to_owned()
            } else {
                format!("Odd {index}")
            }
        )
    };
    let file: String = staff_file(1100, "Chef")
        .lines()
        .enumerate()
        .map(with_status)
        .collect();
    let report = hr
        .upload(&format!("{STAFF_IMPORT}?dryRun=true"), file)
        .await
        .ok();
    for (list, count) in [("changes", "changeCount"), ("warnings", "warningCount")] {
        assert_eq!(report[list].as_array().unwrap().len(), 1000);
        assert_eq!(report[count], 1100);
    }
    assert_eq!(text(&report["warnings"][999]["column"]), "status");
    assert_eq!(report["ignoredColumns"], json!(["status"]));
}
