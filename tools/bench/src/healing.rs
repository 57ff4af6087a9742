//! Whether healing a rewind takes longer when more is stored.

use std::time::Instant;

use serde_json::json;
use system_tests::{EMPLOYEE, Programs, System, text};

use crate::{
    fixture::wait_until_reported,
    imports::staff_file,
    samples::{Measure, Samples, Size},
};

const LOST: usize = 100;

pub async fn measure(samples: &mut Samples) {
    for (size, employees) in [(Size::Small, 10_000), (Size::Large, 100_000)] {
        let mut system = System::new(Programs::Beside).await;
        let [mut hr, _others @ ..] = system.set("RECONCILE_AFTER", "1s").start_all().await;
        let db = &system.databases[EMPLOYEE];
        hr.upload("/api/employees/import", staff_file(employees))
            .await
            .ok();
        wait_until_reported(db).await;
        // Twice, because a comparison starts again from a little before the end of the last.
        system.compare_notes().await;
        system.compare_notes().await;
        db.execute("VACUUM ANALYZE").await;
        let edited = hr
            .column(&format!("/api/employees?limit={LOST}"), "id")
            .await;

        hr.end("TERM").await;
        let backup = db.back_up().await;
        hr.respawn();
        hr.wait_for_health("ready", 200).await;
        for id in &edited {
            hr.patch(
                &format!("/api/employees/{}", text(id)),
                json!({"jobTitle": "Lost"}),
            )
            .await
            .ok();
        }
        system.settle().await;
        hr.end("TERM").await;
        db.restore(&backup).await;
        backup.execute("CHECKPOINT").await;

        let started = Instant::now();
        hr.respawn();
        hr.wait_for_health("ready", 200).await;
        let rewinds = hr
            .wait_for("/diagnostics/rewinds", "/items/0/status", "Healed")
            .await;
        samples.add(Measure::Healing(size), started.elapsed().as_secs_f64());
        assert_eq!(rewinds["items"][0]["lostEventCount"], LOST);
    }
}
