//! The stored people's places in the org chart, without the rest of their records.

use std::collections::{HashMap, HashSet};

use sea_orm::FromQueryResult;
use service_host::Unit;
use unit_of_work::{Result, TenantScope, tenant_sql};
use uuid::Uuid;

use crate::{
    db::{
        Context,
        employee::{Entity, MANAGER},
    },
    domain::{Employee, EmployeeId, Status},
};

/// People who are read at once.
const PAGE: usize = 5000;

#[derive(Clone, Copy, FromQueryResult)]
pub struct Link {
    pub id: EmployeeId,
    pub manager_id: Option<EmployeeId>,
    pub has_left: bool,
    pub employment: i32,
    /// For a batch of their whole records.
    pub weight: i32,
}

/// Someone who got another manager when theirs left.
#[derive(FromQueryResult)]
pub struct HandedOver {
    pub id: EmployeeId,
    pub leaver_id: EmployeeId,
    /// The manager until then.
    pub manager_id: Option<EmployeeId>,
}

/// Each of these people is locked.
#[derive(Default)]
pub struct Links(pub HashMap<EmployeeId, Link>);

impl Links {
    pub fn add(&mut self, employee: &Employee, weight: usize) {
        let Employee {
            id,
            manager_id,
            employment,
            status,
            ..
        } = *employee;
        let weight = weight.try_into().unwrap_or(i32::MAX);
        self.0.insert(
            id,
            Link {
                id,
                manager_id,
                has_left: status == Status::Terminated,
                employment,
                weight,
            },
        );
    }

    /// Adds these people, and everyone above them or above those who are here already.
    pub async fn add_with_managers(&mut self, unit: &Unit, ids: Vec<EmployeeId>) -> Result<()> {
        let managers = self.0.values().filter_map(|link| link.manager_id);
        let lacking: HashSet<EmployeeId> = ids
            .into_iter()
            .chain(managers)
            .filter(|id| !self.0.contains_key(id))
            .collect();
        if lacking.is_empty() {
            return Ok(());
        }
        let above = Context(unit)
            .with_their_managers(Vec::from_iter(lacking))
            .uuids()
            .await?;
        self.lock(unit, above).await
    }

    pub async fn add_reports_of(&mut self, unit: &Unit, managers: Vec<EmployeeId>) -> Result<()> {
        if managers.is_empty() {
            return Ok(());
        }
        let reports = unit
            .rows(Entity)
            .filter(MANAGER.is_any_of(managers))
            .uuids()
            .await?;
        self.lock(unit, reports).await
    }

    /// Adds and gives those who were handed over when these people left, and whom HR has not moved
    /// since.
    pub async fn add_handed_over(
        &mut self,
        unit: &Unit,
        leavers: Vec<EmployeeId>,
    ) -> Result<Vec<HandedOver>> {
        if leavers.is_empty() {
            return Ok(Vec::new());
        }
        let sql = tenant_sql!(
            "SELECT DISTINCT ON (report.id) report.id, leaver.id AS leaver_id, (handover ->> 'managerId')::uuid AS manager_id
             FROM employees report, jsonb_array_elements(report.handovers) WITH ORDINALITY moves (handover, place)
             JOIN employees leaver
               ON leaver.id = (handover ->> 'leaverId')::uuid AND leaver.employment = (handover ->> 'employment')::int
             WHERE report.tenant_id = $1 AND report.handovers <> '[]' AND report.status <> 'Terminated' AND leaver.id = ANY ($2)
             ORDER BY report.id, place"
        );
        let reports: Vec<HandedOver> = unit.query(sql, [leavers.into()]).await?;
        let involved = reports
            .iter()
            .flat_map(|report| [Some(report.id), report.manager_id])
            .flatten();
        self.add_with_managers(unit, involved.collect()).await?;
        Ok(reports)
    }

    async fn lock(&mut self, unit: &Unit, mut ids: Vec<Uuid>) -> Result<()> {
        let sql = tenant_sql!(
            "SELECT found.* FROM unnest($2::uuid[]) wanted (id), LATERAL (
                 SELECT id, manager_id, status = 'Terminated' AS has_left, employment, octet_length(custom_fields::text) AS weight
                 FROM employees WHERE id = wanted.id AND tenant_id + 0 = $1 FOR NO KEY UPDATE
             ) found"
        );
        ids.retain(|id| !self.0.contains_key(&EmployeeId::from_uuid(*id)));
        for ids in ids.chunks(PAGE) {
            let links: Vec<Link> = unit.query(sql, [ids.to_vec().into()]).await?;
            self.0.extend(links.into_iter().map(|link| (link.id, link)));
        }
        Ok(())
    }
}
