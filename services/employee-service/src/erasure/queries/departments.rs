//! The months that an erased person spent in each department, under a digest of its name.

use chrono::{Months, NaiveDate};
use sea_orm::FromQueryResult;
use unit_of_work::{Result, TenantScope, Unit, tenant_sql};

use crate::employees::{model::EmployeeId, queries::past::AsOf};

/// The first month that is read lies this far before anything in the history, so that it has the
/// department from before every change.
const MARGIN: Months = Months::new(2);

/// Call it before their history is cleared. The first month stands for all earlier ones.
pub async fn remember(unit: &Unit, id: EmployeeId) -> Result<()> {
    let today = unit.today();
    let earliest = earliest_day_in_history(unit, id).await?;
    let from = earliest.unwrap_or(today).min(today) - MARGIN;

    let mut days = Vec::new();
    let mut day_ends = Vec::new();
    for month_end in AsOf::month_ends(from, today, |day| unit.start_of(day)) {
        days.push(month_end.day);
        day_ends.push(month_end.ends);
    }

    let sql = tenant_sql!(
        "INSERT INTO erased_departments
         SELECT sha256(convert_to(lower_case(name), 'UTF8')), $2, $1,
                range_agg(daterange(
                    CASE WHEN ordinal > 1 THEN date_trunc('month', last::timestamp)::date END,
                    last,
                    '[]'
                ))
         FROM employees,
              unnest($3::date[], $4::timestamptz[]) WITH ORDINALITY months (last, ends, ordinal),
              detail_on(id, 'department', department, last, ends) name
         WHERE tenant_id = $1 AND id = $2 AND name IS NOT NULL
         GROUP BY 1"
    );
    let values = [id.into(), days.into(), day_ends.into()];
    unit.run(sql, values).await?;
    Ok(())
}

async fn earliest_day_in_history(unit: &Unit, id: EmployeeId) -> Result<Option<NaiveDate>> {
    #[derive(FromQueryResult)]
    struct Earliest {
        day: Option<NaiveDate>,
    }

    let sql = tenant_sql!(
        "SELECT min(least(effective_on, at_utc::date, (changes -> 'startDate' ->> 'to')::date))
                AS day
         FROM history
         WHERE tenant_id = $1 AND aggregate_id = $2"
    );
    let earliest: Option<Earliest> = unit.query(sql, [id.into()]).await?.pop();
    Ok(earliest.and_then(|earliest| earliest.day))
}
