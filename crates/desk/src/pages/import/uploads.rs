//! The files that wait between their upload and their import. They are in this process's memory, and on no disk.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use axum::body::Bytes;
use client::records::{FileOutline, ImportReport};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use uuid::Uuid;

use crate::{
    api::{Api, Got},
    rights::Right,
    trouble::Trouble,
    visit::Visit,
};

const ROOM_IN_KIBIBYTES: usize = 256 * 1024;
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
        Self::ALL.into_iter().find(|kind| kind.collection() == collection)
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
        if self == Self::Employees { visit.employees() } else { visit.assets() }
    }
}

/// The import's options. An empty text is one that is not given.
#[derive(Clone, Default, PartialEq)]
pub struct Choices {
    pub sheet: String,
    pub charset: String,
    pub date_order: String,
    /// Only what the user has changed. An empty header reads the field from no column.
    pub map: BTreeMap<String, String>,
    pub defaults: BTreeMap<String, String>,
}

#[derive(Clone)]
pub struct Check {
    pub run: Uuid,
    pub choices: Choices,
    pub outline: Option<FileOutline>,
    pub report: Got<ImportReport>,
    /// Why the import that followed did not go through.
    pub setback: Option<Trouble>,
}

pub enum Stage {
    Working { run: Uuid, is_real: bool },
    Checked(Box<Check>),
    Imported(ImportReport),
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
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn owner(visit: &Visit) -> Option<String> {
    visit.session.as_ref().map(|session| session.subject.to_string())
}

impl Upload {
    pub fn page(&self) -> String {
        format!("/import/{}", self.id)
    }

    pub fn stage(&self) -> Arc<Stage> {
        Arc::clone(&self.stage.borrow())
    }

    pub fn bytes(&self) -> Bytes {
        lock(&self.file).as_ref().map(|(bytes, _)| bytes.clone()).unwrap_or_default()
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
        Self { kept: Mutex::default(), room: Arc::new(Semaphore::new(ROOM_IN_KIBIBYTES)) }
    }
}

impl Uploads {
    fn of(&self, visit: &Visit) -> Vec<Uuid> {
        lock(&self.kept).iter().filter(|upload| upload.owner == owner(visit)).map(|upload| upload.id).collect()
    }

    /// If there is none, the user's own oldest files give theirs up.
    pub fn make_room(&self, visit: &Visit, bytes: usize) -> Option<OwnedSemaphorePermit> {
        let take = || Arc::clone(&self.room).try_acquire_many_owned(bytes.div_ceil(1024) as u32).ok();
        take().or_else(|| {
            self.of(visit).into_iter().find_map(|id| {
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
        let (id, (stage, mut changes)) =
            (Uuid::now_v7(), watch::channel(Arc::new(Stage::Working { run: Uuid::nil(), is_real: false })));
        let upload =
            Arc::new(Upload { id, kind, file_name, owner: owner(visit), file: Mutex::new(Some((bytes, room))), stage });
        lock(&self.kept).push(Arc::clone(&upload));
        self.of(visit).into_iter().rev().skip(FILES_OF_A_USER).for_each(|id| self.drop_one(id));
        let uploads = Arc::clone(self);
        tokio::spawn(async move {
            while let Ok(Ok(())) = tokio::time::timeout(IDLE_LIMIT, changes.changed()).await {}
            uploads.drop_one(id);
        });
        upload
    }

    pub fn find(&self, visit: &Visit, id: Uuid) -> Option<Arc<Upload>> {
        lock(&self.kept).iter().find(|upload| upload.id == id && upload.owner == owner(visit)).cloned()
    }

    pub fn drop_one(&self, id: Uuid) {
        lock(&self.kept).retain(|upload| upload.id != id);
    }
}
