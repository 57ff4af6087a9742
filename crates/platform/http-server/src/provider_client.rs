//! The HTTP client for calls to an identity provider.

use reqwest::redirect::{Action, Attempt, Policy};
use url::Url;

const MAX_REDIRECTS: usize = 5;

/// A provider's keys may be behind a redirect, so this client follows them, but never out of HTTPS.
/// It uses `HTTPS_PROXY` and the like.
pub fn identity_provider_client() -> reqwest::Result<reqwest::Client> {
    reqwest::Client::builder()
        .redirect(Policy::custom(check_redirect))
        .build()
}

fn check_redirect(attempt: Attempt<'_>) -> Action {
    if attempt.previous().len() > MAX_REDIRECTS {
        return attempt.error("too many redirects");
    }
    if let Some(last) = attempt.previous().last()
        && is_https_downgrade(last, attempt.url())
    {
        return attempt.error("a redirect leaves HTTPS");
    }
    attempt.follow()
}

/// Whether going from one URL to the other leaves HTTPS. Anyone on the network could then put their
/// own keys into the answer.
pub fn is_https_downgrade(from: &Url, to: &Url) -> bool {
    from.scheme() == "https" && to.scheme() != "https"
}

#[cfg(test)]
mod tests {
    use super::is_https_downgrade;

    #[test]
    fn keys_that_were_asked_for_over_https_never_come_without_it() {
        let secure = "https://id.example".parse().unwrap();
        let plain = "http://id.example".parse().unwrap();

        assert!(!is_https_downgrade(&secure, &secure));
        assert!(!is_https_downgrade(&plain, &plain));
        assert!(is_https_downgrade(&secure, &plain));
    }
}
