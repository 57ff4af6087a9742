//! The answers of the API. A status is text, so that one from a newer service still reads.

mod assets;
mod employees;
mod files;
mod recruitment;
mod webhooks;

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, Utc};
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

pub use self::{assets::*, employees::*, files::*, recruitment::*, webhooks::*};

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<String>,
    pub total: Option<u64>,
}

/// A create's warnings, or those that it would get.
#[derive(Clone, Deserialize)]
pub struct Warnings {
    #[serde(default)]
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Deserialize)]
pub struct Warning {
    /// The stored record that the new one looks like.
    pub id: Uuid,
    pub field: String,
    pub suggestion: Option<String>,
}

/// `GET /whoami`. With no `roles`, the caller has them all.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Identity {
    pub user_id: String,
    pub tenant_id: Option<i64>,
    pub roles: Option<Vec<String>>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HistoryEntry {
    pub action: String,
    pub at_utc: DateTime<Utc>,
    pub effective_on: Option<NaiveDate>,
    pub user_id: String,
    pub changes: BTreeMap<String, Value>,
    pub note: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Erasure {
    pub status: String,
    pub erased_at_utc: DateTime<Utc>,
    pub consumers: Vec<ErasureReceipt>,
    pub waits_for_application: bool,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ErasureReceipt {
    pub consumer: String,
    pub status: String,
}

impl<T> Default for Page<T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            next_cursor: None,
            total: None,
        }
    }
}
