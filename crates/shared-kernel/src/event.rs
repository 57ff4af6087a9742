//! Named events, and the envelope in which they travel.

use chrono::{DateTime, SecondsFormat, SubsecRound, Utc};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeOwned};
use serde_json::Value;
use uuid::Uuid;

use crate::{clock, error::Error};

/// Something that happened, under a name that other services subscribe to.
pub trait Event: Serialize + DeserializeOwned + Send + 'static {
    /// The `eventType`, and the last word of the routing key.
    const NAME: &'static str;

    /// Raise it only for a change that old consumers would misread; they dead-letter newer
    /// versions.
    const SCHEMA_VERSION: u32 = 1;

    /// Fields of `data` that must not be null, blank or the nil UUID when the event is staged.
    const REQUIRED: &'static [&'static str] = &[];
}

/// Why a state is announced again, although nothing happened to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Republished {
    /// An operator asked for it.
    Operator,
    /// A database went back in time.
    Rewind,
}

/// An event with its identity and origin. Its JSON is the message body.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Envelope<T = Value> {
    /// The same in every repeat of the event.
    pub event_id: Uuid,

    /// [`Event::NAME`].
    pub event_type: String,

    /// [`Event::SCHEMA_VERSION`].
    pub schema_version: u32,

    /// When the change was made, to the millisecond.
    #[serde(serialize_with = "serialize_with_milliseconds")]
    pub occurred_at_utc: DateTime<Utc>,

    /// The producer's name. The outbox fills it in.
    pub source_service: String,

    /// The tenant that the change belongs to, where the application has tenants.
    pub tenant_id: Option<i64>,

    /// Events with the same aggregate id reach the broker in the order in which they were staged.
    pub aggregate_id: Uuid,

    /// The aggregate's version after the change.
    pub aggregate_version: i64,

    /// Shared by everything that follows from one request.
    pub correlation_id: Option<String>,

    /// The event whose handler raised this one.
    pub causation_id: Option<Uuid>,

    /// Who made the change.
    pub user_id: Option<String>,

    /// Set if this only repeats a present state. A value that this version does not know reads as
    /// `None`.
    #[serde(
        default,
        skip_serializing_if = "Option::is_none",
        deserialize_with = "republished_if_known"
    )]
    pub republished: Option<Republished>,

    /// The W3C trace context. It travels as a header, not in the body.
    #[serde(skip)]
    pub traceparent: Option<String>,

    /// What tracing vendors added to the trace context. It travels as a header too.
    #[serde(skip)]
    pub tracestate: Option<String>,

    /// The event itself.
    pub data: T,
}

fn serialize_with_milliseconds<S: Serializer>(
    instant: &DateTime<Utc>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&instant.to_rfc3339_opts(SecondsFormat::Millis, true))
}

fn republished_if_known<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Republished>, D::Error> {
    let value = Value::deserialize(deserializer)?;
    Ok(Republished::deserialize(value).ok())
}

/// Whether a required field is null, blank or the nil UUID.
fn is_missing(field: &Value) -> bool {
    match field {
        Value::Null => true,
        Value::String(text) => {
            text.trim().is_empty() || Uuid::try_parse(text).is_ok_and(|id| id.is_nil())
        }
        _ => false,
    }
}

impl Envelope {
    /// Wraps an event that happens now, under a new id.
    ///
    /// # Errors
    /// [`Error::Incomplete`] if the event has no JSON form, or lacks one of its [`Event::REQUIRED`]
    /// fields.
    pub fn new<E: Event>(
        event: &E,
        aggregate_id: Uuid,
        aggregate_version: i64,
    ) -> Result<Self, Error> {
        let data =
            serde_json::to_value(event).map_err(|error| Error::Incomplete(error.to_string()))?;
        if let Some(field) = E::REQUIRED.iter().find(|field| is_missing(&data[field])) {
            return Err(Error::Incomplete(format!("data.{field} is missing")));
        }

        Ok(Self {
            event_id: clock::new_id(),
            event_type: E::NAME.to_owned(),
            schema_version: E::SCHEMA_VERSION,
            occurred_at_utc: clock::now().trunc_subsecs(3),
            source_service: String::new(),
            tenant_id: None,
            aggregate_id,
            aggregate_version,
            correlation_id: None,
            causation_id: None,
            user_id: None,
            republished: None,
            traceparent: None,
            tracestate: None,
            data,
        })
    }

    /// Sets the tenant.
    #[must_use]
    pub fn for_tenant(mut self, tenant_id: i64) -> Self {
        self.tenant_id = Some(tenant_id);
        self
    }

    /// Marks this event as a consequence of `cause`, whose tenant, correlation, user and trace it
    /// takes.
    #[must_use]
    pub fn caused_by<C>(mut self, cause: &Envelope<C>) -> Self {
        self.causation_id = Some(cause.event_id);
        self.tenant_id = cause.tenant_id;
        self.correlation_id.clone_from(&cause.correlation_id);
        self.user_id.clone_from(&cause.user_id);
        self.traceparent.clone_from(&cause.traceparent);
        self.tracestate.clone_from(&cause.tracestate);
        self
    }

    /// Reads `data` as a typed event. Unknown fields are ignored.
    ///
    /// # Errors
    /// If `data` does not have the shape of `E`.
    pub fn decode<E: DeserializeOwned>(&self) -> Result<Envelope<E>, serde_json::Error> {
        Ok(Envelope {
            event_id: self.event_id,
            event_type: self.event_type.clone(),
            schema_version: self.schema_version,
            occurred_at_utc: self.occurred_at_utc,
            source_service: self.source_service.clone(),
            tenant_id: self.tenant_id,
            aggregate_id: self.aggregate_id,
            aggregate_version: self.aggregate_version,
            correlation_id: self.correlation_id.clone(),
            causation_id: self.causation_id,
            user_id: self.user_id.clone(),
            republished: self.republished,
            traceparent: self.traceparent.clone(),
            tracestate: self.tracestate.clone(),
            data: E::deserialize(&self.data)?,
        })
    }
}
