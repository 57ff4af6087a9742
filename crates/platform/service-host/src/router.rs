//! Puts a service's routes together with the operator's, the documents and the middleware.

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
    own: Background,
    origins: &Origins,
) -> Router {
    let (routes, described) = (service.routes)()
        .merge(operations::routes(operations.clone()))
        .split_for_parts();
    let share = move |mut request: Request| {
        request.extensions_mut().extend(own.shared.clone());
        std::future::ready(request)
    };
    let not_allowed = Problem::new(
        StatusCode::METHOD_NOT_ALLOWED,
        "method_not_allowed",
        "see the Allow header",
    );
    let router = routes
        .route_layer(map_request(share))
        .route_layer(from_fn_with_state(app.clone(), web::wait_for_locks))
        .route_layer(from_fn_with_state(app.clone(), operations::repair_once))
        .route_layer(from_fn_with_state(app.clone(), web::report_database_faults))
        .route_layer(from_fn_with_state(operations, operations::forward_to_peer))
        .route_layer(from_fn_with_state(app.clone(), middleware::authenticate))
        .merge(docs::routes(service, &described, own.channels))
        .merge(console::routes())
        .fallback(async || api_types::common::Problem::unknown_route())
        .method_not_allowed_fallback(async move || not_allowed)
        .layer(CatchPanicLayer::custom(|_| {
            Problem::from(Error::Internal("a route panicked".into())).into_response()
        }))
        .layer(from_fn_with_state(app.clone(), middleware::observe))
        .layer(map_request(web::linger))
        .with_state(app);
    origins.layer().into_iter().fold(router, Router::layer)
}
