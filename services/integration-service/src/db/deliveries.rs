//! What each endpoint is still owed, and who is sending it. The rules are the functions of the
//! webhooks' migration.

use std::time::Duration;

use sea_orm::{ConnectionTrait, FromQueryResult, Value};
use unit_of_work::{Result, TenantScope, TenantSql, Tracked, Unit, tenant_sql};
use uuid::Uuid;

use super::{
    Truth, across_tenants,
    attempts::Attempt,
    only,
    webhook::{Entity, Model as Webhook, WebhookId},
};

/// A sender that has not been heard from for this long is replaced.
pub const LEASE: Duration = Duration::from_secs(5);

/// One sender's right to send to one endpoint.
#[derive(Clone, Copy, FromQueryResult)]
pub struct Lease {
    pub id: WebhookId,
    pub tenant_id: i64,
    holder: Uuid,
}

/// Takes the endpoints that have something due and no sender.
pub async fn lease(db: &impl ConnectionTrait) -> Result<Vec<Lease>> {
    let sql = "SELECT *, $1 AS holder FROM webhooks_lease($1, $2)";
    across_tenants(db, sql, [Uuid::now_v7().into(), LEASE.as_secs_f64().into()]).await
}

/// Keeps the tenant's senders from claiming until the unit ends. If one may have an event of these
/// aggregates in hand, it waits until they have been kept for `time`.
pub async fn outwait_senders(unit: &Unit, aggregates: Vec<Uuid>, time: Duration) -> Result<()> {
    unit.lock_all::<Webhook>(unit.rows(Entity)).await?;
    let values = [aggregates.into(), time.as_secs_f64().into()];
    unit.run(tenant_sql!("SELECT webhooks_outwait($1, $2, $3)"), values)
        .await
        .map(drop)
}

/// Locks the endpoint, unless that would mean waiting or it is gone.
pub async fn lock_at_once(unit: &Unit, id: WebhookId) -> Result<bool> {
    let sql = tenant_sql!(
        "SELECT FROM webhooks WHERE tenant_id = $1 AND id = $2 FOR NO KEY UPDATE SKIP LOCKED"
    );
    Ok(unit.run(sql, [id.into()]).await? > 0)
}

#[derive(FromQueryResult)]
pub struct Delivery {
    pub aggregate_id: Uuid,
    pub number: i64,
    pub failures: i32,
    pub event_id: Uuid,
    pub event_type: String,
    pub body: String,
}

pub struct Outcome {
    pub aggregate_id: Uuid,
    pub number: i64,
    pub attempt: Attempt,
    /// `None` if it was delivered.
    pub retry_in: Option<Duration>,
}

/// The deliveries of an endpoint that the unit has locked.
pub struct Deliveries<'a> {
    unit: &'a Unit,
    id: WebhookId,
}

impl<'a> Deliveries<'a> {
    pub fn of(unit: &'a Unit, locked: &Tracked<Webhook>) -> Self {
        Self {
            unit,
            id: locked.id,
        }
    }

    /// `$2` is the endpoint.
    async fn run<const N: usize>(&self, sql: TenantSql, values: [Value; N]) -> Result<()> {
        self.unit
            .run(sql, [self.id.into()].into_iter().chain(values))
            .await
            .map(drop)
    }

    /// A new endpoint is owed what comes from now on.
    pub async fn open(&self) -> Result<()> {
        let sql = tenant_sql!(
            "INSERT INTO webhook_progress (webhook_id, position)
             VALUES ($2, coalesce((SELECT last_number FROM feed_heads WHERE tenant_id = $1), 0))"
        );
        self.run(sql, []).await
    }

    /// Deletes the endpoint too.
    pub async fn close(&self) -> Result<()> {
        let sql = tenant_sql!(
            "WITH owed AS (DELETE FROM webhook_deliveries WHERE webhook_id = $2), tried AS (DELETE FROM webhook_attempts WHERE webhook_id = $2)
             DELETE FROM webhooks WHERE tenant_id = $1 AND id = $2"
        );
        self.run(sql, []).await
    }

    /// Ends every wait, and starts the backoff anew.
    pub async fn hurry(&self) -> Result<()> {
        let sql = tenant_sql!(
            "WITH own AS (SELECT id FROM webhooks WHERE tenant_id = $1 AND id = $2),
                  woken AS (UPDATE webhook_progress SET quiet_until = 'epoch' FROM own WHERE webhook_id = own.id)
             UPDATE webhook_deliveries SET due_at = least(due_at, now()), failures = 0 FROM own WHERE webhook_id = own.id AND first_failed_at IS NOT NULL"
        );
        self.run(sql, []).await
    }

    /// Makes the endpoint be owed all that follows an entry. Nothing that it was owed before that
    /// is dropped.
    pub async fn go_back_to(&self, number: i64) -> Result<()> {
        let sql = tenant_sql!(
            "WITH own AS (SELECT id FROM webhooks WHERE tenant_id = $1 AND id = $2),
                  later AS (DELETE FROM webhook_deliveries USING own WHERE webhook_id = own.id AND number > $3)
             UPDATE webhook_progress SET position = least(position, $3) FROM own WHERE webhook_id = own.id"
        );
        self.run(sql, [number.into()]).await
    }

    /// Drops what its saved patterns no longer take.
    pub async fn drop_unwanted(&self) -> Result<()> {
        let delete = tenant_sql!(
            "DELETE FROM webhook_deliveries d USING webhooks w WHERE w.id = $2 AND d.webhook_id = $2
             AND NOT (SELECT routing_key FROM feed_entries e WHERE e.tenant_id = $1 AND e.number = d.number) LIKE ANY (w.key_patterns)"
        );
        self.run(delete, []).await?;
        let promote = tenant_sql!(
            "SELECT webhook_promote(id, ARRAY(SELECT DISTINCT aggregate_id FROM webhook_deliveries WHERE webhook_id = $2))
             FROM webhooks WHERE tenant_id = $1 AND id = $2"
        );
        self.run(promote, []).await
    }

    /// Stores the outcomes and renews the lease; false if it is another's by now. `rest` holds the
    /// whole endpoint back.
    pub async fn settle(
        &self,
        lease: Lease,
        outcomes: &[&Outcome],
        rest: Option<Duration>,
    ) -> Result<bool> {
        let sql = tenant_sql!(
            "SELECT webhook_settle(id, $3, $4, $5, $6::text::jsonb, $7, $8, array_replace($9::float8[], -1, NULL)) AS is_so
             FROM webhooks WHERE tenant_id = $1 AND id = $2"
        );
        let attempts = Vec::from_iter(outcomes.iter().map(|outcome| &outcome.attempt));
        let waits = outcomes
            .iter()
            .map(|outcome| outcome.retry_in.map_or(-1.0, |wait| wait.as_secs_f64()));
        let values = [
            self.id.into(),
            lease.holder.into(),
            LEASE.as_secs_f64().into(),
            rest.map(|rest| rest.as_secs_f64()).into(),
            serde_json::to_string(&attempts)?.into(),
            Vec::from_iter(outcomes.iter().map(|outcome| outcome.aggregate_id)).into(),
            Vec::from_iter(outcomes.iter().map(|outcome| outcome.number)).into(),
            Vec::from_iter(waits).into(),
        ];
        Ok(only::<Truth>(self.unit.query(sql, values).await?)?.is_so)
    }

    /// The next that are due, at most one of an aggregate, with their bodies as the feed has them
    /// now.
    pub async fn claim(&self, aggregates_in_hand: Vec<Uuid>, most: usize) -> Result<Vec<Delivery>> {
        let values = [
            self.id.into(),
            aggregates_in_hand.into(),
            (most as i32).into(),
        ];
        self.unit
            .query(
                tenant_sql!("SELECT * FROM webhook_claim($1, $2, $3, $4)"),
                values,
            )
            .await
    }

    /// Gives up a lease that was just renewed.
    pub async fn release(&self) -> Result<()> {
        let sql = tenant_sql!(
            "UPDATE webhook_progress SET holder = NULL, leased_until = 'epoch'
             WHERE webhook_id = (SELECT id FROM webhooks WHERE tenant_id = $1 AND id = $2)"
        );
        self.run(sql, []).await
    }
}
