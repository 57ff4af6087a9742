//! The HTTP side: creates under load, pages of large tables, and a service with nothing to do.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::join_all;
use serde_json::json;
use system_tests::{EMPLOYEE, Person, Programs, Replica, System};

use crate::{
    baselines::{CLIENTS, LOAD_SECONDS, pgbench},
    fixture::{Fixture, wait_for_none},
    rows,
    samples::{Measure, Page, Samples, Size, percentile},
};

const SMALL_TABLE: u32 = 2000;
const IDLE_TIME: Duration = Duration::from_secs(15);

pub async fn creates(samples: &mut Samples) -> Result<()> {
    let inserts = |source: &str| {
        format!(
            "BEGIN;\n{};\n{};\nCOMMIT",
            rows::employees(source),
            rows::events(source, "n", "Pending")
        )
    };
    samples.add(Measure::PgbenchCreates, pgbench(inserts).await?);
    let fixture = Fixture::new().await;
    fixture.vacuum_and_checkpoint().await;
    let service = fixture.system.start(EMPLOYEE).await;
    let started = Instant::now();
    create_for_a_while(&service).await;
    // A relay that fell behind would make the requests look cheaper than they are.
    wait_for_none(fixture.db(), "outbox_messages WHERE unsent").await;
    let seconds = started.elapsed().as_secs_f64();
    samples.add(
        Measure::Creates,
        fixture.db().count("employees").await as f64 / seconds,
    );
    samples.add(Measure::PeakMemory, service.peak_mebibytes());
    Ok(())
}

pub async fn create_for_a_while(service: &Replica) {
    let started = Instant::now();
    let client = async |_| {
        while started.elapsed().as_secs() < LOAD_SECONDS {
            let email = Person::new_email();
            let body = json!({
                "firstName": "Ada",
                "lastName": "Müller",
                "employeeNumber": email.split('@').next(),
                "email": email,
                "jobTitle": "Engineer",
                "department": "Platform",
            });
            service.create("employees", body).await;
        }
    };
    join_all((0..CLIENTS).map(client)).await;
}

pub async fn pages(large: &Fixture, samples: &mut Samples) {
    let small = Fixture::new().await;
    small.stage(SMALL_TABLE, "n", "Processed").await;
    small
        .db()
        .execute(&rows::employees(&format!(
            "generate_series(1, {SMALL_TABLE})"
        )))
        .await;
    small.vacuum_and_checkpoint().await;
    let messages = format!(
        "/diagnostics/outbox/messages?status=Processed&eventType={}&tenantId=1",
        rows::EVENT_TYPE
    );
    for (fixture, size) in [(&small, Size::Small), (large, Size::Large)] {
        let service = fixture.system.start(EMPLOYEE).await;
        for (page, path) in [
            (Page::Summary, "/diagnostics/outbox"),
            (Page::Messages, &messages),
            (Page::Employees, "/api/employees?department=D7"),
        ] {
            samples.add(
                Measure::Page(page, size),
                median_milliseconds(&service, path, 100).await,
            );
        }
        samples.add(Measure::PeakMemory, service.peak_mebibytes());
    }
}

pub async fn median_milliseconds(service: &Replica, path: &str, requests: usize) -> f64 {
    let mut times = Vec::new();
    for _ in 0..requests {
        let started = Instant::now();
        service.get(path).await.ok();
        times.push(started.elapsed().as_secs_f64() * 1000.0);
    }
    percentile(&times, 50)
}

pub async fn idle(samples: &mut Samples) {
    let system = System::new(Programs::Beside).await;
    let services = system.start_all().await;
    for service in &services {
        service
            .wait_for("/diagnostics/inbox", "/consumer/state", "Running")
            .await;
    }
    let before = services.each_ref().map(Replica::cpu_seconds);
    tokio::time::sleep(IDLE_TIME).await;
    for (service, before) in services.iter().zip(before) {
        samples.add(
            Measure::IdleCpu,
            (service.cpu_seconds() - before) / IDLE_TIME.as_secs_f64() * 100.0,
        );
    }
}
