//! Finds out who is calling. Each route's extractor then asks for its role.

use axum::{
    extract::{Request, State},
    http::header,
    middleware::Next,
    response::{IntoResponse, Response},
};

use crate::{app::App, problem::Denial};

pub async fn authenticate(State(app): State<App>, mut request: Request, next: Next) -> Response {
    let path = request.uri().path();
    if path.starts_with("/health/") || path == "/metrics" {
        return next.run(request).await;
    }

    let has_token = request.headers().contains_key(header::AUTHORIZATION);
    let response = match app.0.authenticator.caller(request.headers()).await {
        Ok(caller) => {
            request.extensions_mut().insert(caller);
            next.run(request).await
        }
        Err(problem) => problem.into_response(),
    };

    if has_token && let Some(Denial(cause)) = response.extensions().get() {
        let status = response.status().as_u16();
        tracing::info!(status, "refused a token: {cause}");
    }
    response
}
