//! The extractor for a request that only reads.

use std::sync::Arc;

use axum::{extract::FromRequestParts, http::request::Parts};
use chrono::{DateTime, NaiveDate, Utc};
use unit_of_work::{Aggregate, Database, KeyOf, Tenant, TenantScope, View};

use crate::{
    app::App,
    auth::DIRECTORY,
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

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        Self::for_roles(&reading_roles(app), parts, app)
    }
}

/// As [`Reader`], for what only the role that may change the service's records may read.
pub struct PrivateReader(pub Reader);

impl FromRequestParts<App> for PrivateReader {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        Reader::for_roles(&[app.0.access.writer], parts, app).map(Self)
    }
}

/// As [`Reader`], for what the role `directory` may read too.
pub struct DirectoryReader(pub Reader);

impl FromRequestParts<App> for DirectoryReader {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let mut roles = reading_roles(app);
        roles.push(DIRECTORY);
        Reader::for_roles(&roles, parts, app).map(Self)
    }
}

fn reading_roles(app: &App) -> Vec<&'static str> {
    let access = app.0.access;
    [&[access.writer], access.readers].concat()
}

impl TenantScope for Reader {
    fn view(&self) -> View<'_> {
        View::new(&self.database.pool, self.tenant)
    }

    fn today(&self) -> NaiveDate {
        self.database.today()
    }
}

impl Reader {
    pub(crate) fn for_roles(
        roles: &[&str],
        parts: &Parts,
        App(app): &App,
    ) -> Result<Self, Problem> {
        let (_, caller) = RequestContext::of(parts)?;
        caller.require_any(roles)?;

        Ok(Self {
            database: Arc::clone(&app.database),
            tenant: caller.tenant()?,
            may_write: caller.has(app.access.writer),
        })
    }

    /// Whether the caller has the role that may change the service's records.
    pub fn may_write(&self) -> bool {
        self.may_write
    }

    /// The date in the service's time zone.
    pub fn date_at(&self, instant: DateTime<Utc>) -> NaiveDate {
        self.database.date_at(instant)
    }

    /// When a day begins in the service's time zone.
    pub fn start_of(&self, day: NaiveDate) -> DateTime<Utc> {
        self.database.start_of(day)
    }

    /// Answers with one resource and its `ETag`.
    pub async fn show<A: Aggregate>(&self, id: KeyOf<A>) -> Answer {
        Success::of(&self.get::<A>(id).await?)
    }
}
