//! `demo`: one person is hired, gets a laptop, leaves and gives it back.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use api_types::{
    assets::Asset,
    diagnostics::{DeliveryStatus, OutboxRow, OutboxStatus},
    employees::Employee,
    recruitment::Application,
};
use client::Service;
use reqwest::Method;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use uuid::Uuid;

use super::flow::Flow;
use crate::{connection::Connection, exit::Exit, output::Output};

const STEP_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub async fn run(connection: &Connection, output: Output) -> Result<Exit> {
    let employees = connection.service("employee")?;
    let assets = connection.service("asset")?;
    // The end of a version 7 id is random.
    let run_id = &Uuid::now_v7().simple().to_string()[24..];
    let hire_id = format!("demo-hire-{run_id}");
    let leaver_id = format!("demo-leaver-{run_id}");

    output.say(&format!(
        "A recruiter hires Ada, and IT hands her a laptop. The flow is {hire_id}.\n"
    ));
    let employee = hire(&connection.service("recruitment")?, run_id, &hire_id).await?;
    wait_until_handled(connection, &hire_id).await?;
    let laptop = hand_out_laptop(&assets, run_id, &hire_id, &employee).await?;
    let hire_flow = wait_until_handled(connection, &hire_id).await?;
    output.say(&hire_flow.tree());

    output.say(&format!(
        "\nHR ends her employment, the laptop comes back, and she is cleared. \
         The flow is {leaver_id}.\n"
    ));
    let hr = Caller::new(&employees, &leaver_id);
    let it = Caller::new(&assets, &leaver_id);
    hr.post(&["employees", &employee, "terminate"], json!({}))
        .await?;
    it.wait_for_field(&["assets", &laptop], "dueOn", |asset: Asset| asset.due_on)
        .await?;
    it.post(&["assets", &laptop, "return"], json!({})).await?;
    let cleared = |employee: Employee| employee.equipment_cleared.then_some(());
    hr.wait_for_field(&["employees", &employee], "equipmentCleared", cleared)
        .await?;
    let leaver_flow = wait_until_handled(connection, &leaver_id).await?;

    let flows = json!({
        "hire": { "correlationId": hire_id, "events": hire_flow.events },
        "leaver": { "correlationId": leaver_id, "events": leaver_flow.events },
    });
    output.print(&flows, || leaver_flow.tree());
    output.say(&format!(
        "\nTo take Ada Demo and the laptop DEMO-{run_id} out of every list and report, \
         void them in the desk."
    ));
    Ok(Exit::Success)
}

/// Gives the new employee's id.
async fn hire(recruitment: &Service, run_id: &str, correlation_id: &str) -> Result<String> {
    // The steps before the hire are a flow of their own, which is not shown.
    let preparation_id = format!("demo-application-{run_id}");
    let recruiter = Caller::new(recruitment, &preparation_id);

    let job = json!({ "title": "Engineer", "department": "Demo" });
    let opening = recruiter.post(&["openings"], job).await?;
    recruiter
        .post(&["openings", &opening, "publish"], json!({}))
        .await?;

    let person = json!({
        "firstName": "Ada",
        "lastName": "Demo",
        "email": format!("ada.{run_id}@example.org"),
    });
    let candidate = recruiter.post(&["candidates"], person).await?;
    let application = json!({ "openingId": opening, "candidateId": candidate });
    let id = recruiter.post(&["applications"], application).await?;

    let yesterday = chrono::Utc::now().date_naive().pred_opt();
    let offer = json!({ "startDate": yesterday });
    recruiter
        .post(&["applications", &id, "offer"], offer)
        .await?;
    recruiter
        .post(&["applications", &id, "accept-offer"], json!({}))
        .await?;

    let recruiter = Caller::new(recruitment, correlation_id);
    let terms = json!({ "workEmail": format!("ada.{run_id}@example.com") });
    recruiter
        .post(&["applications", &id, "hire"], terms)
        .await?;
    let hired_as = |application: Application| application.employee_id;
    let employee = recruiter
        .wait_for_field(&["applications", &id], "employeeId", hired_as)
        .await?;
    Ok(employee.to_string())
}

/// Gives the laptop's id.
async fn hand_out_laptop(
    assets: &Service,
    run_id: &str,
    correlation_id: &str,
    employee: &str,
) -> Result<String> {
    let it = Caller::new(assets, correlation_id);
    let laptop = json!({
        "tag": format!("DEMO-{run_id}"),
        "name": "14-inch laptop",
        "category": "Laptop",
    });
    let id = it.post(&["assets"], laptop).await?;

    let assignment = json!({ "employeeId": employee });
    it.post(&["assets", &id, "assign"], assignment).await?;
    Ok(id)
}

/// Calls a service's routes under `/api`, as part of one flow.
struct Caller<'a> {
    service: &'a Service,
    correlation_id: &'a str,
}

impl<'a> Caller<'a> {
    fn new(service: &'a Service, correlation_id: &'a str) -> Self {
        Self {
            service,
            correlation_id,
        }
    }

    /// Gives the id of the record that was made or changed.
    async fn post(&self, path: &[&str], body: Value) -> Result<String> {
        #[derive(Deserialize)]
        struct Record {
            id: String,
        }

        let request = self
            .service
            .request(Method::POST, &[&["api"], path].concat())
            .header("x-correlation-id", self.correlation_id)
            .json(&body);
        let Record { id } = self.service.execute_json(request).await?;
        Ok(id)
    }

    /// Reads a record until `field` gives a value. `name` is that field's name, for the error.
    async fn wait_for_field<Record: DeserializeOwned, T>(
        &self,
        path: &[&str],
        name: &str,
        field: impl Fn(Record) -> Option<T>,
    ) -> Result<T> {
        let path = [&["api"], path].concat();
        let check = async || Ok(field(self.service.get_json(&path).await?));
        wait_for(&format!("{name} in {}", self.service.name), check).await
    }
}

/// Waits until the services have handled the whole flow.
async fn wait_until_handled(connection: &Connection, correlation_id: &str) -> Result<Flow> {
    let fetch = async || -> Result<Flow> {
        let (flow, mut failures) = Flow::fetch(connection, correlation_id).await?;
        match failures.pop() {
            Some(error) => Err(error.into()),
            None => Ok(flow),
        }
    };

    // A handler's events commit before its receipt, so a second fetch finds any that the first was
    // too early for.
    let check = async || {
        let first = fetch().await?;
        let second = fetch().await?;
        let is_complete = first.events.len() == second.events.len()
            && first.events.iter().all(|event| is_handled(event));
        Ok(is_complete.then_some(second))
    };
    wait_for("the receipts", check).await
}

/// Outside subscribers do not count, since they may take their time.
fn is_handled(event: &OutboxRow) -> bool {
    let awaits_a_service = event.deliveries.iter().any(|delivery| {
        delivery.status == DeliveryStatus::Awaiting && delivery.consumer.ends_with("-service")
    });
    event.status == OutboxStatus::Processed && !awaits_a_service
}

async fn wait_for<T>(what: &str, check: impl AsyncFn() -> Result<Option<T>>) -> Result<T> {
    let started = Instant::now();
    loop {
        if let Some(found) = check().await? {
            return Ok(found);
        }
        ensure!(
            started.elapsed() < STEP_TIMEOUT,
            "gave up waiting for {what}; `staffctl status` may say why"
        );
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}
