//! The files that wait between their upload and their import. They are in this process's memory,
//! and on no disk.
//!
//! Their previews and reports share that room with them.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::Duration,
};

use axum::{body::Bytes, http::StatusCode};
use client::records::{FieldError, FileOutline, ImportReport};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use uuid::Uuid;

use super::{choices::Choices, recipe::Digest, sizes};
use crate::{
    api::{Api, Got},
    rights::Right,
    trouble::Trouble,
    visit::Visit,
};

const ROOM_IN_KIBIBYTES: usize = 256 * 1024;
pub const NO_ROOM: &str = "too many files are waiting here; try again in a few minutes";
const FILES_OF_A_USER: usize = 20;
const IDLE_LIMIT: Duration = Duration::from_secs(30 * 60);

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Employees,
    Assets,
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::Employees, Self::Assets];

    pub fn named(collection: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|kind| kind.collection() == collection)
    }

    pub fn collection(self) -> &'static str {
        ["employees", "assets"][self as usize]
    }

    pub fn name(self) -> &'static str {
        ["People", "Equipment"][self as usize]
    }

    pub fn right(self) -> Right {
        [Right::ChangePeople, Right::ChangeEquipment][self as usize]
    }

    pub fn api(self, visit: &Visit) -> Api<'_> {
        if self == Self::Employees {
            visit.employees()
        } else {
            visit.assets()
        }
    }
}

#[derive(Clone)]
pub struct Check {
    pub run: Uuid,
    pub choices: Choices,
    /// The headers whose remembered choices were applied to this upload.
    pub recalled: Option<Digest>,
    pub outline: Option<FileOutline>,
    pub report: Got<ImportReport>,
    /// Why the service takes the file only with `force`. The report is then that of a forced dry
    /// run.
    pub force_reason: Option<FieldError>,
    /// Why the import that followed did not go through.
    pub setback: Option<Trouble>,
}

impl Check {
    pub fn failed(run: Uuid, choices: Choices, trouble: Trouble) -> Self {
        Self {
            run,
            choices,
            recalled: None,
            outline: None,
            report: Err(trouble),
            force_reason: None,
            setback: None,
        }
    }

    /// The errors and then the warnings, whether the file was read or refused.
    pub fn remarks(&self) -> impl Iterator<Item = &FieldError> {
        let (errors, warnings): (&[FieldError], &[FieldError]) = match &self.report {
            Ok(report) => (&report.errors, &report.warnings),
            Err(Trouble::Refused(refusal)) => (&refusal.errors, &[]),
            Err(_) => (&[], &[]),
        };
        errors.iter().chain(warnings)
    }
}

pub enum Stage {
    Working { run: Uuid, is_real: bool },
    Checked(Box<Check>),
    Imported(Box<ImportReport>),
}

impl Stage {
    /// What is kept of a stage for which there is no room.
    fn without_lists(self) -> Self {
        match self {
            Self::Checked(check) => {
                let report = Err(Trouble::refusal(StatusCode::SERVICE_UNAVAILABLE, NO_ROOM));
                let setback = check
                    .setback
                    .filter(|setback| matches!(setback, Trouble::Down(_)));
                Self::Checked(Box::new(Check {
                    outline: None,
                    report,
                    setback,
                    ..*check
                }))
            }
            Self::Imported(report) => Self::Imported(Box::new(ImportReport {
                columns: BTreeMap::new(),
                errors: Vec::new(),
                warnings: Vec::new(),
                missing: Vec::new(),
                ignored_sheets: Vec::new(),
                ..*report
            })),
            working @ Self::Working { .. } => working,
        }
    }
}

pub struct Upload {
    pub id: Uuid,
    pub kind: Kind,
    pub file_name: String,
    /// The user who may see it.
    owner: Option<String>,
    /// It goes once it is imported.
    file: Mutex<Option<(Bytes, OwnedSemaphorePermit)>>,
    pub stage: watch::Sender<Arc<Stage>>,
    stage_room: Mutex<Option<OwnedSemaphorePermit>>,
    uploads: Weak<Uploads>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn owner(visit: &Visit) -> Option<String> {
    visit
        .session
        .as_ref()
        .map(|session| session.subject.to_string())
}

impl Upload {
    pub fn page(&self) -> String {
        format!("/import/{}", self.id)
    }

    pub fn stage(&self) -> Arc<Stage> {
        Arc::clone(&self.stage.borrow())
    }

    /// Keeps the outcome of a job, as far as there is room for it.
    pub fn reach(&self, stage: Stage) {
        let mut room = lock(&self.stage_room);
        *room = None;
        let bytes = sizes::of_stage(&stage);
        *room = self
            .uploads
            .upgrade()
            .and_then(|uploads| uploads.room_for(&self.owner, bytes, Some(self.id)));
        self.stage.send_replace(Arc::new(if room.is_some() {
            stage
        } else {
            stage.without_lists()
        }));
    }

    pub fn bytes(&self) -> Bytes {
        lock(&self.file)
            .as_ref()
            .map(|(bytes, _)| bytes.clone())
            .unwrap_or_default()
    }

    pub fn forget_file(&self) {
        *lock(&self.file) = None;
    }
}

pub struct Uploads {
    /// Oldest first.
    kept: Mutex<Vec<Arc<Upload>>>,
    room: Arc<Semaphore>,
}

impl Default for Uploads {
    fn default() -> Self {
        Self {
            kept: Mutex::default(),
            room: Arc::new(Semaphore::new(ROOM_IN_KIBIBYTES)),
        }
    }
}

impl Uploads {
    fn of(&self, owner: &Option<String>) -> Vec<Uuid> {
        lock(&self.kept)
            .iter()
            .filter(|upload| upload.owner == *owner)
            .map(|upload| upload.id)
            .collect()
    }

    pub fn make_room(&self, visit: &Visit, bytes: usize) -> Option<OwnedSemaphorePermit> {
        self.room_for(&owner(visit), bytes, None)
    }

    /// If there is none, the user's own oldest uploads give theirs up, all but the one that needs
    /// it.
    fn room_for(
        &self,
        owner: &Option<String>,
        bytes: usize,
        needy: Option<Uuid>,
    ) -> Option<OwnedSemaphorePermit> {
        let take = || {
            Arc::clone(&self.room)
                .try_acquire_many_owned(bytes.div_ceil(1024) as u32)
                .ok()
        };
        take().or_else(|| {
            self.of(owner)
                .into_iter()
                .filter(|id| Some(*id) != needy)
                .find_map(|id| {
                    self.drop_one(id);
                    take()
                })
        })
    }

    pub fn keep(
        self: &Arc<Self>,
        visit: &Visit,
        kind: Kind,
        file_name: String,
        bytes: Bytes,
        room: OwnedSemaphorePermit,
    ) -> Arc<Upload> {
        let id = Uuid::now_v7();
        let (stage, mut changes) = watch::channel(Arc::new(Stage::Working {
            run: Uuid::nil(),
            is_real: false,
        }));
        let upload = Arc::new(Upload {
            id,
            kind,
            file_name,
            owner: owner(visit),
            file: Mutex::new(Some((bytes, room))),
            stage,
            stage_room: Mutex::default(),
            uploads: Arc::downgrade(self),
        });
        lock(&self.kept).push(Arc::clone(&upload));
        self.of(&upload.owner)
            .into_iter()
            .rev()
            .skip(FILES_OF_A_USER)
            .for_each(|id| self.drop_one(id));
        let uploads = Arc::clone(self);
        tokio::spawn(async move {
            while let Ok(Ok(())) = tokio::time::timeout(IDLE_LIMIT, changes.changed()).await {}
            uploads.drop_one(id);
        });
        upload
    }

    pub fn find(&self, visit: &Visit, id: Uuid) -> Option<Arc<Upload>> {
        lock(&self.kept)
            .iter()
            .find(|upload| upload.id == id && upload.owner == owner(visit))
            .cloned()
    }

    pub fn drop_one(&self, id: Uuid) {
        lock(&self.kept).retain(|upload| upload.id != id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waiting(uploads: &Arc<Uploads>, owner: &str) -> Arc<Upload> {
        let upload = Arc::new(Upload {
            id: Uuid::now_v7(),
            kind: Kind::Employees,
            file_name: String::new(),
            owner: Some(owner.to_owned()),
            file: Mutex::default(),
            stage: watch::Sender::new(Arc::new(Stage::Working {
                run: Uuid::nil(),
                is_real: false,
            })),
            stage_room: Mutex::default(),
            uploads: Arc::downgrade(uploads),
        });
        lock(&uploads.kept).push(Arc::clone(&upload));
        upload
    }

    /// Tells whether the upload keeps a preview of 600 KiB.
    fn takes_preview(upload: &Upload) -> bool {
        let columns = BTreeMap::from([("email".to_owned(), "x".repeat(600 * 1024))]);
        let outline = Some(FileOutline {
            columns,
            ..FileOutline::default()
        });
        let check = Check {
            outline,
            ..Check::failed(Uuid::nil(), Choices::default(), Trouble::not_found())
        };
        upload.reach(Stage::Checked(Box::new(check)));
        matches!(&*upload.stage(), Stage::Checked(check) if check.outline.is_some())
    }

    #[test]
    fn a_preview_takes_room_and_displaces_only_its_own_users_uploads() {
        let uploads = Arc::new(Uploads {
            kept: Mutex::default(),
            room: Arc::new(Semaphore::new(1024)),
        });
        assert!(takes_preview(&waiting(&uploads, "ada")));
        assert!(!takes_preview(&waiting(&uploads, "bo")));
        let newer = waiting(&uploads, "ada");
        assert!(takes_preview(&newer) && takes_preview(&newer));
        assert_eq!(uploads.of(&newer.owner), [newer.id]);
    }
}
