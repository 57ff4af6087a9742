//! What this replica knows of sessions beyond their cookies.
//!
//! It keeps each session's newest tokens, which the cookie may lack: it had no room for them, or
//! the browser sent several requests before it got the renewed cookie. It also remembers which
//! sessions were signed out, so that a copy of their cookie is refused.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use chrono::Utc;
use uuid::Uuid;

use super::{provider::Provider, session::Session};
use crate::services::Services;

/// Beyond this, the session that was used longest ago is forgotten here, as after a restart.
const MAX_SESSIONS: usize = 2000;

/// The requests of one session take turns at its slot, since a refresh token may work only once.
type Slot = Arc<tokio::sync::Mutex<Option<Session>>>;

struct LiveSession {
    slot: Slot,

    /// In Unix seconds.
    ends: i64,

    last_used: Instant,
}

#[derive(Default)]
struct CacheState {
    live: HashMap<Uuid, LiveSession>,

    /// The sessions that were signed out, each with the time from which its cookie is refused
    /// anyway.
    ended: HashMap<Uuid, i64>,
}

impl CacheState {
    fn evict(&mut self) {
        let now = Utc::now().timestamp();
        self.ended.retain(|_, ends| *ends > now);
        self.live.retain(|_, live| live.ends > now);
        if self.live.len() >= MAX_SESSIONS
            && let Some((&least_recent, _)) =
                self.live.iter().min_by_key(|(_, live)| live.last_used)
        {
            self.live.remove(&least_recent);
        }
    }
}

#[derive(Default)]
pub struct SessionCache(Mutex<CacheState>);

pub struct ResumedSession {
    pub session: Session,

    /// Whether the session has newer tokens than the browser's cookie.
    pub is_newer_than_cookie: bool,
}

fn newest(cached: Option<Session>, cookie: Session) -> Session {
    match cached {
        Some(cached) => cached.merged_with(cookie),
        None => cookie,
    }
}

impl SessionCache {
    fn state(&self) -> MutexGuard<'_, CacheState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn slot(&self, session: &Session) -> Slot {
        let mut state = self.state();
        if !state.live.contains_key(&session.id) {
            state.evict();
        }

        let last_used = Instant::now();
        let live = state.live.entry(session.id).or_insert_with(|| LiveSession {
            slot: Slot::default(),
            ends: 0,
            last_used,
        });

        live.ends = live.ends.max(session.ends);
        live.last_used = last_used;
        Arc::clone(&live.slot)
    }

    fn is_over(&self, session: &Session) -> bool {
        session.ends <= Utc::now().timestamp() || self.state().ended.contains_key(&session.id)
    }

    /// Remembers a new sign-in. `previous` is what the browser's cookie holds.
    pub async fn start(&self, mut session: Session, previous: Option<Session>) -> Session {
        // Under a new id, the replicas that have tokens for this browser would each send it to the
        // provider again.
        if let Some(previous) = previous
            && session.continues(&previous)
            && !self.is_over(&previous)
        {
            session.id = previous.id;
        }

        *self.slot(&session).lock().await = Some(session.clone());
        session
    }

    /// Marks the session as signed out, and returns it with its newest tokens.
    pub async fn end(&self, cookie: Session) -> Session {
        self.state().ended.insert(cookie.id, cookie.ends);
        let cached = self.slot(&cookie).lock().await.take();
        newest(cached, cookie)
    }

    /// A cookie's session, if it has a usable token or can get one.
    pub async fn resume(
        &self,
        services: &Services,
        provider: &Provider,
        cookie: Session,
    ) -> Option<ResumedSession> {
        let slot = self.slot(&cookie);
        let mut cached = slot.lock().await;
        if self.is_over(&cookie) {
            return None;
        }

        let cookie_issued = cookie.issued;
        let mut session = newest(cached.clone(), cookie);
        if session.needs_renewal() {
            session = session.renewed(services, provider).await;
        }

        *cached = Some(session.clone());

        if !session.is_usable() {
            return None;
        }

        Some(ResumedSession {
            is_newer_than_cookie: session.issued > cookie_issued,
            session,
        })
    }
}
