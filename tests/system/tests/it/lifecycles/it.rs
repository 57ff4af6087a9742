//! The asset service, with a few laptops.

use std::collections::BTreeMap;

use asset_service::domain::*;
use contracts::{asset::LossCondition, employee::EmployeeState};
use serde_json::{from_value, json};
use shared_kernel::Envelope;
use unit_of_work::{Result, Tracked};
use uuid::Uuid;

use super::Chance;

pub struct Account {
    pub holder: Tracked<Holder>,
    pub requests: Vec<Tracked<AssetRequest>>,
    pub was_ever_equipped: bool,
}

pub struct It {
    pub accounts: BTreeMap<Uuid, Account>,
    pub assets: Vec<Tracked<Asset>>,
}

impl It {
    pub fn new() -> Self {
        let details =
            || from_value(json!({"tag": "T", "name": "Thing", "category": "Laptop"})).unwrap();
        let laptop = |_| {
            Asset::register(AssetId::fresh(), details())
                .and_then(Tracked::create)
                .unwrap()
        };
        Self {
            accounts: BTreeMap::new(),
            assets: (0..3).map(laptop).collect(),
        }
    }

    pub fn owes(&self, id: Uuid) -> bool {
        self.assets
            .iter()
            .any(|asset| asset.answerable() == Some(EmployeeId::from_uuid(id)))
    }

    /// A request or a file's row, which the rules may refuse.
    pub fn act(&mut self, chance: &mut Chance) {
        let asset = &mut self.assets[chance.rng.usize(..3)];
        let _refusal = match (chance.rng.u8(..16), self.accounts.get_mut(&chance.person())) {
            (0..=6, Some(account)) => account.take(asset, chance),
            (7, _) => asset
                .apply(|asset| asset.report(LossCondition::Lost))
                .map(drop),
            (8..=9, _) => asset.apply(Asset::restore).map(drop),
            (10, _) if chance.one_in(3) => asset.apply(|asset| asset.retire(true)).map(drop),
            (10, _) => asset.apply(Asset::withhold).map(drop),
            _ => Return::Today.apply_to(asset),
        };
        self.settle();
    }

    pub fn hear(&mut self, state: &EmployeeState, event: &Envelope) {
        let id = state.employee_id;
        let version = event.aggregate_version;
        let effects = match self.accounts.get_mut(&id) {
            Some(account) => Holder::hear(&mut account.holder, state, version, false).unwrap(),
            None => {
                let (holder, effects) = Holder::first_heard(state, version).unwrap();
                self.accounts.insert(
                    id,
                    Account {
                        holder,
                        requests: Vec::new(),
                        was_ever_equipped: false,
                    },
                );
                Some(effects)
            }
        };
        let Some(effects) = effects.filter(|effects| *effects != Effects::default()) else {
            return self.settle();
        };
        let Account {
            holder, requests, ..
        } = self.accounts.get_mut(&id).unwrap();
        self.assets
            .sort_by_key(|asset| asset.holder_id != Some(holder.id));
        let held = self
            .assets
            .partition_point(|asset| asset.holder_id == Some(holder.id));
        effects
            .apply(
                holder,
                &mut self.assets[..held],
                requests,
                vec!["Laptop".into()],
                event.event_id,
            )
            .unwrap();
        self.settle();
    }

    fn settle(&mut self) {
        for id in Vec::from_iter(self.accounts.keys().copied()) {
            if self.accounts[&id].holder.awaits_recovery() && !self.owes(id) {
                self.accounts
                    .get_mut(&id)
                    .unwrap()
                    .holder
                    .apply(|holder| Ok(holder.recover()))
                    .unwrap();
            }
        }
    }

    pub fn events(&mut self) -> Vec<Envelope> {
        let of_holders = self
            .accounts
            .values_mut()
            .flat_map(|account| account.holder.take_events());
        self.assets
            .iter_mut()
            .flat_map(Tracked::take_events)
            .chain(of_holders)
            .collect()
    }
}

impl Account {
    fn take(&mut self, asset: &mut Tracked<Asset>, chance: &mut Chance) -> Result<()> {
        let due_on = chance.maybe_day();
        let is_by_file = chance.one_in(3);
        if is_by_file {
            asset.apply(|asset| asset.record_custody(&self.holder, None, due_on))?;
            self.holder.apply(|holder| Ok(holder.owe_again()))?;
        } else {
            asset.apply(|asset| asset.assign(&self.holder, None, due_on))?;
            assert!(!self.holder.is_terminated, "a leaver was handed equipment");
        }
        self.was_ever_equipped = true;
        match self
            .requests
            .iter_mut()
            .find(|request| request.status == RequestStatus::Pending)
        {
            Some(request) => request.apply(|request| request.fulfil(asset.id)).map(drop),
            None => Ok(()),
        }
    }
}
