//! `token`: an HS256 token for services that have `JWT_SECRET`.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use jsonwebtoken::{EncodingKey, Header};
use serde_json::json;

use crate::{Exit, connection::Connection, output::Output};

#[derive(Args)]
pub struct Options {
    /// Who it is for; history and the audit trail show this, or a pseudonym in place of an email
    /// address
    #[arg(long, default_value = "staffctl")]
    sub: String,
    /// Any of hr, recruiter, it, viewer, directory, privacy, integrator and operator,
    /// comma-separated
    #[arg(
        long,
        alias = "role",
        value_delimiter = ',',
        default_value = "operator"
    )]
    roles: Vec<String>,
    /// How long it is valid
    #[arg(long, default_value = "1h", value_parser = humantime::parse_duration)]
    ttl: Duration,
    /// The services' JWT_SECRET
    #[arg(long, env = "JWT_SECRET", hide_env_values = true)]
    secret: String,
    /// The services' JWT_ISSUER, if they have one
    #[arg(long, env = "JWT_ISSUER")]
    issuer: Option<String>,
    /// The services' JWT_AUDIENCE, if they have one. Of several, the first is used
    #[arg(long, env = "JWT_AUDIENCE")]
    audience: Option<String>,
}

impl Options {
    pub fn run(self, connection: &Connection, output: Output) -> Result<Exit> {
        ensure!(
            self.secret.len() >= 32,
            "JWT_SECRET must have at least 32 bytes"
        );
        let expiry = jsonwebtoken::get_current_timestamp().saturating_add(self.ttl.as_secs());
        let audience = self
            .audience
            .iter()
            .flat_map(|list| list.split(','))
            .map(str::trim)
            .find(|one| !one.is_empty());
        let mut claims = json!({
            "sub": self.sub, "exp": expiry, "roles": self.roles, "tenant_id": connection.tenant, "iss": self.issuer, "aud": audience,
        });
        claims
            .as_object_mut()
            .into_iter()
            .for_each(|claims| claims.retain(|_, value| !value.is_null() && value != ""));
        let token = jsonwebtoken::encode(
            &Header::default(),
            &claims,
            &EncodingKey::from_secret(self.secret.as_bytes())?,
        )?;
        output.print(&json!({ "token": token, "claims": claims }), || {
            token.clone()
        });
        Ok(Exit::Fine)
    }
}
