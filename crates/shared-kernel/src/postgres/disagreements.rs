//! Events that a consumer will never handle. Their rules are the functions in
//! `sql/disagreements.sql`.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde_json::json;
use sqlx::FromRow;
use uuid::Uuid;

use super::{
    audit::{AuditEntry, Change, Repair},
    calls::{sql_integer, timed},
    restater::{Restater, with_restate_timeout},
    store::PostgresStore,
};
use crate::{
    clock::new_id,
    error::{BoxError, Error},
    event::Envelope,
};

/// Each event is replaced in a transaction of its own, and all must be done within the lease.
const REPLACE_BATCH_SIZE: i32 = 32;
const REPLACE_LEASE: Duration = Duration::from_secs(10);

const CLOSE_BATCH_SIZE: i32 = 1000;

/// How far a disagreement is mended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, sqlx::Type)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[sqlx(type_name = "varchar")]
#[non_exhaustive]
pub enum DisagreementStatus {
    /// The present state is being sent in the event's place.
    Mending,

    /// No present state can take the event's place, or that was discarded too.
    Unmended,
}

/// An event that was discarded, so that a consumer may know less than this service.
#[derive(Clone, Debug, Serialize, FromRow)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Disagreement {
    /// Its position in the list.
    #[serde(skip)]
    pub id: i64,

    /// The event that was discarded.
    pub event_id: Uuid,

    /// The consumer that lacks it.
    pub consumer: String,

    /// As in the envelope.
    pub event_type: String,

    /// As in the envelope.
    pub aggregate_id: Uuid,

    /// As in the envelope.
    pub tenant_id: Option<i64>,

    /// When this service learned of the discard.
    pub discarded_at_utc: DateTime<Utc>,

    /// How far it is mended.
    pub status: DisagreementStatus,
}

/// A disagreement whose event this replica is to replace.
#[derive(FromRow)]
struct LeasedDisagreement {
    id: i64,

    /// The discarded event, unless retention has taken it.
    payload: Option<String>,
}

impl PostgresStore {
    /// The open disagreements after the one with this `id`, oldest first.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn disagreements(
        &self,
        after: Option<i64>,
        limit: usize,
    ) -> Result<Vec<Disagreement>, Error> {
        let sql = "
            SELECT *, CASE WHEN is_unmended THEN 'Unmended' ELSE 'Mending' END::varchar AS status
            FROM outbox_disagreements
            WHERE id > $1
            ORDER BY id
            LIMIT $2";
        let query = sqlx::query_as(sql)
            .bind(after.unwrap_or_default())
            .bind(sql_integer(limit));
        timed(query.fetch_all(self.pool())).await
    }

    /// Counts what [`disagreements`](Self::disagreements) lists.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn count_disagreements(&self) -> Result<u64, Error> {
        let query = sqlx::query_scalar("SELECT count(*) FROM outbox_disagreements");
        let count: i64 = timed(query.fetch_one(self.pool())).await?;
        Ok(count.unsigned_abs())
    }

    /// Notes that an operator has dealt with Unmended disagreements, and counts them. An event or a
    /// consumer narrows them down.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn acknowledge_disagreements(
        &self,
        event_id: Option<Uuid>,
        consumer: Option<&str>,
        repair: &Repair,
    ) -> Result<i64, Error> {
        let filter = json!({ "status": "Unmended", "eventId": event_id, "consumer": consumer });
        let entry = AuditEntry {
            event_id,
            ..AuditEntry::in_outbox(repair, "acknowledge", filter)
        };
        let change = Change {
            sql: "outbox_acknowledge_disagreements($1, $2)",
            ids: event_id.as_slice(),
            name: consumer.unwrap_or_default(),
        };
        self.apply_audited(&change, &entry).await
    }

    /// Closes the disagreements that are mended, and has the present state announced in place of a
    /// few discarded events. True if there may be more to announce.
    pub(super) async fn mend_disagreements(
        &self,
        restater: &dyn Restater,
    ) -> Result<bool, BoxError> {
        let close = sqlx::query("SELECT outbox_close_disagreements($1)").bind(CLOSE_BATCH_SIZE);
        timed(close.execute(self.pool())).await?;

        let lease = sqlx::query_as("SELECT * FROM outbox_lease_disagreements($1, $2)")
            .bind(REPLACE_BATCH_SIZE)
            .bind(REPLACE_LEASE.as_secs_f64());
        let leased: Vec<LeasedDisagreement> = timed(lease.fetch_all(self.pool())).await?;

        // One record that is locked must not hold up the others. It is tried again when its lease
        // ends.
        let mut outcome = Ok(!leased.is_empty());
        for disagreement in leased {
            if let Err(error) = self.replace(restater, disagreement).await {
                outcome = Err(error);
            }
        }
        outcome
    }

    /// Has the application stage the replacements for one event. The database finds them by their
    /// correlation id.
    async fn replace(
        &self,
        restater: &dyn Restater,
        disagreement: LeasedDisagreement,
    ) -> Result<(), BoxError> {
        let correlation_id = new_id();
        if let Some(payload) = disagreement.payload {
            let discarded: Envelope = serde_json::from_str(&payload)?;
            with_restate_timeout(restater.replace(&discarded, correlation_id)).await?;
        }

        let record = sqlx::query("SELECT outbox_record_replacements($1, $2)")
            .bind(disagreement.id)
            .bind(correlation_id.to_string());
        timed(record.execute(self.pool())).await?;
        Ok(())
    }
}
