//! Someone's need for a kind of equipment.

use contracts::asset::{AssetRejected, AssetRequested};
use unit_of_work::{Aggregate, Announcement, Error, Personal, Result, announce, text};

use super::{Asset, AssetId, AssetRequest, Holder, RequestId};
use crate::db::request::Status::{Fulfilled, Pending, Rejected};

#[derive(Debug)]
pub enum Change {
    Requested,
    Fulfilled,
    Rejected,
    Erased,
}

impl AssetRequest {
    pub fn raise(id: RequestId, holder: &Holder, category: String, note: Option<String>) -> (Self, Change) {
        (Self { id, employee_id: holder.id, category, note, ..Self::default() }, Change::Requested)
    }

    pub fn is_for(&self, asset: &Asset) -> bool {
        text::key(&self.category) == text::key(&asset.category)
    }

    pub fn fulfil(&mut self, asset_id: AssetId) -> Result<Change> {
        Error::require(self.status, &[Pending], "fulfil the request")?;
        (self.status, self.asset_id) = (Fulfilled, Some(asset_id));
        Ok(Change::Fulfilled)
    }

    pub fn reject(&mut self, reason: Option<String>) -> Result<Change> {
        Error::require(self.status, &[Pending], "reject")?;
        (self.status, self.reason) = (Rejected, reason);
        Ok(Change::Rejected)
    }

    pub fn erase(&mut self) -> Change {
        (self.note, self.reason) = (None, None);
        Change::Erased
    }
}

impl Personal for AssetRequest {
    const IMPERSONAL: &'static [&'static str] = &["assetId", "category", "employeeId", "status"];
}

impl Aggregate for AssetRequest {
    const KIND: &'static str = "asset request";
    type Change = Change;

    fn announcement(&self, change: &Change) -> Option<Announcement> {
        let (request_id, employee_id, category) = (self.id.uuid(), self.employee_id.uuid(), self.category.clone());
        match change {
            Change::Requested => announce(AssetRequested { request_id, employee_id, category }),
            Change::Rejected => announce(AssetRejected { request_id, employee_id, category }),
            Change::Fulfilled | Change::Erased => None,
        }
    }

    fn refresh_keys(&mut self) {
        self.search_text = text::searchable([Some(&self.category), self.note.as_ref()]);
    }
}
