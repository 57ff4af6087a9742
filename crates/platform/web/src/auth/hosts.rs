//! The host names that a program answers to in `open` mode.
//!
//! A site can point its own name at 127.0.0.1. The browser then takes a program on the laptop for
//! part of that site, and only the `Host` header shows the difference.

use std::{net::Ipv6Addr, str::FromStr, sync::Arc};

use axum::{
    Router,
    extract::{Request, State},
    http::{StatusCode, header, uri::Authority},
    middleware::map_request_with_state,
};
use url::{Host, Url};

use crate::problem::Problem;

/// Names and addresses, without ports. Loopback names count as listed.
#[derive(Clone)]
pub struct AllowedHosts(Arc<[Host]>);

/// Reads a `Host` header. Its port, its letter case and a final dot make no difference.
fn host_of(text: &str) -> Option<Host> {
    if text.contains(['@', '*']) {
        return None;
    }
    let authority = Authority::from_str(text).ok()?;
    Host::parse(authority.host().trim_end_matches('.')).ok()
}

fn is_loopback(host: &Host) -> bool {
    match host {
        Host::Domain(name) => name == "localhost" || name.ends_with(".localhost"),
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.to_canonical().is_loopback(),
    }
}

impl FromStr for AllowedHosts {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let host = |entry: &str| {
            let host = Ipv6Addr::from_str(entry)
                .ok()
                .map(Host::Ipv6)
                .or_else(|| host_of(entry));
            host.ok_or_else(|| {
                format!(
                    "`{entry}` is not a host name such as hr.example.com, with no scheme and no `*`"
                )
            })
        };
        text.split(',')
            .map(str::trim)
            .filter(|entry| !entry.is_empty())
            .map(host)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl AllowedHosts {
    /// These hosts, and that of `PUBLIC_URL`.
    #[must_use]
    pub fn and(&self, public_url: Option<&Url>) -> Self {
        let own = public_url.and_then(Url::host_str).and_then(host_of);
        Self(self.0.iter().cloned().chain(own).collect())
    }

    /// Makes a router answer 403 to a request for any other host.
    pub fn guard(&self, router: Router) -> Router {
        router.layer(map_request_with_state(self.clone(), check))
    }

    fn has(&self, text: &str) -> bool {
        host_of(text).is_some_and(|host| is_loopback(&host) || self.0.contains(&host))
    }
}

/// A request that names no host passes, since no browser sends one.
async fn check(State(allowed): State<AllowedHosts>, request: Request) -> Result<Request, Problem> {
    let in_headers = request
        .headers()
        .get_all(header::HOST)
        .iter()
        .map(|value| value.to_str().unwrap_or_default());
    let in_target = request.uri().authority().map(Authority::as_str);
    if in_headers.chain(in_target).all(|host| allowed.has(host)) {
        return Ok(request);
    }
    let detail = "open mode answers only to loopback names, the host of PUBLIC_URL, and the names in ALLOWED_HOSTS";
    Err(Problem::new(StatusCode::FORBIDDEN, "unknown_host", detail))
}
