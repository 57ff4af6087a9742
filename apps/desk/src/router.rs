//! All routes, and the middleware around them.

use std::sync::Arc;

use axum::{
    Extension, Router,
    http::StatusCode,
    middleware::{from_fn, from_fn_with_state, map_request},
    response::IntoResponse,
};
use tower_http::catch_panic::CatchPanicLayer;

use crate::{
    error::PageError,
    middleware::{auth, layout, request_metrics, security},
    pages,
    state::AppState,
    view::static_files,
};

pub fn router(app: Arc<AppState>) -> anyhow::Result<Router> {
    let csrf_protection = security::csrf_layer(app.public_url.as_ref())?;

    let signed_in = pages::routes()
        .fallback(async || PageError::not_found())
        .method_not_allowed_fallback(method_not_allowed)
        .layer(Extension(Arc::clone(&app.persistent_cookies)))
        .layer(from_fn_with_state(Arc::clone(&app), auth::authenticate));

    // A request passes these layers from the last to the first.
    let router = signed_in
        .merge(pages::sign_in::routes().with_state(Arc::clone(&app)))
        .merge(static_files::routes())
        .layer(csrf_protection)
        .layer(CatchPanicLayer::custom(|_| {
            PageError::internal().into_response()
        }))
        .layer(from_fn_with_state(app, layout::render_page))
        .layer(from_fn(security::add_headers))
        .layer(from_fn(request_metrics::record))
        .layer(map_request(http_server::linger));

    Ok(router)
}

async fn method_not_allowed() -> PageError {
    PageError::refusal(
        StatusCode::METHOD_NOT_ALLOWED,
        "this address is not for that",
    )
}
