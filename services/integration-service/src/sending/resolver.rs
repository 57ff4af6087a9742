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

use crate::domain::Networks;

/// It names no address, which would tell a tenant what the installation's own names stand for.
#[derive(Debug, thiserror::Error)]
#[error("{}", Networks::RULE)]
struct NotPermitted;

type Lookup = BoxFuture<'static, Result<Vec<SocketAddr>, Arc<io::Error>>>;

/// Each lookup holds a thread. Connections to one name share theirs, so that silent name servers
/// cannot take all.
#[derive(Default)]
pub(super) struct Lookups(Mutex<HashMap<String, WeakShared<Lookup>>>);

impl Lookups {
    fn of(&self, name: &str) -> Shared<Lookup> {
        let mut under_way = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let unfinished =
            |lookup: &WeakShared<Lookup>| lookup.upgrade().filter(|lookup| lookup.peek().is_none());
        under_way.get(name).and_then(unfinished).unwrap_or_else(|| {
            under_way.retain(|_, lookup| unfinished(lookup).is_some());
            let found = tokio::net::lookup_host((name.to_owned(), 0));
            let lookup = found.map(|found| Ok(found?.collect())).boxed().shared();
            under_way.extend(lookup.downgrade().map(|lookup| (name.to_owned(), lookup)));
            lookup
        })
    }
}

pub(super) struct Guarded {
    pub networks: Networks,
    pub is_https: bool,
    pub lookups: Lookups,
}

impl Resolve for Guarded {
    fn resolve(&self, name: Name) -> Resolving {
        let networks = self.networks.clone();
        let is_https = self.is_https;
        let lookup = self.lookups.of(name.as_str());
        Box::pin(async move {
            let mut permitted = lookup.await?;
            permitted.retain(|address| networks.permits(address.ip(), is_https));
            if permitted.is_empty() {
                Err(NotPermitted.into())
            } else {
                Ok(Box::new(permitted.into_iter()) as Addrs)
            }
        })
    }
}

#[cfg(test)]
mod tests {
    #[tokio::test]
    async fn a_lookup_is_shared_only_while_it_is_under_way() {
        let lookups = super::Lookups::default();
        let first = lookups.of("localhost");
        let second = lookups.of("localhost");
        assert!(first.ptr_eq(&second) && !first.ptr_eq(&lookups.of("127.0.0.1")));
        assert!(
            second
                .await
                .unwrap()
                .iter()
                .all(|address| address.ip().is_loopback())
        );
        assert!(!first.ptr_eq(&lookups.of("localhost")));
    }
}
