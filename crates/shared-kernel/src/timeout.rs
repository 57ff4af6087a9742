//! A time limit for calls to the database or the broker.

use std::time::Duration;

use crate::error::Error;

/// Waits for a server for at most `limit`. On a half-open connection, the call would otherwise wait
/// for many minutes.
pub(crate) async fn with_timeout<T, E: Into<Error>>(
    limit: Duration,
    server: &str,
    call: impl Future<Output = Result<T, E>>,
) -> Result<T, Error> {
    match tokio::time::timeout(limit, call).await {
        Ok(result) => result.map_err(Into::into),
        Err(_) => {
            let message = format!("the {server} did not answer within {limit:?}");
            Err(Error::Unavailable(message.into()))
        }
    }
}
