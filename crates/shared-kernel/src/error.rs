//! The kernel's one error type.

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
    /// The database or the broker is away. No message is at fault, and the call can be repeated.
    #[error("{0}")]
    Unavailable(String),
    /// The broker is connected but takes no messages, as under a memory or disk alarm.
    #[error("the broker has blocked publishing; it is short of memory or disk")]
    Blocked,
    /// The store answered with an error.
    #[error("{0}")]
    Store(BoxError),
}

/// [`Error::Unavailable`] holds only text, so these starts say what kind of trouble it was.
const LOCK_BUSY: &str = "a lock was not free in time";
const POOL_BUSY: &str = "no database connection was free in time";

impl Error {
    /// An [`Error::Unavailable`] which says that the store works, and that a lock was not free in
    /// time.
    pub fn busy(cause: impl std::fmt::Display) -> Self {
        Self::Unavailable(format!("{LOCK_BUSY}: {cause}"))
    }

    #[cfg(feature = "postgres")]
    pub(crate) fn pool_timed_out() -> Self {
        Self::Unavailable(POOL_BUSY.into())
    }

    /// Whether it was made by [`busy`](Self::busy). That is no outage: other work can go on.
    pub fn is_busy(&self) -> bool {
        matches!(self, Self::Unavailable(text) if text.starts_with(LOCK_BUSY))
    }

    /// Whether the pool gave no connection, either because all are in use or because none can be
    /// opened.
    pub fn is_pool_timeout(&self) -> bool {
        matches!(self, Self::Unavailable(text) if text.starts_with(POOL_BUSY))
    }
}

/// Waits for a server for at most `limit`. A half-open connection would otherwise wait for many
/// minutes.
pub(crate) async fn within<T, E: Into<Error>>(
    limit: std::time::Duration,
    server: &str,
    call: impl Future<Output = Result<T, E>>,
) -> Result<T, Error> {
    match tokio::time::timeout(limit, call).await {
        Ok(result) => result.map_err(Into::into),
        Err(_) => Err(Error::Unavailable(format!(
            "the {server} did not answer within {limit:?}"
        ))),
    }
}

/// Makes an error's text fit its column: at most 1,000 characters, and no NUL.
pub(crate) fn storable(text: &str) -> String {
    text.chars()
        .filter(|&character| character != '\0')
        .take(1000)
        .collect()
}
