//! The integration service: each tenant's events over HTTPS, as a feed to read and as webhooks.
//!
//! It consumes every event of the other services, and appends it to its tenant's *feed*, a numbered
//! list. A client reads the feed with a cursor. A webhook is a position in the feed, from which
//! this service sends the events to a URL.
//!
//! # Features
//!
//! Each feature uses only those above it.
//!
//! - `confirmation`: holding events back while the database may be a restored one.
//! - `feed`: reading the feed, and waiting for it to grow.
//! - `webhooks`: a tenant's endpoints, and sending to them.
//! - `ingestion`: appending incoming events to the feed, and redacting those of erased people.
//! - `privacy`: all that the service holds on one person.
//! - `maintenance`: retention, and the service's own metrics.
//!
//! `settings` starts their background work, and `queries` has the SQL helpers that they share.
//!
//! # Locks
//!
//! An append locks its tenant's row in `feed_heads`, so that the numbers are in the order of the
//! commits. An endpoint's progress, deliveries and attempts change under the lock of its row in
//! `webhooks`. An erasure and a purge lock all of a tenant's endpoints, in the order of their ids.

mod confirmation;
mod feed;
mod ingestion;
mod maintenance;
mod privacy;
mod queries;
mod settings;
mod webhooks;

use service_host::{Access, INTEGRATION_SERVICE, Routes, Service};

use self::feed::rules::INTEGRATOR;
use self::settings::Settings;

const PORT: u16 = 8090;

pub fn service() -> Service {
    let access = Access {
        writer: INTEGRATOR,
        readers: &["hr", "viewer", "it", "recruiter"],
    };
    Service::builder(INTEGRATION_SERVICE, PORT, access, contracts::catalog())
        .about("Events over HTTPS: a feed and webhooks")
        .topic("integration")
        .migrations(migrations::INTEGRATION)
        .routes(routes)
        .consumes_every_event()
        .handlers(|handlers| handlers.on_any(ingestion::handlers::append))
        .needs_data_key()
        .settings::<Settings>()
        .build()
}

fn routes() -> Routes {
    feed::routes::routes()
        .merge(webhooks::routes::routes())
        .merge(privacy::routes::routes())
}
