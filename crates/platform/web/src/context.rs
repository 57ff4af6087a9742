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
        let outside = || Error::Internal("business routes must be under /api".into()).into();
        parts
            .extensions
            .get()
            .zip(parts.extensions.get())
            .ok_or_else(outside)
    }
}
