//! Looks an endpoint's name up for each connection, and gives only the addresses that it may use.
//!
//! The connection is made to those very addresses, so a name that changes its answer gains nothing.

use std::net::SocketAddr;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use crate::domain::Networks;

/// It names no address, which would tell a tenant what the installation's own names stand for.
#[derive(Debug, thiserror::Error)]
#[error("{}", Networks::RULE)]
struct NotPermitted;

pub(super) struct Guarded {
    pub networks: Networks,
    pub is_https: bool,
}

impl Resolve for Guarded {
    fn resolve(&self, name: Name) -> Resolving {
        let (networks, is_https) = (self.networks.clone(), self.is_https);
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let permitted: Vec<SocketAddr> = found.filter(|address| networks.permits(address.ip(), is_https)).collect();
            if permitted.is_empty() { Err(NotPermitted.into()) } else { Ok(Box::new(permitted.into_iter()) as Addrs) }
        })
    }
}
