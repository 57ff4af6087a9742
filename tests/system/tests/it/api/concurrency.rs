//! Requests that race each other leave one winner and consistent records.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use serde_json::json;
use system_tests::{ASSET, Answer, EMPLOYEE, Person, RECRUITMENT, accepted_for, id, text};

use crate::support::{company::Company, events::staged_events, system::new_system};

fn statuses(answers: &[Answer]) -> Vec<u16> {
    let mut statuses: Vec<_> = answers.iter().map(|answer| answer.status).collect();
    statuses.sort_unstable();
    statuses
}

#[tokio::test]
async fn twenty_assigns_of_one_asset_give_one_holder_and_one_event() {
    let company = Company::running().await;
    let employees = join_all((0..20).map(|_| company.hr.create("employees", Person::body()))).await;
    let asset = company.asset("Laptop").await;
    company.settle().await;
    let answers = join_all(employees.iter().map(|one| {
        company
            .it
            .act_with(&asset, "assign", json!({"employeeId": id(one)}))
    }))
    .await;
    assert_eq!(statuses(&answers), [&[200][..], &[409; 19]].concat());

    let events = staged_events(&company, ASSET, "true").await;
    assert_eq!(events.len(), 1);
    assert_eq!(
        events[0]["data"]["employeeId"],
        company.it.get(&asset).await.ok()["holderId"]
    );
}

#[tokio::test]
async fn two_hires_for_the_last_seat_give_one() {
    let system = new_system().await;
    let recruiter = system.start(RECRUITMENT).await;

    for _ in 0..5 {
        let opening = recruiter
            .create("openings", json!({"title": "Engineer"}))
            .await;
        recruiter.act(&opening, "publish").await.ok();
        let one = accepted_for(&recruiter, &opening, &Person::new_email(), "2030-01-01").await;
        let other = accepted_for(&recruiter, &opening, &Person::new_email(), "2030-01-01").await;
        assert_eq!(
            statuses(&join_all([recruiter.act(&one, "hire"), recruiter.act(&other, "hire")]).await),
            [200, 409]
        );
        assert_eq!(recruiter.get(&opening).await.ok()["status"], "Filled");
    }

    let events = staged_events(&system, RECRUITMENT, "event_type = 'CandidateHired'").await;
    assert_eq!(events.len(), 5);
}

#[tokio::test]
async fn parallel_creates_get_distinct_numbers_and_parallel_edits_queue_up() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let taken = hr
        .create(
            "employees",
            json!({"firstName": "Ada", "employeeNumber": "e000003"}),
        )
        .await;
    let created = join_all((0..30).map(|_| hr.post("/api/employees", Person::body()))).await;
    let numbers: BTreeSet<_> = created
        .into_iter()
        .map(|answer| text(&answer.ok()["employeeNumber"]).to_owned())
        .collect();
    assert_eq!(numbers.len(), 30);

    let edits =
        join_all((0..20).map(|n| hr.patch(&taken, json!({"jobTitle": format!("Title {n}")}))))
            .await;
    assert_eq!(statuses(&edits), [200; 20]);
    let events = staged_events(
        &system,
        EMPLOYEE,
        &format!("aggregate_id = '{}'", id(&taken)),
    )
    .await;
    let versions: Vec<_> = events
        .iter()
        .map(|event| event["aggregateVersion"].as_i64().unwrap())
        .collect();
    assert_eq!(versions, (1..=21).collect::<Vec<_>>());
}

#[tokio::test]
async fn parallel_edits_cannot_make_a_manager_cycle() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;
    for _ in 0..15 {
        let pair = join_all((0..2).map(|_| hr.create("employees", Person::body()))).await;
        let answers = join_all(
            [(0, 1), (1, 0)]
                .map(|(one, other)| hr.patch(&pair[one], json!({"managerId": id(&pair[other])}))),
        )
        .await;
        assert_eq!(statuses(&answers), [200, 422]);
    }
}

#[tokio::test]
async fn an_assignment_that_races_a_termination_never_leaves_a_cleared_holder() {
    let company = Company::running().await;
    let employees = join_all((0..12).map(|_| company.hr.create("employees", Person::body()))).await;
    let assets = join_all((0..12).map(|_| company.asset("Laptop"))).await;
    company.settle().await;
    // A slow commit keeps each assignment open for as long as the termination's news needs to
    // arrive.
    company.databases[ASSET]
        .execute(
            "CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN PERFORM pg_sleep(random() / 4); RETURN NULL; END';
             CREATE CONSTRAINT TRIGGER dawdle AFTER UPDATE ON assets
             INITIALLY DEFERRED
             FOR EACH ROW EXECUTE FUNCTION dawdle()",
        )
        .await;

    for (employee, asset) in employees.iter().zip(&assets) {
        let assign = company
            .it
            .act_with(asset, "assign", json!({"employeeId": id(employee)}));
        let (terminated, assigned) = tokio::join!(company.hr.act(employee, "terminate"), assign);
        company.settle().await;
        assert!(terminated.status == 200 && [200, 409].contains(&assigned.status));
        assert_eq!(
            company.hr.get(employee).await.ok()["equipmentCleared"],
            assigned.status == 409
        );
        assert_eq!(
            company.it.get(asset).await.ok()["dueOn"].is_string(),
            assigned.status == 200
        );
    }
}

#[tokio::test]
async fn two_returns_at_once_still_clear() {
    let company = Company::running().await;
    for _ in 0..8 {
        let employee = company.employee().await;
        let assets = [
            company.asset_held_by(&employee, "Laptop").await,
            company.asset_held_by(&employee, "Phone").await,
        ];
        company.hr.act(&employee, "terminate").await.ok();
        company.settle().await;
        assert_eq!(
            statuses(&join_all(assets.iter().map(|asset| company.it.act(asset, "return"))).await),
            [200, 200]
        );

        company.settle().await;
        assert_eq!(
            company.hr.get(&employee).await.ok()["equipmentCleared"],
            true
        );
    }

    let events = staged_events(&company, ASSET, "event_type = 'EquipmentRecovered'").await;
    assert_eq!(events.len(), 8);
}
