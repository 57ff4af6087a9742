//! `staffctl personal-data` gathers all that is stored about one person, and nothing about others.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use system_tests::{ASSET, INTEGRATION, every_service, id};

use super::{fixtures::MARK, life::Life};
use crate::support::{company::Company, processes::staffctl};

fn words_in(text: &str) -> BTreeSet<String> {
    let words =
        text.split(|character: char| !character.is_alphanumeric() && !"@.".contains(character));
    words
        .map(str::to_lowercase)
        .filter(|word| word.starts_with(MARK))
        .collect()
}

#[tokio::test]
async fn one_command_gathers_every_word_that_is_stored_about_them_and_none_about_others() {
    let mut company = Company::with_integration().await;
    let life = Life::whole(&company, MARK).await;
    let other = Life::at_work(&company, "qzj").await;
    company
        .it
        .act_with(
            &life.assets[0],
            "assign",
            json!({"employeeId": id(&other.employee)}),
        )
        .await
        .ok();
    company
        .it
        .act_with(
            &life.assets[0],
            "report",
            json!({"condition": "Damaged", "note": "qzjcoffee"}),
        )
        .await
        .ok();
    company.settle().await;

    let gathered = staffctl(
        &company,
        &["personal-data", "--employee", id(&life.employee)],
    )
    .await;
    let parts: Value = serde_json::from_str(&gathered.out).unwrap();
    for (service, listed) in every_service().enumerate() {
        let stored = match service {
            INTEGRATION => "SELECT envelope::text FROM feed_entries",
            _ => {
                "SELECT history::text
                 FROM history
                 UNION ALL
                 SELECT payload_json::text
                 FROM outbox_messages"
            }
        };
        let stored = words_in(
            &company.databases[service]
                .column::<String>(stored)
                .await
                .concat(),
        );
        let told = words_in(&parts["items"][service].to_string());
        assert!(
            stored.len() > 5 && told.is_superset(&stored),
            "{}: {stored:?}",
            listed.name
        );
    }

    assert!(gathered.out.contains("72345.67") && !gathered.out.to_lowercase().contains("qzj"));
    assert!(!gathered.out.contains(id(&other.employee)));
    let output = staffctl(
        &company,
        &["personal-data", "--candidate", id(&life.candidate)],
    )
    .await;
    assert_eq!(output.out, gathered.out);

    let feed = &company.databases[INTEGRATION];
    feed.execute("DELETE FROM feed_entries WHERE routing_key = 'recruitment.CandidateHired'")
        .await;
    let long_after = staffctl(
        &company,
        &["personal-data", "--employee", id(&life.employee)],
    )
    .await;
    let parts: Value = serde_json::from_str(&long_after.out).unwrap();
    assert!(
        parts["items"][INTEGRATION + 1]["data"]["feed"]
            .to_string()
            .contains(&format!("{MARK}verdict"))
    );

    let applicant = Life::apply(&company, "jxq").await;
    let gathered = staffctl(
        &company,
        &["personal-data", "--candidate", id(&applicant.candidate)],
    )
    .await;
    assert!(
        gathered.code == 0 && gathered.out.contains("jxqnotes") && !gathered.out.contains(MARK)
    );
    assert!(gathered.out.contains(r#""service": "integration-service""#));

    let never_applied = company.employee().await;
    let output = staffctl(
        &company,
        &["personal-data", "--employee", id(&never_applied)],
    )
    .await;
    assert_eq!(output.code, 0);

    let unknown = staffctl(
        &company,
        &["personal-data", "--employee", id(&life.candidate)],
    )
    .await;
    assert!(
        unknown.code == 1 && unknown.err.contains("no service knows"),
        "{}",
        unknown.err
    );

    company.stop(ASSET).await;
    let partial = staffctl(
        &company,
        &["personal-data", "--employee", id(&life.employee)],
    )
    .await;
    assert_eq!(partial.code, 3);
    assert_eq!(partial.out.as_str(), "");
}
