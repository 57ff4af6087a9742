//! The settings that say who may call.

use anyhow::anyhow;
use clap::{Args, value_parser};
use http_server::{AllowedHosts, AuthMode, http_url, identity_provider_client, list_entries};
use unit_of_work::Tenant;
use url::Url;
use web::auth::{Authenticator, ClaimMap, ClaimRules, TokenRules};

#[derive(Clone, Args)]
pub struct TokenSettings {
    /// `jwt` needs a key. `open` gives every caller every role, and is for a laptop
    #[arg(long, env, value_enum, ignore_case = true, default_value = "jwt")]
    auth_mode: AuthMode,

    /// In `open` mode: the host names to answer to besides loopback names and that of PUBLIC_URL,

    /// comma-separated
    #[arg(long, env, default_value = "")]
    allowed_hosts: AllowedHosts,

    /// In `open` mode: an address whose host name is answered to as well
    #[arg(long, env)]
    public_url: Option<String>,

    /// An HS256 secret of 32 bytes or more. It works beside an identity provider's keys
    #[arg(long, env, hide_env_values = true)]
    jwt_secret: Option<String>,

    /// An identity provider's key set; needs JWT_ISSUER and JWT_AUDIENCE
    #[arg(long, env)]
    jwt_jwks_url: Option<String>,

    /// The tenant of tokens that name none
    #[arg(long, env, value_parser = value_parser!(i64).range(1..))]
    jwt_default_tenant: Option<i64>,

    /// The `iss` that tokens must have. If it is a URL and there is no key set, its keys are found
    /// by OIDC discovery
    #[arg(long, env)]
    jwt_issuer: Option<String>,

    /// The audience that tokens must have, or several with commas between, of which they must have
    /// one
    #[arg(long, env)]
    jwt_audience: Option<String>,

    /// The claim that histories and events show as `userId` [default: sub, or a pseudonym if that
    /// holds an email address]
    #[arg(long, env)]
    jwt_user_claim: Option<String>,

    /// The claim with the roles: a name, or a JSON pointer such as /realm_access/roles [default:
    /// roles]
    #[arg(long, env)]
    jwt_roles_claim: Option<String>,

    /// The claim with the tenant [default: tenant_id]
    #[arg(long, env)]
    jwt_tenant_claim: Option<String>,

    /// The claim with the audience [default: aud]
    #[arg(long, env)]
    jwt_audience_claim: Option<String>,

    /// The provider's groups with their roles here: `People Team=hr,viewer;IT=it`. No other value
    /// then counts
    #[arg(long, env)]
    jwt_role_map: Option<ClaimMap<String>>,

    /// The provider's tenants with their numbers here: `acme=1;zeta=2`. No other value then counts
    #[arg(long, env)]
    jwt_tenant_map: Option<ClaimMap<Tenant>>,
}

/// Compose files and shells pass an unset variable on as an empty one.
fn non_empty(setting: &Option<String>) -> Option<String> {
    setting.clone().filter(|value| !value.is_empty())
}

fn optional_url(name: &str, setting: &Option<String>) -> anyhow::Result<Option<Url>> {
    let Some(text) = non_empty(setting) else {
        return Ok(None);
    };
    let url = http_url(&text).map_err(|message| anyhow!("{name}: {message}"))?;
    Ok(Some(url))
}

impl TokenSettings {
    pub fn auth_mode(&self) -> AuthMode {
        self.auth_mode
    }

    /// The only hosts to answer to, or `None` for any.
    pub fn hosts(&self) -> anyhow::Result<Option<AllowedHosts>> {
        let public_url = optional_url("PUBLIC_URL", &self.public_url)?;
        Ok(self
            .auth_mode
            .hosts(&self.allowed_hosts, public_url.as_ref()))
    }

    pub fn authenticator(&self) -> anyhow::Result<Authenticator> {
        if self.auth_mode == AuthMode::Open {
            return Ok(Authenticator::open());
        }

        let audiences = self.jwt_audience.as_deref().unwrap_or_default();
        let rules = TokenRules {
            secret: non_empty(&self.jwt_secret),
            keys_url: optional_url("JWT_JWKS_URL", &self.jwt_jwks_url)?,
            issuer: non_empty(&self.jwt_issuer),
            audiences: list_entries(audiences, ',').map(String::from).collect(),
            default_tenant: self.jwt_default_tenant.map(Tenant),
            claims: self.claim_rules(),
        };
        Authenticator::jwt(rules, identity_provider_client()?)
    }

    fn claim_rules(&self) -> ClaimRules {
        let defaults = ClaimRules::default();
        ClaimRules {
            user: non_empty(&self.jwt_user_claim),
            roles: non_empty(&self.jwt_roles_claim).unwrap_or(defaults.roles),
            tenant: non_empty(&self.jwt_tenant_claim).unwrap_or(defaults.tenant),
            audience: non_empty(&self.jwt_audience_claim).unwrap_or(defaults.audience),
            role_map: self.jwt_role_map.clone().unwrap_or_default(),
            tenant_map: self.jwt_tenant_map.clone().unwrap_or_default(),
        }
    }
}
