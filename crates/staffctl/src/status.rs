//! `status`: the figures, and what in them needs attention.

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use crate::{
    Exit,
    client::Connection,
    output::{Output, items, table, text},
};

#[derive(Args)]
pub struct Options {
    /// An unsent event older than this needs attention
    #[arg(long, default_value = "1m", value_parser = humantime::parse_duration)]
    max_age: Duration,
}

impl Options {
    pub async fn run(self, connection: &Connection, output: Output) -> Result<Exit> {
        let (mut reports, mut exit) = (Vec::new(), Exit::Fine);
        for service in connection.chosen()? {
            let answers = tokio::try_join!(
                service.get(&["diagnostics", "outbox"], &[]),
                service.get(&["diagnostics", "inbox"], &[])
            );
            reports.push(match answers {
                Ok((outbox, inbox)) => {
                    let problems = self.problems(&outbox, &inbox);
                    exit = exit.max(if problems.is_empty() { Exit::Fine } else { Exit::Attention });
                    json!({ "service": outbox["service"], "problems": problems, "outbox": outbox, "inbox": inbox })
                }
                Err(error) => {
                    exit = exit.max(Exit::of(&error));
                    json!({ "service": service.name, "problems": [error.to_string()] })
                }
            });
        }
        output.print(&json!({ "healthy": exit == Exit::Fine, "services": reports }), || describe(&reports));
        Ok(exit)
    }

    fn problems(&self, outbox: &Value, inbox: &Value) -> Vec<String> {
        let mut problems = Vec::new();
        for (part, status) in [("relay", &outbox["relay"]), ("consumer", &inbox["consumer"])] {
            if status["state"] != "Disabled" && (status["state"] != "Running" || !status["lastError"].is_null()) {
                problems.push(format!("the {part} is {}: {}", text(&status["state"]), text(&status["lastError"])));
            }
        }
        if let Some(age) = outbox["oldestUnsentAgeSeconds"].as_f64().filter(|age| *age > self.max_age.as_secs_f64()) {
            problems.push(format!("an event has waited {age:.0} s to be sent"));
        }
        let own = [("outbox", outbox), ("inbox", inbox)]
            .map(|(side, summary)| (format!("dead letters in the {side}"), &summary["counts"]["DeadLettered"]));
        let downstream = items(&outbox["consumers"]).flat_map(|backlog| {
            [("receipts overdue from", "overdue"), ("dead letters at", "deadLettered")]
                .map(|(words, field)| (format!("{words} {}", text(&backlog["consumer"])), &backlog[field]))
        });
        let counted = own.into_iter().chain(downstream).filter(|(_, count)| count.as_i64() > Some(0));
        problems.extend(counted.map(|(words, count)| format!("{words}: {count}")));
        problems
    }
}

fn describe(reports: &[Value]) -> String {
    let row = |report: &Value| {
        let (outbox, inbox) = (&report["outbox"], &report["inbox"]);
        let sum = |counts: &[&Value]| text(&json!(counts.iter().map(|count| count.as_i64()).sum::<Option<i64>>()));
        [
            text(&report["service"]),
            text(&outbox["relay"]["state"]),
            sum(&["Pending", "Processing", "Failed"].map(|status| &outbox["counts"][status])),
            outbox["oldestUnsentAgeSeconds"].as_f64().map_or("-".into(), |age| format!("{age:.1} s")),
            text(&outbox["counts"]["Processed"]),
            text(&outbox["awaitingReceipt"]),
            text(&inbox["consumer"]["state"]),
            text(&inbox["queueDepth"]),
            text(&inbox["counts"]["Handled"]),
            sum(&[&outbox["counts"]["DeadLettered"], &inbox["counts"]["DeadLettered"]]),
        ]
    };
    let headers = ["SERVICE", "RELAY", "UNSENT", "OLDEST", "SENT", "AWAITING", "CONSUMER", "QUEUED", "HANDLED", "DEAD"];
    let problems = reports.iter().flat_map(|report| {
        items(&report["problems"]).map(|problem| format!("\n! {}: {}", text(&report["service"]), text(problem)))
    });
    table(headers, reports.iter().map(row)) + &problems.collect::<String>()
}
