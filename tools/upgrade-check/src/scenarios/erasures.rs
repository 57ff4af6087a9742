//! People who are erased, and retention, which their proofs must outlive.

use serde_json::json;
use system_tests::{Person, accepted, employee_of};
use test_support::wait_for;

use super::steps::TENANTS;
use crate::installation::Installation;

/// Erases a leaver, and with them the candidate that they were.
pub async fn erase_a_hire(installation: &Installation) {
    let [hr, recruiter, _] = &installation.apis(TENANTS[2]);
    let application = accepted(recruiter, &Person::new_email(), "2020-01-06").await;
    recruiter.act(&application, "hire").await.ok();
    let employee = employee_of(recruiter, &application).await;
    hr.act_with(&employee, "terminate", json!({"lastDay": "2025-06-13"}))
        .await
        .ok();
    hr.wait_for(&employee, "/equipmentCleared", true).await;
    hr.act_with(&employee, "erase", json!({"reason": "Ticket 4711"}))
        .await
        .ok();
    hr.wait_for(&format!("{employee}/erasure"), "/status", "Complete")
        .await;
    installation.system.settle().await;
}

pub async fn purge_all_events(installation: &mut Installation) {
    // A witness must have compared a row before it goes, or it could not tell a purge from a loss.
    installation.system.compare_notes().await;
    installation
        .restart(&[("OUTBOX_RETENTION", "1s"), ("INBOX_RETENTION", "1s")])
        .await;
    for db in &installation.system.databases {
        wait_for([0, 0], async || {
            [
                db.count("outbox_messages").await,
                db.count("inbox_messages").await,
            ]
        })
        .await;
    }
    installation.restart(&[]).await;
}
