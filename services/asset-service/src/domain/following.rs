//! What a new state of an employee means for their equipment. Every effect follows from the newest
//! state, not from the event's type, so events may come twice, late or in any order.

use std::collections::BTreeMap;

use contracts::employee::EmployeeState;
use unit_of_work::{Result, Tracked, text};
use uuid::Uuid;

use super::{Asset, AssetRequest, Holder, HolderChange, RequestId, RequestStatus};

const KIT: &str = "Starter kit";
pub(super) const ENDED: &str = "The employment ended.";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Kit {
    #[default]
    Nothing,
    Whole,
    /// What was rejected only because the employment had ended.
    Cancelled,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Effects {
    moves_due_dates: bool,
    rejects_requests: bool,
    pub kit: Kit,
}

impl Holder {
    pub fn first_heard(state: &EmployeeState, version: i64) -> Result<(Tracked<Self>, Effects)> {
        let mut holder = Self {
            id: super::EmployeeId::from_uuid(state.employee_id),
            ..Self::default()
        };
        let change = holder.follow(state, version);
        let kit = if holder.kit_employment > 0 {
            Kit::Whole
        } else {
            Kit::Nothing
        };
        if state.erased {
            // A tombstone, of which there is nothing to say.
            holder.recover();
        }
        Ok((
            Tracked::create((holder, change))?,
            Effects {
                kit,
                ..Effects::default()
            },
        ))
    }

    /// Gives nothing for a state that is stale. Otherwise the caller must also see whether they are
    /// now cleared.
    pub fn hear(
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
        if before.employee_version >= version && before.erased == state.erased {
            // Its state is stale, but the question whether they owe anything still stands.
            let is_asked_again =
                before.employee_version > version && is_republished && !before.is_voided();
            if is_asked_again {
                holder.apply(|holder| {
                    holder.reopen_clearance();
                    Ok(HolderChange::EmployeeChanged)
                })?;
            }
            return Ok(is_asked_again.then(Effects::default));
        }
        holder.apply(|holder| {
            let change = holder.follow(state, version);
            // Erasing a voided person gives them a record again, which must be told whether they
            // owe anything.
            if (is_republished && !state.is_voided()) || (before.is_voided() && state.erased) {
                holder.reopen_clearance();
            }
            Ok(change)
        })?;
        let kit = match () {
            () if holder.kit_employment > before.kit_employment => Kit::Whole,
            () if state.kit_due && holder.is_revived_from(&before) => Kit::Cancelled,
            () => Kit::Nothing,
        };
        Ok(Some(Effects {
            moves_due_dates: before.last_day != holder.last_day,
            // A later employment shows that the one before it ended, even if that news never came.
            rejects_requests: !before.is_terminated
                && (holder.is_terminated || holder.employment != before.employment),
            kit,
        }))
    }
}

impl Effects {
    /// Takes what the person holds and all their requests, oldest first. New requests are added to
    /// those.
    pub fn apply(
        self,
        holder: &Holder,
        held: &mut [Tracked<Asset>],
        requests: &mut Vec<Tracked<AssetRequest>>,
        whole_kit: Vec<String>,
        cause: Uuid,
    ) -> Result<()> {
        let is_pending = |request: &AssetRequest| request.status == RequestStatus::Pending;
        for asset in held.iter_mut() {
            asset.apply(|asset| Ok(asset.agree_due_date(asset.agreed_due_on, holder)))?;
        }
        for request in requests
            .iter_mut()
            .filter(|request| self.rejects_requests && is_pending(request))
        {
            request.apply(|request| request.reject(Some(ENDED.to_owned())))?;
        }
        let categories = match self.kit {
            Kit::Nothing => Vec::new(),
            Kit::Whole => whole_kit,
            Kit::Cancelled => cancelled_kit(requests),
        };
        for category in categories {
            let key = text::key(&category);
            let is_asked_for = requests
                .iter()
                .any(|request| is_pending(request) && text::key(&request.category) == key);
            if !is_asked_for && !held.iter().any(|asset| asset.category_key == key) {
                let request = AssetRequest::raise(
                    RequestId::derived(cause, &key),
                    holder,
                    category,
                    Some(KIT.to_owned()),
                );
                requests.push(Tracked::create(request)?);
            }
        }
        Ok(())
    }
}

/// The categories whose last request was the kit's, and was rejected only because the employment
/// had ended.
fn cancelled_kit(requests: &[Tracked<AssetRequest>]) -> Vec<String> {
    let last: BTreeMap<_, _> = requests
        .iter()
        .map(|request| (text::key(&request.category), &**request))
        .collect();
    let is_cancelled = |request: &&AssetRequest| {
        request.note.as_deref() == Some(KIT) && request.reason.as_deref() == Some(ENDED)
    };
    last.into_values()
        .filter(is_cancelled)
        .map(|request| request.category.clone())
        .collect()
}
