//! Runs a service's [`Recovery`].
//!
//! The kernel's healer knows which aggregates a rewind lost, but not what they are. It hands their
//! ids to the [`Republisher`], which groups them by tenant and calls the service's functions in one
//! unit of work for each tenant. An operator's request to republish takes the same path, with pages
//! of ids that are read from the service's table.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use serde::Serialize;
use shared_kernel::{
    BoxError, Envelope, Republished, async_trait,
    postgres::{LostAggregate, Restater},
};
use sqlx::{AssertSqlSafe, FromRow, PgPool};
use unit_of_work::{Database, Origin, Result, Tenant, Trace, Unit};
use uuid::Uuid;
use web::{AnsweringUnit, BRIEF_LOCK_TIMEOUT};

use crate::recovery::Recovery;

const PAGE_SIZE: i64 = 256;

/// Which aggregates are announced. With neither field, all are. The audit trail keeps its JSON.
#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AggregateFilter {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aggregate_id: Option<Uuid>,

    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenant_id: Option<i64>,
}

impl AggregateFilter {
    /// The SQL condition for the rows that match and whose id is greater than `$1`.
    fn condition(self) -> String {
        let mut condition = "id > $1".to_owned();
        if let Some(id) = self.aggregate_id {
            condition += &format!(" AND id = '{id}'");
        }
        if let Some(tenant) = self.tenant_id {
            condition += &format!(" AND tenant_id = {tenant}");
        }
        condition
    }
}

/// Why, and on whose behalf, state is announced.
pub(crate) struct RepublishContext {
    pub reason: Republished,
    pub user_id: String,
    pub correlation_id: Uuid,
    pub lock_wait: Duration,
}

impl RepublishContext {
    fn healer() -> Self {
        Self {
            reason: Republished::Rewind,
            user_id: "healer".to_owned(),
            correlation_id: Uuid::now_v7(),
            lock_wait: BRIEF_LOCK_TIMEOUT,
        }
    }
}

#[derive(FromRow)]
struct AggregateKey {
    tenant_id: i64,
    id: Uuid,
}

#[derive(Clone)]
pub struct Republisher {
    pub(crate) recovery: Recovery,
    database: Arc<Database>,
}

impl Republisher {
    pub fn new(recovery: Recovery, database: &Arc<Database>) -> Self {
        Self {
            recovery,
            database: Arc::clone(database),
        }
    }

    fn pool(&self) -> &PgPool {
        self.database.pool.get_postgres_connection_pool()
    }

    pub(crate) async fn count(&self, filter: AggregateFilter) -> Result<i64, shared_kernel::Error> {
        let Some(aggregates) = self.recovery.aggregates else {
            return Ok(0);
        };
        let sql = format!(
            "SELECT count(*)
             FROM {}
             WHERE {}",
            aggregates.table,
            filter.condition()
        );
        let query = sqlx::query_scalar(AssertSqlSafe(sql)).bind(Uuid::nil());
        Ok(query.fetch_one(self.pool()).await?)
    }

    /// Announces the page of aggregates that follows an id, and gives their ids in order.
    pub(crate) async fn announce_page(
        &self,
        filter: AggregateFilter,
        after: Uuid,
        context: &RepublishContext,
    ) -> Result<Vec<Uuid>> {
        let Some(aggregates) = self.recovery.aggregates else {
            return Ok(Vec::new());
        };
        let sql = format!(
            "SELECT tenant_id, id
             FROM {}
             WHERE {}
             ORDER BY id
             LIMIT {PAGE_SIZE}",
            aggregates.table,
            filter.condition()
        );
        let page: Vec<AggregateKey> = sqlx::query_as(AssertSqlSafe(sql))
            .bind(after)
            .fetch_all(self.pool())
            .await
            .map_err(shared_kernel::Error::from)?;

        self.announce(&page, context).await?;
        Ok(page.into_iter().map(|key| key.id).collect())
    }

    /// Announces the aggregates that exist, and gives the ids of the others.
    async fn announce(
        &self,
        keys: &[AggregateKey],
        context: &RepublishContext,
    ) -> Result<Vec<Uuid>> {
        let Some(aggregates) = self.recovery.aggregates else {
            return Ok(Vec::new());
        };
        let restate = aggregates.restate;
        let reason = context.reason;
        self.for_each_tenant(keys, context, move |unit, ids| restate(unit, ids, reason))
            .await
    }

    /// Runs `action` on each tenant's ids in a unit of work, and joins the ids that it returns.
    async fn for_each_tenant(
        &self,
        keys: &[AggregateKey],
        context: &RepublishContext,
        action: impl for<'a> Fn(&'a Unit, Vec<Uuid>) -> BoxFuture<'a, Result<Vec<Uuid>>>,
    ) -> Result<Vec<Uuid>> {
        let mut ids_by_tenant = BTreeMap::<i64, Vec<Uuid>>::new();
        for key in keys {
            ids_by_tenant.entry(key.tenant_id).or_default().push(key.id);
        }

        let mut remaining = Vec::new();
        for (tenant, ids) in ids_by_tenant {
            let unit = self.begin(tenant, context).await?;
            remaining.extend(action(&unit, ids).await?);
            unit.commit().await?;
        }
        Ok(remaining)
    }

    async fn begin(&self, tenant: i64, context: &RepublishContext) -> Result<AnsweringUnit> {
        let origin = Origin {
            tenant: Tenant(tenant),
            user_id: context.user_id.clone(),
            correlation_id: context.correlation_id.to_string(),
            causation_id: None,
            trace: Trace::default(),
        };
        AnsweringUnit::begin(&self.database, origin, None, context.lock_wait).await
    }
}

/// Leaves out the aggregates with no tenant, since a service's own events all have one.
fn keys_of(lost: &[LostAggregate]) -> Vec<AggregateKey> {
    lost.iter()
        .filter_map(|aggregate| {
            Some(AggregateKey {
                tenant_id: aggregate.tenant_id?,
                id: aggregate.aggregate_id,
            })
        })
        .collect()
}

fn with_ids(lost: &[LostAggregate], ids: &[Uuid]) -> Vec<LostAggregate> {
    lost.iter()
        .filter(|aggregate| ids.contains(&aggregate.aggregate_id))
        .copied()
        .collect()
}

#[async_trait]
impl Restater for Republisher {
    async fn restate(&self, lost: &[LostAggregate]) -> Result<Vec<LostAggregate>, BoxError> {
        let context = RepublishContext::healer();
        let missing = self.announce(&keys_of(lost), &context).await?;
        Ok(with_ids(lost, &missing))
    }

    async fn void(&self, lost: &[LostAggregate]) -> Result<Vec<LostAggregate>, BoxError> {
        let Some(void) = self.recovery.void else {
            return Ok(Vec::new());
        };
        let context = RepublishContext::healer();
        let undecided = self.for_each_tenant(&keys_of(lost), &context, void).await?;
        Ok(with_ids(lost, &undecided))
    }

    async fn restate_page(&self, after: Option<Uuid>) -> Result<Option<Uuid>, BoxError> {
        let all = AggregateFilter::default();
        let context = RepublishContext::healer();
        let ids = self
            .announce_page(all, after.unwrap_or_default(), &context)
            .await?;
        Ok(ids.last().copied())
    }

    async fn replace(&self, discarded: &Envelope, correlation_id: Uuid) -> Result<(), BoxError> {
        let Some(replace) = self.recovery.replace else {
            return Ok(());
        };
        let Some(tenant) = discarded.tenant_id else {
            return Ok(());
        };
        let context = RepublishContext {
            correlation_id,
            ..RepublishContext::healer()
        };

        let unit = self.begin(tenant, &context).await?;
        replace(&unit, discarded.clone()).await?;
        Ok(unit.commit().await?)
    }
}
