use std::sync::{Arc, Mutex};

use axum::{Json, Router, routing::get};
use jsonwebtoken::{Algorithm, EncodingKey, Header, jwk::Jwk};
use serde_json::{Value, json};
use system_tests::{EMPLOYEE, Person};

use crate::company::{SECRET, bearing, system, token};

#[tokio::test]
async fn a_token_must_be_signed_current_and_meant_for_this_service() {
    let mut system = system().await;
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
    let employee = bearing(&hr, &token(good.clone()))
        .create("employees", Person::body())
        .await;
    assert_eq!(
        system.databases[EMPLOYEE]
            .count("outbox_messages WHERE tenant_number = 7 AND payload_json ->> 'userId' = 'lin'")
            .await,
        1
    );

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
        changed("roles", json!([]))
            .split('.')
            .enumerate()
            .map(|(place, part)| if place == 1 { payload } else { part })
            .collect::<Vec<_>>()
            .join("."),
        format!("eyJhbGciOiJub25lIn0.{payload}."),
    ] {
        assert_eq!(bearing(&hr, &bad).get(&employee).await.status, 401, "{bad}");
    }
    assert!(!hr.log().contains(SECRET));
}

/// An Ed25519 key is any 32 bytes behind a fixed PKCS #8 header.
pub fn signed_by(name: &str, claims: &Value) -> (Jwk, String) {
    let header = [
        0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 0x22, 4, 0x20,
    ];
    let key = EncodingKey::from_ed_der(&[&header[..], format!("{name:32}").as_bytes()].concat());
    let mut public = Jwk::from_encoding_key(&key, Algorithm::EdDSA).unwrap();
    public.common.key_id = Some(name.into());
    let mut header = Header::new(Algorithm::EdDSA);
    header.kid = Some(name.into());
    (public, jsonwebtoken::encode(&header, claims, &key).unwrap())
}

#[tokio::test]
async fn an_identity_providers_keys_can_rotate() {
    let claims = json!({"sub": "lin", "exp": 9_000_000_000_i64, "tenant_id": 1, "roles": ["hr"], "iss": "idp", "aud": "staff"});
    let (old_key, old) = signed_by("old", &claims);
    let (new_key, new) = signed_by("new", &claims);
    let published = Arc::new(Mutex::new(old_key));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/keys", listener.local_addr().unwrap());
    let keys = Arc::clone(&published);
    let provider = Router::new().route(
        "/keys",
        get(async move || Json(json!({"keys": [*keys.lock().unwrap()]}))),
    );
    tokio::spawn(axum::serve(listener, provider).into_future());

    let mut system = system().await;
    system
        .set("AUTH_MODE", "jwt")
        .set("JWT_JWKS_URL", &url)
        .set("JWT_ISSUER", "idp")
        .set("JWT_AUDIENCE", "staff");
    let hr = system.start(EMPLOYEE).await;
    let status = async |token: &str| bearing(&hr, token).get("/api/employees").await.status;
    assert_eq!([status(&old).await, status(&new).await], [200, 401]);
    *published.lock().unwrap() = new_key;
    assert_eq!([status(&new).await, status(&old).await], [200, 401]);
    assert_eq!(
        status(&token(
            json!({"tenant_id": 1, "roles": ["hr"], "iss": "idp", "aud": "staff"})
        ))
        .await,
        401
    );
}
