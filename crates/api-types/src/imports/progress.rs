//! How far an import has come.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The tenant's import that this replica is running, if any.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImportProgress {
    /// The `X-Correlation-Id` of its request; null if none is running.
    #[schema(required)]
    pub correlation_id: Option<String>,

    /// The file's rows; 0 until it has been read.
    pub rows: usize,

    /// Those that have been taken or refused. None of them shows before the import ends.
    pub done: usize,
}
