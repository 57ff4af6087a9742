//! Whether erasing one person takes longer when more is stored.

use std::time::{Duration, Instant};

use serde_json::json;
use system_tests::{
    ASSET, Api, EMPLOYEE, Programs, RECRUITMENT, System, accepted, employee_of, id,
};

use crate::{
    fixture::wait_until_reported,
    imports::staff_file,
    samples::{Measure, Samples, Size, percentile},
};

const ERASED: usize = 21;

/// A stored answer for each employee.
const ANSWERS: &str = "
    INSERT INTO idempotency_keys (tenant_id, user_id, key, fingerprint, version, body)
    SELECT 1, 'hr-desk', id, '', 1, row_to_json(employees)
    FROM employees";

/// A rejected candidate for each employee that there is to be.
fn candidates(count: usize) -> String {
    format!(
        "INSERT INTO candidates (
             id, tenant_id, version, first_name, email, email_key, search_text,
             created_at_utc, updated_at_utc
         )
         SELECT gen_random_uuid(), 1, 1, 'Ada', n, n, 'ada', now(), now()
         FROM generate_series(1, {count}) n;

         INSERT INTO applications (
             id, tenant_id, version, opening_id, candidate_id, status, interviews,
             created_at_utc, updated_at_utc
         )
         SELECT gen_random_uuid(), 1, 1, (SELECT id FROM openings LIMIT 1), id, 'Rejected', '[]',
                now(), now()
         FROM candidates
         WHERE first_name = 'Ada';

         INSERT INTO history (
             aggregate_id, version, tenant_id, action, at_utc, user_id, correlation_id, changes
         )
         SELECT id, 1, 1, 'ApplicationRejected', now(), 'recruiter', 'bench', '{{}}'
         FROM applications
         WHERE status = 'Rejected'"
    )
}

/// The rows of the consumers that have yet to report this person's erasure.
fn unreported(employee_id: &str) -> String {
    format!(
        "outbox_proofs proof
         WHERE aggregate_id = '{employee_id}'
           AND NOT EXISTS (
               SELECT
               FROM outbox_deliveries
               WHERE (event_id, consumer, status) = (proof.event_id, proof.consumer, 'Handled')
           )"
    )
}

/// Someone who applied, was hired, had a laptop and has left.
async fn leaver(hr: &Api, recruiter: &Api, it: &Api, number: usize) -> String {
    let application = accepted(
        recruiter,
        &format!("leaver{number}@example.org"),
        "2020-01-06",
    )
    .await;
    recruiter.act(&application, "hire").await.ok();
    let employee = employee_of(recruiter, &application).await;
    it.wait_for(
        &format!("/api/asset-request_times?employeeId={}", id(&employee)),
        "/items/0/status",
        "Pending",
    )
    .await;
    let laptop = it
        .create(
            "assets",
            json!({"tag": number.to_string(), "name": "Thing", "category": "Laptop"}),
        )
        .await;
    it.act_with(&laptop, "assign", json!({"employeeId": id(&employee)}))
        .await
        .ok();
    hr.act(&employee, "terminate").await.ok();
    it.act(&laptop, "return").await.ok();
    hr.wait_for(&employee, "/equipmentCleared", true).await;
    employee
}

pub async fn measure(samples: &mut Samples) {
    for (size, employees) in [(Size::Small, 10_000), (Size::Large, 100_000)] {
        let system = System::new(Programs::Beside).await;
        let [hr, recruiter, it, _others @ ..] = system.start_all().await;
        let db = &system.databases[EMPLOYEE];
        let mut leavers = Vec::new();
        for number in 0..ERASED {
            leavers.push(leaver(&hr, &recruiter, &it, number).await);
        }
        hr.upload("/api/employees/import", staff_file(employees))
            .await
            .ok();
        db.execute(ANSWERS).await;
        system.databases[RECRUITMENT]
            .execute(&candidates(employees))
            .await;
        wait_until_reported(db).await;
        for service in [EMPLOYEE, RECRUITMENT, ASSET] {
            system.databases[service].execute("VACUUM ANALYZE").await;
        }
        db.execute("CHECKPOINT").await;

        let mut request_times = Vec::new();
        let mut times_everywhere = Vec::new();
        for leaver in &leavers {
            let started = Instant::now();
            hr.act_with(leaver, "erase", json!({"reason": "They asked"}))
                .await
                .ok();
            request_times.push(started.elapsed().as_secs_f64() * 1000.0);
            // This does not wait for Complete, which includes the second in which recruitment looks
            // at its own receipts.
            let unreported = unreported(id(leaver));
            while db.count(&unreported).await > 0 {
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
            times_everywhere.push(started.elapsed().as_secs_f64() * 1000.0);
        }
        for leaver in &leavers {
            hr.wait_for(&format!("{leaver}/erasure"), "/status", "Complete")
                .await;
        }
        samples.add(Measure::EraseRequest(size), percentile(&request_times, 50));
        samples.add(
            Measure::EraseEverywhere(size),
            percentile(&times_everywhere, 50),
        );
    }
}
