//! An identity provider that keeps the strictest rules of the well-known ones, and can be made to
//! misbehave.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    extract::{Query, State},
    http::{HeaderMap, StatusCode},
    response::Redirect,
    routing::{get, post},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use reqwest::Url;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use system_tests::{EMPLOYEE, Replica, System};
use uuid::Uuid;

use crate::support::{
    system::new_system,
    tokens::{SECRET, public_key, token_signed_by},
};

type Fields = HashMap<String, String>;
type Answer = (StatusCode, Json<Value>);

#[derive(Default)]
pub struct Provider {
    issuer: String,

    /// The last authorization request.
    pub asked: Fields,

    pub roles: Vec<&'static str>,

    /// With none, the services take the default tenant.
    pub tenant: Option<i64>,

    /// How many groups each token lists among its roles.
    pub groups: usize,

    /// How long an access token lasts.
    pub seconds: i64,

    /// The refresh token that is valid. It is taken once, and the next one counts up.
    pub refresh_token: Option<u32>,

    /// Refresh tokens are padded with zeros to this length.
    pub refresh_token_length: usize,

    /// Claims that the ID token has in addition to the usual ones, or in their place.
    pub id_claims: Vec<(&'static str, Value)>,

    /// An authorization request with this scope is refused, in Cognito's words.
    pub refused_scope: Option<&'static str>,

    /// A renewal with this scope is refused. Without one, a renewal must name its scopes, as at
    /// Entra.
    pub ungranted_scope: Option<&'static str>,

    /// The token endpoint refuses everything, with this description.
    pub objection: Option<&'static str>,

    /// The body of the last revocation request.
    pub revoked: String,

    /// While a test holds it, tokens are issued and not yet answered.
    pub delay: Arc<tokio::sync::Mutex<()>>,
}

pub type Shared = Arc<Mutex<Provider>>;

fn fields(body: &str) -> Fields {
    Url::parse(&format!("form:?{body}"))
        .unwrap()
        .query_pairs()
        .into_owned()
        .collect()
}

fn refusal(error: &str, description: &str) -> Answer {
    (
        StatusCode::BAD_REQUEST,
        Json(json!({"error": error, "error_description": description})),
    )
}

async fn authorize(State(provider): State<Shared>, Query(asked): Query<Fields>) -> Redirect {
    let provider = &mut *provider.lock().unwrap();
    let is_refused = provider
        .refused_scope
        .is_some_and(|scope| asked["scope"].contains(scope));
    let answer = if is_refused {
        "error=invalid_request&error_description=invalid_scope"
    } else {
        "code=the-code"
    };
    let back = format!(
        "{}?{answer}&state={}",
        asked["redirect_uri"], asked["state"]
    );
    provider.asked = asked;
    Redirect::to(&back)
}

async fn tokens(State(provider): State<Shared>, body: String) -> Answer {
    let answer = provider
        .lock()
        .unwrap()
        .answer_token_request(&fields(&body));
    let delay = Arc::clone(&provider.lock().unwrap().delay);
    drop(delay.lock().await);
    answer
}

/// As at Okta, a client names itself in exactly one place.
async fn revoke(State(provider): State<Shared>, headers: HeaderMap, body: String) -> StatusCode {
    if headers.contains_key("authorization") == fields(&body).contains_key("client_id") {
        return StatusCode::UNAUTHORIZED;
    }
    provider.lock().unwrap().revoked = body;
    StatusCode::OK
}

impl Provider {
    fn answer_token_request(&mut self, sent: &Fields) -> Answer {
        self.refusal_of(sent).unwrap_or_else(|| self.issue())
    }

    fn refusal_of(&self, sent: &Fields) -> Option<Answer> {
        if let Some(objection) = self.objection {
            return Some(refusal("access_denied", objection));
        }
        let Some(refresh_token) = sent.get("refresh_token") else {
            let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&sent["code_verifier"]));
            let is_proved = challenge == self.asked["code_challenge"]
                && self.asked["code_challenge_method"] == "S256";
            return (!is_proved).then(|| refusal("invalid_grant", "PKCE"));
        };
        if refresh_token.parse().ok() != self.refresh_token {
            return Some(refusal("invalid_grant", "spent"));
        }

        match (sent.get("scope"), self.ungranted_scope) {
            (None, None) => Some(refusal("invalid_request", "AADSTS90009")),
            (Some(scopes), Some(ungranted)) if scopes.contains(ungranted) => {
                Some(refusal("invalid_scope", ungranted))
            }
            _ => None,
        }
    }

    fn issue(&mut self) -> Answer {
        self.refresh_token = self.refresh_token.map(|token| token + 1);
        let groups = (0..self.groups).map(|_| Uuid::now_v7().to_string());
        let roles: Vec<_> = groups
            .chain(self.roles.iter().map(ToString::to_string))
            .collect();
        let mut claims = json!({
            "iss": self.issuer,
            "sub": "lin",
            "aud": "staff",
            "iat": 1,
            "exp": 9_000_000_000_i64,
            "roles": roles,
        });
        if let Some(tenant) = self.tenant {
            claims["tenant_id"] = json!(tenant);
        }
        let access_token = token_signed_by("key", &claims);

        claims["aud"] = json!("desk");
        claims["nonce"] = json!(self.asked["nonce"]);
        for (claim, value) in &self.id_claims {
            claims[claim] = value.clone();
        }

        let length = self.refresh_token_length;
        let refresh_token = self.refresh_token.map(|token| format!("{token:0length$}"));
        let answer = json!({
            "token_type": "Bearer",
            "access_token": access_token,
            "id_token": token_signed_by("key", &claims),
            "expires_in": self.seconds,
            "refresh_token": refresh_token,
        });
        (StatusCode::OK, Json(answer))
    }
}

/// The provider, and an installation whose services and desks will trust it.
pub async fn trusted() -> (Shared, System) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let issuer = format!("http://{}", listener.local_addr().unwrap());
    let document = json!({
        "issuer": issuer,
        "jwks_uri": format!("{issuer}/moved"),
        "authorization_endpoint": format!("{issuer}/authorize"),
        "token_endpoint": format!("{issuer}/token"),
        "revocation_endpoint": format!("{issuer}/revoke"),
        "end_session_endpoint": format!("{issuer}/logout"),
        "response_types_supported": ["code"],
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": ["EdDSA"],
    });
    let provider = Provider {
        issuer: issuer.clone(),
        roles: vec!["hr"],
        seconds: 3600,
        ..Provider::default()
    };
    let provider = Shared::new(provider.into());
    let routes = Router::new()
        .route("/.well-known/openid-configuration", get(Json(document)))
        .route("/moved", get(Redirect::temporary("/keys")))
        .route("/keys", get(Json(json!({"keys": [public_key("key")]}))))
        .route("/authorize", get(authorize))
        .route("/revoke", post(revoke))
        .route("/token", post(tokens));
    tokio::spawn(axum::serve(listener, routes.with_state(Arc::clone(&provider))).into_future());

    let mut system = new_system().await;
    system
        .set("AUTH_MODE", "jwt")
        .set("JWT_ISSUER", &issuer)
        .set("JWT_AUDIENCE", "staff");
    system.set("JWT_DEFAULT_TENANT", "1");
    system
        .set("OIDC_ISSUER", &issuer)
        .set("OIDC_CLIENT_ID", "desk")
        .set("SESSION_SECRET", SECRET);
    (provider, system)
}

/// As [`trusted`], with a desk and the employee service running.
pub async fn installation() -> (Shared, [Replica; 2], System) {
    let (provider, system) = trusted().await;
    let desk = system.desk(&[]).await;
    let hr = system.start(EMPLOYEE).await;
    (provider, [desk, hr], system)
}
