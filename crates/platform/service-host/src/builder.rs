//! Describes a service, one part at a time.

use operations::Recovery;
use shared_kernel::{EventSpec, TenantPolicy, postgres::Migration};
use unit_of_work::Cleanable;
use web::{Access, Routes};

use crate::{
    cleaning::CleanableTable,
    handlers::Handlers,
    own_settings::{OwnSettings, OwnSettingsParser},
    scheduler::{ExpiryStep, ScheduledStep},
    service::Service,
};

/// The optional parts of a [`Service`]. `docs/new-service.md` has a whole example.
#[must_use]
pub struct ServiceBuilder(Service);

impl Service {
    /// Begins with what has no default.
    ///
    /// - `name` is the program's name, and the service's name in the catalog.
    /// - `port` is where it listens, on 127.0.0.1, unless `HTTP_ADDR` is set.
    /// - `access` has the roles that may read and change its `/api`.
    /// - `catalog` has every event in the system, with its producer and its consumers.
    pub fn builder(
        name: &'static str,
        port: u16,
        access: Access,
        catalog: Vec<EventSpec>,
    ) -> ServiceBuilder {
        ServiceBuilder(Self {
            name,
            about: "",
            port,
            access,
            catalog,
            topic: None,
            tenants: TenantPolicy::Required,
            migrations: &[],
            routes: Routes::new,
            handlers: |handlers| handlers,
            recovery: Recovery::default,
            scheduled: None,
            expiry: None,
            cleanable_tables: Vec::new(),
            own_settings: OwnSettingsParser::NONE,
            needs_data_key: false,
            is_extra_consumer: false,
        })
    }
}

impl ServiceBuilder {
    /// One line for `--help` and the API documents.
    pub fn about(mut self, about: &'static str) -> Self {
        self.0.about = about;
        self
    }

    /// The first word of its routing keys, where the catalog gives an event no other. The default
    /// is the topic of its first event in the catalog, or else its name.
    pub fn topic(mut self, topic: &'static str) -> Self {
        self.0.topic = Some(topic);
        self
    }

    /// What its outbox asks of an event's tenant. The default is [`TenantPolicy::Required`].
    pub fn tenants(mut self, policy: TenantPolicy) -> Self {
        self.0.tenants = policy;
        self
    }

    /// Its own tables. They are migrated after the kernel's and the host's.
    pub fn migrations(mut self, migrations: &'static [Migration]) -> Self {
        self.0.migrations = migrations;
        self
    }

    /// Its routes, which must all be under `/api`.
    pub fn routes(mut self, routes: fn() -> Routes) -> Self {
        self.0.routes = routes;
        self
    }

    /// Registers its event handlers. The service does not start unless they are for exactly the
    /// events that the catalog says it consumes.
    pub fn handlers(mut self, register: fn(Handlers) -> Handlers) -> Self {
        self.0.handlers = register;
        self
    }

    /// How it announces its present state after a rewind, or in place of a discarded event. A
    /// service needs this if another keeps state from its events.
    pub fn recovery(mut self, recovery: fn() -> Recovery) -> Self {
        self.0.recovery = recovery;
        self
    }

    /// A step that every replica runs each second, and at once while it returns true.
    pub fn scheduled(mut self, step: ScheduledStep) -> Self {
        self.0.scheduled = Some(step);
        self
    }

    /// The step by which retention erases idle people, where `CANDIDATE_RETENTION` is set.
    pub fn expiry(mut self, step: ExpiryStep) -> Self {
        self.0.expiry = Some(step);
        self
    }

    /// Cleans, at the start, the records of this kind that a migration has listed in
    /// `uncleaned_records`. Kinds are cleaned in the order of these calls.
    pub fn cleans<A: Cleanable>(mut self) -> Self {
        self.0.cleanable_tables.push(CleanableTable::of::<A>());
        self
    }

    /// Reads settings of its own beside the host's, and starts its own background work from them.
    pub fn settings<S: OwnSettings>(mut self) -> Self {
        self.0.own_settings = OwnSettingsParser::of::<S>();
        self
    }

    /// Makes it require `DATA_KEY`, for a service that stores secrets or keyed digests. Without
    /// this, [`Unit::key`](unit_of_work::Unit::key) fails.
    pub fn needs_data_key(mut self) -> Self {
        self.0.needs_data_key = true;
        self
    }

    /// For an optional service, which the producers know from `EXTRA_CONSUMERS` and not from the
    /// catalog. It becomes a consumer of every event in its own copy of the catalog. It is given
    /// the same settings as the producers, so it ignores `EXTRA_CONSUMERS` itself.
    pub fn consumes_every_event(mut self) -> Self {
        for event in &mut self.0.catalog {
            event.consumers = [event.consumers, &[self.0.name]].concat().leak();
        }
        self.0.is_extra_consumer = true;
        self
    }

    pub fn build(self) -> Service {
        self.0
    }
}
