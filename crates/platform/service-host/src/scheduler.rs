//! What a service's scheduled work is given.

mod statements;

use std::{sync::Arc, time::Duration};

use chrono::NaiveDate;
use futures_util::future::BoxFuture;
use sea_orm::ConnectionTrait;
use unit_of_work::{Database, Origin, Result, Tenant, Trace};
use uuid::Uuid;
use web::{AnsweringUnit, BRIEF_LOCK_WAIT};

/// One step of a service's scheduled work. It returns whether more is due at once.
pub type ScheduledStep = fn(Scheduler) -> BoxFuture<'static, Result<bool>>;

/// One step of erasing whoever has been idle for so long. It returns whether more is due at once.
pub type ExpiryStep = fn(Scheduler, Duration) -> BoxFuture<'static, Result<bool>>;

/// What a scheduled step works with. Every replica runs the steps, so one must check again under
/// its lock.
#[derive(Clone)]
pub struct Scheduler(pub(crate) Arc<Database>);

impl Scheduler {
    /// The whole database, for finding which tenants' records are due. A statement gets 30 seconds.
    pub fn all_tenants(&self) -> &impl ConnectionTrait {
        self
    }

    /// By the database's clock, as it was last read. A unit reads it anew.
    pub fn today(&self) -> NaiveDate {
        self.0.today()
    }

    /// Opens a unit of work that starts a flow of its own. It gives up soon on a lock, which the
    /// next step will try again.
    pub async fn unit(&self, tenant: Tenant) -> Result<AnsweringUnit> {
        let user_id = "scheduler".to_owned();
        let correlation_id = Uuid::now_v7().to_string();
        let origin = Origin {
            tenant,
            user_id,
            correlation_id,
            causation_id: None,
            trace: Trace::default(),
        };
        AnsweringUnit::begin(&self.0, origin, None, BRIEF_LOCK_WAIT).await
    }
}
