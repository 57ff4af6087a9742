//! The asset service's requests and answers.

mod custody;
mod inventory;
mod privacy;
mod reports;
mod requests;
mod starter_kit;

pub use self::{
    custody::{
        Assignment, CheckIn, Custody, CustodyCorrection, HeldAsset, HoldingFilter, LossCondition,
        LossReport, Retirement, Withholding,
    },
    inventory::{Asset, AssetFilter, AssetPatch, AssetStatus, DuplicateQuery, NewAsset},
    privacy::{HolderData, KnownEmployee, Release},
    reports::{CategoryStock, Outstanding, OutstandingFilter, StockReport},
    requests::{AssetRequest, AssetRequestFilter, AssetRequestStatus, NewAssetRequest, Rejection},
    starter_kit::{NewStarterKit, StarterKit},
};
