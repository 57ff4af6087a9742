//! The listening socket, and the loop that accepts its connections.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context;
use axum::Router;
use tokio::{
    net::TcpListener,
    sync::watch,
    task::JoinHandle,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{connection::ConnectionContext, limiter::ConnectionLimiter, status::ServerStatus};
use crate::hosts::AllowedHosts;

/// How long the answers to aborted requests get to reach their clients.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

pub struct ServerOptions {
    pub address: SocketAddr,

    /// The only hosts to answer to, or `None` for any.
    pub hosts: Option<AllowedHosts>,

    /// How many open files the rest of the program may need. Connections get what is left.
    pub reserved_files: u32,

    pub status: Arc<dyn ServerStatus>,

    /// Once it is cancelled, the server takes no new connection or request.
    pub stop: CancellationToken,
}

/// A running server.
pub struct HttpServer {
    router: watch::Sender<Router>,
    hosts: Option<AllowedHosts>,
    abort: CancellationToken,
    accept_loop: JoinHandle<()>,
}

impl HttpServer {
    /// Binds the address, and serves `router` in the background.
    pub async fn listen(options: ServerOptions, router: Router) -> anyhow::Result<Self> {
        let address = options.address;
        let listener = TcpListener::bind(address)
            .await
            .with_context(|| format!("HTTP_ADDR: cannot listen on {address}"))?;
        let limiter = ConnectionLimiter::new(options.reserved_files, Arc::clone(&options.status))?;

        let router = watch::Sender::new(guarded(router, options.hosts.as_ref()));
        let abort = CancellationToken::new();
        let context = ConnectionContext {
            router: router.subscribe(),
            stop: options.stop,
            abort: abort.clone(),
        };
        let accept_loop = tokio::spawn(accept(listener, limiter, context, options.status));

        Ok(Self {
            router,
            hosts: options.hosts,
            abort,
            accept_loop,
        })
    }

    /// Answers each request from now on with this router.
    pub fn set_router(&self, router: Router) {
        let router = guarded(router, self.hosts.as_ref());
        self.router.send_modify(|current| *current = router);
    }

    /// Call it once `stop` is cancelled. It waits for the requests in flight, and aborts those that
    /// outlast `grace`.
    pub async fn shut_down(mut self, grace: Duration) {
        if timeout(grace, &mut self.accept_loop).await.is_ok() {
            return;
        }

        self.abort.cancel();
        if timeout(FLUSH_TIMEOUT, self.accept_loop).await.is_err() {
            tracing::warn!("stopping with answers still being sent");
        }
    }
}

fn guarded(router: Router, hosts: Option<&AllowedHosts>) -> Router {
    match hosts {
        Some(hosts) => hosts.guard(router),
        None => router,
    }
}

/// Ends once the server is told to stop and its last connection has closed.
async fn accept(
    listener: TcpListener,
    limiter: ConnectionLimiter,
    context: ConnectionContext,
    status: Arc<dyn ServerStatus>,
) {
    while let Some(accepted) = context.stop.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, _)) => {
                status.record_success();
                let slot = limiter.admit().await;
                tokio::spawn(context.clone().serve(stream, slot));
            }
            Err(error) => {
                status.record_error("accepting a connection", &error);
                sleep(ACCEPT_RETRY_DELAY).await;
            }
        }
    }

    drop(listener);
    limiter.all_closed().await;
}
