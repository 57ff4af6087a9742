//! The names that a program answers to, and the way that its calls take.

use std::sync::{Arc, Mutex};

use axum::{
    Router,
    http::{StatusCode, Uri},
};
use serde_json::json;
use system_tests::{Api, EMPLOYEE, Person, text};
use test_support::free_port;

use crate::support::{
    company::Company,
    processes::{run, staffctl},
    system::{integrated_system, new_system},
    tokens::{SECRET, token, token_signed_by, with_token},
};

const OWN: [&str; 8] = [
    "localhost",
    "LOCALHOST.:8081",
    "desk.localhost",
    "127.0.0.2:1",
    "[::1]:8081",
    "employee-service:8081",
    "192.0.2.7",
    "desk.example:443",
];
const FOREIGN: [&str; 8] = [
    "other.example",
    "localhost.other.example",
    "127.0.0.1.other.example:8081",
    "notlocalhost",
    "employee-service.other.example",
    "other.example@localhost",
    "0.0.0.0:8081",
    "192.0.2.8",
];

/// Every request goes to the program's own port, and only the header differs.
async fn assert_answers_only_to_its_names(program: &Api) {
    for host in OWN {
        assert_eq!(
            program.with("host", host).get("/health/live").await.status,
            200,
            "{host}"
        );
    }

    for host in FOREIGN {
        for path in [
            "/",
            "/api/employees",
            "/console",
            "/docs",
            "/metrics",
            "/health/live",
        ] {
            let answer = program.with("host", host).get(path).await;
            assert_eq!(
                answer.refusal(),
                (403, "unknown_host"),
                "{}: {host}{path}",
                program.url
            );
            assert!(text(&answer.body["detail"]).contains("ALLOWED_HOSTS"));
        }
    }
}

#[tokio::test]
async fn in_open_mode_every_program_answers_only_to_its_own_names() {
    let mut system = integrated_system().await;
    system
        .set("ALLOWED_HOSTS", "Employee-Service, 192.0.2.7,")
        .set("PUBLIC_URL", "https://desk.example");
    let company = Company::running_on(system).await;

    let desk = company
        .desk(&[("PUBLIC_URL", "https://desk.example")])
        .await;
    for program in [&company.hr, &company.recruiter, &company.it, &desk]
        .into_iter()
        .chain(&company.others)
    {
        assert_answers_only_to_its_names(program).await;
    }

    let rebound = company
        .hr
        .with("host", "other.example")
        .with("origin", "http://other.example");
    assert_eq!(
        rebound.post("/api/employees", Person::body()).await.status,
        403
    );
    assert_eq!(company.databases[EMPLOYEE].count("employees").await, 0);

    let absent = format!("postgres://nobody@127.0.0.1:{}/nothing", free_port());
    let Company { hr, system, .. } = company;
    drop(hr);
    let mut starting = system.spawn_with(EMPLOYEE, &[("DATABASE_URL", &absent)]);
    starting.wait_for_health("ready", 503).await;
    assert_answers_only_to_its_names(&starting).await;
}

#[tokio::test]
async fn with_tokens_any_name_is_answered_and_a_bad_list_is_refused_at_the_start() {
    let system = new_system().await;
    let hr = system
        .spawn_with(EMPLOYEE, &[("AUTH_MODE", "jwt"), ("JWT_SECRET", SECRET)])
        .ready()
        .await;
    let desk = system.desk(&[("AUTH_MODE", "jwt")]).await;
    let operator = with_token(&hr, &token(json!({"roles": ["operator"]})));
    let answer = operator.with("host", "other.example").get("/whoami").await;
    assert_eq!(answer.status, 200);

    let answer = desk
        .with("host", "other.example")
        .get("/health/ready")
        .await;
    assert_eq!(answer.status, 200);

    for program in ["employee-service", "desk"] {
        for bad in ["*", "*.example", "https://desk.example", "two words"] {
            let mut command = system.command(program);
            command
                .env("ALLOWED_HOSTS", bad)
                .env("HTTP_ADDR", desk.url.trim_start_matches("http://"));
            let finished = run(command).await;
            assert!(
                finished.code == 2 && finished.err.contains("is not a host name"),
                "{bad}: {}",
                finished.err
            );
        }
    }
}

/// A proxy that notes the address of each request, and passes none on.
async fn proxy() -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let seen = Arc::new(Mutex::new(Vec::new()));
    let noted = Arc::clone(&seen);
    let note = async move |uri: Uri| {
        noted.lock().unwrap().push(uri.to_string());
        StatusCode::BAD_GATEWAY
    };
    tokio::spawn(axum::serve(listener, Router::new().fallback(note)).into_future());
    (url, seen)
}

#[tokio::test]
async fn calls_to_the_services_pass_by_the_machines_proxy_and_calls_to_the_identity_provider_use_it()
 {
    let mut system = new_system().await;
    let (proxy, seen) = proxy().await;
    let take_seen = || std::mem::take(&mut *seen.lock().unwrap());
    for variable in ["HTTP_PROXY", "http_proxy", "ALL_PROXY"] {
        system.set(variable, &proxy);
    }
    let (hr, desk) = tokio::join!(system.start(EMPLOYEE), system.desk(&[]));
    hr.create("employees", Person::body()).await;
    assert!(text(&desk.get("/people").await.ok()).contains("Ada"));

    let output = staffctl(&system, &["messages", "--service", "employee"]).await;
    assert_eq!(output.code, 0);
    assert_eq!(take_seen(), [""; 0]);

    system.set("SERVICE_PROXY", &proxy);
    let output = staffctl(&system, &["messages", "--service", "employee"]).await;
    assert_eq!(output.code, 3);
    assert!(take_seen()[0].starts_with(&hr.url));
    system.desk(&[]).await.get("/people").await;
    assert!(take_seen().iter().any(|url| url.starts_with(&hr.url)));

    drop(hr);
    let issuer = format!("http://127.0.0.1:{}", free_port());
    let discovery = format!("{issuer}/.well-known/openid-configuration");
    system
        .set("SERVICE_PROXY", "")
        .set("AUTH_MODE", "jwt")
        .set("JWT_ISSUER", &issuer)
        .set("JWT_AUDIENCE", "staff");
    system
        .set("OIDC_ISSUER", &issuer)
        .set("OIDC_CLIENT_ID", "desk")
        .set("SESSION_SECRET", SECRET);

    let (hr, desk) = tokio::join!(system.start(EMPLOYEE), system.desk(&[]));
    with_token(&hr, &token_signed_by("key", &json!({})))
        .get("/whoami")
        .await;
    desk.get("/sign-in").await;
    assert_eq!(take_seen(), [discovery.as_str(); 2]);
}
