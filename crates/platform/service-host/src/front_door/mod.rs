//! The listening socket. It answers from the first moment, and keeps its connections when the
//! service opens.

mod connection;
mod crowd;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context;
use axum::Router;
use shared_kernel::{CancellationToken, Task};
use tokio::{
    net::TcpListener,
    sync::watch,
    task::JoinHandle,
    time::{sleep, timeout},
};
use web::auth::AllowedHosts;

use self::{connection::Hall, crowd::Crowd};

/// How long the answers to requests that were cut off get to leave.
const LAST_WORDS: Duration = Duration::from_secs(2);
const PAUSE_AFTER_AN_ERROR: Duration = Duration::from_millis(100);

pub(crate) struct FrontDoor {
    router: watch::Sender<Router>,
    hosts: Option<AllowedHosts>,
    cut: CancellationToken,
    serving: JoinHandle<()>,
    pub task: Task,
}

fn guarded(router: Router, hosts: Option<&AllowedHosts>) -> Router {
    match hosts {
        Some(hosts) => hosts.guard(router),
        None => router,
    }
}

impl FrontDoor {
    /// With no `hosts`, it answers to any. `other_files` is how many the rest of the service may
    /// need.
    pub async fn listen(
        address: SocketAddr,
        hosts: Option<AllowedHosts>,
        other_files: u32,
        stop: CancellationToken,
    ) -> anyhow::Result<Self> {
        let listener = TcpListener::bind(address)
            .await
            .with_context(|| format!("HTTP_ADDR: cannot listen on {address}"))?;
        let starting = operations::while_starting("it is connecting to its database");
        let (router, present) = watch::channel(guarded(starting, hosts.as_ref()));
        let cut = CancellationToken::new();
        let task = Task::new("listener");
        let hall = Hall {
            router: present,
            stop,
            cut: cut.clone(),
        };
        let serving = tokio::spawn(accept(
            listener,
            Crowd::beside(other_files, task.clone())?,
            hall,
            task.clone(),
        ));
        Ok(Self {
            router,
            hosts,
            cut,
            serving,
            task,
        })
    }

    /// Tells callers what the service waits for. They need no token, so it must hold no secret.
    pub fn say(&self, waiting_for: &str) {
        self.open(operations::while_starting(waiting_for));
    }

    pub fn open(&self, router: Router) {
        self.router
            .send_modify(|present| *present = guarded(router, self.hosts.as_ref()));
    }

    /// After the stop: waits for the requests in flight, and cuts off those that outlast `grace`.
    pub async fn close(mut self, grace: Duration) {
        if timeout(grace, &mut self.serving).await.is_err() {
            self.cut.cancel();
            if timeout(LAST_WORDS, self.serving).await.is_err() {
                tracing::warn!("stopping with answers still being sent");
            }
        }
    }
}

async fn accept(listener: TcpListener, crowd: Arc<Crowd>, hall: Hall, task: Task) {
    while let Some(accepted) = hall.stop.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, _)) => {
                task.succeeded();
                tokio::spawn(hall.clone().serve(stream, crowd.admit().await));
            }
            Err(error) => {
                task.part("accepting a connection").stumbled(error);
                sleep(PAUSE_AFTER_AN_ERROR).await;
            }
        }
    }
    drop(listener);
    crowd.gone().await;
}
