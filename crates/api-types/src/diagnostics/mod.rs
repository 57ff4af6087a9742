//! What a service shows its operators, and the repairs that they ask for: the requests and answers
//! of `/diagnostics`, `/health` and `/whoami`.
//!
//! Many answers have a namesake in the kernel. They are separate types so that a change in the
//! kernel does not change the API. The `operations` crate converts from one to the other.

mod disagreements;
mod filters;
mod inbox;
mod outbox;
mod repairs;
mod rewinds;
mod service;
mod tasks;
mod variants;

pub use self::{
    disagreements::{Disagreement, DisagreementAcknowledgement, DisagreementStatus},
    filters::{MessageFilter, MessageStatus, TimeSpan},
    inbox::{InboxCounts, InboxOverview, InboxRow, InboxSummary},
    outbox::{
        ConsumerBacklog, DeliveryRow, DeliveryStatus, Flow, FlowQuery, OutboxCounts,
        OutboxOverview, OutboxRow, OutboxStatus, OutboxSummary, Sample, Samples,
    },
    repairs::{AuditRecord, Matched, RepairMany, RepairOne, Waiver},
    rewinds::{Acknowledgement, LostEvent, Republication, Rewind, RewindStatus},
    service::{Health, Identity, Peers},
    tasks::{LinkState, Status, TaskState, TaskStatus, Tasks},
};
