//! Exit codes.

use client::ErrorKind;

pub const EXIT_CODES: &str = "Exit codes:
  0  done; for `status`, all is well
  1  refused or failed; for `status` and `erasure`, something needs attention
  2  bad usage
  3  a service cannot be reached";

/// How a command ended. They are ordered, so that `max` gives the worst of several.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Success = 0,
    Attention = 1,
    Unreachable = 3,
}

impl Exit {
    pub fn for_failed_call(error: &client::Error) -> Self {
        match error.kind() {
            ErrorKind::Unreachable => Self::Unreachable,
            _ => Self::Attention,
        }
    }
}
