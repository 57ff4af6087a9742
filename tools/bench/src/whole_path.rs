//! What users wait for: from a request, through all three services, to the last receipt.

use std::time::Instant;

use system_tests::{ASSET, EMPLOYEE, Person, Programs, RECRUITMENT, Replica, System, accepted};

use crate::{
    fixture::{poll_until, wait_until_reported},
    requests::create_for_a_while,
    samples::{Build, Measure, Samples},
};

const STARTERS: usize = 20_000;
const FAR_OFF: &str = "2099-01-05";

async fn start(programs: Programs) -> (System, [Replica; 3]) {
    let system = System::new(programs).await;
    let [hr, recruiter, it, _others @ ..] = system.start_all().await;
    for service in [&hr, &recruiter, &it] {
        service
            .wait_for("/diagnostics/inbox", "/consumer/state", "Running")
            .await;
    }
    system.databases[EMPLOYEE].execute("CHECKPOINT").await;
    (system, [hr, recruiter, it])
}

pub async fn creates(programs: Programs, build: Build, samples: &mut Samples) {
    let (system, services) = start(programs).await;
    let db = &system.databases[EMPLOYEE];
    let started = Instant::now();
    create_for_a_while(&services[EMPLOYEE]).await;
    wait_until_reported(db).await;
    let seconds = started.elapsed().as_secs_f64();
    let created = db.count("employees").await;
    assert_eq!(
        db.count("outbox_deliveries WHERE status = 'Handled'").await,
        2 * created
    );
    samples.add(Measure::WholePathOf(build), created as f64 / seconds);
    if build == Build::This {
        for service in &services {
            samples.add(Measure::PeakMemory, service.peak_mebibytes());
        }
    }
}

pub async fn starters(programs: Programs, build: Build, samples: &mut Samples) {
    let (system, services) = start(programs).await;
    let staff = &system.databases[EMPLOYEE];
    let assets = &system.databases[ASSET];
    let neighbour = services[RECRUITMENT].with("x-tenant-id", "2");
    let application = accepted(&neighbour, &Person::new_email(), FAR_OFF).await;
    let rows = (1..=STARTERS).map(|n| {
        format!(
            "{n:06},Ada,Müller,{n}@example.com,Engineer,D{},{FAR_OFF}\n",
            n % 20
        )
    });
    let header = "Employee ID,First Name,Last Name,Work Email,Job Title,Department,Hire Date";
    let file = format!("{header}\n{}", rows.collect::<String>());
    services[EMPLOYEE]
        .upload("/api/employees/import", file)
        .await
        .ok();

    let started = Instant::now();
    neighbour.act(&application, "hire").await.ok();
    poll_until(
        assets,
        "(SELECT id
          FROM asset_requests
          WHERE tenant_id = 2
          ORDER BY tenant_id, id
          LIMIT 1) IS NOT NULL",
    )
    .await;
    let hire = started.elapsed();
    for service in [EMPLOYEE, ASSET, RECRUITMENT] {
        wait_until_reported(&system.databases[service]).await;
    }
    samples.add(Measure::StartersOf(build), started.elapsed().as_secs_f64());
    samples.add(Measure::HireBesideStartersOf(build), hire.as_secs_f64());
    assert_eq!(
        assets.count("asset_requests").await,
        staff.count("employees").await
    );
    if build == Build::This {
        for service in [RECRUITMENT, ASSET] {
            samples.add(Measure::PeakMemory, services[service].peak_mebibytes());
        }
    }
}
