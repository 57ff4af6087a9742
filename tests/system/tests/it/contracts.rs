use std::collections::BTreeSet;

use contracts::{asset::*, employee::*, hire::*, recruitment::*};
use serde_json::{Value, json};
use shared_kernel::{Envelope, Event};
use system_tests::{EMPLOYEE, every_service};

use crate::company::{Company, accepted, python, run};

#[tokio::test]
async fn the_documents_are_as_stored_and_every_route_has_examples() {
    let company = Company::whole().await;
    for (name, api) in every_service()
        .map(|listed| listed.name)
        .zip(company.apis())
    {
        let openapi = api.get("/openapi.json").await.ok();
        let asyncapi = api.get("/asyncapi.json").await.ok();
        for (path, item) in openapi["paths"].as_object().unwrap() {
            for operation in item.as_object().unwrap().values() {
                let success = operation["responses"]
                    .get("200")
                    .unwrap_or(&operation["responses"]["201"]);
                let success = Some(success).filter(|_| operation["responses"].get("204").is_none());
                for body in operation.get("requestBody").into_iter().chain(success) {
                    assert!(
                        body["content"]
                            .as_object()
                            .unwrap()
                            .iter()
                            .all(|(kind, media)| kind.contains("spreadsheetml")
                                || !media["example"].is_null()),
                        "{path}"
                    );
                }
            }
        }
        insta::assert_snapshot!(format!("{name}.openapi"), by_line(&openapi, 3));
        insta::assert_snapshot!(format!("{name}.asyncapi"), by_line(&asyncapi, 3));
    }
    let page = company.hr.get("/docs").await.ok().to_string()
        + &company
            .hr
            .get("/docs/swagger-initializer.js")
            .await
            .ok()
            .to_string();
    assert!(
        page.contains("/openapi.json") && !page.contains("https://"),
        "{page}"
    );
}

/// One line for each operation, schema and message, so that a change shows as a short diff.
fn by_line(value: &Value, depth: usize) -> String {
    let Some(fields) = value.as_object().filter(|_| depth > 0) else {
        return value.to_string();
    };
    let lines = fields.iter().flat_map(|(name, value)| {
        by_line(value, depth - 1)
            .lines()
            .map(|line| format!("{name} {line}"))
            .collect::<Vec<_>>()
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Whether the stored event is an `E`. If so, it must decode, and lose or change none of its
/// fields.
fn reads<E: Event>(stored: &Envelope) -> bool {
    let is_this = stored.event_type == E::NAME;
    if is_this {
        let mut again = json!(stored.decode::<E>().unwrap().data);
        again["republished"] = json!(stored.republished);
        // Any event can be redacted, and few types have a field for that.
        again["erased"] = stored.data["erased"].clone();
        assert!(
            stored
                .data
                .as_object()
                .unwrap()
                .iter()
                .all(|(field, value)| again.get(field) == Some(value)),
            "{again}"
        );
    }
    is_this
}

pub fn decodes(stored: &Envelope) -> bool {
    macro_rules! readers {
        ($($event:ident)*) => { [$(reads::<$event> as fn(&Envelope) -> bool),*] };
    }
    let readers = readers! {
        EmployeeCreated EmployeeUpdated EmployeeActivated EmployeeLeaveStarted EmployeeLeaveEnded
        EmployeeTerminationScheduled EmployeeTerminationCancelled EmployeeTerminated EmployeeRehired EmployeeCleared
        EmployeeVoided EmployeeErased CandidateErased ErasureReported
        OpeningPublished OpeningClosed ApplicationSubmitted ApplicationScreened InterviewScheduled InterviewCompleted
        InterviewRescheduled InterviewCancelled HireRescinded AssetWithheld
        OfferExtended OfferAccepted OfferDeclined CandidateHired ApplicationRejected ApplicationWithdrawn
        AssetRequested AssetRejected AssetAssigned AssetReturned AssetLostOrDamaged AssetRestored AssetRetired
        EquipmentRecovered EquipmentOutstanding AssetVoided CustodyListed ApplicationReopened HireHeld HireDeclined
    };
    readers.iter().any(|reads| reads(stored))
}

#[test]
fn a_stored_example_of_each_event_version_still_decodes() {
    let mut versions = BTreeSet::new();
    for line in include_str!("stored_events.jsonl").lines() {
        let stored: Envelope = serde_json::from_str(line).unwrap();
        assert!(decodes(&stored), "nothing reads {line}");
        versions.insert((stored.event_type, stored.schema_version));
    }
    let catalog = contracts::catalog();
    assert_eq!(
        versions,
        catalog
            .iter()
            .flat_map(
                |spec| (1..=spec.schema_version).map(|version| (spec.name.to_owned(), version))
            )
            .collect()
    );
}

#[tokio::test]
async fn schemathesis_finds_no_server_error_and_no_answer_outside_the_schema() {
    let company = Company::whole().await;
    let employee = company.hire("grace@example.org", json!({})).await;
    company.asset_held_by(&employee, "Laptop").await;
    accepted(&company.recruiter, "lin@example.org", "2030-01-01").await;
    let examples = std::env::var("SCHEMATHESIS_EXAMPLES").unwrap_or_else(|_| "8".into());
    let checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,response_schema_conformance";
    for (service, api) in company.apis().into_iter().enumerate() {
        let mut schemathesis = python("schemathesis");
        schemathesis.args([
            "run",
            &format!("{}/openapi.json", api.url),
            "--checks",
            checks,
            "--seed",
            "1",
            "--max-examples",
            &examples,
        ]);
        schemathesis
            .args(["--no-color", "--suppress-health-check", "all"])
            .current_dir(company.folder.path());
        // All services have the same code for these, and the employee service has the most of them.
        schemathesis.args((service != EMPLOYEE).then_some("--exclude-path-regex=^/diagnostics"));
        let finished = run(schemathesis).await;
        assert_eq!(finished.code, 0, "{}{}", finished.out, finished.err);
    }
}
