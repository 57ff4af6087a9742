//! When a leaver is cleared.

use super::model::ClearancePosition;
use crate::employees::{
    model::{Employee, Status},
    rules::Change,
};

impl ClearancePosition {
    /// Whether `other` is stale, given this one.
    pub fn overtakes(self, other: Self) -> bool {
        self.version > other.version && self.occurred_at_utc >= other.occurred_at_utc
    }
}

impl Employee {
    /// Whether they are gone by the termination that these two counters name. An event about an
    /// earlier termination says nothing about this one.
    pub fn has_left(&self, employment: i32, reinstatements: i32) -> bool {
        self.status == Status::Terminated
            && self.employment == employment
            && self.reinstatements == reinstatements
    }

    pub fn clear(&mut self) -> Change {
        self.equipment_cleared = true;
        Change::Cleared
    }

    pub fn withdraw_clearance(&mut self) -> Change {
        self.equipment_cleared = false;
        Change::Updated
    }
}
