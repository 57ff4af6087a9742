//! One list of migrations, and the table that records which of them a database has.

use sqlx::{
    AssertSqlSafe, PgConnection, SqlSafeStr,
    migrate::{AppliedMigration, Migrate, MigrationType, Migrator},
};

use super::errors::classify;
use crate::Error;

/// A name and its SQL. Its place in the list is its version, so only ever append.
pub type Migration = (&'static str, &'static str);

/// A list of migrations, and the table that records which of them are applied.
#[derive(Clone, Copy, Debug)]
pub struct Ledger<'a> {
    table: &'static str,
    migrations: &'a [Migration],
}

impl<'a> Ledger<'a> {
    /// The table is created if it is missing.
    pub const fn new(table: &'static str, migrations: &'a [Migration]) -> Self {
        Self { table, migrations }
    }

    /// Counts the migrations that the database has, and refuses one that has more than this
    /// program.
    pub(super) async fn count_applied(
        &self,
        connection: &mut PgConnection,
    ) -> Result<usize, Error> {
        connection
            .ensure_migrations_table(self.table)
            .await
            .map_err(classify)?;
        let applied = connection
            .list_applied_migrations(self.table)
            .await
            .map_err(classify)?;
        let newest = applied
            .iter()
            .map(|migration| migration.version)
            .max()
            .unwrap_or(0);
        refuse_newer(self.table, newest, self.len() as i64)?;
        Ok(applied.len())
    }

    pub(super) fn len(&self) -> usize {
        self.migrations.len()
    }

    pub(super) async fn apply(&self, connection: &mut PgConnection) -> Result<(), Error> {
        connection
            .ensure_migrations_table(self.table)
            .await
            .map_err(classify)?;
        let applied = connection
            .list_applied_migrations(self.table)
            .await
            .map_err(classify)?;
        let steps = (1..)
            .zip(self.migrations)
            .map(|(version, migration)| step(version, migration, &applied));
        let mut migrator = Migrator::with_migrations(steps.collect());
        // The migrator's own lock belongs to the session, which a transaction pooler does not keep.
        migrator
            .set_locking(false)
            .dangerous_set_table_name(self.table);
        migrator
            .run_direct(None, connection, false)
            .await
            .map_err(classify)
    }
}

/// A checkout's line ends make no difference. A migration is applied with LF, and one that a
/// database has had in another form keeps that form's checksum.
fn step(
    version: i64,
    &(name, sql): &Migration,
    applied: &[AppliedMigration],
) -> sqlx::migrate::Migration {
    let with_text = |text: String| {
        let text = AssertSqlSafe(text).into_sql_str();
        sqlx::migrate::Migration::new(version, name.into(), MigrationType::Simple, text, false)
    };
    let is_stored = |form: &sqlx::migrate::Migration| {
        applied
            .iter()
            .any(|stored| stored.version == version && stored.checksum == form.checksum)
    };
    let with_lf = sql.replace("\r\n", "\n");
    let other_forms = [with_lf.replace('\n', "\r\n"), sql.to_owned()];
    other_forms
        .into_iter()
        .map(with_text)
        .find(is_stored)
        .unwrap_or_else(|| with_text(with_lf))
}

pub(super) fn refuse_newer(table: &str, stored: i64, known: i64) -> Result<(), Error> {
    if stored > known {
        return Err(Error::Invalid(format!(
            "a newer release has migrated this database: {table} is at version {stored}, and this program knows \
             {known}; run that release, or restore a backup from before the upgrade"
        )));
    }
    Ok(())
}
