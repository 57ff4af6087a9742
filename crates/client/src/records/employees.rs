//! The employee service's answers.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, Utc};
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Employee {
    pub id: Uuid,
    pub version: i64,
    pub employee_number: String,
    pub first_name: String,
    pub last_name: Option<String>,
    pub email: Option<String>,
    pub personal_email: Option<String>,
    pub job_title: Option<String>,
    pub department: Option<String>,
    pub manager_id: Option<Uuid>,
    pub successor_id: Option<Uuid>,
    pub status: String,
    pub start_date: Option<NaiveDate>,
    pub last_day: Option<NaiveDate>,
    pub on_leave: bool,
    pub fixed_term: bool,
    pub never_started: bool,
    pub equipment_cleared: bool,
    pub erased: bool,
    pub voided: bool,
    pub employment: i32,
    #[serde(default)]
    pub custom_fields: BTreeMap<String, String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DirectoryEntry {
    pub id: Uuid,
    pub first_name: String,
    pub last_name: Option<String>,
    pub email: Option<String>,
    pub job_title: Option<String>,
    pub department: Option<String>,
    pub manager_id: Option<Uuid>,
    pub manager_name: Option<String>,
    #[serde(default)]
    pub report_count: u64,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub id: Uuid,
    pub version: i64,
    pub employee_id: Uuid,
    /// For a hired employee's move.
    pub application_id: Option<Uuid>,
    /// For a move that rehires them after their last day.
    pub return_confirmed_at_utc: Option<DateTime<Utc>>,
    pub action: String,
    pub status: String,
    pub effective_on: NaiveDate,
    pub changes: Option<BTreeMap<String, Value>>,
    pub reason: Option<String>,
    pub created_at_utc: DateTime<Utc>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HeadcountMonth {
    pub date: NaiveDate,
    pub headcount: u64,
    pub joiners: u64,
    pub leavers: u64,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HeldHire {
    pub application_id: Uuid,
    pub version: i64,
    pub employee_id: Uuid,
    pub reason: String,
    pub status: String,
    /// Absent once it is settled.
    pub hire: Option<HeldJob>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HeldJob {
    pub first_name: String,
    pub last_name: Option<String>,
    pub email: String,
    pub job_title: String,
    pub department: Option<String>,
    pub start_date: NaiveDate,
}
