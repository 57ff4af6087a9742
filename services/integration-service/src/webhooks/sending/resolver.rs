//! Looks an endpoint's name up for each connection, and gives only the addresses that it may use.
//!
//! The connection is made to those very addresses, so a name that changes its answer gains nothing.

use std::{
    collections::HashMap,
    io,
    net::SocketAddr,
    sync::{Arc, Mutex, PoisonError},
};

use futures_util::future::{BoxFuture, FutureExt, Shared, WeakShared};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use crate::webhooks::rules::networks::{Networks, Scheme};

/// It names no address, which would tell a tenant what the installation's own names stand for.
#[derive(Debug, thiserror::Error)]
#[error("{}", Networks::RULE)]
struct NotPermitted;

pub struct GuardedResolver {
    networks: Networks,
    scheme: Scheme,
    lookups: Lookups,
}

impl GuardedResolver {
    pub fn new(networks: Networks, scheme: Scheme) -> Self {
        Self {
            networks,
            scheme,
            lookups: Lookups::default(),
        }
    }
}

impl Resolve for GuardedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let networks = self.networks.clone();
        let scheme = self.scheme;
        let lookup = self.lookups.of(name.as_str());

        Box::pin(async move {
            let mut addresses = lookup.await?;
            addresses.retain(|address| networks.permits(address.ip(), scheme));
            if addresses.is_empty() {
                return Err(NotPermitted.into());
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

type Lookup = BoxFuture<'static, Result<Vec<SocketAddr>, Arc<io::Error>>>;

/// The lookups that are under way, by name. Each holds a thread. Connections to one name share
/// theirs, so that a silent name server cannot take all the threads.
#[derive(Default)]
struct Lookups(Mutex<HashMap<String, WeakShared<Lookup>>>);

impl Lookups {
    fn of(&self, name: &str) -> Shared<Lookup> {
        let mut lookups = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(lookup) = lookups.get(name).and_then(unfinished) {
            return lookup;
        }

        lookups.retain(|_, lookup| unfinished(lookup).is_some());
        let lookup = look_up(name.to_owned()).boxed().shared();
        if let Some(weak) = lookup.downgrade() {
            lookups.insert(name.to_owned(), weak);
        }
        lookup
    }
}

fn unfinished(weak: &WeakShared<Lookup>) -> Option<Shared<Lookup>> {
    let lookup = weak.upgrade()?;
    lookup.peek().is_none().then_some(lookup)
}

async fn look_up(name: String) -> Result<Vec<SocketAddr>, Arc<io::Error>> {
    // The client puts the URL's port in.
    let any_port = 0;
    let addresses = tokio::net::lookup_host((name, any_port)).await?;
    Ok(addresses.collect())
}

#[cfg(test)]
mod tests {
    #[tokio::test]
    async fn a_lookup_is_shared_only_while_it_is_under_way() {
        let lookups = super::Lookups::default();
        let first = lookups.of("localhost");
        let second = lookups.of("localhost");
        assert!(first.ptr_eq(&second));
        assert!(!first.ptr_eq(&lookups.of("127.0.0.1")));

        let addresses = second.await.unwrap();
        assert!(addresses.iter().all(|address| address.ip().is_loopback()));
        assert!(!first.ptr_eq(&lookups.of("localhost")));
    }
}
