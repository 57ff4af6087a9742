//! What all of a service's units of work share.

use chrono::{DateTime, NaiveDate, Utc};
use chrono_tz::Tz;
use sea_orm::DatabaseConnection;
use shared_kernel::{Outbox, postgres::Migration};

/// The tables that every service has beside its own: the history, and the stored answers.
pub const MIGRATIONS: &[Migration] = &[("host", include_str!("migrations/0001_host.sql"))];

/// A service's whole database. The host keeps it, and hands a service's code only scopes of one tenant.
pub struct Database {
    pub pool: DatabaseConnection,
    pub outbox: Outbox,
    pub zone: Tz,
}

impl Database {
    /// The date in the service's time zone.
    pub fn date_at(&self, instant: DateTime<Utc>) -> NaiveDate {
        date_in(self.zone, instant)
    }
}

fn date_in(zone: Tz, instant: DateTime<Utc>) -> NaiveDate {
    instant.with_timezone(&zone).date_naive()
}

#[cfg(test)]
mod tests {
    use chrono_tz::Pacific::{Kiritimati, Pago_Pago};

    #[test]
    fn the_date_turns_over_at_local_midnight() {
        for (zone, instant, date) in [
            (Kiritimati, "2026-03-01T09:59:59Z", "2026-03-01"),
            (Kiritimati, "2026-03-01T10:00:00Z", "2026-03-02"),
            (Pago_Pago, "2026-03-01T10:59:59Z", "2026-02-28"),
            (Pago_Pago, "2026-03-01T11:00:00Z", "2026-03-01"),
        ] {
            assert_eq!(super::date_in(zone, instant.parse().unwrap()).to_string(), date, "{zone} at {instant}");
        }
    }
}
