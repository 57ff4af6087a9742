//! The host names that a program answers to in `open` mode.
//!
//! A site can point its own name at 127.0.0.1. The browser then takes a program on the laptop for
//! part of that site, and only the `Host` header shows the difference.

use std::{net::Ipv6Addr, str::FromStr, sync::Arc};

use api_types::common::Problem;
use axum::{
    Router,
    extract::{Request, State},
    http::{StatusCode, header, uri::Authority},
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
};
use url::{Host, Url};

use crate::list::list_entries;

/// Names and addresses, without ports. Loopback names count as listed.
#[derive(Clone)]
pub struct AllowedHosts(Arc<[Host]>);

/// Reads a `Host` header. Its port, its letter case and a final dot make no difference.
fn parse_host_header(text: &str) -> Option<Host> {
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

/// Reads an entry of `ALLOWED_HOSTS`, where an IPv6 address needs no brackets.
fn parse_entry(entry: &str) -> Result<Host, String> {
    if let Ok(address) = Ipv6Addr::from_str(entry) {
        return Ok(Host::Ipv6(address));
    }
    parse_host_header(entry).ok_or_else(|| {
        format!("`{entry}` is not a host name such as hr.example.com, with no scheme and no `*`")
    })
}

impl FromStr for AllowedHosts {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let hosts = list_entries(text, ',').map(parse_entry);
        Ok(Self(hosts.collect::<Result<_, _>>()?))
    }
}

impl AllowedHosts {
    /// These hosts, and that of `PUBLIC_URL`.
    pub(crate) fn with_host_of(&self, public_url: Option<&Url>) -> Self {
        let public_host = public_url
            .and_then(Url::host_str)
            .and_then(parse_host_header);
        Self(self.0.iter().cloned().chain(public_host).collect())
    }

    /// Makes a router answer 403 to a request for any other host.
    pub(crate) fn guard(&self, router: Router) -> Router {
        router.layer(from_fn_with_state(self.clone(), check_host))
    }

    fn allows(&self, header: &str) -> bool {
        parse_host_header(header).is_some_and(|host| is_loopback(&host) || self.0.contains(&host))
    }

    /// A request that names no host passes, since no browser sends one.
    fn allows_request(&self, request: &Request) -> bool {
        let in_headers = request
            .headers()
            .get_all(header::HOST)
            .iter()
            .map(|value| value.to_str().unwrap_or_default());
        let in_target = request.uri().authority().map(Authority::as_str);

        in_headers.chain(in_target).all(|host| self.allows(host))
    }
}

async fn check_host(State(hosts): State<AllowedHosts>, request: Request, next: Next) -> Response {
    if hosts.allows_request(&request) {
        return next.run(request).await;
    }
    let detail = "open mode answers only to loopback names, the host of PUBLIC_URL, \
                  and the names in ALLOWED_HOSTS";
    Problem::new(StatusCode::FORBIDDEN, "unknown_host", detail).into_response()
}
