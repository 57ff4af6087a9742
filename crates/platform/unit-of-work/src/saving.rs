//! Writing aggregates with their history and their events.
//!
//! After a rewind no version may be one that the lost past issued, so each is at least the
//! database's floor.

mod personal_keys;

use std::sync::Arc;

use sea_orm::{
    ConnectionTrait, DbBackend, EntityTrait, FromQueryResult, IdenStatic, Iterable, Statement,
    sea_query::{Expr, InsertStatement, OnConflict, PostgresQueryBuilder, Query},
};
use shared_kernel::{Envelope, Event, Republished};
use uuid::Uuid;

use crate::{
    aggregate::{Aggregate, Announcement, Tracked, column, mark_republished, version_of},
    error::{Error, Result},
    origin::Origin,
    scope::TenantScope,
    sql::tenant_sql,
    unit::Unit,
};

/// Rows in one statement. A few sizes recur, so a connection prepares few statements.
const SAVE_BATCH: usize = 256;

#[derive(FromQueryResult)]
struct Saved {
    floor: i64,
    written: i64,
}

#[derive(FromQueryResult)]
struct Floor {
    floor: i64,
}

impl Unit {
    /// Writes an aggregate, its history and its events. The completeness guard may refuse them all.
    pub async fn save<A: Aggregate>(&self, aggregate: &mut Tracked<A>) -> Result<()> {
        self.save_all(std::slice::from_mut(aggregate)).await
    }

    /// Makes the changes so far this unit's, though another in the same transaction saves them:
    /// their history and their events get its user, correlation, cause and trace.
    pub fn sign<A: Aggregate>(&self, aggregate: &mut Tracked<A>) {
        for step in &mut aggregate.steps {
            step.origin.get_or_insert_with(|| Arc::clone(&self.origin));
        }
    }

    pub async fn save_all<A: Aggregate>(&self, aggregates: &mut [Tracked<A>]) -> Result<()> {
        aggregates
            .iter_mut()
            .for_each(|aggregate| self.sign(aggregate));
        let changed = aggregates
            .iter_mut()
            .filter(|aggregate| aggregate.is_changed());
        let (new, stored): (Vec<_>, Vec<_>) = changed.partition(|aggregate| aggregate.is_new);
        if stored
            .iter()
            .any(|aggregate| aggregate.get(column::<A>("tenant_id")) != self.tenant().0.into())
        {
            return Err(Error::Internal(
                format!("another tenant's {} cannot be saved in this unit", A::KIND).into(),
            ));
        }
        // Stored rows go first, since they may free a unique value that a new one takes.
        for mut rest in [stored, new] {
            while !rest.is_empty() {
                let mut batch: Vec<_> = rest
                    .drain(..1 << rest.len().min(SAVE_BATCH).ilog2())
                    .collect();
                self.write(&mut batch).await?;
            }
        }
        Ok(())
    }

    async fn write<A: Aggregate>(&self, batch: &mut [&mut Tracked<A>]) -> Result<()> {
        let is_new = batch[0].is_new;
        if !is_new {
            self.change_personal_keys(batch).await?;
        }
        let (sql, mut values) = self.rows_of(batch).build(PostgresQueryBuilder);
        let [tenant, at, entries] = [1, 2, 3].map(|offset| values.0.len() + offset);
        let sql = format!(
            "WITH lowest AS MATERIALIZED (SELECT outbox_version_floor() AS floor), written AS ({sql} RETURNING id), noted AS (
                 INSERT INTO history (tenant_id, at_utc, user_id, correlation_id, aggregate_id, version, action, changes, note, effective_on)
                 SELECT ${tenant}, ${at}, user_id, correlation_id, aggregate_id, greatest(version, floor + place), action, changes, note, effective_on
                 FROM lowest, json_to_recordset(${entries}::text::json)
                     AS step (aggregate_id uuid, version bigint, place bigint, action text, changes json, note text, effective_on date,
                              user_id text, correlation_id text)
             ) SELECT floor, (SELECT count(*) FROM written) AS written FROM lowest"
        );
        let steps = serde_json::to_string(&Vec::from_iter(
            batch.iter().flat_map(|tracked| &tracked.steps),
        ))?;
        values
            .0
            .extend([self.tenant().0.into(), self.now().into(), steps.into()]);
        let statement = Statement::from_sql_and_values(DbBackend::Postgres, sql, values);
        let Saved { floor, written } = self.read_one(statement).await?;
        if written < batch.len() as i64 {
            return Err(self.taken_personal_key(batch).await?);
        }

        let mut events = Vec::new();
        for tracked in batch {
            for step in std::mem::take(&mut tracked.steps) {
                let version = step.version.max(floor + step.place);
                tracked.state.set(column::<A>("version"), version.into());
                events.extend(step.event.map(|mut event| {
                    event.aggregate_version = version;
                    self.stamp(event, step.origin.as_ref().unwrap_or(&self.origin))
                }));
            }
        }
        self.stage(events).await
    }

    fn rows_of<A: Aggregate>(&self, batch: &mut [&mut Tracked<A>]) -> InsertStatement {
        let columns = <A::Entity as EntityTrait>::Column::iter;
        let mut rows = Query::insert();
        rows.into_table(A::Entity::default()).columns(columns());
        if !batch[0].is_new {
            rows.on_conflict(
                OnConflict::column("id")
                    .update_columns(columns())
                    .to_owned(),
            );
        } else if !A::PERSONAL_KEYS.is_empty() {
            rows.on_conflict(OnConflict::new().do_nothing().to_owned());
        }
        for Tracked {
            state,
            is_new,
            steps,
        } in batch.iter_mut().map(|tracked| &mut **tracked)
        {
            state.refresh_keys();
            state.set(column::<A>("tenant_id"), self.tenant().0.into());
            state.set(column::<A>("updated_at_utc"), self.now().into());
            if std::mem::take(is_new) {
                state.set(column::<A>("created_at_utc"), self.now().into());
            }
            let version = version_of(state);
            let last_place = steps.len() as i64 - 1;
            rows.values_panic(columns().map(|column| match column.as_str() {
                "version" => Expr::cust_with_values(
                    "greatest($1, (SELECT floor FROM lowest) + $2)",
                    [version, last_place],
                ),
                _ => state.get(column).into(),
            }));
        }
        rows
    }

    async fn read_one<T: FromQueryResult>(&self, statement: Statement) -> Result<T> {
        let row = T::find_by_statement(statement)
            .one(&*self.transaction)
            .await?;
        row.ok_or_else(|| Error::Internal("a statement that always gives a row gave none".into()))
    }

    /// The lowest version that a change can take. Every version of a past that a rewind took is
    /// below it.
    pub async fn version_floor(&self) -> Result<i64> {
        let statement = Statement::from_string(
            DbBackend::Postgres,
            "SELECT outbox_version_floor() AS floor",
        );
        Ok(self.read_one::<Floor>(statement).await?.floor)
    }

    /// Whether others heard more of this aggregate than a rewind left in this database.
    pub async fn has_lost(&self, id: impl Into<Uuid>) -> Result<bool> {
        let lost = tenant_sql!("SELECT WHERE outbox_has_lost($2, $1)");
        Ok(self.run(lost, [id.into().into()]).await? > 0)
    }

    /// Whether the other services know another database in this one's place. If so, that does not
    /// end before this unit does, so the healing that follows sees what it has held back.
    pub async fn is_foreign(&self) -> Result<bool> {
        let foreign = self
            .transaction
            .execute_unprepared("SELECT FROM outbox_rewinds WHERE status = 'Foreign' FOR SHARE");
        Ok(foreign.await?.rows_affected() > 0)
    }

    /// Stages events about aggregates that a rewind took. Their versions end just under the floor:
    /// above all that others have heard, and below those that the aggregate takes if it comes back.
    pub async fn announce_lost<const N: usize>(
        &self,
        lost: Vec<(Uuid, [Option<Announcement>; N])>,
    ) -> Result<()> {
        let floor = self.version_floor().await?;
        let mut events = Vec::new();
        for (id, announcements) in lost {
            for (version, announcement) in
                (floor - N as i64..).zip(announcements.into_iter().flatten())
            {
                let mut event = announcement.0?;
                (event.aggregate_id, event.aggregate_version) = (id, version);
                mark_republished(&mut event, Republished::Rewind);
                events.push(self.stamp(event, &self.origin));
            }
        }
        self.stage(events).await
    }

    /// Stages an event that is about many records, and so is an aggregate of its own.
    pub async fn announce_alone<E: Event>(
        &self,
        event: &E,
        republished: Option<Republished>,
    ) -> Result<()> {
        let mut envelope = Envelope::new(event, shared_kernel::clock::new_id(), 1)?;
        if let Some(reason) = republished {
            mark_republished(&mut envelope, reason);
        }
        self.stage(vec![self.stamp(envelope, &self.origin)]).await
    }

    fn stamp(&self, mut event: Envelope, origin: &Origin) -> Envelope {
        event.occurred_at_utc = self.now();
        event.tenant_id = Some(self.tenant().0);
        event.user_id = Some(origin.user_id.clone());
        event.correlation_id = Some(origin.correlation_id.clone());
        event.causation_id = origin.causation_id;
        event.traceparent.clone_from(&origin.trace.parent);
        event.tracestate.clone_from(&origin.trace.state);
        event
    }

    async fn stage(&self, events: Vec<Envelope>) -> Result<()> {
        Ok(self
            .database
            .outbox
            .stage(&*self.transaction, events)
            .await?)
    }
}
