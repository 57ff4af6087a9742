//! Reads what is left of a refused request's body, and throws it away.
//!
//! A connection with unread bytes is reset. A client that is still sending would then never see the
//! refusal, and one that reuses the connection would lose its next request.

use std::{
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use axum::{
    body::{Body, Bytes},
    extract::Request,
    http::header,
};
use futures_util::StreamExt;
use http_body::{Body as HttpBody, Frame, SizeHint};

const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);

/// A body that reads itself to the end when it is dropped.
struct Lingering(Body);

/// Middleware, for `axum::middleware::map_request`.
pub async fn linger(request: Request) -> Request {
    // With `Expect: 100-continue`, a read would invite the client to send the refused body.
    if request.body().is_end_stream() || request.headers().contains_key(header::EXPECT) {
        return request;
    }
    request.map(|body| Body::new(Lingering(body)))
}

impl HttpBody for Lingering {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.0).poll_frame(context)
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}

impl Drop for Lingering {
    fn drop(&mut self) {
        if !self.0.is_end_stream() {
            let mut rest = std::mem::take(&mut self.0).into_data_stream();
            let drain = async move { while let Some(Ok(_)) = rest.next().await {} };
            tokio::spawn(tokio::time::timeout(DRAIN_TIMEOUT, drain));
        }
    }
}
