//! The extractors of the routes under `/diagnostics`.

use std::sync::Arc;

use api_types::values::Note;
use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::request::Parts,
};
use garde::Validate;
use serde::de::DeserializeOwned;
use shared_kernel::postgres::Repair;
use unit_of_work::Error;
use web::{Problem, RequestContext, auth::OPERATOR, command::Empty, input};

use crate::{messaging::Messaging, state::Operations};

/// The calling user, if they are an operator.
pub(crate) fn operator_of(parts: &Parts) -> Result<String, Problem> {
    let (_, caller) = RequestContext::of(parts)?;
    caller.require_any(&[OPERATOR])?;
    Ok(caller.user_id.clone())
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
    /// Who repairs and why, for the audit trail.
    pub fn repair(&self, reason: &Note) -> Result<Repair, Error> {
        if reason.is_empty() {
            return Err(Error::invalid("reason", "must not be blank"));
        }
        Ok(Repair::new(&self.user_id, reason))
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
        let json = input::json(&parts.headers, body).await?;
        input::valid(&json).map(Self)
    }
}
