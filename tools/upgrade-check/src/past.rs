//! Records that the first format stored answer the questions that it could not be asked.

use chrono::{Days, NaiveDate};
use serde_json::{Value, json};
use system_tests::{Api, text};

use crate::{
    installation::Installation,
    scenarios::{FAR_FUTURE, TENANTS},
};

/// `today` is the day on which the records were made.
pub async fn faults(installation: &Installation, today: NaiveDate) -> Vec<String> {
    let [hr, recruiter, it] = &installation.apis(TENANTS[1]);
    let yesterday = today - Days::new(1);
    let mut faults = Vec::new();
    let mut expect = async |api: &Api, path: &str, field: &str, expected: Value| {
        let found = json!(api.column(path, field).await);
        if found != expected {
            faults.push(format!("{field} of {path} is {found}, not {expected}"));
        }
    };

    let search = "/api/employees?q=lucja o'neill&department=r%26d";
    let search_yesterday = format!("/api/employees?q=lucja&asOf={yesterday}");
    let search_before_start = "/api/employees?q=lucja&asOf=2011-02-02";
    expect(hr, search, "jobTitle", json!(["=Head"])).await;
    expect(hr, &search_yesterday, "jobTitle", json!(["Founder"])).await;
    expect(hr, search_before_start, "id", json!([])).await;

    let on_leave = "/api/employees?status=OnLeave";
    let offboarding = "/api/employees?status=Offboarding";
    let headcount = "/api/reports/headcount?from=2019-12-01&to=2020-01-31";
    expect(hr, on_leave, "onLeave", json!([true])).await;
    expect(hr, offboarding, "onLeave", json!([true, false])).await;
    expect(hr, headcount, "joiners", json!([0, 4])).await;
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
    let came_early = employments(&|employee| employee["startDate"] == FAR_FUTURE);
    expect(hr, &came_early, "startDate", json!([today])).await;
    let report = recruiter.get("/api/reports/hiring").await.ok();
    if !report["medianDaysToHire"].is_number() {
        faults.push(format!("the hiring report is {report}"));
    }
    faults
}
