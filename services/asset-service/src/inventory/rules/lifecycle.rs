//! An asset's statuses, from purchase to retirement.
//!
//! | Rule | From | To |
//! |---|---|---|
//! | `assign` | Available | Assigned |
//! | `take_back` | Assigned | Available |
//! | `withhold` | Available | Unavailable |
//! | `report` | Available, Assigned, Unavailable | Lost or Damaged |
//! | `restore` | Lost, Damaged, Unavailable, Retired | Available |
//! | `retire` | Any other, but Assigned only if its holder keeps it | Retired |

use api_types::{
    assets::AssetPatch,
    values::{patch, patch_optional},
};
use chrono::NaiveDate;
use contracts::asset::LossCondition;
use serde_json::{Value, json};
use unit_of_work::{Error, Result, Tracked};
use uuid::Uuid;

use crate::{
    holders::model::{EmployeeId, Holder},
    inventory::model::{
        Asset, AssetId,
        AssetStatus::{Assigned, Available, Damaged, Lost, Retired, Unavailable},
    },
};

/// A change that raises no event is stored in the history under its variant's name.
#[derive(Clone, Copy, Debug)]
pub enum AssetChange {
    Registered,
    Updated,
    Assigned {
        employee_id: EmployeeId,
        request_id: Option<Uuid>,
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

    /// On an earlier day than the one on which it is recorded.
    On(NaiveDate),

    /// The holder never had it.
    Mistake,
}

impl Return {
    /// A return on `day`, or today if that is absent or not in the past.
    pub fn on(day: Option<NaiveDate>, today: NaiveDate) -> Self {
        match day {
            Some(day) if day < today => Self::On(day),
            _ => Self::Today,
        }
    }

    pub fn earlier_day(self) -> Option<NaiveDate> {
        match self {
            Self::On(day) => Some(day),
            Self::Today | Self::Mistake => None,
        }
    }

    /// Takes the asset back, and says in its history how. Custodies are read from there.
    pub fn apply_to(self, asset: &mut Tracked<Asset>) -> Result<()> {
        asset.apply(|asset| asset.take_back(self))?;
        match self {
            Self::Today => {}
            Self::On(day) => asset.set_effective_on(day, &[])?,
            Self::Mistake => asset.add_detail("mistake", Value::Null, json!(true)),
        }
        Ok(())
    }
}

impl Asset {
    /// `details` must hold a tag, a name and a category.
    pub fn register(id: AssetId, details: AssetPatch) -> Result<(Self, AssetChange)> {
        let mut asset = Self {
            id,
            ..Self::default()
        };
        asset.edit(details, None)?;
        Ok((asset, AssetChange::Registered))
    }

    /// `answerable` is whoever answers for the asset. Only a change of the due date needs it.
    pub fn edit(
        &mut self,
        details: AssetPatch,
        answerable: Option<&Holder>,
    ) -> Result<AssetChange> {
        self.require_not_voided()?;

        if let Some(due_on) = details.due_on {
            if due_on.is_some() {
                Error::require(self.status, &[Assigned], "set a due date")?;
            }
            if self.status == Assigned
                && let Some(holder) = answerable
            {
                self.agree_due_date(due_on.map(Into::into), holder);
            }
        }

        patch(&mut self.tag, details.tag);
        patch(&mut self.name, details.name);
        patch(&mut self.category, details.category);
        patch_optional(&mut self.serial, details.serial);
        patch_optional(&mut self.purchase_date, details.purchase_date);
        patch_optional(&mut self.location, details.location);
        self.custom_fields.merge(details.custom_fields)?;
        Ok(AssetChange::Updated)
    }

    /// Whoever holds it or has lost it. Their clearance waits for this asset.
    pub fn answerable(&self) -> Option<EmployeeId> {
        self.holder_id.or(self.lost_by_id)
    }

    /// Hands it to someone who has not left. `request_id` is the request that this fulfils.
    pub fn assign(
        &mut self,
        holder: &Holder,
        request_id: Option<Uuid>,
        due_on: Option<NaiveDate>,
    ) -> Result<AssetChange> {
        let change = self.record_custody(holder, request_id, due_on)?;
        holder.require_employed()?;
        Ok(change)
    }

    /// As [`assign`](Self::assign), but also to a leaver: a file or an undone return may show that
    /// they still have it.
    pub fn record_custody(
        &mut self,
        holder: &Holder,
        request_id: Option<Uuid>,
        due_on: Option<NaiveDate>,
    ) -> Result<AssetChange> {
        if self.status == Assigned {
            return Err(Error::conflict(
                "illegal_transition",
                "cannot assign: the status is Assigned, and must be Available; \
                 transfer it, or return it first",
            ));
        }
        Error::require(self.status, &[Available], "assign")?;

        self.status = Assigned;
        self.holder_id = Some(holder.id);
        self.agree_due_date(due_on, holder);
        Ok(AssetChange::Assigned {
            employee_id: holder.id,
            request_id,
        })
    }

    pub fn agree_due_date(&mut self, agreed: Option<NaiveDate>, holder: &Holder) -> AssetChange {
        self.agreed_due_on = agreed;
        self.due_on = holder.due_date(agreed);
        AssetChange::DueDateChanged
    }

    fn take_back(&mut self, how: Return) -> Result<AssetChange> {
        Error::require(self.status, &[Assigned], "return")?;

        self.status = Available;
        let employee_id = self.end_custody().unwrap_or_default();
        Ok(AssetChange::Returned { employee_id, how })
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

    /// Either condition ends its custody, but the holder still answers for a loss.
    pub fn report(&mut self, condition: LossCondition) -> Result<AssetChange> {
        Error::require(self.status, &[Available, Assigned, Unavailable], "report")?;

        let employee_id = self.end_custody();
        match condition {
            LossCondition::Lost => {
                self.status = Lost;
                self.lost_by_id = employee_id;
            }
            LossCondition::Damaged => {
                self.status = Damaged;
                self.lost_by_id = None;
            }
        }
        Ok(AssetChange::Reported {
            condition,
            employee_id,
        })
    }

    pub fn withhold(&mut self) -> Result<AssetChange> {
        Error::require(self.status, &[Available], "withhold")?;
        self.status = Unavailable;
        Ok(AssetChange::Withheld)
    }

    pub fn restore(&mut self) -> Result<AssetChange> {
        self.require_not_voided()?;
        let out_of_use = [Lost, Damaged, Unavailable, Retired];
        Error::require(self.status, &out_of_use, "restore")?;

        self.status = Available;
        self.lost_by_id = None;
        Ok(AssetChange::Restored)
    }

    /// Retires an asset that nobody holds.
    pub fn retire_unheld(&mut self) -> Result<AssetChange> {
        self.retire(false)
    }

    pub fn retire(&mut self, is_kept_by_holder: bool) -> Result<AssetChange> {
        if self.status != Assigned {
            let unheld = [Available, Lost, Damaged, Unavailable];
            Error::require(self.status, &unheld, "retire")?;
        } else if is_kept_by_holder {
            self.end_custody();
        } else {
            return Err(Error::conflict(
                "illegal_transition",
                "cannot retire: the status is Assigned; return it first, or give keptByHolder",
            ));
        }

        self.status = Retired;
        self.lost_by_id = None;
        Ok(AssetChange::Retired)
    }

    /// The asset is retired first, so that a subscriber which does not know `AssetVoided` learns
    /// that it is gone.
    pub fn void(asset: &mut Tracked<Self>) -> Result<()> {
        asset.require_not_voided()?;
        if asset.status == Assigned {
            return Err(Error::conflict(
                "asset_held",
                "cannot void: someone holds the asset; \
                 return it first, with mistake if they never had it",
            ));
        }

        if asset.status != Retired {
            asset.apply(Self::retire_unheld)?;
        }
        asset.apply(|asset| {
            asset.voided = true;
            Ok(AssetChange::Voided)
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

    /// Gives whoever held it.
    fn end_custody(&mut self) -> Option<EmployeeId> {
        self.due_on = None;
        self.agreed_due_on = None;
        self.holder_id.take()
    }
}
