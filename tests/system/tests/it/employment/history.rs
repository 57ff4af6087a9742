//! Who worked here on a past day, in which job and under whom, and the headcount of each month.

use serde_json::json;
use system_tests::{Api, EMPLOYEE, id};

use crate::support::{
    days::in_days,
    records::{create_person, create_plan, table},
    system::new_system,
};

struct People {
    top: String,
    boss: String,
    ada: String,
}

/// A manager who leaves and comes back, a report who moves, and someone who never came.
async fn history(hr: &Api) -> People {
    let top = create_person(hr, "Top", json!({"department": "Board"})).await;
    let boss = json!({
        "startDate": "2020-01-15",
        "department": "Sales",
        "jobTitle": "Lead",
        "managerId": id(&top),
    });
    let boss = create_person(hr, "Boss", boss).await;
    let ada = json!({
        "startDate": "2020-02-29",
        "department": "Sales",
        "jobTitle": "Junior",
        "managerId": id(&boss),
    });
    let ada = create_person(hr, "Ada", ada).await;
    create_plan(
        hr,
        &ada,
        "Update",
        "2020-04-01",
        json!({"jobTitle": "Senior", "department": "Légal"}),
    )
    .await;
    hr.act_with(&boss, "terminate", json!({"lastDay": "2020-04-30"}))
        .await
        .ok();
    hr.act_with(&boss, "rehire", json!({"startDate": "2020-06-01"}))
        .await
        .ok();

    let ghost = create_person(
        hr,
        "Ghost",
        json!({"startDate": "2020-01-01", "department": "Sales"}),
    )
    .await;
    hr.act_with(&ghost, "terminate", json!({"neverStarted": true}))
        .await
        .ok();
    People { top, boss, ada }
}

#[tokio::test]
async fn any_day_tells_who_worked_here_in_which_job_and_under_whom() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let People { top, boss, ada } = history(&hr).await;
    hr.patch(&ada, json!({"jobTitle": "Staff"})).await.ok();
    let chief = json!(["Top", null, null]);
    let lead = json!(["Boss", "Lead", id(&top)]);
    let as_ada = |title: &str, manager: &str| json!(["Ada", title, id(manager)]);
    for (day, expected) in [
        ("2020-01-14", json!([chief])),
        ("2020-01-15", json!([chief, lead])),
        ("2020-03-31", json!([chief, lead, as_ada("Junior", &boss)])),
        ("2020-04-01", json!([chief, lead, as_ada("Senior", &boss)])),
        ("2020-04-30", json!([chief, lead, as_ada("Senior", &boss)])),
        ("2020-05-01", json!([chief, as_ada("Senior", &top)])),
        ("2020-06-01", json!([chief, lead, as_ada("Senior", &top)])),
        (&in_days(1), json!([chief, lead, as_ada("Staff", &top)])),
    ] {
        let path = format!("/api/employees?asOf={day}");
        assert_eq!(
            table(&hr, &path, &["firstName", "jobTitle", "managerId"]).await,
            expected,
            "{day}"
        );
    }

    for (filter, names) in [
        (
            "asOf=2020-03-31&department=SALES".to_owned(),
            vec!["Boss", "Ada"],
        ),
        ("asOf=2020-04-01&department=LÉGAL".to_owned(), vec!["Ada"]),
        (
            format!("asOf=2020-04-30&managerId={}", id(&boss)),
            vec!["Ada"],
        ),
        (
            format!("asOf=2020-06-01&managerId={}&sort=name", id(&top)),
            vec!["Ada", "Boss"],
        ),
    ] {
        let first_names = hr
            .column(&format!("/api/employees?{filter}"), "firstName")
            .await;
        assert_eq!(first_names, names, "{filter}");
    }

    let employments = table(
        &hr,
        &format!("{boss}/employments"),
        &["employment", "startDate", "lastDay"],
    )
    .await;
    assert_eq!(
        employments,
        json!([[1, "2020-01-15", "2020-04-30"], [2, "2020-06-01", null]])
    );
    assert_eq!(hr.get("/api/employees?asOf=yesterday").await.status, 422);
}

#[tokio::test]
async fn a_correction_of_the_past_stops_at_a_later_plan_or_employment() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let ada = create_person(
        &hr,
        "Ada",
        json!({"startDate": "2020-01-01", "department": "A", "jobTitle": "Old"}),
    )
    .await;
    let boss = create_person(&hr, "Boss", json!({})).await;
    hr.act(&boss, "terminate").await.ok();
    create_plan(
        &hr,
        &ada,
        "Update",
        "2020-09-01",
        json!({"department": "C", "managerId": null}),
    )
    .await;
    create_plan(
        &hr,
        &ada,
        "Update",
        "2020-06-01",
        json!({"department": "B", "jobTitle": "Mid", "managerId": id(&boss)}),
    )
    .await;
    hr.act_with(&ada, "terminate", json!({"lastDay": "2020-12-31"}))
        .await
        .ok();
    hr.act_with(&ada, "rehire", json!({"startDate": "2021-03-01"}))
        .await
        .ok();
    create_plan(
        &hr,
        &ada,
        "Update",
        "2020-11-01",
        json!({"jobTitle": "Late"}),
    )
    .await;

    for (day, expected) in [
        ("2020-05-31", json!(["A", "Old", null])),
        ("2020-06-01", json!(["B", "Mid", id(&boss)])),
        ("2020-09-01", json!(["C", "Mid", null])),
        ("2020-12-31", json!(["C", "Late", null])),
        ("2021-03-01", json!(["C", "Mid", null])),
        (&in_days(0), json!(["C", "Mid", null])),
    ] {
        let path = format!("/api/employees?q=ada&asOf={day}");
        assert_eq!(
            table(&hr, &path, &["department", "jobTitle", "managerId"]).await[0],
            expected,
            "{day}"
        );
    }
    let report = "/api/reports/headcount?from=2020-05-01&to=2020-09-01&department=B";
    assert_eq!(hr.column(report, "headcount").await, [0, 1, 1, 1, 0]);
}

#[tokio::test]
async fn the_headcount_is_that_of_each_months_last_day() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    history(&hr).await;
    create_person(
        &hr.with("x-tenant-id", "2"),
        "Other",
        json!({"startDate": "2020-02-02", "department": "Sales"}),
    )
    .await;
    let report = "/api/reports/headcount?from=2020-01-01&to=2020-06-30";
    let expected = json!([
        ["2020-01-31", 2, 1, 0],
        ["2020-02-29", 3, 1, 0],
        ["2020-03-31", 3, 0, 0],
        ["2020-04-30", 3, 0, 1],
        ["2020-05-31", 2, 0, 0],
        ["2020-06-30", 3, 1, 0]
    ]);
    assert_eq!(
        table(&hr, report, &["date", "headcount", "joiners", "leavers"]).await,
        expected
    );

    for month in expected.as_array().unwrap() {
        let that_day = format!(
            "/api/employees?asOf={}&total=true",
            month[0].as_str().unwrap()
        );
        assert_eq!(hr.get(&that_day).await.ok()["total"], month[1]);
    }

    let headcounts = hr
        .column(&format!("{report}&department=sales"), "headcount")
        .await;
    assert_eq!(headcounts, [1, 2, 2, 1, 0, 1]);
    let headcounts = hr
        .column(&format!("{report}&department=légal"), "headcount")
        .await;
    assert_eq!(headcounts, [0, 0, 0, 1, 1, 1]);

    let headcounts = hr
        .column(
            "/api/reports/headcount?from=2099-03-01&department=légal",
            "headcount",
        )
        .await;
    assert_eq!(headcounts, [1; 12]);

    for period in ["", "from=2099-03-01"] {
        let items = hr.items(&format!("/api/reports/headcount?{period}")).await;
        assert_eq!(items.len(), 12);
    }

    for period in [
        "from=2021-01-01&to=2020-01-01",
        "from=1901-01-01&to=2020-01-01",
    ] {
        let answer = hr.get(&format!("/api/reports/headcount?{period}")).await;
        assert_eq!(answer.status, 422);
    }
}
