//! A signed-in user.
//!
//! Their cookie holds as many of their tokens as fit, so that any replica can serve them. A replica
//! that lacks the bearer token gets another with the refresh token.

use anyhow::{Context, Result, anyhow, ensure};
use chrono::Utc;
use client::records::Identity;
use openidconnect::{SubjectIdentifier, core::CoreIdTokenClaims};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    errors::NO_ID_TOKEN,
    identity::{identify, is_refusal},
    provider::{Provider, Tokens},
};
use crate::{header_limits, rights::Right, state::Desk};

const LONGEST_SECONDS: i64 = 12 * 3600;
/// A token is renewed this long before it expires, so that it lasts for a page's calls.
const MARGIN_SECONDS: i64 = 20;
const NAME_CHARACTERS: usize = 100;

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
    /// In Unix seconds.
    pub(super) ends: i64,
    /// Whether the services take the ID token, and not the access token.
    bears_id_token: bool,
    bearer: Option<Bearer>,
    /// Unless it is the bearer token.
    id_token: Option<String>,
    pub(super) refresh_token: Option<String>,
}

fn display_name(claims: &CoreIdTokenClaims) -> String {
    let name = claims
        .name()
        .and_then(|name| name.get(None))
        .map(|name| name.as_str());
    let name = name.or(claims.preferred_username().map(|name| name.as_str()));
    let name = name.or(claims.email().map(|email| email.as_str()));
    name.unwrap_or(claims.subject().as_str())
        .chars()
        .take(NAME_CHARACTERS)
        .collect()
}

impl Session {
    pub fn token(&self) -> Option<&str> {
        self.bearer.as_ref().map(|bearer| bearer.token.as_str())
    }

    pub(super) fn id_token(&self) -> Option<&str> {
        if self.bears_id_token {
            self.token()
        } else {
            self.id_token.as_deref()
        }
    }

    fn lasts(&self, seconds: i64) -> bool {
        self.bearer
            .as_ref()
            .is_some_and(|bearer| bearer.expires > Utc::now().timestamp() + seconds)
    }

    pub(super) fn is_usable(&self) -> bool {
        self.lasts(0)
    }

    pub(super) fn is_due(&self) -> bool {
        !self.lasts(MARGIN_SECONDS)
    }

    pub(super) async fn begin(desk: &Desk, tokens: Tokens) -> Result<Self> {
        let (id_token, claims) = tokens.id.as_ref().context(NO_ID_TOKEN)?;
        // Some providers' access tokens are opaque. The services then take the ID token, if their
        // audience is the desk.
        let (identity, bears_id_token) = match identify(desk, Some(&tokens.access)).await {
            Err(error) if is_refusal(&error) => {
                let neither =
                    |other| anyhow!("for the access token, {error}; for the ID token, {other}");
                (identify(desk, Some(id_token)).await.map_err(neither)?, true)
            }
            answer => (answer?, false),
        };
        let session = Self {
            id: Uuid::now_v7(),
            name: display_name(claims),
            roles: None,
            tenant: None,
            warnings: Vec::new(),
            subject: claims.subject().clone(),
            issued: 0,
            ends: Utc::now().timestamp() + LONGEST_SECONDS,
            bears_id_token,
            bearer: None,
            id_token: None,
            refresh_token: None,
        };
        Ok(session.holding(tokens)?.known_as(identity))
    }

    /// Whether this sign-in only brings another replica the tokens that the user's cookie had no
    /// room for.
    pub(super) fn continues(&self, cookie: &Self) -> bool {
        cookie.subject == self.subject && cookie.bearer.is_none() && cookie.refresh_token.is_none()
    }

    fn holding(mut self, tokens: Tokens) -> Result<Self> {
        let (id_token, claims) = tokens.id.unzip();
        let is_same_user = claims
            .as_ref()
            .is_none_or(|claims| *claims.subject() == self.subject);
        ensure!(is_same_user, "the provider gave another user’s token");
        let id_expires = claims.map(|claims| claims.expiration().timestamp());
        let bearer = if self.bears_id_token {
            id_token.zip(id_expires)
        } else {
            self.id_token = id_token.or(self.id_token);
            Some(tokens.access).zip(tokens.access_expires.or(id_expires))
        };
        let (token, expires) = bearer.context("the provider gave no new token with a lifetime")?;
        self.bearer = Some(Bearer { token, expires });
        self.refresh_token = tokens.refresh.or(self.refresh_token);
        // Another replica's clock may be ahead.
        self.issued = Utc::now().timestamp_millis().max(self.issued + 1);
        Ok(self)
    }

    /// With no `JWT_ROLE_MAP`, each of a user's groups may be among their roles.
    fn known_as(self, identity: Identity) -> Self {
        let mut roles = if identity.tenant_id.is_some() {
            identity.roles
        } else {
            Some(Vec::new())
        };
        if let Some(roles) = &mut roles {
            roles.retain(|role| {
                Right::ALL
                    .iter()
                    .any(|right| right.roles().contains(&role.as_str()))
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

    /// It stays as it is if it has no refresh token, or if the provider gives no new tokens.
    pub(super) async fn renewed(self, desk: &Desk, provider: &Provider) -> Self {
        let Some(refresh_token) = &self.refresh_token else {
            return self;
        };
        let session = match provider
            .renew(refresh_token)
            .await
            .and_then(|tokens| self.clone().holding(tokens))
        {
            Ok(session) => session,
            Err(error) => {
                tracing::info!(error = format!("{error:#}"), "a sign-in was not renewed");
                return self;
            }
        };
        match identify(desk, session.token()).await {
            Ok(identity) => session.known_as(identity),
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

    /// As much of it as fits. The refresh token is kept before the others, because it can replace
    /// them.
    pub fn for_cookie(&self) -> Self {
        let bare = Self {
            bearer: None,
            id_token: None,
            refresh_token: None,
            ..self.clone()
        };
        let fitting = |fuller: Self, kept: Self| {
            if serde_json::json!(fuller).to_string().len() <= header_limits::SESSION_BYTES {
                fuller
            } else {
                kept
            }
        };
        let kept = fitting(
            Self {
                refresh_token: self.refresh_token.clone(),
                ..bare.clone()
            },
            bare,
        );
        let kept = fitting(
            Self {
                bearer: self.bearer.clone(),
                ..kept.clone()
            },
            kept,
        );
        fitting(
            Self {
                id_token: self.id_token.clone(),
                ..kept.clone()
            },
            kept,
        )
    }
}
