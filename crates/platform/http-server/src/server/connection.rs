//! Serves one client's connection, with timeouts for a client that sends or reads too slowly.
//!
//! A request's body has no timeout here. The code that reads the body sets one.

use std::{convert::Infallible, pin::pin, sync::Arc, time::Duration};

use api_types::common::Problem;
use axum::{
    BoxError, Router,
    body::{Body, Bytes, HttpBody},
    http::{Request, StatusCode},
    response::{IntoResponse, Response},
};
use http_body_util::BodyExt;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{net::TcpStream, sync::watch};
use tokio_io_timeout::TimeoutStream;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use super::limiter::{ConnectionState, Phase, PhaseGuard, Slot};

/// For a request's headers, counted from the last answer, so it is also how long a connection may
/// be idle.
const HEADER_TIMEOUT: Duration = Duration::from_secs(15);
/// For a client that has stopped reading.
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);

/// What all connections share.
#[derive(Clone)]
pub(super) struct ConnectionContext {
    pub router: watch::Receiver<Router>,

    /// Closes each connection once its present request is answered.
    pub stop: CancellationToken,

    /// Ends the requests that are still running.
    pub abort: CancellationToken,
}

impl ConnectionContext {
    pub async fn serve(self, stream: TcpStream, slot: Slot) {
        // It fails only on a connection that is already gone.
        let _ = stream.set_nodelay(true);
        let mut stream = TimeoutStream::new(stream);
        stream.set_write_timeout(Some(WRITE_TIMEOUT));

        let service = service_fn(|request| {
            let router = self.router.borrow().clone();
            respond(request, router, Arc::clone(&slot.state), self.abort.clone())
        });
        let mut builder = http1::Builder::new();
        builder
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIMEOUT);
        let connection = builder.serve_connection(TokioIo::new(Box::pin(stream)), service);
        let mut connection = pin!(connection.with_upgrades());

        let serving = async {
            if let Some(result) = self.stop.run_until_cancelled(connection.as_mut()).await {
                return result;
            }
            connection.as_mut().graceful_shutdown();
            connection.await
        };
        if let Some(Err(error)) = slot.state.shed.run_until_cancelled(serving).await {
            tracing::debug!(%error, "a client's connection ended");
        }
    }
}

/// Answers one request, and keeps the connection's phase up to date meanwhile.
async fn respond(
    request: Request<Incoming>,
    router: Router,
    state: Arc<ConnectionState>,
    abort: CancellationToken,
) -> Result<Response, Infallible> {
    let receiving = state.enter(Phase::Receiving, Phase::Responding);
    let request = request.map(|body| {
        if body.is_end_stream() {
            Body::new(body)
        } else {
            with_guard(body, receiving)
        }
    });

    let response = match abort.run_until_cancelled(router.oneshot(request)).await {
        Some(Ok(response)) => response,
        None => aborted(),
    };

    let responding = state.enter(Phase::Responding, Phase::Idle);
    Ok(response.map(|body| with_guard(body, responding)))
}

/// Makes a phase last until the body is dropped.
fn with_guard(
    body: impl HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
    guard: PhaseGuard,
) -> Body {
    // The body owns the closure, and the closure owns the guard.
    Body::new(body.map_err(move |error| {
        let _owned = &guard;
        error.into()
    }))
}

fn aborted() -> Response {
    tracing::warn!("cut a request off to stop; its work is rolled back");
    let detail = "this replica is stopping, and cut the request off; send it again";
    Problem::new(StatusCode::SERVICE_UNAVAILABLE, "stopping", detail).into_response()
}
