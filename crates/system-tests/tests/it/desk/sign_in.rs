use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    extract::{Query, State},
    http::StatusCode,
    response::Redirect,
    routing::{get, post},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use futures_util::future::join_all;
use reqwest::{Method, Url};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use staffrelay_system_tests::{EMPLOYEE, Replica, System};
use test_support::{wait_for, wait_until};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::tab::Tab;
use crate::{
    company::{SECRET, run, system},
    tokens::signed_by,
};

/// A provider that insists on PKCE, takes each refresh token once, and can be made to misbehave.
#[derive(Default)]
struct Provider {
    issuer: String,
    asked: HashMap<String, String>,
    roles: Vec<&'static str>,
    seconds: i64,
    refresh_token: Option<u32>,
    id_claims: Vec<(&'static str, Value)>,
    revoked: String,
    /// While a test holds it, tokens are issued and not yet answered.
    delay: Arc<tokio::sync::Mutex<()>>,
}

type Shared = Arc<Mutex<Provider>>;

async fn authorize(State(provider): State<Shared>, Query(asked): Query<HashMap<String, String>>) -> Redirect {
    let back = format!("{}?code=the-code&state={}", asked["redirect_uri"], asked["state"]);
    provider.lock().unwrap().asked = asked;
    Redirect::to(&back)
}

async fn tokens(State(provider): State<Shared>, body: String) -> (StatusCode, Json<Value>) {
    let (answer, delay) = (issue(&provider, &body), Arc::clone(&provider.lock().unwrap().delay));
    drop(delay.lock().await);
    answer
}

fn issue(provider: &Shared, body: &str) -> (StatusCode, Json<Value>) {
    let sent: HashMap<_, _> = Url::parse(&format!("form:?{body}")).unwrap().query_pairs().into_owned().collect();
    let provider = &mut *provider.lock().unwrap();
    let is_good = match sent.get("refresh_token") {
        Some(token) => token.parse().ok() == provider.refresh_token,
        None => {
            BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&sent["code_verifier"])) == provider.asked["code_challenge"]
        }
    };
    if !is_good || provider.asked["code_challenge_method"] != "S256" {
        return (StatusCode::BAD_REQUEST, Json(json!({"error": "invalid_grant"})));
    }
    provider.refresh_token = provider.refresh_token.map(|token| token + 1);
    // With so many groups, the token is too long for one cookie.
    let mut claims = json!({"iss": provider.issuer, "sub": "lin", "aud": "staff", "exp": 9_000_000_000_i64, "roles": provider.roles, "groups": vec!["a group"; 500]});
    let access_token = signed_by("key", &claims).1;
    for (claim, value) in [("aud", json!("desk")), ("groups", json!([])), ("nonce", json!(provider.asked["nonce"]))]
        .iter()
        .chain(&provider.id_claims)
    {
        claims[claim] = value.clone();
    }
    let (id_token, refresh_token) =
        (signed_by("key", &claims).1, provider.refresh_token.map(|token| token.to_string()));
    let answer = json!({"token_type": "Bearer", "access_token": access_token, "id_token": id_token, "expires_in": provider.seconds, "refresh_token": refresh_token});
    (StatusCode::OK, Json(answer))
}

async fn installation() -> (Shared, [Replica; 2], System) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let issuer = format!("http://{}", listener.local_addr().unwrap());
    let [keys, authorization, token] = ["keys", "authorize", "token"].map(|path| format!("{issuer}/{path}"));
    let document = json!({"issuer": issuer, "jwks_uri": keys, "authorization_endpoint": authorization, "token_endpoint": token, "revocation_endpoint": format!("{issuer}/revoke")});
    let provider = Shared::new(
        Provider { issuer: issuer.clone(), roles: vec!["hr"], seconds: 3600, ..Provider::default() }.into(),
    );
    let routes = Router::new()
        .route("/.well-known/openid-configuration", get(Json(document)))
        .route("/keys", get(Json(json!({"keys": [signed_by("key", &json!({})).0]}))))
        .route("/authorize", get(authorize))
        .route(
            "/revoke",
            post(async |State(provider): State<Shared>, body: String| provider.lock().unwrap().revoked = body),
        )
        .route("/token", post(tokens));
    tokio::spawn(axum::serve(listener, routes.with_state(Arc::clone(&provider))).into_future());

    let mut system = system().await;
    system
        .set("AUTH_MODE", "jwt")
        .set("JWT_ISSUER", &issuer)
        .set("JWT_AUDIENCE", "staff")
        .set("JWT_DEFAULT_TENANT", "1");
    system.set("OIDC_ISSUER", &issuer).set("OIDC_CLIENT_ID", "desk").set("SESSION_SECRET", SECRET);
    (provider, [system.desk(&[]).await, system.start(EMPLOYEE).await], system)
}

#[tokio::test]
async fn a_sign_in_counts_only_from_the_browser_that_began_it_and_with_its_own_id_token() {
    let (provider, [desk, _hr], system) = installation().await;
    let tab = Tab::on(&desk);
    assert_eq!(tab.get("/people?q=ada").await.says("Nobody matches").url.query(), Some("q=ada"));
    assert!(tab.cookies.lock().unwrap().len() > 1);
    let added = tab.submit("/people/new", &[("firstName", "Ada"), ("employeeNumber", "1")]).await;
    added.says("Ada was added").says("· lin");
    for elsewhere in ["//127.0.0.1:1/", "http://127.0.0.1:1/", "/\\127.0.0.1:1"] {
        assert_eq!(tab.get(&format!("/sign-in?next={elsewhere}")).await.url.as_str(), format!("{}/", desk.url));
    }

    let other_replica = system.desk(&[]).await;
    let moved = Tab::on(&other_replica);
    moved.cookies.lock().unwrap().clone_from(&tab.cookies.lock().unwrap());
    moved.exchange(moved.request(Method::GET, "/people")).await.says("Ada");

    let (starter, stranger) = (Tab::on(&desk), Tab::on(&desk));
    let at_the_provider = starter.exchange(starter.request(Method::GET, "/sign-in")).await;
    stranger.get(at_the_provider.headers["location"].to_str().unwrap()).await.says("did not begin in this browser");
    for (claim, value, cause) in [
        ("nonce", json!("another"), "no ID token for this very sign-in"),
        ("aud", json!("another"), "is not OIDC_CLIENT_ID"),
        ("iss", json!("another"), "is not OIDC_ISSUER"),
        ("exp", json!(1), "has expired"),
    ] {
        provider.lock().unwrap().id_claims = vec![(claim, value)];
        assert_eq!(stranger.get("/people").await.says(cause).status, 403);
        assert!(stranger.cookies.lock().unwrap().is_empty());
    }
    assert!(desk.log().contains("a sign-in failed") && !desk.log().contains("eyJ") && !desk.log().contains("the-code"));
}

#[tokio::test]
async fn a_sign_in_is_renewed_once_and_when_it_ends_a_form_is_not_lost() {
    let (provider, [desk, _hr], system) = installation().await;
    let set = |seconds: i64, refresh_token: Option<u32>, role: &'static str| {
        let provider = &mut *provider.lock().unwrap();
        (provider.seconds, provider.refresh_token, provider.roles) = (seconds, refresh_token, vec![role]);
    };
    set(10, Some(0), "hr");
    let tab = Tab::on(&desk);
    let form = tab.get("/people/new").await;
    set(3600, Some(2), "viewer");
    let delay = Arc::clone(&provider.lock().unwrap().delay);
    let delay = delay.lock().await;
    let mut dropped = tokio::net::TcpStream::connect(desk.url.trim_start_matches("http://")).await.unwrap();
    let cookies = tab.request(Method::GET, "/").build().unwrap().headers()["cookie"].to_str().unwrap().to_owned();
    dropped.write_all(format!("GET / HTTP/1.1\r\nHost: desk\r\nCookie: {cookies}\r\n\r\n").as_bytes()).await.unwrap();
    wait_for(Some(3), async || provider.lock().unwrap().refresh_token).await;
    dropped.shutdown().await.unwrap();
    assert_eq!(dropped.read(&mut [0]).await.unwrap(), 0);
    drop(delay);
    let requests = [(); 4].map(|()| tab.request(Method::GET, "/people"));
    for page in join_all(requests.map(|request| tab.exchange(request))).await {
        assert!(page.status == 200 && !page.text().contains("Add a person"), "{page:?}");
    }
    assert_eq!(provider.lock().unwrap().refresh_token, Some(3));

    set(2, None, "hr");
    tab.get("/sign-in").await;
    let from_a_page =
        async || tab.exchange(tab.request(Method::GET, "/people").header("sec-fetch-site", "same-origin")).await;
    wait_until("the sign-in to end", from_a_page, |page| page.status == 401).await.says("Sign in again");
    let kept =
        tab.send(&form, &[("firstName", "Ada \"<b>"), ("employeeNumber", "1")]).await.says("Your sign-in has ended");
    assert_eq!(system.databases[EMPLOYEE].count("employees").await, 0);
    set(3600, Some(7), "hr");
    tab.get("/sign-in").await;
    tab.send(&kept, &[]).await.says("Ada \"<b> was added");

    let sign_out = || tab.request(Method::POST, "/sign-out");
    assert_eq!(tab.exchange(sign_out().header("origin", "http://other.example")).await.status, 403);
    assert_eq!(from_a_page().await.status, 200);
    tab.exchange(sign_out()).await.says("You are signed out");
    assert!(provider.lock().unwrap().revoked.starts_with("token=8&"));
    assert_eq!(from_a_page().await.status, 401);
}

#[tokio::test]
async fn without_its_settings_the_desk_is_healthy_and_says_what_sign_in_needs() {
    let system = system().await;
    let desk = system.desk(&[("AUTH_MODE", "jwt"), ("OIDC_CLIENT_ID", "desk"), ("OIDC_ISSUER", "")]).await;
    Tab::on(&desk).get("/people").await.says("needs these settings: OIDC_ISSUER SESSION_SECRET Register");
    for (setting, value) in [
        ("SESSION_SECRET", "short"),
        ("PUBLIC_URL", "https://example.com/desk"),
        ("OIDC_ISSUER", "idp"),
        ("INTEGRATION_URL", "8090"),
    ] {
        let mut command = system.command("desk");
        command.env(setting, value);
        let finished = run(command).await;
        assert!(finished.code == 1 && finished.err.contains(setting), "{}", finished.err);
    }
}
