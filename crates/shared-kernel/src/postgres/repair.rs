//! An operator's replays, discards and waivers. Their rules are the functions in `sql/repair.sql`.
//!
//! A repair searches for the rows that match its filter, a batch at a time, and passes their ids to
//! one of those functions. Each batch commits by itself, so no lock is held for long.

use chrono::{DateTime, Utc};
use serde_json::{Value, json};
use sqlx::FromRow;
use uuid::Uuid;

use super::{
    audit::{AuditEntry, Change, Repair},
    calls::timed,
    page::Cursor,
    search::{Filter, Order, Search, Table},
    store::PostgresStore,
};
use crate::{clock::new_id, error::Error};

const BATCH_SIZE: usize = 1000;

/// What to do with the rows that match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Try them again.
    Replay,

    /// Give them up for good.
    Discard,
}

impl Action {
    fn audit_name(self) -> &'static str {
        match self {
            Self::Replay => "replay",
            Self::Discard => "discard",
        }
    }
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

impl Target {
    fn table(&self) -> Table<'_> {
        match self {
            Self::Outbox | Self::Processed { .. } => Table::Outbox,
            Self::Inbox { consumer } => Table::Inbox { consumer },
        }
    }

    fn statuses(&self) -> &'static [&'static str] {
        match self {
            Self::Outbox => &["Failed", "DeadLettered"],
            Self::Processed { .. } => &["Processed"],
            Self::Inbox { .. } => &["DeadLettered"],
        }
    }

    fn audit_side(&self) -> &'static str {
        match self {
            Self::Outbox | Self::Processed { .. } => "outbox",
            Self::Inbox { .. } => "inbox",
        }
    }

    /// The change that carries an action out, as yet with no events.
    fn change(&self, action: Action) -> Result<Change<'_>, Error> {
        let sql = match (self, action) {
            (Self::Outbox, Action::Replay) => "outbox_replay($1)",
            (Self::Outbox, Action::Discard) => "outbox_discard($1)",
            (Self::Processed { .. }, Action::Replay) => "outbox_resend($1, $2)",
            (Self::Processed { .. }, Action::Discard) => {
                return Err(Error::Invalid("a Processed row cannot be discarded".into()));
            }
            (Self::Inbox { .. }, Action::Replay) => "inbox_replay($1, $2)",
            (Self::Inbox { .. }, Action::Discard) => "inbox_discard($1, $2)",
        };
        let name = match self {
            Self::Outbox => "",
            Self::Processed { queue } => queue,
            Self::Inbox { consumer } => consumer,
        };
        Ok(Change {
            sql,
            ids: &[],
            name,
        })
    }
}

/// A row that a repair's search has found.
#[derive(FromRow)]
struct Found {
    event_id: Uuid,
    #[sqlx(flatten)]
    cursor: Cursor,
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
        let change = target.change(action)?;
        let search = Search {
            table: target.table(),
            filter,
            statuses: target.statuses(),
            after: None,
            order: Order::OldestFirst,
            limit: BATCH_SIZE,
        };
        if repair.dry_run {
            return self.count(&search).await;
        }

        let entry = AuditEntry {
            id: new_id(),
            repair,
            side: target.audit_side(),
            action: action.audit_name(),
            event_id: filter.event_id,
            filter: audited_filter(filter, target),
        };
        self.repair_in_batches(search, change, &entry).await
    }

    async fn repair_in_batches(
        &self,
        mut search: Search<'_>,
        change: Change<'_>,
        entry: &AuditEntry<'_>,
    ) -> Result<i64, Error> {
        let now = sqlx::query_scalar("SELECT now()");
        let started_at: DateTime<Utc> = timed(now.fetch_one(self.pool())).await?;
        let columns = format!("event_id, {} AS time, sequence", search.table.time_column());

        let mut matched = 0;
        loop {
            let mut rows: Vec<Found> = self.search(&search, &columns).await?;
            let has_passed_start = rows.last().is_some_and(|row| row.cursor.time > started_at);
            let is_last_batch = rows.len() < BATCH_SIZE || has_passed_start;

            // A replayed inbox row that fails again moves to the end of the list, and must not be
            // met twice.
            if let Table::Inbox { .. } = search.table {
                rows.retain(|row| row.cursor.time <= started_at);
            }
            search.after = rows.last().map(|row| row.cursor);

            let events: Vec<Uuid> = rows.iter().map(|row| row.event_id).collect();
            let batch = Change {
                ids: &events,
                ..change
            };
            matched += self.apply_audited(&batch, entry).await?;

            if is_last_batch {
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
            let count = sqlx::query_scalar("SELECT outbox_count_waivable($1)").bind(consumer);
            return timed(count.fetch_one(self.pool())).await;
        }

        let entry = AuditEntry::in_outbox(repair, "waive", json!({ "consumer": consumer }));
        let change = Change {
            sql: &format!("outbox_waive($2, {BATCH_SIZE})"),
            ids: &[],
            name: consumer,
        };

        let mut matched = 0;
        loop {
            let waived = self.apply_audited(&change, &entry).await?;
            if waived == 0 {
                return Ok(matched);
            }
            matched += waived;
        }
    }
}

/// What the operator named, for the audit trail: the fields of the filter that are set, and the
/// queue of a resend.
fn audited_filter(filter: &Filter, target: &Target) -> Value {
    let mut named = json!(filter);
    if let Target::Processed { queue } = target {
        named["queue"] = json!(queue);
    }
    if let Some(fields) = named.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    named
}
