//! How far a replica's imports have come.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use api_types::imports::ImportProgress;
use unit_of_work::{Origin, Tenant};

/// By tenant, since each has one turn.
#[derive(Clone, Default)]
pub(crate) struct Running(Arc<Mutex<HashMap<i64, ImportProgress>>>);

/// One import's entry, which goes when this is dropped.
pub(crate) struct Meter(Running, Tenant);

impl Running {
    fn lock(&self) -> MutexGuard<'_, HashMap<i64, ImportProgress>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin(&self, origin: &Origin) -> Meter {
        let correlation_id = Some(origin.correlation_id.clone());
        self.lock().insert(
            origin.tenant.0,
            ImportProgress {
                correlation_id,
                ..ImportProgress::default()
            },
        );
        Meter(self.clone(), origin.tenant)
    }

    pub fn of(&self, tenant: Tenant) -> ImportProgress {
        self.lock().get(&tenant.0).cloned().unwrap_or_default()
    }
}

impl Meter {
    pub fn add(&self, rows: usize, done: usize) {
        if let Some(progress) = self.0.lock().get_mut(&self.1.0) {
            progress.rows += rows;
            progress.done += done;
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.0.lock().remove(&self.1.0);
    }
}
