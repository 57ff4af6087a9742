//! What went wrong at the provider, in words for a page and for the log. The OpenID Connect
//! library's own errors may quote tokens, so they are never shown as they are.

use std::fmt::Display;

use anyhow::{Error, anyhow};
use openidconnect::{
    ClaimsVerificationError, DiscoveryError, ErrorResponseType, RequestTokenError,
    StandardErrorResponse,
};

const MAX_DESCRIPTION_CHARACTERS: usize = 400;
pub const NO_ID_TOKEN: &str = "the provider gave no ID token for this very sign-in";

/// The provider's text may quote the user's email address, or one of the `secrets` that the request
/// held. This replaces such words.
fn redact(text: &str, secrets: &[&str]) -> String {
    let is_private =
        |word: &str| word.contains('@') || secrets.iter().any(|secret| word.contains(secret));
    let words: Vec<_> = text
        .split_whitespace()
        .map(|word| if is_private(word) { "…" } else { word })
        .collect();
    words
        .join(" ")
        .chars()
        .filter(|character| !character.is_control())
        .take(MAX_DESCRIPTION_CHARACTERS)
        .collect()
}

/// An OAuth error response, with nothing private in it.
pub fn provider_refusal(code: &str, description: Option<&str>, secrets: &[&str]) -> Error {
    let code = redact(code, secrets);
    match description {
        Some(description) => {
            let description = redact(description, secrets);
            anyhow!("the identity provider answered `{code}`: {description}")
        }
        None => anyhow!("the identity provider answered `{code}`"),
    }
}

pub fn request_error<Code: ErrorResponseType + Display + 'static>(
    error: RequestTokenError<reqwest::Error, StandardErrorResponse<Code>>,
    secrets: &[&str],
) -> Error {
    match error {
        RequestTokenError::ServerResponse(response) => provider_refusal(
            &response.error().to_string(),
            response.error_description().map(String::as_str),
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

pub fn discovery_error(error: DiscoveryError<reqwest::Error>) -> Error {
    let summary = match error {
        DiscoveryError::Request(_) => "the identity provider at OIDC_ISSUER is not answering",
        DiscoveryError::Validation(_) => {
            "OIDC_ISSUER must be exactly what the provider calls itself"
        }
        _ => "the discovery document or the keys at OIDC_ISSUER cannot be read",
    };
    Error::new(error).context(summary)
}

pub fn id_token_error(error: ClaimsVerificationError) -> Error {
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
