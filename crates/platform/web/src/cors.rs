//! The other sites whose pages may call a service.

use std::{str::FromStr, time::Duration};

use axum::http::{HeaderName, HeaderValue, Method};
use tower_http::cors::{AllowOrigin, CorsLayer};
use url::Url;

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
const ANSWER_HEADERS: [&str; 7] = [
    "content-disposition",
    "etag",
    "idempotent-replayed",
    "location",
    "retry-after",
    "www-authenticate",
    "x-correlation-id",
];
const PREFLIGHT_AGE: Duration = Duration::from_secs(600);

/// As browsers write them in the `Origin` header.
#[derive(Clone, Default)]
pub struct Origins(Vec<HeaderValue>);

impl FromStr for Origins {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let origin = |entry: &str| {
            let url = Url::parse(entry)
                .ok()
                .filter(|url| matches!(url.scheme(), "http" | "https") && !entry.contains('*'));
            let origin = url.map(|url| (url.origin().ascii_serialization(), url));
            let bare = origin.filter(|(origin, url)| url.as_str() == format!("{origin}/"));
            bare.and_then(|(origin, _)| origin.parse().ok()).ok_or_else(|| {
                format!("`{entry}` is not an origin such as https://hr.example.com, with no path and no `*`")
            })
        };
        text.split(',')
            .map(str::trim)
            .filter(|entry| !entry.is_empty())
            .map(origin)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl Origins {
    pub(crate) fn has(&self, origin: &str) -> bool {
        self.0.iter().any(|allowed| allowed == origin)
    }

    /// `None` where there are no origins, since the layer answers every `OPTIONS` request itself.
    pub fn layer(&self) -> Option<CorsLayer> {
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
            .expose_headers(ANSWER_HEADERS.map(HeaderName::from_static));
        (!self.0.is_empty()).then(|| layer.max_age(PREFLIGHT_AGE))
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
