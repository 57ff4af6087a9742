//! What the operator's routes take and give. They span tenants, and only the `operator` role opens
//! them.

use std::sync::Arc;

use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::request::Parts,
};
use garde::Validate;
use serde::{Serialize, de::DeserializeOwned};
use shared_kernel::postgres::Repair;
use unit_of_work::{Error, values::Note};
use utoipa::ToSchema;
use web::{Page, Problem, RequestContext, auth::OPERATOR, command::Empty, input};

use crate::{messaging::Messaging, state::Operations};

/// The calling user, if they are an operator.
pub(crate) fn operator_of(parts: &Parts) -> Result<String, Problem> {
    let (_, caller) = RequestContext::of(parts)?;
    caller
        .require_any(&[OPERATOR])
        .map(|()| caller.user_id.clone())
}

/// A caller with the operator's role.
pub(crate) struct Operator {
    pub messaging: Arc<Messaging>,
    user_id: String,
}

impl FromRequestParts<Operations> for Operator {
    type Rejection = Problem;

    async fn from_request_parts(
        parts: &mut Parts,
        operations: &Operations,
    ) -> Result<Self, Problem> {
        Ok(Self {
            messaging: Arc::clone(&operations.messaging),
            user_id: operator_of(parts)?,
        })
    }
}

impl Operator {
    pub fn repair(&self, reason: &Note, dry_run: bool) -> Result<Repair, Error> {
        if reason.is_empty() {
            return Err(Error::invalid("reason", "must not be blank"));
        }
        let mut repair = Repair::new(&self.user_id, reason);
        repair.dry_run = dry_run;
        Ok(repair)
    }
}

/// A valid JSON body.
pub(crate) struct Body<T>(pub T);

impl<T: DeserializeOwned + Validate<Context = ()>> FromRequest<Operations> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &Operations) -> Result<Self, Problem> {
        let (parts, body) = request.into_parts();
        // A `dryRun` put in the query by mistake must not become a real run.
        input::query::<Empty>(parts.uri.query().unwrap_or_default())?;
        input::valid(&input::json(&parts.headers, body).await?).map(Self)
    }
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Matched {
    /// The rows that were changed, or in a dry run would be.
    pub matched: i64,
}

pub(crate) fn page<T>(found: shared_kernel::postgres::Page<T>, total: Option<u64>) -> Page<T> {
    Page {
        items: found.items,
        next_cursor: found.next.map(|cursor| cursor.to_string()),
        total,
    }
}
