//! Puts a service's routes together with the operator's, the documents and the middleware.
//!
//! A layer wraps what was added before it, so a request meets them from the last to the first.

use axum::{
    Router,
    extract::Request,
    http::StatusCode,
    middleware::{from_fn_with_state, map_request},
    response::IntoResponse,
};
use operations::{Operations, console};
use tower_http::catch_panic::CatchPanicLayer;
use unit_of_work::Error;
use web::{App, Origins, Problem, middleware};

use crate::{background::Background, docs, service::Service};

pub(crate) fn router(
    service: &Service,
    app: App,
    operations: Operations,
    background: Background,
    origins: &Origins,
) -> Router {
    let (routes, openapi) = (service.routes)()
        .merge(operations::routes(operations.clone()))
        .split_for_parts();

    let shared = background.shared;
    let add_shared_values = move |mut request: Request| {
        request.extensions_mut().extend(shared.clone());
        std::future::ready(request)
    };
    let api = routes
        .route_layer(map_request(add_shared_values))
        .route_layer(from_fn_with_state(app.clone(), middleware::wait_for_locks))
        .route_layer(from_fn_with_state(app.clone(), operations::repair_once))
        .route_layer(from_fn_with_state(
            app.clone(),
            middleware::report_database_faults,
        ))
        .route_layer(from_fn_with_state(operations, operations::forward_to_peer))
        .route_layer(from_fn_with_state(app.clone(), middleware::authenticate));

    // The documents and the console's files need no token.
    let router = api
        .merge(docs::routes(
            service,
            &openapi,
            background.describe_channels,
        ))
        .merge(console::routes())
        .fallback(async || api_types::common::Problem::unknown_route())
        .method_not_allowed_fallback(method_not_allowed)
        .layer(CatchPanicLayer::custom(|_| {
            Problem::from(Error::Internal("a route panicked".into())).into_response()
        }))
        .layer(from_fn_with_state(app.clone(), middleware::observe))
        .layer(map_request(http_server::linger))
        .with_state(app);

    match origins.layer() {
        Some(cors) => router.layer(cors),
        None => router,
    }
}

async fn method_not_allowed() -> Problem {
    Problem::new(
        StatusCode::METHOD_NOT_ALLOWED,
        "method_not_allowed",
        "see the Allow header",
    )
}
