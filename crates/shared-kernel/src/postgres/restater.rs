//! The application's part in healing.

use std::time::Duration;

use async_trait::async_trait;
use sqlx::FromRow;
use tokio::time::timeout;
use uuid::Uuid;

use crate::{error::BoxError, event::Envelope};

const RESTATE_TIMEOUT: Duration = Duration::from_secs(60);

/// An aggregate of which a witness heard more than this database knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, FromRow)]
#[non_exhaustive]
pub struct LostAggregate {
    /// As in its events.
    pub tenant_id: Option<i64>,

    /// As in its events.
    pub aggregate_id: Uuid,
}

/// An application's part in healing: it announces its present state, under versions from
/// [`version_floor`](super::PostgresStore::version_floor) up. Each call commits its own work, and
/// may be repeated.
#[async_trait]
pub trait Restater: Send + Sync + 'static {
    /// Announces these aggregates again, and gives those that do not exist.
    async fn restate(&self, lost: &[LostAggregate]) -> Result<Vec<LostAggregate>, BoxError>;

    /// Announces that these aggregates are gone, unless they exist by now. It is called once every
    /// witness has sent again what this database forgot. It gives those that cannot be decided yet,
    /// and is asked about them again.
    async fn void(&self, _lost: &[LostAggregate]) -> Result<Vec<LostAggregate>, BoxError> {
        Ok(Vec::new())
    }

    /// Announces the next few of all aggregates, where retention has purged the events that healing
    /// needs. It gives the id after which to go on, or `None` at the end.
    async fn restate_page(&self, _after: Option<Uuid>) -> Result<Option<Uuid>, BoxError> {
        Ok(None)
    }

    /// Stages, under this correlation id, the present state that makes good an event which was
    /// discarded. If it stages nothing, the [disagreement](super::Disagreement) stays until an
    /// operator acknowledges it.
    async fn replace(&self, _discarded: &Envelope, _correlation_id: Uuid) -> Result<(), BoxError> {
        Ok(())
    }
}

/// The restater of a service that has no state to announce.
pub(super) struct NoState;

#[async_trait]
impl Restater for NoState {
    async fn restate(&self, _: &[LostAggregate]) -> Result<Vec<LostAggregate>, BoxError> {
        Ok(Vec::new())
    }
}

/// Waits for a call to a restater, which on a half-open connection would never end.
pub(super) async fn with_restate_timeout<T>(
    call: impl Future<Output = Result<T, BoxError>>,
) -> Result<T, BoxError> {
    match timeout(RESTATE_TIMEOUT, call).await {
        Ok(result) => result,
        Err(_) => Err(format!("announcing records took over {RESTATE_TIMEOUT:?}").into()),
    }
}
