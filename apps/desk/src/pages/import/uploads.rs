//! The files that wait between their upload and their import.
//!
//! They are in this process's memory, and on no disk. The files, their previews and their reports
//! share one budget, which is a semaphore with a permit for each KiB. When the budget is spent, a
//! user's oldest uploads give way to their newer ones, and never to another user's. An upload that
//! has not changed for half an hour is dropped.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::Duration,
};

use api_types::imports::ImportReport;
use axum::{body::Bytes, http::StatusCode};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use uuid::Uuid;

use super::{
    kind::ImportKind,
    sizes,
    stage::{JobKind, Stage},
};
use crate::{context::RequestContext, error::PageError};

const BUDGET_KIB: usize = 256 * 1024;
const MAX_UPLOADS_PER_USER: usize = 20;
const IDLE_TIMEOUT: Duration = Duration::from_secs(30 * 60);
pub const BUDGET_SPENT: &str = "too many files are waiting here; try again in a few minutes";

/// A part of the budget. It is given back when it is dropped.
pub type Reservation = OwnedSemaphorePermit;

/// The provider's id for a user. It is `None` in `open` mode.
type Owner = Option<String>;

struct StoredFile {
    bytes: Bytes,
    _reservation: Reservation,
}

pub struct Upload {
    pub id: Uuid,
    pub kind: ImportKind,
    pub file_name: String,

    /// The only user who may see it.
    owner: Owner,

    /// `None` once it is imported.
    file: Mutex<Option<StoredFile>>,

    stage: watch::Sender<Arc<Stage>>,
    stage_reservation: Mutex<Option<Reservation>>,
    uploads: Weak<Uploads>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn owner(context: &RequestContext) -> Owner {
    let session = context.session.as_ref()?;
    Some(session.subject.to_string())
}

/// What is kept of a stage that does not fit into the budget.
fn without_lists(stage: Stage) -> Stage {
    match stage {
        Stage::Previewed(mut preview) => {
            preview.outline = None;
            preview.report = Err(PageError::refusal(
                StatusCode::SERVICE_UNAVAILABLE,
                BUDGET_SPENT,
            ));
            if !preview.may_be_imported() {
                preview.import_error = None;
            }
            Stage::Previewed(preview)
        }
        Stage::Imported(report) => Stage::Imported(Box::new(ImportReport {
            columns: BTreeMap::new(),
            errors: Vec::new(),
            warnings: Vec::new(),
            missing: None,
            ignored_sheets: Vec::new(),
            ..*report
        })),
        Stage::Received | Stage::Working { .. } => stage,
    }
}

impl Upload {
    pub fn page_url(&self) -> String {
        format!("/import/{}", self.id)
    }

    pub fn stage(&self) -> Arc<Stage> {
        Arc::clone(&self.stage.borrow())
    }

    /// Returns whether the job may run. It may not while another one does, as after a double click,
    /// or once the file is imported.
    pub fn begin_job(&self, run_id: Uuid, job: JobKind) -> bool {
        self.stage.send_if_modified(|stage| {
            let is_free = matches!(**stage, Stage::Received | Stage::Previewed(_));
            if is_free {
                *stage = Arc::new(Stage::Working { run_id, job });
            }
            is_free
        })
    }

    /// Keeps the result of a job, as far as the budget allows.
    pub fn finish_job(&self, mut stage: Stage) {
        // The last stage's reservation is given back first, so that the new stage can use it.
        let mut reservation = lock(&self.stage_reservation);
        *reservation = None;
        if let Some(uploads) = self.uploads.upgrade() {
            let bytes = sizes::of_stage(&stage);
            *reservation = uploads.reserve_for(&self.owner, bytes, Some(self.id));
        }

        if reservation.is_none() {
            stage = without_lists(stage);
        }

        self.stage.send_replace(Arc::new(stage));
    }

    pub fn bytes(&self) -> Bytes {
        match &*lock(&self.file) {
            Some(file) => file.bytes.clone(),
            None => Bytes::new(),
        }
    }

    pub fn drop_file(&self) {
        *lock(&self.file) = None;
    }
}

pub struct Uploads {
    /// Oldest first.
    all: Mutex<Vec<Arc<Upload>>>,

    budget: Arc<Semaphore>,
}

impl Default for Uploads {
    fn default() -> Self {
        Self {
            all: Mutex::default(),
            budget: Arc::new(Semaphore::new(BUDGET_KIB)),
        }
    }
}

impl Uploads {
    /// Oldest first.
    fn ids_of(&self, owner: &Owner) -> Vec<Uuid> {
        lock(&self.all)
            .iter()
            .filter(|upload| upload.owner == *owner)
            .map(|upload| upload.id)
            .collect()
    }

    /// Reserves memory for a file that is about to be read.
    pub fn reserve(&self, context: &RequestContext, bytes: usize) -> Option<Reservation> {
        self.reserve_for(&owner(context), bytes, None)
    }

    /// If the budget is spent, this removes the owner's oldest uploads until the bytes fit. The
    /// upload `spared` is the one that needs them.
    fn reserve_for(
        &self,
        owner: &Owner,
        bytes: usize,
        spared: Option<Uuid>,
    ) -> Option<Reservation> {
        if let Some(reservation) = self.try_reserve(bytes) {
            return Some(reservation);
        }

        for id in self.ids_of(owner) {
            if Some(id) == spared {
                continue;
            }
            self.remove(id);
            if let Some(reservation) = self.try_reserve(bytes) {
                return Some(reservation);
            }
        }

        None
    }

    fn try_reserve(&self, bytes: usize) -> Option<Reservation> {
        let kib = bytes.div_ceil(1024) as u32;
        Arc::clone(&self.budget).try_acquire_many_owned(kib).ok()
    }

    pub fn add(
        self: &Arc<Self>,
        context: &RequestContext,
        kind: ImportKind,
        file_name: String,
        bytes: Bytes,
        reservation: Reservation,
    ) -> Arc<Upload> {
        let (stage, stage_changes) = watch::channel(Arc::new(Stage::Received));
        let file = StoredFile {
            bytes,
            _reservation: reservation,
        };
        let upload = Arc::new(Upload {
            id: Uuid::now_v7(),
            kind,
            file_name,
            owner: owner(context),
            file: Mutex::new(Some(file)),
            stage,
            stage_reservation: Mutex::default(),
            uploads: Arc::downgrade(self),
        });

        lock(&self.all).push(Arc::clone(&upload));

        let newest_first = self.ids_of(&upload.owner).into_iter().rev();
        for id in newest_first.skip(MAX_UPLOADS_PER_USER) {
            self.remove(id);
        }

        tokio::spawn(Arc::clone(self).remove_when_idle(upload.id, stage_changes));
        upload
    }

    async fn remove_when_idle(self: Arc<Self>, id: Uuid, mut changes: watch::Receiver<Arc<Stage>>) {
        while let Ok(Ok(())) = tokio::time::timeout(IDLE_TIMEOUT, changes.changed()).await {}
        self.remove(id);
    }

    pub fn find(&self, context: &RequestContext, id: Uuid) -> Option<Arc<Upload>> {
        lock(&self.all)
            .iter()
            .find(|upload| upload.id == id && upload.owner == owner(context))
            .cloned()
    }

    pub fn remove(&self, id: Uuid) {
        lock(&self.all).retain(|upload| upload.id != id);
    }
}

#[cfg(test)]
mod tests {
    use api_types::imports::FileOutline;

    use super::*;
    use crate::pages::import::{choices::Choices, stage::Preview};

    fn add_upload(uploads: &Arc<Uploads>, owner: &str) -> Arc<Upload> {
        let upload = Arc::new(Upload {
            id: Uuid::now_v7(),
            kind: ImportKind::Employees,
            file_name: String::new(),
            owner: Some(owner.to_owned()),
            file: Mutex::default(),
            stage: watch::Sender::new(Arc::new(Stage::Received)),
            stage_reservation: Mutex::default(),
            uploads: Arc::downgrade(uploads),
        });

        lock(&uploads.all).push(Arc::clone(&upload));
        upload
    }

    /// Tells whether the upload keeps a preview of 600 KiB.
    fn takes_preview(upload: &Upload) -> bool {
        let columns = BTreeMap::from([("email".to_owned(), "x".repeat(600 * 1024))]);
        let mut preview = Preview::failed(Uuid::nil(), Choices::default(), PageError::not_found());
        preview.outline = Some(FileOutline {
            columns,
            ..FileOutline::default()
        });

        upload.finish_job(preview.into());
        matches!(&*upload.stage(), Stage::Previewed(preview) if preview.outline.is_some())
    }

    #[test]
    fn a_preview_takes_room_and_displaces_only_its_own_users_uploads() {
        let uploads = Arc::new(Uploads {
            all: Mutex::default(),
            budget: Arc::new(Semaphore::new(1024)),
        });
        assert!(takes_preview(&add_upload(&uploads, "ada")));
        assert!(!takes_preview(&add_upload(&uploads, "bo")));

        let newer = add_upload(&uploads, "ada");
        assert!(takes_preview(&newer) && takes_preview(&newer));
        assert_eq!(uploads.ids_of(&newer.owner), [newer.id]);
    }
}
