//! Correcting what other services believe about hires and erasures.
//!
//! A consumer may lack an event, because its database was restored after the event was purged here,
//! or because an operator discarded the event. This service then announces the present state of the
//! hire or the erasure again.
//!
//! This service's own database may have been restored too. An erasure that it has lost is done
//! again. A hire that it has lost is not taken back, since the employee may be at work already.

pub mod handlers;
mod queries;
