//! Calls from another site's page, in a real browser.

use axum::{Router, response::Html, routing::get};
use serde_json::{Value, json};

use crate::support::{
    browser::open_console,
    company::Company,
    system::new_system,
    tokens::{SECRET, token},
};

/// Creates an employee, and gives the status and whether the page may read the ETag, or `blocked`.
const CALL: &str = "
    const [url, token, done] = arguments;
    const headers = {
        'content-type': 'application/json',
        'idempotency-key': crypto.randomUUID(),
        authorization: 'Bearer ' + token
    };
    const body = JSON.stringify({firstName: 'Ada', employeeNumber: crypto.randomUUID()});
    fetch(url, {method: 'POST', headers, body})
        .then(answer => done([answer.status, answer.headers.has('etag')]), () => done('blocked'))";

/// Serves an empty page, and gives its origin.
async fn site() -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let routes = Router::new().route("/", get(Html("<title>A site</title>")));
    tokio::spawn(axum::serve(listener, routes).into_future());
    origin
}

#[tokio::test]
async fn only_a_listed_sites_page_may_call() {
    let listed = site().await;
    let other = site().await;
    let created = json!([201, true]);
    let blocked = json!("blocked");
    for (mode, origins, expected) in [
        (
            "jwt",
            listed.as_str(),
            [&created, &json!([401, false]), &blocked],
        ),
        ("open", &listed, [&created, &created, &blocked]),
        ("jwt", "", [&blocked; 3]),
    ] {
        let mut system = new_system().await;
        system
            .set("AUTH_MODE", mode)
            .set("JWT_SECRET", SECRET)
            .set("CORS_ORIGINS", origins);
        let company = Company::running_on(system).await;
        let browser = open_console(&company, "").await;
        let good = token(json!({"tenant_id": 1, "roles": ["hr"]}));
        let mut outcomes: Vec<Value> = Vec::new();
        for (origin, token) in [(&listed, good.as_str()), (&listed, "bad"), (&other, &good)] {
            browser.page.goto(origin).await.unwrap();
            let arguments = vec![
                json!(format!("{}/api/employees", company.hr.url)),
                json!(token),
            ];
            outcomes.push(browser.page.execute_async(CALL, arguments).await.unwrap());
        }
        assert_eq!(Vec::from_iter(&outcomes), expected, "{mode}, {origins}");
    }
}
