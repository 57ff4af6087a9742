//! The time that goes into records, events and ids.
//!
//! It is the system's time until `postgres::read_clock` is first called. From then on it is the
//! database's: the last reading, plus what a monotonic clock has counted since. So replicas agree,
//! whatever their own clocks say.
//!
//! Like the system's clock, it belongs to the whole process, since ids are made where no connection
//! is at hand.

use std::{
    sync::{Mutex, MutexGuard},
    time::Instant,
};

use chrono::{DateTime, TimeDelta, Utc};
use uuid::{ContextV7, Timestamp, Uuid};

use crate::mutex::lock;

/// Readings differ by their round trips. Time that goes back by more than this has been set back.
const MAX_JITTER: TimeDelta = TimeDelta::seconds(10);

static CLOCK: Mutex<Clock> = Mutex::new(Clock::new());

/// The present time.
pub fn now() -> DateTime<Utc> {
    clock().now()
}

/// A version 7 UUID with the time of [`now`]. Within a process, each sorts after the one before.
pub fn new_id() -> Uuid {
    let mut clock = clock();
    let now = clock.now();
    clock.id_at(now)
}

pub(crate) fn clock() -> MutexGuard<'static, Clock> {
    lock(&CLOCK)
}

/// What the database's clock said, somewhere between two instants.
#[derive(Clone, Copy)]
#[cfg_attr(
    not(feature = "postgres"),
    allow(dead_code, reason = "only PostgreSQL gives readings")
)]
pub(crate) struct Reading {
    pub time: DateTime<Utc>,
    pub asked_at: Instant,
    pub received_at: Instant,
}

pub(crate) struct Clock {
    reading: Option<Reading>,

    /// Keeps ids in order, by giving none an earlier time than the one before.
    ids: ContextV7,
    newest_id_at: DateTime<Utc>,
}

impl Clock {
    const fn new() -> Self {
        Self {
            reading: None,
            ids: ContextV7::new(),
            newest_id_at: DateTime::UNIX_EPOCH,
        }
    }

    fn now(&self) -> DateTime<Utc> {
        match self.reading {
            Some(reading) => reading.time + reading.received_at.elapsed(),
            None => Utc::now(),
        }
    }

    fn id_at(&mut self, time: DateTime<Utc>) -> Uuid {
        // Otherwise ids would keep a wrong time long after the clock was put right.
        if time < self.newest_id_at - MAX_JITTER {
            self.ids = ContextV7::new();
            self.newest_id_at = time;
        }
        self.newest_id_at = self.newest_id_at.max(time);

        let seconds = time.timestamp().try_into().unwrap_or_default();
        let timestamp = Timestamp::from_unix(&self.ids, seconds, time.timestamp_subsec_nanos());
        Uuid::new_v7(timestamp)
    }
}

#[cfg(feature = "postgres")]
impl Clock {
    pub fn follows_a_database(&self) -> bool {
        self.reading.is_some()
    }

    /// Takes a reading, unless the present one was asked for later. A slow answer to an earlier
    /// question would set the time back.
    pub fn set(&mut self, reading: Reading) {
        if self
            .reading
            .is_none_or(|last| last.asked_at <= reading.asked_at)
        {
            self.reading = Some(reading);
        }
    }
}

#[cfg(all(test, feature = "postgres"))]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_slow_answer_does_not_replace_a_later_reading() {
        let mut clock = Clock::new();
        let start = Instant::now();
        let next_year = Utc::now() + TimeDelta::days(365);
        clock.set(Reading {
            time: next_year,
            asked_at: start + Duration::from_millis(1),
            received_at: start,
        });
        clock.set(Reading {
            time: Utc::now(),
            asked_at: start,
            received_at: start,
        });
        assert!(clock.now() >= next_year);
    }

    #[test]
    fn ids_stay_in_order_through_jitter_and_follow_a_clock_that_is_set_back() {
        let mut clock = Clock::new();
        let now = Utc::now();
        let first = clock.id_at(now);
        let second = clock.id_at(now - TimeDelta::milliseconds(20));
        let last_year = clock.id_at(now - TimeDelta::days(365));
        assert!(
            last_year < first && first < second,
            "{last_year} {first} {second}"
        );
    }
}
