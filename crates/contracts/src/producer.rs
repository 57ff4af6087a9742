//! The services that publish events, and their topics.

use serde_json::json;
use shared_kernel::{Event, EventSpec};
use utoipa::PartialSchema;

/// A service that publishes, and the first word of its routing keys.
pub struct Producer {
    pub service: &'static str,
    pub topic: &'static str,
}

impl Producer {
    /// The catalog's entry for the event `E`, which the services named in `consumers` receive.
    pub(crate) fn publishes<E: Event + PartialSchema>(
        &self,
        consumers: &'static [&'static str],
    ) -> EventSpec {
        EventSpec::of::<E>(self.service, self.topic, consumers, json!(E::schema()))
    }
}

pub const EMPLOYEE: Producer = Producer {
    service: "employee-service",
    topic: "employee",
};

/// The employee service's events about hires have a topic of their own, so that each `employee.*`
/// event is a person's state.
pub const HIRE: Producer = Producer {
    service: EMPLOYEE.service,
    topic: "hire",
};

pub const RECRUITMENT: Producer = Producer {
    service: "recruitment-service",
    topic: "recruitment",
};

pub const ASSET: Producer = Producer {
    service: "asset-service",
    topic: "asset",
};
