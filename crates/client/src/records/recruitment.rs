//! The recruitment service's answers.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, Utc};
use serde::Deserialize;
use uuid::Uuid;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Opening {
    pub id: Uuid,
    pub version: i64,
    pub title: String,
    pub department: Option<String>,
    pub status: String,
    pub headcount: u64,
    pub hired: u64,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Candidate {
    pub id: Uuid,
    pub version: i64,
    pub first_name: String,
    pub last_name: Option<String>,
    pub email: String,
    pub phone: Option<String>,
    pub erased: bool,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Application {
    pub id: Uuid,
    pub version: i64,
    pub opening_id: Uuid,
    pub candidate_id: Uuid,
    pub employee_id: Option<Uuid>,
    pub status: String,
    pub interviews: Vec<Interview>,
    pub offer: Option<Offer>,
    pub hire: Option<HireTerms>,
    pub awaits_hr: bool,
    pub declined_by_hr: bool,
    pub never_started: bool,
    pub reason: Option<String>,
    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Interview {
    pub id: Uuid,
    pub scheduled_at: DateTime<Utc>,
    pub interviewer: String,
    pub recommendation: Option<String>,
    pub notes: Option<String>,
    pub cancelled: bool,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenInterview {
    pub id: Uuid,
    pub application_id: Uuid,
    pub candidate_id: Uuid,
    pub opening_id: Uuid,
    pub scheduled_at: DateTime<Utc>,
    pub interviewer: String,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    pub start_date: NaiveDate,
    pub expires_on: Option<NaiveDate>,
    pub salary: Option<Money>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Money {
    pub amount: String,
    pub currency: String,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HireTerms {
    pub start_date: Option<NaiveDate>,
    pub defer_move: bool,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HiringReport {
    pub stages: BTreeMap<String, u64>,
    pub median_days_to_hire: Option<f64>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FunnelStage {
    pub stage: String,
    pub reached: u64,
}
