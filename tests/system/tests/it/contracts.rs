//! The API documents are as stored, old events still decode, and every answer fits its schema.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use shared_kernel::Envelope;
use system_tests::{EMPLOYEE, accepted, every_service};

use crate::support::{
    company::Company,
    events::decodes,
    processes::{python, run},
};

#[tokio::test]
async fn the_documents_are_as_stored_and_every_route_has_examples() {
    let company = Company::with_integration().await;
    for (name, api) in every_service()
        .map(|listed| listed.name)
        .zip(company.apis())
    {
        let openapi = api.get("/openapi.json").await.ok();
        let asyncapi = api.get("/asyncapi.json").await.ok();
        for (path, item) in openapi["paths"].as_object().unwrap() {
            for operation in item.as_object().unwrap().values() {
                assert_has_examples(path, operation);
            }
        }
        for (schema_name, schema) in openapi["components"]["schemas"].as_object().unwrap() {
            assert_allows_its_example(schema_name, schema);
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

/// The request and the successful answer each need an example, unless they are a workbook.
fn assert_has_examples(path: &str, operation: &Value) {
    let mut bodies = Vec::from_iter(operation.get("requestBody"));
    let responses = &operation["responses"];
    if responses.get("204").is_none() {
        bodies.push(responses.get("200").unwrap_or(&responses["201"]));
    }

    for body in bodies {
        for (kind, media) in body["content"].as_object().unwrap() {
            assert!(
                kind.contains("spreadsheetml") || !media["example"].is_null(),
                "{path}"
            );
        }
    }
}

/// A schema that refuses unknown fields must list each field of its example, or a generated client
/// could not send it.
fn assert_allows_its_example(name: &str, schema: &Value) {
    if schema["additionalProperties"] == false
        && let Some(example) = schema["example"].as_object()
    {
        for field in example.keys() {
            assert!(
                schema["properties"].get(field).is_some(),
                "{name} lacks {field}"
            );
        }
    }
}

/// One line for each operation, schema and message, so that a change shows as a short diff.
fn by_line(value: &Value, depth: usize) -> String {
    let fields = match value {
        Value::Object(fields) if depth > 0 => fields,
        _ => return value.to_string(),
    };

    let mut lines = Vec::new();
    for (name, field) in fields {
        for line in by_line(field, depth - 1).lines() {
            lines.push(format!("{name} {line}"));
        }
    }
    lines.join("\n")
}

#[test]
fn a_stored_example_of_each_event_version_still_decodes() {
    let mut versions = BTreeSet::new();
    for line in include_str!("stored_events.jsonl").lines() {
        let stored: Envelope = serde_json::from_str(line).unwrap();
        assert!(decodes(&stored), "nothing reads {line}");
        versions.insert((stored.event_type, stored.schema_version));
    }

    let mut expected = BTreeSet::new();
    for spec in contracts::catalog() {
        for version in 1..=spec.schema_version {
            expected.insert((spec.name.to_owned(), version));
        }
    }
    assert_eq!(versions, expected);
}

#[tokio::test]
async fn schemathesis_finds_no_server_error_and_no_answer_outside_the_schema() {
    let company = Company::with_integration().await;
    let employee = company.hire("grace@example.org", json!({})).await;
    company.asset_held_by(&employee, "Laptop").await;
    accepted(&company.recruiter, "lin@example.org", "2030-01-01").await;
    let examples = std::env::var("SCHEMATHESIS_EXAMPLES").unwrap_or_else(|_| "8".into());
    let checks = "not_a_server_error,status_code_conformance,content_type_conformance,\
                  response_headers_conformance,response_schema_conformance";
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
        if service != EMPLOYEE {
            schemathesis.arg("--exclude-path-regex=^/diagnostics");
        }
        let finished = run(schemathesis).await;
        assert_eq!(finished.code, 0, "{}{}", finished.out, finished.err);
    }
}
