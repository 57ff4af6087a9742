//! The hosts in `DATABASE_URL`, and the way to each.

use anyhow::{Context, Result};
use rustls::pki_types::ServerName;
use sqlx::postgres::PgConnectOptions;

use super::{authority::Authority, tunnel::Tunnel, url::Address};

pub(super) struct Host {
    /// With its port, for messages.
    pub name: String,
    pub options: PgConnectOptions,
}

/// In the order of the URL. Where `sslrootcert` is given, each is reached through a tunnel.
pub(super) fn hosts(address: &Address) -> Result<Vec<Host>> {
    // A file that cannot be used stops the start.
    address
        .authority
        .as_ref()
        .map(Authority::connector)
        .transpose()?;
    let mut hosts = Vec::new();
    for (place, direct) in address.hosts.iter().enumerate() {
        let host = direct
            .get_socket()
            .map_or(direct.get_host().into(), |path| path.to_string_lossy());
        let is_unix_socket = host.starts_with('/');
        let options = match &address.authority {
            Some(authority) if !is_unix_socket => {
                let numeric = address
                    .numeric
                    .get(place)
                    .filter(|numeric| !numeric.is_empty());
                let tunnel = Tunnel {
                    authority: authority.clone(),
                    name: ServerName::try_from(host.to_string())
                        .context("`host` is no name that TLS can check")?,
                    address: (
                        numeric.cloned().unwrap_or_else(|| host.to_string()),
                        direct.get_port(),
                    ),
                    connect_timeout: address.connect_timeout,
                };
                tunnel
                    .open(direct.clone())
                    .context("cannot open a Unix socket for `sslrootcert`")?
            }
            _ => direct.clone(),
        };
        hosts.push(Host {
            name: format!("{host}:{}", direct.get_port()),
            options,
        });
    }
    Ok(hosts)
}
