//! `DATA_KEY`, and the working key that it protects.
//!
//! Secrets and digests use a random working key, which the database holds encrypted under
//! `DATA_KEY`. A rotation encrypts that key anew, so replicas with the old and the new setting work
//! side by side, and digests outlive it.
//!
//! Old backups still hold the working key under the old `DATA_KEY`. So when that is retired, the
//! working key gains a new part, which encrypts whatever is stored from then on.

use std::{sync::Arc, time::Duration};

use anyhow::ensure;
use sea_orm::{ConnectionTrait, DbBackend, FromQueryResult, Statement, TransactionTrait, Value};
use unit_of_work::{Database, Error, Key, Result};

use crate::{background::Background, scheduler::Scheduler, settings::Settings};

/// A restore or a rotation can put another working key under a running replica. Until it has read
/// that, its deliveries with a newer secret fail, and are tried again.
const RELOAD_INTERVAL: Duration = Duration::from_secs(2);
const SHORTEST_KEY: usize = 32;
const CONTEXT: &str = "working key";
const MAKE_ONE: &str = "make one with `openssl rand -hex 32`";

#[derive(FromQueryResult)]
struct StoredCopy {
    generation: i64,
    encrypted_key: Vec<u8>,
}

impl StoredCopy {
    /// Oldest first.
    async fn all(db: &impl ConnectionTrait) -> Result<Vec<Self>> {
        let read = statement(
            "SELECT generation, encrypted_key FROM working_key_copies ORDER BY generation",
            [],
        );
        Ok(Self::find_by_statement(read).all(db).await?)
    }

    /// Leaves one copy for each generation, under that generation's key.
    async fn replace_all(
        db: &impl ConnectionTrait,
        generations: &[(i64, &Key)],
        secrets: &[u8],
    ) -> Result<()> {
        db.execute_unprepared("DELETE FROM working_key_copies")
            .await?;
        for (generation, key) in generations {
            let values = [(*generation).into(), key.encrypt(CONTEXT, secrets)?.into()];
            db.execute_raw(statement(
                "INSERT INTO working_key_copies VALUES ($1, $2)",
                values,
            ))
            .await?;
        }
        Ok(())
    }

    fn open(&self, key: &Key) -> Option<Vec<u8>> {
        key.decrypt(CONTEXT, &self.encrypted_key)
    }
}

fn statement<const N: usize>(sql: &str, values: [Value; N]) -> Statement {
    Statement::from_sql_and_values(DbBackend::Postgres, sql, values)
}

/// The keys in the setting.
pub(crate) struct DataKeys {
    listed: Vec<Key>,
    /// Stands in for `DATA_KEY` in `open` mode. Anyone can derive it, so it protects nothing.
    public: Key,
}

impl DataKeys {
    pub fn from_settings(settings: &Settings) -> anyhow::Result<Self> {
        let setting = settings.data_key.as_deref();
        let is_open = settings.tokens.auth_mode() == http_server::AuthMode::Open;
        let texts = setting
            .unwrap_or_default()
            .split(',')
            .map(str::trim)
            .filter(|text| !text.is_empty());
        let mut listed = Vec::new();
        for (place, text) in (1..).zip(texts) {
            ensure!(
                text.len() >= SHORTEST_KEY,
                "DATA_KEY: each key must have at least {SHORTEST_KEY} bytes, and key {place} is shorter; {MAKE_ONE}"
            );
            listed.push(Key::derive(text.as_bytes())?);
        }
        ensure!(
            is_open || !listed.is_empty(),
            "DATA_KEY is required unless AUTH_MODE is open; give the key that this database was last used with, or if \
             it never had one, {MAKE_ONE}"
        );
        Ok(Self {
            listed,
            public: Key::derive(b"")?,
        })
    }

    fn first(&self) -> &Key {
        self.listed.first().unwrap_or(&self.public)
    }

    /// Gives the service its working key before any work begins, and keeps it the database's.
    pub fn start(self, background: &mut Background) {
        let keys = Arc::new(self);
        background.prepare("cannot open the database's secrets", {
            let keys = Arc::clone(&keys);
            move |Scheduler(database)| {
                let keys = Arc::clone(&keys);
                async move { keys.unlock(&database).await }
            }
        });
        background.every("data-key", RELOAD_INTERVAL, move |Scheduler(database)| {
            let keys = Arc::clone(&keys);
            async move { keys.reload(&database).await.map(|()| false) }
        });
    }

    /// Reads the working key again. It never writes, since a restore may be under way.
    async fn reload(&self, database: &Database) -> Result<()> {
        let copies = StoredCopy::all(&database.pool).await?;
        if copies.is_empty() {
            return Err(Error::Internal(
                "the database has lost its working key; restore it, or restart".into(),
            ));
        }
        database
            .key
            .set(Key::derive_from_all(&self.open_any(&copies)?)?);
        Ok(())
    }

    fn open_any(&self, copies: &[StoredCopy]) -> Result<Vec<u8>> {
        let mut keys = self.listed.iter().chain([&self.public]);
        keys.find_map(|key| copies.iter().find_map(|copy| copy.open(key))).ok_or_else(|| {
            let cause = if self.listed.is_empty() {
                "DATA_KEY is not set, but this database is encrypted under one; set it"
            } else {
                "DATA_KEY is not the key that this database is encrypted under; give that key, or to change it, the \
                 new key, a comma and the old one"
            };
            Error::Internal(format!("{cause}. Nothing was changed").into())
        })
    }

    /// Reads the working key, or makes it at the first start, and sees that the first key opens it.
    /// If that key is the newest, those that are no longer listed are retired. A replica that
    /// restarts with an old setting changes nothing, so that it does not undo a rotation.
    async fn unlock(&self, database: &Database) -> Result<()> {
        let transaction = database.pool.begin().await?;
        transaction
            .execute_unprepared("LOCK TABLE working_key_copies IN EXCLUSIVE MODE")
            .await?;
        let copies = StoredCopy::all(&transaction).await?;
        let mut secrets = if copies.is_empty() {
            Key::new_secret()?
        } else {
            self.open_any(&copies)?
        };

        let is_under_first = |copy: &StoredCopy| copy.open(self.first()).is_some();
        let other_key_of = |copy: &StoredCopy| {
            self.listed
                .iter()
                .skip(1)
                .find(|key| copy.open(key).is_some())
        };
        let newest_known = copies
            .iter()
            .rfind(|copy| is_under_first(copy) || other_key_of(copy).is_some());
        let last = copies.last().map_or(0, |copy| copy.generation);
        let generation = newest_known
            .filter(|copy| is_under_first(copy))
            .map_or(last + 1, |copy| copy.generation);

        if generation >= last {
            let older = copies.iter().filter(|copy| copy.generation < generation);
            let mut kept = Vec::from_iter(
                older
                    .clone()
                    .filter_map(|copy| Some((copy.generation, other_key_of(copy)?))),
            );
            let retires_a_key = kept.len() < older.count();
            if retires_a_key {
                secrets.extend(Key::new_secret()?);
            }
            if retires_a_key || generation > last {
                kept.push((generation, self.first()));
                StoredCopy::replace_all(&transaction, &kept, &secrets).await?;
            }
        }
        transaction.commit().await?;
        database.key.set(Key::derive_from_all(&secrets)?);
        Ok(())
    }
}

impl Scheduler {
    /// See [`Unit::key`](unit_of_work::Unit::key).
    pub fn key(&self) -> Result<Arc<Key>> {
        self.0.key.get()
    }
}
