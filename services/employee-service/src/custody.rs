//! Following who holds which asset, so that nobody who holds one is voided.

use contracts::asset::{
    AssetAssigned, AssetLostOrDamaged, AssetRestored, AssetRetired, AssetReturned, CustodyListed,
    ListedAsset, LossCondition,
};
use service_host::{Batch, Handlers, Unit};
use shared_kernel::{Envelope, Event};
use unit_of_work::Result;
use uuid::Uuid;

use crate::db::{Context, held_assets::CustodyNews};

pub fn register(handlers: Handlers) -> Handlers {
    handlers
        .on_batch(follow::<AssetAssigned>)
        .on_batch(follow::<AssetReturned>)
        .on_batch(follow::<AssetLostOrDamaged>)
        .on_batch(follow::<AssetRestored>)
        .on_batch(follow::<AssetRetired>)
        .on(custody_listed)
}

trait CustodyEvent: Event {
    /// Who answers for the asset afterwards.
    fn answerable(&self) -> Option<Uuid> {
        None
    }
}

impl CustodyEvent for AssetAssigned {
    fn answerable(&self) -> Option<Uuid> {
        Some(self.employee_id)
    }
}

impl CustodyEvent for AssetLostOrDamaged {
    fn answerable(&self) -> Option<Uuid> {
        self.employee_id
            .filter(|_| self.condition == LossCondition::Lost)
    }
}

impl CustodyEvent for AssetReturned {}
impl CustodyEvent for AssetRestored {}
impl CustodyEvent for AssetRetired {}

async fn follow<E: CustodyEvent>(batch: Batch<E>) -> Result<()> {
    let mut units = Vec::new();
    let mut news = Vec::new();
    for (unit, envelope) in batch {
        let asset = ListedAsset {
            asset_id: envelope.aggregate_id,
            version: envelope.aggregate_version,
            employee_id: envelope.data.answerable(),
        };
        news.push(CustodyNews {
            asset,
            occurred_at: envelope.occurred_at_utc,
        });
        units.push(unit);
    }
    Context(&units[0]).keep_custody_news(&news).await
}

async fn custody_listed(unit: Unit, envelope: Envelope<CustodyListed>) -> Result<()> {
    let context = Context(&unit);
    let occurred_at = envelope.occurred_at_utc;
    let CustodyListed {
        employee_ids,
        assets,
    } = envelope.data;
    let news = Vec::from_iter(
        assets
            .into_iter()
            .map(|asset| CustodyNews { asset, occurred_at }),
    );
    context.keep_custody_news(&news).await?;
    context
        .forget_custody_before(employee_ids, occurred_at)
        .await
}
