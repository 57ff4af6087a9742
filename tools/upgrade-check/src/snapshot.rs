//! What a release showed and answered just before it was stopped, to compare its successor with.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use crate::{
    installation::{Installation, KeyedRequest},
    pages::{self, Page},
    scenarios::Unfinished,
};

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    /// When the records were made, in UTC.
    pub day: NaiveDate,
    pub pages: Vec<Page>,
    pub keyed: Vec<KeyedRequest>,
    pub unfinished: Unfinished,
}

impl Snapshot {
    pub async fn take(installation: &Installation, unfinished: Unfinished) -> Self {
        let day = installation.system.databases[0]
            .column("SELECT (now() AT TIME ZONE 'UTC')::date")
            .await[0];
        Self {
            day,
            pages: pages::read(installation).await,
            keyed: installation.keyed.clone(),
            unfinished,
        }
    }
}
