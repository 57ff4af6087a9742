//! Which messages an operator means, in a query string or a body.

use chrono::{DateTime, NaiveTime, TimeDelta, Utc};
use garde::Validate;
use serde::{
    Deserialize, Deserializer,
    de::{self, IntoDeserializer},
};
use shared_kernel::postgres::Filter;
use unit_of_work::{
    Error,
    values::{Day, Instant, Name, Note},
};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

/// An outbox row's status, or an inbox row's.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, ToSchema)]
pub(crate) enum MessageStatus {
    Pending,
    Processing,
    Failed,
    Processed,
    DeadLettered,
    Discarded,
    Handled,
}

/// An RFC 3339 instant, or a whole day in UTC. Its schema is an instant's, so that generated
/// clients keep their type.
#[derive(Clone, Copy)]
struct Span {
    first: DateTime<Utc>,
    last: DateTime<Utc>,
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let source = || IntoDeserializer::<de::value::Error>::into_deserializer(text.as_str());
        let day = |Day(day)| {
            let first = day.and_time(NaiveTime::MIN).and_utc();
            Self {
                first,
                last: first + TimeDelta::days(1) - TimeDelta::microseconds(1),
            }
        };
        let instant = Instant::deserialize(source()).map(|Instant(instant)| Self {
            first: instant,
            last: instant,
        });
        let expected = "must be a day such as 2026-03-02 or an instant such as 2026-03-02T09:15:00Z, in the years 1900 to 2999";
        instant
            .or_else(|_| Day::deserialize(source()).map(day))
            .map_err(|_| de::Error::custom(expected))
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct MessageFilter {
    #[param(inline)]
    status: Option<MessageStatus>,
    event_type: Option<String>,
    aggregate_id: Option<Uuid>,
    correlation_id: Option<String>,
    tenant_id: Option<i64>,
    /// At or after this instant, or from the start of a day such as `2026-03-02`, in UTC.
    #[param(inline, value_type = Option<Instant>)]
    from: Option<Span>,
    /// At or before this instant, or to the end of such a day.
    #[param(inline, value_type = Option<Instant>)]
    to: Option<Span>,
    /// Outbox rows that an outside queue refused.
    bypassed: Option<bool>,
    /// Outbox rows for which some consumer's receipt is missing.
    awaiting_receipt: Option<bool>,
}

impl MessageFilter {
    pub fn to_filter(&self) -> Filter {
        let mut filter = Filter::default();
        filter.status = self.status.map(|status| format!("{status:?}"));
        filter.event_type.clone_from(&self.event_type);
        filter.aggregate_id = self.aggregate_id;
        filter.correlation_id.clone_from(&self.correlation_id);
        filter.tenant_id = self.tenant_id;
        (filter.from, filter.to) = (self.from.map(|from| from.first), self.to.map(|to| to.last));
        (filter.bypassed, filter.awaiting_receipt) = (self.bypassed, self.awaiting_receipt);
        filter
    }
}

pub(crate) fn one_event(event_id: Uuid) -> Filter {
    let mut filter = Filter::default();
    filter.event_id = Some(event_id);
    filter
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"reason": "The queue that refused it is mended"}))]
pub(crate) struct RepairOne {
    /// For the audit trail.
    #[garde(dive)]
    pub reason: Note,
    /// Only to replay a Processed outbox row: the one queue that gets it again.
    #[garde(dive)]
    pub queue: Option<Name>,
}

/// At least one filter, and a reason.
#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"status": "DeadLettered", "reason": "The queue that refused them is mended", "dryRun": true}))]
pub(crate) struct RepairMany {
    /// For the audit trail.
    #[garde(dive)]
    pub reason: Note,
    /// Only to replay Processed outbox rows: the one queue that gets them again.
    #[garde(dive)]
    pub queue: Option<Name>,
    /// Only count.
    #[serde(default)]
    pub dry_run: bool,
    pub status: Option<MessageStatus>,
    #[garde(dive)]
    event_type: Option<Name>,
    aggregate_id: Option<Uuid>,
    #[garde(dive)]
    correlation_id: Option<Name>,
    tenant_id: Option<i64>,
    #[schema(value_type = Option<Instant>)]
    from: Option<Span>,
    #[schema(value_type = Option<Instant>)]
    to: Option<Span>,
    /// Outbox rows that an outside queue refused.
    bypassed: Option<bool>,
}

impl RepairMany {
    pub fn to_filter(&self) -> Result<Filter, Error> {
        let Self {
            status,
            aggregate_id,
            tenant_id,
            from,
            to,
            bypassed,
            ..
        } = *self;
        let event_type = self.event_type.clone().map(Into::into);
        let correlation_id = self.correlation_id.clone().map(Into::into);
        let filter = MessageFilter {
            status,
            event_type,
            aggregate_id,
            correlation_id,
            tenant_id,
            from,
            to,
            bypassed,
            awaiting_receipt: None,
        }
        .to_filter();
        if filter == Filter::default() {
            let message = "give at least one of status, eventType, aggregateId, correlationId, tenantId, from, to and bypassed";
            return Err(Error::invalid("status", message));
        }
        Ok(filter)
    }
}
