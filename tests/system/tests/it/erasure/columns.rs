//! Where personal text lies, and that none of it is left.

use std::collections::BTreeSet;

use serde_json::json;
use system_tests::id;

use super::{
    fixtures::{MARK, wait_for_erasure},
    life::Life,
};
use crate::support::{
    company::Company,
    days::in_days,
    records::{held_hire_path, hire_and_settle},
    system::integrated_system,
};

const CAN_HOLD_TEXT: &str = "
    SELECT table_name || '.' || column_name
    FROM information_schema.columns
    WHERE table_schema = 'public'
        AND udt_name NOT IN (
            'bool', 'date', 'datemultirange', 'int4', 'int8', 'int8multirange', 'int8range',
            'timestamptz', 'uuid', '_uuid')";

/// The columns that `columns.txt` lists under these kinds.
fn listed(kinds: &[&str]) -> BTreeSet<String> {
    let lines = include_str!("columns.txt")
        .lines()
        .filter_map(|line| line.split_once(' '));
    lines
        .filter(|(kind, _)| kinds.contains(kind))
        .flat_map(|(_, columns)| columns.split_whitespace())
        .map(String::from)
        .collect()
}

#[tokio::test]
async fn every_text_column_is_known_to_be_personal_or_not() {
    let company = Company::with_integration().await;
    let mut stored = BTreeSet::new();
    for db in &company.databases {
        stored.extend(db.column::<String>(CAN_HOLD_TEXT).await);
    }
    let known = listed(&["personal", "trouble", "moving", "plain"]);
    let differing: Vec<_> = stored.symmetric_difference(&known).collect();
    assert!(
        differing.is_empty(),
        "say in columns.txt whether these are personal, or take out those that are gone: \
         {differing:?}"
    );
}

#[tokio::test]
async fn a_whole_life_leaves_no_word_in_any_table_or_log() {
    let mut system = integrated_system().await;
    system.set("RUST_LOG", "debug");
    let company = Company::running_on(system).await;

    let life = Life::whole(&company, MARK).await;
    let planted = company.columns_with(MARK).await;
    let without_service = |found: &String| {
        let (_service, column) = found.split_once(' ').unwrap();
        column.to_owned()
    };
    assert_eq!(
        BTreeSet::from_iter(planted.iter().map(without_service)),
        listed(&["personal"])
    );

    let reason = format!("{MARK}First {MARK}married asked from {MARK}@home.example, ticket 4711");
    let keyed = company.hr.with("idempotency-key", "once");
    let body = keyed
        .act_with(&life.employee, "erase", json!({"reason": reason}))
        .await
        .ok();
    assert_eq!(body["erased"], true);

    wait_for_erasure(&company.hr, &life.employee).await;
    company.expect_no_trace().await;
    assert_eq!(company.columns_with("72345.67").await, BTreeSet::new());
    let notes = company
        .hr
        .column(&format!("{}/history", life.employee), "note")
        .await;
    assert_eq!(
        Vec::from_iter(notes.iter().filter(|note| !note.is_null())),
        ["*** *** asked from ***@***.***, ticket 4711"]
    );
}

#[tokio::test]
async fn an_internal_move_and_a_held_hire_leave_no_word() {
    let company = Company::with_integration().await;
    let hr = &company.hr;

    let life = Life::at_work(&company, MARK).await;
    let email = format!("{MARK}@home.example");
    let terms = json!({"employeeId": id(&life.employee), "deferMove": false});
    hire_and_settle(&company, &email, &in_days(9), terms.clone()).await;
    hr.act_with(&life.employee, "terminate", json!({"lastDay": in_days(30)}))
        .await
        .ok();
    let waiting = held_hire_path(&hire_and_settle(&company, &email, &in_days(9), terms).await);
    let planted = company.columns_with(MARK).await;
    for column in listed(&["moving"]) {
        assert!(
            planted.contains(&format!("employee-service {column}")),
            "{column}"
        );
    }

    life.leave(&company).await;
    let erase = async || {
        hr.act_with(&life.employee, "erase", json!({"reason": "Ticket 4711"}))
            .await
    };
    assert_eq!(erase().await.refusal(), (409, "hire_held"));

    hr.act_with(&waiting, "decline", json!({"reason": MARK}))
        .await
        .ok();
    erase().await.ok();
    wait_for_erasure(hr, &life.employee).await;
    company.expect_no_trace().await;
}
