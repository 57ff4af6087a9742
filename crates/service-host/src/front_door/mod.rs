//! The listening socket. It answers from the first moment, and keeps its connections when the service opens.

use std::net::SocketAddr;

use anyhow::Context;
use axum::{Router, ServiceExt as _, extract::Request, serve::ListenerExt};
use shared_kernel::CancellationToken;
use tokio::{net::TcpListener, sync::watch, task::JoinHandle};
use tower::{ServiceExt as _, service_fn};

pub(crate) struct FrontDoor {
    router: watch::Sender<Router>,
    serving: JoinHandle<std::io::Result<()>>,
}

impl FrontDoor {
    pub async fn listen(address: SocketAddr, stop: CancellationToken) -> anyhow::Result<Self> {
        let listener =
            TcpListener::bind(address).await.with_context(|| format!("HTTP_ADDR: cannot listen on {address}"))?;
        let (router, present) = watch::channel(operations::while_starting("it is connecting to its database"));
        let answer = service_fn(move |request: Request| present.borrow().clone().oneshot(request));
        let serving = axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), answer.into_make_service());
        Ok(Self { router, serving: tokio::spawn(serving.with_graceful_shutdown(stop.cancelled_owned()).into_future()) })
    }

    /// Tells callers what the service waits for. They need no token, so it must hold no secret.
    pub fn say(&self, waiting_for: &str) {
        self.open(operations::while_starting(waiting_for));
    }

    pub fn open(&self, router: Router) {
        self.router.send_modify(|present| *present = router);
    }

    /// Ends once the stop was asked for, and the requests in flight are answered.
    pub async fn closed(self) {
        let _ = self.serving.await;
    }
}
