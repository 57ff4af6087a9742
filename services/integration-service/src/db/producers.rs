//! What the producers' checks have shown.

use chrono::{DateTime, Utc};
use sea_orm::{ConnectionTrait, FromQueryResult};
use unit_of_work::Result;

use super::{Truth, across_tenants, only};

/// Whether a minute has passed since this database was made, and neither a check nor an event has come.
pub async fn are_all_unknown(db: &impl ConnectionTrait) -> Result<bool> {
    let sql = "SELECT coalesce(bool_and(coalesce(peer_database, known_as) IS NULL AND began_after < now() - interval '1 minute'), false)
                      AND NOT EXISTS (SELECT FROM feed_heads) AS is_so FROM outbox_links";
    Ok(only::<Truth>(across_tenants(db, sql, []).await?)?.is_so)
}

#[derive(FromQueryResult)]
pub struct Checks {
    pub now: DateTime<Utc>,
    /// The earliest of the known producers' last checks; `None` if it knows none.
    pub all_since: Option<DateTime<Utc>>,
}

pub async fn checks(db: &impl ConnectionTrait) -> Result<Checks> {
    only(across_tenants(db, "SELECT now(), min(met_at) AS all_since FROM outbox_links WHERE is_named", []).await?)
}
