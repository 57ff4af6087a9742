//! What a new state of an employee means for their equipment.
//!
//! Every employee event carries the employee's whole state. The effects follow from comparing the
//! newest state with the holder, never from the event's type. So events may come twice, late or in
//! any order.
//!
//! It takes two steps. [`Holder::follow_employee`] updates the holder and gives the [`Effects`].
//! Only if there are any does the caller lock the person's assets and requests, and call
//! [`Effects::apply`].

use std::collections::BTreeMap;

use contracts::employee::EmployeeState;
use unit_of_work::{Result, Tracked, text};
use uuid::Uuid;

use crate::{
    holders::{
        model::{EmployeeId, Holder},
        rules::HolderChange,
    },
    inventory::model::Asset,
    requests::{
        model::{AssetRequest, RequestId},
        rules::EMPLOYMENT_ENDED,
    },
};

/// The note on each request of a starter kit.
const KIT_NOTE: &str = "Starter kit";

/// Which part of the starter kit is to be requested.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum KitOrder {
    #[default]
    Nothing,

    Whole,

    /// What was rejected only because the employment had ended.
    Cancelled,
}

/// What must change in a person's assets and requests. The default is nothing.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Effects {
    moves_due_dates: bool,
    rejects_requests: bool,
    pub kit: KitOrder,
}

impl Holder {
    /// Makes the holder of an employee who had none.
    pub fn first_heard(state: &EmployeeState, version: i64) -> Result<(Tracked<Self>, Effects)> {
        let mut holder = Self {
            id: EmployeeId::from_uuid(state.employee_id),
            ..Self::default()
        };
        let change = holder.follow(state, version);

        let mut effects = Effects::default();
        if holder.kit_employment > 0 {
            effects.kit = KitOrder::Whole;
        }
        if state.erased {
            // The holder is only a tombstone, so no clearance is announced for it.
            holder.recover();
        }
        Ok((Tracked::create((holder, change))?, effects))
    }

    /// Follows a state, or gives `None` if it is stale. Unless it gives `None`, the caller must
    /// also settle the holder's clearance.
    ///
    /// A republished state comes from an employee service that may have forgotten a clearance, so
    /// the clearance is reopened, to be announced again.
    pub fn follow_employee(
        holder: &mut Tracked<Self>,
        state: &EmployeeState,
        version: i64,
        is_republished: bool,
    ) -> Result<Option<Effects>> {
        let before = Self::clone(holder);
        if before.erased && !state.erased {
            return Ok(None);
        }

        // An erasure counts at once, whichever event brings it.
        let is_stale = before.employee_version >= version && before.erased == state.erased;
        if is_stale {
            let asks_for_clearance =
                before.employee_version > version && is_republished && !before.is_voided();
            if !asks_for_clearance {
                return Ok(None);
            }
            holder.apply(|holder| {
                holder.reopen_clearance();
                Ok(HolderChange::EmployeeChanged)
            })?;
            return Ok(Some(Effects::default()));
        }

        // Erasing a voided person gives them a record again, which must be told whether they owe
        // anything.
        let is_erased_after_voiding = before.is_voided() && state.erased;
        let asks_for_clearance = (is_republished && !state.is_voided()) || is_erased_after_voiding;
        holder.apply(|holder| {
            let change = holder.follow(state, version);
            if asks_for_clearance {
                holder.reopen_clearance();
            }
            Ok(change)
        })?;
        Ok(Some(Effects::between(&before, holder, state)))
    }
}

impl Effects {
    fn between(before: &Holder, after: &Holder, state: &EmployeeState) -> Self {
        let kit = if after.kit_employment > before.kit_employment {
            KitOrder::Whole
        } else if state.kit_due && after.is_revived_from(before) {
            KitOrder::Cancelled
        } else {
            KitOrder::Nothing
        };

        // Another employment shows that the one before it ended, even if that event never came.
        let has_ended = after.is_terminated || after.employment != before.employment;
        Self {
            moves_due_dates: before.last_day != after.last_day,
            rejects_requests: !before.is_terminated && has_ended,
            kit,
        }
    }

    /// Takes what the person holds and all their requests, oldest first, and adds any new requests
    /// to those. The new ids are derived from `cause`, the event's id.
    pub fn apply(
        self,
        holder: &Holder,
        held: &mut [Tracked<Asset>],
        requests: &mut Vec<Tracked<AssetRequest>>,
        whole_kit: Vec<String>,
        cause: Uuid,
    ) -> Result<()> {
        for asset in held.iter_mut() {
            asset.apply(|asset| Ok(asset.agree_due_date(asset.agreed_due_on, holder)))?;
        }

        if self.rejects_requests {
            for request in requests.iter_mut().filter(|request| request.is_pending()) {
                request.apply(|request| request.reject(Some(EMPLOYMENT_ENDED.to_owned())))?;
            }
        }

        let categories = match self.kit {
            KitOrder::Nothing => Vec::new(),
            KitOrder::Whole => whole_kit,
            KitOrder::Cancelled => cancelled_kit(requests),
        };
        for category in categories {
            let key = text::key(&category);
            let is_requested = requests
                .iter()
                .any(|request| request.is_pending() && text::key(&request.category) == key);
            let is_held = held.iter().any(|asset| asset.category_key == key);
            if is_requested || is_held {
                continue;
            }

            let id = RequestId::derived(cause, &key);
            let request = AssetRequest::raise(id, holder, category, Some(KIT_NOTE.to_owned()));
            requests.push(Tracked::create(request)?);
        }
        Ok(())
    }
}

/// The categories whose last request was the kit's, and was rejected only because the employment
/// had ended.
fn cancelled_kit(requests: &[Tracked<AssetRequest>]) -> Vec<String> {
    let mut last_by_category = BTreeMap::new();
    for request in requests {
        last_by_category.insert(text::key(&request.category), request);
    }

    last_by_category
        .into_values()
        .filter(|request| request.note.as_deref() == Some(KIT_NOTE))
        .filter(|request| request.reason.as_deref() == Some(EMPLOYMENT_ENDED))
        .map(|request| request.category.clone())
        .collect()
}
