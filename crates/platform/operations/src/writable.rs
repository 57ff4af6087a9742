//! Whether a database can be written now. Readiness, `database_up` and the search for a primary all
//! ask this.

use std::time::Duration;

use shared_kernel::postgres::preflight::write_obstacle;
use sqlx::PgExecutor;

const TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum Unwritable {
    #[error("its database {0}")]
    Refused(String),

    /// The cause may name hosts and roles, so it is for the log and for operators.
    #[error("its database does not answer")]
    Unreachable(#[source] sqlx::Error),
}

pub async fn check_writable(database: impl PgExecutor<'_>) -> Result<(), Unwritable> {
    match tokio::time::timeout(TIMEOUT, write_obstacle(database)).await {
        Ok(Ok(None)) => Ok(()),
        Ok(Ok(Some(obstacle))) => Err(Unwritable::Refused(obstacle.to_string())),
        Ok(Err(error)) => Err(Unwritable::Unreachable(error)),
        Err(elapsed) => Err(Unwritable::Unreachable(sqlx::Error::Io(elapsed.into()))),
    }
}
