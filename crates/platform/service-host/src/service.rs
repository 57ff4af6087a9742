//! What a service says about itself, and what follows from that and the catalog.

use std::collections::BTreeSet;

use operations::Recovery;
use shared_kernel::{EventSpec, Outbox, TenantPolicy, postgres::Migration};
use web::{Access, Routes};

use crate::{
    cleaning::CleanableTable,
    handlers::Handlers,
    own_settings::OwnSettingsParser,
    scheduler::{ExpiryStep, ScheduledStep},
    settings::ExtraConsumers,
};

/// The optional service that passes events on over HTTPS. The catalog does not name it, so a
/// producer owes it events only where `EXTRA_CONSUMERS` does.
pub const INTEGRATION_SERVICE: &str = "integration-service";

/// The extra consumers that answer a producer's checks, and so can tell it of a rewind.
const OPTIONAL_WITNESSES: [&str; 1] = [INTEGRATION_SERVICE];

/// Everything that differs between services. [`Service::builder`] makes one, and [`Service::run`]
/// runs it.
pub struct Service {
    // `ServiceBuilder` describes each field.
    pub(crate) name: &'static str,
    pub(crate) about: &'static str,
    pub(crate) port: u16,
    pub(crate) access: Access,
    pub(crate) catalog: Vec<EventSpec>,
    pub(crate) topic: Option<&'static str>,
    pub(crate) tenants: TenantPolicy,
    pub(crate) migrations: &'static [Migration],
    pub(crate) routes: fn() -> Routes,
    pub(crate) handlers: fn(Handlers) -> Handlers,
    pub(crate) recovery: fn() -> Recovery,
    pub(crate) scheduled: Option<ScheduledStep>,
    pub(crate) expiry: Option<ExpiryStep>,
    pub(crate) cleanable_tables: Vec<CleanableTable>,
    pub(crate) own_settings: OwnSettingsParser,
    pub(crate) needs_data_key: bool,
    pub(crate) is_extra_consumer: bool,
}

impl Service {
    /// The service's own migrations, oldest first.
    pub fn migrations(&self) -> &'static [Migration] {
        self.migrations
    }

    /// The same service with one more migration, as its next release might have. It is for tests.
    #[must_use]
    pub fn with_next_migration(self, migration: Migration) -> Self {
        Self {
            migrations: [self.migrations, &[migration]].concat().leak(),
            ..self
        }
    }

    pub(crate) fn produced(&self) -> impl Iterator<Item = &EventSpec> {
        self.catalog
            .iter()
            .filter(|event| event.producer == self.name)
    }

    pub(crate) fn consumed(&self) -> impl Iterator<Item = &EventSpec> {
        self.catalog
            .iter()
            .filter(|event| event.consumers.contains(&self.name))
    }

    /// The services whose events it consumes.
    pub(crate) fn producers(&self) -> BTreeSet<&'static str> {
        self.consumed().map(|event| event.producer).collect()
    }

    /// Every producer and consumer in the catalog, with repeats.
    pub(crate) fn all_services(&self) -> Vec<&'static str> {
        let mut services = Vec::new();
        for event in &self.catalog {
            services.extend(event.consumers);
            services.push(event.producer);
        }
        services
    }

    fn topic(&self) -> &str {
        let of_first_event = self.produced().next().map(EventSpec::topic);
        self.topic.or(of_first_event).unwrap_or(self.name)
    }

    /// An outbox that knows each event's topic, and who owes a receipt for it.
    pub(crate) fn outbox(&self, extra_consumers: &ExtraConsumers) -> Outbox {
        let topic = self.topic();
        let mut outbox = Outbox::new(self.name).topic(topic).tenants(self.tenants);

        for event in self.produced() {
            if event.topic() != topic {
                outbox = outbox.event_topic(event.name, event.topic());
            }
            for consumer in event.consumers {
                outbox = outbox
                    .consumer(consumer, [&event.routing_key])
                    .witnesses([*consumer]);
            }
        }
        outbox = outbox.witnesses(OPTIONAL_WITNESSES);

        if !self.is_extra_consumer {
            for consumer in &extra_consumers.0 {
                outbox = outbox.subscriber(&consumer.name, &consumer.patterns);
            }
        }
        outbox
    }
}
