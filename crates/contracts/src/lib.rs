//! Every StaffRelay event, and the catalog of who publishes and who consumes it.
//!
//! These types are a promise to other programs; `docs/api.md` says how they may change.

/// Names an event after its type. The fields listed must not be null or blank when it is staged.
macro_rules! event {
    ($name:ident $(: $($required:literal),+)?) => {
        impl shared_kernel::Event for $name {
            const NAME: &'static str = stringify!($name);
            $(const REQUIRED: &'static [&'static str] = &[$($required),+];)?
        }
    };
}

pub mod asset;
pub mod employee;
pub mod hire;
pub mod recruitment;

use shared_kernel::{Event, EventSpec};
use utoipa::PartialSchema;

/// A service that publishes, and the first word of its routing keys.
pub struct Producer {
    pub service: &'static str,
    pub topic: &'static str,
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

/// What an erasure puts in place of a text that cannot be left out.
pub const ERASED: &str = "Erased";

impl Producer {
    fn publishes<E: Event + PartialSchema>(&self, consumers: &'static [&'static str]) -> EventSpec {
        EventSpec::of::<E>(
            self.service,
            self.topic,
            consumers,
            serde_json::json!(E::schema()),
        )
    }
}

/// Bindings, receipts and `/asyncapi.json` all come from this list.
pub fn catalog() -> Vec<EventSpec> {
    [
        employee::catalog(),
        hire::catalog(),
        recruitment::catalog(),
        asset::catalog(),
    ]
    .concat()
}
