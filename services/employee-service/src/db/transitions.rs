//! What follows for other records when someone leaves, is reinstated or is rehired.

use sea_orm::{
    ColumnTrait,
    sea_query::{Expr, ExprTrait},
};
use serde_json::json;
use unit_of_work::{Result, TenantScope, Tracked, tenant_sql};

use super::{
    Context,
    employee::{Column, EmployeeId, Entity, ID, MANAGER, Status},
    plan,
};
use crate::domain::{Employee, Handover, Plan};

pub const MANAGER_LEFT: &str = "Their manager left.";
pub const MANAGER_REINSTATED: &str = "Their manager was reinstated.";

/// Call these with the org chart locked.
impl Context<'_> {
    /// Saves an employee who may just have left or come back. Nobody who works here stays under a
    /// leaver, and no plan outlives its employment.
    pub async fn save_transition(
        &self,
        employee: &mut Tracked<Employee>,
        before: &Employee,
    ) -> Result<()> {
        self.0.save(employee).await?;
        let had_left = before.status == Status::Terminated;
        let has_left = employee.status == Status::Terminated;
        if has_left && !had_left {
            self.hand_reports_over(employee).await?;
            self.cancel_plans_of(&[employee]).await?;
        }
        if had_left && !has_left {
            self.move_past_leavers(employee).await?;
            if employee.employment == before.employment {
                self.give_reports_back(employee).await?;
            }
            self.follow_return(employee, before).await?;
        }
        Ok(())
    }

    /// What follows a reinstatement or a rehire outside the org chart.
    pub async fn follow_return(&self, employee: &Employee, before: &Employee) -> Result<()> {
        if employee.employment == before.employment {
            self.restore_plans_of(employee).await
        } else {
            self.keep_past_employment(before).await
        }
    }

    async fn hand_reports_over(&self, leaver: &Employee) -> Result<()> {
        let above_successor = self
            .with_their_managers(Vec::from_iter(leaver.successor_id))
            .all()
            .await?;
        let is_successor = |link: &&Employee| {
            Some(link.id) == leaver.successor_id && link.status != Status::Terminated
        };
        let successor_id = above_successor
            .iter()
            .find(is_successor)
            .map(|successor| successor.id);
        // A successor who is below the leaver takes the leaver's place, or they would come under
        // their own reports.
        if let Some(id) = successor_id
            && above_successor.iter().any(|link| link.id == leaver.id)
        {
            self.move_reports(ID.is(id), leaver, leaver.manager_id)
                .await?;
        }
        self.move_reports(
            MANAGER.is(leaver.id),
            leaver,
            successor_id.or(leaver.manager_id),
        )
        .await
    }

    async fn move_reports(
        &self,
        which: Expr,
        leaver: &Employee,
        manager_id: Option<EmployeeId>,
    ) -> Result<()> {
        let mut reports = self.lock_staff(which).await?;
        let today = self.0.today();
        let gone_from = leaver.gone_from(today);
        let line_above = match manager_id.filter(|_| !reports.is_empty()) {
            Some(id) => self.line_above(id, gone_from..today).await?,
            None => Default::default(),
        };
        for report in &mut reports {
            let handover = Handover::of(leaver, report.manager_id);
            report.apply(|report| Ok(report.hand_over([handover], manager_id)))?;
            report.note(Some(MANAGER_LEFT));
            // Someone who was above their new manager since then would have managed themselves on
            // those days.
            let counts_from = if line_above.contains_key(&report.id) {
                today
            } else {
                gone_from
            };
            report.count_from(counts_from, &[])?;
        }
        self.0.save_all(&mut reports).await
    }

    /// For someone who comes back, and whose manager has left meanwhile.
    async fn move_past_leavers(&self, employee: &mut Tracked<Employee>) -> Result<()> {
        let above = self
            .with_their_managers(Vec::from_iter(employee.manager_id))
            .all()
            .await?;
        if employee.apply(|employee| Ok(employee.move_past_leavers(&above)))? {
            employee.note(Some("Their manager had left."));
        }
        self.0.save(employee).await
    }

    async fn give_reports_back(&self, reinstated: &Employee) -> Result<()> {
        let pattern = json!([{ "leaverId": reinstated.id, "employment": reinstated.employment }]);
        // The first condition is that of the index `ix_employees_handed_over`.
        let were_handed_over =
            Expr::cust_with_values("handovers <> '[]' AND handovers @> $1", [pattern]);
        let reports = self.lock_staff(were_handed_over).await?;
        let (direct, indirect): (Vec<_>, Vec<_>) = reports
            .into_iter()
            .partition(|report| report.manager_before(reinstated) == Some(reinstated.id));
        self.return_to(reinstated.id, direct, reinstated).await?;
        // A successor who rose from further below goes last, since their own manager was under them
        // until now.
        for successor in indirect {
            if let Some(manager_id) = successor.manager_before(reinstated) {
                self.return_to(manager_id, vec![successor], reinstated)
                    .await?;
            }
        }
        Ok(())
    }

    /// Someone who has since come to be above that manager stays where they are.
    async fn return_to(
        &self,
        manager_id: EmployeeId,
        mut reports: Vec<Tracked<Employee>>,
        reinstated: &Employee,
    ) -> Result<()> {
        let above = self.with_their_managers(vec![manager_id]).all().await?;
        if above
            .iter()
            .any(|link| link.id == manager_id && link.status == Status::Terminated)
        {
            return Ok(());
        }
        reports.retain(|report| above.iter().all(|link| link.id != report.id));
        for report in &mut reports {
            report.apply(|report| Ok(report.undo_handover(reinstated)))?;
            report.note(Some(MANAGER_REINSTATED));
        }
        self.0.save_all(&mut reports).await
    }

    /// Reports who have left keep the manager that they had.
    async fn lock_staff(&self, which: Expr) -> Result<Vec<Tracked<Employee>>> {
        self.0
            .lock_all(
                self.0
                    .rows(Entity)
                    .filter(which.and(Column::Status.ne(Status::Terminated))),
            )
            .await
    }

    pub async fn cancel_plans_of(&self, leavers: &[&Employee]) -> Result<()> {
        if leavers.is_empty() {
            return Ok(());
        }
        let theirs = plan::EMPLOYEE.is_any_of(leavers.iter().map(|leaver| leaver.id));
        let waiting = self
            .0
            .rows(plan::Entity)
            .filter(theirs)
            .filter(plan::Column::Status.eq(plan::Status::Planned));
        let mut plans = self.0.lock_all::<Plan>(waiting).await?;
        for plan in &mut plans {
            if let Some(leaver) = leavers.iter().find(|leaver| leaver.id == plan.employee_id) {
                plan.apply(|plan| Ok(plan.follow_leaving(leaver)))?;
            }
        }
        self.0.save_all(&mut plans).await
    }

    async fn restore_plans_of(&self, reinstated: &Employee) -> Result<()> {
        let mut plans = self.lock_all_plans(reinstated.id).await?;
        for plan in &mut plans {
            plan.apply(|plan| Ok(plan.follow_reinstatement(reinstated, self.0.today())))?;
        }
        self.0.save_all(&mut plans).await
    }

    /// The employee's own row has only their latest employment.
    async fn keep_past_employment(&self, ended: &Employee) -> Result<()> {
        let sql = tenant_sql!(
            "INSERT INTO past_employments (tenant_id, employee_id, employment, start_date, last_day, never_started)
             VALUES ($1, $2, $3, $4, $5, $6)"
        );
        let values = [
            ended.id.into(),
            ended.employment.into(),
            ended.first_day().into(),
            ended.last_day.into(),
            ended.never_started.into(),
        ];
        self.0.run(sql, values).await.map(drop)
    }

    /// A voided person counts in no report, for any of their employments.
    pub async fn void_past_employments(&self, id: EmployeeId) -> Result<()> {
        let sql = tenant_sql!(
            "UPDATE past_employments SET never_started = true WHERE tenant_id = $1 AND employee_id = $2"
        );
        self.0.run(sql, [id.into()]).await.map(drop)
    }
}
