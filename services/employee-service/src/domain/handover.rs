//! A leaver's reports are handed over to another manager, and go back if the leaver is reinstated.

use sea_orm::FromJsonQueryResult;
use serde::{Deserialize, Serialize};

use super::{Change, Employee, EmployeeId, Status};

/// One move that was made because someone left.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Handover {
    pub leaver_id: EmployeeId,
    /// The leaver's employment that ended.
    pub employment: i32,
    /// The manager until then. It is the leaver, except for a successor who rose from further
    /// below.
    pub manager_id: Option<EmployeeId>,
}

/// An employee's handovers since HR last chose their manager, oldest first.
#[derive(Clone, Debug, Default, PartialEq, FromJsonQueryResult, Serialize, Deserialize)]
pub struct Handovers(Vec<Handover>);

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
    pub fn hand_over(
        &mut self,
        handovers: impl IntoIterator<Item = Handover>,
        to: Option<EmployeeId>,
    ) -> Change {
        if self.manager_id != to {
            self.handovers.0.extend(handovers);
            self.manager_id = to;
        }
        Change::Updated
    }

    /// Puts them under the first of those `above` them who has not left.
    pub fn move_past_leavers(&mut self, above: &[Self]) -> Change {
        let find = |id: Option<EmployeeId>| above.iter().find(|link| Some(link.id) == id);
        let mut handovers = Vec::new();
        let mut manager_id = self.manager_id;
        while let Some(leaver) =
            find(manager_id).filter(|manager| manager.status == Status::Terminated)
        {
            handovers.push(Handover::of(leaver, manager_id));
            manager_id = leaver.manager_id;
        }
        self.hand_over(handovers, manager_id)
    }

    /// Their manager before this leaver left, if HR has not moved them since.
    pub fn manager_before(&self, leaver: &Self) -> Option<EmployeeId> {
        self.handovers
            .0
            .iter()
            .find(|handover| handover.is_from(leaver))?
            .manager_id
    }

    pub fn undo_handover(&mut self, reinstated: &Self) -> Change {
        if let Some(place) = self
            .handovers
            .0
            .iter()
            .position(|handover| handover.is_from(reinstated))
        {
            self.manager_id = self.handovers.0[place].manager_id;
            self.handovers.0.truncate(place);
        }
        Change::Updated
    }
}
