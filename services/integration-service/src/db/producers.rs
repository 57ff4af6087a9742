//! What the producers' checks have shown.

use chrono::{DateTime, Utc};
use sea_orm::{ConnectionTrait, FromQueryResult};
use unit_of_work::{Result, Unit, tenant_sql};

use super::{Truth, across_tenants, only, run_across_tenants};

/// Whether a minute has passed since this database was made, and neither a check nor an event has
/// come.
pub async fn are_all_unknown(db: &impl ConnectionTrait) -> Result<bool> {
    let sql = "SELECT coalesce(bool_and(coalesce(peer_database, known_as) IS NULL AND began_after < now() - interval '1 minute'), false)
                      AND NOT EXISTS (SELECT FROM feed_heads) AS is_so FROM outbox_links";
    Ok(only::<Truth>(across_tenants(db, sql, []).await?)?.is_so)
}

/// A producer that has met this database.
pub struct Link {
    pub name: String,
    /// The last token that it was given.
    pub token: DateTime<Utc>,
    /// The newest token that it has echoed with nothing more to tell.
    heard_at: Option<DateTime<Utc>>,
}

pub struct Links {
    pub producers: Vec<Link>,
    /// It only grows, unless the database goes back.
    pub newest_token: DateTime<Utc>,
    /// The producers that have yet to send again what a restore took, or whose events have become
    /// dead letters since.
    pub resending: Vec<String>,
}

impl Links {
    /// The producers that have echoed no later token.
    pub fn not_heard_since(&self, token: DateTime<Utc>) -> impl Iterator<Item = &Link> {
        self.producers
            .iter()
            .filter(move |link| link.heard_at <= Some(token))
    }
}

pub async fn links(db: &impl ConnectionTrait) -> Result<Links> {
    #[derive(FromQueryResult)]
    struct Row {
        peer: String,
        token: DateTime<Utc>,
        heard_at: Option<DateTime<Utc>>,
        has_met: bool,
        is_resending: bool,
    }
    let sql = "SELECT peer, token, heard_at, is_named AND peer_database IS NOT NULL AS has_met,
                      peer IN (SELECT unnest(outbox_unheard(true) || inbox_unhealed_sources(service))) AS is_resending
               FROM outbox_links WHERE side = 'Consumer' ORDER BY peer";
    let rows: Vec<Row> = across_tenants(db, sql, []).await?;
    let newest_token = rows.iter().map(|row| row.token).max().unwrap_or_default();
    let resending = rows
        .iter()
        .filter(|row| row.is_resending)
        .map(|row| row.peer.clone())
        .collect();
    let met = rows.into_iter().filter(|row| row.has_met);
    let producers = met
        .map(|row| Link {
            name: row.peer,
            token: row.token,
            heard_at: row.heard_at,
        })
        .collect();
    Ok(Links {
        producers,
        newest_token,
        resending,
    })
}

/// Has every producer asked for a check once the unit commits, so that any of them can tell if a
/// restore undoes it.
pub async fn have_witnessed(unit: &Unit) -> Result<()> {
    unit.run(
        tenant_sql!("INSERT INTO unwitnessed_changes (tenant_id) VALUES ($1)"),
        [],
    )
    .await
    .map(drop)
}

/// Whether a change has been committed that no replica has asked about. The caller must then do so.
pub async fn take_changes(db: &impl ConnectionTrait) -> Result<bool> {
    let sql = "DELETE FROM unwitnessed_changes WHERE id = ANY (ARRAY(SELECT id FROM unwitnessed_changes FOR UPDATE SKIP LOCKED))";
    Ok(run_across_tenants(db, sql, []).await? > 0)
}
