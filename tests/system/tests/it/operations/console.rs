//! The operator's console shows flows, dead letters, tasks and rewinds, and repairs them by
//! keyboard.

use fantoccini::{Locator, key::Key};
use serde_json::json;
use system_tests::{ASSET, EMPLOYEE, Person, accepted, text};
use test_support::wait_for;

use crate::support::{
    browser::{MARKUP, open_console},
    company::Company,
    system::new_system,
    tokens::{SECRET, token},
};

#[tokio::test]
async fn an_operator_follows_a_hire_and_mends_a_dead_letter_by_keyboard() {
    let mut system = new_system().await;
    system
        .set("OUTBOX_MAX_ATTEMPTS", "1")
        .set("EXTRA_CONSUMERS", "payroll=employee.EmployeeCreated");
    let mut company = Company::running_on(system).await;

    let browser = open_console(&company, "overview").await;
    browser
        .expect("[data-service=asset-service]", "Connected to the broker")
        .await;
    let application = accepted(&company.recruiter, "grace@example.org", "2030-01-01").await;
    company
        .recruiter
        .with("x-correlation-id", "hire-4711")
        .act(&application, "hire")
        .await
        .ok();
    browser
        .expect("[data-service=employee-service] .figures", "1\nhandled")
        .await;
    browser.screenshot("overview").await;

    browser.press("Flow").await;
    browser.expect("#controls", "Correlation id").await;
    browser
        .page
        .find(Locator::Css("#controls input"))
        .await
        .unwrap()
        .send_keys(&format!("hire-4711{}", Key::Enter))
        .await
        .unwrap();
    browser
        .expect(".tree > li > ul > li > ul > li", "AssetRequested")
        .await;
    assert_eq!(browser.value("location.hash").await, "#flow?id=hire-4711");
    browser.screenshot("flow").await;

    company.broker.delete("payroll.events").await;
    let mend = company
        .broker
        .refuse_in("payroll.events", "employee.EmployeeCreated")
        .await;
    let hr = company.hr.with("x-correlation-id", "<b>bold</b>");
    hr.create(
        "employees",
        json!({"firstName": MARKUP, "email": Person::new_email()}),
    )
    .await;
    browser.press("Dead letters").await;
    browser
        .expect("[data-service=employee-service]", "<b>bold</b>")
        .await;
    browser.screenshot("dead").await;

    browser.press("EmployeeCreated").await;
    browser.expect("pre", MARKUP).await;
    browser.screenshot("message").await;
    mend.await;
    browser.press("Replay").await;
    browser.type_keys(&format!("{MARKUP}{}", Key::Enter)).await;
    browser.expect("dl", "Processed").await;

    browser.press("Audit").await;
    browser.expect("#title", "Audit trail").await;
    browser
        .expect("[data-service=employee-service]", MARKUP)
        .await;

    let value = browser
        .value("[document.images.length, document.title]")
        .await;
    assert_eq!(value, json!([0, "Audit trail · StaffRelay"]));

    company.it.end("KILL").await;
    browser.press("Messages").await;
    browser
        .expect("[data-service=asset-service]", "does not answer")
        .await;
    browser
        .expect("[data-service=recruitment-service]", "CandidateHired")
        .await;
    browser.screenshot("messages").await;

    browser.press("hire-4711").await;
    browser
        .expect(".tree > li > ul > li", "EmployeeCreated")
        .await;
    browser.expect("#view", "its events are missing").await;
    browser.page.refresh().await.unwrap();
    browser.expect(".tree", "CandidateHired").await;
}

#[tokio::test]
async fn in_jwt_mode_the_console_asks_for_an_operators_token() {
    let mut system = new_system().await;
    system
        .set("AUTH_MODE", "jwt")
        .set("JWT_SECRET", SECRET)
        .set("AMQP_URL", "");
    let company = Company::running_on(system).await;

    let browser = open_console(&company, "").await;
    browser.expect("main", "need a token").await;
    browser
        .type_keys(&format!(
            "{}{}",
            token(json!({"roles": ["hr"]})),
            Key::Enter
        ))
        .await;
    browser.expect("main", "this needs the role operator").await;

    browser
        .type_keys(&format!(
            "{}{}",
            token(json!({"roles": ["operator"]})),
            Key::Enter
        ))
        .await;
    browser
        .expect(
            "[data-service=asset-service]",
            "The broker cannot be reached",
        )
        .await;

    browser.press("Forget token").await;
    wait_for("", async || {
        browser
            .value("document.getElementById('view').innerText")
            .await
    })
    .await;
}

#[tokio::test]
async fn the_console_names_a_failing_task_and_finds_a_day_and_the_missing_receipts() {
    let mut system = new_system().await;
    system
        .set("EXTRA_CONSUMERS", "payroll=employee.EmployeeLeaveStarted")
        .set("OUTBOX_RETENTION", "0");
    system.set("INBOX_RETENTION", "1s");
    let company = Company::running_on(system).await;

    company
        .hr
        .act(&company.employee().await, "start-leave")
        .await
        .ok();
    let rows = company
        .hr
        .wait_for(
            "/diagnostics/outbox/messages",
            "/items/0/deliveries/0/status",
            "Handled",
        )
        .await;
    let browser = open_console(&company, "overview").await;
    browser
        .expect(
            "[data-service=employee-service] .figures",
            "1\nawaiting a receipt",
        )
        .await;

    browser
        .value(
            "[...document.links].find((link) => link.textContent === '1awaiting a \
             receipt').click()",
        )
        .await;
    browser.expect("#view", "EmployeeLeaveStarted").await;

    let value = browser
        .value("document.querySelectorAll('tbody tr').length")
        .await;
    assert_eq!(value, 1);

    let day = &text(&rows["items"][0]["occurredAtUtc"])[..10];
    for (from, to, shown) in [
        (day, day, "EmployeeLeaveStarted"),
        ("2020-01-01", "2020-01-01", "None."),
    ] {
        browser
            .value(&format!("location.hash = 'messages?from={from}&to={to}'"))
            .await;
        browser
            .expect("[data-service=employee-service]", shown)
            .await;
    }

    company.databases[EMPLOYEE]
        .execute("DROP FUNCTION inbox_purge")
        .await;
    browser.press("Overview").await;
    browser
        .expect(
            "[data-service=employee-service]",
            "The retention task is failing",
        )
        .await;
    browser.screenshot("failing").await;

    browser.press("Tasks").await;
    browser
        .expect("[data-service=employee-service] td .bad", "Failing")
        .await;
    browser
        .expect("[data-service=employee-service] table", "inbox_purge")
        .await;
    browser.screenshot("tasks").await;
}

#[tokio::test]
async fn an_operator_sees_what_a_rewind_lost_and_acknowledges_it() {
    let mut company = Company::reconciling(&[]).await;
    let leaver = company.employee().await;
    let backup = company.back_up(EMPLOYEE).await;
    company.hr.act(&leaver, "terminate").await.ok();
    company.restore(EMPLOYEE, &backup).await;
    company.wait_until_healed(EMPLOYEE).await;

    let browser = open_console(&company, "overview").await;
    browser
        .expect(
            "[data-service=employee-service] .bad",
            "The database went back to",
        )
        .await;

    browser.press("Rewind: Healed").await;
    browser.expect("#view tbody tr", "EmployeeTerminated").await;
    browser.screenshot("rewinds").await;
    browser.press("Acknowledge").await;
    browser.expect("#repair", "The alerts end").await;

    browser.type_keys(&format!("Redone{}", Key::Enter)).await;
    browser.expect("#view", "Acknowledged 2").await;
    browser.press("Overview").await;
    browser
        .expect("[data-service=employee-service]", "Connected to the broker")
        .await;

    let value = browser
        .value("document.querySelectorAll('p.bad a').length")
        .await;
    assert_eq!(value, 0);
}

#[tokio::test]
async fn an_operator_sees_what_a_consumer_lacks_and_acknowledges_it() {
    let company = Company::reconciling(&[("DEAD_LETTER_RETRY", "0")]).await;
    let leaver = company.employee().await;
    company.databases[ASSET].break_table("holders").await;
    company.hr.act(&leaver, "terminate").await.ok();
    let browser = open_console(&company, "overview").await;
    let card = "[data-service=employee-service]";

    // The termination is discarded, and then the present state.
    for shown in ["The present state is being sent", "Acknowledge"] {
        company
            .it
            .wait_for("/diagnostics/inbox", "/counts/DeadLettered", 1)
            .await;
        company
            .it
            .post(
                "/diagnostics/inbox/discard",
                json!({"status": "DeadLettered", "reason": "In haste"}),
            )
            .await
            .ok();
        browser.expect(card, shown).await;
    }

    browser
        .expect(card, "asset-service lacks a discarded EmployeeTerminated")
        .await;
    browser.screenshot("disagreement").await;
    browser.press("Acknowledge").await;
    browser
        .expect(
            "#repair",
            "asset-service may know less than employee-service",
        )
        .await;

    browser
        .type_keys(&format!("IT was told{}", Key::Enter))
        .await;
    wait_for(0, async || {
        browser
            .value("document.querySelectorAll('#view p.bad').length")
            .await
    })
    .await;
    assert_eq!(
        company.hr.column("/diagnostics/audit", "reason").await,
        ["IT was told"]
    );
}
