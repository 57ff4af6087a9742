//! The kernel's one error type.

use std::fmt::{self, Display};

/// The width of the columns that store an error.
const MAX_ERROR_CHARACTERS: usize = 1000;

/// Any error, as handlers and adapters return it.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why a kernel call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The completeness guard refused an event. The caller must roll its transaction back.
    #[error("the event cannot be staged: {0}")]
    Incomplete(String),

    /// A name, URL or argument can never work.
    #[error("{0}")]
    Invalid(String),

    /// The database or the broker is away or busy. No message is at fault, and the call can be
    /// repeated. Any text converts into the payload: `Error::Unavailable("it is gone".into())`.
    #[error("{0}")]
    Unavailable(Outage),

    /// The broker is connected but takes no messages, as under a memory or disk alarm.
    #[error("the broker has blocked publishing; it is short of memory or disk")]
    Blocked,

    /// The store answered with an error.
    #[error("{0}")]
    Store(BoxError),
}

impl Error {
    /// An [`Error::Unavailable`] of the kind [`OutageKind::LockBusy`].
    pub fn busy(cause: impl Display) -> Self {
        let message = format!("a lock was not free in time: {cause}");
        Self::Unavailable(Outage::new(OutageKind::LockBusy, message))
    }

    #[cfg(feature = "postgres")]
    pub(crate) fn pool_timed_out() -> Self {
        let message = "no database connection was free in time";
        Self::Unavailable(Outage::new(OutageKind::PoolTimeout, message))
    }

    /// The kind of an [`Error::Unavailable`], and `None` for any other error.
    pub fn outage_kind(&self) -> Option<OutageKind> {
        match self {
            Self::Unavailable(outage) => Some(outage.kind()),
            _ => None,
        }
    }

    /// Whether its kind is [`OutageKind::LockBusy`].
    pub fn is_busy(&self) -> bool {
        self.outage_kind() == Some(OutageKind::LockBusy)
    }

    /// Whether its kind is [`OutageKind::PoolTimeout`].
    pub fn is_pool_timeout(&self) -> bool {
        self.outage_kind() == Some(OutageKind::PoolTimeout)
    }
}

/// What kept the database or the broker from serving a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutageKind {
    /// The store works, and a lock was not free in time. Other work can go on.
    LockBusy,
    /// The pool gave no connection, because all are in use or because none can be opened.
    PoolTimeout,
    /// The database answers and cannot store data, as when its disk is full.
    CannotStore,
    /// Either the connection broke, or the statement can never work, as when it has too many
    /// parameters. If the connection still works afterwards, the statement was at fault.
    PossibleMisuse,
    /// Any other outage, such as a server that cannot be reached.
    Other,
}

/// The payload of [`Error::Unavailable`]: a kind for code to decide on, and a message for people.
#[derive(Clone, Debug)]
pub struct Outage {
    kind: OutageKind,
    message: String,
}

impl Outage {
    /// An outage that displays as `message`.
    pub fn new(kind: OutageKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }

    /// What went wrong.
    pub fn kind(&self) -> OutageKind {
        self.kind
    }
}

impl Display for Outage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl From<String> for Outage {
    fn from(message: String) -> Self {
        Self::new(OutageKind::Other, message)
    }
}

impl From<&str> for Outage {
    fn from(message: &str) -> Self {
        Self::new(OutageKind::Other, message)
    }
}

/// Makes an error's text fit its column, which has a fixed width and takes no NUL.
pub(crate) fn storable(text: &str) -> String {
    text.chars()
        .filter(|&character| character != '\0')
        .take(MAX_ERROR_CHARACTERS)
        .collect()
}
