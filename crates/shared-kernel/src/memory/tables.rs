//! What the store holds.

use std::collections::{BTreeMap, HashMap, HashSet};

use chrono::{DateTime, Utc};
use uuid::Uuid;

use crate::{
    broker::Message,
    receipt::Receipt,
    store::{Binding, OutboxMessage, Resend},
};

#[derive(Default)]
pub(super) struct Tables {
    /// In the order of staging. No row is ever removed, so its index can stand for it.
    pub outbox: Vec<OutboxRow>,

    /// When each binding was last wanted.
    pub bindings: HashMap<Binding, DateTime<Utc>>,

    /// When each delivery that has no receipt was last sent.
    pub awaiting: BTreeMap<DeliveryKey, DateTime<Utc>>,
    pub reported: HashSet<DeliveryKey>,

    /// By consumer.
    pub markers: HashMap<String, MarkerState>,

    pub resends: Vec<Resend>,
    pub resends_leased_until: DateTime<Utc>,
    pub last_resend_id: i64,

    pub inbox: HashMap<InboxKey, InboxRow>,
}

pub(super) struct OutboxRow {
    pub message: OutboxMessage,

    /// The consumers that owe a receipt.
    pub consumers: Vec<String>,
    pub state: RowState,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum RowState {
    Pending,
    Processing {
        claim: Uuid,
        since: DateTime<Utc>,
    },
    Failed {
        until: DateTime<Utc>,
    },
    DeadLettered,
    /// It was confirmed or discarded.
    Finished,
}

/// One outbox row at one consumer.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct DeliveryKey {
    pub row_index: usize,
    pub consumer: String,
}

#[derive(Default)]
pub(super) struct MarkerState {
    pub sent_at: DateTime<Utc>,
    pub unanswered: u32,

    /// What was sent before this and has no receipt was lost.
    pub lost_before: DateTime<Utc>,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct InboxKey {
    pub consumer: String,
    pub event_id: Uuid,
}

#[derive(Clone, Default)]
pub(super) struct InboxRow {
    pub producer: String,
    pub event_type: String,
    pub receipt: Receipt,

    /// A dead letter's message.
    pub message: Message,
    pub lacks_handler: bool,
    pub is_replay_due: bool,

    /// When it first became a dead letter by the fault of a handler.
    pub first_failed_at: Option<DateTime<Utc>>,

    /// When to report it again, if its outcome has changed.
    pub report_at: Option<DateTime<Utc>>,
}
