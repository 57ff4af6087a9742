//! A signed-in user. It lives in their cookie, so that any replica can serve them.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use axum::http::Method;
use chrono::Utc;
use client::{Refusal, Service, records::Identity};
use futures_util::{StreamExt, stream::FuturesUnordered};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use super::provider::{Provider, Tokens};
use crate::state::Desk;

const LONGEST_SECONDS: i64 = 12 * 3600;
/// A token is renewed this long before it expires, so that it lasts for a page's calls.
const MARGIN_SECONDS: i64 = 20;
const TIMEOUT: Duration = Duration::from_secs(12);

#[derive(Clone, Serialize, Deserialize)]
pub struct Session {
    id: Uuid,
    pub name: String,
    /// As the services read the token. `None` is every role.
    pub roles: Option<Vec<String>>,
    /// Why the token gives no role, or no tenant.
    pub warnings: Vec<String>,
    /// The provider's id for the user.
    pub subject: Value,
    /// There is none where the services take the ID token instead.
    access_token: Option<String>,
    pub(super) id_token: String,
    pub(super) refresh_token: Option<String>,
    /// The token's end and the session's, in Unix seconds.
    expires: i64,
    ends: i64,
}

async fn ask(service: Service) -> Result<Identity> {
    let answer = service.json(service.request(Method::GET, &["whoami"]).timeout(TIMEOUT)).await?;
    Ok(serde_json::from_value(answer)?)
}

/// The first service to answer decides, since all read tokens alike.
async fn identify(desk: &Desk, token: &str) -> Result<Identity> {
    let mut answers: FuturesUnordered<_> = desk.services(Some(token)).into_iter().map(ask).collect();
    while let Some(answer) = answers.next().await {
        match answer {
            Err(error) if !is_refusal(&error) => {
                tracing::warn!(error = format!("{error:#}"), "cannot ask for a user’s roles")
            }
            answer => return answer,
        }
    }
    bail!("no service is answering, so your roles cannot be read")
}

fn is_refusal(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Refusal>().is_some_and(|refusal| [401, 403].contains(&refusal.status.as_u16()))
}

impl Session {
    pub fn token(&self) -> &str {
        self.access_token.as_ref().unwrap_or(&self.id_token)
    }

    pub(super) async fn begin(desk: &Desk, tokens: Tokens) -> Result<Self> {
        let (id_token, claims) = tokens.id.as_ref().context("the provider gave no ID token")?;
        // Some providers' access tokens are opaque. The services then take the ID token, if their audience is the desk.
        let (identity, is_by_access_token) = match identify(desk, &tokens.access).await {
            Err(error) if is_refusal(&error) => {
                let neither = |other| anyhow::anyhow!("for the access token, {error}; for the ID token, {other}");
                (identify(desk, id_token).await.map_err(neither)?, false)
            }
            answer => (answer?, true),
        };
        let name = ["name", "preferred_username", "email", "sub"].iter().find_map(|claim| claims[claim].as_str());
        let session = Self {
            id: Uuid::now_v7(),
            name: name.unwrap_or_default().chars().take(100).collect(),
            roles: None,
            warnings: Vec::new(),
            subject: claims["sub"].clone(),
            access_token: is_by_access_token.then(String::new),
            id_token: String::new(),
            refresh_token: None,
            expires: 0,
            ends: Utc::now().timestamp() + LONGEST_SECONDS,
        };
        Ok(session.holding(tokens)?.known_as(identity))
    }

    fn holding(mut self, tokens: Tokens) -> Result<Self> {
        let id_expires = tokens.id.as_ref().and_then(|(_, claims)| claims["exp"].as_i64());
        let expires = if self.access_token.is_some() { tokens.access_expires.or(id_expires) } else { id_expires };
        self.expires = expires.context("the provider gave no new token with a lifetime")?;
        if let Some((token, claims)) = tokens.id {
            ensure!(claims["sub"] == self.subject, "the provider gave another user’s token");
            self.id_token = token;
        }
        self.access_token = self.access_token.and(Some(tokens.access));
        self.refresh_token = tokens.refresh.or(self.refresh_token);
        Ok(self)
    }

    fn known_as(self, identity: Identity) -> Self {
        let roles = if identity.tenant_id.is_some() { identity.roles } else { Some(Vec::new()) };
        Self { roles, warnings: identity.warnings, ..self }
    }

    async fn renewed(self, desk: &Desk, provider: &Provider, refresh_token: &str) -> Result<Self> {
        let session = self.holding(provider.renew(refresh_token).await?)?;
        // The old refresh token may be spent, so the new one is kept even while no service answers.
        Ok(identify(desk, session.token()).await.into_iter().fold(session, Self::known_as))
    }
}

/// What this replica knows of a session beyond its cookie.
enum Known {
    Nothing,
    /// Requests that set out with the same old cookie share it, since a refresh token may be good only once.
    Renewed(Box<Session>),
    Ended,
}

type Slot = Arc<tokio::sync::Mutex<Known>>;

/// Each with the session's end.
#[derive(Default)]
pub struct Sessions(Mutex<HashMap<Uuid, (i64, Slot)>>);

impl Sessions {
    fn slot(&self, session: &Session) -> Slot {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !all.contains_key(&session.id) {
            let now = Utc::now().timestamp();
            all.retain(|_, (ends, _)| *ends > now);
        }
        Arc::clone(&all.entry(session.id).or_insert_with(|| (session.ends, Arc::new(Known::Nothing.into()))).1)
    }

    /// Gives the session with its newest tokens.
    pub(super) async fn end(&self, session: Session) -> Session {
        match std::mem::replace(&mut *self.slot(&session).lock().await, Known::Ended) {
            Known::Renewed(newer) if newer.expires >= session.expires => *newer,
            _ => session,
        }
    }

    /// A cookie's session, unless it is over, and whether it has a newer token than the cookie.
    pub async fn resume(&self, desk: &Desk, provider: &Provider, kept: Option<Session>) -> Option<(Session, bool)> {
        let kept = kept.filter(|session| session.ends > Utc::now().timestamp())?;
        let slot = self.slot(&kept);
        let mut known = slot.lock().await;
        let mut session = match &*known {
            Known::Ended => return None,
            Known::Renewed(newer) if newer.expires >= kept.expires => Session::clone(newer),
            _ => kept.clone(),
        };
        let is_due = session.expires - MARGIN_SECONDS <= Utc::now().timestamp();
        if let Some(refresh_token) = session.refresh_token.clone().filter(|_| is_due) {
            match session.clone().renewed(desk, provider, &refresh_token).await {
                Ok(renewed) => (session, *known) = (renewed.clone(), Known::Renewed(Box::new(renewed))),
                Err(error) => tracing::info!(error = format!("{error:#}"), "a sign-in was not renewed"),
            }
        }
        let is_newer = session.token() != kept.token() || session.refresh_token != kept.refresh_token;
        (session.expires > Utc::now().timestamp()).then_some((session, is_newer))
    }
}
