//! `demo`: one person is hired, gets a laptop, leaves and gives it back.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use client::Service;
use reqwest::Method;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    Exit,
    connection::Connection,
    flow::Flow,
    output::{Output, items, text},
};

const PATIENCE: Duration = Duration::from_secs(30);

async fn wait_for<T>(what: &str, look: impl AsyncFn() -> Result<Option<T>>) -> Result<T> {
    let started = Instant::now();
    loop {
        if let Some(found) = look().await? {
            return Ok(found);
        }
        ensure!(
            started.elapsed() < PATIENCE,
            "gave up waiting for {what}; `staffctl status` may say why"
        );
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

/// Posts under `/api`, as part of a flow, and gives the resource's id.
async fn post(service: &Service, flow: &str, path: &[&str], body: Value) -> Result<String> {
    let request = service
        .request(Method::POST, &[&["api"], path].concat())
        .header("x-correlation-id", flow);
    Ok(text(&service.json(request.json(&body)).await?["id"]))
}

/// Waits for a field of a resource to be set.
async fn field(service: &Service, collection: &str, id: &str, name: &str) -> Result<String> {
    let look = async || {
        let value = service.get(&["api", collection, id], &[]).await?[name].take();
        Ok((!value.is_null() && value != false).then(|| text(&value)))
    };
    wait_for(&format!("{name} in {}", service.name), look).await
}

/// Waits until the three services have handled the whole flow. Outside subscribers may take their
/// time.
async fn settled(connection: &Connection, correlation_id: &str) -> Result<Flow> {
    let is_done = |event: &Value| {
        let is_awaited = |delivery: &Value| {
            delivery["status"] == "Awaiting" && text(&delivery["consumer"]).ends_with("-service")
        };
        event["status"] == "Processed" && !items(&event["deliveries"]).any(is_awaited)
    };
    let fetch = async || {
        let (flow, mut failures) = Flow::fetch(connection, correlation_id).await?;
        failures.pop().map_or(Ok(flow), Err)
    };
    // A handler's events commit before its receipt, so a second look finds any that the first was
    // too early for.
    let look = async || {
        let first = fetch().await?;
        let second = fetch().await?;
        Ok(
            (first.events.iter().all(is_done) && first.events.len() == second.events.len())
                .then_some(second),
        )
    };
    wait_for("the receipts", look).await
}

async fn hire(recruitment: &Service, run: &str, flow: &str) -> Result<String> {
    let before = &format!("demo-application-{run}");
    let opening = post(
        recruitment,
        before,
        &["openings"],
        json!({ "title": "Engineer", "department": "Demo" }),
    )
    .await?;
    post(
        recruitment,
        before,
        &["openings", &opening, "publish"],
        json!({}),
    )
    .await?;
    let person = json!({ "firstName": "Ada", "lastName": "Demo", "email": format!("ada.{run}@example.org") });
    let candidate = post(recruitment, before, &["candidates"], person).await?;
    let id = post(
        recruitment,
        before,
        &["applications"],
        json!({ "openingId": opening, "candidateId": candidate }),
    )
    .await?;
    let yesterday = chrono::Utc::now().date_naive().pred_opt();
    post(
        recruitment,
        before,
        &["applications", &id, "offer"],
        json!({ "startDate": yesterday }),
    )
    .await?;
    post(
        recruitment,
        before,
        &["applications", &id, "accept-offer"],
        json!({}),
    )
    .await?;
    post(
        recruitment,
        flow,
        &["applications", &id, "hire"],
        json!({ "workEmail": format!("ada.{run}@example.com") }),
    )
    .await?;
    field(recruitment, "applications", &id, "employeeId").await
}

pub async fn run(connection: &Connection, output: Output) -> Result<Exit> {
    let employees = connection.service("employee")?;
    let assets = connection.service("asset")?;
    let run = &Uuid::now_v7().simple().to_string()[24..];
    let joining = format!("demo-hire-{run}");
    let leaving = format!("demo-leaver-{run}");

    output.say(&format!(
        "A recruiter hires Ada, and IT hands her a laptop. The flow is {joining}.\n"
    ));
    let employee = hire(&connection.service("recruitment")?, run, &joining).await?;
    settled(connection, &joining).await?;
    let laptop =
        json!({ "tag": format!("DEMO-{run}"), "name": "14-inch laptop", "category": "Laptop" });
    let laptop = post(&assets, &joining, &["assets"], laptop).await?;
    post(
        &assets,
        &joining,
        &["assets", &laptop, "assign"],
        json!({ "employeeId": employee }),
    )
    .await?;
    let joined = settled(connection, &joining).await?;
    output.say(&joined.tree());

    output
        .say(&format!("\nHR ends her employment, the laptop comes back, and she is cleared. The flow is {leaving}.\n"));
    post(
        &employees,
        &leaving,
        &["employees", &employee, "terminate"],
        json!({}),
    )
    .await?;
    field(&assets, "assets", &laptop, "dueOn").await?;
    post(&assets, &leaving, &["assets", &laptop, "return"], json!({})).await?;
    field(&employees, "employees", &employee, "equipmentCleared").await?;
    let left = settled(connection, &leaving).await?;
    let flows = json!({ "hire": { "correlationId": joining, "events": joined.events }, "leaver": { "correlationId": leaving, "events": left.events } });
    output.print(&flows, || left.tree());
    output.say(&format!(
        "\nTo take Ada Demo and the laptop DEMO-{run} out of every list and report, void them in the desk."
    ));
    Ok(Exit::Fine)
}
