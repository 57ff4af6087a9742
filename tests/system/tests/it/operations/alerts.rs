//! The alert rules and the metrics page, as Prometheus's own tool reads them.

use std::{collections::BTreeSet, fs::File, path::Path, process::Command};

use serde_json::{Value, json};
use system_tests::{Person, accepted, text};
use test_support::wait_until;

use crate::support::{
    company::Company,
    processes::run,
    system::{REPOSITORY, integrated_system},
};

const MINUTES: u32 = 20;
const RISING: &str = "0+1x20";

/// An alert, and the series that its fault changes: each by a part of its text, with its values
/// minute by minute. An empty name means that no alert may fire.
type Case = (&'static str, &'static [(&'static str, &'static str)]);

/// Faults of one replica of two.
const FAULTS_OF_ONE: &[Case] = &[
    ("ServiceDown", &[("up{job", "0x20")]),
    (
        "DatabaseDown",
        &[
            ("database_up", "0x20"),
            (
                r#"failing{service="employee-service",task="database""#,
                "1x20",
            ),
        ],
    ),
    (
        "RelayNotRunning",
        &[(
            r#"relay_state{service="employee-service",state="BrokerBlocked""#,
            "1x20",
        )],
    ),
    (
        "ConsumerNotRunning",
        &[(
            r#"consumer_state{service="employee-service",state="BrokerUnavailable""#,
            "1x20",
        )],
    ),
    (
        "BackgroundTaskFailing",
        &[(
            r#"failing{service="employee-service",task="reporter""#,
            "1x20",
        )],
    ),
    (
        "EventsAreLate",
        &[("outbox_oldest_unsent_age_seconds", "0+60x20")],
    ),
    ("PublishesAreRefused", &[(r#"cause="refused""#, RISING)]),
    ("OutsideQueueRefuses", &[("outbox_bypassed_total", RISING)]),
    (
        "OutboxDeadLetters",
        &[(
            r#"outbox_messages{service="employee-service",status="DeadLettered""#,
            "1x20",
        )],
    ),
    (
        "ConsumerDeadLetters",
        &[(
            r#"inbox_messages{service="employee-service",status="DeadLettered""#,
            "1x20",
        )],
    ),
    (
        "ConsumerDeadLetters",
        &[(
            r#"dead_letters{service="employee-service",consumer="payroll""#,
            "1x20",
        )],
    ),
    ("ServicesDisagree", &[("outbox_disagreements", "1x20")]),
    ("ReceiptsAreOverdue", &[("outbox_overdue_receipts", "1x20")]),
    ("EventsWereResent", &[("outbox_resent_total", RISING)]),
    (
        "ReceiptQueueWasReplaced",
        &[("outbox_queues_replaced_total", RISING)],
    ),
    (
        "DatabaseWentBack",
        &[("outbox_unacknowledged_rewinds", "1x20")],
    ),
    (
        "TerminationsWereLost",
        &[("outbox_lost_terminations", "1x20")],
    ),
    (
        "HealingIsStuck",
        &[(
            r#"rewinds{service="employee-service",status="Healing""#,
            "1x20",
        )],
    ),
    (
        "ConnectionsAreShed",
        &[("http_connections_shed_total", RISING)],
    ),
    (
        "WebhookIsFailing",
        &[("webhook_longest_failure_seconds", "0+60x20")],
    ),
    (
        "WebhooksAreNotSent",
        &[("webhook_unattended_endpoints", "1x20")],
    ),
    (
        "WebhookEventsExpired",
        &[("webhook_events_expired_total", RISING)],
    ),
    ("ServerErrors", &[(r#"status="500""#, RISING)]),
    ("", &[(r#"state="Disabled""#, "1x20")]),
    ("", &[("database_up", "1x19 0")]),
    ("", &[]),
];

const FAULTS_OF_BOTH: &[Case] = &[
    (
        "RelayNotRunning",
        &[(
            r#"relay_state{service="employee-service",state="Disabled""#,
            "1x20",
        )],
    ),
    (
        "ConsumerNotRunning",
        &[(
            r#"consumer_state{service="employee-service",state="Disabled""#,
            "1x20",
        )],
    ),
];

async fn promtool(arguments: &[&str], input: &Path) {
    let mut command = Command::new("bash");
    command.args([
        "-ec",
        r#". scripts/lib/test-tools.sh; need_promtool; .dev/prometheus/usr/bin/promtool "$@""#,
        "bash",
    ]);
    command
        .args(arguments)
        .current_dir(REPOSITORY)
        .stdin(File::open(input).unwrap());
    let finished = run(command).await;
    assert_eq!(finished.code, 0, "{}{}", finished.out, finished.err);
}

/// Two replicas that each show a real page, and the one alert that must fire.
fn unit_test(page: &str, (alert, changes): &Case, faulty: &[&str]) -> Value {
    let samples = page
        .lines()
        .filter(|line| !line.starts_with('#') && !line.contains("_seconds_"))
        .filter_map(|line| line.rsplit_once(' '));
    let samples: Vec<_> = samples.chain([(r#"up{job="staffrelay"}"#, "1")]).collect();
    assert!(
        changes
            .iter()
            .all(|(part, _)| samples.iter().any(|(series, _)| series.contains(part))),
        "{changes:?}"
    );

    let mut input = Vec::new();
    for instance in ["a", "b"] {
        for (series, value) in &samples {
            let changed = changes
                .iter()
                .find(|(part, _)| series.contains(part) && faulty.contains(&instance));
            // The healthy replica's many requests must not drown its neighbour's errors.
            let usual = if instance == "b" && series.contains(r#"status="201""#) {
                "0+9000".to_owned()
            } else {
                (*value).to_owned()
            };
            let values = match changed {
                Some((_, values)) => (*values).to_owned(),
                None => format!("{usual}x{MINUTES}"),
            };
            let series = series.replacen('{', &format!(r#"{{instance="{instance}","#), 1);
            input.push(json!({"series": series, "values": values}));
        }
    }

    let mut firing = Vec::new();
    if !alert.is_empty() {
        let labels = format!(r#"{{alertname="{alert}"}}"#);
        firing.push(json!({"labels": labels, "value": 1}));
    }
    let ask = r#"group by (alertname) (ALERTS{alertstate="firing"})"#;
    json!({
        "interval": "1m",
        "input_series": input,
        "promql_expr_test": [
            {"expr": ask, "eval_time": format!("{MINUTES}m"), "exp_samples": firing},
        ],
    })
}

#[tokio::test]
async fn each_metric_has_help_and_each_alert_fires_on_its_fault_alone() {
    let mut system = integrated_system().await;
    system
        .set(
            "EXTRA_CONSUMERS",
            "integration-service=#;payroll=employee.*",
        )
        .set("RECONCILE_AFTER", "1h");
    let company = Company::running_on(system).await;

    let application = accepted(&company.recruiter, "grace@example.org", "2030-01-01").await;
    company.recruiter.act(&application, "hire").await.ok();
    company.hr.create("employees", Person::body()).await;
    company.databases[0]
        .execute("DROP TABLE outbox_audit")
        .await;
    assert_eq!(company.hr.get("/diagnostics/audit").await.status, 500);

    let scrape = async || text(&company.hr.get("/metrics").await.ok()).to_owned();
    let is_whole = |page: &String| {
        page.contains(r#"consumer="payroll""#)
            && page.contains("inbox_handling_latency_seconds_bucket")
    };
    let page = wait_until("a page with every metric", scrape, is_whole).await;
    let file = company.folder.path().join("input");
    let scrape = async || text(&company.integration().get("/metrics").await.ok()).to_owned();
    let webhooks = wait_until("the webhooks' gauges", scrape, |page| {
        page.contains("webhook_backlog")
    })
    .await;
    for page in [&page, &webhooks] {
        std::fs::write(&file, page).unwrap();
        promtool(&["check", "metrics"], &file).await;
    }
    let page = page
        + &Vec::from_iter(webhooks.lines().filter(|line| line.starts_with("webhook_"))).join("\n");

    let cases = || {
        FAULTS_OF_ONE
            .iter()
            .map(|case| (case, &["a"][..]))
            .chain(FAULTS_OF_BOTH.iter().map(|case| (case, &["a", "b"][..])))
    };
    let tests: Vec<_> = cases()
        .map(|(case, faulty)| unit_test(&page, case, faulty))
        .collect();
    std::fs::write(
        &file,
        json!({"rule_files": [format!("{REPOSITORY}/deploy/alerts.yml")], "tests": tests})
            .to_string(),
    )
    .unwrap();
    promtool(&["test", "rules", file.to_str().unwrap()], &file).await;

    let read = |name: &str| std::fs::read_to_string(format!("{REPOSITORY}/{name}")).unwrap();
    let rules = read("deploy/alerts.yml");
    let runbook = read("docs/runbook.md");
    let alerts: BTreeSet<_> = rules
        .lines()
        .filter_map(|line| line.trim().strip_prefix("- alert: "))
        .collect();
    assert_eq!(
        alerts,
        cases()
            .map(|((alert, _), _)| *alert)
            .filter(|alert| !alert.is_empty())
            .collect()
    );

    for alert in alerts {
        assert!(
            runbook.contains(&format!("### {alert}\n")),
            "the runbook lacks {alert}"
        );
    }
}
