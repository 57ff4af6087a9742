//! How far a replica's imports have come.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use api_types::imports::ImportProgress;
use unit_of_work::{Origin, Tenant};

/// They are kept by tenant, since a tenant runs one import at a time.
#[derive(Clone, Default)]
pub(crate) struct RunningImports(Arc<Mutex<HashMap<i64, ImportProgress>>>);

impl RunningImports {
    pub fn begin(&self, origin: &Origin) -> ProgressEntry {
        let progress = ImportProgress {
            correlation_id: Some(origin.correlation_id.clone()),
            ..ImportProgress::default()
        };
        self.lock().insert(origin.tenant.0, progress);

        ProgressEntry {
            imports: self.clone(),
            tenant: origin.tenant,
        }
    }

    pub fn of(&self, tenant: Tenant) -> ImportProgress {
        self.lock().get(&tenant.0).cloned().unwrap_or_default()
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<i64, ImportProgress>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One import's entry. It is removed when this is dropped.
pub(crate) struct ProgressEntry {
    imports: RunningImports,
    tenant: Tenant,
}

impl ProgressEntry {
    pub fn add_rows(&self, rows: usize) {
        if let Some(progress) = self.imports.lock().get_mut(&self.tenant.0) {
            progress.rows += rows;
        }
    }

    pub fn add_done(&self, rows: usize) {
        if let Some(progress) = self.imports.lock().get_mut(&self.tenant.0) {
            progress.done += rows;
        }
    }
}

impl Drop for ProgressEntry {
    fn drop(&mut self) {
        self.imports.lock().remove(&self.tenant.0);
    }
}
