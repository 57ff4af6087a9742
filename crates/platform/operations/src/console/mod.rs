//! The operator's console: static files in the binary, which call the diagnostics routes.

use axum::{
    Router,
    http::header,
    response::Redirect,
    routing::{MethodRouter, get},
};
use web::App;

const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const JAVASCRIPT: &str = "text/javascript; charset=utf-8";

/// The scripts write text, never markup. If some markup slipped through, this policy would stop it
/// from running.
const CONTENT_SECURITY_POLICY: &str = "default-src 'self'; img-src data:; base-uri 'none'; \
                                       form-action 'self'; frame-ancestors 'none'";

pub fn routes() -> Router<App> {
    let redirect = get(async || Redirect::temporary("/console"));
    let mut router = Router::new()
        .route("/", redirect.clone())
        .route("/console/", redirect)
        .route("/console", serve(HTML, include_str!("index.html")))
        .route("/console/style.css", serve(CSS, include_str!("style.css")));

    for (path, script) in [
        ("/console/main.js", include_str!("main.js")),
        ("/console/api.js", include_str!("api.js")),
        ("/console/dom.js", include_str!("dom.js")),
        ("/console/overview.js", include_str!("overview.js")),
        ("/console/messages.js", include_str!("messages.js")),
        ("/console/flow.js", include_str!("flow.js")),
        ("/console/message.js", include_str!("message.js")),
        ("/console/tasks.js", include_str!("tasks.js")),
        ("/console/rewinds.js", include_str!("rewinds.js")),
        ("/console/repair.js", include_str!("repair.js")),
    ] {
        router = router.route(path, serve(JAVASCRIPT, script));
    }
    router
}

fn serve(content_type: &'static str, text: &'static str) -> MethodRouter<App> {
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    get(async move || (headers, text))
}
