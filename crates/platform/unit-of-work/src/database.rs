//! What all of a service's units of work share.

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc};
use chrono_tz::Tz;
use sea_orm::DatabaseConnection;
use shared_kernel::{Outbox, clock, postgres::Migration};

use crate::key::WorkingKey;

/// The tables that every service has beside its own: the history, the stored answers and the
/// working key.
pub const MIGRATIONS: &[Migration] = &[
    ("host", include_str!("migrations/0001_host.sql")),
    (
        "days and spellings",
        include_str!("migrations/0002_days_and_spellings.sql"),
    ),
    (
        "answers by record",
        include_str!("migrations/0003_answers_by_record.sql"),
    ),
    ("secrets", include_str!("migrations/0004_secrets.sql")),
    (
        "letter case",
        include_str!("migrations/0005_letter_case.sql"),
    ),
];

/// A service's whole database. The host keeps it, and hands a service's code only scopes of one
/// tenant.
pub struct Database {
    pub pool: DatabaseConnection,
    pub outbox: Outbox,
    pub zone: Tz,
    pub key: WorkingKey,
}

impl Database {
    /// The date in the service's time zone, by the database's clock.
    pub fn today(&self) -> NaiveDate {
        self.date_at(clock::now())
    }

    /// The date in the service's time zone.
    pub fn date_at(&self, instant: DateTime<Utc>) -> NaiveDate {
        date_in(self.zone, instant)
    }

    /// When a day begins in the service's time zone.
    pub fn start_of(&self, day: NaiveDate) -> DateTime<Utc> {
        start_in(self.zone, day)
    }
}

/// The first hour of the day that exists, since a change of the clocks may skip midnight.
fn start_in(zone: Tz, day: NaiveDate) -> DateTime<Utc> {
    let midnight = day.and_time(NaiveTime::MIN);
    for hour in 0..=24 {
        let local = midnight + TimeDelta::hours(hour);
        if let Some(start) = local.and_local_timezone(zone).earliest() {
            return start.to_utc();
        }
    }
    midnight.and_utc()
}

fn date_in(zone: Tz, instant: DateTime<Utc>) -> NaiveDate {
    instant.with_timezone(&zone).date_naive()
}

#[cfg(test)]
mod tests {
    use chrono_tz::Pacific::{Kiritimati, Pago_Pago};

    #[test]
    fn a_day_that_has_no_midnight_starts_an_hour_later() {
        let start = |day: &str| {
            super::start_in(chrono_tz::America::Santiago, day.parse().unwrap()).to_rfc3339()
        };
        assert_eq!(
            [start("2026-09-06"), start("2026-09-07")],
            ["2026-09-06T04:00:00+00:00", "2026-09-07T03:00:00+00:00"]
        );
    }

    #[test]
    fn the_date_turns_over_at_local_midnight() {
        for (zone, instant, date) in [
            (Kiritimati, "2026-03-01T09:59:59Z", "2026-03-01"),
            (Kiritimati, "2026-03-01T10:00:00Z", "2026-03-02"),
            (Pago_Pago, "2026-03-01T10:59:59Z", "2026-02-28"),
            (Pago_Pago, "2026-03-01T11:00:00Z", "2026-03-01"),
        ] {
            assert_eq!(
                super::date_in(zone, instant.parse().unwrap()).to_string(),
                date,
                "{zone} at {instant}"
            );
        }
    }
}
