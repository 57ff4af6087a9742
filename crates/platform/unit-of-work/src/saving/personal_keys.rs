//! Finds that a personal value is taken without causing an error in the database, whose log would
//! quote the value.
//!
//! The unique indexes still decide, so this holds in a race too. A new row is inserted with
//! `ON CONFLICT DO NOTHING`. An update has no such clause, so a stored row's new values are first
//! set by a function that catches the error.

use sea_orm::{EntityName, Value};
use uuid::Uuid;

use crate::{
    aggregate::{Aggregate, Tracked, column, id_of},
    error::{Error, Result},
    scope::TenantScope,
    sql::statement,
    unit::{BoxFuture, Unit},
};

/// The values that some rows have, or are to get, in one unique column.
struct KeyColumn {
    name: &'static str,

    /// What [`Error::Duplicate`] calls its value.
    value_name: &'static str,

    ids: Vec<Uuid>,
    keys: Vec<String>,
}

impl KeyColumn {
    fn all(personal_keys: &[(&'static str, &'static str)]) -> Vec<Self> {
        personal_keys
            .iter()
            .map(|&(name, value_name)| Self {
                name,
                value_name,
                ids: Vec::new(),
                keys: Vec::new(),
            })
            .collect()
    }

    fn key_of<A: Aggregate>(&self, state: &A) -> Option<String> {
        match state.get(column::<A>(self.name)) {
            Value::String(key) => key,
            _ => None,
        }
    }

    fn push(&mut self, id: Uuid, key: String) {
        self.ids.push(id);
        self.keys.push(key);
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

        let mut columns = KeyColumn::all(A::PERSONAL_KEYS);
        for tracked in batch {
            let state = &mut tracked.state;
            let stored_keys: Vec<_> = columns.iter().map(|column| column.key_of(state)).collect();
            state.refresh_keys();

            for (column, stored_key) in columns.iter_mut().zip(stored_keys) {
                if let Some(key) = column.key_of(state)
                    && stored_key.as_ref() != Some(&key)
                {
                    column.push(id_of(state), key);
                }
            }
        }
        self.set_keys(A::Entity::default().table_name(), columns)
            .await
    }

    /// Why some of these new aggregates were not inserted.
    pub(super) async fn taken_personal_key<A: Aggregate>(
        &self,
        batch: &[&mut Tracked<A>],
    ) -> Result<Error> {
        let mut columns = KeyColumn::all(A::PERSONAL_KEYS);
        for column in &mut columns {
            for tracked in batch {
                if let Some(key) = column.key_of(&tracked.state) {
                    column.push(id_of(&tracked.state), key);
                }
            }
        }

        let table = A::Entity::default().table_name();
        if let Some(value_name) = self.find_taken_key(table, columns).await? {
            return Ok(Error::Duplicate(value_name.to_owned()));
        }
        let message = format!(
            "a unique value of a new {} was taken, and has been given up since",
            A::KIND
        );
        Ok(Error::Busy(message.into()))
    }

    fn set_keys(&self, table: &'static str, columns: Vec<KeyColumn>) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            for column in columns {
                if column.ids.is_empty() {
                    continue;
                }
                let sql = "SELECT WHERE NOT set_unique_values($1, $2, $3, $4)";
                let values = [
                    table.into(),
                    column.name.into(),
                    column.ids.into(),
                    column.keys.into(),
                ];
                let is_taken = self.execute(statement(sql, values)).await? > 0;
                if is_taken {
                    return Err(Error::Duplicate(column.value_name.to_owned()));
                }
            }
            Ok(())
        })
    }

    /// The `value_name` of the first column in which another row has one of the keys.
    fn find_taken_key(
        &self,
        table: &'static str,
        columns: Vec<KeyColumn>,
    ) -> BoxFuture<'_, Result<Option<&'static str>>> {
        Box::pin(async move {
            for column in columns {
                let sql = format!(
                    "SELECT
                     FROM unnest($2::uuid[], $3::text[]) new (id, key)
                     JOIN {table} other
                         ON other.{} = new.key AND other.tenant_id + 0 = $1 AND other.id <> new.id
                     LIMIT 1",
                    column.name
                );
                let values = [
                    self.tenant().0.into(),
                    column.ids.into(),
                    column.keys.into(),
                ];
                if self.execute(statement(sql, values)).await? > 0 {
                    return Ok(Some(column.value_name));
                }
            }
            Ok(None)
        })
    }
}
