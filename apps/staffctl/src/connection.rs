//! Where the services are, and who calls them.

use anyhow::{Result, anyhow};
use clap::Args;
use client::{Service, http_client_through};
use reqwest::Url;

const SERVICE_NAMES: [&str; 4] = ["employee", "recruitment", "asset", INTEGRATION];
const INTEGRATION: &str = "integration";
const DEFAULT_INTEGRATION_URL: &str = "http://127.0.0.1:8090";

#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// Only this service: employee, recruitment, asset, integration, or any service's URL. May be
    /// repeated
    #[arg(long, short, global = true, value_parser = name_or_url)]
    service: Vec<String>,

    #[arg(
        long,
        env,
        global = true,
        default_value = "http://127.0.0.1:8081",
        value_parser = http_url,
        value_name = "URL"
    )]
    employee_url: Url,

    #[arg(
        long,
        env,
        global = true,
        default_value = "http://127.0.0.1:8082",
        value_parser = http_url,
        value_name = "URL"
    )]
    recruitment_url: Url,

    #[arg(
        long,
        env,
        global = true,
        default_value = "http://127.0.0.1:8083",
        value_parser = http_url,
        value_name = "URL"
    )]
    asset_url: Url,

    /// The optional integration service. Commands that ask every service include it only if this is
    /// set; those that need it try http://127.0.0.1:8090
    #[arg(long, env, global = true, value_parser = http_url_or_nothing, value_name = "URL")]
    integration_url: Option<String>,

    /// A proxy for calls to the services. HTTP_PROXY and HTTPS_PROXY do not count
    #[arg(long, env, global = true, hide_env_values = true, value_name = "URL")]
    service_proxy: Option<String>,

    /// A bearer token, for services in `jwt` mode
    #[arg(long, env = "STAFFCTL_TOKEN", global = true, hide_env_values = true)]
    token: Option<String>,

    /// The tenant in `open` mode, and of a token that is minted. It also narrows lists of messages
    /// and disagreements, and repairs by filter
    #[arg(long, global = true, value_parser = clap::value_parser!(i64).range(1..))]
    pub tenant: Option<i64>,
}

fn http_url(text: &str) -> Result<Url, &'static str> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err("expected a URL that starts with http:// or https://"),
    }
}

fn http_url_or_nothing(text: &str) -> Result<String, &'static str> {
    if text.is_empty() {
        Ok(String::new())
    } else {
        http_url(text).map(Into::into)
    }
}

fn name_or_url(text: &str) -> Result<String, &'static str> {
    let name = text.trim_end_matches("-service");
    if SERVICE_NAMES.contains(&name) {
        Ok(name.to_owned())
    } else if http_url(text).is_ok() {
        Ok(text.to_owned())
    } else {
        Err("expected employee, recruitment, asset, integration or a URL")
    }
}

impl Connection {
    fn integration_url(&self) -> Option<&str> {
        self.integration_url
            .as_deref()
            .filter(|url| !url.is_empty())
    }

    /// The URL is checked here, because clap's error would repeat the password in it.
    fn proxy(&self) -> Result<Option<Url>> {
        match self.service_proxy.as_deref() {
            None | Some("") => Ok(None),
            Some(text) => {
                let url = http_url(text).map_err(|message| anyhow!("SERVICE_PROXY: {message}"))?;
                Ok(Some(url))
            }
        }
    }

    /// The service with this short name, such as `employee`, or at this URL.
    pub fn service(&self, name_or_url: &str) -> Result<Service> {
        let url = match name_or_url {
            "employee" => self.employee_url.clone(),
            "recruitment" => self.recruitment_url.clone(),
            "asset" => self.asset_url.clone(),
            INTEGRATION => Url::parse(self.integration_url().unwrap_or(DEFAULT_INTEGRATION_URL))?,
            url => Url::parse(url)?,
        };
        let name = if SERVICE_NAMES.contains(&name_or_url) {
            format!("{name_or_url}-service")
        } else {
            url.origin().ascii_serialization()
        };

        let http = http_client_through(self.proxy()?)?;
        Ok(Service {
            token: self.token.clone().filter(|token| !token.is_empty()),
            tenant: self.tenant,
            token_advice: Some("it needs a valid token in --token or STAFFCTL_TOKEN"),
            ..Service::new(name, url, http)
        })
    }

    /// The services that `--service` names, or else all that the installation has.
    pub fn chosen(&self) -> Result<Vec<Service>> {
        let mut installed = SERVICE_NAMES.to_vec();
        if self.integration_url().is_none() {
            installed.retain(|name| *name != INTEGRATION);
        }
        self.chosen_or(&installed)
    }

    /// The integration service, or the one that `--service` names in its place.
    pub fn integration(&self) -> Result<Service> {
        self.service(self.service.last().map_or(INTEGRATION, String::as_str))
    }

    /// The services that `--service` names, or else these.
    pub fn chosen_or(&self, defaults: &[&str]) -> Result<Vec<Service>> {
        if self.service.is_empty() {
            defaults.iter().map(|name| self.service(name)).collect()
        } else {
            self.service.iter().map(|name| self.service(name)).collect()
        }
    }
}
