//! Planned changes apply on their day, once and in order, or fail where HR can see it.

use serde_json::{Value, json};
use system_tests::{Api, EMPLOYEE, accepted, id, text};
use test_support::wait_for;

use crate::support::{
    company::Company,
    days::{ZONE_AHEAD, ZONE_BEHIND, ZoneDays, days_behind_and_ahead, in_days},
    events::staged_events,
    records::{create_person, create_plan, fields, pick, table},
    system::new_system,
};

#[tokio::test]
async fn plans_apply_on_their_day_once_and_in_order_or_fail_visibly() {
    let ZoneDays { behind, ahead } = days_behind_and_ahead().await;
    let mut system = new_system().await;
    let hr = system.set("TIME_ZONE", ZONE_BEHIND).start(EMPLOYEE).await;
    let boss = create_person(&hr, "Boss", json!({})).await;
    let ada = create_person(&hr, "Ada", json!({"jobTitle": "Junior"})).await;
    let leaver = create_person(&hr, "Leaver", json!({})).await;
    let lin = create_person(&hr, "Lin", json!({})).await;
    let starter = create_person(&hr, "Starter", json!({"startDate": ahead})).await;
    create_plan(
        &hr,
        &ada,
        "Update",
        ahead,
        json!({"jobTitle": "Senior", "managerId": id(&boss)}),
    )
    .await;
    create_plan(&hr, &starter, "StartLeave", ahead, Value::Null).await;
    create_plan(
        &hr,
        &ada,
        "Update",
        in_days(30),
        json!({"jobTitle": "Staff"}),
    )
    .await;

    let cancelled = create_plan(&hr, &lin, "Update", ahead, json!({"jobTitle": "Never"})).await;
    hr.act_with(&cancelled, "cancel", json!({"reason": "It is off"}))
        .await
        .ok();
    assert_eq!(
        hr.act(&cancelled, "cancel").await.refusal(),
        (409, "illegal_transition")
    );

    let too_late = create_plan(&hr, &leaver, "Update", ahead, json!({"jobTitle": "Gone"})).await;
    hr.act_with(&leaver, "terminate", json!({"lastDay": behind}))
        .await
        .ok();
    let clash = create_plan(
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
    create_plan(&hr, &lin, "EndLeave", ahead, Value::Null).await;
    assert_eq!(
        fields(&hr, &ada, &["jobTitle", "version"]).await,
        json!(["Junior", 1])
    );

    let items = hr
        .items(&format!("/api/plans?status=Planned&until={ahead}"))
        .await;
    assert_eq!(items.len(), 5);
    drop(hr);

    system.set("TIME_ZONE", ZONE_AHEAD);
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
    let events = staged_events(&system, EMPLOYEE, "event_type = 'EmployeeLeaveStarted'").await;
    assert_eq!(events.len(), 1);

    let failures = async |api: &Api| api.metric("plans_failed_total").await.unwrap_or(0.0);
    wait_for(2.0, async || failures(&hr).await + failures(&other).await).await;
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
    let ahead = days_behind_and_ahead().await.ahead;
    let mut system = new_system().await;
    let hr = system.set("TIME_ZONE", ZONE_BEHIND).start(EMPLOYEE).await;
    let boss = create_person(&hr, "Boss", json!({})).await;
    let ada = create_person(&hr, "Ada", json!({"managerId": id(&boss)})).await;
    create_plan(&hr, &boss, "Update", ahead, json!({"managerId": id(&ada)})).await;
    create_plan(&hr, &ada, "Update", ahead, json!({"managerId": null})).await;
    drop(hr);

    let hr = system.set("TIME_ZONE", ZONE_AHEAD).start(EMPLOYEE).await;
    hr.wait_for("/api/plans?status=Planned&total=true", "/total", 0)
        .await;
    assert_eq!(
        json!(hr.column("/api/employees", "managerId").await),
        json!([id(&ada), null])
    );
}

#[tokio::test]
async fn a_plan_that_makes_no_sense_is_refused_and_leaves_nothing() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let ada = create_person(&hr, "Ada", json!({})).await;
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
            json!({
                "action": "Update",
                "effectiveOn": later,
                "changes": {"managerId": id(&ada)},
            }),
            422,
        ),
        (
            json!({
                "action": "Update",
                "effectiveOn": later,
                "changes": {"email": "no address"},
            }),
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

/// An employee who is hired for another job.
struct Mover {
    employee: String,
    application: String,
}

#[tokio::test]
async fn a_deferred_move_and_a_fixed_term_begin_on_their_day() {
    let ZoneDays { behind, ahead } = days_behind_and_ahead().await;
    let mut system = new_system().await;
    system.set("TIME_ZONE", ZONE_BEHIND);
    let mut company = Company::running_on(system).await;
    let mut movers = Vec::new();
    for name in ["stays", "rescinded", "leaves"] {
        let email = format!("{name}@example.com");
        let details = json!({"email": email, "jobTitle": "Clerk", "startDate": "2020-01-06"});
        let employee = create_person(&company.hr, "Grace", details).await;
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

        movers.push(Mover {
            employee,
            application,
        });
    }

    let rescinded = &movers[1];
    let leaver = &movers[2];
    company
        .recruiter
        .act(&rescinded.application, "rescind")
        .await
        .ok();
    company
        .hr
        .act_with(
            &leaver.employee,
            "terminate",
            json!({"lastDay": behind - chrono::Days::new(5)}),
        )
        .await
        .ok();

    let temp = create_person(&company.hr, "Temp", json!({"startDate": ahead})).await;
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
        pick(&longer, &["status", "lastDay"]),
        json!(["Onboarding", in_days(90)])
    );
    company.settle().await;
    assert_eq!(company.requests(&temp).await, ["Laptop Pending"]);

    company.hr.end("TERM").await;
    company.hr = company
        .system
        .set("TIME_ZONE", ZONE_AHEAD)
        .start(EMPLOYEE)
        .await;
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
    let rows = table(
        &company.hr,
        "/api/employees",
        &["jobTitle", "status", "employment", "startDate"],
    )
    .await;
    assert_eq!(rows, expected);
    assert_eq!(
        company.hr.column("/api/plans", "status").await,
        ["Applied", "Cancelled", "Cancelled"]
    );
    assert_eq!(company.requests(&temp).await, ["Laptop Pending"]);
    assert!(company.requests(&leaver.employee).await.is_empty());
}
