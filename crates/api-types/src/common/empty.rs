//! The request that has no fields.

use garde::Validate;
use serde::{Deserialize, Serialize};

/// A body or a query with no fields.
#[derive(Clone, Debug, Default, Serialize, Deserialize, Validate)]
#[serde(deny_unknown_fields)]
pub struct Empty {}
