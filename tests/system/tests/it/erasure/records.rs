//! What an erasure refuses, what it leaves, and what can no longer be done.

use futures_util::future::join_all;
use serde_json::{Value, json};
use shared_kernel::Envelope;
use system_tests::{ASSET, EMPLOYEE, Person, RECRUITMENT, accepted, id, text};

use super::{
    fixtures::{MARK, erase, proof, wait_for_erasure},
    life::Life,
};
use crate::support::{
    company::Company,
    events::{decodes, staged_events},
};

async fn reports(company: &Company, life: &Life) -> Vec<Value> {
    let mut reports = vec![company.recruiter.get("/api/reports/hiring").await.ok()];
    for department in [
        "",
        "&department=platform",
        "&department=ZQXteam",
        "&department=Erased",
    ] {
        reports.push(
            company
                .hr
                .get(&format!(
                    "/api/reports/headcount?from=2019-01-01{department}"
                ))
                .await
                .ok(),
        );
    }

    reports.push(
        company
            .hr
            .get(&format!("{}/employments", life.employee))
            .await
            .ok(),
    );
    reports.push(
        company
            .hr
            .column("/api/employees?asOf=2024-01-01", "id")
            .await
            .into(),
    );
    reports.push(company.recruiter.get(&life.opening).await.ok());
    reports.push(company.it.get("/api/assets").await.ok());
    reports.push(company.requests(&life.employee).await.into());

    for asset in &life.assets {
        let mut custody = company
            .it
            .items(&format!("{asset}/history"))
            .await
            .remove(0);
        custody["note"].take();
        reports.push(custody);
    }
    reports
}

async fn own_data(company: &Company, life: &Life) -> Vec<Value> {
    let path = format!("{}/personal-data", life.employee);
    join_all(
        company
            .apis()
            .into_iter()
            .map(async |api| api.get(&path).await.ok()),
    )
    .await
}

#[tokio::test]
async fn reports_custody_and_other_people_stay_as_they_were() {
    let company = Company::running().await;
    let life = Life::whole(&company, MARK).await;
    let other = Life::at_work(&company, "oth").await;
    let retold = json!({
        "action": "Update",
        "effectiveOn": "2024-02-01",
        "changes": {"managerId": id(&other.employee), "department": "Platform"},
    });
    company
        .hr
        .act_with(&life.employee, "plans", retold)
        .await
        .ok();
    company
        .hr
        .act_with(&life.employee, "rehire", json!({"startDate": "2025-06-20"}))
        .await
        .ok();
    company
        .hr
        .act_with(
            &life.employee,
            "terminate",
            json!({"lastDay": "2025-09-30"}),
        )
        .await
        .ok();
    company
        .hr
        .wait_for(&life.employee, "/equipmentCleared", true)
        .await;
    company.settle().await;

    let reports_before = reports(&company, &life).await;
    let others_data_before = own_data(&company, &other).await;
    assert_eq!(
        reports_before[3]["items"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|month| month["headcount"] == 1)
            .count(),
        10
    );

    let erased = erase(&company.hr, &life.employee).await;
    wait_for_erasure(&company.hr, &life.employee).await;
    assert_eq!(reports(&company, &life).await, reports_before);
    assert_eq!(own_data(&company, &other).await, others_data_before);
    let kept = [
        "firstName",
        "employeeNumber",
        "status",
        "lastDay",
        "managerId",
    ]
    .map(|field| text(&erased[field]));
    assert_eq!(
        kept,
        [
            "Erased",
            id(&life.employee),
            "Terminated",
            "2025-09-30",
            id(&other.employee)
        ]
    );
}

#[tokio::test]
async fn every_stored_event_is_marked_still_decodes_and_keeps_its_place() {
    let company = Company::running().await;
    let life = Life::whole(&company, MARK).await;
    let theirs = format!("aggregate_id = '{}'", id(&life.employee));
    let applied = "payload_json -> 'data' ? 'candidateId'";
    let envelopes = |events: &[Value]| {
        Vec::from_iter(
            events
                .iter()
                .cloned()
                .map(|mut event| event.as_object_mut().unwrap().remove("data").map(|_| event)),
        )
    };
    let before = staged_events(&company, EMPLOYEE, &theirs).await;
    let tap = company.broker.tap("employee.*").await;
    erase(&company.hr, &life.employee).await;
    wait_for_erasure(&company.hr, &life.employee).await;

    let after = staged_events(&company, EMPLOYEE, &theirs).await;
    assert_eq!(envelopes(&after[..before.len()]), envelopes(&before));
    let heard = tap.first_arrivals(2).await;
    assert_eq!(&heard[0].key, "employee.EmployeeUpdated");
    assert_eq!(&heard[1].key, "employee.EmployeeErased");

    for state in after
        .iter()
        .chain(heard.iter().map(|message| &message.body))
        .map(|event| &event["data"])
    {
        let shown = [
            "status",
            "firstName",
            "employeeNumber",
            "lastDay",
            "email",
            "kitDue",
        ]
        .map(|field| state.get(field).cloned());
        assert_eq!(
            json!(shown),
            json!([
                "Terminated",
                "Erased",
                id(&life.employee),
                "2025-06-15",
                null,
                false
            ])
        );
    }

    for event in after
        .into_iter()
        .chain(staged_events(&company, RECRUITMENT, applied).await)
    {
        let event: Envelope = serde_json::from_value(event).unwrap();
        assert!(event.data["erased"] == true && decodes(&event), "{event:?}");
    }
}

#[tokio::test]
async fn only_a_cleared_leaver_or_a_candidate_with_no_live_application_is_erased() {
    let mut company = Company::running().await;
    let employee = company.employee().await;
    let why = json!({"reason": "They asked"});
    let laptop = company.asset_held_by(&employee, "Laptop").await;
    let answer = company.hr.act_with(&employee, "erase", why.clone()).await;
    assert_eq!(answer.refusal(), (409, "illegal_transition"));

    company.hr.act(&employee, "terminate").await.ok();
    let answer = company.hr.act_with(&employee, "erase", why.clone()).await;
    assert_eq!(answer.refusal(), (409, "equipment_not_cleared"));

    company.it.act(&laptop, "return").await.ok();
    company
        .hr
        .wait_for(&employee, "/equipmentCleared", true)
        .await;
    for body in [json!({}), json!({"reason": " "})] {
        assert_eq!(
            company.hr.act_with(&employee, "erase", body).await.status,
            422
        );
    }

    assert_eq!(
        company.hr.get(&format!("{employee}/erasure")).await.status,
        404
    );
    assert_eq!(
        erase(&company.hr, &employee).await,
        erase(&company.hr, &employee).await
    );
    let events = staged_events(&company, EMPLOYEE, "event_type = 'EmployeeErased'").await;
    assert_eq!(events.len(), 1);

    let mut life = Life::apply(&company, MARK).await;
    let answer = company
        .recruiter
        .act_with(&life.candidate, "erase", why.clone())
        .await;
    assert_eq!(answer.refusal(), (409, "live_application"));

    company.stop(EMPLOYEE).await;
    life.hire(&company).await;
    let answer = company
        .recruiter
        .act_with(&life.candidate, "erase", why)
        .await;
    assert_eq!(answer.refusal(), (409, "live_application"));

    company.resume(EMPLOYEE).await;
    life.start(&company).await;
    assert_eq!(
        erase(&company.recruiter, &life.candidate).await["erased"],
        true
    );

    wait_for_erasure(&company.recruiter, &life.candidate).await;
    assert_eq!(
        company.hr.get(&life.employee).await.ok()["firstName"],
        "zqxfirst"
    );

    let left = company.columns_with(MARK).await;
    assert!(
        left.iter()
            .all(|column| !column.starts_with("recruitment-service")),
        "{left:?}"
    );

    let with_reason = company
        .recruiter
        .act_with(&life.application, "rescind", json!({"reason": MARK}))
        .await;
    assert_eq!(with_reason.refusal(), (409, "erased"));

    company
        .recruiter
        .act(&life.application, "rescind")
        .await
        .ok();
    let rescinded = staged_events(&company, RECRUITMENT, "event_type = 'HireRescinded'").await;
    assert_eq!(rescinded[0]["data"]["erased"], true);
}

#[tokio::test]
async fn no_request_repeat_file_or_hire_fills_an_erased_record_again() {
    let company = Company::running().await;
    let keyed = company.hr.with("idempotency-key", "first");
    let body = json!({"firstName": MARK, "email": "zqx@example.com"});
    let created = keyed.create("employees", body.clone()).await;
    company.hr.act(&created, "terminate").await.ok();
    let life = Life::whole(&company, MARK).await;
    let employee = &life.employee;
    let number = id(&life.employee);
    let hr = &company.hr;
    let records = [erase(hr, &created).await, erase(hr, employee).await];
    wait_for_erasure(hr, employee).await;

    let repeated = keyed.post("/api/employees", body).await;
    assert_eq!(repeated.status, 201);
    assert_eq!(repeated.body, records[0]);
    for answer in [
        hr.patch(employee, json!({"firstName": MARK})).await,
        hr.act_with(employee, "reinstate", json!({"reason": MARK}))
            .await,
        hr.act(employee, "rehire").await,
        hr.act_with(
            employee,
            "plans",
            json!({
                "action": "Update",
                "effectiveOn": "2021-01-01",
                "changes": {"jobTitle": MARK},
            }),
        )
        .await,
        company
            .recruiter
            .patch(&life.candidate, json!({"phone": MARK}))
            .await,
    ] {
        assert_eq!(answer.refusal(), (409, "erased"));
    }

    company
        .recruiter
        .patch(&life.opening, json!({"headcount": 2}))
        .await
        .ok();
    let pair = json!({"openingId": id(&life.opening), "candidateId": id(&life.candidate)});
    let answer = company.recruiter.post("/api/applications", pair).await;
    assert_eq!(answer.refusal(), (409, "erased"));

    for (column, cell) in [
        ("firstName", MARK),
        ("email", "zqx@example.com"),
        ("lastDay", "2025-01-01"),
        ("custom.Note", MARK),
    ] {
        let refused = hr
            .upload(
                "/api/employees/import",
                format!("employeeNumber,{column}\n{number},{cell}\n"),
            )
            .await;
        assert!(
            refused.status == 422 && refused.body.to_string().contains("erased"),
            "{column}: {}",
            refused.body
        );
    }

    let report = hr
        .upload(
            "/api/employees/import",
            hr.download("/api/employees/export").await,
        )
        .await
        .ok();
    assert_eq!(report["unchanged"], 2);

    for holder in [number, "Erased"] {
        let file = format!("tag,name,category,holder\nT,Thing,Phone,{holder}\n");
        assert_eq!(
            company.it.upload("/api/assets/import", file).await.status,
            422,
            "{holder}"
        );
    }

    let application = accepted(&company.recruiter, &Person::new_email(), "2030-01-01").await;
    company
        .recruiter
        .act_with(&application, "hire", json!({"employeeId": number}))
        .await
        .ok();
    company.wait_for_rows(ASSET, 3, "holders").await;
    company.settle().await;
    assert_ne!(
        company.recruiter.get(&application).await.ok()["employeeId"],
        number
    );
    assert_eq!(hr.get(employee).await.ok(), records[1]);
    company.expect_no_trace().await;
}

#[tokio::test]
async fn a_candidate_who_has_applied_again_is_erased_when_that_ends() {
    let company = Company::running().await;
    let life = Life::whole(&company, MARK).await;
    let again = accepted(&company.recruiter, "zqx@home.example", "2030-01-01").await;
    erase(&company.hr, &life.employee).await;
    company
        .hr
        .wait_for(
            &format!("{}/erasure", life.employee),
            "/waitsForApplication",
            true,
        )
        .await;
    company.settle().await;
    assert_eq!(
        proof(&company.hr, &life.employee).await,
        [
            "InProgress",
            "asset-service Handled",
            "recruitment-service Awaiting"
        ]
    );
    assert_eq!(
        company.recruiter.get(&life.candidate).await.ok()["firstName"],
        "zqxfirst"
    );

    company
        .recruiter
        .act_with(&again, "withdraw", json!({}))
        .await
        .ok();
    wait_for_erasure(&company.hr, &life.employee).await;
    company.expect_no_trace().await;
}
