//! The version that a caller expects a record to still have.

use uuid::Uuid;

pub struct Precondition {
    /// `None` where the caller names no id, and the work locks one thing only.
    pub target: Option<Uuid>,

    /// Any of these will do.
    pub versions: Vec<i64>,
}

impl Precondition {
    pub(crate) fn refuses(&self, id: Uuid, version: i64) -> bool {
        self.target.is_none_or(|target| target == id) && !self.versions.contains(&version)
    }
}
