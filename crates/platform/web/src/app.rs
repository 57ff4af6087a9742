//! The state that a service's routes share.

use std::sync::Arc;

use shared_kernel::{Task, TaskState};
use unit_of_work::{Database, Error};

use crate::{
    auth::Authenticator, capacity::Capacity, import_progress::RunningImports, problem::Problem,
};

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
    pub capacity: Capacity,
    pub imports: RunningImports,

    /// Says whether the database works.
    pub database_task: Task,
}

impl App {
    pub fn new(
        access: Access,
        database: Arc<Database>,
        authenticator: Authenticator,
        database_task: Task,
    ) -> Self {
        let connections = database
            .pool
            .get_postgres_connection_pool()
            .options()
            .get_max_connections();

        Self(Arc::new(Shared {
            access,
            database,
            authenticator,
            capacity: Capacity::of_pool(connections as usize),
            imports: RunningImports::default(),
            database_task,
        }))
    }

    /// The answer to a request that got no permit or no connection in time. It blames the database
    /// only if that is failing.
    pub(crate) fn overloaded(&self) -> Problem {
        if self.0.database_task.status().state == TaskState::Failing {
            Error::Unavailable("no connection in time".into()).into()
        } else {
            Problem::busy("the service has too much to do, and did not get to this in time")
        }
    }
}
