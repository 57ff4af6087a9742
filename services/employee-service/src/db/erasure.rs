//! What is kept about an erasure: the months by department, and recruitment's report.

use std::collections::BTreeMap;

use chrono::{DateTime, Months, NaiveDate, Utc};
use contracts::recruitment::ErasureReported;
use sea_orm::FromQueryResult;
use shared_kernel::{Envelope, Proof, ProofStatus};
use unit_of_work::{Result, TenantScope, tenant_sql};

use super::{Context, employee::EmployeeId, past::AsOf};
use crate::domain::Employee;

impl Context<'_> {
    /// Call it before their history is cleared. Their first month stands for all earlier ones.
    pub async fn keep_department_months(&self, id: EmployeeId) -> Result<()> {
        #[derive(FromQueryResult)]
        struct Earliest {
            day: Option<NaiveDate>,
        }
        let sql = tenant_sql!(
            "SELECT min(least(effective_on, at_utc::date, (changes -> 'startDate' ->> 'to')::date)) AS day
             FROM history WHERE tenant_id = $1 AND aggregate_id = $2"
        );
        let earliest: Vec<Earliest> = self.0.query(sql, [id.into()]).await?;
        let today = self.0.today();
        let from = earliest
            .iter()
            .filter_map(|earliest| earliest.day)
            .fold(today, NaiveDate::min)
            - Months::new(2);
        let month_ends = AsOf::month_ends(from, today, |day| self.0.start_of(day));
        let (days, ends): (Vec<NaiveDate>, Vec<DateTime<Utc>>) =
            month_ends.map(|end| (end.day, end.ends)).unzip();
        let sql = tenant_sql!(
            "INSERT INTO erased_departments
             SELECT sha256(convert_to(lower_case(name), 'UTF8')), $2, $1,
                    range_agg(daterange(CASE WHEN place > 1 THEN date_trunc('month', last::timestamp)::date END, last, '[]'))
             FROM employees, unnest($3::date[], $4::timestamptz[]) WITH ORDINALITY months (last, ends, place),
                  detail_on(id, 'department', department, last, ends) name
             WHERE tenant_id = $1 AND id = $2 AND name IS NOT NULL GROUP BY 1"
        );
        self.0
            .run(sql, [id.into(), days.into(), ends.into()])
            .await
            .map(drop)
    }

    /// A rewind issues versions again, and replicas' clocks differ, so a report is stale only if
    /// both say so.
    pub async fn keep_erasure_report(&self, envelope: &Envelope<ErasureReported>) -> Result<()> {
        let sql = tenant_sql!(
            "INSERT INTO erasure_reports AS known VALUES ($2, $1, $3, $4, $5, $6) ON CONFLICT (employee_id)
             DO UPDATE SET version = $3, occurred_at_utc = $4, waits_for_application = $5, consumers = $6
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
        self.0.run(sql, values).await.map(drop)
    }
}

/// Adds their candidate's receipts to an employee's proof, and tells whether a live application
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
    let sql =
        tenant_sql!("SELECT * FROM erasure_reports WHERE tenant_id = $1 AND employee_id = $2");
    let report: Option<Report> = scope.query(sql, [employee.id.into()]).await?.pop();
    let waits = report
        .as_ref()
        .is_some_and(|report| report.waits_for_application);
    // Recruitment's receipt can come before its report.
    if waits || (report.is_none() && employee.application_id.is_some()) {
        proof.include([(
            contracts::RECRUITMENT.service.to_owned(),
            ProofStatus::Awaiting,
        )]);
    }
    if let Some(report) = report {
        proof.include(serde_json::from_value::<BTreeMap<_, _>>(report.consumers)?);
    }
    Ok(waits)
}
