//! Whether the services wait quietly while a server is down.

use std::time::Duration;

use anyhow::Result;
use system_tests::{INTEGRATION, Person, Programs, Replica, System};

use crate::cluster::servers;

const OUTAGE: Duration = Duration::from_secs(15);
const MOST_CPU_PERCENT: f64 = 5.0;
const MOST_LOG_LINES: usize = 30;

pub async fn violations() -> Result<Vec<String>> {
    let system = System::integrated(Programs::Beside).await;
    let mut services = Vec::from(system.start_all().await);
    let mut violations = Vec::new();
    services.push(system.start(INTEGRATION).await);
    let usage = |service: &Replica| (service.cpu_seconds(), service.log().lines().count());
    for (server, crash, start) in [
        ("RabbitMQ", "crash-rabbitmq", "start-rabbitmq"),
        ("PostgreSQL", "crash-postgres", "start-postgres"),
    ] {
        services[0].create("employees", Person::body()).await;
        let before = Vec::from_iter(services.iter().map(usage));
        servers(crash).await?;
        // Work that waits must not make the relay spin either.
        services[0].post("/api/employees", Person::body()).await;
        tokio::time::sleep(OUTAGE).await;
        let used = || {
            services
                .iter()
                .map(usage)
                .zip(&before)
                .map(|(now, then)| (now.0 - then.0, now.1 - then.1))
        };
        let cpu =
            used().map(|(seconds, _)| seconds).fold(0.0, f64::max) / OUTAGE.as_secs_f64() * 100.0;
        let lines = used().map(|(_, lines)| lines).max().unwrap_or_default();
        let summary = format!(
            "{server} down for {OUTAGE:?}: a service used at most {cpu:.1}% of a core and {lines} log lines"
        );
        println!("{summary}");
        if cpu > MOST_CPU_PERCENT || lines > MOST_LOG_LINES {
            violations.push(format!("outage: {summary}"));
        }
        servers(start).await?;
    }
    Ok(violations)
}
