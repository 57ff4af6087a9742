//! Which messages an operator means.

use chrono::{DateTime, NaiveTime, TimeDelta, Utc};
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{self, IntoDeserializer},
};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::variants::display_as_variant;
use crate::values::{Day, Instant};

/// An outbox row's status, or an inbox row's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum MessageStatus {
    Pending,
    Processing,
    Failed,
    Processed,
    DeadLettered,
    Discarded,
    Handled,
}

display_as_variant!(
    MessageStatus: Pending, Processing, Failed, Processed, DeadLettered, Discarded, Handled
);

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct MessageFilter {
    #[param(inline)]
    pub status: Option<MessageStatus>,

    pub event_type: Option<String>,

    pub aggregate_id: Option<Uuid>,

    pub correlation_id: Option<String>,

    pub tenant_id: Option<i64>,

    /// At or after this instant, or from the start of a day such as `2026-03-02`, in UTC.
    #[param(inline, value_type = Option<Instant>)]
    pub from: Option<TimeSpan>,

    /// At or before this instant, or to the end of such a day.
    #[param(inline, value_type = Option<Instant>)]
    pub to: Option<TimeSpan>,

    /// Outbox rows that an outside queue refused.
    pub bypassed: Option<bool>,

    /// Outbox rows for which some consumer's receipt is missing.
    pub awaiting_receipt: Option<bool>,
}

/// An end of a range of time. Its schema is an instant's, so that generated clients keep their
/// type.
#[derive(Clone, Copy, Debug)]
pub enum TimeSpan {
    Instant(Instant),
    /// A whole day in UTC.
    Day(Day),
}

impl TimeSpan {
    pub fn first(self) -> DateTime<Utc> {
        match self {
            Self::Instant(Instant(instant)) => instant,
            Self::Day(Day(day)) => day.and_time(NaiveTime::MIN).and_utc(),
        }
    }

    /// A day ends with its last microsecond, which is the finest time that PostgreSQL stores.
    pub fn last(self) -> DateTime<Utc> {
        match self {
            Self::Instant(Instant(instant)) => instant,
            Self::Day(_) => self.first() + TimeDelta::days(1) - TimeDelta::microseconds(1),
        }
    }
}

impl Serialize for TimeSpan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Instant(instant) => instant.serialize(serializer),
            Self::Day(day) => day.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for TimeSpan {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let source = IntoDeserializer::<de::value::Error>::into_deserializer(text.as_str());

        if let Ok(instant) = Instant::deserialize(source) {
            return Ok(Self::Instant(instant));
        }
        if let Ok(day) = Day::deserialize(source) {
            return Ok(Self::Day(day));
        }
        Err(de::Error::custom(
            "must be a day such as 2026-03-02 or an instant such as 2026-03-02T09:15:00Z, \
             in the years 1900 to 2999",
        ))
    }
}
