//! A signed-in user.
//!
//! The session's cookie holds as many of the user's tokens as fit, so that any replica can serve
//! them. A replica that lacks the bearer token gets another with the refresh token. The names of
//! the fields are those in the cookie's JSON, so renaming one signs everybody out.

use anyhow::{Context, Result, anyhow, ensure};
use api_types::diagnostics::Identity;
use chrono::Utc;
use openidconnect::{SubjectIdentifier, core::CoreIdTokenClaims};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    errors::NO_ID_TOKEN,
    identity::{identify, is_token_refused},
    provider::{Provider, Tokens},
};
use crate::{header_limits, permission::Permission, services::Services};

pub const SESSION_COOKIE: &str = "session";

const MAX_SESSION_SECONDS: i64 = 12 * 3600;

/// A token is renewed this long before it expires, so that it lasts for a page's calls.
const RENEWAL_MARGIN_SECONDS: i64 = 20;

const MAX_NAME_CHARACTERS: usize = 100;

/// The token that the services take.
#[derive(Clone, Serialize, Deserialize)]
struct Bearer {
    token: String,

    /// In Unix seconds.
    expires: i64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Session {
    pub(super) id: Uuid,
    pub name: String,

    /// As the services read the token. `None` is every role.
    pub roles: Option<Vec<String>>,

    pub tenant: Option<i64>,

    /// Why the token gives no role, or no tenant.
    pub warnings: Vec<String>,

    /// The provider's id for the user.
    pub subject: SubjectIdentifier,

    /// When its tokens came, in Unix milliseconds. It tells the newer of two copies.
    pub(super) issued: i64,

    /// When the user must sign in again, in Unix seconds.
    pub(super) ends: i64,

    /// Whether the services take the ID token, and not the access token.
    bears_id_token: bool,

    bearer: Option<Bearer>,

    /// `None` if the ID token is the bearer token.
    id_token: Option<String>,

    refresh_token: Option<String>,
}

fn display_name(claims: &CoreIdTokenClaims) -> String {
    let full_name = claims.name().and_then(|name| name.get(None));
    let name = full_name
        .map(|name| name.as_str())
        .or(claims.preferred_username().map(|name| name.as_str()))
        .or(claims.email().map(|email| email.as_str()))
        .unwrap_or(claims.subject().as_str());
    name.chars().take(MAX_NAME_CHARACTERS).collect()
}

impl Session {
    pub fn token(&self) -> Option<&str> {
        self.bearer.as_ref().map(|bearer| bearer.token.as_str())
    }

    pub fn refresh_token(&self) -> Option<&str> {
        self.refresh_token.as_deref()
    }

    pub fn id_token(&self) -> Option<&str> {
        if self.bears_id_token {
            self.token()
        } else {
            self.id_token.as_deref()
        }
    }

    fn is_valid_in(&self, seconds: i64) -> bool {
        self.bearer
            .as_ref()
            .is_some_and(|bearer| bearer.expires > Utc::now().timestamp() + seconds)
    }

    pub(super) fn is_usable(&self) -> bool {
        self.is_valid_in(0)
    }

    pub(super) fn needs_renewal(&self) -> bool {
        !self.is_valid_in(RENEWAL_MARGIN_SECONDS)
    }

    pub async fn begin(services: &Services, tokens: Tokens) -> Result<Self> {
        let id_token = tokens.id.as_ref().context(NO_ID_TOKEN)?;

        // Some providers' access tokens are opaque. The services then take the ID token, if their
        // audience is the desk.
        let mut bears_id_token = false;
        let identity = match identify(services, Some(&tokens.access)).await {
            Err(error) if is_token_refused(&error) => {
                bears_id_token = true;
                let second_try = identify(services, Some(&id_token.encoded)).await;
                second_try.map_err(|other| {
                    anyhow!("for the access token, {error}; for the ID token, {other}")
                })?
            }
            result => result?,
        };

        let session = Self {
            id: Uuid::now_v7(),
            name: display_name(&id_token.claims),
            roles: None,
            tenant: None,
            warnings: Vec::new(),
            subject: id_token.claims.subject().clone(),
            issued: 0,
            ends: Utc::now().timestamp() + MAX_SESSION_SECONDS,
            bears_id_token,
            bearer: None,
            id_token: None,
            refresh_token: None,
        };

        Ok(session.with_tokens(tokens)?.with_identity(identity))
    }

    /// Whether this sign-in only fetches, for another replica, the tokens that the user's cookie
    /// had no room for.
    pub(super) fn continues(&self, cookie: &Self) -> bool {
        cookie.subject == self.subject && cookie.bearer.is_none() && cookie.refresh_token.is_none()
    }

    /// Takes new tokens. An ID token or a refresh token that the provider has not replaced stays.
    fn with_tokens(mut self, tokens: Tokens) -> Result<Self> {
        let claims = tokens.id.as_ref().map(|token| &token.claims);
        let is_same_user = claims.is_none_or(|claims| *claims.subject() == self.subject);
        ensure!(is_same_user, "the provider gave another user’s token");

        let id_expires = claims.map(|claims| claims.expiration().timestamp());
        let id_token = tokens.id.map(|token| token.encoded);
        let bearer = if self.bears_id_token {
            id_token
                .zip(id_expires)
                .map(|(token, expires)| Bearer { token, expires })
        } else {
            self.id_token = id_token.or(self.id_token);
            let expires = tokens.access_expires.or(id_expires);
            expires.map(|expires| Bearer {
                token: tokens.access,
                expires,
            })
        };

        self.bearer = Some(bearer.context("the provider gave no new token with a lifetime")?);
        self.refresh_token = tokens.refresh.or(self.refresh_token);

        // Another replica's clock may be ahead.
        self.issued = Utc::now().timestamp_millis().max(self.issued + 1);
        Ok(self)
    }

    /// Takes the tenant and the roles that the services have read from the token.
    fn with_identity(self, identity: Identity) -> Self {
        // A token with no tenant opens nothing.
        let mut roles = if identity.tenant_id.is_some() {
            identity.roles
        } else {
            Some(Vec::new())
        };

        // With no `JWT_ROLE_MAP`, each of a user's groups may be among their roles.
        if let Some(roles) = &mut roles {
            roles.retain(|role| {
                Permission::ALL
                    .iter()
                    .any(|permission| permission.is_granted_by(role))
            });
            roles.sort();
            roles.dedup();
        }

        Self {
            roles,
            tenant: identity.tenant_id,
            warnings: identity.warnings,
            ..self
        }
    }

    /// The session with new tokens. It stays as it is if it has no refresh token, or if the
    /// provider gives no new tokens.
    pub async fn renewed(self, services: &Services, provider: &Provider) -> Self {
        let Some(refresh_token) = &self.refresh_token else {
            return self;
        };
        let tokens = provider.renew(refresh_token).await;
        let session = match tokens.and_then(|tokens| self.clone().with_tokens(tokens)) {
            Ok(session) => session,
            Err(error) => {
                tracing::info!(error = format!("{error:#}"), "a sign-in was not renewed");
                return self;
            }
        };

        match identify(services, session.token()).await {
            Ok(identity) => session.with_identity(identity),
            // The old refresh token may be spent, so the new one is kept even while no service
            // answers.
            Err(error) => {
                tracing::info!(
                    error = format!("{error:#}"),
                    "a renewed sign-in keeps its earlier roles"
                );
                session
            }
        }
    }

    /// The newer of this copy and the cookie's. An older token of this replica stands in for one
    /// that the cookie lacks.
    pub(super) fn merged_with(self, cookie: Self) -> Self {
        if self.issued >= cookie.issued {
            return self;
        }
        Self {
            bearer: cookie.bearer.or(self.bearer),
            id_token: cookie.id_token.or(self.id_token),
            refresh_token: cookie.refresh_token.or(self.refresh_token),
            ..cookie
        }
    }

    /// A copy with as many of the tokens as fit into the cookie. The refresh token comes first,
    /// because it can replace the others.
    pub fn for_cookie(&self) -> Self {
        let mut cookie = Self {
            bearer: None,
            id_token: None,
            refresh_token: None,
            ..self.clone()
        };

        cookie.refresh_token = self.refresh_token.clone();
        if !cookie.fits_in_cookie() {
            cookie.refresh_token = None;
        }

        cookie.bearer = self.bearer.clone();
        if !cookie.fits_in_cookie() {
            cookie.bearer = None;
        }

        cookie.id_token = self.id_token.clone();
        if !cookie.fits_in_cookie() {
            cookie.id_token = None;
        }

        cookie
    }

    fn fits_in_cookie(&self) -> bool {
        serde_json::json!(self).to_string().len() <= header_limits::SESSION_BYTES
    }
}
