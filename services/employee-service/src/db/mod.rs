//! The employee service's context: its queries and locks.
//!
//! Lock order: the tenant's org chart, then employees. Only the chart's holder locks more than one employee.

pub mod employee;

use sea_orm::{ColumnTrait, FromQueryResult, sea_query::Expr};
use unit_of_work::{Error, Result, Rows, TenantScope, Tracked, Unit, tenant_sql, text};

use self::employee::{ApplicationId, Column, EmployeeId, Entity, MANAGER, Status};
use crate::domain::Employee;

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

    /// The employee whose address in `column`, which is one of the email keys, is `email`.
    pub async fn id_by_email(&self, column: Column, email: &str) -> Result<Option<EmployeeId>> {
        Ok(self.0.rows(Entity).filter(column.eq(text::key(email))).one().await?.map(|employee| employee.id))
    }

    /// Saves an employee who may just have been terminated, and moves their reports up. Needs the org chart's lock.
    pub async fn save_leaver(&self, leaver: &mut Tracked<Employee>) -> Result<()> {
        self.0.save(leaver).await?;
        if leaver.status != Status::Terminated {
            return Ok(());
        }
        let mut reports = self.0.lock_all::<Employee>(self.0.rows(Entity).filter(MANAGER.is(leaver.id))).await?;
        for report in &mut reports {
            report.apply(|report| Ok(report.report_to(leaver.manager_id)))?;
            report.note(Some("Their manager left."));
        }
        self.0.save_all(&mut reports).await
    }

    /// Such a hire may yet bring a lost joiner back.
    pub async fn has_dead_lettered_hire(&self) -> Result<bool> {
        let sql = tenant_sql!(
            "SELECT FROM inbox_messages WHERE status = 'DeadLettered' AND tenant_number = $1 AND event_type = 'CandidateHired' LIMIT 1"
        );
        Ok(self.0.run(sql, []).await? > 0)
    }

    pub async fn has_lost_a_rehire(&self, id: EmployeeId) -> Result<bool> {
        let sql = tenant_sql!(
            "SELECT FROM outbox_lost_events
             WHERE aggregate_id = $2 AND tenant_id = $1 AND event_type = 'EmployeeRehired' AND next_step IS NOT NULL LIMIT 1"
        );
        Ok(self.0.run(sql, [id.into()]).await? > 0)
    }

    /// False if this application's hire was applied before.
    pub async fn record_hire(&self, application_id: ApplicationId) -> Result<bool> {
        let sql = tenant_sql!("INSERT INTO hires (tenant_id, application_id) VALUES ($1, $2) ON CONFLICT DO NOTHING");
        Ok(self.0.run(sql, [application_id.into()]).await? == 1)
    }
}
