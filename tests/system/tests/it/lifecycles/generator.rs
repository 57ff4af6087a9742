//! Random choices, and the simulated calendar.

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc};
use fastrand::Rng;
use uuid::Uuid;

/// There are few, so that many steps meet the same person.
const PEOPLE: usize = 2;

/// Every random choice comes from here, so that a seed gives the same story each time.
pub struct Generator {
    pub rng: Rng,
    pub today: NaiveDate,

    /// The number of steps so far, which serves as the time of day in seconds.
    pub ticks: i64,
}

impl Generator {
    pub fn now(&self) -> DateTime<Utc> {
        self.today.and_time(NaiveTime::MIN).and_utc() + TimeDelta::seconds(self.ticks)
    }

    /// A day near today, in the past or in the future.
    pub fn day(&mut self) -> NaiveDate {
        self.today + TimeDelta::days(self.rng.i64(-3..6))
    }

    pub fn maybe_day(&mut self) -> Option<NaiveDate> {
        if self.one_in(3) {
            None
        } else {
            Some(self.day())
        }
    }

    pub fn one_in(&mut self, times: u8) -> bool {
        self.rng.u8(..times) == 0
    }

    pub fn person(&mut self) -> Uuid {
        Uuid::from_u128(self.rng.usize(..PEOPLE) as u128 + 1)
    }
}
