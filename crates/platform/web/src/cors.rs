//! The other sites whose pages may call a service.

use std::{str::FromStr, time::Duration};

use axum::http::{HeaderName, HeaderValue, Method};
use http_server::{http_url, list_entries};
use tower_http::cors::{AllowOrigin, CorsLayer};

const REQUEST_HEADERS: [&str; 10] = [
    "authorization",
    "content-type",
    "idempotency-key",
    "if-match",
    "traceparent",
    "tracestate",
    "x-correlation-id",
    "x-peer",
    "x-sample-data",
    "x-tenant-id",
];
const RESPONSE_HEADERS: [&str; 7] = [
    "content-disposition",
    "etag",
    "idempotent-replayed",
    "location",
    "retry-after",
    "www-authenticate",
    "x-correlation-id",
];
const PREFLIGHT_MAX_AGE: Duration = Duration::from_secs(600);

/// `CORS_ORIGINS`, each as a browser writes it in the `Origin` header.
#[derive(Clone, Default)]
pub struct Origins(Vec<HeaderValue>);

impl FromStr for Origins {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut origins = Vec::new();
        for entry in list_entries(text, ',') {
            let Some(origin) = parse_origin(entry) else {
                return Err(format!(
                    "`{entry}` is not an origin such as https://hr.example.com, \
                     with no path and no `*`"
                ));
            };
            origins.push(origin);
        }
        Ok(Self(origins))
    }
}

fn parse_origin(entry: &str) -> Option<HeaderValue> {
    let url = http_url(entry).ok()?;
    let origin = url.origin().ascii_serialization();

    let has_more_than_origin = url.as_str() != format!("{origin}/");
    if has_more_than_origin || entry.contains('*') {
        return None;
    }
    origin.parse().ok()
}

impl Origins {
    pub(crate) fn has(&self, origin: &str) -> bool {
        self.0.iter().any(|allowed| allowed == origin)
    }

    /// `None` where there are no origins, since the layer answers every `OPTIONS` request itself.
    pub fn layer(&self) -> Option<CorsLayer> {
        if self.0.is_empty() {
            return None;
        }

        let layer = CorsLayer::new()
            .allow_origin(AllowOrigin::list(self.0.clone()))
            .allow_methods([
                Method::GET,
                Method::POST,
                Method::PATCH,
                Method::PUT,
                Method::DELETE,
            ])
            .allow_headers(REQUEST_HEADERS.map(HeaderName::from_static))
            .expose_headers(RESPONSE_HEADERS.map(HeaderName::from_static))
            .max_age(PREFLIGHT_MAX_AGE);
        Some(layer)
    }
}

#[cfg(test)]
mod tests {
    use super::Origins;

    #[test]
    fn an_origin_is_read_as_a_browser_writes_it() {
        let origins: Origins = " HTTPS://HR.Example.com:443/ ,http://localhost:3000,"
            .parse()
            .unwrap();
        assert_eq!(
            origins.0,
            ["https://hr.example.com", "http://localhost:3000"]
        );
        for bad in [
            "*",
            "https://*.example.com",
            "hr.example.com",
            "https://example.com/app",
            "https://a:b@example.com",
            "null",
        ] {
            assert!(bad.parse::<Origins>().is_err(), "{bad}");
        }
    }
}
