//! Start dates and last days take effect once, on their day in the service's time zone.

use chrono::Days;
use serde_json::json;
use system_tests::{EMPLOYEE, Person};
use test_support::wait_for;

use crate::support::{
    days::{ZONE_AHEAD, ZONE_BEHIND, ZoneDays, days_behind_and_ahead},
    events::staged_events,
    imports::csv_file,
    system::new_system,
};

#[tokio::test]
async fn dates_turn_over_in_the_services_zone_once_whatever_the_replicas_and_the_downtime() {
    let ZoneDays { behind, ahead } = days_behind_and_ahead().await;
    let mut system = new_system().await;
    let hr = system.set("TIME_ZONE", ZONE_BEHIND).start(EMPLOYEE).await;
    for start in [behind, ahead, ahead + Days::new(1)] {
        hr.create(
            "employees",
            json!({"firstName": "Ada", "email": Person::new_email(), "startDate": start}),
        )
        .await;
    }

    for last_day in [behind - Days::new(1), behind, ahead] {
        hr.act_with(
            &hr.create("employees", Person::body()).await,
            "terminate",
            json!({"lastDay": last_day}),
        )
        .await
        .ok();
    }

    let starters = csv_file(
        "Employee Number,First Name,Start Date",
        (0..150).map(|n| format!("{n},Ada,{ahead}")),
    );
    hr.with("x-tenant-id", "2")
        .upload("/api/employees/import", starters)
        .await
        .ok();
    let statuses = [
        "Active",
        "Onboarding",
        "Onboarding",
        "Terminated",
        "Offboarding",
        "Offboarding",
    ];
    assert_eq!(hr.column("/api/employees", "status").await, statuses);
    drop(hr);

    system.set("TIME_ZONE", ZONE_AHEAD);
    let _other = system.spawn_another(EMPLOYEE);
    let hr = system.start(EMPLOYEE).await;
    let by_the_clock = async || {
        staged_events(&system, EMPLOYEE, "payload_json ->> 'userId' = 'scheduler'")
            .await
            .len()
    };
    wait_for(152, by_the_clock).await;
    let statuses = [
        "Active",
        "Active",
        "Onboarding",
        "Terminated",
        "Terminated",
        "Offboarding",
    ];
    assert_eq!(hr.column("/api/employees", "status").await, statuses);
    assert_eq!(
        hr.column("/api/employees", "lastDay").await[4],
        json!(behind)
    );
}
