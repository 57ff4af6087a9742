//! Shares out a replica's connections and memory, so that one tenant's waiting or importing does
//! not hold up the others.
//!
//! Each scarce thing is a [`Quota`]: a limit for the replica, and a lower one for each tenant.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Duration,
};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use unit_of_work::Tenant;

/// How long a request waits for a lock, a permit or a connection before it gets `busy`.
pub const WAIT_TIMEOUT: Duration = Duration::from_secs(5);

/// How long one try waits in a lock's queue, where it holds a connection. A try that did not queue
/// at all might never get an exclusive lock.
pub const BRIEF_LOCK_TIMEOUT: Duration = Duration::from_millis(200);

/// The uploaded files that a replica holds at once, and one tenant's part of them.
const UPLOADS_KIB: usize = 128 * 1024;
const TENANT_UPLOADS_KIB: usize = 64 * 1024;

/// Those files, their sheets' text, and what a workbook needs while it is unpacked. The rest of an
/// import's memory is a batch of rows, and some dozen bytes for each of the others.
pub(crate) const FILE_MEMORY_KIB: usize = 240 * 1024;

pub(crate) const MAX_CONCURRENT_IMPORTS: usize = 2;

pub(crate) struct Capacity {
    /// Requests that change something.
    pub writes: Quota,

    /// Writes that have met a lock before.
    pub retries: Quota,

    /// In KiB.
    pub uploads: Quota,

    /// In KiB.
    pub file_memory: Quota,

    pub imports: Quota,

    /// Imports that are turning a workbook into text.
    pub unpacking: Quota,
}

impl Capacity {
    pub fn of_pool(connections: usize) -> Self {
        let left_for_others = (connections / 5).max(1);
        Self {
            writes: Quota::new(Semaphore::MAX_PERMITS).per_tenant(connections - left_for_others),
            retries: Quota::new(connections / 2).per_tenant(connections / 5),
            uploads: Quota::new(UPLOADS_KIB).per_tenant(TENANT_UPLOADS_KIB),
            file_memory: Quota::new(FILE_MEMORY_KIB),
            imports: Quota::new(MAX_CONCURRENT_IMPORTS.min(connections / 2)).per_tenant(1),
            unpacking: Quota::new(1),
        }
    }
}

/// Something of which there is only so much, and less for any one tenant. Neither limit is ever 0.
pub(crate) struct Quota {
    shared: Arc<Semaphore>,
    tenant_limit: usize,

    /// A tenant's semaphore lives only while someone holds it or waits for it.
    tenants: Mutex<HashMap<i64, Weak<Semaphore>>>,
}

impl Quota {
    fn new(limit: usize) -> Self {
        let limit = limit.max(1);
        Self {
            shared: Arc::new(Semaphore::new(limit)),
            tenant_limit: limit,
            tenants: Mutex::default(),
        }
    }

    fn per_tenant(self, limit: usize) -> Self {
        Self {
            tenant_limit: limit.max(1),
            ..self
        }
    }

    /// It waits for the tenant's own part first, so that a tenant's queue is in nobody else's way.
    pub async fn acquire(&self, tenant: Tenant, amount: u32) -> Permit {
        let own = self.semaphore_of(tenant).acquire_many_owned(amount).await;
        let shared = Arc::clone(&self.shared).acquire_many_owned(amount).await;
        Permit {
            own: own.ok(),
            shared: shared.ok(),
        }
    }

    fn semaphore_of(&self, tenant: Tenant) -> Arc<Semaphore> {
        let mut tenants = self.tenants.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(semaphore) = tenants.get(&tenant.0).and_then(Weak::upgrade) {
            return semaphore;
        }

        tenants.retain(|_, semaphore| semaphore.strong_count() > 0);
        let semaphore = Arc::new(Semaphore::new(self.tenant_limit));
        tenants.insert(tenant.0, Arc::downgrade(&semaphore));
        semaphore
    }
}

/// An amount of a [`Quota`]. It is given back when it is dropped.
pub(crate) struct Permit {
    own: Option<OwnedSemaphorePermit>,
    shared: Option<OwnedSemaphorePermit>,
}

impl Permit {
    /// Gives back what it holds beyond `amount`.
    pub fn shrink_to(&mut self, amount: u32) {
        for permit in [&mut self.own, &mut self.shared].into_iter().flatten() {
            let surplus = permit.num_permits().saturating_sub(amount as usize);
            drop(permit.split(surplus));
        }
    }
}
