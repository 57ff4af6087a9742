//! A caller's user, tenant and roles.

use axum::http::StatusCode;
use unit_of_work::Tenant;

use crate::problem::Problem;

pub const OPERATOR: &str = "operator";

#[derive(Clone)]
pub struct Caller {
    pub user_id: String,
    pub(super) tenant: Option<Tenant>,
    /// `None` is every role.
    pub(super) roles: Option<Vec<String>>,
}

impl Caller {
    pub fn has(&self, role: &str) -> bool {
        self.roles.as_ref().is_none_or(|roles| roles.iter().any(|held| held == role))
    }

    pub fn require_any(&self, roles: &[&str]) -> Result<(), Problem> {
        if roles.iter().any(|role| self.has(role)) {
            return Ok(());
        }
        Err(Problem::new(StatusCode::FORBIDDEN, "forbidden", format!("this needs the role {}", roles.join(" or "))))
    }

    pub fn tenant(&self) -> Result<Tenant, Problem> {
        self.tenant.ok_or_else(|| Problem::new(StatusCode::FORBIDDEN, "no_tenant", "the token has no tenant_id"))
    }
}

pub(super) fn unauthorized(detail: impl Into<String>) -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", detail)
}
