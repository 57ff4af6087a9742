//! One list of migrations, and the table that records which of them a database has.

use sqlx::{
    AssertSqlSafe, PgConnection, SqlSafeStr,
    migrate::{AppliedMigration, Migrate, MigrationType, Migrator},
};

use super::errors::classify;
use crate::error::Error;

/// A name and its SQL. Its position in the list is its version, so only ever append.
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
        let applied = self.list_applied(connection).await?;

        let newest = applied.iter().map(|migration| migration.version).max();
        refuse_newer(self.table, newest.unwrap_or(0), self.len() as i64)?;
        Ok(applied.len())
    }

    pub(super) fn len(&self) -> usize {
        self.migrations.len()
    }

    /// Applies the migrations that the database lacks, and refuses one that was edited.
    pub(super) async fn apply(&self, connection: &mut PgConnection) -> Result<(), Error> {
        let applied = self.list_applied(connection).await?;

        let mut migrations = Vec::new();
        for (version, migration) in (1..).zip(self.migrations) {
            migrations.push(to_sqlx_migration(version, migration, &applied));
        }

        let mut migrator = Migrator::with_migrations(migrations);
        // The migrator's own lock belongs to the session, which a transaction pooler does not keep.
        migrator
            .set_locking(false)
            .dangerous_set_table_name(self.table);
        migrator
            .run_direct(None, connection, false)
            .await
            .map_err(classify)
    }

    /// Reads the table, which it creates if it is missing.
    async fn list_applied(
        &self,
        connection: &mut PgConnection,
    ) -> Result<Vec<AppliedMigration>, Error> {
        connection
            .ensure_migrations_table(self.table)
            .await
            .map_err(classify)?;
        connection
            .list_applied_migrations(self.table)
            .await
            .map_err(classify)
    }
}

/// A migration in a form whose checksum does not depend on the line ends of the checkout.
///
/// A new migration is applied with LF. But a database may have had it with other line ends, from an
/// earlier release, and then that form is used, so that its checksum matches.
fn to_sqlx_migration(
    version: i64,
    &(name, sql): &Migration,
    applied: &[AppliedMigration],
) -> sqlx::migrate::Migration {
    let with_text = |text: String| {
        let text = AssertSqlSafe(text).into_sql_str();
        sqlx::migrate::Migration::new(version, name.into(), MigrationType::Simple, text, false)
    };

    let with_lf = sql.replace("\r\n", "\n");
    let with_crlf = with_lf.replace('\n', "\r\n");
    let as_checked_out = sql.to_owned();

    for text in [with_crlf, as_checked_out] {
        let form = with_text(text);
        let is_stored = applied
            .iter()
            .any(|stored| stored.version == version && stored.checksum == form.checksum);
        if is_stored {
            return form;
        }
    }
    with_text(with_lf)
}

/// Fails if the version that a table has `stored` is higher than this program's.
pub(super) fn refuse_newer(table: &str, stored: i64, known: i64) -> Result<(), Error> {
    if stored > known {
        return Err(Error::Invalid(format!(
            "a newer release has migrated this database: {table} is at version {stored}, and this \
             program knows {known}; run that release, or restore a backup from before the upgrade"
        )));
    }
    Ok(())
}
