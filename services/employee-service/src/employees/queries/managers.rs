//! Who may be whose manager: today, and on days that are over.
//!
//! A change may count from an earlier day, and reports on the past rebuild that day's chart from
//! the history. So a new manager must close no cycle on any day from then until today.
//!
//! Call all of these with the org chart locked.

use std::{
    collections::{BTreeSet, HashMap},
    ops::Range,
};

use chrono::{DateTime, Days, NaiveDate, Utc};
use sea_orm::FromQueryResult;
use unit_of_work::{Error, Result, TenantScope, Unit, tenant_sql};

use super::org_chart::with_their_managers;
use crate::employees::model::{Employee, EmployeeId, Status};

// The codes with which a manager is refused.
pub const MANAGER_CYCLE: &str = "manager_cycle";
pub const TERMINATED_MANAGER: &str = "terminated_manager";
pub const UNKNOWN_MANAGER: &str = "unknown_manager";

fn refusal(code: &'static str, field: &'static str, message: impl Into<String>) -> Error {
    Error::Invalid {
        code,
        field,
        message: message.into(),
    }
}

/// Checks a new manager against today's chart.
pub async fn check(unit: &Unit, employee_id: EmployeeId, manager_id: EmployeeId) -> Result<()> {
    let refuse = |code, message: &str| Err(refusal(code, "managerId", message));
    let chain = with_their_managers(unit, vec![manager_id]).all().await?;

    let manager = chain
        .iter()
        .find(|above| above.id == manager_id && !above.voided);
    let Some(manager) = manager else {
        return refuse(UNKNOWN_MANAGER, "there is no such employee");
    };
    if chain.iter().any(|above| above.id == employee_id) {
        let message = "would make the employee their own manager, directly or through others";
        return refuse(MANAGER_CYCLE, message);
    }
    if manager.status == Status::Terminated {
        return refuse(TERMINATED_MANAGER, "that employee has left");
    }
    Ok(())
}

/// Checks a plan's manager. A cycle through others passes, since another plan may undo it before
/// this one's day.
pub async fn check_for_plan(
    unit: &Unit,
    employee_id: EmployeeId,
    manager_id: EmployeeId,
) -> Result<()> {
    match check(unit, employee_id, manager_id).await {
        Err(Error::Invalid {
            code: MANAGER_CYCLE,
            ..
        }) if manager_id != employee_id => Ok(()),
        checked => checked,
    }
}

/// Checks a change that counts from an earlier day: the manager must not have been under the
/// employee on any of its days.
pub async fn check_on_past_days(
    unit: &Unit,
    days: Range<NaiveDate>,
    employee_id: EmployeeId,
    manager_id: EmployeeId,
) -> Result<()> {
    let above_manager = chain_during(unit, manager_id, days).await?;
    let Some(day) = above_manager.get(&employee_id) else {
        return Ok(());
    };

    let message = format!(
        "would make the employee their own manager on {day}, directly or through others; \
         correct the other person's manager first, or give a later day"
    );
    Err(refusal(MANAGER_CYCLE, "managerId", message))
}

/// Returns the named manager if they can be this employee's from that day on. It is for a hire,
/// which is never refused.
pub async fn if_possible(
    unit: &Unit,
    employee_id: EmployeeId,
    named: Option<EmployeeId>,
    from: NaiveDate,
) -> Result<Option<EmployeeId>> {
    let Some(manager_id) = named else {
        return Ok(None);
    };

    let checks = async {
        check(unit, employee_id, manager_id).await?;
        check_on_past_days(unit, from..unit.today(), employee_id, manager_id).await
    };
    match checks.await {
        Ok(()) => Ok(named),
        Err(Error::Invalid { .. }) => Ok(None),
        Err(failure) => Err(failure),
    }
}

/// Checks whoever is to take over a leaver's reports.
pub async fn check_successor(
    unit: &Unit,
    leaver_id: EmployeeId,
    successor_id: EmployeeId,
) -> Result<()> {
    let refuse = |code, message: &str| Err(refusal(code, "successorId", message));

    let successor = unit.find::<Employee>(successor_id).await?;
    let Some(successor) = successor.filter(|successor| !successor.voided) else {
        return refuse("unknown_successor", "there is no such employee");
    };
    if successor_id == leaver_id {
        return refuse("invalid_value", "must be someone other than the leaver");
    }
    if successor.status == Status::Terminated {
        let message = "that employee has left; name another, or leave it out";
        return refuse("terminated_successor", message);
    }
    Ok(())
}

/// This employee and whoever was above them on any of these days, each with the first such day.
pub async fn chain_during(
    unit: &Unit,
    id: EmployeeId,
    days: Range<NaiveDate>,
) -> Result<HashMap<EmployeeId, NaiveDate>> {
    #[derive(FromQueryResult)]
    struct Above {
        id: EmployeeId,
        day: NaiveDate,
    }

    if days.is_empty() {
        return Ok(HashMap::new());
    }

    // The chain stays the same between two moves, so only their days need to be looked at.
    let mut days_to_check = days_of_moves_above(unit, id).await?;
    days_to_check.retain(|day| days.contains(day));
    days_to_check.insert(days.start);
    let day_ends: Vec<_> = days_to_check
        .iter()
        .map(|day| unit.start_of(*day + Days::new(1)))
        .collect();

    let sql = tenant_sql!(
        "WITH RECURSIVE chain (day, ends, id) AS (
             SELECT day, ends, $2::uuid
             FROM unnest($3::date[], $4::timestamptz[]) days (day, ends)
             UNION
             SELECT day, ends, (
                 SELECT detail_on(id, 'managerId', manager_id::text, day, ends)::uuid
                 FROM employees
                 WHERE id = chain.id AND tenant_id = $1
             )
             FROM chain
             WHERE id IS NOT NULL
         )
         SELECT id, min(day) AS day
         FROM chain
         WHERE id IS NOT NULL
         GROUP BY id"
    );
    let values = [
        id.into(),
        Vec::from_iter(days_to_check).into(),
        day_ends.into(),
    ];
    let chain: Vec<Above> = unit.query(sql, values).await?;
    Ok(chain.iter().map(|above| (above.id, above.day)).collect())
}

/// The days on which the chain of managers above an employee may have changed.
async fn days_of_moves_above(unit: &Unit, id: EmployeeId) -> Result<BTreeSet<NaiveDate>> {
    #[derive(FromQueryResult)]
    struct Move {
        at_utc: DateTime<Utc>,
        effective_on: Option<NaiveDate>,
        start_date: Option<NaiveDate>,
        until: Option<NaiveDate>,
    }

    let sql = tenant_sql!(
        "WITH RECURSIVE ever_above (id) AS (
             SELECT $2::uuid
             UNION
             SELECT manager.id
             FROM ever_above, LATERAL (
                 SELECT manager_id
                 FROM employees
                 WHERE id = ever_above.id
                 UNION
                 SELECT (changes -> 'managerId' ->> side)::uuid
                 FROM history, unnest('{from,to}'::text[]) side
                 WHERE aggregate_id = ever_above.id
             ) manager (id)
             WHERE manager.id IS NOT NULL
         )
         SELECT at_utc, effective_on,
                (changes -> 'startDate' ->> 'to')::date AS start_date,
                (changes -> 'managerId' ->> 'until')::date AS until
         FROM history
         WHERE aggregate_id = ANY (ARRAY(SELECT id FROM ever_above))
           AND tenant_id = $1
           AND changes -> 'managerId' IS NOT NULL"
    );
    let moves: Vec<Move> = unit.query(sql, [id.into()]).await?;

    let mut days = BTreeSet::new();
    for change in moves {
        days.insert(unit.date_at(change.at_utc));
        days.extend(change.effective_on);
        days.extend(change.start_date);
        days.extend(change.until);
    }
    Ok(days)
}
