//! What the producers' checks have shown, and the changes that wait for a check.

use sea_orm::ConnectionTrait;
use shared_kernel::postgres::witnesses::producer_links;
use unit_of_work::{Result, Unit, tenant_sql};

use super::model::Links;
use crate::queries::{BoolRow, execute_all_tenants, query_all_tenants, single_row};

pub async fn links(db: &impl ConnectionTrait) -> Result<Links> {
    Ok(Links::new(producer_links(db).await?))
}

/// Whether a minute has passed since this database was made, and neither a check nor an event has
/// come.
pub async fn is_unknown_to_producers(db: &impl ConnectionTrait) -> Result<bool> {
    let sql = "SELECT outbox_is_unknown_to_witnesses(interval '1 minute')
                      AND NOT EXISTS (SELECT FROM feed_heads) AS value";
    let row: BoolRow = single_row(query_all_tenants(db, sql, []).await?)?;
    Ok(row.value)
}

/// Has every producer asked for a check once the unit commits, so that any of them can tell if a
/// restore undoes the unit's work.
pub async fn request_checks(unit: &Unit) -> Result<()> {
    let sql = tenant_sql!(
        "INSERT INTO unwitnessed_changes (tenant_id)
         VALUES ($1)"
    );
    unit.run(sql, []).await?;
    Ok(())
}

/// Takes the committed requests for checks, and tells whether there were any. The caller must then
/// ask the producers.
pub async fn take_check_requests(db: &impl ConnectionTrait) -> Result<bool> {
    let sql = "DELETE FROM unwitnessed_changes
               WHERE id = ANY (ARRAY(
                   SELECT id
                   FROM unwitnessed_changes
                   FOR UPDATE SKIP LOCKED
               ))";
    Ok(execute_all_tenants(db, sql, []).await? > 0)
}
