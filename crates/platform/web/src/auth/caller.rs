//! A caller's user, tenant and roles.

use axum::http::StatusCode;
use unit_of_work::Tenant;

use crate::problem::Problem;

/// Reads the diagnostics and makes repairs, on every service.
pub const OPERATOR: &str = "operator";

/// Erases people and gathers their data, on every service.
pub const PRIVACY: &str = "privacy";

/// Reads the staff directory, and nothing else.
pub const DIRECTORY: &str = "directory";

/// A valid token may give no tenant or no roles. That is refused only by a route that needs them,
/// so the reason is kept here until then.
#[derive(Clone)]
pub struct Caller {
    pub user_id: String,

    /// An error says why the token gives none.
    pub(super) tenant: Result<Tenant, String>,

    /// See [`roles`](Self::roles).
    pub(super) roles: Option<Result<Vec<String>, String>>,
}

impl Caller {
    pub fn has(&self, role: &str) -> bool {
        match &self.roles {
            None => true,
            Some(Ok(roles)) => roles.iter().any(|held| held == role),
            Some(Err(_)) => false,
        }
    }

    /// `None` is every role. An error says why the token gives none.
    pub fn roles(&self) -> Option<&Result<Vec<String>, String>> {
        self.roles.as_ref()
    }

    pub fn require_any(&self, roles: &[&str]) -> Result<(), Problem> {
        if roles.iter().any(|role| self.has(role)) {
            return Ok(());
        }

        let mut detail = format!("this needs the role {}", roles.join(" or "));
        if let Some(Err(cause)) = &self.roles {
            detail += &format!(", and {cause}");
        }
        Err(Problem::new(StatusCode::FORBIDDEN, "forbidden", detail))
    }

    pub fn tenant(&self) -> Result<Tenant, Problem> {
        self.tenant.clone().map_err(no_tenant)
    }

    /// The same caller, with the same roles, among their tenant's sample data.
    pub(super) fn in_sample_tenant(self) -> Self {
        let too_long =
            || "a tenant whose number has over twelve digits has no sample data".to_owned();
        let tenant = self
            .tenant
            .and_then(|tenant| tenant.sample().ok_or_else(too_long));
        Self { tenant, ..self }
    }
}

pub(super) fn unauthorized(detail: impl Into<String>) -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", detail)
}

pub(super) fn no_tenant(detail: String) -> Problem {
    Problem::new(StatusCode::FORBIDDEN, "no_tenant", detail)
}
