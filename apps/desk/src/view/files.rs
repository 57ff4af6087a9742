//! The style sheet, the script and the icon, which are part of the program.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::LazyLock,
};

use axum::{Router, http::header, routing::get};

const FILES: [(&str, &str, &str); 3] = [
    (
        "desk.css",
        "text/css; charset=utf-8",
        concat!(
            include_str!("../static/frame.css"),
            include_str!("../static/parts.css"),
            include_str!("../static/pages.css")
        ),
    ),
    (
        "desk.js",
        "text/javascript; charset=utf-8",
        include_str!("../static/desk.js"),
    ),
    (
        "icon.svg",
        "image/svg+xml",
        include_str!("../static/icon.svg"),
    ),
];

/// It changes with the files, so a browser may keep them.
pub fn address(name: &str) -> String {
    static EDITION: LazyLock<u64> = LazyLock::new(|| {
        let mut hasher = DefaultHasher::new();
        FILES.hash(&mut hasher);
        hasher.finish()
    });
    format!("/static/{name}?{:x}", *EDITION)
}

pub fn routes() -> Router {
    FILES
        .into_iter()
        .fold(Router::new(), |router, (name, kind, content)| {
            let headers = [
                (header::CONTENT_TYPE, kind),
                (header::CACHE_CONTROL, "max-age=86400"),
            ];
            router.route(&format!("/static/{name}"), get((headers, content)))
        })
}
