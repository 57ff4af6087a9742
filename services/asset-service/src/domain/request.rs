//! Someone's need for a kind of equipment.

use contracts::asset::{AssetRejected, AssetRequested};
use unit_of_work::{Aggregate, Announcement, Error, Personal, Result, announce, text};

use super::{Asset, AssetId, AssetRequest, Holder, RequestId, following::ENDED};
use crate::db::request::Status::{Fulfilled, Pending, Rejected};

#[derive(Debug)]
pub enum Change {
    Requested,
    Fulfilled,
    Rejected,
    Erased,
}

impl AssetRequest {
    pub fn raise(
        id: RequestId,
        holder: &Holder,
        category: String,
        note: Option<String>,
    ) -> (Self, Change) {
        (
            Self {
                id,
                employee_id: holder.id,
                category,
                note,
                ..Self::default()
            },
            Change::Requested,
        )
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

    /// Takes a rejection or a fulfilment back. `held` is what the person holds now.
    pub fn reopen(&mut self, holder: &Holder, held: &[AssetId]) -> Result<Change> {
        Error::require(self.status, &[Fulfilled, Rejected], "reopen")?;
        holder.require_employed()?;
        if self.asset_id.is_some_and(|id| held.contains(&id)) {
            let message = "they still hold the asset that fulfilled it; if they never got it, return it with mistake";
            return Err(Error::conflict("asset_held", message));
        }
        self.make_pending();
        Ok(Change::Requested)
    }

    /// For the request that a mistaken check-out fulfilled. A leaver's is rejected, as it would
    /// have been when they left.
    pub fn undo_fulfilment(&mut self, holder: &Holder) -> Result<Change> {
        self.make_pending();
        if holder.is_terminated {
            self.reject((!holder.erased).then(|| ENDED.to_owned()))
        } else {
            Ok(Change::Requested)
        }
    }

    fn make_pending(&mut self) {
        self.status = Pending;
        self.asset_id = None;
        self.reason = None;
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
        let request_id = self.id.uuid();
        let employee_id = self.employee_id.uuid();
        let category = self.category.clone();
        match change {
            Change::Requested => announce(AssetRequested {
                request_id,
                employee_id,
                category,
            }),
            Change::Rejected => announce(AssetRejected {
                request_id,
                employee_id,
                category,
            }),
            Change::Fulfilled | Change::Erased => None,
        }
    }

    fn refresh_keys(&mut self) {
        self.search_text = text::searchable([Some(&self.category), self.note.as_ref()]);
    }
}
