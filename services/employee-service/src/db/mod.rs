//! The employee service's context: its queries and locks.
//!
//! Lock order: the tenant's org chart, then employees, then plans. Only the chart's holder locks more than one employee.

pub mod chart;
pub mod employee;
pub mod erasure;
pub mod hires;
pub mod past;
pub mod plan;

use sea_orm::{
    ColumnTrait, FromQueryResult,
    sea_query::{Expr, ExprTrait},
};
use unit_of_work::{Error, Result, Rows, TenantScope, Tracked, Unit, tenant_sql, text};

use self::employee::{Column, EmployeeId, Entity, MANAGER, Status};
use crate::domain::{ClearanceNews, Employee, Plan};

const ORG_CHART: &str = "org chart";

pub struct Context<'a>(pub &'a Unit);

impl Context<'_> {
    /// For whatever changes who reports to whom, or decides who a person is. Two such changes at once could
    /// each be sound alone and together make a cycle, or two records of one person.
    pub async fn lock_org_chart(&self) -> Result<()> {
        self.0.lock_tenant(ORG_CHART).await
    }

    /// For a new employee, who cannot close a cycle but whose manager must not leave meanwhile.
    pub async fn hold_org_chart(&self) -> Result<()> {
        self.0.lock_tenant_shared(ORG_CHART).await
    }

    pub async fn next_numbers(&self, count: usize) -> Result<Vec<String>> {
        #[derive(FromQueryResult)]
        struct Issued {
            number: String,
        }
        let sql = tenant_sql!("SELECT next_employee_number($1) AS number FROM generate_series(1, $2)");
        let issued: Vec<Issued> = self.0.query(sql, [(count as i64).into()]).await?;
        Ok(issued.into_iter().map(|issued| issued.number).collect())
    }

    pub async fn next_number(&self) -> Result<String> {
        Ok(self.next_numbers(1).await?.remove(0))
    }

    /// Texts as a search reads them.
    pub async fn plain(&self, texts: Vec<String>) -> Result<Vec<String>> {
        #[derive(FromQueryResult)]
        struct Plain {
            text: String,
        }
        let sql = tenant_sql!("SELECT $1 AS tenant_id, plain_text(unnest($2::text[])) AS text");
        let plain: Vec<Plain> = self.0.query(sql, [texts.into()]).await?;
        Ok(plain.into_iter().map(|plain| plain.text).collect())
    }

    /// These employees and everyone above them.
    pub fn with_their_managers(&self, ids: Vec<EmployeeId>) -> Rows<'_, Entity> {
        let chain = "id = ANY (ARRAY(WITH RECURSIVE chain (id) AS (
                         SELECT unnest($1) UNION SELECT (SELECT manager_id FROM employees WHERE id = chain.id) FROM chain
                     ) SELECT id FROM chain))";
        self.0.rows(Entity).filter(Expr::cust_with_values(chain, [ids]))
    }

    /// Call it with the org chart locked or held.
    pub async fn check_manager(&self, employee_id: EmployeeId, manager_id: EmployeeId) -> Result<()> {
        let chain = self.with_their_managers(vec![manager_id]).all().await?;
        let refuse = |code, message: &str| Err(Error::Invalid { code, field: "managerId", message: message.into() });
        match chain.iter().find(|link| link.id == manager_id) {
            None => refuse("unknown_manager", "there is no such employee"),
            _ if chain.iter().any(|link| link.id == employee_id) => {
                refuse("manager_cycle", "would make the employee their own manager, directly or through others")
            }
            Some(manager) if manager.status == Status::Terminated => {
                refuse("terminated_manager", "that employee has left")
            }
            Some(_) => Ok(()),
        }
    }

    /// For a plan: another plan may undo a cycle before its day.
    pub async fn check_future_manager(&self, employee_id: EmployeeId, manager_id: EmployeeId) -> Result<()> {
        match self.check_manager(employee_id, manager_id).await {
            Err(Error::Invalid { code: "manager_cycle", .. }) if manager_id != employee_id => Ok(()),
            checked => checked,
        }
    }

    /// The employee whose address in `column`, which is one of the email keys, is `email`.
    pub async fn by_email(&self, column: Column, email: &str) -> Result<Option<Employee>> {
        self.0.rows(Entity).filter(column.eq(text::key(email))).one().await
    }

    /// Call it with the org chart locked.
    pub async fn check_successor(&self, leaver_id: EmployeeId, successor_id: EmployeeId) -> Result<()> {
        let refuse = |code, message: &str| Err(Error::Invalid { code, field: "successorId", message: message.into() });
        match self.0.find::<Employee>(successor_id).await? {
            None => refuse("unknown_successor", "there is no such employee"),
            Some(_) if successor_id == leaver_id => refuse("invalid_value", "must be someone other than the leaver"),
            Some(successor) if successor.status == Status::Terminated => {
                refuse("terminated_successor", "that employee has left; name another, or leave it out")
            }
            Some(_) => Ok(()),
        }
    }

    /// Saves an employee who may just have left or come back, so that nobody who works here is under a leaver.
    /// Needs the org chart's lock.
    pub async fn save_in_chart(&self, employee: &mut Tracked<Employee>, was: Status) -> Result<()> {
        self.0.save(employee).await?;
        match (was == Status::Terminated, employee.status == Status::Terminated) {
            (false, true) => self.hand_reports_over(employee).await,
            (true, false) if employee.manager_id.is_some() => {
                let above = self.with_their_managers(vec![employee.id]).all().await?;
                if employee.apply(|employee| Ok(employee.report_to(employee.nearest_manager(&above))))? {
                    employee.note(Some("Their manager had left."));
                }
                self.0.save(employee).await
            }
            _ => Ok(()),
        }
    }

    async fn hand_reports_over(&self, leaver: &Employee) -> Result<()> {
        let above = match leaver.successor_id {
            Some(successor_id) => self.with_their_managers(vec![successor_id]).all().await?,
            None => Vec::new(),
        };
        let successor =
            above.iter().find(|link| Some(link.id) == leaver.successor_id && link.status != Status::Terminated);
        // One who is below the leaver takes the leaver's place, or they would come under their own reports.
        let rising = successor.filter(|_| above.iter().any(|link| link.id == leaver.id)).map(|successor| successor.id);
        let moved = self.0.rows(Entity).filter(MANAGER.is(leaver.id).or(employee::ID.is_any_of(rising)));
        let mut moved = self.0.lock_all::<Employee>(moved.filter(Column::Status.ne(Status::Terminated))).await?;
        for report in &mut moved {
            let manager_id = successor.map(|successor| successor.id).filter(|id| *id != report.id);
            report.apply(|report| Ok(report.report_to(manager_id.or(leaver.manager_id))))?;
            report.note(Some("Their manager left."));
            report.count_from(leaver.gone_from(self.0.today()), &[])?;
        }
        self.0.save_all(&mut moved).await
    }

    /// An employee's plans that still wait.
    pub async fn lock_plans(&self, employee_id: EmployeeId) -> Result<Vec<Tracked<Plan>>> {
        let theirs = self.0.rows(plan::Entity).filter(plan::EMPLOYEE.is(employee_id));
        self.0.lock_all(theirs.filter(plan::Column::Status.eq(plan::Status::Planned))).await
    }

    /// Keeps it, unless newer news has come first. Call it with the employee locked.
    pub async fn is_latest(&self, employee_id: EmployeeId, news: ClearanceNews) -> Result<bool> {
        let read = tenant_sql!("SELECT * FROM clearance_news WHERE tenant_id = $1 AND employee_id = $2");
        let known: Vec<ClearanceNews> = self.0.query(read, [employee_id.into()]).await?;
        if known.into_iter().any(|known| known.overtakes(news)) {
            return Ok(false);
        }
        let keep = tenant_sql!(
            "INSERT INTO clearance_news VALUES ($2, $1, $3, $4) ON CONFLICT (employee_id) DO UPDATE SET version = $3, occurred_at_utc = $4"
        );
        self.0.run(keep, [employee_id.into(), news.version.into(), news.occurred_at_utc.into()]).await.map(|_| true)
    }

    /// Such a hire may yet bring a lost joiner back.
    pub async fn has_dead_lettered_hire(&self) -> Result<bool> {
        let sql = tenant_sql!(
            "SELECT FROM inbox_messages WHERE status = 'DeadLettered' AND tenant_number = $1 AND event_type = 'CandidateHired' LIMIT 1"
        );
        Ok(self.0.run(sql, []).await? > 0)
    }

    /// Whether someone who lost events is still to be announced again, or voided.
    pub async fn is_healing(&self, id: EmployeeId) -> Result<bool> {
        let sql = tenant_sql!(
            "SELECT FROM outbox_lost_events WHERE aggregate_id = $2 AND tenant_id = $1 AND next_step IS NOT NULL"
        );
        Ok(self.0.run(sql, [id.into()]).await? > 0)
    }

    /// Whether a rewind took a rehire or a reinstatement.
    pub async fn has_lost_a_return(&self, id: EmployeeId) -> Result<bool> {
        let sql = tenant_sql!(
            "SELECT FROM outbox_lost_events WHERE aggregate_id = $2 AND tenant_id = $1
               AND event_type IN ('EmployeeRehired', 'EmployeeTerminationCancelled') AND next_step IS NOT NULL LIMIT 1"
        );
        Ok(self.0.run(sql, [id.into()]).await? > 0)
    }
}
