//! A token must be signed by a trusted key, current, and meant for this service.

use std::sync::{Arc, Mutex};

use axum::{Json, Router, routing::get};
use serde_json::{Value, json};
use system_tests::{EMPLOYEE, Person};

use crate::support::{
    system::new_system,
    tokens::{SECRET, public_key, token, token_signed_by, with_token},
};

/// The token's header and signature, around another payload.
fn with_payload(token: &str, payload: &str) -> String {
    let mut parts: Vec<_> = token.split('.').collect();
    parts[1] = payload;
    parts.join(".")
}

#[tokio::test]
async fn a_token_must_be_signed_current_and_meant_for_this_service() {
    let mut system = new_system().await;
    system
        .set("AUTH_MODE", "jwt")
        .set("JWT_SECRET", SECRET)
        .set("JWT_DEFAULT_TENANT", "7");
    let hr = system
        .set("JWT_ISSUER", "idp")
        .set("JWT_AUDIENCE", "staff")
        .start(EMPLOYEE)
        .await;

    let good = json!({"sub": "lin", "roles": ["hr"], "iss": "idp", "aud": "staff"});
    let employee = with_token(&hr, &token(good.clone()))
        .create("employees", Person::body())
        .await;
    let count = system.databases[EMPLOYEE]
        .count("outbox_messages WHERE tenant_number = 7 AND payload_json ->> 'userId' = 'lin'")
        .await;
    assert_eq!(count, 1);

    let changed = |claim: &str, value: Value| {
        let mut claims = good.clone();
        claims[claim] = value;
        claims
            .as_object_mut()
            .unwrap()
            .retain(|_, value| !value.is_null());
        token(claims)
    };
    let signed = token(good.clone());
    let payload = signed.split('.').nth(1).unwrap();

    for bad in [
        changed("exp", json!(1_000_000_000)),
        changed("nbf", json!(9_000_000_000_i64)),
        changed("iss", json!("other")),
        changed("iss", Value::Null),
        changed("aud", json!("other")),
        changed("aud", Value::Null),
        changed("tenant_id", json!(-1)),
        changed("sub", json!("")),
        with_payload(&changed("roles", json!([])), payload),
        format!("eyJhbGciOiJub25lIn0.{payload}."),
    ] {
        assert_eq!(
            with_token(&hr, &bad).get(&employee).await.status,
            401,
            "{bad}"
        );
    }
    assert!(!hr.log().contains(SECRET));
}

#[tokio::test]
async fn an_identity_providers_keys_can_rotate() {
    let claims = json!({
        "sub": "lin",
        "exp": 9_000_000_000_i64,
        "tenant_id": 1,
        "roles": ["hr"],
        "iss": "idp",
        "aud": "staff",
    });
    let old = token_signed_by("old", &claims);
    let new = token_signed_by("new", &claims);
    let published = Arc::new(Mutex::new(public_key("old")));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/keys", listener.local_addr().unwrap());
    let keys = Arc::clone(&published);
    let provider = Router::new().route(
        "/keys",
        get(async move || Json(json!({"keys": [*keys.lock().unwrap()]}))),
    );
    tokio::spawn(axum::serve(listener, provider).into_future());

    let mut system = new_system().await;
    system
        .set("AUTH_MODE", "jwt")
        .set("JWT_JWKS_URL", &url)
        .set("JWT_ISSUER", "idp")
        .set("JWT_AUDIENCE", "staff");
    let hr = system.start(EMPLOYEE).await;
    let status = async |token: &str| with_token(&hr, token).get("/api/employees").await.status;
    assert_eq!(status(&old).await, 200);
    assert_eq!(status(&new).await, 401);

    *published.lock().unwrap() = public_key("new");
    assert_eq!(status(&new).await, 200);
    assert_eq!(status(&old).await, 401);
    assert_eq!(
        status(&token(
            json!({"tenant_id": 1, "roles": ["hr"], "iss": "idp", "aud": "staff"})
        ))
        .await,
        401
    );
}
