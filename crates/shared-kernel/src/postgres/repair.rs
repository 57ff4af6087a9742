//! Replays, discards and waivers, each written to the audit trail in the statement that makes it.

use chrono::{DateTime, Utc};
use serde_json::{Value, json};
use sqlx::AssertSqlSafe;
use uuid::Uuid;

use super::{
    Cursor, Filter, PostgresStore,
    search::{Search, Table},
    timed,
};
use crate::Error;

const BATCH: usize = 1000;

/// What to do with the rows that match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Try them again.
    Replay,
    /// Give them up for good.
    Discard,
}

/// Which rows a repair can take.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// Failed and DeadLettered outbox rows.
    Outbox,
    /// Processed outbox rows. A replay sends them to this queue alone, and leaves their status as
    /// it is.
    Processed {
        /// The queue's name.
        queue: String,
    },
    /// One consumer's dead letters. Any of its running replicas carries a replay out.
    Inbox {
        /// The consumer's name.
        consumer: String,
    },
}

/// An operator's request.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Repair {
    /// Who asks.
    pub user_id: String,
    /// Why.
    pub reason: String,
    /// Only count, and change nothing.
    pub dry_run: bool,
}

impl Repair {
    /// A request that is not a dry run.
    pub fn new(user_id: &str, reason: &str) -> Self {
        Self {
            user_id: user_id.to_owned(),
            reason: reason.to_owned(),
            dry_run: false,
        }
    }
}

/// One audit record, whose count grows with each batch.
pub(super) struct Audit<'a> {
    id: Uuid,
    repair: &'a Repair,
    side: &'static str,
    action: &'static str,
    event_id: Option<Uuid>,
    filter: Value,
}

impl<'a> Audit<'a> {
    pub fn of_outbox(repair: &'a Repair, action: &'static str, filter: Value) -> Self {
        Self {
            id: crate::clock::new_id(),
            repair,
            side: "outbox",
            action,
            event_id: None,
            filter,
        }
    }

    pub fn about(self, event_id: Option<Uuid>) -> Self {
        Self { event_id, ..self }
    }
}

impl PostgresStore {
    /// Replays or discards the rows that match, oldest first and in batches, and counts them.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a discard of Processed rows; otherwise if the database is away.
    pub async fn repair(
        &self,
        action: Action,
        target: &Target,
        filter: &Filter,
        repair: &Repair,
    ) -> Result<i64, Error> {
        let replay = action == Action::Replay;
        let (table, statuses, change, name): (_, &[&str], _, &str) = match target {
            Target::Outbox if replay => (
                Table::Outbox,
                &["Failed", "DeadLettered"],
                "outbox_replay($1)",
                "",
            ),
            Target::Outbox => (
                Table::Outbox,
                &["Failed", "DeadLettered"],
                "outbox_discard($1)",
                "",
            ),
            Target::Processed { queue } if replay => (
                Table::Outbox,
                &["Processed"],
                "outbox_resend($1, $2)",
                queue,
            ),
            Target::Processed { .. } => {
                return Err(Error::Invalid("a Processed row cannot be discarded".into()));
            }
            Target::Inbox { consumer } => {
                let change = if replay {
                    "inbox_replay($1, $2)"
                } else {
                    "inbox_discard($1, $2)"
                };
                (
                    Table::Inbox { consumer },
                    &["DeadLettered"],
                    change,
                    consumer,
                )
            }
        };
        let mut named = json!(filter);
        named["queue"] = json!(matches!(target, Target::Processed { .. }).then_some(name));
        named
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|_, value| !value.is_null()));
        let (side, time) = if matches!(table, Table::Outbox) {
            ("outbox", "occurred_at_utc")
        } else {
            ("inbox", "changed_at_utc")
        };
        let action = if replay { "replay" } else { "discard" };
        let audit = Audit {
            id: crate::clock::new_id(),
            repair,
            side,
            action,
            event_id: filter.event_id,
            filter: named,
        };

        let mut search = Search {
            table,
            filter,
            statuses,
            after: None,
            oldest_first: true,
            limit: Some(BATCH),
        };
        if repair.dry_run {
            return self.count(&search).await;
        }
        // A replayed inbox row that fails again moves to the end of the list, and must not be met
        // twice.
        let started: DateTime<Utc> =
            timed(sqlx::query_scalar("SELECT now()").fetch_one(self.pool())).await?;
        let mut matched = 0;
        loop {
            let mut rows: Vec<(Uuid, DateTime<Utc>, i64)> = self
                .search(&search, &format!("event_id, {time}, sequence"))
                .await?;
            let is_last = rows.len() < BATCH || rows.last().is_some_and(|row| row.1 > started);
            rows.retain(|row| side == "outbox" || row.1 <= started);
            search.after = rows
                .last()
                .map(|&(_, instant, sequence)| Cursor(instant, sequence));
            let events: Vec<Uuid> = rows.iter().map(|row| row.0).collect();
            matched += self.audited(&audit, change, &events, name).await?;
            if is_last {
                return Ok(matched);
            }
        }
    }

    /// Stops waiting for a retired consumer: its missing receipts and dead letters become
    /// Discarded.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn waive(&self, consumer: &str, repair: &Repair) -> Result<i64, Error> {
        if repair.dry_run {
            return timed(
                sqlx::query_scalar("SELECT outbox_count_waivable($1)")
                    .bind(consumer)
                    .fetch_one(self.pool()),
            )
            .await;
        }
        let audit = Audit::of_outbox(repair, "waive", json!({ "consumer": consumer }));
        let change = format!("outbox_waive($2, {BATCH})");
        let mut matched = 0;
        loop {
            match self.audited(&audit, &change, &[], consumer).await? {
                0 => return Ok(matched),
                rows => matched += rows,
            }
        }
    }

    /// Adds `matched` to the audit record `id`, for a republishing that the application carries out
    /// batch by batch.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn note_republished(
        &self,
        id: Uuid,
        filter: Value,
        matched: i32,
        repair: &Repair,
    ) -> Result<(), Error> {
        let audit = Audit {
            id,
            ..Audit::of_outbox(repair, "republish", filter)
        };
        self.audited(&audit, &matched.to_string(), &[], "")
            .await
            .map(drop)
    }

    /// Runs `change`, a call that counts the rows that it changes, with the events as `$1` and a
    /// name as `$2`.
    pub(super) async fn audited(
        &self,
        audit: &Audit<'_>,
        change: &str,
        events: &[Uuid],
        name: &str,
    ) -> Result<i64, Error> {
        let sql = format!("SELECT outbox_record_repair({change}, $3, $4, $5, $6, $7, $8, $9)");
        let query = sqlx::query_scalar(AssertSqlSafe(sql))
            .bind(events)
            .bind(name)
            .bind(audit.id)
            .bind(&audit.repair.user_id)
            .bind(audit.side)
            .bind(audit.action)
            .bind(audit.event_id)
            .bind(&audit.filter)
            .bind(&audit.repair.reason);
        timed(query.fetch_one(self.pool())).await
    }
}
