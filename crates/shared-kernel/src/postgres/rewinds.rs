//! What an operator sees of rewinds. Their rules are the functions in `sql/rewinds.sql`.

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde_json::json;
use sqlx::FromRow;
use uuid::Uuid;

use super::{
    audit::{AuditEntry, Change, Repair},
    calls::{sql_integer, timed},
    store::PostgresStore,
};
use crate::error::Error;

/// How far a rewind is mended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, sqlx::Type)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[sqlx(type_name = "varchar")]
#[non_exhaustive]
pub enum RewindStatus {
    /// The witnesses are still being asked, or sent what they need.
    Healing,

    /// Every witness agrees with this database again.
    Healed,

    /// The witnesses know another database in this one's place. Nothing is healed until it is acknowledged.
    Foreign,
}

/// A time that this database was found to have lost its recent past.
#[derive(Clone, Debug, Serialize, FromRow)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Rewind {
    /// Its key.
    pub id: Uuid,

    /// When it was noticed.
    pub detected_at_utc: DateTime<Utc>,

    /// What was done before this is still there. The start of 1970 for another database.
    pub lost_after_utc: DateTime<Utc>,

    /// How far it is mended.
    pub status: RewindStatus,

    /// Events that a witness heard and this database forgot. It can grow while the status is Healing.
    pub lost_event_count: i64,

    /// Whether an operator has taken note. A lost event that turns up after the healing undoes that.
    pub acknowledged: bool,

    /// When they did.
    pub acknowledged_at_utc: Option<DateTime<Utc>>,

    /// When the healing ended.
    pub healed_at_utc: Option<DateTime<Utc>>,

    /// The witnesses that have yet to agree.
    pub waiting_for: Vec<String>,

    /// Lost events whose records are still to be announced again, or voided.
    pub unhealed_event_count: i64,

    /// What retention had purged before it could be compared.
    pub gaps: Vec<String>,
}

impl Rewind {
    /// Whether it still needs an operator's attention.
    pub fn is_open(&self) -> bool {
        !self.acknowledged || self.status != RewindStatus::Healed
    }
}

/// An event that a witness heard and this database forgot.
#[derive(Clone, Debug, Serialize, FromRow)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is as in the envelope")]
pub struct LostEvent {
    pub event_id: Uuid,
    pub event_type: String,
    pub aggregate_id: Uuid,
    pub tenant_id: Option<i64>,
    pub occurred_at_utc: DateTime<Utc>,
}

impl PostgresStore {
    /// Every rewind, newest first.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn rewinds(&self) -> Result<Vec<Rewind>, Error> {
        let sql = "SELECT * FROM outbox_list_rewinds() ORDER BY detected_at_utc DESC";
        timed(sqlx::query_as(sql).fetch_all(self.pool())).await
    }

    /// A rewind's lost events after the one named: those of the `leading` types first, and each
    /// group oldest first.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn lost_events(
        &self,
        rewind: Uuid,
        leading: &[&str],
        after: Option<Uuid>,
        limit: usize,
    ) -> Result<Vec<LostEvent>, Error> {
        let query = sqlx::query_as("SELECT * FROM outbox_list_lost_events($1, $2, $3, $4)")
            .bind(rewind)
            .bind(leading)
            .bind(after)
            .bind(sql_integer(limit));
        timed(query.fetch_all(self.pool())).await
    }

    /// Counts the lost events of these types that no operator has acknowledged.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn unacknowledged_losses(&self, event_types: &[&str]) -> Result<i64, Error> {
        let query = sqlx::query_scalar("SELECT outbox_count_unacknowledged($1)").bind(event_types);
        timed(query.fetch_one(self.pool())).await
    }

    /// Notes that an operator knows of a rewind. A Foreign database then takes the other's place,
    /// and is healed. False if there is no such rewind that is unacknowledged.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn acknowledge(&self, rewind: Uuid, repair: &Repair) -> Result<bool, Error> {
        let entry = AuditEntry::in_outbox(repair, "acknowledge", json!({ "rewindId": rewind }));
        let change = Change {
            sql: "outbox_acknowledge_rewind(($1::uuid[])[1])",
            ids: &[rewind],
            ..Change::default()
        };
        let changed = self.apply_audited(&change, &entry).await?;
        Ok(changed > 0)
    }

    /// The least `aggregate_version` that a change may take: above all that a lost past can have
    /// issued, or 0. SQL can read it as `outbox_version_floor()`.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn version_floor(&self) -> Result<i64, Error> {
        let query = sqlx::query_scalar("SELECT outbox_version_floor()");
        timed(query.fetch_one(self.pool())).await
    }
}
