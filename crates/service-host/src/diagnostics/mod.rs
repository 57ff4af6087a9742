//! The operator's routes. They span tenants, and only the `operator` role opens them.

mod filters;
mod flows;
mod inbox;
mod monitor;
mod once;
mod outbox;
mod peers;

use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::request::Parts,
};
use garde::Validate;
use serde::{Serialize, de::DeserializeOwned};
use shared_kernel::postgres::{AuditRecord, Repair};
use utoipa::ToSchema;
use utoipa_axum::routes;

pub(crate) use self::{
    monitor::{Monitor, SAMPLE_INTERVAL},
    once::repair_once,
    peers::forward_to_peer,
};
use crate::{
    App, Empty, Error, Listing, Page, Problem, Routes,
    auth::OPERATOR,
    http::{RequestContext, input},
    values::Note,
};

pub(crate) fn routes() -> Routes {
    outbox::routes()
        .merge(inbox::routes())
        .routes(routes!(flows::flow))
        .routes(routes!(peers::list))
        .routes(routes!(audit))
}

/// A caller with the operator's role.
struct Operator {
    app: App,
    user_id: String,
}

impl FromRequestParts<App> for Operator {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let (_, caller) = RequestContext::of(parts)?;
        caller.require_any(&[OPERATOR])?;
        Ok(Self { app: app.clone(), user_id: caller.user_id.clone() })
    }
}

impl Operator {
    fn repair(&self, reason: &Note, dry_run: bool) -> Result<Repair, Error> {
        if reason.is_empty() {
            return Err(Error::invalid("reason", "must not be blank"));
        }
        let mut repair = Repair::new(&self.user_id, reason);
        repair.dry_run = dry_run;
        Ok(repair)
    }
}

/// A valid JSON body.
struct Body<T>(T);

impl<T: DeserializeOwned + Validate<Context = ()>> FromRequest<App> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &App) -> Result<Self, Problem> {
        let (parts, body) = request.into_parts();
        // A `dryRun` put in the query by mistake must not become a real run.
        input::query::<Empty>(parts.uri.query().unwrap_or_default())?;
        input::valid(&input::json(&parts.headers, body).await?).map(Self)
    }
}

#[derive(Serialize, ToSchema)]
struct Matched {
    /// The rows that were changed, or in a dry run would be.
    matched: i64,
}

fn page<T>(found: shared_kernel::postgres::Page<T>) -> Page<T> {
    Page { items: found.items, next_cursor: found.next.map(|cursor| cursor.to_string()) }
}

/// Who replayed, discarded or waived what, when and why
#[utoipa::path(get, path = "/diagnostics/audit", responses((status = 200, body = Page<AuditRecord>)))]
async fn audit(operator: Operator, listing: Listing<Empty>) -> Result<Page<AuditRecord>, Problem> {
    let records = operator.app.store.audit(listing.after()?, listing.limit + 1).await?;
    Ok(listing.page(records, |record| record.id))
}
