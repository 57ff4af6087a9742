//! What the routes of the role `privacy` take and give.

use std::ops::Deref;

use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::request::Parts,
};
use chrono::{DateTime, Utc};
use garde::Validate;
use sea_orm::FromQueryResult;
use serde::{Deserialize, Serialize};
use shared_kernel::{Proof, ProofStatus, postgres::erasure};
use unit_of_work::{Error, Result, TenantScope, tenant_sql, values::Note};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    app::App,
    auth::PRIVACY,
    command::{Command, Empty},
    history::HistoryEntry,
    input,
    problem::Problem,
    reader::Reader,
    reply::Reply,
    unit::AnsweringUnit,
};

#[derive(Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"reason": "Request of 2 March, ticket 4711"}))]
pub struct ErasureRequest {
    /// Kept in the history. Words of the person's names, addresses and number are struck out of it.
    #[garde(dive)]
    reason: Note,
}

/// An open unit of work and the reason for an erasure, for a caller with the role `privacy`.
pub struct EraseCommand(pub AnsweringUnit, pub Note);

impl FromRequest<App> for EraseCommand {
    type Rejection = Reply;

    async fn from_request(request: Request, app: &App) -> Result<Self, Reply> {
        let Command(unit, ErasureRequest { reason }) =
            Command::for_role(PRIVACY, request, app).await?;
        if reason.is_empty() {
            return Err(Problem::from(Error::invalid("reason", "must not be blank")).into());
        }
        Ok(Self(unit, reason))
    }
}

#[derive(Serialize, ToSchema)]
enum ErasureStatus {
    InProgress,
    Complete,
}

#[derive(Serialize, ToSchema)]
struct ErasureReceipt {
    #[schema(example = "asset-service")]
    consumer: String,
    status: ProofStatus,
}

/// An erasure's proof.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Erasure {
    /// Complete once every consumer has handled it.
    status: ErasureStatus,
    erased_at_utc: DateTime<Utc>,
    /// Each named consumer of the person's events.
    consumers: Vec<ErasureReceipt>,
    /// The candidate who became this employee has a live application, and is erased when it ends.
    waits_for_application: bool,
}

impl Erasure {
    pub fn new(proof: Proof, waits_for_application: bool) -> Self {
        let status = if proof.is_complete() {
            ErasureStatus::Complete
        } else {
            ErasureStatus::InProgress
        };
        let consumers = proof
            .consumers
            .into_iter()
            .map(|(consumer, status)| ErasureReceipt { consumer, status });
        Self {
            status,
            erased_at_utc: proof.erased_at_utc,
            consumers: consumers.collect(),
            waits_for_application,
        }
    }
}

/// One change to one of a person's records.
#[derive(FromQueryResult, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecordChange {
    record_id: Uuid,
    #[sea_orm(nested)]
    #[serde(flatten)]
    entry: HistoryEntry,
}

/// What a service keeps about a person beside their records.
#[derive(Serialize, ToSchema)]
pub struct Trail {
    /// Every change to those records, with its note.
    history: Vec<RecordChange>,
    /// Their events that the outbox still has, and their dead letters.
    #[schema(value_type = Vec<Object>, example = json!([]))]
    events: Vec<serde_json::Value>,
}

impl Trail {
    pub fn is_empty(&self) -> bool {
        self.history.is_empty() && self.events.is_empty()
    }
}

/// One tenant's records, for a caller with the role `privacy`.
pub struct PrivacyReader(Reader);

impl Deref for PrivacyReader {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.0
    }
}

impl FromRequestParts<App> for PrivacyReader {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let reader = Reader::for_roles(&[PRIVACY], parts, app)?;
        input::query::<Empty>(parts.uri.query().unwrap_or_default()).map(|_| Self(reader))
    }
}

impl PrivacyReader {
    /// For an aggregate that the caller has found in its tenant.
    pub async fn proof(&self, id: impl Into<Uuid>) -> Result<Proof> {
        erasure::proof(&self.database.pool, id.into())
            .await?
            .ok_or(Error::NotFound("erasure: they were not erased"))
    }

    pub async fn trail(&self, aggregates: Vec<Uuid>) -> Result<Trail> {
        let mut events = erasure::stored_events(&self.database.pool, &aggregates).await?;
        events.retain(|event| event["tenantId"] == self.tenant().0);
        let sql = tenant_sql!(
            "SELECT aggregate_id AS record_id, * FROM history WHERE tenant_id = $1 AND aggregate_id = ANY ($2) ORDER BY at_utc, version"
        );
        Ok(Trail {
            history: self.query(sql, [aggregates.into()]).await?,
            events,
        })
    }
}
