//! `staffctl` and the example receiver.

use std::fs::File;

use serde_json::{Value, json};
use system_tests::{INTEGRATION, Person, id, text};
use test_support::{free_port, wait_until};

use crate::support::{
    company::Company,
    integration::{QUICK_RETRIES, feed_page},
    processes::{BackgroundProcess, python, staffctl},
    system::integrated_system,
};

#[tokio::test]
async fn the_example_receiver_verifies_with_the_official_library_what_staffctl_set_up() {
    let mut example = python("python");
    let mut system = integrated_system().await;
    for (name, value) in QUICK_RETRIES {
        system.set(name, value);
    }
    let company = Company::running_on(system).await;
    let address = format!("127.0.0.1:{}", free_port());
    let webhooks =
        async |arguments: &[&str]| staffctl(&company, &[&["webhooks"], arguments].concat()).await;
    let added = webhooks(&[
        "add",
        &format!("http://{address}/"),
        "--type",
        "employee.*,assets.*",
    ])
    .await;
    assert!(added.err.contains("warning: `assets.*`"), "{}", added.err);

    let secret = added.out.split_whitespace().last().unwrap();
    let listed: Value = serde_json::from_str(&webhooks(&["--json"]).await.out).unwrap();
    let webhook = text(&listed["items"][0]["id"]);
    let unreachable = webhooks(&["test", webhook]).await;
    assert!(
        unreachable.code == 1 && unreachable.out.contains("cannot connect"),
        "{}",
        unreachable.out
    );

    let log = company.folder.path().join("receiver.log");
    example
        .args(["examples/receiver.py", &address])
        .env("WEBHOOK_SECRET", secret);
    let _receiver = BackgroundProcess::start(
        example
            .stdout(File::create(&log).unwrap())
            .stderr(std::process::Stdio::null()),
    );
    let employee = company
        .hr
        .create(
            "employees",
            json!({"firstName": "Zoë", "employeeNumber": "Ø7"}),
        )
        .await;
    let printed = async |line: &str| {
        wait_until(
            line,
            async || std::fs::read_to_string(&log).unwrap(),
            |log| log.contains(line),
        )
        .await
    };
    printed("EmployeeCreated Ø7 Active").await;

    let output = webhooks(&["rotate-secret", webhook]).await;
    assert!(output.out.contains("whsec_"));
    let output = webhooks(&["pause", webhook]).await;
    assert!(output.out.contains("Paused (Requested)"));

    webhooks(&["replay", webhook]).await;
    company.hr.act(&employee, "start-leave").await.ok();
    webhooks(&["resume", webhook]).await;
    assert_eq!(
        printed("EmployeeLeaveStarted Ø7 OnLeave")
            .await
            .lines()
            .count(),
        2
    );
    assert_eq!(webhooks(&["test", webhook]).await.code, 0);

    webhooks(&["rotate-secret", webhook]).await;
    assert_eq!(webhooks(&["test", webhook]).await.code, 1);
    let output = webhooks(&["attempts", webhook, "--failed", "--limit", "1"]).await;
    assert!(output.out.contains("it answered 401"));
    let output = webhooks(&["change", webhook, "--type", "#"]).await;
    assert!(output.out.contains(" # "));
    assert_eq!(webhooks(&["delete", webhook]).await.code, 0);
    assert_eq!(webhooks(&["delete", webhook]).await.code, 1);
}

#[tokio::test]
async fn events_prints_the_feed_and_follows_it_through_a_restart() {
    let mut company = Company::with_integration().await;
    let first = company.employee().await;
    let printed = staffctl(&company, &["events", "--type", "employee.*"]).await;
    assert!(
        printed.out.lines().count() == 1 && printed.out.contains(id(&first)),
        "{}{}",
        printed.out,
        printed.err
    );
    let cursor = printed.err.split_whitespace().last().unwrap();

    let log = company.folder.path().join("events.log");
    let mut follow = company.command("staffctl");
    follow.args([
        "events",
        "--follow",
        "--json",
        "--type",
        "EmployeeCreated",
        "--after",
        cursor,
    ]);
    let _follower = BackgroundProcess::start(
        follow
            .stdout(File::create(&log).unwrap())
            .stderr(std::process::Stdio::null()),
    );
    let mut created = Vec::new();

    for _ in 0..2 {
        created.push(json!(id(&company
            .hr
            .create("employees", Person::body())
            .await)));
        let look = async || std::fs::read_to_string(&log).unwrap();
        let lines = wait_until("the event", look, |log| {
            log.ends_with('\n') && log.lines().count() >= created.len()
        })
        .await;
        let ids = lines
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()["aggregateId"].take());
        assert_eq!(Vec::from_iter(ids), created);
        company.stop(INTEGRATION).await;
        company.resume(INTEGRATION).await;
    }

    let gone = staffctl(
        &company,
        &["events", "--follow", "--after", "9999-0000000000000000"],
    )
    .await;
    assert!(gone.code == 1 && gone.err.contains("410"), "{}", gone.err);
}

#[tokio::test]
async fn events_tells_where_to_go_on_when_it_is_interrupted_and_fails_if_it_cannot_write() {
    let company = Company::with_integration().await;
    company.employee().await;
    company.settle().await;
    let mut full = company.command("staffctl");
    let failed = full
        .arg("events")
        .stdout(File::create("/dev/full").unwrap())
        .output()
        .unwrap();
    assert!(
        !failed.status.success() && String::from_utf8_lossy(&failed.stderr).contains("No space"),
        "{failed:?}"
    );

    let [out, err] = ["out", "err"].map(|name| company.folder.path().join(name));
    let mut follow = company.command("staffctl");
    follow
        .args(["events", "--follow"])
        .stdout(File::create(&out).unwrap())
        .stderr(File::create(&err).unwrap());
    let follower = BackgroundProcess::start(&mut follow);
    wait_until(
        "an event",
        async || std::fs::read_to_string(&out).unwrap(),
        |out| !out.is_empty(),
    )
    .await;
    follower.signal("INT").unwrap();

    let told = format!(
        "--after {}",
        feed_page(company.integration(), "after=latest")
            .await
            .cursor
    );
    wait_until(
        "the cursor",
        async || std::fs::read_to_string(&err).unwrap(),
        |err| err.contains(&told),
    )
    .await;
}
