//! A piece of equipment, from purchase to retirement.

use chrono::NaiveDate;
use contracts::asset::{AssetAssigned, AssetLostOrDamaged, AssetRestored, AssetRetired, AssetReturned, LossCondition};
use garde::Validate;
use serde::Deserialize;
use unit_of_work::{
    Aggregate, Announcement, Error, Result, announce, text,
    values::{Day, Name, patch, patch_optional, present},
};
use utoipa::ToSchema;

use super::{Asset, AssetId, EmployeeId, Holder, RequestId};
use crate::db::asset::Status::{Assigned, Available, Damaged, Lost, Retired};

#[derive(Clone, Copy, Debug)]
pub enum Change {
    Registered,
    Updated,
    Assigned { employee_id: EmployeeId, request_id: Option<RequestId> },
    DueDateChanged,
    Returned { employee_id: EmployeeId },
    Reported { condition: LossCondition, employee_id: Option<EmployeeId> },
    Restored,
    Retired,
}

/// The fields to change. `null` clears one.
#[derive(Clone, Deserialize, Validate, ToSchema)]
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
}

impl Asset {
    /// `details` must hold a tag, a name and a category.
    pub fn register(id: AssetId, details: AssetPatch) -> (Self, Change) {
        let mut asset = Self { id, ..Self::default() };
        asset.edit(details);
        (asset, Change::Registered)
    }

    pub fn edit(&mut self, details: AssetPatch) -> Change {
        patch(&mut self.tag, details.tag);
        patch(&mut self.name, details.name);
        patch(&mut self.category, details.category);
        patch_optional(&mut self.serial, details.serial);
        patch_optional(&mut self.purchase_date, details.purchase_date);
        Change::Updated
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
        Error::require(self.status, &[Available], "assign")?;
        holder.require_employed()?;
        (self.status, self.holder_id) = (Assigned, Some(holder.id));
        self.agree_due_date(due_on, holder);
        Ok(Change::Assigned { employee_id: holder.id, request_id })
    }

    /// The agreed day is kept apart, so that it comes back when a termination is taken back.
    pub fn agree_due_date(&mut self, agreed: Option<NaiveDate>, holder: &Holder) -> Change {
        self.agreed_due_on = agreed;
        self.due_on = agreed.into_iter().chain(holder.last_day).min();
        Change::DueDateChanged
    }

    pub fn take_back(&mut self) -> Result<Change> {
        Error::require(self.status, &[Assigned], "return")?;
        self.status = Available;
        Ok(Change::Returned { employee_id: self.end_custody().unwrap_or_default() })
    }

    pub fn report(&mut self, condition: LossCondition) -> Result<Change> {
        Error::require(self.status, &[Available, Assigned], "report")?;
        let employee_id = self.end_custody();
        (self.status, self.lost_by_id) =
            if condition == LossCondition::Lost { (Lost, employee_id) } else { (Damaged, None) };
        Ok(Change::Reported { condition, employee_id })
    }

    pub fn restore(&mut self) -> Result<Change> {
        Error::require(self.status, &[Lost, Damaged], "restore")?;
        (self.status, self.lost_by_id) = (Available, None);
        Ok(Change::Restored)
    }

    pub fn retire(&mut self) -> Result<Change> {
        Error::require(self.status, &[Available, Lost, Damaged], "retire")?;
        (self.status, self.lost_by_id) = (Retired, None);
        Ok(Change::Retired)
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
        let (asset_id, tag, category) = (self.id.uuid(), self.tag.clone(), self.category.clone());
        match *change {
            Change::Assigned { employee_id, request_id } => {
                let (employee_id, request_id) = (employee_id.uuid(), request_id.map(RequestId::uuid));
                announce(AssetAssigned { asset_id, tag, category, employee_id, request_id, due_on: self.due_on })
            }
            Change::Returned { employee_id } => {
                announce(AssetReturned { asset_id, tag, category, employee_id: employee_id.uuid() })
            }
            Change::Reported { condition, employee_id } => {
                let employee_id = employee_id.map(EmployeeId::uuid);
                announce(AssetLostOrDamaged { asset_id, tag, category, condition, employee_id })
            }
            Change::Restored => announce(AssetRestored { asset_id, tag, category }),
            Change::Retired => announce(AssetRetired { asset_id, tag, category }),
            Change::Registered | Change::Updated | Change::DueDateChanged => None,
        }
    }

    fn refresh_keys(&mut self) {
        (self.tag_key, self.category_key) = (text::key(&self.tag), text::key(&self.category));
        self.search_text =
            text::searchable([Some(&self.tag), Some(&self.name), Some(&self.category), self.serial.as_ref()]);
    }
}
