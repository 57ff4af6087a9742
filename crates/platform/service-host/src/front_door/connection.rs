//! One client's connection, with a limit on each way of being slow. A request's body has its own,
//! where it is read.

use std::{convert::Infallible, pin::pin, sync::Arc, time::Duration};

use axum::{
    BoxError, Router,
    body::{Body, Bytes, HttpBody},
    http::{Request, StatusCode},
    response::{IntoResponse, Response},
};
use http_body_util::BodyExt;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use shared_kernel::CancellationToken;
use tokio::{net::TcpStream, sync::watch};
use tokio_io_timeout::TimeoutStream;
use tower::ServiceExt;
use web::Problem;

use super::crowd::{Activity, Busy, Place, Seat};

/// For a request's headers, counted from the last answer, so it is also how long a connection may
/// be idle.
const HEADER_TIMEOUT: Duration = Duration::from_secs(15);
/// For a client that has stopped reading.
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(super) struct Hall {
    pub router: watch::Receiver<Router>,
    pub stop: CancellationToken,
    /// Ends the requests that are still running.
    pub cut: CancellationToken,
}

impl Hall {
    pub async fn serve(self, stream: TcpStream, (seat, _place): (Arc<Seat>, Place)) {
        // It fails only on a connection that is already gone.
        let _ = stream.set_nodelay(true);
        let mut stream = TimeoutStream::new(stream);
        stream.set_write_timeout(Some(WRITE_TIMEOUT));
        let answer = service_fn(|request: Request<Incoming>| {
            let router = self.router.borrow().clone();
            let cut = self.cut.clone();
            let seat = Arc::clone(&seat);
            async move {
                let listening = seat.begin(Activity::Listening, Activity::Answering);
                let request = request.map(|body| {
                    if body.is_end_stream() {
                        Body::new(body)
                    } else {
                        keeping(listening, body)
                    }
                });
                let Ok(response) = cut
                    .run_until_cancelled(router.oneshot(request))
                    .await
                    .unwrap_or_else(|| Ok(cut_off()));
                Ok::<_, Infallible>(
                    response
                        .map(|body| keeping(seat.begin(Activity::Answering, Activity::Idle), body)),
                )
            }
        });
        let mut builder = http1::Builder::new();
        builder
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIMEOUT);
        let mut connection = pin!(
            builder
                .serve_connection(TokioIo::new(Box::pin(stream)), answer)
                .with_upgrades()
        );
        let served = async {
            if let Some(ended) = self.stop.run_until_cancelled(connection.as_mut()).await {
                return ended;
            }
            connection.as_mut().graceful_shutdown();
            connection.await
        };
        if let Some(Err(error)) = seat.lost.run_until_cancelled(served).await {
            tracing::debug!(%error, "a client's connection ended");
        }
    }
}

/// A body whose activity ends when it is dropped.
fn keeping(
    busy: Busy,
    body: impl HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
) -> Body {
    Body::new(body.map_err(move |error| {
        let _kept = &busy;
        error.into()
    }))
}

fn cut_off() -> Response {
    tracing::warn!("cut a request off to stop; its work is rolled back");
    let detail = "this replica is stopping, and cut the request off; send it again";
    Problem::new(StatusCode::SERVICE_UNAVAILABLE, "stopping", detail).into_response()
}
