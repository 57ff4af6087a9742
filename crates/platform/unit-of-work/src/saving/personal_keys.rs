//! Finding that a personal value is taken without an error in the database, whose log would quote
//! the value.
//!
//! The unique indexes still decide, so this holds in a race too. A new row is inserted with `ON
//! CONFLICT DO NOTHING`. An update has no such clause, so a stored row's new values are first set
//! by a function that catches the error.

use sea_orm::{ConnectionTrait, DbBackend, EntityName, Statement, Value};
use uuid::Uuid;

use crate::{
    aggregate::{Aggregate, Tracked, column, id_of},
    error::{Error, Result},
    scope::TenantScope,
    unit::Unit,
};

fn key_of<A: Aggregate>(state: &A, name: &str) -> Option<String> {
    match state.get(column::<A>(name)) {
        Value::String(key) => key,
        _ => None,
    }
}

impl Unit {
    /// Writes those personal keys of stored aggregates that have changed.
    pub(super) async fn change_personal_keys<A: Aggregate>(
        &self,
        batch: &mut [&mut Tracked<A>],
    ) -> Result<()> {
        if A::PERSONAL_KEYS.is_empty() {
            return Ok(());
        }
        // For each column: the ids, and their new values.
        let mut changes = vec![(Vec::<Uuid>::new(), Vec::<String>::new()); A::PERSONAL_KEYS.len()];
        for tracked in batch {
            let stored = Vec::from_iter(
                A::PERSONAL_KEYS
                    .iter()
                    .map(|(name, _)| key_of(&tracked.state, name)),
            );
            tracked.state.refresh_keys();
            for (((name, _), stored), changes) in
                A::PERSONAL_KEYS.iter().zip(stored).zip(&mut changes)
            {
                let changed =
                    key_of(&tracked.state, name).filter(|key| Some(key) != stored.as_ref());
                changes.extend(changed.map(|key| (id_of(&tracked.state), key)));
            }
        }
        for (&(name, value), (ids, keys)) in A::PERSONAL_KEYS.iter().zip(changes) {
            if ids.is_empty() {
                continue;
            }
            let sql = "SELECT WHERE NOT set_unique_values($1, $2, $3, $4)";
            if self
                .gives_a_row(
                    sql,
                    [
                        A::Entity::default().table_name().into(),
                        name.into(),
                        ids.into(),
                        keys.into(),
                    ],
                )
                .await?
            {
                return Err(Error::Duplicate(value.to_owned()));
            }
        }
        Ok(())
    }

    /// Why some of these new aggregates were not inserted.
    pub(super) async fn taken_personal_key<A: Aggregate>(
        &self,
        batch: &[&mut Tracked<A>],
    ) -> Result<Error> {
        let table = A::Entity::default().table_name();
        for &(name, value) in A::PERSONAL_KEYS {
            let (ids, keys): (Vec<Uuid>, Vec<String>) = batch
                .iter()
                .filter_map(|tracked| Some((id_of(&tracked.state), key_of(&tracked.state, name)?)))
                .unzip();
            let sql = format!(
                "SELECT FROM unnest($2::uuid[], $3::text[]) new (id, key)
                 JOIN {table} other ON other.{name} = new.key AND other.tenant_id + 0 = $1 AND other.id <> new.id LIMIT 1"
            );
            if self
                .gives_a_row(&sql, [self.tenant().0.into(), ids.into(), keys.into()])
                .await?
            {
                return Ok(Error::Duplicate(value.to_owned()));
            }
        }
        Ok(Error::Busy(
            format!(
                "a unique value of a new {} was taken, and has been given up since",
                A::KIND
            )
            .into(),
        ))
    }

    async fn gives_a_row<const N: usize>(&self, sql: &str, values: [Value; N]) -> Result<bool> {
        let statement = Statement::from_sql_and_values(DbBackend::Postgres, sql, values);
        Ok(self
            .transaction
            .execute_raw(statement)
            .await?
            .rows_affected()
            > 0)
    }
}
