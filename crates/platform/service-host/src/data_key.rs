//! `DATA_KEY`, and the working key that it protects.
//!
//! Secrets and digests use a random working key, which the database holds encrypted under
//! `DATA_KEY`. A rotation encrypts that key anew, so replicas with the old and the new setting work
//! side by side, and digests outlive it.
//!
//! Old backups still hold the working key under the old `DATA_KEY`. So when that is retired, the
//! working key gains a new part, which encrypts whatever is stored from then on.
//!
//! `DATA_KEY` is a list, whose first key is the one to use. The table `working_key_copies` has one
//! copy of the working key for each `DATA_KEY` in use, numbered by generation. A rotation goes so:
//!
//! | A replica starts with | The copies are then | |
//! |---|---|---|
//! | `old` | 1 under `old` | The working key is made |
//! | `new,old` | 1 under `old`, 2 under `new` | Either key opens it |
//! | `old` | the same | An older setting changes nothing |
//! | `new` | 2 under `new` | `old` is retired, and the working key gains a part |

use std::{sync::Arc, time::Duration};

use anyhow::ensure;
use http_server::{AuthMode, list_entries};
use sea_orm::{ConnectionTrait, DatabaseTransaction, FromQueryResult, TransactionTrait};
use unit_of_work::{Database, Error, Key, Result};

use crate::{background::Background, scheduler::Scheduler, settings::Settings, sql::statement};

/// A restore or a rotation can put another working key under a running replica. Until the replica
/// has read that, its deliveries with a newer secret fail, and are tried again.
const RELOAD_INTERVAL: Duration = Duration::from_secs(2);

const MIN_KEY_BYTES: usize = 32;
const ENCRYPTION_CONTEXT: &str = "working key";
const HOW_TO_MAKE_ONE: &str = "make one with `openssl rand -hex 32`";

/// The working key's secrets, encrypted under one `DATA_KEY`.
#[derive(FromQueryResult)]
struct StoredCopy {
    generation: i64,
    encrypted_key: Vec<u8>,
}

/// A copy that is to be written.
struct NewCopy<'a> {
    generation: i64,
    key: &'a Key,
}

impl StoredCopy {
    /// Oldest first.
    async fn all(db: &impl ConnectionTrait) -> Result<Vec<Self>> {
        let sql = "SELECT generation, encrypted_key
                   FROM working_key_copies
                   ORDER BY generation";
        Ok(Self::find_by_statement(statement(sql, [])).all(db).await?)
    }

    async fn replace_all(
        transaction: &DatabaseTransaction,
        copies: &[NewCopy<'_>],
        secrets: &[u8],
    ) -> Result<()> {
        transaction
            .execute_unprepared("DELETE FROM working_key_copies")
            .await?;

        for copy in copies {
            let encrypted = copy.key.encrypt(ENCRYPTION_CONTEXT, secrets)?;
            let sql = "INSERT INTO working_key_copies VALUES ($1, $2)";
            let insert = statement(sql, [copy.generation.into(), encrypted.into()]);
            transaction.execute_raw(insert).await?;
        }
        Ok(())
    }

    fn open(&self, key: &Key) -> Option<Vec<u8>> {
        key.decrypt(ENCRYPTION_CONTEXT, &self.encrypted_key)
    }

    fn is_under(&self, key: &Key) -> bool {
        self.open(key).is_some()
    }
}

/// The keys in the setting.
pub(crate) struct DataKeys {
    listed: Vec<Key>,

    /// Stands in for `DATA_KEY` in `open` mode. Anyone can derive it, so it protects nothing.
    public: Key,
}

impl DataKeys {
    pub fn from_settings(settings: &Settings) -> anyhow::Result<Self> {
        let setting = settings.data_key.as_deref().unwrap_or_default();
        let mut listed = Vec::new();
        for (number, text) in (1..).zip(list_entries(setting, ',')) {
            ensure!(
                text.len() >= MIN_KEY_BYTES,
                "DATA_KEY: each key must have at least {MIN_KEY_BYTES} bytes, \
                 and key {number} is shorter; {HOW_TO_MAKE_ONE}"
            );
            listed.push(Key::derive(text.as_bytes())?);
        }

        let is_open = settings.tokens.auth_mode() == AuthMode::Open;
        ensure!(
            is_open || !listed.is_empty(),
            "DATA_KEY is required unless AUTH_MODE is open; give the key that this database was \
             last used with, or if it never had one, {HOW_TO_MAKE_ONE}"
        );
        Ok(Self {
            listed,
            public: Key::derive(b"")?,
        })
    }

    /// Gives the service its working key before any work begins, and keeps that up to date.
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
            async move {
                keys.reload(&database).await?;
                Ok(false)
            }
        });
    }

    /// Reads the working key, or makes it at the first start, and takes a rotation one step on.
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
        self.rotate(&transaction, &copies, &mut secrets).await?;
        transaction.commit().await?;

        database.key.set(Key::derive_from_all(&secrets)?);
        Ok(())
    }

    /// Adds a copy under the first key if that is new, and retires the keys that are no longer
    /// listed.
    async fn rotate(
        &self,
        transaction: &DatabaseTransaction,
        copies: &[StoredCopy],
        secrets: &mut Vec<u8>,
    ) -> Result<()> {
        let newest = copies.last().map_or(0, |copy| copy.generation);
        let generation = self.generation_of_first_key(copies).unwrap_or(newest + 1);

        // A replica that restarts with an old setting must not undo a rotation.
        if generation < newest {
            return Ok(());
        }

        let older: Vec<_> = copies
            .iter()
            .filter(|copy| copy.generation < generation)
            .collect();
        let mut kept = Vec::new();
        for copy in &older {
            if let Some(key) = self.later_key_for(copy) {
                kept.push(NewCopy {
                    generation: copy.generation,
                    key,
                });
            }
        }

        let retires_a_key = kept.len() < older.len();
        if retires_a_key {
            secrets.extend(Key::new_secret()?);
        }
        if retires_a_key || generation > newest {
            kept.push(NewCopy {
                generation,
                key: self.first(),
            });
            StoredCopy::replace_all(transaction, &kept, secrets).await?;
        }
        Ok(())
    }

    /// `None` if the first key needs a new generation: it has no copy, or a key that is listed
    /// after it has a newer one, as when a rotation is turned back on purpose.
    fn generation_of_first_key(&self, copies: &[StoredCopy]) -> Option<i64> {
        for copy in copies.iter().rev() {
            if copy.is_under(self.first()) {
                return Some(copy.generation);
            }
            if self.later_key_for(copy).is_some() {
                return None;
            }
        }
        None
    }

    /// Reads the working key again. It never writes, since a restore may be under way.
    async fn reload(&self, database: &Database) -> Result<()> {
        let copies = StoredCopy::all(&database.pool).await?;
        if copies.is_empty() {
            let message = "the database has lost its working key; restore it, or restart";
            return Err(Error::Internal(message.into()));
        }

        let secrets = self.open_any(&copies)?;
        database.key.set(Key::derive_from_all(&secrets)?);
        Ok(())
    }

    /// The working key's secrets, from any copy that one of these keys opens.
    fn open_any(&self, copies: &[StoredCopy]) -> Result<Vec<u8>> {
        for key in self.listed.iter().chain([&self.public]) {
            if let Some(secrets) = copies.iter().find_map(|copy| copy.open(key)) {
                return Ok(secrets);
            }
        }

        let cause = if self.listed.is_empty() {
            "DATA_KEY is not set, but this database is encrypted under one; set it"
        } else {
            "DATA_KEY is not the key that this database is encrypted under; give that key, \
             or to change it, the new key, a comma and the old one"
        };
        Err(Error::Internal(
            format!("{cause}. Nothing was changed").into(),
        ))
    }

    fn first(&self) -> &Key {
        self.listed.first().unwrap_or(&self.public)
    }

    /// The key that opens this copy, among those that are listed after the first.
    fn later_key_for(&self, copy: &StoredCopy) -> Option<&Key> {
        self.listed.iter().skip(1).find(|key| copy.is_under(key))
    }
}
