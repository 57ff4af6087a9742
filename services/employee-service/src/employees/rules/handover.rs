//! A leaver's reports are handed over to another manager, and go back if the leaver is reinstated.
//!
//! Each report remembers their own handovers. When HR chooses a manager for them, the handovers
//! are forgotten, so that a reinstatement does not overrule that choice.

use super::events::Change;
use crate::employees::model::{Employee, EmployeeId, Handover, Status};

impl Handover {
    pub fn of(leaver: &Employee, manager_id: Option<EmployeeId>) -> Self {
        Self {
            leaver_id: leaver.id,
            employment: leaver.employment,
            manager_id,
        }
    }

    fn is_from(&self, leaver: &Employee) -> bool {
        self.leaver_id == leaver.id && self.employment == leaver.employment
    }
}

impl Employee {
    /// Gives them a manager whom HR, a hire or a file has named.
    pub fn choose_manager(&mut self, manager_id: Option<EmployeeId>) {
        if self.manager_id != manager_id {
            self.manager_id = manager_id;
            self.handovers.0.clear();
        }
    }

    pub fn hand_over(
        &mut self,
        handovers: impl IntoIterator<Item = Handover>,
        new_manager_id: Option<EmployeeId>,
    ) -> Change {
        if self.manager_id != new_manager_id {
            self.handovers.0.extend(handovers);
            self.manager_id = new_manager_id;
        }
        Change::Updated
    }

    /// Puts them under the first of the managers `above` them who has not left.
    pub fn move_past_leavers(&mut self, above: &[Self]) -> Change {
        let mut handovers = Vec::new();
        let mut manager_id = self.manager_id;
        while let Some(manager) = above.iter().find(|other| Some(other.id) == manager_id)
            && manager.status == Status::Terminated
        {
            handovers.push(Handover::of(manager, manager_id));
            manager_id = manager.manager_id;
        }
        self.hand_over(handovers, manager_id)
    }

    /// Their manager before this leaver left, if HR has not moved them since.
    pub fn manager_before(&self, leaver: &Self) -> Option<EmployeeId> {
        let index = self.handover_from(leaver)?;
        self.handovers.0[index].manager_id
    }

    pub fn undo_handover(&mut self, reinstated: &Self) -> Change {
        if let Some(index) = self.handover_from(reinstated) {
            self.manager_id = self.handovers.0[index].manager_id;
            self.handovers.0.truncate(index);
        }
        Change::Updated
    }

    fn handover_from(&self, leaver: &Self) -> Option<usize> {
        let mut handovers = self.handovers.0.iter();
        handovers.position(|handover| handover.is_from(leaver))
    }
}
