//! `status`: the figures, and what in them needs attention.

use std::time::Duration;

use anyhow::Result;
use api_types::diagnostics::{
    InboxOverview, LinkState, OutboxOverview, Rewind, Status, TaskState, TaskStatus, Tasks,
};
use clap::Args;
use client::Service;
use serde::Serialize;
use serde_json::{Value, json};

use super::rewinds;
use crate::{
    connection::Connection,
    exit::Exit,
    lists::whole_list,
    output::{ABSENT, Output, optional, printable, table, timestamp},
    with_json::WithJson,
};

const HEADERS: [&str; 10] = [
    "SERVICE", "RELAY", "UNSENT", "OLDEST", "SENT", "AWAITING", "CONSUMER", "QUEUED", "HANDLED",
    "DEAD",
];
const TASK_HEADERS: [&str; 5] = [
    "SERVICE",
    "TASK",
    "STATE",
    "LAST SUCCESS (UTC)",
    "LAST ERROR",
];

#[derive(Args)]
pub struct Options {
    /// An unsent event older than this needs attention
    #[arg(long, default_value = "1m", value_parser = humantime::parse_duration)]
    max_age: Duration,
}

/// What a service reads from its database.
#[derive(Serialize)]
struct Figures {
    outbox: WithJson<OutboxOverview>,
    inbox: WithJson<InboxOverview>,
    rewinds: Vec<WithJson<Rewind>>,
}

impl Figures {
    async fn fetch(service: &Service) -> Result<Self, client::Error> {
        let (outbox, inbox, rewinds) = tokio::try_join!(
            service.get_json(&["diagnostics", "outbox"]),
            service.get_json(&["diagnostics", "inbox"]),
            whole_list(service, &["diagnostics", "rewinds"]),
        )?;
        Ok(Self {
            outbox,
            inbox,
            rewinds,
        })
    }
}

/// One service's part of the output.
#[derive(Serialize)]
struct Report {
    service: String,

    /// `None` if any call to the service failed.
    #[serde(flatten)]
    figures: Option<Figures>,

    #[serde(skip)]
    tasks: Vec<TaskStatus>,

    #[serde(rename = "tasks")]
    tasks_json: Value,

    problems: Vec<String>,

    #[serde(skip)]
    exit: Exit,
}

impl Options {
    pub async fn run(self, connection: &Connection, output: Output) -> Result<Exit> {
        let mut reports = Vec::new();
        let mut exit = Exit::Success;
        for service in connection.chosen()? {
            let report = self.check(&service).await;
            exit = exit.max(report.exit);
            reports.push(report);
        }

        let data = json!({ "healthy": exit == Exit::Success, "services": reports });
        output.print(&data, || describe(&reports));
        Ok(exit)
    }

    async fn check(&self, service: &Service) -> Report {
        let (figures, tasks) = tokio::join!(
            Figures::fetch(service),
            service.get_json::<WithJson<Tasks>>(&["diagnostics", "tasks"]),
        );
        let mut report = Report {
            service: service.name.clone(),
            figures: None,
            tasks: Vec::new(),
            tasks_json: json!([]),
            problems: Vec::new(),
            exit: Exit::Success,
        };

        // The tasks need no database, so they can say why the figures are missing.
        if let Ok(tasks) = &tasks {
            report.tasks.clone_from(&tasks.items);
            report.tasks_json = tasks.json["items"].clone();
            report
                .problems
                .extend(tasks.items.iter().filter_map(task_problem));
        }

        match (figures, tasks) {
            (Ok(figures), Ok(_)) => {
                report
                    .problems
                    .extend(self.problems(&figures, &report.tasks));
                report.service.clone_from(&figures.outbox.service);
                report.figures = Some(figures);
            }
            (Err(error), _) | (_, Err(error)) => {
                report.problems.insert(0, error.to_string());
                report.exit = Exit::for_failed_call(&error);
            }
        }

        if !report.problems.is_empty() {
            report.exit = report.exit.max(Exit::Attention);
        }
        report
    }

    fn problems(&self, figures: &Figures, tasks: &[TaskStatus]) -> Vec<String> {
        let outbox = &figures.outbox.summary;
        let inbox = &figures.inbox.summary;

        let mut problems = Vec::new();
        for rewind in &figures.rewinds {
            problems.extend(rewinds::problem(rewind));
        }
        problems.extend(link_problem("relay", &figures.outbox.relay, tasks));
        problems.extend(link_problem("consumer", &figures.inbox.consumer, tasks));
        if let Some(age) = outbox.oldest_unsent_age_seconds
            && age > self.max_age.as_secs_f64()
        {
            problems.push(format!("an event has waited {age:.0} s to be sent"));
        }

        let mut expect_none = |what: &str, count: i64| {
            if count > 0 {
                problems.push(format!("{what}: {count}"));
            }
        };
        expect_none("dead letters in the outbox", outbox.counts.dead_lettered);
        expect_none("dead letters in the inbox", inbox.counts.dead_lettered);
        for backlog in &outbox.consumers {
            let consumer = printable(&backlog.consumer);
            expect_none(
                &format!("receipts overdue from {consumer}"),
                backlog.overdue,
            );
            expect_none(
                &format!("dead letters at {consumer}"),
                backlog.dead_lettered,
            );
            expect_none(
                &format!("`staffctl disagreements` lists discarded events that {consumer} lacks"),
                backlog.disagreements,
            );
        }
        problems
    }
}

fn task_problem(task: &TaskStatus) -> Option<String> {
    if task.state != TaskState::Failing {
        return None;
    }
    let name = printable(&task.name);
    let error = optional(task.last_error.as_ref());
    Some(format!("the {name} task is failing: {error}"))
}

/// The problem of the relay or the consumer. An error that a failing task shows is not repeated.
fn link_problem(name: &str, status: &Status, tasks: &[TaskStatus]) -> Option<String> {
    let is_shown_by_a_task = tasks
        .iter()
        .any(|task| task.state == TaskState::Failing && task.last_error == status.last_error);

    match (status.state, &status.last_error) {
        (LinkState::Disabled, _) => None,
        (state, Some(error)) if !is_shown_by_a_task => {
            Some(format!("the {name} is {state}: {}", printable(error)))
        }
        (LinkState::Running, _) => None,
        (state, _) => Some(format!("the {name} is {state}")),
    }
}

fn describe(reports: &[Report]) -> String {
    let mut text = table(HEADERS, reports.iter().map(figure_cells));

    let mut task_rows = Vec::new();
    for report in reports {
        task_rows.extend(
            report
                .tasks
                .iter()
                .map(|task| task_cells(&report.service, task)),
        );
    }
    if !task_rows.is_empty() {
        text += &format!("\n\n{}", table(TASK_HEADERS, task_rows));
    }

    for report in reports {
        for problem in &report.problems {
            text += &format!("\n! {}: {}", printable(&report.service), printable(problem));
        }
    }
    text
}

fn figure_cells(report: &Report) -> [String; 10] {
    let service = printable(&report.service);
    let Some(Figures { outbox, inbox, .. }) = &report.figures else {
        let mut cells = [ABSENT; 10].map(String::from);
        cells[0] = service;
        return cells;
    };

    let outgoing = &outbox.summary.counts;
    let incoming = &inbox.summary.counts;
    let oldest_age = outbox.summary.oldest_unsent_age_seconds;
    [
        service,
        outbox.relay.state.to_string(),
        (outgoing.pending + outgoing.processing + outgoing.failed).to_string(),
        optional(oldest_age.map(|age| format!("{age:.1} s"))),
        outgoing.processed.to_string(),
        outbox.summary.awaiting_receipt.to_string(),
        inbox.consumer.state.to_string(),
        optional(inbox.queue_depth),
        incoming.handled.to_string(),
        (outgoing.dead_lettered + incoming.dead_lettered).to_string(),
    ]
}

fn task_cells(service: &str, task: &TaskStatus) -> [String; 5] {
    let mut last_error = optional(task.last_error_at_utc.map(timestamp));
    // A failing task's error is among the problems.
    if let Some(error) = &task.last_error
        && task.state != TaskState::Failing
    {
        last_error += &format!(" {}", printable(error));
    }

    [
        printable(service),
        printable(&task.name),
        task.state.to_string(),
        optional(task.last_success_at_utc.map(timestamp)),
        last_error,
    ]
}
