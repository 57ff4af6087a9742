//! `status`: the figures, and what in them needs attention.

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use crate::{
    Exit,
    connection::Connection,
    output::{Output, items, table, text},
    rewinds::{self, rewinds_of},
};

#[derive(Args)]
pub struct Options {
    /// An unsent event older than this needs attention
    #[arg(long, default_value = "1m", value_parser = humantime::parse_duration)]
    max_age: Duration,
}

impl Options {
    pub async fn run(self, connection: &Connection, output: Output) -> Result<Exit> {
        let mut reports = Vec::new();
        let mut exit = Exit::Fine;
        for service in connection.chosen()? {
            let (answers, tasks) = tokio::join!(
                async {
                    tokio::try_join!(
                        service.get(&["diagnostics", "outbox"], &[]),
                        service.get(&["diagnostics", "inbox"], &[]),
                        rewinds_of(&service)
                    )
                },
                service.get(&["diagnostics", "tasks"], &[])
            );
            // The tasks need no database, so they can say why the rest is missing.
            let (tasks, unknown) = match tasks {
                Ok(mut answer) => (answer["items"].take(), None),
                Err(error) => (json!([]), Some(error)),
            };
            let failing = items(&tasks).filter(|task| task["state"] == "Failing");
            let mut problems: Vec<_> = failing
                .map(|task| {
                    format!(
                        "the {} task is failing: {}",
                        text(&task["name"]),
                        text(&task["lastError"])
                    )
                })
                .collect();
            let mut report = match answers.and_then(|answers| unknown.map_or(Ok(answers), Err)) {
                Ok((outbox, inbox, rewinds)) => {
                    problems.extend(rewinds.iter().filter_map(rewinds::problem));
                    problems.extend(self.problems(&outbox, &inbox, &tasks));
                    json!({ "service": outbox["service"], "outbox": outbox, "inbox": inbox, "rewinds": rewinds })
                }
                Err(error) => {
                    exit = exit.max(Exit::of(&error));
                    problems.insert(0, error.to_string());
                    json!({ "service": service.name })
                }
            };
            exit = exit.max(if problems.is_empty() {
                Exit::Fine
            } else {
                Exit::Attention
            });
            (report["problems"], report["tasks"]) = (problems.into(), tasks);
            reports.push(report);
        }
        output.print(
            &json!({ "healthy": exit == Exit::Fine, "services": reports }),
            || describe(&reports),
        );
        Ok(exit)
    }

    fn problems(&self, outbox: &Value, inbox: &Value, tasks: &Value) -> Vec<String> {
        let mut problems = Vec::new();
        for (part, status) in [
            ("relay", &outbox["relay"]),
            ("consumer", &inbox["consumer"]),
        ] {
            let is_told = |error: &&Value| {
                items(tasks).any(|task| task["state"] == "Failing" && task["lastError"] == **error)
            };
            let error =
                Some(&status["lastError"]).filter(|error| !error.is_null() && !is_told(error));
            if status["state"] != "Disabled" && (status["state"] != "Running" || error.is_some()) {
                let cause = error
                    .map(|error| format!(": {}", text(error)))
                    .unwrap_or_default();
                problems.push(format!("the {part} is {}{cause}", text(&status["state"])));
            }
        }
        if let Some(age) = outbox["oldestUnsentAgeSeconds"]
            .as_f64()
            .filter(|age| *age > self.max_age.as_secs_f64())
        {
            problems.push(format!("an event has waited {age:.0} s to be sent"));
        }
        let own = [("outbox", outbox), ("inbox", inbox)].map(|(side, summary)| {
            (
                format!("dead letters in the {side}"),
                &summary["counts"]["DeadLettered"],
            )
        });
        let downstream = items(&outbox["consumers"]).flat_map(|backlog| {
            let consumer = text(&backlog["consumer"]);
            [
                (
                    format!("receipts overdue from {consumer}"),
                    &backlog["overdue"],
                ),
                (
                    format!("dead letters at {consumer}"),
                    &backlog["deadLettered"],
                ),
                (
                    format!(
                        "`staffctl disagreements` lists discarded events that {consumer} lacks"
                    ),
                    &backlog["disagreements"],
                ),
            ]
        });
        let counted = own
            .into_iter()
            .chain(downstream)
            .filter(|(_, count)| count.as_i64() > Some(0));
        problems.extend(counted.map(|(words, count)| format!("{words}: {count}")));
        problems
    }
}

fn describe(reports: &[Value]) -> String {
    let row = |report: &Value| {
        let outbox = &report["outbox"];
        let inbox = &report["inbox"];
        let sum = |counts: &[&Value]| {
            text(&json!(
                counts
                    .iter()
                    .map(|count| count.as_i64())
                    .sum::<Option<i64>>()
            ))
        };
        [
            text(&report["service"]),
            text(&outbox["relay"]["state"]),
            sum(&["Pending", "Processing", "Failed"].map(|status| &outbox["counts"][status])),
            outbox["oldestUnsentAgeSeconds"]
                .as_f64()
                .map_or("-".into(), |age| format!("{age:.1} s")),
            text(&outbox["counts"]["Processed"]),
            text(&outbox["awaitingReceipt"]),
            text(&inbox["consumer"]["state"]),
            text(&inbox["queueDepth"]),
            text(&inbox["counts"]["Handled"]),
            sum(&[
                &outbox["counts"]["DeadLettered"],
                &inbox["counts"]["DeadLettered"],
            ]),
        ]
    };
    let headers = [
        "SERVICE", "RELAY", "UNSENT", "OLDEST", "SENT", "AWAITING", "CONSUMER", "QUEUED",
        "HANDLED", "DEAD",
    ];
    let problems = reports.iter().flat_map(|report| {
        items(&report["problems"])
            .map(|problem| format!("\n! {}: {}", text(&report["service"]), text(problem)))
    });
    format!(
        "{}{}{}",
        table(headers, reports.iter().map(row)),
        describe_tasks(reports),
        problems.collect::<String>()
    )
}

fn describe_tasks(reports: &[Value]) -> String {
    let row = |report: &Value, task: &Value| {
        let [success, error] = ["lastSuccessAtUtc", "lastErrorAtUtc"]
            .map(|field| text(&task[field]).chars().take(19).collect::<String>());
        // A failing task's error is among the problems.
        let past = task["lastError"].is_string() && task["state"] != "Failing";
        let error = if past {
            format!("{error} {}", text(&task["lastError"]))
        } else {
            error
        };
        [
            text(&report["service"]),
            text(&task["name"]),
            text(&task["state"]),
            success,
            error,
        ]
    };
    let rows: Vec<_> = reports
        .iter()
        .flat_map(|report| items(&report["tasks"]).map(move |task| row(report, task)))
        .collect();
    let headers = [
        "SERVICE",
        "TASK",
        "STATE",
        "LAST SUCCESS (UTC)",
        "LAST ERROR",
    ];
    if rows.is_empty() {
        String::new()
    } else {
        format!("\n\n{}", table(headers, rows))
    }
}
