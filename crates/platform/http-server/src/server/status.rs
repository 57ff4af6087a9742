//! Where the server reports how it is doing.

use std::fmt::Display;

/// Is told what happens at the listening socket. A service shows it as its `listener` task.
pub trait ServerStatus: Send + Sync {
    /// A connection was accepted.
    fn record_success(&self);

    /// Something went wrong, and the server carries on. `step` says what it was doing.
    fn record_error(&self, step: &'static str, error: &dyn Display);
}
