//! The extractors for the role `privacy`, which erases people and gathers their data.

use std::ops::Deref;

use api_types::{
    common::{
        Empty, Erasure, ErasureReceipt, ErasureRequest, ErasureStatus, ProofStatus, RecordChange,
        Trail,
    },
    values::Note,
};
use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::request::Parts,
};
use futures_util::future::BoxFuture;
use sea_orm::FromQueryResult;
use shared_kernel::{Proof, postgres::erasure};
use unit_of_work::{Error, Result, TenantScope, tenant_sql};
use uuid::Uuid;

use crate::{
    app::App, auth::PRIVACY, command::Command, history::HistoryRow, input, problem::Problem,
    reader::Reader, reply::Reply, unit::AnsweringUnit,
};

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
        input::query::<Empty>(parts.uri.query().unwrap_or_default())?;
        Ok(Self(reader))
    }
}

#[derive(FromQueryResult)]
struct RecordChangeRow {
    record_id: Uuid,
    #[sea_orm(nested)]
    entry: HistoryRow,
}

impl PrivacyReader {
    /// The receipts of an erasure. This does not check the tenant, so the route must first find
    /// the aggregate in its own.
    pub async fn proof(&self, id: impl Into<Uuid>) -> Result<Proof> {
        erasure::proof(&self.database.pool, id.into())
            .await?
            .ok_or(Error::NotFound("erasure: they were not erased"))
    }

    /// The history and the stored events of these aggregates.
    pub fn trail(&self, aggregates: Vec<Uuid>) -> BoxFuture<'_, Result<Trail>> {
        Box::pin(self.read_trail(aggregates))
    }

    async fn read_trail(&self, aggregates: Vec<Uuid>) -> Result<Trail> {
        let mut events = erasure::stored_events(&self.database.pool, &aggregates).await?;
        events.retain(|event| event["tenantId"] == self.tenant().0);

        let sql = tenant_sql!(
            "SELECT aggregate_id AS record_id, *
             FROM history
             WHERE tenant_id = $1 AND aggregate_id = ANY ($2)
             ORDER BY at_utc, version"
        );
        let rows: Vec<RecordChangeRow> = self.query(sql, [aggregates.into()]).await?;
        let history = rows.into_iter().map(|row| RecordChange {
            record_id: row.record_id,
            entry: row.entry.into(),
        });

        Ok(Trail {
            history: history.collect(),
            events,
        })
    }
}

/// A proof as the API shows it, with `waits_for_application` false.
pub fn erasure_from(proof: Proof) -> Erasure {
    let status = if proof.is_complete() {
        ErasureStatus::Complete
    } else {
        ErasureStatus::InProgress
    };
    let consumers = proof
        .consumers
        .into_iter()
        .map(|(consumer, status)| ErasureReceipt {
            consumer,
            status: receipt_status(status),
        });

    Erasure {
        status,
        erased_at_utc: proof.erased_at_utc,
        consumers: consumers.collect(),
        waits_for_application: false,
    }
}

fn receipt_status(status: shared_kernel::ProofStatus) -> ProofStatus {
    use shared_kernel::ProofStatus as Kernel;

    match status {
        Kernel::Handled => ProofStatus::Handled,
        Kernel::Awaiting => ProofStatus::Awaiting,
        Kernel::DeadLettered => ProofStatus::DeadLettered,
        Kernel::Discarded => ProofStatus::Discarded,
        Kernel::NotSubscribed => ProofStatus::NotSubscribed,
        // The kernel's enum may grow, and an unknown status must not pass for a receipt.
        _ => ProofStatus::Awaiting,
    }
}
