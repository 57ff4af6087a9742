//! The statement that writes aggregates and their history.

use std::{mem, slice, sync::Arc};

use sea_orm::{
    EntityTrait, FromQueryResult, IdenStatic, Iterable,
    sea_query::{Expr, InsertStatement, OnConflict, PostgresQueryBuilder, Query},
};
use shared_kernel::Envelope;

use crate::{
    aggregate::{Aggregate, Tracked, column, version_of},
    error::{Error, Result},
    scope::TenantScope,
    sql::statement,
    step::Step,
    unit::{BoxFuture, Unit},
};

/// The most rows in one statement.
const MAX_BATCH_SIZE: usize = 256;

#[derive(FromQueryResult)]
struct WriteResult {
    floor: i64,
    written: i64,
}

impl Unit {
    /// Writes an aggregate, its history and its events. The completeness guard may refuse them all.
    pub async fn save<A: Aggregate>(&self, aggregate: &mut Tracked<A>) -> Result<()> {
        self.save_all(slice::from_mut(aggregate)).await
    }

    /// Makes the changes so far this unit's, though another in the same transaction saves them:
    /// their history and their events get its user, correlation, cause and trace.
    pub fn set_origin<A: Aggregate>(&self, aggregate: &mut Tracked<A>) {
        for step in &mut aggregate.steps {
            step.origin.get_or_insert_with(|| Arc::clone(&self.origin));
        }
    }

    /// As [`save`](Self::save), in few statements. Aggregates that have not changed are skipped.
    pub async fn save_all<A: Aggregate>(&self, aggregates: &mut [Tracked<A>]) -> Result<()> {
        let mut stored = Vec::new();
        let mut new = Vec::new();
        for aggregate in aggregates {
            self.set_origin(aggregate);
            if !aggregate.is_changed() {
                continue;
            }
            if aggregate.is_new {
                new.push(aggregate);
            } else {
                stored.push(aggregate);
            }
        }

        for aggregate in &stored {
            if aggregate.get(column::<A>("tenant_id")) != self.tenant().0.into() {
                let message = format!("another tenant's {} cannot be saved in this unit", A::KIND);
                return Err(Error::Internal(message.into()));
            }
        }

        // Stored rows go first, since they may free a unique value that a new one takes.
        for mut group in [stored, new] {
            let mut remaining = group.as_mut_slice();
            while !remaining.is_empty() {
                let (batch, rest) = remaining.split_at_mut(batch_size(remaining.len()));
                self.save_batch(batch).await?;
                remaining = rest;
            }
        }
        Ok(())
    }

    /// The batch's aggregates are either all new or all stored.
    async fn save_batch<A: Aggregate>(&self, batch: &mut [&mut Tracked<A>]) -> Result<()> {
        if !batch[0].is_new {
            self.change_personal_keys(batch).await?;
        }

        let rows = self.upsert(batch);
        let steps = batch.iter().flat_map(|tracked| &tracked.steps).collect();
        let WriteResult { floor, written } = self.write_with_history(rows, steps)?.await?;
        if written < batch.len() as i64 {
            return Err(self.taken_personal_key(batch).await?);
        }

        let mut events = Vec::new();
        for tracked in batch {
            let version = self.finish_steps(mem::take(&mut tracked.steps), floor, &mut events);
            tracked.state.set(column::<A>("version"), version.into());
        }
        self.stage(events).await
    }

    /// Fills the columns that the host keeps, and gives the statement that writes the rows. That is
    /// an `INSERT` for stored rows too, since it can give each of many rows its own values.
    fn upsert<A: Aggregate>(&self, batch: &mut [&mut Tracked<A>]) -> InsertStatement {
        let columns = <A::Entity as EntityTrait>::Column::iter;
        let mut insert = Query::insert();
        insert.into_table(A::Entity::default()).columns(columns());
        if !batch[0].is_new {
            let mut update = OnConflict::column("id");
            update.update_columns(columns());
            insert.on_conflict(update);
        } else if !A::PERSONAL_KEYS.is_empty() {
            insert.on_conflict(OnConflict::new().do_nothing().to_owned());
        }

        for tracked in batch {
            let state = &mut tracked.state;
            state.refresh_keys();
            state.set(column::<A>("tenant_id"), self.tenant().0.into());
            state.set(column::<A>("updated_at_utc"), self.now().into());
            if tracked.is_new {
                state.set(column::<A>("created_at_utc"), self.now().into());
                tracked.is_new = false;
            }

            let version = version_of(state);
            let step_count = tracked.steps.len();
            insert.values_panic(columns().map(|column| match column.as_str() {
                "version" => version_above_floor(version, step_count),
                _ => state.get(column).into(),
            }));
        }
        insert
    }

    /// Runs the statement for the rows, and adds a history entry for each step.
    fn write_with_history(
        &self,
        rows: InsertStatement,
        steps: Vec<&Step>,
    ) -> Result<BoxFuture<'_, Result<WriteResult>>> {
        let (rows_sql, mut values) = rows.build(PostgresQueryBuilder);
        let mut bind = |value| {
            values.0.push(value);
            format!("${}", values.0.len())
        };
        let tenant = bind(self.tenant().0.into());
        let now = bind(self.now().into());
        let steps = bind(serde_json::to_string(&steps)?.into());

        let sql = format!(
            "WITH version_floor AS MATERIALIZED (
                 SELECT outbox_version_floor() AS floor
             ), written AS (
                 {rows_sql}
                 RETURNING id
             ), history_entries AS (
                 INSERT INTO history (
                     tenant_id, at_utc, user_id, correlation_id, aggregate_id,
                     version, action, changes, note, effective_on
                 )
                 SELECT {tenant}, {now}, user_id, correlation_id, aggregate_id,
                     greatest(version, floor + step_index), action, changes, note, effective_on
                 FROM version_floor, json_to_recordset({steps}::text::json) AS step (
                     aggregate_id uuid, version bigint, step_index bigint, action text,
                     changes json, note text, effective_on date, user_id text, correlation_id text
                 )
             )
             SELECT floor, (SELECT count(*) FROM written) AS written
             FROM version_floor"
        );
        Ok(Box::pin(self.query_one(statement(sql, values))))
    }

    /// Adds the events of one aggregate's saved steps to `events`, with the versions that the
    /// history has got. It gives the last of those versions.
    fn finish_steps(&self, steps: Vec<Step>, floor: i64, events: &mut Vec<Envelope>) -> i64 {
        let mut version = 0;
        for step in steps {
            version = step.version.max(floor + step.step_index);
            if let Some(mut event) = step.event {
                event.aggregate_version = version;
                events.push(self.stamp(event, step.origin.as_ref().unwrap_or(&self.origin)));
            }
        }
        version
    }
}

/// The largest power of two that fits. Few sizes recur, so a connection prepares few statements.
fn batch_size(remaining: usize) -> usize {
    1 << remaining.min(MAX_BATCH_SIZE).ilog2()
}

/// The version that a row gets: that of its last step, raised above the floor as in the history.
fn version_above_floor(version: i64, step_count: usize) -> Expr {
    let last_index = step_count as i64 - 1;
    Expr::cust_with_values(
        "greatest($1, (SELECT floor FROM version_floor) + $2)",
        [version, last_index],
    )
}
