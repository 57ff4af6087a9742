//! The webhooks' SQL. The functions that it calls are those of the webhooks' migration.

pub mod attempts;
pub mod deliveries;
pub mod encryption;
pub mod endpoints;
pub mod leases;
