use chrono::{Days, NaiveDate, Timelike, Utc};
use chrono_tz::Pacific::{Kiritimati, Pago_Pago};
use serde_json::json;
use system_tests::{EMPLOYEE, Person};
use test_support::wait_until;

use crate::company::{staged, system};

pub const BEHIND: &str = "Pacific/Pago_Pago";
pub const AHEAD: &str = "Pacific/Kiritimati";

/// The two zones are 25 hours apart, so moving a service from one to the other turns the date over.
pub async fn days_behind_and_ahead() -> [NaiveDate; 2] {
    let is_near_midnight =
        |now: &chrono::DateTime<Utc>| [9, 10].contains(&now.hour()) && now.minute() == 59;
    wait_until(
        "both zones to be clear of midnight",
        async || Utc::now(),
        |now| !is_near_midnight(now),
    )
    .await;
    [Pago_Pago, Kiritimati].map(|zone| Utc::now().with_timezone(&zone).date_naive())
}

#[tokio::test]
async fn dates_turn_over_in_the_services_zone_once_whatever_the_replicas_and_the_downtime() {
    let [behind, ahead] = days_behind_and_ahead().await;
    let mut system = system().await;
    let hr = system.set("TIME_ZONE", BEHIND).start(EMPLOYEE).await;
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
    let starters = (0..150).fold(
        "Employee Number,First Name,Start Date\n".to_owned(),
        |file, n| format!("{file}{n},Ada,{ahead}\n"),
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

    system.set("TIME_ZONE", AHEAD);
    let _other = system.spawn_another(EMPLOYEE);
    let hr = system.start(EMPLOYEE).await;
    let by_the_clock = async || {
        staged(&system, EMPLOYEE, "payload_json ->> 'userId' = 'scheduler'")
            .await
            .len()
    };
    test_support::wait_for(152, by_the_clock).await;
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
