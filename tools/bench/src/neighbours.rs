//! What one tenant's failing events or long import cost another.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::json;
use system_tests::{ASSET, Api, EMPLOYEE, Person, Programs, RECRUITMENT, System, accepted, id};
use test_support::{TestDatabase, wait_for};

use crate::{
    imports::staff_file,
    samples::{Measure, Neighbour, Samples, percentile},
};

const HIRES: usize = 9;
const FAILING_EVENTS: i64 = 200;
const POLL_INTERVAL: Duration = Duration::from_millis(3);

/// The usual helper polls ever more rarely, which would blur a time this short.
async fn until_more_than(db: &TestDatabase, rows: &str, count: i64) {
    while db.count(rows).await <= count {
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

pub async fn hires(samples: &mut Samples) {
    let system = System::new(Programs::Beside).await;
    let services = system.start_all().await;
    let assets = &system.databases[ASSET];
    assets
        .execute("ALTER TABLE holders ADD CONSTRAINT broken CHECK (tenant_id = 1)")
        .await;
    let kits = "asset_requests";
    let dead = "inbox_messages WHERE status = 'DeadLettered'";
    let mut times = [Vec::new(), Vec::new()];
    for turn in 0..2 * HIRES {
        let application =
            accepted(&services[RECRUITMENT], &Person::new_email(), "2099-01-05").await;
        let kits_before = assets.count(kits).await;
        let dead_before = assets.count(dead).await;
        let failing = FAILING_EVENTS * (turn % 2) as i64;
        if failing > 0 {
            let neighbour = services[EMPLOYEE].with("x-tenant-id", &(turn + 1).to_string());
            let sent = system.databases[EMPLOYEE]
                .count("outbox_messages WHERE status = 'Processed'")
                .await;
            neighbour
                .upload("/api/employees/import", staff_file(failing as usize))
                .await
                .ok();
            until_more_than(
                &system.databases[EMPLOYEE],
                "outbox_messages WHERE status = 'Processed'",
                sent + failing - 1,
            )
            .await;
        }
        let started = Instant::now();
        services[RECRUITMENT].act(&application, "hire").await.ok();
        until_more_than(assets, kits, kits_before).await;
        times[turn % 2].push(started.elapsed().as_secs_f64() * 1000.0);
        wait_for(dead_before + failing, async || assets.count(dead).await).await;
    }
    samples.add(Measure::Hire(Neighbour::Quiet), percentile(&times[0], 50));
    samples.add(
        Measure::Hire(Neighbour::Disruptive),
        percentile(&times[1], 50),
    );
}

/// One request's time, and whether it succeeded.
struct Timed {
    milliseconds: f64,
    succeeded: bool,
}

/// Creates and reads in turn, until `is_over` holds for the number of requests so far.
async fn requests(hr: &Api, is_over: impl Fn(usize) -> bool) -> Vec<Timed> {
    let mut answers = Vec::new();
    while !is_over(answers.len()) {
        let started = Instant::now();
        let answer = if answers.len() % 2 == 0 {
            hr.post("/api/employees", Person::body()).await
        } else {
            hr.get("/api/employees?limit=10").await
        };
        answers.push(Timed {
            milliseconds: started.elapsed().as_secs_f64() * 1000.0,
            succeeded: answer.status < 300,
        });
        tokio::time::sleep(POLL_INTERVAL * 5).await;
    }
    answers
}

pub async fn import(samples: &mut Samples) {
    let system = System::new(Programs::Beside).await;
    let services = system.start_all().await;
    let hr = &services[EMPLOYEE];
    let neighbour = services[EMPLOYEE].with("x-tenant-id", "2");
    let manager = neighbour.create("employees", Person::body()).await;
    let usual = requests(hr, |count| count == 200).await;

    let file = staff_file(50_000);
    let is_imported = std::cell::Cell::new(false);
    let importing = async {
        neighbour.upload("/api/employees/import", file).await.ok();
        is_imported.set(true);
    };
    let naming_a_manager = async |_| {
        while !is_imported.get() {
            let body = json!({
                "firstName": "Ada",
                "email": Person::new_email(),
                "managerId": id(&manager),
            });
            neighbour.post("/api/employees", body).await;
        }
    };
    let (_, _, beside) = tokio::join!(
        importing,
        join_all((0..9).map(naming_a_manager)),
        requests(hr, |_| is_imported.get())
    );
    for (neighbour, answers) in [(Neighbour::Quiet, usual), (Neighbour::Disruptive, beside)] {
        let succeeded = answers.iter().filter(|answer| answer.succeeded).count();
        let percent = 100.0 * succeeded as f64 / answers.len() as f64;
        samples.add(Measure::Served(neighbour), percent);

        let times: Vec<_> = answers.iter().map(|answer| answer.milliseconds).collect();
        samples.add(Measure::Request(neighbour), percentile(&times, 99));
    }
}
