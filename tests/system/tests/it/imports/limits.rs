//! Files that are very wide, and many at once.

use futures_util::future::join_all;
use system_tests::{EMPLOYEE, text};
use test_support::{wait_for, wait_until};

use crate::support::{
    database::SLEEPERS,
    imports::{STAFF_IMPORT, staff_file},
    processes::staffctl,
    system::new_system,
};

#[tokio::test]
async fn a_spreadsheets_empty_columns_import_and_anything_wider_is_refused_by_name() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;
    let padded: String = staff_file(50, "Engineer")
        .lines()
        .map(|line| format!("{line}{}\r\n", ",".repeat(16_381)))
        .collect();
    assert_eq!(hr.upload(STAFF_IMPORT, padded).await.ok()["created"], 50);

    let refused = hr
        .upload(
            STAFF_IMPORT,
            format!("firstName,email{}\nAda,x", "-".repeat(100_000)),
        )
        .await;
    assert_eq!(text(&refused.body["errors"][0]["column"]).len(), 100);

    let commas = ",".repeat(20 << 20);
    for (file, cause) in [
        (
            format!("email{commas}"),
            "row 1 is over the limit of 16,384 columns",
        ),
        (
            format!("email\n{commas}"),
            "row 2 is over the limit of 16,384 columns",
        ),
        (
            format!("{}\na@example.com", "email,".repeat(16_000)),
            "20 columns under one header",
        ),
    ] {
        let answer = hr.upload(STAFF_IMPORT, file).await;
        assert!(
            answer.refusal() == (413, "too_large") && text(&answer.body["detail"]).contains(cause),
            "{}",
            answer.body
        );
    }
}

#[tokio::test]
async fn a_tenants_imports_take_turns_and_leave_a_slot_to_others() {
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
         FOR EACH ROW WHEN (NEW.tenant_id = 1)
         EXECUTE FUNCTION dawdle()",
    )
    .await;
    std::fs::write(
        system.folder.path().join("staff.csv"),
        staff_file(3, "Engineer"),
    )
    .unwrap();

    let meanwhile = async {
        wait_for(1, async || db.count(SLEEPERS).await).await;
        let refused = async {
            let in_a_slot = "pg_stat_activity
                             WHERE datname = current_database()
                                 AND wait_event = 'advisory'
                                 AND query LIKE '%hashtext%'";
            let uploads = (0..12).map(|_| hr.upload(STAFF_IMPORT, staff_file(3, "Analyst")));
            let answers = tokio::select! {
                answers = join_all(uploads) => answers,
                () = wait_for(1, async || db.count(in_a_slot).await) => {
                    panic!("a second import of the tenant took a slot")
                }
            };
            for answer in answers {
                assert_eq!(answer.refusal(), (503, "busy"));
                assert!(answer.headers.contains_key("retry-after"));
            }

            let turned_away = async || {
                text(&hr.get("/metrics").await.ok()).contains(r#"/import",status="503"} 13"#)
            };
            wait_for(true, turned_away).await;
            hr.with("x-tenant-id", "2")
                .upload(STAFF_IMPORT, staff_file(3, "Engineer"))
                .await
                .ok();
            db.execute("INSERT INTO go_on DEFAULT VALUES").await;
        };
        let ((), output) = tokio::join!(
            refused,
            staffctl(&system, &["import", "employees", "staff.csv"])
        );
        output
    };
    let (first, patient) = tokio::join!(
        hr.upload(STAFF_IMPORT, staff_file(3, "Engineer")),
        meanwhile
    );
    assert_eq!(first.ok()["created"], 3);
    assert!(
        patient.code == 0 && patient.out.contains("3 unchanged"),
        "{}{}",
        patient.out,
        patient.err
    );
}

/// The statistics say that a new tenant has no rows, so reading all of them for each manager would
/// look free.
#[tokio::test]
async fn a_new_tenants_managers_are_checked_by_their_ids() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;
    let db = &system.databases[EMPLOYEE];

    let team = |size: usize| {
        let reports = (2..=size).map(|n| format!("{n},Ada,1,2020-01-06\n"));
        format!(
            "Employee ID,First Name,Manager ID,Hire Date\n\
             1,Bo,,2020-01-06\n\
             {}",
            reports.collect::<String>()
        )
    };
    hr.upload(STAFF_IMPORT, team(3001)).await.ok();
    db.execute("ANALYZE employees").await;
    hr.with("x-tenant-id", "2")
        .upload(STAFF_IMPORT, team(501))
        .await
        .ok();

    // A connection reports its counts when it closes.
    drop(hr);
    let by_id = "SELECT sum(idx_scan)::bigint
                 FROM pg_stat_user_indexes
                 WHERE indexrelname IN ('employees_pkey', 'ix_employees_tenant')";
    wait_until(
        "a lookup by id for each report",
        async || db.column::<i64>(by_id).await[0],
        |scans| *scans >= 3500,
    )
    .await;
}
