//! `CANDIDATE_RETENTION` erases idle candidates who were never hired, and no others.

use serde_json::json;
use system_tests::{Person, RECRUITMENT, accepted};
use test_support::wait_for;

use super::{
    fixtures::{MARK, wait_for_erasure},
    life::Life,
};
use crate::support::{company::Company, tasks::wait_for_task};

#[tokio::test]
async fn idle_candidates_who_were_never_hired_are_erased_and_no_others() {
    let mut company = Company::running().await;
    let idle = Life::apply(&company, MARK).await;
    let recruiter = &company.recruiter;
    recruiter.act(&idle.application, "reject").await.ok();
    recruiter
        .create(
            "candidates",
            json!({"firstName": MARK, "email": Person::new_email()}),
        )
        .await;
    company.hire("hired@example.org", json!({})).await;
    accepted(recruiter, "live@example.org", "2030-01-01").await;

    let rescinded = accepted(recruiter, "rescinded@example.org", "2030-01-01").await;
    recruiter.act(&rescinded, "hire").await.ok();
    recruiter.act(&rescinded, "rescind").await.ok();
    let lately = accepted(recruiter, "lately-rejected@example.org", "2030-01-01").await;
    company.settle().await;
    let age = "updated_at_utc = now() - interval '200 days'";
    company.databases[RECRUITMENT]
        .execute(&format!(
            "UPDATE candidates
             SET {age};
             UPDATE applications
             SET {age}"
        ))
        .await;
    recruiter.act(&lately, "reject").await.ok();
    recruiter
        .create(
            "candidates",
            json!({"firstName": "Lin", "email": "new@example.org"}),
        )
        .await;

    company.stop(RECRUITMENT).await;
    company.resume(RECRUITMENT).await;
    wait_for_task(&company.recruiter, "retention", "Working").await;
    let count = company.databases[RECRUITMENT]
        .count("candidates WHERE erased")
        .await;
    assert_eq!(count, 0);

    company.stop(RECRUITMENT).await;
    company.recruiter = company
        .spawn_with(RECRUITMENT, &[("CANDIDATE_RETENTION", "180d")])
        .ready()
        .await;
    wait_for(Some(2.0), async || {
        company.recruiter.metric("candidates_expired_total").await
    })
    .await;
    wait_for_erasure(&company.recruiter, &idle.candidate).await;
    let count = company.databases[RECRUITMENT]
        .count("candidates WHERE NOT erased")
        .await;
    assert_eq!(count, 5);
    company.expect_no_trace().await;
}
