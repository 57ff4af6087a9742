//! Records that the first format stored answer the questions that it could not be asked.

use chrono::{Days, NaiveDate};
use serde_json::{Value, json};
use system_tests::{Api, text};

use crate::{
    installation::Installation,
    stories::{FAR_OFF, TENANTS},
};

/// `today` is the day on which the records were made.
pub async fn faults(installation: &Installation, today: NaiveDate) -> Vec<String> {
    let [hr, recruiter, it] = &installation.apis(TENANTS[1]);
    let mut faults = Vec::new();
    let mut expect = async |api: &Api, path: &str, field: &str, expected: Value| {
        let found = json!(api.column(path, field).await);
        faults.extend(
            (found != expected).then(|| format!("{field} of {path} is {found}, not {expected}")),
        );
    };
    let yesterday = today - Days::new(1);
    expect(
        hr,
        "/api/employees?q=lucja o'neill&department=r%26d",
        "jobTitle",
        json!(["=Head"]),
    )
    .await;
    expect(
        hr,
        &format!("/api/employees?q=lucja&asOf={yesterday}"),
        "jobTitle",
        json!(["Founder"]),
    )
    .await;
    expect(
        hr,
        "/api/employees?q=lucja&asOf=2011-02-02",
        "id",
        json!([]),
    )
    .await;
    expect(
        hr,
        "/api/employees?status=OnLeave",
        "onLeave",
        json!([true]),
    )
    .await;
    expect(
        hr,
        "/api/employees?status=Offboarding",
        "onLeave",
        json!([true, false]),
    )
    .await;
    expect(
        hr,
        "/api/reports/headcount?from=2019-12-01&to=2020-01-31",
        "joiners",
        json!([0, 4]),
    )
    .await;
    expect(it, "/api/assets?q=lucja", "tag", json!(["007"])).await;

    let staff = hr.items(&format!("/api/employees?asOf={today}")).await;
    let employments = |is_meant: &dyn Fn(&Value) -> bool| {
        let meant = staff
            .iter()
            .find(|employee| is_meant(employee))
            .expect("someone who is employed today");
        format!("/api/employees/{}/employments", text(&meant["id"]))
    };
    let rehired = employments(&|employee| employee["employment"] == 2);
    expect(hr, &rehired, "startDate", json!(["2020-01-06", today])).await;
    expect(hr, &rehired, "lastDay", json!([today, null])).await;
    let came_early = employments(&|employee| employee["startDate"] == FAR_OFF);
    expect(hr, &came_early, "startDate", json!([today])).await;
    let report = recruiter.get("/api/reports/hiring").await.ok();
    faults.extend(
        (!report["medianDaysToHire"].is_number()).then(|| format!("the hiring report is {report}")),
    );
    faults
}
