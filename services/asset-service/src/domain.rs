//! The types whose rules the system tests run without a database.

pub use crate::{
    employment::rules::Effects,
    holders::model::{EmployeeId, Holder},
    inventory::{
        model::{Asset, AssetId},
        rules::lifecycle::Return,
    },
    requests::model::{AssetRequest, RequestStatus},
};
