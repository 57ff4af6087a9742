//! The state that a service's routes share.

use std::sync::Arc;

use unit_of_work::Database;

use crate::auth::Authenticator;

/// A service's business routes, with their OpenAPI description.
pub type Routes = utoipa_axum::router::OpenApiRouter<App>;

/// Which roles open a service's `/api`.
#[derive(Clone, Copy)]
pub struct Access {
    /// May read and change.
    pub writer: &'static str,
    /// May only read.
    pub readers: &'static [&'static str],
}

/// A running service. Routes reach it only through the extractors.
#[derive(Clone)]
pub struct App(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub access: Access,
    pub database: Arc<Database>,
    pub authenticator: Authenticator,
}

impl App {
    pub fn new(access: Access, database: Arc<Database>, authenticator: Authenticator) -> Self {
        Self(Arc::new(Shared { access, database, authenticator }))
    }
}
