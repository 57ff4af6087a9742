//! A database that answers, and cannot store what it is given.

use system_tests::{EMPLOYEE, Person};
use test_support::wait_until;

use crate::support::{company::Company, tasks::wait_for_task};

const NO_SPACE: &str =
    "RAISE 'could not extend file: No space left on device' USING ERRCODE = 'disk_full'";

#[tokio::test]
async fn writes_that_the_database_refuses_are_logged_and_red_until_one_works() {
    let company = Company::reconciling(&[]).await;
    let hr = &company.hr;
    let db = &company.databases[EMPLOYEE];

    let no_rights =
        "RAISE 'permission denied for table employees' USING ERRCODE = 'insufficient_privilege'";
    for (fault, words) in [
        (NO_SPACE, "No space left on device"),
        (no_rights, "permission denied"),
    ] {
        db.execute(&format!(
            "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
             AS $$ BEGIN {fault}; END $$;
             CREATE TRIGGER refuse BEFORE INSERT ON employees
             EXECUTE FUNCTION refuse()"
        ))
        .await;
        assert!(hr.post("/api/employees", Person::body()).await.status >= 500);
        company.expect_red(words).await;
        assert!(hr.log().contains(words), "{}", hr.log());

        db.execute("DROP FUNCTION refuse CASCADE").await;
        hr.create("employees", Person::body()).await;
        company.expect_green_and_agreement().await;
    }
}

/// The chaos run fills a real disk, which needs the right to mount one.
#[tokio::test]
async fn a_full_disk_shows_although_nobody_writes() {
    let mut company = Company::reconciling(&[]).await;
    wait_for_task(&company.hr, "storage", "Working").await;
    let replace = async |company: &Company, body: &str| {
        let probe =
            "CREATE OR REPLACE FUNCTION outbox_probe_storage() RETURNS void LANGUAGE plpgsql";
        company.databases[EMPLOYEE]
            .execute(&format!("{probe} AS $$ BEGIN {body}; END $$"))
            .await;
    };
    let spilled = "SELECT temp_bytes
                   FROM pg_stat_database
                   WHERE datname = current_database()";
    let look = async || company.databases[EMPLOYEE].column::<i64>(spilled).await[0];
    wait_until("the probe to write a file", look, |bytes| *bytes > 100_000).await;

    replace(&company, NO_SPACE).await;
    company.expect_red("No space left on device").await;
    company.hr.wait_for_health("ready", 503).await;
    assert_eq!(company.hr.metric("database_up").await, Some(0.0));
    assert!(company.hr.log().contains("No space left on device"));

    replace(&company, "NULL").await;
    company.hr.wait_for_health("ready", 200).await;
    company.expect_green_and_agreement().await;
}
