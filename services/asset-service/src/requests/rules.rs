//! A request is Pending until an asset fulfils it or someone rejects it. Either can be taken back.

use contracts::asset::{AssetRejected, AssetRequested};
use unit_of_work::{
    Aggregate, Announcement, Cleanable, Error, Personal, Result, announce,
    stored_text::clean_required, text,
};

use super::model::{
    AssetRequest, RequestId,
    RequestStatus::{Fulfilled, Pending, Rejected},
};
use crate::{
    holders::model::Holder,
    inventory::model::{Asset, AssetId},
};

/// The reason that is stored when a leaver's pending request is rejected.
pub const EMPLOYMENT_ENDED: &str = "The employment ended.";

/// A change that raises no event is stored in the history under its variant's name.
#[derive(Debug)]
pub enum RequestChange {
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
    ) -> (Self, RequestChange) {
        let request = Self {
            id,
            employee_id: holder.id,
            category,
            note,
            ..Self::default()
        };
        (request, RequestChange::Requested)
    }

    pub fn is_pending(&self) -> bool {
        self.status == Pending
    }

    pub fn is_for(&self, asset: &Asset) -> bool {
        text::key(&self.category) == text::key(&asset.category)
    }

    pub fn fulfil(&mut self, asset_id: AssetId) -> Result<RequestChange> {
        Error::require(self.status, &[Pending], "fulfil the request")?;
        self.status = Fulfilled;
        self.asset_id = Some(asset_id);
        Ok(RequestChange::Fulfilled)
    }

    pub fn reject(&mut self, reason: Option<String>) -> Result<RequestChange> {
        Error::require(self.status, &[Pending], "reject")?;
        self.status = Rejected;
        self.reason = reason;
        Ok(RequestChange::Rejected)
    }

    /// Takes a rejection or a fulfilment back. `held` is what the person holds.
    pub fn reopen(&mut self, holder: &Holder, held: &[AssetId]) -> Result<RequestChange> {
        Error::require(self.status, &[Fulfilled, Rejected], "reopen")?;
        holder.require_employed()?;
        if self.asset_id.is_some_and(|id| held.contains(&id)) {
            return Err(Error::conflict(
                "asset_held",
                "they still hold the asset that fulfilled it; \
                 if they never got it, return it with mistake",
            ));
        }

        self.make_pending();
        Ok(RequestChange::Requested)
    }

    /// For the request that a mistaken check-out fulfilled. A leaver's is rejected, as it would
    /// have been when they left.
    pub fn undo_fulfilment(&mut self, holder: &Holder) -> Result<RequestChange> {
        self.make_pending();
        if !holder.is_terminated {
            return Ok(RequestChange::Requested);
        }

        let reason = (!holder.erased).then(|| EMPLOYMENT_ENDED.to_owned());
        self.reject(reason)
    }

    fn make_pending(&mut self) {
        self.status = Pending;
        self.asset_id = None;
        self.reason = None;
    }

    pub fn erase(&mut self) -> RequestChange {
        self.note = None;
        self.reason = None;
        RequestChange::Erased
    }
}

impl Aggregate for AssetRequest {
    const KIND: &'static str = "asset request";
    type Change = RequestChange;

    fn announcement(&self, change: &RequestChange) -> Option<Announcement> {
        let request_id = self.id.uuid();
        let employee_id = self.employee_id.uuid();
        let category = self.category.clone();
        match change {
            RequestChange::Requested => announce(AssetRequested {
                request_id,
                employee_id,
                category,
            }),
            RequestChange::Rejected => announce(AssetRejected {
                request_id,
                employee_id,
                category,
            }),
            RequestChange::Fulfilled | RequestChange::Erased => None,
        }
    }

    fn refresh_keys(&mut self) {
        self.search_text = text::searchable([Some(&self.category), self.note.as_ref()]);
    }
}

impl Personal for AssetRequest {
    const IMPERSONAL: &'static [&'static str] = &["assetId", "category", "employeeId", "status"];
}

impl Cleanable for AssetRequest {
    fn clean_texts(&mut self) {
        clean_required(&mut self.category);
    }
}
