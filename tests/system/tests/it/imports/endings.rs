//! Rows that look like an ending, or like the end of one, and are not.

use serde_json::json;
use system_tests::{Api, EMPLOYEE};

use crate::support::{
    days::{days_ago, in_days},
    imports::{STAFF_IMPORT, assert_refused, assert_warned, find_record, new_tenant, staff},
    system::new_system,
};

const SYNC: &str = "/api/employees/import?sync=true";

/// A new tenant with one person at work.
async fn with_ada(service: &Api) -> (Api, String) {
    let [hr] = new_tenant([service]);
    hr.upload(
        STAFF_IMPORT,
        "Empl No,First,Last,Department,Hire Date\n1,Ada,King,Mill,2020-01-06\n",
    )
    .await
    .ok();
    let ada = find_record(&hr, "employees", "ada").await;
    (hr, ada)
}

#[tokio::test]
async fn an_old_contract_a_jobs_end_and_a_bad_row_terminate_nobody() {
    let system = new_system().await;
    let service = system.start(EMPLOYEE).await;

    let eve = in_days(9);
    let day = in_days(10);
    let dated = "Empl No,Department,Status,Effective Date";
    for file in [
        "Empl No,Contract End\n1,2021-06-30\n".to_owned(),
        "Empl No,First,End Date,Contract End\n\
         1,Ada,,2021-06-30\n\
         2,Bo,,2021-06-30\n"
            .to_owned(),
        format!(
            "{dated},Contract End\n\
             1,Mill,Active,2020-01-06,2021-06-30\n\
             1,Yard,Active,{day},2021-06-30\n"
        ),
        format!(
            "{dated},End Date\n\
             1,Mill,Active,2020-01-06,{eve}\n\
             1,Yard,Active,{day},9999-12-31\n"
        ),
        format!(
            "{dated},Email\n\
             1,Mill,Active,2020-01-06,\n\
             1,Mill,Terminated,{day},no address\n"
        ),
    ] {
        let (hr, _) = with_ada(&service).await;
        let report = hr
            .upload(&format!("{STAFF_IMPORT}?skipInvalid=true"), file.clone())
            .await
            .ok();
        assert!(
            report["warningCount"] != 0 || report["errorCount"] != 0,
            "{file}"
        );
        let employees = staff(&hr, "status lastDay").await;
        assert!(employees.iter().all(|person| person == "Active|"), "{file}");
    }
}

#[tokio::test]
async fn a_last_day_that_hr_has_set_is_not_put_off_by_weaker_evidence() {
    let system = new_system().await;
    let service = system.start(EMPLOYEE).await;

    let notice = in_days(5);
    let later = in_days(300);
    for header in ["Contract End", "End Date"] {
        let (hr, ada) = with_ada(&service).await;
        let file = format!("Empl No,{header}\n1,{later}\n");
        hr.upload(STAFF_IMPORT, file.clone()).await.ok();
        hr.act_with(&ada, "terminate", json!({"lastDay": notice}))
            .await
            .ok();
        assert_warned(hr.upload(STAFF_IMPORT, file).await, &[(2, "which is kept")]);

        let dated = format!("Empl No,Status,Effective Date\n1,Terminated,{later}\n");
        assert_warned(
            hr.upload(STAFF_IMPORT, dated).await,
            &[(2, "which is kept")],
        );
        assert_eq!(
            staff(&hr, "status lastDay").await,
            [format!("Offboarding|{notice}")]
        );
    }

    let (hr, ada) = with_ada(&service).await;
    hr.act_with(&ada, "terminate", json!({"lastDay": days_ago(50)}))
        .await
        .ok();
    hr.act_with(&ada, "rehire", json!({"startDate": days_ago(20)}))
        .await
        .ok();
    hr.act_with(&ada, "terminate", json!({"lastDay": in_days(0)}))
        .await
        .ok();
    hr.upload(
        SYNC,
        "Empl No,Hire Date,End Date,Status\n1,2020-01-06,,Inactive\n",
    )
    .await
    .ok();
    hr.upload(
        SYNC,
        format!(
            "Empl No,End Date,Status,Effective Date\n1,,Terminated,{}\n",
            in_days(0)
        ),
    )
    .await
    .ok();
    assert_eq!(staff(&hr, "status").await, ["Offboarding"]);
}

#[tokio::test]
async fn a_dated_file_that_comes_again_is_answered_the_same_way() {
    let system = new_system().await;
    let service = system.start(EMPLOYEE).await;

    let (hr, _) = with_ada(&service).await;
    let renamed = "Empl No,First,Last,Manager,Effective Date\n\
                   1,Ada,Byron,,2021-01-04\n\
                   2,Bo,Lee,Ada Byron,2021-01-04\n";
    hr.upload(STAFF_IMPORT, renamed).await.ok();
    assert_eq!(staff(&hr, "lastName managerId").await, ["Byron|", "Lee|1"]);

    let cycle = format!(
        "Empl No,Manager,End Date,Effective Date\n1,2,{},{}\n",
        in_days(30),
        days_ago(1)
    );
    assert_refused(
        hr.upload(STAFF_IMPORT, cycle).await,
        &[(2, "their own manager")],
    );

    hr.upload(
        STAFF_IMPORT,
        "Empl No,Department,Effective Date\n1,Yard,2024-01-01\n",
    )
    .await
    .ok();
    let before = staff(&hr, "department version lastDay").await;
    let outdated = "Empl No,Department,Effective Date\n1,Mill,2020-01-06\n";
    assert_warned(
        hr.upload(STAFF_IMPORT, outdated).await,
        &[(2, "a plan for a later day")],
    );
    assert_eq!(staff(&hr, "department version lastDay").await, before);

    let one_slip = "Empl No,First,Manager\n\
                    1,Ada,\n\
                    2,Bo,Ada Byron (1)\n\
                    3,Cy,Ada Byron (1)\n\
                    4,Di,Ada Byron (7)\n";
    assert_refused(
        hr.upload(STAFF_IMPORT, one_slip).await,
        &[(5, "`Ada Byron (7)` names nobody")],
    );
}
