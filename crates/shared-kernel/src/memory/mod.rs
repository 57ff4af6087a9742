//! A store and a broker in memory, for tests and examples. They pass the same
//! [`conformance`](crate::conformance) suite as PostgreSQL and RabbitMQ, but keep nothing across a
//! restart and are not built for speed.

mod broker;
mod inbox;
mod outbox;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use async_trait::async_trait;
use uuid::Uuid;

pub use self::broker::MemoryBroker;
use crate::{
    Error,
    store::{OutboxWriter, StagedMessage},
};

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Default)]
struct Tables {
    outbox: outbox::Table,
    inbox: HashMap<(String, Uuid), inbox::Row>,
}

/// An outbox and an inbox in memory.
#[derive(Default)]
pub struct MemoryStore {
    tables: Arc<Mutex<Tables>>,
    /// Handlers' transactions run one at a time, which stands in for row locks.
    turn: Arc<tokio::sync::Mutex<()>>,
}

impl MemoryStore {
    /// Opens a transaction to stage events in.
    pub fn transaction(&self) -> MemoryTransaction {
        MemoryTransaction {
            tables: Arc::clone(&self.tables),
            writes: Mutex::default(),
            turn: None,
        }
    }
}

type Write = Box<dyn FnOnce(&mut Tables) + Send>;

/// Writes that take effect together, or not at all if it is dropped.
pub struct MemoryTransaction {
    tables: Arc<Mutex<Tables>>,
    writes: Mutex<Vec<Write>>,
    turn: Option<tokio::sync::OwnedMutexGuard<()>>,
}

impl MemoryTransaction {
    /// Applies the writes.
    pub fn commit(self) {
        let mut tables = locked(&self.tables);
        locked(&self.writes)
            .drain(..)
            .for_each(|write| write(&mut tables));
    }

    fn on_commit(&self, write: impl FnOnce(&mut Tables) + Send + 'static) {
        locked(&self.writes).push(Box::new(write));
    }
}

#[async_trait]
impl OutboxWriter for MemoryTransaction {
    async fn append(&self, rows: Vec<StagedMessage>) -> Result<(), Error> {
        self.on_commit(|tables| tables.outbox.append(rows));
        Ok(())
    }
}
