//! Making this service's present state win, after its database has gone back in time or one of its
//! events was discarded.
//!
//! After a restore from a backup (a rewind), other services know events that this database has
//! lost. The kernel finds out which aggregates those were about, and the host then calls the
//! functions in [`healing`]:
//!
//! 1. `restate` announces each of those employees as they are now, under a version above the lost
//!    ones. An erasure that was lost is done again. It returns the ids that have no row here.
//! 2. Such a person may yet come back, since recruitment sends its hires again. If they do not,
//!    `void` tells the other services that they do not exist.
//!
//! `replace` is for an event that an operator has discarded.

mod healing;
mod queries;

pub use self::healing::recovery;
