//! The store and its transactions.

use std::sync::{Arc, Mutex, MutexGuard};

use super::tables::Tables;
use crate::mutex::lock;

/// An outbox and an inbox in memory.
#[derive(Default)]
pub struct MemoryStore {
    tables: Arc<Mutex<Tables>>,

    /// Handlers' transactions run one at a time, which stands in for row locks.
    pub(super) inbox_lock: Arc<tokio::sync::Mutex<()>>,
}

impl MemoryStore {
    /// Opens a transaction to stage events in.
    pub fn transaction(&self) -> MemoryTransaction {
        MemoryTransaction {
            tables: Arc::clone(&self.tables),
            writes: Mutex::default(),
            inbox_guard: None,
        }
    }

    pub(super) fn tables(&self) -> MutexGuard<'_, Tables> {
        lock(&self.tables)
    }
}

type Write = Box<dyn FnOnce(&mut Tables) + Send>;

/// Writes that take effect together, or not at all if it is dropped.
pub struct MemoryTransaction {
    tables: Arc<Mutex<Tables>>,
    writes: Mutex<Vec<Write>>,
    pub(super) inbox_guard: Option<tokio::sync::OwnedMutexGuard<()>>,
}

impl MemoryTransaction {
    /// Applies the writes.
    pub fn commit(self) {
        let mut tables = lock(&self.tables);
        for write in lock(&self.writes).drain(..) {
            write(&mut tables);
        }
    }

    pub(super) fn on_commit(&self, write: impl FnOnce(&mut Tables) + Send + 'static) {
        lock(&self.writes).push(Box::new(write));
    }
}
