//! What an endpoint's answer, or the lack of one, means for the next try.

use std::time::{Duration, SystemTime};

use reqwest::{
    StatusCode,
    header::{HeaderMap, RETRY_AFTER},
};
use shared_kernel::Backoff;

const MAX_RETRY_AFTER: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SendResult {
    Delivered,

    /// The event may be the cause, so only its own aggregate waits: at least this long.
    Refused(Duration),

    /// The endpoint is away or overloaded, so all its deliveries wait: this long, if it said.
    Unavailable(Option<Duration>),

    /// The endpoint wants nothing more.
    Gone,
}

impl SendResult {
    pub fn of(status: StatusCode, headers: &HeaderMap, now: SystemTime) -> Self {
        let retry_after = retry_after(headers, now);
        match status {
            _ if status.is_success() => Self::Delivered,
            StatusCode::GONE => Self::Gone,
            StatusCode::TOO_MANY_REQUESTS
            | StatusCode::BAD_GATEWAY
            | StatusCode::GATEWAY_TIMEOUT => Self::Unavailable(retry_after),
            StatusCode::SERVICE_UNAVAILABLE if retry_after.is_some() => {
                Self::Unavailable(retry_after)
            }
            _ => Self::Refused(retry_after.unwrap_or_default()),
        }
    }

    /// When the event is due again, after its `failures`-th failure.
    pub fn retry_in(self, backoff: Backoff, failures: u32) -> Option<Duration> {
        let at_least = match self {
            Self::Delivered => return None,
            Self::Refused(wait) | Self::Unavailable(Some(wait)) => wait,
            Self::Unavailable(None) | Self::Gone => Duration::ZERO,
        };
        Some(backoff.after(failures).max(at_least))
    }

    /// How long the endpoint is sent nothing at all.
    pub fn endpoint_delay(self, backoff: Backoff) -> Option<Duration> {
        match self {
            Self::Unavailable(Some(wait)) => Some(wait),
            Self::Unavailable(None) => Some(backoff.after(1)),
            Self::Delivered | Self::Refused(_) | Self::Gone => None,
        }
    }

    pub fn halts_the_endpoint(self) -> bool {
        matches!(self, Self::Unavailable(_) | Self::Gone)
    }
}

/// The header holds a number of seconds, or a date.
fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?;
    let wait = match text.parse() {
        Ok(seconds) => Duration::from_secs(seconds),
        Err(_) => {
            let date = httpdate::parse_http_date(text).ok()?;
            date.duration_since(now).unwrap_or_default()
        }
    };
    Some(wait.min(MAX_RETRY_AFTER))
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use reqwest::header::{HeaderMap, RETRY_AFTER};

    use super::SendResult::{self, Delivered, Gone, Refused, Unavailable};

    #[test]
    fn only_an_answer_about_the_endpoint_holds_all_of_it_back() {
        let seconds = Duration::from_secs;
        let in_two_minutes = "Thu, 01 Jan 1970 00:02:00 GMT";
        let one_day = seconds(24 * 3600);

        for (status, retry_after, expected) in [
            (204, Some("9"), Delivered),
            (302, None, Refused(seconds(0))),
            (500, Some("9"), Refused(seconds(9))),
            (503, None, Refused(seconds(0))),
            (503, Some("soon"), Refused(seconds(0))),
            (503, Some(in_two_minutes), Unavailable(Some(seconds(120)))),
            (502, None, Unavailable(None)),
            (504, Some("9"), Unavailable(Some(seconds(9)))),
            (429, None, Unavailable(None)),
            (429, Some("999999999999"), Unavailable(Some(one_day))),
            (410, None, Gone),
        ] {
            let mut headers = HeaderMap::new();
            if let Some(text) = retry_after {
                headers.insert(RETRY_AFTER, text.parse().unwrap());
            }

            let status = status.try_into().unwrap();
            let result = SendResult::of(status, &headers, SystemTime::UNIX_EPOCH);
            assert_eq!(result, expected, "{status}");
        }
    }
}
