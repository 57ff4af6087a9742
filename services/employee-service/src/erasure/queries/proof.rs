//! Recruitment's part of an erasure's proof.
//!
//! When an employee is erased, recruitment erases the candidate who became them. That is an event
//! of its own, with receipts of its own, and recruitment reports them here.

use std::collections::BTreeMap;

use contracts::recruitment::ErasureReported;
use sea_orm::FromQueryResult;
use shared_kernel::{Envelope, Proof, ProofStatus};
use unit_of_work::{Result, TenantScope, Unit, tenant_sql};

use crate::employees::model::Employee;

/// Stores a report unless it is stale. A rewind issues versions again, and replicas' clocks differ,
/// so it is stale only if its version and its time both say so.
pub async fn save_report(unit: &Unit, envelope: &Envelope<ErasureReported>) -> Result<()> {
    let sql = tenant_sql!(
        "INSERT INTO erasure_reports AS known
         VALUES ($2, $1, $3, $4, $5, $6)
         ON CONFLICT (employee_id) DO UPDATE
         SET version = $3, occurred_at_utc = $4, waits_for_application = $5, consumers = $6
         WHERE known.tenant_id = $1 AND (known.version < $3 OR known.occurred_at_utc < $4)"
    );
    let report = &envelope.data;
    let values = [
        report.employee_id.into(),
        envelope.aggregate_version.into(),
        envelope.occurred_at_utc.into(),
        report.waits_for_application.into(),
        serde_json::to_value(&report.consumers)?.into(),
    ];
    unit.run(sql, values).await?;
    Ok(())
}

/// Adds their candidate's receipts to an employee's proof, and returns whether a live application
/// holds that erasure up.
pub async fn include_candidate(
    scope: &impl TenantScope,
    employee: &Employee,
    proof: &mut Proof,
) -> Result<bool> {
    #[derive(FromQueryResult)]
    struct Report {
        waits_for_application: bool,
        consumers: serde_json::Value,
    }

    let sql = tenant_sql!(
        "SELECT *
         FROM erasure_reports
         WHERE tenant_id = $1 AND employee_id = $2"
    );
    let report: Option<Report> = scope.query(sql, [employee.id.into()]).await?.pop();
    let waits_for_application = report
        .as_ref()
        .is_some_and(|report| report.waits_for_application);

    // Recruitment's receipt can come before its report, and does not show that it is done.
    let waits_for_report = report.is_none() && employee.application_id.is_some();
    if waits_for_application || waits_for_report {
        let recruitment = contracts::RECRUITMENT.service.to_owned();
        proof.include([(recruitment, ProofStatus::Awaiting)]);
    }
    if let Some(report) = report {
        proof.include(serde_json::from_value::<BTreeMap<_, _>>(report.consumers)?);
    }
    Ok(waits_for_application)
}
