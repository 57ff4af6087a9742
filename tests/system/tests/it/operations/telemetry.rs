//! Logs and metrics have what an operator needs, and no personal data.

use serde_json::{Value, json};
use system_tests::{EMPLOYEE, accepted, id, text};
use test_support::wait_until;

use crate::support::{company::Company, system::new_system};

#[tokio::test]
async fn a_500_is_logged_under_its_correlation_id() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    system.databases[EMPLOYEE]
        .execute("DROP TABLE outbox_audit, employees CASCADE")
        .await;
    for (flow, path) in [
        ("failed-list", "/api/employees"),
        ("failed-audit", "/diagnostics/audit"),
    ] {
        assert_eq!(
            hr.with("x-correlation-id", flow).get(path).await.status,
            500
        );
        assert!(
            hr.log()
                .lines()
                .any(|line| line.contains(flow) && line.contains("does not exist")),
            "{}",
            hr.log()
        );
    }
}

#[tokio::test]
async fn metrics_have_what_the_alerts_need_and_logs_hold_no_personal_data() {
    let mut system = new_system().await;
    system
        .set("LOG_FORMAT", "json")
        .set("RUST_LOG", "debug")
        .set("EXTRA_CONSUMERS", "payroll=employee.*")
        .set("RECONCILE_AFTER", "100ms");
    let company = Company::running_on(system).await;

    let application = accepted(&company.recruiter, "grace@example.org", "2030-01-01").await;
    company.recruiter.act(&application, "hire").await.ok();
    company
        .hr
        .wait_for("/diagnostics/outbox", "/counts/Processed", 1)
        .await;
    let employee = text(&company.hr.column("/api/employees?q=Tanaka", "id").await[0]).to_owned();
    company
        .hr
        .patch(
            &format!("/api/employees/{employee}"),
            json!({"email": "Tanaka"}),
        )
        .await;

    let overdue = r#"outbox_overdue_receipts{service="employee-service",consumer="payroll"} 1"#;
    let scrape = async || text(&company.hr.get("/metrics").await.ok()).to_owned();
    let metrics = wait_until("an overdue receipt", scrape, |metrics| {
        metrics.contains(overdue)
    })
    .await;
    assert!(
        metrics.contains(r#"route="/api/employees/{id}",status="422"} 1"#)
            && !metrics.contains(id(&employee)),
        "{metrics}"
    );

    let rules = include_str!("../../../../../deploy/alerts.yml")
        .split(|character: char| !character.is_alphanumeric() && character != '_');
    let named = rules.filter(|word| {
        ["outbox_", "inbox_", "http_", "database_"]
            .iter()
            .any(|start| word.starts_with(start))
    });
    for name in named.chain([
        "outbox_publish_latency_seconds_bucket",
        "inbox_handling_latency_seconds_bucket",
    ]) {
        assert!(metrics.contains(&format!("\n{name}{{")), "{name}");
    }

    let password = company.broker.url.split(['@', ':']).nth(2).unwrap();
    for log in [company.hr.log(), company.recruiter.log(), company.it.log()] {
        let lines: Vec<Value> = log
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'))
            .map(|line| line.parse().unwrap())
            .collect();
        assert!(lines.iter().any(|line| line["message"] == "listening"));
        assert!(
            !log.contains("Tanaka") && !log.contains("grace@") && !log.contains(password),
            "{log}"
        );
    }
}
