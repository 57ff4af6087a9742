//! Who may be whose manager: today, and on days that are over.

use std::{
    collections::{BTreeSet, HashMap},
    ops::Range,
};

use chrono::{DateTime, Days, NaiveDate, Utc};
use sea_orm::{FromQueryResult, sea_query::Expr};
use unit_of_work::{Error, Result, Rows, TenantScope, tenant_sql};

use super::{
    Context,
    employee::{EmployeeId, Entity, Status},
};
use crate::domain::Employee;

const CYCLE: &str = "manager_cycle";

fn refusal(code: &'static str, field: &'static str, message: impl Into<String>) -> Error {
    Error::Invalid {
        code,
        field,
        message: message.into(),
    }
}

/// Call the checks with the org chart locked or held.
impl Context<'_> {
    /// These employees and everyone above them.
    pub fn with_their_managers(&self, ids: Vec<EmployeeId>) -> Rows<'_, Entity> {
        let chain = "id = ANY (ARRAY(WITH RECURSIVE chain (id) AS (
                         SELECT unnest($1) UNION SELECT (SELECT manager_id FROM employees WHERE id = chain.id) FROM chain
                     ) SELECT id FROM chain))";
        self.0
            .rows(Entity)
            .filter(Expr::cust_with_values(chain, [ids]))
    }

    pub async fn check_manager(
        &self,
        employee_id: EmployeeId,
        manager_id: EmployeeId,
    ) -> Result<()> {
        let chain = self.with_their_managers(vec![manager_id]).all().await?;
        let refuse = |code, message: &str| Err(refusal(code, "managerId", message));
        match chain
            .iter()
            .find(|link| link.id == manager_id && !link.voided)
        {
            None => refuse("unknown_manager", "there is no such employee"),
            _ if chain.iter().any(|link| link.id == employee_id) => refuse(
                CYCLE,
                "would make the employee their own manager, directly or through others",
            ),
            Some(manager) if manager.status == Status::Terminated => {
                refuse("terminated_manager", "that employee has left")
            }
            Some(_) => Ok(()),
        }
    }

    /// For a plan: another plan may undo a cycle before its day.
    pub async fn check_future_manager(
        &self,
        employee_id: EmployeeId,
        manager_id: EmployeeId,
    ) -> Result<()> {
        match self.check_manager(employee_id, manager_id).await {
            Err(Error::Invalid { code: CYCLE, .. }) if manager_id != employee_id => Ok(()),
            checked => checked,
        }
    }

    /// For a change that counts from an earlier day: the manager must not have been under the
    /// employee on any of its days.
    pub async fn check_manager_on(
        &self,
        days: Range<NaiveDate>,
        employee_id: EmployeeId,
        manager_id: EmployeeId,
    ) -> Result<()> {
        let Some(day) = self
            .line_above(manager_id, days)
            .await?
            .remove(&employee_id)
        else {
            return Ok(());
        };
        let way = "correct the other person's manager first, or give a later day";
        let message = format!(
            "would make the employee their own manager on {day}, directly or through others; {way}"
        );
        Err(refusal(CYCLE, "managerId", message))
    }

    /// This employee and whoever was above them on any of these days, each with the first such day.
    pub async fn line_above(
        &self,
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
        let mut turning_days = self.days_of_moves_above(id).await?;
        turning_days.retain(|day| days.contains(day));
        turning_days.insert(days.start);
        let ends = Vec::from_iter(
            turning_days
                .iter()
                .map(|day| self.0.start_of(*day + Days::new(1))),
        );
        let sql = tenant_sql!(
            "WITH RECURSIVE line (day, ends, id) AS (
                 SELECT day, ends, $2::uuid FROM unnest($3::date[], $4::timestamptz[]) days (day, ends)
                 UNION
                 SELECT day, ends, (SELECT detail_on(id, 'managerId', manager_id::text, day, ends)::uuid
                                    FROM employees WHERE id = line.id AND tenant_id = $1)
                 FROM line WHERE id IS NOT NULL
             )
             SELECT id, min(day) AS day FROM line WHERE id IS NOT NULL GROUP BY id"
        );
        let found: Vec<Above> = self
            .0
            .query(
                sql,
                [id.into(), Vec::from_iter(turning_days).into(), ends.into()],
            )
            .await?;
        Ok(found
            .into_iter()
            .map(|above| (above.id, above.day))
            .collect())
    }

    /// The days on which the line above an employee may have changed. Between them it stayed as it
    /// was.
    async fn days_of_moves_above(&self, id: EmployeeId) -> Result<BTreeSet<NaiveDate>> {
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
                 SELECT manager.id FROM ever_above, LATERAL (
                     SELECT manager_id FROM employees WHERE id = ever_above.id
                     UNION
                     SELECT (changes -> 'managerId' ->> side)::uuid FROM history, unnest('{from,to}'::text[]) side
                     WHERE aggregate_id = ever_above.id
                 ) manager (id)
                 WHERE manager.id IS NOT NULL
             )
             SELECT at_utc, effective_on, (changes -> 'startDate' ->> 'to')::date AS start_date,
                    (changes -> 'managerId' ->> 'until')::date AS until
             FROM history
             WHERE aggregate_id = ANY (ARRAY(SELECT id FROM ever_above)) AND tenant_id = $1
               AND changes -> 'managerId' IS NOT NULL"
        );
        let mut days = BTreeSet::new();
        for change in self.0.query::<Move>(sql, [id.into()]).await? {
            days.insert(self.0.date_at(change.at_utc));
            days.extend(
                [change.effective_on, change.start_date, change.until]
                    .into_iter()
                    .flatten(),
            );
        }
        Ok(days)
    }

    /// For a hire, which is never refused: the manager if they can be this employee's from that day
    /// on.
    pub async fn possible_manager(
        &self,
        employee_id: EmployeeId,
        named: Option<EmployeeId>,
        from: NaiveDate,
    ) -> Result<Option<EmployeeId>> {
        let Some(manager_id) = named else {
            return Ok(None);
        };
        let checked = async {
            self.check_manager(employee_id, manager_id).await?;
            self.check_manager_on(from..self.0.today(), employee_id, manager_id)
                .await
        };
        match checked.await {
            Ok(()) => Ok(named),
            Err(Error::Invalid { .. }) => Ok(None),
            Err(failure) => Err(failure),
        }
    }

    pub async fn check_successor(
        &self,
        leaver_id: EmployeeId,
        successor_id: EmployeeId,
    ) -> Result<()> {
        let refuse = |code, message: &str| Err(refusal(code, "successorId", message));
        match self
            .0
            .find::<Employee>(successor_id)
            .await?
            .filter(|successor| !successor.voided)
        {
            None => refuse("unknown_successor", "there is no such employee"),
            Some(_) if successor_id == leaver_id => {
                refuse("invalid_value", "must be someone other than the leaver")
            }
            Some(successor) if successor.status == Status::Terminated => refuse(
                "terminated_successor",
                "that employee has left; name another, or leave it out",
            ),
            Some(_) => Ok(()),
        }
    }
}
