//! The operator's console: static files in the binary, which call the diagnostics routes.

use axum::{Router, http::header, response::Redirect, routing::get};
use web::App;

const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: [(&str, &str, &str); 12] = [
    (
        "/console",
        "text/html; charset=utf-8",
        include_str!("index.html"),
    ),
    (
        "/console/style.css",
        "text/css; charset=utf-8",
        include_str!("style.css"),
    ),
    ("/console/main.js", SCRIPT, include_str!("main.js")),
    ("/console/api.js", SCRIPT, include_str!("api.js")),
    ("/console/dom.js", SCRIPT, include_str!("dom.js")),
    ("/console/overview.js", SCRIPT, include_str!("overview.js")),
    ("/console/messages.js", SCRIPT, include_str!("messages.js")),
    ("/console/flow.js", SCRIPT, include_str!("flow.js")),
    ("/console/message.js", SCRIPT, include_str!("message.js")),
    ("/console/tasks.js", SCRIPT, include_str!("tasks.js")),
    ("/console/rewinds.js", SCRIPT, include_str!("rewinds.js")),
    ("/console/repair.js", SCRIPT, include_str!("repair.js")),
];

/// The scripts write text, never markup. This stops anything that slipped through from running,
/// too.
const POLICY: &str = "default-src 'self'; img-src data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

pub fn routes() -> Router<App> {
    let to_console = get(async || Redirect::temporary("/console"));
    let start = Router::new()
        .route("/", to_console.clone())
        .route("/console/", to_console);
    FILES.into_iter().fold(start, |router, (path, kind, text)| {
        let headers = [
            (header::CONTENT_TYPE, kind),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::CACHE_CONTROL, "no-cache"),
        ];
        router.route(path, get(async move || (headers, text)))
    })
}
