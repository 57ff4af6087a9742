//! Appending incoming events to their tenant's feed, and redacting those of erased people.
//!
//! The feed keeps a copy of each event, so an erasure must reach it too. Any event whose data says
//! `erased` redacts the earlier entries about the same person, and the kernel keeps a *tombstone*
//! by which later ones are redacted as they come.
//!
//! A hire needs more. Its event is recruitment's, but it has the name and the addresses that the
//! employee got. So an employee's erasure also redacts the events of the applications that led to
//! them, and `erased_hires` lists those applications for any event that is still to come.

pub mod handlers;
mod queries;
mod rules;
