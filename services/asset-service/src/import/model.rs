//! The stored records that a batch of rows is about.

use std::collections::HashMap;

use unit_of_work::Tracked;

use crate::{
    custody::model::Period,
    holders::model::{EmployeeId, Holder},
    inventory::model::{Asset, AssetId},
    requests::model::AssetRequest,
};

pub struct StoredRecords {
    /// By tag key.
    pub assets: HashMap<String, Tracked<Asset>>,

    /// Each asset's latest custody, which may have ended.
    pub custodies: HashMap<AssetId, Period>,

    /// Those whom the rows name, and those who answer for the assets.
    pub holders: HashMap<EmployeeId, Holder>,

    /// Each holder's pending requests, oldest first.
    pub requests: HashMap<EmployeeId, Vec<Tracked<AssetRequest>>>,
}
