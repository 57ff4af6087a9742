//! The extractors for a request that only reads.

use std::sync::Arc;

use axum::{
    extract::{FromRequestParts, RawPathParams},
    http::request::Parts,
};
use chrono::{NaiveDate, Utc};
use sea_orm::ConnectionTrait;
use uuid::Uuid;

use super::RequestContext;
use crate::{
    App, Error, Problem, Scope, Tenant,
    app::{Core, date_in},
};

/// One tenant's records, for a caller with a role that may read them.
#[derive(Clone)]
pub struct Reader {
    core: Arc<Core>,
    tenant: Tenant,
    pub(crate) may_write: bool,
}

impl FromRequestParts<App> for Reader {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let (_, caller) = RequestContext::of(parts)?;
        caller.require_any(&[&[app.access.writer], app.access.readers].concat())?;
        Ok(Self { core: Arc::clone(&app.core), tenant: caller.tenant()?, may_write: caller.has(app.access.writer) })
    }
}

impl Scope for Reader {
    fn db(&self) -> &impl ConnectionTrait {
        &self.core.db
    }

    fn tenant(&self) -> Tenant {
        self.tenant
    }

    fn today(&self) -> NaiveDate {
        date_in(self.core.zone, Utc::now())
    }
}

/// The UUID in the path's first parameter, or in its `PLACE`-th. Any other text names nothing, and gets 404.
pub struct Id<const PLACE: usize = 0>(pub Uuid);

impl<const PLACE: usize> FromRequestParts<App> for Id<PLACE> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let parameters = RawPathParams::from_request_parts(parts, app).await.ok();
        let id = parameters.and_then(|parameters| parameters.iter().nth(PLACE)?.1.parse().ok());
        Ok(Self(id.ok_or(Error::NotFound("resource: ids are UUIDs"))?))
    }
}
