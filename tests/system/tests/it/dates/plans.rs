use serde_json::{Value, json};
use system_tests::{EMPLOYEE, text};

use super::{fields, person, plan, table};
use crate::{
    company::{Company, accepted, id, in_days, staged, system},
    scheduler::{AHEAD, BEHIND, days_behind_and_ahead},
};

#[tokio::test]
async fn plans_apply_on_their_day_once_and_in_order_or_fail_visibly() {
    let [behind, ahead] = days_behind_and_ahead().await;
    let mut system = system().await;
    let hr = system.set("TIME_ZONE", BEHIND).start(EMPLOYEE).await;
    let boss = person(&hr, "Boss", json!({})).await;
    let ada = person(&hr, "Ada", json!({"jobTitle": "Junior"})).await;
    let leaver = person(&hr, "Leaver", json!({})).await;
    let lin = person(&hr, "Lin", json!({})).await;
    let starter = person(&hr, "Starter", json!({"startDate": ahead})).await;
    plan(
        &hr,
        &ada,
        "Update",
        ahead,
        json!({"jobTitle": "Senior", "managerId": id(&boss)}),
    )
    .await;
    plan(&hr, &starter, "StartLeave", ahead, Value::Null).await;
    plan(
        &hr,
        &ada,
        "Update",
        in_days(30),
        json!({"jobTitle": "Staff"}),
    )
    .await;
    let cancelled = plan(&hr, &lin, "Update", ahead, json!({"jobTitle": "Never"})).await;
    hr.act_with(&cancelled, "cancel", json!({"reason": "It is off"}))
        .await
        .ok();
    assert_eq!(
        hr.act(&cancelled, "cancel").await.refusal(),
        (409, "illegal_transition")
    );
    let too_late = plan(&hr, &leaver, "Update", ahead, json!({"jobTitle": "Gone"})).await;
    hr.act_with(&leaver, "terminate", json!({"lastDay": behind}))
        .await
        .ok();
    let clash = plan(
        &hr,
        &lin,
        "Update",
        ahead,
        json!({"email": "taken@example.com", "jobTitle": "Half"}),
    )
    .await;
    hr.patch(&boss, json!({"email": "taken@example.com"}))
        .await
        .ok();
    plan(&hr, &lin, "EndLeave", ahead, Value::Null).await;
    assert_eq!(
        fields(&hr, &ada, &["jobTitle", "version"]).await,
        json!(["Junior", 1])
    );
    assert_eq!(
        hr.items(&format!("/api/plans?status=Planned&until={ahead}"))
            .await
            .len(),
        5
    );
    drop(hr);

    system.set("TIME_ZONE", AHEAD);
    let other = system.spawn_another(EMPLOYEE).ready().await;
    let hr = system.start(EMPLOYEE).await;
    hr.wait_for(
        &format!("/api/plans?status=Planned&until={ahead}&total=true"),
        "/total",
        0,
    )
    .await;
    let statuses = [
        "Applied",
        "Applied",
        "Planned",
        "Cancelled",
        "Cancelled",
        "Failed",
        "Failed",
    ];
    assert_eq!(hr.column("/api/plans", "status").await, statuses);
    assert_eq!(
        fields(&hr, &ada, &["jobTitle", "managerId", "version"]).await,
        json!(["Senior", id(&boss), 2])
    );
    assert_eq!(
        fields(&hr, &starter, &["status", "onLeave"]).await,
        json!(["OnLeave", true])
    );
    assert_eq!(
        fields(&hr, &lin, &["jobTitle", "version"]).await,
        json!([null, 1])
    );
    for (failed, cause) in [(too_late, "employment ended"), (clash, "email")] {
        let failed = hr.get(&failed).await.ok();
        assert!(text(&failed["reason"]).contains(cause), "{failed}");
    }
    assert_eq!(
        staged(&system, EMPLOYEE, "event_type = 'EmployeeLeaveStarted'")
            .await
            .len(),
        1
    );
    let failures =
        async |api: &system_tests::Api| api.metric("plans_failed_total").await.unwrap_or(0.0);
    test_support::wait_for(2.0, async || failures(&hr).await + failures(&other).await).await;
    let then = table(
        &hr,
        &format!("/api/employees?asOf={behind}&q=ada"),
        &["jobTitle", "managerId"],
    )
    .await;
    assert_eq!(then, json!([["Junior", null]]));
}

#[tokio::test]
async fn a_manager_and_their_report_change_places_on_one_day() {
    let [_, ahead] = days_behind_and_ahead().await;
    let mut system = system().await;
    let hr = system.set("TIME_ZONE", BEHIND).start(EMPLOYEE).await;
    let boss = person(&hr, "Boss", json!({})).await;
    let ada = person(&hr, "Ada", json!({"managerId": id(&boss)})).await;
    plan(&hr, &boss, "Update", ahead, json!({"managerId": id(&ada)})).await;
    plan(&hr, &ada, "Update", ahead, json!({"managerId": null})).await;
    drop(hr);

    let hr = system.set("TIME_ZONE", AHEAD).start(EMPLOYEE).await;
    hr.wait_for("/api/plans?status=Planned&total=true", "/total", 0)
        .await;
    assert_eq!(
        json!(hr.column("/api/employees", "managerId").await),
        json!([id(&ada), null])
    );
}

#[tokio::test]
async fn a_plan_that_makes_no_sense_is_refused_and_leaves_nothing() {
    let system = system().await;
    let hr = system.start(EMPLOYEE).await;
    let ada = person(&hr, "Ada", json!({})).await;
    let later = in_days(9);
    for (body, refusal) in [
        (
            json!({"action": "Update", "effectiveOn": later, "changes": {}}),
            422,
        ),
        (
            json!({"action": "StartLeave", "effectiveOn": later, "changes": {"jobTitle": "X"}}),
            422,
        ),
        (
            json!({"action": "Update", "effectiveOn": later, "changes": {"managerId": id(&ada)}}),
            422,
        ),
        (
            json!({"action": "Update", "effectiveOn": later, "changes": {"email": "no address"}}),
            422,
        ),
        (
            json!({"action": "EndLeave", "effectiveOn": "2020-01-01"}),
            409,
        ),
    ] {
        assert_eq!(
            hr.act_with(&ada, "plans", body.clone()).await.status,
            refusal,
            "{body}"
        );
    }
    hr.act(&ada, "terminate").await.ok();
    let answer = hr
        .act_with(
            &ada,
            "plans",
            json!({"action": "StartLeave", "effectiveOn": later}),
        )
        .await;
    assert_eq!(answer.refusal(), (409, "employee_terminated"));
    assert_eq!(system.databases[EMPLOYEE].count("plans").await, 0);
}

#[tokio::test]
async fn a_deferred_move_and_a_fixed_term_begin_on_their_day() {
    let [behind, ahead] = days_behind_and_ahead().await;
    let mut system = system().await;
    system.set("TIME_ZONE", BEHIND);
    let mut company = Company::on(system).await;
    let mut movers = Vec::new();
    for name in ["stays", "rescinded", "leaves"] {
        let email = format!("{name}@example.com");
        let details = json!({"email": email, "jobTitle": "Clerk", "startDate": "2020-01-06"});
        let employee = person(&company.hr, "Grace", details).await;
        let application = accepted(&company.recruiter, &email, &ahead.to_string()).await;
        company
            .recruiter
            .act_with(&application, "hire", json!({"deferMove": true}))
            .await
            .ok();
        company
            .recruiter
            .wait_for(&application, "/employeeId", id(&employee))
            .await;
        assert_eq!(company.hr.get(&employee).await.ok()["jobTitle"], "Clerk");
        movers.push((employee, application));
    }
    company.recruiter.act(&movers[1].1, "rescind").await.ok();
    company
        .hr
        .act_with(
            &movers[2].0,
            "terminate",
            json!({"lastDay": behind - chrono::Days::new(5)}),
        )
        .await
        .ok();
    let temp = person(&company.hr, "Temp", json!({"startDate": ahead})).await;
    let term = json!({"lastDay": in_days(60), "fixedTerm": true});
    assert_eq!(
        company.hr.act_with(&temp, "terminate", term).await.ok()["status"],
        "Onboarding"
    );
    let longer = company
        .hr
        .act_with(&temp, "terminate", json!({"lastDay": in_days(90)}))
        .await
        .ok();
    assert_eq!(
        super::pick(&longer, &["status", "lastDay"]),
        json!(["Onboarding", in_days(90)])
    );
    company.settle().await;
    assert_eq!(company.requests(&temp).await, ["Laptop Pending"]);

    company.hr.end("TERM").await;
    company.hr = company.system.set("TIME_ZONE", AHEAD).start(EMPLOYEE).await;
    company
        .hr
        .wait_for("/api/plans?status=Planned&total=true", "/total", 0)
        .await;
    company.hr.wait_for(&temp, "/status", "Offboarding").await;
    company.settle().await;
    let expected = json!([
        ["Engineer", "Active", 1, "2020-01-06"],
        ["Clerk", "Active", 1, "2020-01-06"],
        ["Clerk", "Terminated", 1, "2020-01-06"],
        [null, "Offboarding", 1, ahead]
    ]);
    assert_eq!(
        table(
            &company.hr,
            "/api/employees",
            &["jobTitle", "status", "employment", "startDate"]
        )
        .await,
        expected
    );
    assert_eq!(
        company.hr.column("/api/plans", "status").await,
        ["Applied", "Cancelled", "Cancelled"]
    );
    assert_eq!(company.requests(&temp).await, ["Laptop Pending"]);
    assert!(company.requests(&movers[2].0).await.is_empty());
}
