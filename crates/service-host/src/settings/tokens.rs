//! The settings that say who may call.

use anyhow::anyhow;
use clap::{Args, ValueEnum, value_parser};
use unit_of_work::Tenant;
use web::auth::{Authenticator, ClaimMap, ClaimRules, TokenRules, key_client};

use super::values::http_url;

/// Whether callers must say who they are.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum AuthMode {
    Jwt,
    Open,
}

#[derive(Clone, Args)]
pub struct TokenSettings {
    /// `jwt` needs a key. `open` gives every caller every role, and is for a laptop
    #[arg(long, env, value_enum, ignore_case = true, default_value = "jwt")]
    auth_mode: AuthMode,
    /// An HS256 secret of 32 bytes or more
    #[arg(long, env, hide_env_values = true)]
    jwt_secret: Option<String>,
    /// An identity provider's key set; needs JWT_ISSUER and JWT_AUDIENCE
    #[arg(long, env)]
    jwt_jwks_url: Option<String>,
    /// The tenant of tokens that name none
    #[arg(long, env, value_parser = value_parser!(i64).range(1..))]
    jwt_default_tenant: Option<i64>,
    /// The `iss` that tokens must have. With no secret and no key set, its keys are found by OIDC discovery
    #[arg(long, env)]
    jwt_issuer: Option<String>,
    /// The audience that tokens must have
    #[arg(long, env)]
    jwt_audience: Option<String>,
    /// The claim with the roles: a name, or a JSON pointer such as /realm_access/roles [default: roles]
    #[arg(long, env)]
    jwt_roles_claim: Option<String>,
    /// The claim with the tenant [default: tenant_id]
    #[arg(long, env)]
    jwt_tenant_claim: Option<String>,
    /// The claim with the audience [default: aud]
    #[arg(long, env)]
    jwt_audience_claim: Option<String>,
    /// The provider's groups with their roles here: `People Team=hr,viewer;IT=it`. No other value then counts
    #[arg(long, env)]
    jwt_role_map: Option<ClaimMap<String>>,
    /// The provider's tenants with their numbers here: `acme=1;zeta=2`. No other value then counts
    #[arg(long, env)]
    jwt_tenant_map: Option<ClaimMap<Tenant>>,
}

/// Compose files and shells pass an unset variable on as an empty one.
fn given(setting: &Option<String>) -> Option<String> {
    setting.clone().filter(|value| !value.is_empty())
}

impl TokenSettings {
    pub fn authenticator(&self) -> anyhow::Result<Authenticator> {
        if self.auth_mode == AuthMode::Open {
            return Ok(Authenticator::open());
        }
        let (keys_url, usual) = (given(&self.jwt_jwks_url).as_deref().map(http_url).transpose(), ClaimRules::default());
        let rules = TokenRules {
            secret: given(&self.jwt_secret),
            keys_url: keys_url.map_err(|message| anyhow!("JWT_JWKS_URL: {message}"))?,
            issuer: given(&self.jwt_issuer),
            audience: given(&self.jwt_audience),
            default_tenant: self.jwt_default_tenant.map(Tenant),
            claims: ClaimRules {
                roles: given(&self.jwt_roles_claim).unwrap_or(usual.roles),
                tenant: given(&self.jwt_tenant_claim).unwrap_or(usual.tenant),
                audience: given(&self.jwt_audience_claim).unwrap_or(usual.audience),
                role_map: self.jwt_role_map.clone().unwrap_or_default(),
                tenant_map: self.jwt_tenant_map.clone().unwrap_or_default(),
            },
        };
        Authenticator::jwt(rules, key_client()?)
    }
}
