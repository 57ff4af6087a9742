//! The ids of other services' records.

use unit_of_work::IdOf;

/// A record of the recruitment service.
pub enum Application {}

pub type ApplicationId = IdOf<Application>;
