//! Broker faults that need servers of their own kind: a user with few permissions, and a cluster.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use reqwest::Url;
use serde_json::json;
use system_tests::{ASSET, EMPLOYEE, Person, Programs, RECRUITMENT, Replica, System, accepted};

use crate::cluster::{SETTLE_TIMEOUT, servers, servers_with, until};

const MANUAL: &str = "docs/deployment.md";

async fn expect(what: &str, holds: impl AsyncFn() -> bool) -> Result<Duration> {
    let started = Instant::now();
    ensure!(
        until(started + SETTLE_TIMEOUT, holds).await,
        "untrue: {what}"
    );
    Ok(started.elapsed())
}

async fn staffctl(system: &System, argument: &str) -> bool {
    let mut command = system.command("staffctl");
    tokio::task::block_in_place(|| command.arg(argument).output())
        .is_ok_and(|finished| finished.status.success())
}

async fn fails_for(replica: &Replica, task: &str, cause: &str) -> bool {
    let tasks = replica.items("/diagnostics/tasks").await;
    let shows = tasks.iter().any(|known| {
        known["name"] == task
            && known["state"] == "Failing"
            && known["lastError"].to_string().contains(cause)
    });
    shows
        && replica.log().contains(cause)
        && replica.metric("background_task_failures_total").await > Some(0.0)
}

/// The permissions in the manual are enough, and the lack of `amq.default` shows.
pub async fn permissions() -> Result<()> {
    let manual = std::fs::read_to_string(MANUAL)?;
    let line = manual
        .lines()
        .find(|line| line.starts_with("rabbitmqctl set_permissions"))
        .context(MANUAL)?;
    let documented: Vec<&str> = line.split('\'').skip(1).step_by(2).collect();
    let allow = async |[configure, write, read]: [&str; 3]| {
        servers_with(
            "rabbitmqctl",
            &["set_permissions", "limited", configure, write, read],
        )
        .await
    };
    servers_with("rabbitmqctl", &["add_user", "limited", "limited"]).await?;
    allow([documented[0], documented[0], documented[2]]).await?;

    let mut system = System::new(Programs::Beside).await;
    let mut url = Url::parse(&system.broker.url)?;
    let _ = url
        .set_username("limited")
        .and(url.set_password(Some("limited")));
    let services = system
        .set("AMQP_URL", url.as_str())
        .set("RECONCILE_AFTER", "1s")
        .start_all()
        .await;
    services[EMPLOYEE].create("employees", Person::body()).await;
    expect("refused receipts show", async || {
        fails_for(&services[ASSET], "reporter", "amq.default").await
    })
    .await?;
    expect("refused markers show", async || {
        fails_for(&services[EMPLOYEE], "reconciler", "amq.default").await
    })
    .await?;
    ensure!(
        !staffctl(&system, "status").await,
        "untrue: the status is red"
    );

    allow([documented[0], documented[1], documented[2]]).await?;
    expect("the documented permissions mend it", async || {
        system.is_settled().await && staffctl(&system, "status").await
    })
    .await?;
    let mend = system.broker.refuse("employee.#").await;
    ensure!(
        staffctl(&system, "demo").await,
        "untrue: the documented permissions are enough for a hire and a leaver"
    );
    mend.await;

    allow([documented[0], "service\\.(events|receipts)$", documented[2]]).await?;
    services[EMPLOYEE].create("employees", Person::body()).await;
    expect("refused publishes show", async || {
        fails_for(&services[EMPLOYEE], "relay", "staff.events").await
    })
    .await?;
    println!("a broker user with the documented permissions: passed");
    Ok(())
}

/// The node that is lost has every connection, an outsider's classic queue, half of another's
/// quorum queue, half of a named consumer's, and the only member of a receipt queue.
pub async fn lost_node() -> Result<()> {
    let nodes = servers_with("start-nodes", &[]).await?;
    let outcome = lose_the_first_of(nodes.lines().collect()).await;
    servers("stop-nodes").await.and(outcome)
}

/// Declares the queues that are to be struck on the first node.
async fn system_on(nodes: &[&str]) -> System {
    let mut system = System::new(Programs::Beside).await;
    nodes[0].clone_into(&mut system.broker.url);
    system.broker.bind_classic("classic", "employee.#").await;
    system.broker.bind_classic("classic", "recruitment.#").await;
    system
        .broker
        .bind_quorum("quorum", "asset.EquipmentRecovered", 2)
        .await;
    system
        .broker
        .bind_quorum("payroll.events", "nothing", 2)
        .await;
    system.set("EXTRA_CONSUMERS", "payroll=employee.EmployeeLeaveStarted");
    system
        .broker
        .bind_quorum("employee-service.receipts", "nothing", 1)
        .await;
    nodes[1].clone_into(&mut system.broker.url);
    system
}

async fn lose_the_first_of(nodes: Vec<&str>) -> Result<()> {
    let mut system = system_on(&nodes).await;
    let services = system
        .set("AMQP_URL", &nodes.join(","))
        .set("RECONCILE_AFTER", "2s")
        .start_all()
        .await;
    let hr = &services[EMPLOYEE];
    let recruiter = &services[RECRUITMENT];
    let it = &services[ASSET];
    ensure!(
        staffctl(&system, "demo").await,
        "untrue: the demo works on a cluster"
    );
    expect("all is settled", async || system.is_settled().await).await?;
    let kits = it.items("/api/asset-requests").await.len();

    servers_with("crash-node", &["1"]).await?;
    let lost = Instant::now();
    let application = accepted(recruiter, &Person::new_email(), "2099-01-05").await;
    recruiter.act(&application, "hire").await.ok();
    expect("a hire gets its kit", async || {
        it.items("/api/asset-requests").await.len() > kits
    })
    .await?;
    println!(
        "  a hire had its kit {:.1?} after the node was lost",
        lost.elapsed()
    );
    let leaver = hr.create("employees", Person::body()).await;
    hr.act(&leaver, "terminate").await.ok();
    expect("a leaver is cleared", async || {
        hr.get(&leaver).await.ok()["equipmentCleared"] == true
    })
    .await?;
    for service in [hr, recruiter, it] {
        expect("each bypass is counted", async || {
            service.metric("outbox_bypassed_total").await > Some(0.0)
        })
        .await?;
    }

    let receipts = async |service: usize| system.outstanding().await[service].missing_receipts == 0;
    expect("other producers get their receipts", async || {
        receipts(RECRUITMENT).await
    })
    .await?;
    expect("the receipt queue is replaced", async || {
        hr.metric("outbox_queues_replaced_total").await == Some(1.0)
    })
    .await?;
    expect("its receipts come", async || receipts(EMPLOYEE).await).await?;
    println!(
        "  the receipt queue was replaced, and its receipts were in, after {:.1?}",
        lost.elapsed()
    );
    ensure!(
        it.metric("outbox_queues_replaced_total").await == Some(0.0),
        "untrue: a queue with a majority is kept"
    );
    check_named_consumers_queue(&system, hr).await?;
    println!("a cluster that loses a node: passed");
    Ok(())
}

/// Its queue has no majority until the node is started again.
async fn check_named_consumers_queue(system: &System, hr: &Replica) -> Result<()> {
    let employee = hr.create("employees", Person::body()).await;
    hr.act(&employee, "start-leave").await.ok();
    expect("a named consumer's dead queue shows", async || {
        fails_for(hr, "relay", "payroll.events").await
    })
    .await?;

    servers_with("start-node", &["1"]).await?;
    let owed = "outbox_messages WHERE event_type = 'EmployeeLeaveStarted' AND status = 'Processed'";
    expect("what it is owed goes once it is back", async || {
        system.databases[EMPLOYEE].count(owed).await == 1
    })
    .await?;
    hr.post(
        "/diagnostics/outbox/waive",
        json!({"consumer": "payroll", "reason": "It is only a queue"}),
    )
    .await
    .ok();
    expect("all is green once the node is back", async || {
        staffctl(system, "status").await
    })
    .await?;
    Ok(())
}
