//! All routes, and the defences around them.

use std::{sync::Arc, time::Instant};

use axum::{
    Extension, Router,
    extract::{MatchedPath, Request},
    http::{HeaderValue, StatusCode},
    middleware::{Next, from_fn, from_fn_with_state, map_request},
    response::{IntoResponse, Response},
};
use tower_http::{
    catch_panic::CatchPanicLayer,
    csrf::{CsrfLayer, ProtectionError},
};

use crate::{gate, outcome::Stop, pages, sign_in, state::Desk, trouble::Trouble, view::files};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const HEADERS: [(&str, &str); 5] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    // With `no-referrer`, a browser would send a form's origin as `null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub fn router(desk: Arc<Desk>) -> anyhow::Result<Router> {
    let refuse = |status: StatusCode, detail: &str| {
        Stop::from(Trouble::refusal(status, detail)).into_response()
    };
    let own_forms = desk
        .public_url
        .iter()
        .try_fold(CsrfLayer::new(), |layer, url| {
            layer.add_trusted_origin(url.origin().ascii_serialization())
        })?;
    let own_forms = own_forms.with_rejection_response(move |_: ProtectionError| {
        refuse(
            StatusCode::FORBIDDEN,
            "this form came from another site, so nothing was changed",
        )
    });
    let pages = pages::routes()
        .fallback(async || Stop::from(Trouble::not_found()))
        .method_not_allowed_fallback(async move || {
            refuse(
                StatusCode::METHOD_NOT_ALLOWED,
                "this address is not for that",
            )
        })
        .layer(Extension(Arc::clone(&desk.lasting_cookies)))
        .layer(from_fn_with_state(Arc::clone(&desk), gate::admit));
    Ok(pages
        .merge(sign_in::routes().with_state(Arc::clone(&desk)))
        .merge(files::routes())
        .layer(own_forms)
        .layer(CatchPanicLayer::custom(move |_| {
            refuse(
                StatusCode::INTERNAL_SERVER_ERROR,
                "the desk’s log has the cause",
            )
        }))
        .layer(from_fn_with_state(desk, gate::frame))
        .layer(from_fn(finish))
        .layer(map_request(web::linger)))
}

/// Labels name the route, never the URL: a query may hold a person's name.
async fn finish(request: Request, next: Next) -> Response {
    let route = request
        .extensions()
        .get::<MatchedPath>()
        .map_or("unmatched", MatchedPath::as_str)
        .to_owned();
    let started = Instant::now();
    let mut response = next.run(request).await;
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    metrics::counter!("desk_requests_total", "route" => route.clone(), "status" => response.status().as_str().to_owned())
        .increment(1);
    metrics::counter!("desk_request_milliseconds_total", "route" => route)
        .increment(started.elapsed().as_millis() as u64);
    response
}
