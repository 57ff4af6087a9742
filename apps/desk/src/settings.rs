//! Settings: environment variables, each also a flag.

use std::net::SocketAddr;

use chrono_tz::Tz;
use clap::{Args, Parser, Subcommand};
use http_server::{AllowedHosts, AuthMode, LogFormat, http_url};
use url::Url;

#[derive(Subcommand)]
pub enum Command {
    /// Ask the running desk whether it is ready, and exit with 0 if so
    Health,
}

/// StaffRelay's web application, for HR, recruiters and IT
#[derive(Parser)]
#[command(name = "desk", version)]
pub struct Settings {
    #[command(subcommand)]
    pub command: Option<Command>,

    /// Where to listen
    #[arg(long, env, default_value = "127.0.0.1:8080")]
    pub http_addr: SocketAddr,

    /// As the services have it. `jwt` needs the settings for sign-in; `open` gives everyone every
    /// role, and is for a laptop
    #[arg(long, env, value_enum, ignore_case = true, default_value = "jwt")]
    pub auth_mode: AuthMode,

    /// In `open` mode: the host names to answer to besides loopback names and that of PUBLIC_URL,
    /// comma-separated
    #[arg(long, env, default_value = "")]
    pub allowed_hosts: AllowedHosts,

    /// The employee service
    #[arg(long, env, default_value = "http://127.0.0.1:8081", value_parser = http_url)]
    pub employee_url: Url,

    /// The recruitment service
    #[arg(long, env, default_value = "http://127.0.0.1:8082", value_parser = http_url)]
    pub recruitment_url: Url,

    /// The asset service
    #[arg(long, env, default_value = "http://127.0.0.1:8083", value_parser = http_url)]
    pub asset_url: Url,

    /// The integration service. Without it there are no webhooks
    #[arg(long, env)]
    pub integration_url: Option<String>,

    /// A proxy for calls to the services. HTTP_PROXY and HTTPS_PROXY count only for the identity
    /// provider
    #[arg(long, env, hide_env_values = true)]
    pub service_proxy: Option<String>,

    /// As the services have it: the IANA zone of today's date, and of the times that are shown and
    /// typed
    #[arg(long, env, default_value = "UTC")]
    pub time_zone: Tz,

    /// How log lines are written; RUST_LOG says which
    #[arg(long, env, value_enum, ignore_case = true, default_value = "text")]
    pub log_format: LogFormat,

    #[command(flatten)]
    pub sign_in: SignInSettings,
}

#[derive(Args)]
#[command(next_help_heading = "Sign-in")]
pub struct SignInSettings {
    /// The address at which browsers reach the desk, with no path
    #[arg(long, env)]
    pub public_url: Option<String>,

    /// The identity provider's issuer, exactly as it names itself
    #[arg(long, env)]
    pub oidc_issuer: Option<String>,

    /// The desk's client at the provider. Its redirect URI is PUBLIC_URL/sign-in/callback
    #[arg(long, env)]
    pub oidc_client_id: Option<String>,

    /// That client's secret, unless it is a public one
    #[arg(long, env, hide_env_values = true)]
    pub oidc_client_secret: Option<String>,

    /// With spaces or commas between. Some providers renew a sign-in only with offline_access
    /// [default: openid profile email]
    #[arg(long, env)]
    pub oidc_scopes: Option<String>,

    /// The `audience` to ask for, where the provider gives a JWT only then
    #[arg(long, env)]
    pub oidc_audience: Option<String>,

    /// 32 bytes or more, the same on every replica. It encrypts the cookies
    #[arg(long, env, hide_env_values = true)]
    pub session_secret: Option<String>,
}

/// A setting's value, unless it is empty. Compose files and shells pass an unset variable on as an
/// empty one.
pub fn non_empty(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().filter(|value| !value.is_empty())
}
