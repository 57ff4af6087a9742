//! Keyset pages of the outbox and the inbox.

use std::{fmt, ops::RangeInclusive, str::FromStr};

use chrono::{DateTime, Datelike, Utc};
use sqlx::FromRow;

use crate::error::Error;

/// A cursor's text comes from a user, and the database would refuse a time far outside these.
const CURSOR_YEARS: RangeInclusive<i32> = 1970..=9999;

/// A position in a list. Its text form is opaque.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRow)]
pub struct Cursor {
    pub(super) time: DateTime<Utc>,
    pub(super) sequence: i64,
}

impl Cursor {
    fn parse(text: &str) -> Option<Self> {
        let (micros, sequence) = text.split_once('_')?;
        let time = DateTime::from_timestamp_micros(micros.parse().ok()?)?;
        if !CURSOR_YEARS.contains(&time.year()) {
            return None;
        }

        let sequence = sequence.parse().ok()?;
        Some(Self { time, sequence })
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let micros = self.time.timestamp_micros();
        write!(formatter, "{micros}_{}", self.sequence)
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(text).ok_or_else(|| Error::Invalid("not a cursor from this list".into()))
    }
}

/// Part of a list, newest first.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Page<T> {
    /// The rows.
    pub items: Vec<T>,

    /// Where the next page starts, if there is one.
    pub next: Option<Cursor>,
}

impl<T> Page<T> {
    /// Takes up to one row more than `limit`, which shows that there is a next page.
    pub(super) fn of(mut items: Vec<T>, limit: usize, cursor_of: impl Fn(&T) -> Cursor) -> Self {
        if items.len() <= limit {
            return Self { items, next: None };
        }

        items.truncate(limit);
        let next = items.last().map(cursor_of);
        Self { items, next }
    }
}
