//! What this replica knows of sessions beyond their cookies: their newest tokens, and which have
//! been ended.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use chrono::Utc;
use uuid::Uuid;

use super::{provider::Provider, session::Session};
use crate::state::Desk;

/// Beyond it, the session that was used longest ago is forgotten here, as after a restart.
const MOST_SESSIONS: usize = 2000;

/// Requests of one session take turns at it, since a refresh token may be good only once.
type Slot = Arc<tokio::sync::Mutex<Option<Session>>>;

struct Live {
    slot: Slot,
    /// In Unix seconds.
    ends: i64,
    used: Instant,
}

#[derive(Default)]
struct Known {
    live: HashMap<Uuid, Live>,
    /// Each with the time from which its cookie is refused anyway.
    ended: HashMap<Uuid, i64>,
}

impl Known {
    fn make_room(&mut self) {
        let now = Utc::now().timestamp();
        self.ended.retain(|_, ends| *ends > now);
        self.live.retain(|_, live| live.ends > now);
        if self.live.len() >= MOST_SESSIONS
            && let Some((&idlest, _)) = self.live.iter().min_by_key(|(_, live)| live.used)
        {
            self.live.remove(&idlest);
        }
    }
}

#[derive(Default)]
pub struct Sessions(Mutex<Known>);

fn newest(remembered: Option<Session>, cookie: Session) -> Session {
    match remembered {
        Some(remembered) => remembered.merged_with(cookie),
        None => cookie,
    }
}

impl Sessions {
    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn slot(&self, session: &Session) -> Slot {
        let mut known = self.known();
        if !known.live.contains_key(&session.id) {
            known.make_room();
        }
        let used = Instant::now();
        let live = known.live.entry(session.id).or_insert_with(|| Live {
            slot: Slot::default(),
            ends: 0,
            used,
        });
        live.ends = live.ends.max(session.ends);
        live.used = used;
        Arc::clone(&live.slot)
    }

    fn is_over(&self, session: &Session) -> bool {
        session.ends <= Utc::now().timestamp() || self.known().ended.contains_key(&session.id)
    }

    /// Remembers a new sign-in. `earlier` is what the browser's cookie holds.
    pub(super) async fn start(&self, mut session: Session, earlier: Option<Session>) -> Session {
        // Under a new id, the replicas that have tokens for this browser would each send it to the
        // provider again.
        if let Some(earlier) =
            earlier.filter(|earlier| session.continues(earlier) && !self.is_over(earlier))
        {
            session.id = earlier.id;
        }
        *self.slot(&session).lock().await = Some(session.clone());
        session
    }

    /// Gives the session with its newest tokens.
    pub(super) async fn end(&self, cookie: Session) -> Session {
        self.known().ended.insert(cookie.id, cookie.ends);
        let remembered = self.slot(&cookie).lock().await.take();
        newest(remembered, cookie)
    }

    /// A cookie's session, if it has a usable token or can get one, and whether that is newer than
    /// the cookie.
    pub async fn resume(
        &self,
        desk: &Desk,
        provider: &Provider,
        cookie: Session,
    ) -> Option<(Session, bool)> {
        let slot = self.slot(&cookie);
        let mut remembered = slot.lock().await;
        if self.is_over(&cookie) {
            return None;
        }
        let cookie_issued = cookie.issued;
        let mut session = newest(remembered.clone(), cookie);
        if session.is_due() {
            session = session.renewed(desk, provider).await;
        }
        *remembered = Some(session.clone());
        let is_newer = session.issued > cookie_issued;
        session.is_usable().then_some((session, is_newer))
    }
}
