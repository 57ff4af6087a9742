//! The `info` object, which both documents have.

use serde_json::{Value, json};

use crate::service::Service;

pub(super) fn info(service: &Service) -> Value {
    json!({
        "title": service.name,
        "description": service.about,
        "version": env!("CARGO_PKG_VERSION"),
    })
}
