//! What a service says about itself.

use std::collections::BTreeSet;

use shared_kernel::{EventSpec, Outbox, TenantPolicy, postgres::Migration};
use web::{Access, Routes};

use crate::{handlers::Handlers, scheduler::ScheduledStep, settings::ExtraConsumers};

/// The optional service that passes events on over HTTPS. It is owed them only where
/// `EXTRA_CONSUMERS` names it.
pub const INTEGRATION_SERVICE: &str = "integration-service";
/// The services that store secrets or keyed digests.
const SERVICES_WITH_A_KEY: [&str; 2] = ["employee-service", INTEGRATION_SERVICE];

/// Everything that differs between services.
pub struct Service {
    /// The binary's name, and the producer's and consumer's name in the catalog.
    pub name: &'static str,
    /// One line for `--help` and the API documents.
    pub about: &'static str,
    /// The default port, on 127.0.0.1.
    pub port: u16,
    /// The first word of its routing keys, where the catalog gives an event no other.
    pub topic: &'static str,
    pub tenants: TenantPolicy,
    pub access: Access,
    pub migrations: &'static [Migration],
    /// Every event in the system, with its producer and consumers.
    pub catalog: Vec<EventSpec>,
    pub routes: fn() -> Routes,
    /// Must register exactly the events that the catalog says this service consumes.
    pub handlers: fn(Handlers) -> Handlers,
    pub scheduled: Option<ScheduledStep>,
}

impl Service {
    pub(crate) fn needs_data_key(&self) -> bool {
        SERVICES_WITH_A_KEY.contains(&self.name)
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

    /// Every producer and consumer in the catalog.
    pub(crate) fn parties(&self) -> Vec<&'static str> {
        self.catalog
            .iter()
            .flat_map(|event| event.consumers.iter().copied().chain([event.producer]))
            .collect()
    }

    pub(crate) fn outbox(&self, extra: &ExtraConsumers) -> Outbox {
        let mut outbox = Outbox::new(self.name)
            .topic(self.topic)
            .tenants(self.tenants);
        for event in self.produced() {
            if event.topic() != self.topic {
                outbox = outbox.event_topic(event.name, event.topic());
            }
            for consumer in event.consumers {
                outbox = outbox
                    .consumer(consumer, [&event.routing_key])
                    .witnesses([*consumer]);
            }
        }
        // Unlike any other of the extra consumers, it answers checks.
        outbox = outbox.witnesses([INTEGRATION_SERVICE]);
        // It is given the same settings as the producers, and has nothing to owe anyone.
        let extra = if self.name == INTEGRATION_SERVICE {
            &[]
        } else {
            extra.0.as_slice()
        };
        extra.iter().fold(outbox, |outbox, (name, patterns)| {
            outbox.subscriber(name, patterns)
        })
    }
}
