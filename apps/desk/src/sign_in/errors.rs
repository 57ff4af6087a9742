//! What went wrong at the provider, in words for a page and for the log. The library's errors may
//! quote tokens.

use std::fmt::Display;

use anyhow::{Error, anyhow};
use openidconnect::{
    ClaimsVerificationError, DiscoveryError, ErrorResponseType, RequestTokenError,
    StandardErrorResponse,
};

const DESCRIPTION_CHARACTERS: usize = 400;
pub const NO_ID_TOKEN: &str = "the provider gave no ID token for this very sign-in";

/// A description may quote the user's email address, or one of the `secrets` that the request held.
pub fn refusal(code: &str, description: Option<&str>, secrets: &[&str]) -> Error {
    let is_private =
        |word: &str| word.contains('@') || secrets.iter().any(|secret| word.contains(secret));
    let cleaned = |text: &str| -> String {
        let words: Vec<_> = text
            .split_whitespace()
            .map(|word| if is_private(word) { "…" } else { word })
            .collect();
        words
            .join(" ")
            .chars()
            .filter(|character| !character.is_control())
            .take(DESCRIPTION_CHARACTERS)
            .collect()
    };
    match description {
        Some(description) => anyhow!(
            "the identity provider answered `{}`: {}",
            cleaned(code),
            cleaned(description)
        ),
        None => anyhow!("the identity provider answered `{}`", cleaned(code)),
    }
}

pub fn of_request<Code: ErrorResponseType + Display + 'static>(
    error: RequestTokenError<reqwest::Error, StandardErrorResponse<Code>>,
    secrets: &[&str],
) -> Error {
    match error {
        RequestTokenError::ServerResponse(answer) => refusal(
            &answer.error().to_string(),
            answer.error_description().map(String::as_str),
            secrets,
        ),
        RequestTokenError::Request(cause) => {
            Error::new(cause.without_url()).context("the identity provider is not answering")
        }
        RequestTokenError::Parse(..) => {
            anyhow!("the identity provider’s answer, or the ID token in it, cannot be read")
        }
        RequestTokenError::Other(cause) => {
            anyhow!("the identity provider’s answer cannot be used: {cause}")
        }
    }
}

pub fn of_discovery(error: DiscoveryError<reqwest::Error>) -> Error {
    let summary = match error {
        DiscoveryError::Request(_) => "the identity provider at OIDC_ISSUER is not answering",
        DiscoveryError::Validation(_) => {
            "OIDC_ISSUER must be exactly what the provider calls itself"
        }
        _ => "the discovery document or the keys at OIDC_ISSUER cannot be read",
    };
    Error::new(error).context(summary)
}

pub fn of_id_token(error: ClaimsVerificationError) -> Error {
    match error {
        ClaimsVerificationError::InvalidNonce(_) => anyhow!(NO_ID_TOKEN),
        ClaimsVerificationError::InvalidAudience(_) => {
            anyhow!("the ID token’s audience is not OIDC_CLIENT_ID")
        }
        ClaimsVerificationError::InvalidIssuer(_) => {
            anyhow!("the ID token’s issuer is not OIDC_ISSUER")
        }
        ClaimsVerificationError::Expired(_) => anyhow!("the ID token has expired"),
        other => Error::new(other).context("the ID token is refused"),
    }
}
