//! The rules of equipment. No I/O and no clock.

mod asset;
pub mod category;
pub mod custody;
mod following;
mod holder;
mod request;
mod starter_kit;

pub use self::{
    asset::{AssetPatch, Change as AssetChange, Return},
    following::{Effects, Kit},
};
pub use crate::db::{
    asset::{AssetId, Model as Asset, Status as AssetStatus},
    holder::{EmployeeId, Model as Holder},
    request::{Model as AssetRequest, RequestId, Status as RequestStatus},
    starter_kit::{Model as StarterKit, StarterKitId},
};
pub use holder::Change as HolderChange;
