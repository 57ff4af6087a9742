//! The struct literal, until every service uses the builder.

use std::{cell::RefCell, ffi::OsString, process::ExitCode};

use shared_kernel::{EventSpec, TenantPolicy, postgres::Migration};
use web::{Access, Routes};

use crate::{
    builder::ServiceBuilder, handlers::Handlers, own_settings::OwnSettings,
    scheduler::ScheduledStep, service,
};

thread_local!(static BUILT: RefCell<Option<service::Service>> = const { RefCell::new(None) });

pub struct Service {
    pub name: &'static str,
    pub about: &'static str,
    pub port: u16,
    pub topic: &'static str,
    pub tenants: TenantPolicy,
    pub access: Access,
    pub migrations: &'static [Migration],
    pub catalog: Vec<EventSpec>,
    pub routes: fn() -> Routes,
    pub handlers: fn(Handlers) -> Handlers,
    pub scheduled: Option<ScheduledStep>,
}

impl ServiceBuilder {
    pub fn build(self) -> Service {
        let s = self.0;
        let shown = Service {
            name: s.name,
            about: s.about,
            port: s.port,
            topic: "",
            tenants: s.tenants,
            access: s.access,
            migrations: s.migrations(),
            catalog: Vec::new(),
            routes: s.routes,
            handlers: s.handlers,
            scheduled: s.scheduled,
        };
        BUILT.set(Some(s));
        shown
    }
}

impl Service {
    pub fn builder(
        name: &'static str,
        port: u16,
        access: Access,
        catalog: Vec<EventSpec>,
    ) -> ServiceBuilder {
        service::Service::builder(name, port, access, catalog)
    }

    pub fn migrations(&self) -> &'static [Migration] {
        self.migrations
    }

    pub fn with_next_migration(self, migration: Migration) -> Self {
        let migrations = Self::builder("", 0, self.access, Vec::new())
            .migrations(self.migrations)
            .0
            .with_next_migration(migration)
            .migrations;
        Self { migrations, ..self }
    }

    fn into_builder(self) -> ServiceBuilder {
        if let Some(built) = BUILT.take().filter(|built| built.name == self.name) {
            return ServiceBuilder(built).migrations(self.migrations);
        }
        let mut builder = Self::builder(self.name, self.port, self.access, self.catalog)
            .about(self.about)
            .topic(self.topic)
            .tenants(self.tenants)
            .migrations(self.migrations)
            .routes(self.routes)
            .handlers(self.handlers);
        builder.0.scheduled = self.scheduled;
        builder.0.is_extra_consumer = self.name == service::INTEGRATION_SERVICE;
        builder.0.needs_data_key = builder.0.is_extra_consumer || self.name == "employee-service";
        builder
    }

    pub fn run(self, arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
        self.into_builder().0.run(arguments)
    }

    pub fn run_with<S: OwnSettings>(
        self,
        arguments: impl IntoIterator<Item = OsString>,
    ) -> ExitCode {
        self.into_builder().settings::<S>().0.run(arguments)
    }
}
