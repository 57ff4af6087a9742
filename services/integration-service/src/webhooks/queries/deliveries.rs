//! What each endpoint is still owed.
//!
//! An endpoint's row in `webhook_progress` has its `position` in the feed. The entries after that
//! are owed without being listed. Those up to it that are not yet delivered have a row in
//! `webhook_deliveries`, where only the oldest of each aggregate can be due.

use std::time::Duration;

use api_types::integration::Attempt;
use sea_orm::FromQueryResult;
use unit_of_work::{Result, TenantScope, Tracked, Unit, tenant_sql};
use uuid::Uuid;

use super::leases::{LEASE_DURATION, Lease};
use crate::{
    queries::{BoolRow, single_row},
    webhooks::model::{Webhook, WebhookId},
};

/// Stands for null in the array of waits, which is bound as plain numbers.
const NO_RETRY: f64 = -1.0;

#[derive(FromQueryResult)]
pub struct Delivery {
    pub aggregate_id: Uuid,

    /// Its entry's number in the feed.
    pub number: i64,

    pub failures: i32,
    pub event_id: Uuid,
    pub event_type: String,
    pub body: String,
}

/// What is stored once a delivery has been tried.
pub struct DeliveryOutcome {
    pub aggregate_id: Uuid,
    pub number: i64,
    pub attempt: Attempt,

    /// `None` if it was delivered.
    pub retry_in: Option<Duration>,
}

/// The deliveries of an endpoint that the unit has locked. In each statement, `$2` is the endpoint.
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

    /// A new endpoint is owed what comes after the feed's present end.
    pub async fn start_at_end(&self) -> Result<()> {
        let sql = tenant_sql!(
            "INSERT INTO webhook_progress (webhook_id, position)
             VALUES ($2, coalesce((SELECT last_number FROM feed_heads WHERE tenant_id = $1), 0))"
        );
        self.unit.run(sql, [self.id.into()]).await?;
        Ok(())
    }

    /// Deletes the deliveries, the attempts and the endpoint itself.
    pub async fn delete_with_endpoint(&self) -> Result<()> {
        let sql = tenant_sql!(
            "WITH deliveries AS (DELETE FROM webhook_deliveries WHERE webhook_id = $2),
                  attempts AS (DELETE FROM webhook_attempts WHERE webhook_id = $2)
             DELETE FROM webhooks
             WHERE tenant_id = $1 AND id = $2"
        );
        self.unit.run(sql, [self.id.into()]).await?;
        Ok(())
    }

    /// Ends every wait, and starts the backoff anew.
    pub async fn retry_now(&self) -> Result<()> {
        let sql = tenant_sql!(
            "WITH endpoint AS (
                 SELECT id
                 FROM webhooks
                 WHERE tenant_id = $1 AND id = $2
             ), woken AS (
                 UPDATE webhook_progress
                 SET quiet_until = 'epoch'
                 FROM endpoint
                 WHERE webhook_id = endpoint.id
             )
             UPDATE webhook_deliveries
             SET due_at = least(due_at, now()), failures = 0
             FROM endpoint
             WHERE webhook_id = endpoint.id AND first_failed_at IS NOT NULL"
        );
        self.unit.run(sql, [self.id.into()]).await?;
        Ok(())
    }

    /// Makes the endpoint be owed all that follows an entry. Nothing that it was owed before that
    /// is dropped.
    pub async fn replay_after(&self, number: i64) -> Result<()> {
        let sql = tenant_sql!(
            "WITH endpoint AS (
                 SELECT id
                 FROM webhooks
                 WHERE tenant_id = $1 AND id = $2
             ), later AS (
                 DELETE FROM webhook_deliveries
                 USING endpoint
                 WHERE webhook_id = endpoint.id AND number > $3
             )
             UPDATE webhook_progress
             SET position = least(position, $3)
             FROM endpoint
             WHERE webhook_id = endpoint.id"
        );
        self.unit.run(sql, [self.id.into(), number.into()]).await?;
        Ok(())
    }

    /// Drops what the endpoint's saved patterns do not take.
    pub async fn drop_unwanted(&self) -> Result<()> {
        let delete = tenant_sql!(
            "DELETE FROM webhook_deliveries delivery
             USING webhooks webhook
             WHERE webhook.id = $2
               AND delivery.webhook_id = $2
               AND NOT (
                   SELECT routing_key
                   FROM feed_entries entry
                   WHERE entry.tenant_id = $1 AND entry.number = delivery.number
               ) LIKE ANY (webhook.key_patterns)"
        );
        self.unit.run(delete, [self.id.into()]).await?;

        // An aggregate may have lost its oldest delivery, and its next must then become due.
        let promote = tenant_sql!(
            "SELECT webhook_promote(id, ARRAY(
                 SELECT DISTINCT aggregate_id
                 FROM webhook_deliveries
                 WHERE webhook_id = $2
             ))
             FROM webhooks
             WHERE tenant_id = $1 AND id = $2"
        );
        self.unit.run(promote, [self.id.into()]).await?;
        Ok(())
    }

    /// Stores the outcomes and renews the lease. It gives `false` if another sender has the lease.
    /// `endpoint_delay` holds all the endpoint's deliveries back.
    pub async fn settle(
        &self,
        lease: Lease,
        outcomes: &[&DeliveryOutcome],
        endpoint_delay: Option<Duration>,
    ) -> Result<bool> {
        let sql = tenant_sql!(
            "SELECT webhook_settle(
                 id, $3, $4, $5, $6::text::jsonb, $7, $8, array_replace($9::float8[], -1, NULL)
             ) AS value
             FROM webhooks
             WHERE tenant_id = $1 AND id = $2"
        );

        let mut attempts = Vec::with_capacity(outcomes.len());
        let mut aggregate_ids = Vec::with_capacity(outcomes.len());
        let mut numbers = Vec::with_capacity(outcomes.len());
        let mut retry_seconds = Vec::with_capacity(outcomes.len());
        for outcome in outcomes {
            attempts.push(&outcome.attempt);
            aggregate_ids.push(outcome.aggregate_id);
            numbers.push(outcome.number);
            retry_seconds.push(outcome.retry_in.map_or(NO_RETRY, |wait| wait.as_secs_f64()));
        }

        let values = [
            self.id.into(),
            lease.holder.into(),
            LEASE_DURATION.as_secs_f64().into(),
            endpoint_delay.map(|delay| delay.as_secs_f64()).into(),
            serde_json::to_string(&attempts)?.into(),
            aggregate_ids.into(),
            numbers.into(),
            retry_seconds.into(),
        ];
        let row: BoolRow = single_row(self.unit.query(sql, values).await?)?;
        Ok(row.value)
    }

    /// The next deliveries that are due, with their bodies as the feed has them at this moment.
    /// There is at most one of each aggregate, and none of those that are `in_flight`.
    pub async fn claim(&self, in_flight: Vec<Uuid>, limit: usize) -> Result<Vec<Delivery>> {
        let sql = tenant_sql!("SELECT * FROM webhook_claim($1, $2, $3, $4)");
        let values = [self.id.into(), in_flight.into(), (limit as i32).into()];
        self.unit.query(sql, values).await
    }

    /// Gives up a lease that this unit has renewed.
    pub async fn release_lease(&self) -> Result<()> {
        let sql = tenant_sql!(
            "UPDATE webhook_progress
             SET holder = NULL, leased_until = 'epoch'
             WHERE webhook_id = (SELECT id FROM webhooks WHERE tenant_id = $1 AND id = $2)"
        );
        self.unit.run(sql, [self.id.into()]).await?;
        Ok(())
    }
}
