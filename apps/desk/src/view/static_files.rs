//! The style sheet, the script and the icon, which are part of the program.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::LazyLock,
};

use axum::{Router, http::header, routing::get};

#[derive(Hash)]
struct StaticFile {
    name: &'static str,
    content_type: &'static str,
    content: &'static str,
}

const FILES: [StaticFile; 3] = [
    StaticFile {
        name: "desk.css",
        content_type: "text/css; charset=utf-8",
        content: concat!(
            include_str!("../static/layout.css"),
            include_str!("../static/parts.css"),
            include_str!("../static/pages.css")
        ),
    },
    StaticFile {
        name: "desk.js",
        content_type: "text/javascript; charset=utf-8",
        content: include_str!("../static/desk.js"),
    },
    StaticFile {
        name: "icon.svg",
        content_type: "image/svg+xml",
        content: include_str!("../static/icon.svg"),
    },
];

/// A file's address. It changes whenever a file does, so a browser may cache them.
pub fn static_url(name: &str) -> String {
    static HASH: LazyLock<u64> = LazyLock::new(|| {
        let mut hasher = DefaultHasher::new();
        FILES.hash(&mut hasher);
        hasher.finish()
    });
    format!("/static/{name}?{:x}", *HASH)
}

pub fn routes() -> Router {
    let mut router = Router::new();
    for file in FILES {
        let headers = [
            (header::CONTENT_TYPE, file.content_type),
            (header::CACHE_CONTROL, "max-age=86400"),
        ];
        router = router.route(
            &format!("/static/{}", file.name),
            get((headers, file.content)),
        );
    }

    router
}
