//! How a service announces its present state again: after a rewind or a discard, and when an
//! operator asks.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use shared_kernel::{
    BoxError, Envelope, Republished, async_trait,
    postgres::{LostAggregate, Restater},
};
use sqlx::AssertSqlSafe;
use unit_of_work::{Database, Origin, Result, Tenant, Trace, Unit};
use uuid::Uuid;
use web::{AnsweringUnit, BRIEF_LOCK_WAIT};

const PAGE: i64 = 256;

/// Announces those of the aggregates that exist, and gives the rest.
pub type Restate = for<'a> fn(&'a Unit, Vec<Uuid>, Republished) -> BoxFuture<'a, Result<Vec<Uuid>>>;

/// Announces that those of the aggregates that do not exist are gone, and gives those that cannot
/// be decided yet.
pub type Void = for<'a> fn(&'a Unit, Vec<Uuid>) -> BoxFuture<'a, Result<Vec<Uuid>>>;

/// Announces the present state that makes a discarded event good, if there is one.
pub type Replace = for<'a> fn(&'a Unit, Envelope) -> BoxFuture<'a, Result<()>>;

/// A service's part in healing a rewind. One whose events nobody keeps state from needs none.
#[derive(Clone, Copy, Default)]
pub struct Recovery {
    restate: Option<(&'static str, Restate)>,
    void: Option<Void>,
    replace: Option<Replace>,
    pub(crate) terminations: &'static [&'static str],
    pub(crate) offers_republish: bool,
}

impl Recovery {
    /// For the aggregates in `table`. `restate` is given lost events' `aggregateId`s, or a page of
    /// the table's `id`s.
    pub fn of(table: &'static str, restate: Restate) -> Self {
        Self {
            restate: Some((table, restate)),
            ..Self::default()
        }
    }

    #[must_use]
    pub fn voiding(self, void: Void) -> Self {
        Self {
            void: Some(void),
            ..self
        }
    }

    /// Without this, each discarded event keeps the status red until an operator acknowledges it.
    #[must_use]
    pub fn replacing(self, replace: Replace) -> Self {
        Self {
            replace: Some(replace),
            ..self
        }
    }

    /// The event types whose loss gives someone back what they should not have. They lead the list,
    /// and have an alert.
    #[must_use]
    pub fn terminations(self, terminations: &'static [&'static str]) -> Self {
        Self {
            terminations,
            ..self
        }
    }

    /// Adds `POST /diagnostics/outbox/republish`.
    #[must_use]
    pub fn offering_republish(self) -> Self {
        Self {
            offers_republish: true,
            ..self
        }
    }
}

/// Which aggregates are announced. With neither field, all are.
#[derive(Clone, Copy, Default)]
pub(crate) struct Choice {
    pub aggregate_id: Option<Uuid>,
    pub tenant_id: Option<i64>,
}

/// Runs a [`Recovery`], in a unit of work for each tenant's share of a batch.
#[derive(Clone)]
pub struct Republisher {
    pub(crate) recovery: Recovery,
    database: Arc<Database>,
}

/// On whose behalf the state is announced.
pub(crate) struct Occasion {
    pub reason: Republished,
    pub user_id: String,
    pub correlation_id: Uuid,
    pub lock_wait: Duration,
}

impl Occasion {
    fn rewind() -> Self {
        let user_id = "healer".to_owned();
        let correlation_id = Uuid::now_v7();
        Self {
            reason: Republished::Rewind,
            user_id,
            correlation_id,
            lock_wait: BRIEF_LOCK_WAIT,
        }
    }
}

type Key = (i64, Uuid);

impl Republisher {
    pub fn new(recovery: Recovery, database: &Arc<Database>) -> Self {
        Self {
            recovery,
            database: Arc::clone(database),
        }
    }

    fn chosen(&self, columns: &str, choice: Choice) -> Option<String> {
        let (table, _) = self.recovery.restate?;
        let one = choice
            .aggregate_id
            .map_or(String::new(), |id| format!(" AND id = '{id}'"));
        let tenant = choice
            .tenant_id
            .map_or(String::new(), |tenant| format!(" AND tenant_id = {tenant}"));
        Some(format!(
            "SELECT {columns} FROM {table} WHERE id > $1{one}{tenant}"
        ))
    }

    pub(crate) async fn count(&self, choice: Choice) -> Result<i64, shared_kernel::Error> {
        let Some(sql) = self.chosen("count(*)", choice) else {
            return Ok(0);
        };
        let query = sqlx::query_scalar(AssertSqlSafe(sql)).bind(Uuid::nil());
        Ok(query
            .fetch_one(self.database.pool.get_postgres_connection_pool())
            .await?)
    }

    /// Announces the next few after an id, and gives their ids in order.
    pub(crate) async fn announce_page(
        &self,
        choice: Choice,
        after: Uuid,
        occasion: &Occasion,
    ) -> Result<Vec<Uuid>> {
        let Some(sql) = self.chosen("tenant_id, id", choice) else {
            return Ok(Vec::new());
        };
        let query =
            sqlx::query_as(AssertSqlSafe(format!("{sql} ORDER BY id LIMIT {PAGE}"))).bind(after);
        let page: Vec<Key> = query
            .fetch_all(self.database.pool.get_postgres_connection_pool())
            .await
            .map_err(shared_kernel::Error::from)?;
        self.announce(&page, occasion).await?;
        Ok(page.into_iter().map(|(_, id)| id).collect())
    }

    async fn announce(&self, keys: &[Key], occasion: &Occasion) -> Result<Vec<Key>> {
        let Some((_, restate)) = self.recovery.restate else {
            return Ok(Vec::new());
        };
        let reason = occasion.reason;
        self.by_tenant(keys, occasion, move |unit, ids| restate(unit, ids, reason))
            .await
    }

    async fn begin(&self, tenant: i64, occasion: &Occasion) -> Result<AnsweringUnit> {
        let origin = Origin {
            tenant: Tenant(tenant),
            user_id: occasion.user_id.clone(),
            correlation_id: occasion.correlation_id.to_string(),
            causation_id: None,
            trace: Trace::default(),
        };
        AnsweringUnit::begin(&self.database, origin, None, occasion.lock_wait).await
    }

    /// Gives what the calls give.
    async fn by_tenant(
        &self,
        keys: &[Key],
        occasion: &Occasion,
        call: impl for<'a> Fn(&'a Unit, Vec<Uuid>) -> BoxFuture<'a, Result<Vec<Uuid>>>,
    ) -> Result<Vec<Key>> {
        let mut tenants = BTreeMap::<i64, Vec<Uuid>>::new();
        let mut left = Vec::new();
        keys.iter()
            .for_each(|&(tenant, id)| tenants.entry(tenant).or_default().push(id));
        for (tenant, ids) in tenants {
            let unit = self.begin(tenant, occasion).await?;
            left.extend(call(&unit, ids).await?.into_iter().map(|id| (tenant, id)));
            unit.commit().await?;
        }
        Ok(left)
    }
}

/// An event with no tenant was never one of a service's own.
fn keys(lost: &[LostAggregate]) -> Vec<Key> {
    lost.iter()
        .filter_map(|lost| Some((lost.tenant_id?, lost.aggregate_id)))
        .collect()
}

fn among(lost: &[LostAggregate], left: &[Key]) -> Vec<LostAggregate> {
    lost.iter()
        .filter(|lost| left.iter().any(|&(_, id)| id == lost.aggregate_id))
        .copied()
        .collect()
}

#[async_trait]
impl Restater for Republisher {
    async fn restate(&self, lost: &[LostAggregate]) -> Result<Vec<LostAggregate>, BoxError> {
        Ok(among(
            lost,
            &self.announce(&keys(lost), &Occasion::rewind()).await?,
        ))
    }

    async fn void(&self, lost: &[LostAggregate]) -> Result<Vec<LostAggregate>, BoxError> {
        let Some(void) = self.recovery.void else {
            return Ok(Vec::new());
        };
        Ok(among(
            lost,
            &self
                .by_tenant(&keys(lost), &Occasion::rewind(), void)
                .await?,
        ))
    }

    async fn restate_page(&self, after: Option<Uuid>) -> Result<Option<Uuid>, BoxError> {
        Ok(self
            .announce_page(
                Choice::default(),
                after.unwrap_or_default(),
                &Occasion::rewind(),
            )
            .await?
            .pop())
    }

    async fn replace(&self, discarded: &Envelope, correlation_id: Uuid) -> Result<(), BoxError> {
        let Some((replace, tenant)) = self.recovery.replace.zip(discarded.tenant_id) else {
            return Ok(());
        };
        let unit = self
            .begin(
                tenant,
                &Occasion {
                    correlation_id,
                    ..Occasion::rewind()
                },
            )
            .await?;
        replace(&unit, discarded.clone()).await?;
        Ok(unit.commit().await?)
    }
}
