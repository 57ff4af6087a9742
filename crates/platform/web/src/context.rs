//! What is known of a request before it reaches its route.

use axum::http::request::Parts;
use unit_of_work::{Error, Trace};

use crate::{auth::Caller, problem::Problem};

#[derive(Clone)]
pub struct RequestContext {
    pub correlation_id: String,
    pub trace: Trace,
}

impl RequestContext {
    /// What the middleware found out about a request to `/api` or `/diagnostics`.
    pub fn of(parts: &Parts) -> Result<(&Self, &Caller), Problem> {
        match (parts.extensions.get(), parts.extensions.get()) {
            (Some(context), Some(caller)) => Ok((context, caller)),
            _ => Err(Error::Internal("business routes must be under /api".into()).into()),
        }
    }
}

/// In a request's extensions: the request is run again if it meets a lock.
#[derive(Clone, Copy)]
pub(crate) struct WillBeRetried;
