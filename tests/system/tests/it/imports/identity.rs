//! A row never turns one person into another, and an old file undoes no later decision.

use serde_json::json;
use system_tests::EMPLOYEE;

use crate::support::{
    days::in_days,
    events::staged_events,
    imports::{STAFF_IMPORT, assert_refused, assert_warned, find_record, new_tenant, staff},
    system::new_system,
};

const HEADER: &str = "Employee ID,First Name,Last Name,Email,Hire Date,End Date,Status\n";

#[tokio::test]
async fn a_row_never_turns_one_person_into_another() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let upload = async |rows: &str| hr.upload(STAFF_IMPORT, format!("{HEADER}{rows}")).await;
    upload(
        "0071,Mira,Sand,desk@example.com,2016-02-01,2023-05-31,\n72,Jon,Berg,jon@example.com,,,\n",
    )
    .await
    .ok();

    for (row, cause) in [
        (
            "90,Uwe,Kranz,DESK@example.com,2025-01-06,,",
            "Mira Sand (0071), and this row has another number and another",
        ),
        (
            "90,Jon,Kranz,jon@example.com,,,",
            "another number and another name",
        ),
        (
            "90,Mira,Sand,desk@example.com,,,",
            "who has left, and this row has another number",
        ),
        (",Uwe,Kranz,jon@example.com,,,", "wholly different name"),
        ("72,Uwe,Kranz,uwe@example.com,,,", "a number of its own"),
        ("72,Uwe,Kranz,,,,", "a number of its own"),
    ] {
        assert_refused(upload(row).await, &[(2, cause)]);
    }

    assert_warned(
        upload("71,Mira,Sand,desk@example.com,,,").await,
        &[(2, "which is kept"), (2, "but they left")],
    );
    assert_warned(upload("80,JON,Berg,jon@example.com,,,").await, &[]);
    assert_warned(upload("80,Jon,Lind,lind@example.com,,,").await, &[]);
    assert_warned(
        upload("80,Йон,Линд,lind@example.com,,,").await,
        &[(2, "wholly different name")],
    );
    assert_warned(upload("71,Eva,Roth,,,,").await, &[(2, "Mira Sand (0071)")]);
    assert_eq!(
        staff(&hr, "employeeNumber firstName lastName").await,
        ["0071|Mira|Sand", "80|Йон|Линд", "71|Eva|Roth"]
    );
}

#[tokio::test]
async fn an_old_file_undoes_no_later_decision_about_leaving() {
    let system = new_system().await;
    let service = system.start(EMPLOYEE).await;

    let left = "5,Mira,Sand,,2016-02-01,2023-05-31,Terminated";
    let leaving = format!("5,Mira,Sand,,,{},", in_days(40));
    let never_came = "5,Mira,Sand,,2024-03-04,2024-02-01,Terminated";
    let rehire = ("rehire", json!({"startDate": "2025-09-01"}));
    for (row, (action, body), outcome, start) in [
        (left, rehire.clone(), Ok("earlier employment"), "2025-09-01"),
        (
            never_came,
            rehire.clone(),
            Ok("earlier employment"),
            "2025-09-01",
        ),
        (
            "5,Mira,Sand,,,,Terminated",
            ("rehire", json!({})),
            Err("give the last day"),
            &in_days(0),
        ),
        (
            left,
            ("reinstate", json!({})),
            Err("taken back"),
            "2016-02-01",
        ),
        (
            &leaving,
            ("cancel-termination", json!({})),
            Err("taken back"),
            "",
        ),
    ] {
        let [hr] = new_tenant([&service]);
        let file = format!("{HEADER}{row}");
        hr.upload(STAFF_IMPORT, file.clone()).await.ok();
        hr.act_with(&find_record(&hr, "employees", "mira").await, action, body)
            .await
            .ok();
        match outcome {
            Ok(warning) => assert_warned(hr.upload(STAFF_IMPORT, file).await, &[(2, warning)]),
            Err(cause) => assert_refused(hr.upload(STAFF_IMPORT, file).await, &[(2, cause)]),
        }
        assert_eq!(
            staff(&hr, "status startDate lastDay").await,
            [format!("Active|{start}|")],
            "{row}"
        );

        hr.upload(STAFF_IMPORT, format!("{HEADER}5,,,,,{},", in_days(50)))
            .await
            .ok();
        assert_eq!(staff(&hr, "status").await, ["Offboarding"]);
    }

    let [hr] = new_tenant([&service]);
    let upload = async |rows: &str| hr.upload(STAFF_IMPORT, format!("{HEADER}{rows}")).await;
    upload(left).await.ok();
    assert_refused(
        upload("5,Mira,Sand,,2025-09-01,,").await,
        &[(2, "rehire them")],
    );
    assert_warned(
        upload("5,Mira,Sand,,2016-02-01,,Active").await,
        &[(2, "rehire or reinstate them")],
    );
    assert_eq!(
        staff(&hr, "status startDate lastDay").await,
        ["Terminated|2016-02-01|2023-05-31"]
    );
}

#[tokio::test]
async fn dates_and_status_words_give_each_row_its_own_state() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let backwards = format!(
        "{HEADER}1,A,,,2024-09-02,2021-01-29,\n2,B,,,{},2021-01-29,Active",
        in_days(9)
    );
    assert_refused(
        hr.upload(STAFF_IMPORT, backwards).await,
        &[(2, "before their start"), (3, "before their start")],
    );

    let file = format!(
        "{HEADER}1,A,,,2019-01-07,0000-00-00,Active\n\
         2,B,,,2019-01-07,31.12.9999,Parental leave\n\
         3,C,,,2019-01-07,n/a,Seconded\n\
         4,D,,,2019-01-07,2022-04-29,Inactive\n\
         5,E,,,2019-01-07,2022-04-29,Voluntarily Terminated\n\
         6,F,,,{start},{end},\n\
         7,G,,,{end},{start},Terminated\n\
         8,H,,,2019-01-07,-,Inactive\n\
         9,I,,,2019-01-07,2022-04-29,Active",
        start = in_days(9),
        end = in_days(99)
    );
    let warnings = [
        (4, "`Seconded` is not a known status"),
        (9, "is Inactive"),
        (10, "has passed"),
    ];
    assert_warned(hr.upload(STAFF_IMPORT, file.clone()).await, &warnings);

    let employees = staff(&hr, "status neverStarted").await;
    assert_eq!(
        employees.join(" ").replace("|false", ""),
        "Active OnLeave Active Terminated Terminated Onboarding Terminated|true Active Terminated"
    );
    assert_eq!(hr.upload(STAFF_IMPORT, file).await.ok()["unchanged"], 9);

    let of_leavers = staged_events(
        &system,
        EMPLOYEE,
        "payload_json -> 'data' ->> 'employeeNumber' IN ('4', '7')",
    )
    .await;
    let told: Vec<_> = of_leavers
        .iter()
        .map(|event| json!([event["eventType"], event["data"]["status"]]))
        .collect();
    let pair = [
        json!(["EmployeeCreated", "Terminated"]),
        json!(["EmployeeTerminated", "Terminated"]),
    ];
    assert_eq!(told, [pair.clone(), pair].concat());
}
