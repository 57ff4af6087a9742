//! The rules that every broker and store must keep, as checks to call from a test.
//!
//! Each check panics, naming the rule, when it is broken. Give it an empty store, or a broker with
//! names of its own. [`check_recovery`] is for a store that has that optional capability, and
//! [`check_broker`] covers `QueueRepair` if the broker has it.

mod broker;
mod inbox;
mod outbox;
mod outbox_fixture;
mod receipts;
mod recovery;

pub use self::{
    broker::check_broker,
    inbox::{check_dead_letter_retries, check_inbox},
    outbox::check_outbox,
    recovery::check_recovery,
};
