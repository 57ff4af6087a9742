//! A piece of equipment, from purchase to retirement.

use chrono::NaiveDate;
use contracts::asset::{
    AssetAssigned, AssetLostOrDamaged, AssetRestored, AssetRetired, AssetReturned, AssetVoided,
    AssetWithheld, LossCondition,
};
use garde::Validate;
use serde::Deserialize;
use unit_of_work::{
    Aggregate, Announcement, CustomFieldsPatch, Error, Result, Tracked, announce, text,
    values::{Day, Name, patch, patch_optional, present},
};
use utoipa::ToSchema;

use super::{Asset, AssetId, EmployeeId, Holder, RequestId};
use crate::db::asset::Status::{Assigned, Available, Damaged, Lost, Retired, Unavailable};

#[derive(Clone, Copy, Debug)]
pub enum Change {
    Registered,
    Updated,
    Assigned {
        employee_id: EmployeeId,
        request_id: Option<RequestId>,
    },
    DueDateChanged,
    Returned {
        employee_id: EmployeeId,
        how: Return,
    },
    CustodyCorrected,
    Reported {
        condition: LossCondition,
        employee_id: Option<EmployeeId>,
    },
    Withheld,
    Restored,
    Retired,
    Voided,
}

/// How a custody ended with the asset back in stock.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Return {
    Today,
    /// On an earlier day, which is recorded only now.
    On(NaiveDate),
    /// The holder never had it.
    Mistake,
}

/// The fields to change. `null` clears one.
#[derive(Clone, Default, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"serial": "C02XK1"}))]
pub struct AssetPatch {
    #[serde(default, deserialize_with = "present")]
    #[garde(dive)]
    #[schema(nullable = false)]
    pub tag: Option<Name>,
    #[serde(default, deserialize_with = "present")]
    #[garde(dive)]
    #[schema(nullable = false)]
    pub name: Option<Name>,
    #[serde(default, deserialize_with = "present")]
    #[garde(dive)]
    #[schema(nullable = false)]
    pub category: Option<Name>,
    #[serde(default, deserialize_with = "present")]
    #[garde(dive)]
    pub serial: Option<Option<Name>>,
    #[serde(default, deserialize_with = "present")]
    pub purchase_date: Option<Option<Day>>,
    #[serde(default, deserialize_with = "present")]
    #[garde(dive)]
    pub location: Option<Option<Name>>,
    /// The day agreed with its holder. Their last day counts instead, if that is earlier.
    #[serde(default, deserialize_with = "present")]
    pub due_on: Option<Option<Day>>,
    #[serde(default, deserialize_with = "present")]
    #[garde(dive)]
    pub custom_fields: Option<Option<CustomFieldsPatch>>,
}

impl Asset {
    /// `details` must hold a tag, a name and a category.
    pub fn register(id: AssetId, details: AssetPatch) -> Result<(Self, Change)> {
        let mut asset = Self {
            id,
            ..Self::default()
        };
        asset
            .edit(details, None)
            .map(|_| (asset, Change::Registered))
    }

    /// A due date needs whoever answers for the asset.
    pub fn edit(&mut self, details: AssetPatch, answerable: Option<&Holder>) -> Result<Change> {
        self.require_not_voided()?;
        if details.due_on.flatten().is_some() {
            Error::require(self.status, &[Assigned], "set a due date")?;
        }
        if let Some((due_on, holder)) = details
            .due_on
            .zip(answerable)
            .filter(|_| self.status == Assigned)
        {
            self.agree_due_date(due_on.map(Into::into), holder);
        }
        patch(&mut self.tag, details.tag);
        patch(&mut self.name, details.name);
        patch(&mut self.category, details.category);
        patch_optional(&mut self.serial, details.serial);
        patch_optional(&mut self.purchase_date, details.purchase_date);
        patch_optional(&mut self.location, details.location);
        self.custom_fields
            .merge(details.custom_fields)
            .map(|()| Change::Updated)
    }

    /// Whose clearance waits for this asset.
    pub fn answerable(&self) -> Option<EmployeeId> {
        self.holder_id.or(self.lost_by_id)
    }

    pub fn assign(
        &mut self,
        holder: &Holder,
        request_id: Option<RequestId>,
        due_on: Option<NaiveDate>,
    ) -> Result<Change> {
        let change = self.record_custody(holder, request_id, due_on)?;
        holder.require_employed().map(|()| change)
    }

    /// As [`assign`](Self::assign), for a file, which may know that a leaver still has it.
    pub fn record_custody(
        &mut self,
        holder: &Holder,
        request_id: Option<RequestId>,
        due_on: Option<NaiveDate>,
    ) -> Result<Change> {
        if self.status == Assigned {
            let message = "cannot assign: the status is Assigned, and must be Available; transfer it, or return it first";
            return Err(Error::conflict("illegal_transition", message));
        }
        Error::require(self.status, &[Available], "assign")?;
        (self.status, self.holder_id) = (Assigned, Some(holder.id));
        self.agree_due_date(due_on, holder);
        Ok(Change::Assigned {
            employee_id: holder.id,
            request_id,
        })
    }

    /// The agreed day is kept apart, so that it comes back when a termination is taken back.
    pub fn agree_due_date(&mut self, agreed: Option<NaiveDate>, holder: &Holder) -> Change {
        self.agreed_due_on = agreed;
        self.due_on = agreed.into_iter().chain(holder.last_day).min();
        Change::DueDateChanged
    }

    pub fn take_back(&mut self, how: Return) -> Result<Change> {
        Error::require(self.status, &[Assigned], "return")?;
        self.status = Available;
        Ok(Change::Returned {
            employee_id: self.end_custody().unwrap_or_default(),
            how,
        })
    }

    pub fn require_transferable_to(&self, recipient: EmployeeId) -> Result<()> {
        Error::require(self.status, &[Assigned], "transfer")?;
        if self.holder_id == Some(recipient) {
            return Err(Error::conflict(
                "already_held",
                "that employee holds it already; a PATCH moves its due date",
            ));
        }
        Ok(())
    }

    pub fn report(&mut self, condition: LossCondition) -> Result<Change> {
        Error::require(self.status, &[Available, Assigned, Unavailable], "report")?;
        let employee_id = self.end_custody();
        (self.status, self.lost_by_id) = if condition == LossCondition::Lost {
            (Lost, employee_id)
        } else {
            (Damaged, None)
        };
        Ok(Change::Reported {
            condition,
            employee_id,
        })
    }

    pub fn withhold(&mut self) -> Result<Change> {
        Error::require(self.status, &[Available], "withhold")?;
        self.status = Unavailable;
        Ok(Change::Withheld)
    }

    pub fn restore(&mut self) -> Result<Change> {
        self.require_not_voided()?;
        Error::require(
            self.status,
            &[Lost, Damaged, Unavailable, Retired],
            "restore",
        )?;
        (self.status, self.lost_by_id) = (Available, None);
        Ok(Change::Restored)
    }

    pub fn retire(&mut self, is_kept_by_holder: bool) -> Result<Change> {
        match (self.status, is_kept_by_holder) {
            (Assigned, true) => self.end_custody(),
            (Assigned, false) => {
                let message =
                    "cannot retire: the status is Assigned; return it first, or give keptByHolder";
                return Err(Error::conflict("illegal_transition", message));
            }
            _ => Error::require(
                self.status,
                &[Available, Lost, Damaged, Unavailable],
                "retire",
            )
            .map(|()| None)?,
        };
        (self.status, self.lost_by_id) = (Retired, None);
        Ok(Change::Retired)
    }

    /// It is retired first, so that a subscriber which does not know `AssetVoided` learns that it
    /// is gone.
    pub fn void(asset: &mut Tracked<Self>) -> Result<()> {
        asset.require_not_voided()?;
        if asset.status == Assigned {
            let message = "cannot void: someone holds the asset; return it first, with mistake if they never had it";
            return Err(Error::conflict("asset_held", message));
        }
        if asset.status != Retired {
            asset.apply(|asset| asset.retire(false))?;
        }
        asset.apply(|asset| {
            asset.voided = true;
            Ok(Change::Voided)
        })?;
        Ok(())
    }

    pub fn require_not_voided(&self) -> Result<()> {
        if self.voided {
            return Err(Error::conflict(
                "voided",
                "the asset was voided, and cannot be changed; register a new one",
            ));
        }
        Ok(())
    }

    fn end_custody(&mut self) -> Option<EmployeeId> {
        (self.due_on, self.agreed_due_on) = (None, None);
        self.holder_id.take()
    }
}

impl Aggregate for Asset {
    const KIND: &'static str = "asset";
    type Change = Change;

    fn announcement(&self, change: &Change) -> Option<Announcement> {
        let asset_id = self.id.uuid();
        let tag = self.tag.clone();
        let category = self.category.clone();
        match *change {
            Change::Assigned {
                employee_id,
                request_id,
            } => {
                let employee_id = employee_id.uuid();
                let request_id = request_id.map(RequestId::uuid);
                announce(AssetAssigned {
                    asset_id,
                    tag,
                    category,
                    employee_id,
                    request_id,
                    due_on: self.due_on,
                })
            }
            Change::Returned { employee_id, how } => announce(AssetReturned {
                asset_id,
                tag,
                category,
                employee_id: employee_id.uuid(),
                returned_on: if let Return::On(day) = how {
                    Some(day)
                } else {
                    None
                },
                mistake: how == Return::Mistake,
            }),
            Change::Reported {
                condition,
                employee_id,
            } => {
                let employee_id = employee_id.map(EmployeeId::uuid);
                announce(AssetLostOrDamaged {
                    asset_id,
                    tag,
                    category,
                    condition,
                    employee_id,
                })
            }
            Change::Withheld => announce(AssetWithheld {
                asset_id,
                tag,
                category,
            }),
            Change::Restored => announce(AssetRestored {
                asset_id,
                tag,
                category,
            }),
            Change::Retired => announce(AssetRetired {
                asset_id,
                tag,
                category,
            }),
            Change::Voided => announce(AssetVoided {
                asset_id,
                tag,
                category,
            }),
            Change::Registered
            | Change::Updated
            | Change::DueDateChanged
            | Change::CustodyCorrected => None,
        }
    }

    fn refresh_keys(&mut self) {
        text::refresh_unique_key(&mut self.tag_key, &self.tag);
        // A voided asset's tag is free for another.
        if self.voided {
            self.tag_key = self.id.uuid().to_string();
        }
        self.category_key = text::key(&self.category);
        self.search_text = text::searchable([
            Some(&self.tag),
            Some(&self.name),
            Some(&self.category),
            self.serial.as_ref(),
            self.location.as_ref(),
        ]);
    }
}
