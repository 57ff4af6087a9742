//! The extractor for a request that only reads.

use std::sync::Arc;

use axum::{extract::FromRequestParts, http::request::Parts};
use chrono::{NaiveDate, Utc};
use unit_of_work::{Aggregate, Database, KeyOf, Tenant, TenantScope, View};

use crate::{
    app::App,
    context::RequestContext,
    problem::Problem,
    reply::{Answer, Success},
};

/// One tenant's records, for a caller with a role that may read them.
#[derive(Clone)]
pub struct Reader {
    pub(crate) database: Arc<Database>,
    tenant: Tenant,
    pub(crate) may_write: bool,
}

impl FromRequestParts<App> for Reader {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, App(app): &App) -> Result<Self, Problem> {
        let (_, caller) = RequestContext::of(parts)?;
        caller.require_any(&[&[app.access.writer], app.access.readers].concat())?;
        Ok(Self {
            database: Arc::clone(&app.database),
            tenant: caller.tenant()?,
            may_write: caller.has(app.access.writer),
        })
    }
}

impl TenantScope for Reader {
    fn view(&self) -> View<'_> {
        View::new(&self.database.pool, self.tenant)
    }

    fn today(&self) -> NaiveDate {
        self.database.date_at(Utc::now())
    }
}

impl Reader {
    pub async fn show<A: Aggregate>(&self, id: KeyOf<A>) -> Answer {
        Success::of(&self.get::<A>(id).await?)
    }
}
