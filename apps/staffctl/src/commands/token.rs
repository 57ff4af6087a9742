//! `token`: an HS256 token for services that have `JWT_SECRET`.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use jsonwebtoken::{EncodingKey, Header};
use serde_json::{Value, json};

use crate::{connection::Connection, exit::Exit, output::Output};

const MIN_SECRET_BYTES: usize = 32;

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
            self.secret.len() >= MIN_SECRET_BYTES,
            "JWT_SECRET must have at least {MIN_SECRET_BYTES} bytes"
        );
        let claims = self.claims(connection.tenant);
        let key = EncodingKey::from_secret(self.secret.as_bytes())?;
        let token = jsonwebtoken::encode(&Header::default(), &claims, &key)?;

        output.print(&json!({ "token": token, "claims": claims }), || token);
        Ok(Exit::Success)
    }

    /// Claims that are absent or empty are left out.
    fn claims(&self, tenant: Option<i64>) -> Value {
        let expiry = jsonwebtoken::get_current_timestamp().saturating_add(self.ttl.as_secs());
        let audiences = self.audience.as_deref().unwrap_or_default().split(',');
        let audience = audiences.map(str::trim).find(|name| !name.is_empty());

        let mut claims = json!({
            "sub": self.sub,
            "exp": expiry,
            "roles": self.roles,
            "tenant_id": tenant,
            "iss": self.issuer,
            "aud": audience,
        });
        if let Value::Object(claims) = &mut claims {
            claims.retain(|_, value| !value.is_null() && value != "");
        }
        claims
    }
}
