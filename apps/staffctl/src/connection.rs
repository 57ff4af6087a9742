//! Where the services are, and who calls them.

use anyhow::{Result, anyhow};
use clap::Args;
use client::{Service, http_client_through};
use reqwest::Url;

const NAMES: [&str; 4] = ["employee", "recruitment", "asset", INTEGRATION];
const INTEGRATION: &str = "integration";
const USUAL_INTEGRATION_URL: &str = "http://127.0.0.1:8090";

#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// Only this service: employee, recruitment, asset, integration, or any service's URL. May be
    /// repeated
    #[arg(long, short, global = true, value_parser = name_or_url)]
    service: Vec<String>,
    #[arg(long, env, global = true, default_value = "http://127.0.0.1:8081", value_parser = http_url, value_name = "URL")]
    employee_url: Url,
    #[arg(long, env, global = true, default_value = "http://127.0.0.1:8082", value_parser = http_url, value_name = "URL")]
    recruitment_url: Url,
    #[arg(long, env, global = true, default_value = "http://127.0.0.1:8083", value_parser = http_url, value_name = "URL")]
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
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("expected a URL that starts with http:// or https://")
}

fn http_url_or_nothing(text: &str) -> Result<String, &'static str> {
    if text.is_empty() {
        Ok(String::new())
    } else {
        http_url(text).map(Into::into)
    }
}

fn name_or_url(text: &str) -> Result<String, &'static str> {
    let name = Some(text.trim_end_matches("-service")).filter(|name| NAMES.contains(name));
    name.or(http_url(text).ok().map(|_| text))
        .map(Into::into)
        .ok_or("expected employee, recruitment, asset, integration or a URL")
}

impl Connection {
    fn integration_url(&self) -> Option<&str> {
        self.integration_url
            .as_deref()
            .filter(|url| !url.is_empty())
    }

    /// It is checked here, because clap's error would repeat its password.
    fn proxy(&self) -> Result<Option<Url>> {
        let given = self.service_proxy.as_deref().filter(|url| !url.is_empty());
        given
            .map(http_url)
            .transpose()
            .map_err(|message| anyhow!("SERVICE_PROXY: {message}"))
    }

    pub fn service(&self, name: &str) -> Result<Service> {
        let integration_url = Url::parse(self.integration_url().unwrap_or(USUAL_INTEGRATION_URL))?;
        let urls = [
            &self.employee_url,
            &self.recruitment_url,
            &self.asset_url,
            &integration_url,
        ];
        let (name, url) = match NAMES.iter().zip(urls).find(|(known, _)| **known == name) {
            Some((_, url)) => (format!("{name}-service"), url.clone()),
            None => Url::parse(name).map(|url| (url.origin().ascii_serialization(), url))?,
        };
        let token = self.token.clone().filter(|token| !token.is_empty());
        let about_tokens = Some("it needs a valid token in --token or STAFFCTL_TOKEN");
        let http = http_client_through(self.proxy()?)?;
        Ok(Service {
            token,
            tenant: self.tenant,
            about_tokens,
            ..Service::new(name, url, http)
        })
    }

    /// The services that `--service` names, or else all that the installation has.
    pub fn chosen(&self) -> Result<Vec<Service>> {
        self.chosen_or(&Vec::from_iter(NAMES.into_iter().filter(|name| {
            *name != INTEGRATION || self.integration_url().is_some()
        })))
    }

    /// The integration service, or the one that `--service` names in its place.
    pub fn integration(&self) -> Result<Service> {
        self.service(self.service.last().map_or(INTEGRATION, String::as_str))
    }

    pub fn chosen_or(&self, usual: &[&str]) -> Result<Vec<Service>> {
        let named: Vec<&str> = self.service.iter().map(String::as_str).collect();
        if named.is_empty() { usual } else { &named }
            .iter()
            .map(|name| self.service(name))
            .collect()
    }
}
