//! What a service makes of the caller's token, so that a client needs no copy of the claims and
//! maps.

use axum::{Extension, Json, extract::State};
use chrono::NaiveDate;
use serde::Serialize;
use utoipa::ToSchema;
use web::{Problem, auth::Caller};

use crate::state::Operations;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Identity {
    user_id: String,
    /// Null if the token gives none.
    #[schema(required)]
    tenant_id: Option<i64>,
    /// After `JWT_ROLE_MAP`. Null in `open` mode, where the caller has every role.
    #[schema(required, example = json!(["hr"]))]
    roles: Option<Vec<String>>,
    /// Why there is no tenant, or no role.
    #[schema(example = json!([]))]
    warnings: Vec<String>,
    /// The service's date: that of its database's clock, in `TIME_ZONE`.
    today: NaiveDate,
}

/// Show the caller's user, tenant and roles, and the service's date
#[utoipa::path(get, path = "/whoami", responses((status = 200, body = Identity)), security(("bearer" = [])))]
pub(crate) async fn whoami(
    Extension(caller): Extension<Caller>,
    State(operations): State<Operations>,
) -> Json<Identity> {
    let tenant = caller.tenant();
    let roles = caller.roles().cloned();
    let no_tenant = tenant.as_ref().err().map(Problem::detail).map(String::from);
    Json(Identity {
        warnings: no_tenant
            .into_iter()
            .chain(roles.clone().and_then(Result::err))
            .collect(),
        user_id: caller.user_id,
        tenant_id: tenant.ok().map(|tenant| tenant.0),
        roles: roles.map(Result::unwrap_or_default),
        today: operations.database.today(),
    })
}
