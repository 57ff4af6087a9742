//! Where a piece of work comes from.

use serde::Serialize;
use uuid::Uuid;

use crate::rows::Tenant;

/// On whose behalf, and because of what, the work is done. It is serialised as the history has it.
#[derive(Serialize)]
pub struct Origin {
    #[serde(skip)]
    pub tenant: Tenant,

    pub user_id: String,
    pub correlation_id: String,

    #[serde(skip)]
    pub causation_id: Option<Uuid>,

    #[serde(skip)]
    pub trace: Trace,
}

/// A W3C trace context.
#[derive(Clone, Default)]
pub struct Trace {
    pub parent: Option<String>,
    pub state: Option<String>,
}
