//! Locking the people whom a file's chart involves though they have no row, and adding their links.

use std::collections::HashSet;

use unit_of_work::{Result, TenantScope, Unit, tenant_sql};
use uuid::Uuid;

use crate::{
    employees::{
        model::{
            EmployeeId,
            employee::{Entity, MANAGER},
        },
        queries::org_chart::with_their_managers,
    },
    import::model::{HandedOver, Link, Links, PAGE_SIZE},
};

/// Adds these people, and everyone above them or above those who have a link already.
pub async fn add_with_managers(unit: &Unit, links: &mut Links, ids: Vec<EmployeeId>) -> Result<()> {
    let managers = links.values().filter_map(|link| link.manager_id);
    let lacking: HashSet<EmployeeId> = ids
        .into_iter()
        .chain(managers)
        .filter(|id| !links.contains_key(id))
        .collect();
    if lacking.is_empty() {
        return Ok(());
    }

    let chains = with_their_managers(unit, Vec::from_iter(lacking));
    add(unit, links, chains.uuids().await?).await
}

pub async fn add_reports_of(
    unit: &Unit,
    links: &mut Links,
    managers: Vec<EmployeeId>,
) -> Result<()> {
    if managers.is_empty() {
        return Ok(());
    }

    let reports = unit.rows(Entity).filter(MANAGER.is_any_of(managers));
    add(unit, links, reports.uuids().await?).await
}

/// Adds and returns those who were handed over when these people left, and whom HR has not moved
/// since.
pub async fn add_handed_over(
    unit: &Unit,
    links: &mut Links,
    leavers: Vec<EmployeeId>,
) -> Result<Vec<HandedOver>> {
    if leavers.is_empty() {
        return Ok(Vec::new());
    }

    let sql = tenant_sql!(
        "SELECT DISTINCT ON (report.id)
                report.id, leaver.id AS leaver_id, (handover ->> 'managerId')::uuid AS manager_id
         FROM employees report,
              jsonb_array_elements(report.handovers) WITH ORDINALITY moves (handover, ordinal)
         JOIN employees leaver
           ON leaver.id = (handover ->> 'leaverId')::uuid
          AND leaver.employment = (handover ->> 'employment')::int
         WHERE report.tenant_id = $1
           AND report.handovers <> '[]'
           AND report.status <> 'Terminated'
           AND leaver.id = ANY ($2)
         ORDER BY report.id, ordinal"
    );
    let reports: Vec<HandedOver> = unit.query(sql, [leavers.into()]).await?;

    let mut involved = Vec::new();
    for report in &reports {
        involved.push(report.id);
        involved.extend(report.manager_id);
    }
    add_with_managers(unit, links, involved).await?;
    Ok(reports)
}

async fn add(unit: &Unit, links: &mut Links, mut ids: Vec<Uuid>) -> Result<()> {
    // `tenant_id + 0` keeps the planner off the index by tenant.
    let sql = tenant_sql!(
        "SELECT found.*
         FROM unnest($2::uuid[]) wanted (id), LATERAL (
             SELECT id, manager_id, status = 'Terminated' AS has_left, employment,
                    octet_length(custom_fields::text) AS weight
             FROM employees
             WHERE id = wanted.id AND tenant_id + 0 = $1
             FOR NO KEY UPDATE
         ) found"
    );

    ids.retain(|id| !links.contains_key(&EmployeeId::from_uuid(*id)));
    for page in ids.chunks(PAGE_SIZE) {
        let found: Vec<Link> = unit.query(sql, [page.to_vec().into()]).await?;
        links.extend(found.into_iter().map(|link| (link.id, link)));
    }
    Ok(())
}
