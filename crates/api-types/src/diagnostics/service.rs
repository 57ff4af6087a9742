//! What a service says about itself and about its caller.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Health {
    #[schema(example = "ok")]
    pub status: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Peers {
    /// The service that answers.
    pub service: String,

    /// `PEER_URLS`, in order.
    #[schema(example = json!(["http://asset-service:8083"]))]
    pub peers: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Identity {
    pub user_id: String,

    /// Null if the token gives none.
    #[schema(required)]
    pub tenant_id: Option<i64>,

    /// After `JWT_ROLE_MAP`. Null in `open` mode, where the caller has every role.
    #[schema(required, example = json!(["hr"]))]
    pub roles: Option<Vec<String>>,

    /// Why there is no tenant, or no role.
    #[schema(example = json!([]))]
    pub warnings: Vec<String>,

    /// The service's date: that of its database's clock, in `TIME_ZONE`.
    pub today: NaiveDate,
}
