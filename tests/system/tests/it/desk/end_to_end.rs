//! One person's way from an opening to their erasure, in Chromium.

use serde_json::{Value, json};
use system_tests::{ASSET, Receiver, Reply, text};
use test_support::wait_until;

use super::clerk::{Clerk, Fetched};
use crate::support::{browser::MARKUP, company::Company, days::in_days, system::integrated_system};

#[tokio::test]
async fn one_story_runs_from_an_opening_to_an_erased_leaver() {
    let mut company = Company::running_on(integrated_system().await).await;
    let clerk = Clerk::at(&company, &[("TIME_ZONE", "Asia/Tokyo")]).await;
    let receiver = Receiver::start().await;

    company
        .hr
        .create(
            "employees",
            json!({"firstName": "Mei", "lastName": "Tanaka", "employeeNumber": "7"}),
        )
        .await;
    clerk.visit("/webhooks/new").await;
    clerk
        .fill(&[("Address", &receiver.url), ("Description", MARKUP)])
        .await;
    clerk.choose("Add the endpoint").await;
    let secret = clerk.texts(".secret").await.remove(0);
    clerk.audit("secret").await;

    clerk.visit("/").await;
    clerk.expect(".side", "No sign-in is needed").await;
    clerk.press("Hiring").await;
    clerk.sees("No opening is open").await;
    clerk.choose("Add an opening").await;
    clerk
        .fill(&[("Job title", MARKUP), ("Department", "Platform")])
        .await;
    clerk.choose("Add the opening").await;
    clerk.choose("Add a candidate").await;
    clerk
        .fill(&[
            ("First name", "Zqxwilma"),
            ("Last name", "O\"Neill & <b>"),
            ("Email", "no address"),
        ])
        .await;
    clerk.choose("Add the application").await;
    clerk.expect(".error", "Not a valid email").await;
    clerk.audit("refusal").await;

    clerk.field("Email").await.clear().await.unwrap();
    clerk.fill(&[("Email", "zqxwilma@example.org")]).await;
    clerk.choose("Add the application").await;
    clerk.expect("h1", "Zqxwilma O\"Neill & <b>").await;
    clerk.choose("Start screening").await;
    clerk.choose("Book an interview").await;
    clerk
        .fill(&[("Day and time", "2030-03-02T09:00"), ("Interviewer", "Mei")])
        .await;
    clerk.choose("Book the interview").await;
    let values = company
        .recruiter
        .column("/api/interviews", "scheduledAt")
        .await;
    assert_eq!(values, ["2030-03-02T00:00:00Z"]);

    clerk.choose("Today").await;
    clerk.sees("2 Mar 2030, 09:00").await;
    clerk.choose("Zqxwilma").await;
    clerk.choose("Record how it went").await;
    clerk.fill(&[("Verdict", "Hire"), ("Notes", MARKUP)]).await;
    clerk.choose("Save").await;
    clerk.choose("Make an offer").await;
    clerk
        .fill(&[
            ("Start date", &in_days(9)),
            ("Salary", "72000"),
            ("Currency", "EUR"),
        ])
        .await;
    clerk.choose("Make the offer").await;
    clerk.choose("They accept").await;
    clerk.choose("Hire").await;
    clerk.fill(&[("Manager", "tanak")]).await;
    wait_until(
        "a suggestion",
        async || {
            clerk
                .value("document.querySelector('datalist option')?.value")
                .await
        },
        |seen| seen == "Mei Tanaka (7)",
    )
    .await;

    clerk.field("Manager").await.clear().await.unwrap();
    clerk.fill(&[("Manager", "Mei Tanaka (7)")]).await;

    // The kit can only appear after the page has been shown.
    company.it.end("TERM").await;
    clerk.choose("Hire").await;
    clerk.expect("#followed", "Employee Zqxwilma").await;
    clerk.value("window.isSamePage = true").await;
    company.it = company.start(ASSET).await;
    clerk.expect("#followed", "Laptop requested").await;
    assert_eq!(clerk.value("window.isSamePage").await, true);
    clerk.audit("hire").await;

    company
        .it
        .create(
            "assets",
            json!({"tag": "LT-1", "name": MARKUP, "category": "Laptop"}),
        )
        .await;
    clerk.choose("Today").await;
    clerk.sees("starts in").await;

    clerk.choose("Hand over").await;
    clerk.scan("lt-1").await;
    clerk.sees("is checked out to Zqxwilma").await;
    clerk.choose("People").await;
    clerk.choose("Zqxwilma").await;
    let person = clerk.page.current_url().await.unwrap().path().to_owned();
    for step in ["Start today", "Start today", "Terminate"] {
        clerk.choose(step).await;
    }

    // A browser would send half a date as none.
    clerk.field("Last day").await.send_keys("02").await.unwrap();
    let value = clerk
        .value("(form => !form.noValidate && !form.checkValidity())(document.forms[0])")
        .await;
    assert_eq!(value, true);

    clerk.page.refresh().await.unwrap();
    clerk.fill(&[("The employment ends", "Now")]).await;
    clerk.choose("Terminate").await;
    clerk.expect("#person", "LT-1 due").await;
    clerk.choose("Today").await;
    clerk.expect(".owed", "Laptop LT-1").await;

    clerk.choose("Check in").await;
    clerk.scan("a misread tag").await;
    clerk.scan("LT-1").await;
    clerk.sees("is checked in from Zqxwilma").await;
    clerk.visit(&person).await;
    clerk.expect(".timeline", "Cleared").await;

    let told = clerk.texts(".timeline strong").await;
    let story = [
        "Applied for",
        "Screening began",
        "Interview booked",
        "Interview held",
        "Offer made",
        "Offer accepted",
        "Hired for",
        "Became an employee",
        "Laptop requested",
        "Was given",
        "Started work",
        "Left the company",
        "Returned",
        "Cleared",
    ];
    assert!(
        told.len() == story.len()
            && told
                .iter()
                .zip(story)
                .all(|(told, step)| told.starts_with(step)),
        "{told:?}"
    );
    clerk.audit("person").await;

    let data = clerk
        .fetch(&format!(
            "{}/data",
            person.replace("people", "privacy/employees")
        ))
        .await
        .body;
    let data: Value = serde_json::from_str(&data).unwrap();
    let parts = data["items"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|part| part.to_string().to_lowercase().contains("zqxwilma"));
    assert_eq!(
        parts
            .map(|part| text(&part["service"]))
            .take(4)
            .collect::<Vec<_>>()
            .join(" "),
        "employee-service recruitment-service asset-service integration-service"
    );

    clerk.choose("Erase").await;
    clerk
        .fill(&[
            ("Reason", "Zqxwilma asked"),
            ("I understand that this cannot be undone", ""),
        ])
        .await;
    clerk.choose("Erase for good").await;
    clerk
        .expect(
            "#erasure",
            "Every service that heard of them has confirmed it",
        )
        .await;
    clerk.audit("proof").await;

    for page in [
        &person,
        "/",
        "/people",
        "/hiring",
        "/hiring/candidates",
        "/equipment/requests?status=Fulfilled",
    ] {
        let Fetched { status, body: html } = clerk.fetch(page).await;
        assert!(
            status == 200 && !html.to_lowercase().contains("zqxwilma"),
            "{page}: {html}"
        );
    }

    assert!(
        !clerk.desk.log().to_lowercase().contains("zqxwilma")
            && !clerk.desk.log().contains(&secret)
    );

    let sent = |kind: &str| {
        receiver
            .received()
            .iter()
            .filter(|sent| sent.event["eventType"] == kind && sent.is_signed_with(&secret))
            .count()
    };
    wait_until(
        "the erasure's webhook",
        async || sent("EmployeeErased"),
        |sent| *sent > 0,
    )
    .await;
    clerk.choose("Webhooks").await;
    clerk.audit("webhooks").await;

    clerk.choose(&receiver.url).await;
    clerk.choose("Send a test").await;
    clerk.sees("The test was delivered").await;
    let before = sent("EmployeeErased");
    clerk.choose("Replay").await;
    clerk.choose("Replay").await;
    wait_until(
        "the replay",
        async || sent("EmployeeErased"),
        |sent| *sent > before,
    )
    .await;
    receiver.answer(|_| Reply::Status(500));
    clerk.choose("Send a test").await;
    clerk.sees("The test failed").await;
    clerk.audit("webhook").await;
}
