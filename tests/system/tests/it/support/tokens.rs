//! JSON Web Tokens, signed with a shared secret or with a key pair.

use chrono::Utc;
use jsonwebtoken::{Algorithm, EncodingKey, Header, jwk::Jwk};
use serde_json::Value;
use system_tests::Api;

/// For `JWT_SECRET` and `SESSION_SECRET`.
pub const SECRET: &str = "a secret of thirty-two bytes or more";

/// A token that is good for an hour unless the claims say otherwise.
pub fn token(mut claims: Value) -> String {
    let fields = claims.as_object_mut().unwrap();
    fields.entry("sub").or_insert("someone".into());
    fields
        .entry("exp")
        .or_insert((Utc::now().timestamp() + 3600).into());

    let key = EncodingKey::from_secret(SECRET.as_bytes()).unwrap();
    jsonwebtoken::encode(&Header::default(), &claims, &key).unwrap()
}

/// A client that sends this token with each request.
pub fn with_token(api: &Api, token: &str) -> Api {
    api.with("authorization", &format!("Bearer {token}"))
}

/// An Ed25519 key is any 32 bytes behind this PKCS #8 header.
const ED25519_HEADER: [u8; 16] = [
    0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 0x22, 4, 0x20,
];

/// The same name always gives the same key.
fn private_key(name: &str) -> EncodingKey {
    let seed = format!("{name:32}");
    EncodingKey::from_ed_der(&[&ED25519_HEADER[..], seed.as_bytes()].concat())
}

/// The key that an identity provider publishes for the tokens of [`token_signed_by`].
pub fn public_key(name: &str) -> Jwk {
    let mut key = Jwk::from_encoding_key(&private_key(name), Algorithm::EdDSA).unwrap();
    key.common.key_id = Some(name.into());
    key
}

pub fn token_signed_by(key_name: &str, claims: &Value) -> String {
    let mut header = Header::new(Algorithm::EdDSA);
    header.kid = Some(key_name.into());
    jsonwebtoken::encode(&header, claims, &private_key(key_name)).unwrap()
}
