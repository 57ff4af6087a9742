//! The asset service: equipment, who holds it and who needs it.
//!
//! # Features
//!
//! Each feature uses only those above it.
//!
//! - `holders`: this service's record of each employee.
//! - `starter_kit`: the categories of equipment that are requested for each joiner.
//! - `inventory`: the assets, their statuses, and the warnings of duplicates.
//! - `requests`: a person's need for a category of equipment.
//! - `custody`: handing assets out and taking them back, the history of that, and clearing leavers.
//! - `employment`: what the employee service's events mean for a person's equipment.
//! - `import`: assets from a file, and to one.
//! - `reports`: what is in stock, and what leavers still owe.
//! - `privacy`: all that the service holds on one person.
//! - `recovery`: announcing custody and clearances again after a restore or a discarded event.
//! - `sample`: removing the sample data.
//!
//! A person *answers for* an asset that they hold, or that they lost. A leaver is *cleared* once
//! they answer for nothing, which the event `EquipmentRecovered` tells the employee service.
//!
//! # Lock order
//!
//! 1. The tenant's inventory. The lock is shared, except for work that touches many holders, such
//!    as an import.
//! 2. Holders, in the order of their ids.
//! 3. Assets.
//! 4. Requests.
//!
//! Whatever changes what a person holds or owes locks their holder first, so that it cannot race
//! their clearance.

mod custody;
pub mod domain;
mod employment;
mod holders;
mod import;
mod inventory;
mod privacy;
mod recovery;
mod reports;
mod requests;
mod sample;
mod starter_kit;

use service_host::{Access, Routes, Service};
use shared_kernel::TenantPolicy;

use self::{
    holders::model::Holder, inventory::model::Asset, requests::model::AssetRequest,
    starter_kit::model::StarterKit,
};

const PORT: u16 = 8083;

pub fn service() -> Service {
    let access = Access {
        writer: "it",
        readers: &["viewer", "hr"],
    };
    Service::builder(contracts::ASSET.service, PORT, access, contracts::catalog())
        .about("Equipment, who holds it and who needs it")
        .tenants(TenantPolicy::PayloadOnly)
        .migrations(migrations::ASSET)
        .routes(routes)
        .handlers(employment::handlers::register)
        .recovery(recovery::handlers::recovery)
        .cleans::<Asset>()
        .cleans::<Holder>()
        .cleans::<AssetRequest>()
        .cleans::<StarterKit>()
        .scheduled(|scheduler| Box::pin(custody::jobs::list_stored_holders(scheduler)))
        .build()
}

fn routes() -> Routes {
    inventory::routes::routes()
        .merge(custody::routes::routes())
        .merge(import::routes::routes())
        .merge(reports::routes::routes())
        .merge(privacy::routes::routes())
        .merge(requests::routes::routes())
        .merge(sample::routes::routes())
        .merge(starter_kit::routes::routes())
}
