//! The state that routes and background work share.

use std::{ops::Deref, sync::Arc};

use chrono::{DateTime, NaiveDate, Utc};
use chrono_tz::Tz;
use sea_orm::DatabaseConnection;
use shared_kernel::{Outbox, StatusHandle, adapter::Broker, postgres::PostgresStore};

use crate::{Access, auth::Authenticator, diagnostics::Monitor, settings::Settings};

/// What a unit of work needs.
pub(crate) struct Core {
    pub db: DatabaseConnection,
    pub outbox: Outbox,
    pub zone: Tz,
}

pub(crate) fn date_in(zone: Tz, instant: DateTime<Utc>) -> NaiveDate {
    instant.with_timezone(&zone).date_naive()
}

/// A running service. Routes reach it only through the extractors.
#[derive(Clone)]
pub struct App(pub(crate) Arc<Shared>);

pub struct Shared {
    pub(crate) name: &'static str,
    pub(crate) access: Access,
    pub(crate) settings: Settings,
    pub(crate) core: Arc<Core>,
    /// The relay's pool, so that a busy service still answers its readiness probe.
    pub(crate) probe: DatabaseConnection,
    pub(crate) store: Arc<PostgresStore>,
    pub(crate) broker: Arc<dyn Broker>,
    pub(crate) relay_status: StatusHandle,
    pub(crate) consumer_status: StatusHandle,
    pub(crate) authenticator: Authenticator,
    pub(crate) client: reqwest::Client,
    pub(crate) monitor: Monitor,
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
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
