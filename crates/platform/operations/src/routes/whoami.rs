//! What a service reads from the caller's token, so that a client needs no copy of the settings
//! for claims and roles.

use api_types::diagnostics::Identity;
use axum::{Extension, Json, extract::State};
use web::auth::Caller;

use crate::state::Operations;

/// Show the caller's user, tenant and roles, and the service's date
#[utoipa::path(
    get,
    path = "/whoami",
    responses((status = 200, body = Identity)),
    security(("bearer" = []))
)]
pub(crate) async fn whoami(
    Extension(caller): Extension<Caller>,
    State(operations): State<Operations>,
) -> Json<Identity> {
    let mut warnings = Vec::new();
    let tenant_id = match caller.tenant() {
        Ok(tenant) => Some(tenant.0),
        Err(problem) => {
            warnings.push(problem.detail().to_owned());
            None
        }
    };
    let roles = match caller.roles().cloned() {
        None => None,
        Some(Ok(roles)) => Some(roles),
        Some(Err(reason)) => {
            warnings.push(reason);
            Some(Vec::new())
        }
    };

    Json(Identity {
        user_id: caller.user_id,
        tenant_id,
        roles,
        warnings,
        today: operations.database.today(),
    })
}
