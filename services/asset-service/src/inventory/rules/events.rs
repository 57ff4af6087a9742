//! The events that an asset's changes raise, and the keys by which it is found.

use contracts::asset::{
    AssetAssigned, AssetLostOrDamaged, AssetRestored, AssetRetired, AssetReturned, AssetVoided,
    AssetWithheld,
};
use unit_of_work::{
    Aggregate, Announcement, Cleanable, announce,
    stored_text::{clean_custom_names, clean_optional, clean_required},
    text,
};

use super::lifecycle::{AssetChange, Return};
use crate::{holders::model::EmployeeId, inventory::model::Asset};

impl Aggregate for Asset {
    const KIND: &'static str = "asset";
    type Change = AssetChange;

    fn announcement(&self, change: &AssetChange) -> Option<Announcement> {
        let asset_id = self.id.uuid();
        let tag = self.tag.clone();
        let category = self.category.clone();
        match *change {
            AssetChange::Assigned {
                employee_id,
                request_id,
            } => announce(AssetAssigned {
                asset_id,
                tag,
                category,
                employee_id: employee_id.uuid(),
                request_id,
                due_on: self.due_on,
            }),
            AssetChange::Returned { employee_id, how } => announce(AssetReturned {
                asset_id,
                tag,
                category,
                employee_id: employee_id.uuid(),
                returned_on: how.earlier_day(),
                mistake: how == Return::Mistake,
            }),
            AssetChange::Reported {
                condition,
                employee_id,
            } => announce(AssetLostOrDamaged {
                asset_id,
                tag,
                category,
                condition,
                employee_id: employee_id.map(EmployeeId::uuid),
            }),
            AssetChange::Withheld => announce(AssetWithheld {
                asset_id,
                tag,
                category,
            }),
            AssetChange::Restored => announce(AssetRestored {
                asset_id,
                tag,
                category,
            }),
            AssetChange::Retired => announce(AssetRetired {
                asset_id,
                tag,
                category,
            }),
            AssetChange::Voided => announce(AssetVoided {
                asset_id,
                tag,
                category,
            }),
            AssetChange::Registered
            | AssetChange::Updated
            | AssetChange::DueDateChanged
            | AssetChange::CustodyCorrected => None,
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

impl Cleanable for Asset {
    const UNIQUE_KEYS: &[&str] = &["tag_key"];
    const HAS_ENDED: &str = "status = 'Retired'";

    fn clean_texts(&mut self) {
        clean_required(&mut self.tag);
        clean_required(&mut self.name);
        clean_required(&mut self.category);
        clean_optional(&mut self.serial);
        clean_optional(&mut self.location);
        clean_custom_names(&mut self.custom_fields);
    }
}
