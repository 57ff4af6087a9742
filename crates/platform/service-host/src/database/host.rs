//! The hosts in `DATABASE_URL`, and the way to each.

use anyhow::{Context, Result};
use rustls::pki_types::ServerName;
use sqlx::postgres::PgConnectOptions;

use super::{
    tunnel::Tunnel,
    url::{DatabaseUrl, ListedHost},
};

pub(super) struct Host {
    /// With its port, for messages.
    pub name: String,

    pub options: PgConnectOptions,
}

/// In the order of the URL. Where `sslrootcert` is given, each is reached through a tunnel.
pub(super) fn hosts(url: &DatabaseUrl) -> Result<Vec<Host>> {
    // A certificate that cannot be used stops the start, and not only the first connection.
    if let Some(authority) = &url.authority {
        authority.connector()?;
    }
    url.hosts.iter().map(|listed| host(listed, url)).collect()
}

fn host(listed: &ListedHost, url: &DatabaseUrl) -> Result<Host> {
    let direct = &listed.options;
    let name = match direct.get_socket() {
        Some(path) => path.to_string_lossy().into_owned(),
        None => direct.get_host().to_owned(),
    };
    let port = direct.get_port();
    let is_unix_socket = name.starts_with('/');

    let options = match &url.authority {
        Some(authority) if !is_unix_socket => {
            let tunnel = Tunnel {
                authority: authority.clone(),
                name: ServerName::try_from(name.clone())
                    .context("`host` is no name that TLS can check")?,
                address: listed.hostaddr.clone().unwrap_or_else(|| name.clone()),
                port,
                connect_timeout: url.connect_timeout,
            };
            tunnel
                .open(direct.clone())
                .context("cannot open a Unix socket for `sslrootcert`")?
        }
        _ => direct.clone(),
    };

    Ok(Host {
        name: format!("{name}:{port}"),
        options,
    })
}
