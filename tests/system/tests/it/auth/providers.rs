//! The tokens of identity providers, with the settings that the manual gives for each.

use std::process::Stdio;

use axum::{Json, Router, response::Redirect, routing::get};
use reqwest::{Method, Url, redirect::Policy};
use serde_json::{Value, json};
use system_tests::{ASSET, Api, EMPLOYEE, Person, Replica, System, text};
use test_support::{free_port, wait_until};

use crate::support::{
    processes::{BackgroundProcess, python, run, staffctl},
    system::new_system,
    tokens::{SECRET, public_key, token_signed_by, with_token},
};

const GUID: &str = "7f3c1e52-9a4b-4d86-b0c7-2e5a8d91f643";

/// Serves an identity provider's documents, and gives its issuer. Its keys are behind a redirect,
/// and one of them is of a kind that cannot be used.
async fn provider() -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let issuer = format!("{origin}/realm/");
    let document = Json(json!({"issuer": issuer, "jwks_uri": format!("{origin}/moved")}));
    let keys = Json(json!({
        "keys": [{"kty": "EC", "alg": "ES512", "crv": "P-521", "kid": "odd"}, public_key("key")],
    }));
    let routes = Router::new().route("/realm/.well-known/openid-configuration", get(document));
    let routes = routes
        .route("/moved", get(Redirect::temporary("/keys")))
        .route("/keys", get(keys));
    tokio::spawn(axum::serve(listener, routes).into_future());
    issuer
}

/// A token of the [`provider`] with these claims. A null takes a claim away.
fn issued(issuer: &str, own: &Value) -> String {
    let mut claims = json!({"iss": issuer, "sub": "lin", "exp": 9_000_000_000_i64});
    claims
        .as_object_mut()
        .unwrap()
        .extend(own.as_object().unwrap().clone());
    claims
        .as_object_mut()
        .unwrap()
        .retain(|_, value| !value.is_null());
    token_signed_by("key", &claims)
}

/// The settings in the block under a provider's heading.
fn in_the_manual(provider: &str) -> Vec<(&'static str, &'static str)> {
    let manual = include_str!("../../../../../docs/sign-in.md");
    let (_, section) = manual.split_once(&format!("### {provider}\n")).unwrap();
    let block = section.split("```").nth(1).unwrap();
    let lines = block.lines().filter_map(|line| line.split_once('='));
    lines
        .map(|(name, value)| (name, value.trim_matches('\'')))
        .collect()
}

async fn service(system: &System, issuer: &str, settings: &[(&str, &str)]) -> Replica {
    system
        .spawn_with(
            EMPLOYEE,
            &[settings, &[("AUTH_MODE", "jwt"), ("JWT_ISSUER", issuer)]].concat(),
        )
        .ready()
        .await
}

#[tokio::test]
async fn each_providers_usual_token_is_taken_with_the_manuals_settings_and_refused_without() {
    let system = new_system().await;
    let issuer = provider().await;
    let shapes = [
        (
            "Keycloak",
            "roles",
            json!({
                "aud": ["staffrelay", "account"],
                "azp": "desk",
                "realm_access": {"roles": ["offline_access", "hr"]},
            }),
        ),
        (
            "Auth0",
            "roles",
            json!({
                "aud": ["https://staffrelay.example.com", "userinfo"],
                "https://staffrelay.example.com/roles": ["hr"],
            }),
        ),
        (
            "Okta",
            "roles",
            json!({"aud": "api://default", "groups": ["Everyone", "People Team", "operator"]}),
        ),
        (
            "Cognito",
            "aud",
            json!({
                "client_id": "DESK_CLIENT_ID",
                "token_use": "access",
                "cognito:groups": ["hr"],
            }),
        ),
        (
            "Cognito",
            "aud",
            json!({
                "client_id": "PAYROLL_CLIENT_ID",
                "token_use": "access",
                "cognito:groups": ["hr"],
            }),
        ),
        (
            "Entra",
            "tenant_id",
            json!({"aud": "YOUR_API_CLIENT_ID", "tid": GUID.to_uppercase(), "roles": ["hr"]}),
        ),
    ];

    for (name, lacking, claims) in shapes {
        let settings = in_the_manual(name);
        let token = issued(&issuer, &claims);
        let hr = service(&system, &issuer, &settings).await;
        let employee = with_token(&hr, &token)
            .create("employees", Person::body())
            .await;
        let user_ids = with_token(&hr, &token)
            .column(&format!("{employee}/history"), "userId")
            .await;
        assert_eq!(user_ids, ["lin"], "{name}");

        let answer = with_token(&hr, &token).get("/diagnostics/outbox").await;
        assert_eq!(answer.status, 403, "{name}");
        drop(hr);

        let audience = settings
            .iter()
            .filter(|(setting, _)| *setting == "JWT_AUDIENCE")
            .copied();
        let plain = service(&system, &issuer, &Vec::from_iter(audience)).await;
        let earlier = plain.log().len();
        let answer = with_token(&plain, &token).get("/api/employees").await;
        let log = plain.log();
        assert!(
            [401, 403].contains(&answer.status)
                && log[earlier..].contains(&format!("no claim `{lacking}`")),
            "{name}: {log}"
        );
        assert!(token.split('.').all(|part| !log.contains(part)));
    }

    let count = system.databases[EMPLOYEE]
        .count("employees WHERE tenant_id = 1")
        .await;
    assert_eq!(count, 6);
}

#[tokio::test]
async fn a_secret_beside_an_issuer_lets_both_kinds_of_token_in() {
    let mut system = new_system().await;
    let issuer = provider().await;
    system
        .set("JWT_SECRET", SECRET)
        .set("JWT_ISSUER", &issuer)
        .set("JWT_AUDIENCE", "desk, payroll");
    let settings = [
        ("JWT_AUDIENCE_CLAIM", "client_id"),
        ("JWT_ROLES_CLAIM", "groups"),
        ("JWT_ROLE_MAP", "People Team=hr"),
        ("JWT_TENANT_CLAIM", "org"),
        ("JWT_TENANT_MAP", "acme=1"),
        ("JWT_DEFAULT_TENANT", "9"),
    ];
    let hr = service(&system, &issuer, &settings).await;
    let identity = async |token: &str| {
        let identity = with_token(&hr, token).get("/whoami").await.ok();
        json!([identity["roles"], identity["tenantId"]])
    };
    let theirs = issued(
        &issuer,
        &json!({"client_id": "payroll", "groups": ["People Team"], "org": "acme"}),
    );
    assert_eq!(identity(&theirs).await, json!([["hr"], 1]));

    let ours = staffctl(&system, &["token", "--roles", "it", "--tenant", "2"])
        .await
        .out;
    assert_eq!(identity(ours.trim()).await, json!([["it"], 2]));

    // The provider's tokens are never read by the default claims, which its users might be able to
    // set.
    let unmapped = issued(
        &issuer,
        &json!({"client_id": "desk", "roles": ["hr"], "tenant_id": 2}),
    );
    assert_eq!(identity(&unmapped).await, json!([[], 9]));

    for claims in [
        json!({"aud": "desk"}),
        json!({"client_id": "desk, payroll"}),
        json!({"client_id": "other"}),
    ] {
        let answer = with_token(&hr, &issued(&issuer, &claims))
            .get("/whoami")
            .await;
        assert_eq!(answer.status, 401, "{claims}");
    }
}

#[tokio::test]
async fn an_email_address_in_sub_is_not_stored_or_announced() {
    let mut system = new_system().await;
    let issuer = provider().await;
    system
        .set("AUTH_MODE", "jwt")
        .set("JWT_ISSUER", &issuer)
        .set("JWT_AUDIENCE", "staff");
    system.set("JWT_DEFAULT_TENANT", "1");
    let (hr, it) = tokio::join!(system.start(EMPLOYEE), system.start(ASSET));
    let token = |mut claims: Value| {
        claims["aud"] = json!("staff");
        claims["roles"] = json!(["hr"]);
        issued(&issuer, &claims)
    };
    let user_id = async |service: &Replica, token: &str| {
        with_token(service, token).get("/whoami").await.ok()["userId"].take()
    };
    let okta = token(json!({"sub": "lin.wu@corp.example", "uid": "00u1dnq5S0Cf", "cid": "desk"}));
    let lin = token(json!({"sub": "lin.wu@corp.example", "uid": "lin.wu"}));
    let mei = token(json!({"sub": "samlp|corp|mei@corp.example"}));

    for (token, key) in [(&okta, "one"), (&lin, "two"), (&mei, "three")] {
        let employee = with_token(&hr, token)
            .with("idempotency-key", key)
            .create("employees", Person::body())
            .await;
        let recorded = with_token(&hr, token)
            .column(&format!("{employee}/history"), "userId")
            .await;
        assert_eq!(recorded, [user_id(&it, token).await]);
    }

    assert_eq!(user_id(&hr, &okta).await, "00u1dnq5S0Cf");
    let db = &system.databases[EMPLOYEE];
    for table in ["outbox_messages", "history", "idempotency_keys"] {
        assert!(db.count(table).await >= 3, "{table}");
        let count = db
            .count(&format!("{table} t WHERE t::text ~ 'corp|lin.wu'"))
            .await;
        assert_eq!(count, 0, "{table}");
    }

    let count = db
        .count("(SELECT DISTINCT user_id FROM history) users")
        .await;
    assert_eq!(count, 3);

    drop(hr);
    let hr = service(&system, &issuer, &[("JWT_USER_CLAIM", "uid")]).await;
    assert_eq!(user_id(&hr, &lin).await, "lin.wu");
    assert!(
        text(&with_token(&hr, &mei).get("/whoami").await.body["detail"])
            .contains("no claim `uid` (JWT_USER_CLAIM)")
    );
}

#[tokio::test]
async fn with_a_map_only_mapped_values_count_and_each_refusal_names_its_claim() {
    let system = new_system().await;
    let issuer = provider().await;
    let settings = [
        ("JWT_AUDIENCE", "staff"),
        ("JWT_AUDIENCE_CLAIM", "/client/id"),
        ("JWT_DEFAULT_TENANT", "9"),
        ("JWT_TENANT_CLAIM", "org"),
        ("JWT_TENANT_MAP", "acme=1;zeta=2"),
        ("JWT_ROLE_MAP", "People Team=hr,viewer;Ops=operator"),
    ];
    let hr = service(&system, &issuer, &settings).await;

    for (claim, value, path, status, cause) in [
        ("org", json!(["zeta", "other"]), "/api/employees", 200, ""),
        ("org", Value::Null, "/api/employees", 200, ""),
        (
            "org",
            json!("stranger"),
            "/api/employees",
            403,
            "`org` has no value that is in JWT_TENANT_MAP",
        ),
        (
            "org",
            json!(1),
            "/diagnostics/outbox",
            403,
            "`org` has no value that is in JWT_TENANT_MAP",
        ),
        (
            "org",
            json!(["acme", "zeta"]),
            "/api/employees",
            403,
            "`org` names several tenants",
        ),
        (
            "roles",
            json!(["hr"]),
            "/api/employees",
            403,
            "`roles` has no value that is in JWT_ROLE_MAP",
        ),
        (
            "client",
            json!({"id": "other"}),
            "/api/employees",
            401,
            "`/client/id` is not JWT_AUDIENCE",
        ),
        (
            "client",
            Value::Null,
            "/api/employees",
            401,
            "no claim `/client/id`",
        ),
        ("sub", Value::Null, "/api/employees", 401, "no claim `sub`"),
        ("exp", Value::Null, "/api/employees", 401, "no claim `exp`"),
        (
            "iss",
            json!(issuer.trim_end_matches('/')),
            "/api/employees",
            401,
            "`iss` is not JWT_ISSUER",
        ),
    ] {
        let mut claims = json!({
            "aud": "staff",
            "client": {"id": "staff"},
            "org": "acme",
            "roles": ["People Team", "Ops"],
        });
        claims[claim] = value;
        let earlier = hr.log().len();
        let answer = with_token(&hr, &issued(&issuer, &claims)).get(path).await;
        assert_eq!(answer.status, status, "{claims}");
        assert!(
            hr.log()[earlier..].contains(cause),
            "{claims}: {}",
            hr.log()
        );
    }

    for (token, cause) in [
        ("eyJhbGciOiJFUzUxMiJ9.e30.c2ln", "signed with ES512"),
        ("opaque-token", "not a signed JWT"),
    ] {
        assert!(
            text(&with_token(&hr, token).get("/api/employees").await.body["detail"])
                .contains(cause)
        );
        assert!(hr.log().contains(cause) && !hr.log().contains(token));
    }
}

#[tokio::test]
async fn discovery_needs_an_audience_and_the_issuers_exact_name() {
    let system = new_system().await;
    let issuer = provider().await;
    for (settings, cause) in [
        (
            vec![("JWT_ISSUER", issuer.as_str())],
            "JWT_ISSUER needs JWT_AUDIENCE",
        ),
        (
            vec![("JWT_ISSUER", "idp"), ("JWT_AUDIENCE", "staff")],
            "JWT_ISSUER must be the provider's URL",
        ),
        (vec![("JWT_ROLE_MAP", "People Team")], "--jwt-role-map"),
        (vec![("CORS_ORIGINS", "*")], "--cors-origins"),
    ] {
        let mut command = system.command("employee-service");
        command.env("AUTH_MODE", "jwt").envs(settings);
        let finished = run(command).await;
        assert!(
            finished.code != 0 && finished.err.contains(cause),
            "{}",
            finished.err
        );
    }

    let shortened = issuer.trim_end_matches('/');
    let hr = service(&system, shortened, &[("JWT_AUDIENCE", "staff")]).await;
    let token = issued(
        shortened,
        &json!({"aud": "staff", "tenant_id": 1, "roles": ["hr"]}),
    );
    let answer = with_token(&hr, &token).get("/api/employees").await;
    assert_eq!(answer.refusal(), (503, "keys_unavailable"));
    assert!(
        hr.log().contains("JWT_ISSUER must be exactly that"),
        "{}",
        hr.log()
    );
}

/// The code flow, to its ID token.
async fn sign_in(provider: &Api, user: &str) -> String {
    let http = reqwest::Client::builder()
        .redirect(Policy::none())
        .build()
        .unwrap();
    let back = "http://127.0.0.1/back";
    let form = "application/x-www-form-urlencoded";
    let parameters = [
        ("client_id", "staff"),
        ("redirect_uri", back),
        ("response_type", "code"),
        ("scope", "openid"),
    ];
    let authorize = http
        .post(format!("{}/oauth2/authorize", provider.url))
        .query(&parameters)
        .header("content-type", form);
    let answer = authorize.body(format!("sub={user}")).send().await.unwrap();
    let location = Url::parse(answer.headers()["location"].to_str().unwrap()).unwrap();
    let (_, code) = location
        .query_pairs()
        .find(|(name, _)| name == "code")
        .unwrap();
    let exchange = provider
        .request(Method::POST, "/oauth2/token")
        .basic_auth("staff", Some("secret"))
        .header("content-type", form);
    let tokens = Api::send(exchange.body(format!(
        "grant_type=authorization_code&code={code}&redirect_uri={back}"
    )))
    .await;
    text(&tokens.ok()["id_token"]).to_owned()
}

#[tokio::test]
async fn a_running_provider_is_discovered_though_it_starts_after_the_service() {
    let system = new_system().await;
    let port = free_port();
    let provider = Api::at(port);
    let settings = [
        ("JWT_AUDIENCE", "staff"),
        ("JWT_ROLES_CLAIM", "groups"),
        ("JWT_ROLE_MAP", "People Team=hr"),
        ("JWT_DEFAULT_TENANT", "1"),
    ];
    let hr = service(&system, &provider.url, &settings).await;
    let forged = issued(
        &provider.url,
        &json!({"aud": "staff", "groups": ["People Team"]}),
    );
    let answer = with_token(&hr, &forged).get("/api/employees").await;
    assert_eq!(answer.refusal(), (503, "keys_unavailable"));

    let _provider = BackgroundProcess::start(
        python("oidc-provider-mock")
            .args(["--port", &port.to_string()])
            .stderr(Stdio::null()),
    );
    let register = async || {
        Api::try_send(
            provider
                .request(Method::PUT, "/users/lin")
                .json(&json!({"groups": ["People Team"]})),
        )
        .await
    };
    wait_until("the provider", register, Result::is_ok)
        .await
        .unwrap()
        .ok();
    with_token(&hr, &sign_in(&provider, "lin").await)
        .create("employees", Person::body())
        .await;

    let status = async |token: &str| with_token(&hr, token).get("/api/employees").await.status;
    assert_eq!(status(&sign_in(&provider, "guest").await).await, 403);
    assert_eq!(status(&forged).await, 401);
}
