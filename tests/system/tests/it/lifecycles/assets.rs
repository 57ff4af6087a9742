//! A stand-in for the asset service, which calls its rules on three laptops.

use std::collections::BTreeMap;

use asset_service::domain::*;
use contracts::{asset::LossCondition, employee::EmployeeState};
use serde_json::{from_value, json};
use shared_kernel::Envelope;
use unit_of_work::{Result, Tracked};
use uuid::Uuid;

use super::generator::Generator;

/// All that is stored about one employee.
pub struct Account {
    pub holder: Tracked<Holder>,
    pub requests: Vec<Tracked<AssetRequest>>,
    pub was_ever_equipped: bool,
}

pub struct AssetModel {
    pub accounts: BTreeMap<Uuid, Account>,
    pub assets: Vec<Tracked<Asset>>,
}

impl AssetModel {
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
    pub fn act(&mut self, generator: &mut Generator) {
        let asset = &mut self.assets[generator.rng.usize(..3)];
        let choice = generator.rng.u8(..16);
        let account = self.accounts.get_mut(&generator.person());
        let _refusal = random_step(choice, asset, account, generator);
        self.settle();
    }

    pub fn handle(&mut self, state: &EmployeeState, event: &Envelope) {
        let id = state.employee_id;
        let version = event.aggregate_version;
        let effects = match self.accounts.get_mut(&id) {
            Some(account) => {
                Holder::follow_employee(&mut account.holder, state, version, false).unwrap()
            }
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

    /// Clears each leaver who no longer owes anything.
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

fn random_step(
    choice: u8,
    asset: &mut Tracked<Asset>,
    account: Option<&mut Account>,
    generator: &mut Generator,
) -> Result<()> {
    match (choice, account) {
        (0..=6, Some(account)) => account.take(asset, generator)?,
        (7, _) => {
            asset.apply(|asset| asset.report(LossCondition::Lost))?;
        }
        (8..=9, _) => {
            asset.apply(Asset::restore)?;
        }
        (10, _) if generator.one_in(3) => {
            asset.apply(|asset| asset.retire(true))?;
        }
        (10, _) => {
            asset.apply(Asset::withhold)?;
        }
        _ => Return::Today.apply_to(asset)?,
    }
    Ok(())
}

impl Account {
    pub fn has_pending_request(&self) -> bool {
        self.requests
            .iter()
            .any(|request| request.status == RequestStatus::Pending)
    }

    /// Gives them an asset, by a request or by a file's row.
    fn take(&mut self, asset: &mut Tracked<Asset>, generator: &mut Generator) -> Result<()> {
        let due_on = generator.maybe_day();
        let is_by_file = generator.one_in(3);
        if is_by_file {
            asset.apply(|asset| asset.record_custody(&self.holder, None, due_on))?;
            self.holder.apply(|holder| Ok(holder.owe_again()))?;
        } else {
            asset.apply(|asset| asset.assign(&self.holder, None, due_on))?;
            assert!(!self.holder.is_terminated, "a leaver was handed equipment");
        }
        self.was_ever_equipped = true;
        let pending = self
            .requests
            .iter_mut()
            .find(|request| request.status == RequestStatus::Pending);
        if let Some(request) = pending {
            request.apply(|request| request.fulfil(asset.id))?;
        }
        Ok(())
    }
}
