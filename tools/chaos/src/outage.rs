//! Whether the services wait quietly while a server is down.

use std::time::Duration;

use anyhow::Result;
use system_tests::{INTEGRATION, Person, Programs, Replica, System};

use crate::cluster::servers;

const OUTAGE: Duration = Duration::from_secs(15);
const MAX_CPU_PERCENT: f64 = 5.0;
const MAX_LOG_LINES: usize = 30;

/// What a service has used so far.
struct Usage {
    cpu_seconds: f64,
    log_lines: usize,
}

impl Usage {
    fn of(service: &Replica) -> Self {
        Self {
            cpu_seconds: service.cpu_seconds(),
            log_lines: service.log().lines().count(),
        }
    }
}

pub async fn violations() -> Result<Vec<String>> {
    let system = System::integrated(Programs::Beside).await;
    let mut services = Vec::from(system.start_all().await);
    let mut violations = Vec::new();
    services.push(system.start(INTEGRATION).await);

    for (server, crash, start) in [
        ("RabbitMQ", "crash-rabbitmq", "start-rabbitmq"),
        ("PostgreSQL", "crash-postgres", "start-postgres"),
    ] {
        services[0].create("employees", Person::body()).await;
        let before = Vec::from_iter(services.iter().map(Usage::of));
        servers(crash).await?;
        // Work that waits must not make the relay spin either.
        services[0].post("/api/employees", Person::body()).await;
        tokio::time::sleep(OUTAGE).await;
        let mut cpu_seconds: f64 = 0.0;
        let mut lines = 0;
        for (service, before) in services.iter().zip(&before) {
            let now = Usage::of(service);
            cpu_seconds = cpu_seconds.max(now.cpu_seconds - before.cpu_seconds);
            lines = lines.max(now.log_lines - before.log_lines);
        }

        let cpu = cpu_seconds / OUTAGE.as_secs_f64() * 100.0;
        let summary = format!(
            "{server} down for {OUTAGE:?}: \
             a service used at most {cpu:.1}% of a core and {lines} log lines"
        );
        println!("{summary}");
        if cpu > MAX_CPU_PERCENT || lines > MAX_LOG_LINES {
            violations.push(format!("outage: {summary}"));
        }
        servers(start).await?;
    }
    Ok(violations)
}
