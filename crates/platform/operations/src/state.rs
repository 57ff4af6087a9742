//! The state that the operator's routes share.

use std::sync::Arc;

use sqlx::PgPool;
use unit_of_work::Database;
use url::Url;

use crate::{messaging::Messaging, monitor::Monitor};

pub(crate) type Routes = utoipa_axum::router::OpenApiRouter<Operations>;

#[derive(Clone)]
pub struct Operations {
    pub messaging: Arc<Messaging>,
    pub monitor: Arc<Monitor>,
    pub database: Arc<Database>,

    /// A pool that requests do not use, so that a busy service still answers its readiness probe.
    pub probe: PgPool,

    /// The other services.
    pub peers: Arc<[Url]>,

    /// The client that calls the peers.
    pub client: reqwest::Client,
}
