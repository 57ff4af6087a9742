//! What an endpoint's answer, or the lack of one, means for the next try.

use std::time::{Duration, SystemTime};

use reqwest::{
    StatusCode,
    header::{HeaderMap, RETRY_AFTER},
};
use shared_kernel::Backoff;

const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Delivered,
    /// The event may be the cause, so only its own aggregate waits: at least this long.
    Refused(Duration),
    /// The endpoint is away or overloaded, so all of it rests; for this long, if it said.
    Unavailable(Option<Duration>),
    /// It wants nothing more.
    Gone,
}

impl Verdict {
    pub fn of(status: StatusCode, headers: &HeaderMap, now: SystemTime) -> Self {
        let asked = headers
            .get(RETRY_AFTER)
            .and_then(|value| retry_after(value.to_str().ok()?, now));
        match status {
            _ if status.is_success() => Self::Delivered,
            StatusCode::GONE => Self::Gone,
            StatusCode::TOO_MANY_REQUESTS
            | StatusCode::BAD_GATEWAY
            | StatusCode::GATEWAY_TIMEOUT => Self::Unavailable(asked),
            StatusCode::SERVICE_UNAVAILABLE if asked.is_some() => Self::Unavailable(asked),
            _ => Self::Refused(asked.unwrap_or_default()),
        }
    }

    /// When the event is due again, after its `failures`-th failure.
    pub fn retry_in(self, backoff: Backoff, failures: u32) -> Option<Duration> {
        let asked = match self {
            Self::Delivered => return None,
            Self::Refused(asked) | Self::Unavailable(Some(asked)) => asked,
            Self::Unavailable(None) | Self::Gone => Duration::ZERO,
        };
        Some(backoff.after(failures).max(asked))
    }

    /// How long the endpoint is sent nothing.
    pub fn rest(self, backoff: Backoff) -> Option<Duration> {
        if let Self::Unavailable(asked) = self {
            Some(asked.unwrap_or_else(|| backoff.after(1)))
        } else {
            None
        }
    }

    pub fn halts_the_endpoint(self) -> bool {
        matches!(self, Self::Unavailable(_) | Self::Gone)
    }
}

fn retry_after(text: &str, now: SystemTime) -> Option<Duration> {
    let until = || {
        Some(
            httpdate::parse_http_date(text)
                .ok()?
                .duration_since(now)
                .unwrap_or_default(),
        )
    };
    text.parse()
        .ok()
        .map(Duration::from_secs)
        .or_else(until)
        .map(|wait| wait.min(LONGEST_RETRY_AFTER))
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use reqwest::header::RETRY_AFTER;

    use super::Verdict::{self, *};

    #[test]
    fn only_an_answer_about_the_endpoint_holds_all_of_it_back() {
        let seconds = Duration::from_secs;
        for (status, retry_after, expected) in [
            (204, Some("9"), Delivered),
            (302, None, Refused(seconds(0))),
            (500, Some("9"), Refused(seconds(9))),
            (503, None, Refused(seconds(0))),
            (503, Some("soon"), Refused(seconds(0))),
            (
                503,
                Some("Thu, 01 Jan 1970 00:02:00 GMT"),
                Unavailable(Some(seconds(120))),
            ),
            (502, None, Unavailable(None)),
            (504, Some("9"), Unavailable(Some(seconds(9)))),
            (429, None, Unavailable(None)),
            (
                429,
                Some("999999999999"),
                Unavailable(Some(seconds(24 * 3600))),
            ),
            (410, None, Gone),
        ] {
            let headers = retry_after
                .map(|text| (RETRY_AFTER, text.parse().unwrap()))
                .into_iter()
                .collect();
            assert_eq!(
                Verdict::of(status.try_into().unwrap(), &headers, SystemTime::UNIX_EPOCH),
                expected,
                "{status}"
            );
        }
    }
}
