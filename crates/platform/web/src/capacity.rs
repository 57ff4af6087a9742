//! Shares a replica's connections and memory out, so that one tenant's waiting or importing costs
//! no other.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Duration,
};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use unit_of_work::Tenant;

/// How long a request waits for a lock or a slot before it gets `busy`.
pub const PATIENCE: Duration = Duration::from_secs(5);
/// How much of that is spent at a time in the lock's own queue, with a connection. Merely polling
/// would starve an exclusive lock.
pub const BRIEF_LOCK_WAIT: Duration = Duration::from_millis(200);

/// Files that a replica holds at once, and one tenant's part of them.
const UPLOADED_KIBIBYTES: usize = 128 * 1024;
const TENANTS_UPLOADED_KIBIBYTES: usize = 64 * 1024;
/// Those files, their sheets' text, and what a workbook needs while it is unpacked. The rest of an
/// import's memory is a batch of rows, and some dozen bytes for each of the others.
pub(crate) const FILE_MEMORY_KIBIBYTES: usize = 240 * 1024;
pub(crate) const IMPORTS_AT_ONCE: usize = 2;

/// Marks a request that is run again if it meets a lock.
#[derive(Clone, Copy)]
pub(crate) struct WillBeRetried;

/// It is given back when dropped.
pub(crate) type Permit = [Option<OwnedSemaphorePermit>; 2];

/// Something of which there is only so much, and less for any one tenant.
pub(crate) struct Share {
    all: Arc<Semaphore>,
    for_each: usize,
    tenants: Mutex<HashMap<i64, Weak<Semaphore>>>,
}

impl Share {
    fn new(all: usize, for_each: usize) -> Self {
        Self {
            all: Arc::new(Semaphore::new(all.max(1))),
            for_each: for_each.max(1),
            tenants: Mutex::default(),
        }
    }

    fn of(&self, tenant: Tenant) -> Arc<Semaphore> {
        let mut tenants = self.tenants.lock().unwrap_or_else(PoisonError::into_inner);
        tenants
            .get(&tenant.0)
            .and_then(Weak::upgrade)
            .unwrap_or_else(|| {
                tenants.retain(|_, semaphore| semaphore.strong_count() > 0);
                let semaphore = Arc::new(Semaphore::new(self.for_each));
                tenants.insert(tenant.0, Arc::downgrade(&semaphore));
                semaphore
            })
    }

    /// The tenant's own part comes first, so that its queue is in nobody else's way.
    pub async fn take(&self, tenant: Tenant, amount: u32) -> Permit {
        let own = self.of(tenant).acquire_many_owned(amount).await.ok();
        [
            own,
            Arc::clone(&self.all).acquire_many_owned(amount).await.ok(),
        ]
    }
}

pub(crate) struct Capacity {
    /// Requests that change something.
    pub writes: Share,
    /// Those of them that have met a lock before.
    pub retries: Share,
    /// In KiB.
    pub uploads: Share,
    /// In KiB.
    pub file_memory: Share,
    pub imports: Share,
    /// Those of them that are turning a workbook into text.
    pub unpacking: Share,
}

impl Capacity {
    pub fn of_pool(connections: usize) -> Self {
        Self {
            writes: Share::new(
                Semaphore::MAX_PERMITS,
                connections - (connections / 5).max(1),
            ),
            retries: Share::new(connections / 2, connections / 5),
            uploads: Share::new(UPLOADED_KIBIBYTES, TENANTS_UPLOADED_KIBIBYTES),
            file_memory: Share::new(FILE_MEMORY_KIBIBYTES, FILE_MEMORY_KIBIBYTES),
            imports: Share::new(IMPORTS_AT_ONCE.min(connections / 2), 1),
            unpacking: Share::new(1, 1),
        }
    }
}
