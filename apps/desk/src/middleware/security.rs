//! The defences against other sites: the security headers, and the check of a form's origin.

use axum::{
    extract::Request,
    http::{HeaderValue, StatusCode},
    middleware::Next,
    response::{IntoResponse, Response},
};
use tower_http::csrf::{CsrfLayer, ProtectionError};
use url::Url;

use crate::error::PageError;

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors \
    'none'";

const HEADERS: [(&str, &str); 5] = [
    ("content-security-policy", CONTENT_SECURITY_POLICY),
    ("x-content-type-options", "nosniff"),
    // With `no-referrer`, a browser would send a form's origin as `null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// Adds each of the security headers that the handler has not set itself.
pub async fn add_headers(request: Request, next: Next) -> Response {
    let mut response = next.run(request).await;
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    response
}

type RejectionHandler = fn(ProtectionError) -> Response;

/// Refuses forms that are posted from another site.
pub fn csrf_layer(public_url: Option<&Url>) -> anyhow::Result<CsrfLayer<RejectionHandler>> {
    let mut layer = CsrfLayer::new();
    if let Some(url) = public_url {
        layer = layer.add_trusted_origin(url.origin().ascii_serialization())?;
    }
    Ok(layer.with_rejection_response(refuse_foreign_form as RejectionHandler))
}

fn refuse_foreign_form(_: ProtectionError) -> Response {
    let detail = "this form came from another site, so nothing was changed";
    PageError::refusal(StatusCode::FORBIDDEN, detail).into_response()
}
