//! Holds the feed and the webhooks back until a producer has confirmed that the database is
//! current.
//!
//! A restore can bring back the events of someone who was erased, or an endpoint that was deleted.
//! The database cannot tell that it was restored, but the producers can, through the kernel's
//! checks. In each check this database gives the producer a new *token*, which is a timestamp, and
//! the producer echoes the last one that it was given.
//!
//! 1. At its start, a replica notes the newest token in the database, and asks each producer for
//!    checks.
//! 2. A producer confirms the database by echoing a token that is newer than that. By then it has
//!    shown any token or receipt that the database has forgotten.
//! 3. Events are given out once all the producers have confirmed it, or a few seconds after the
//!    first. If one has found a loss, they also wait until it has sent the lost events again.
//!
//! The database may also be restored under a running replica. Its newest token then goes down, and
//! the replica starts again from the first step.
//!
//! A producer can only notice the loss of what happened before its last check. So each change that
//! must not be undone unnoticed calls [`queries::request_checks`].

mod check_requester;
mod model;
pub mod queries;
mod state;

pub use self::{check_requester::start, state::Confirmation};
