//! What the provider says of itself: its endpoints, its keys, and how a client authenticates.

use anyhow::{Result, ensure};
use openidconnect::{
    AdditionalProviderMetadata, AuthType, IssuerUrl, LogoutProviderMetadata, ProviderMetadata,
    RevocationUrl,
    core::{
        CoreAuthDisplay, CoreClaimName, CoreClaimType, CoreClientAuthMethod, CoreGrantType,
        CoreJsonWebKey, CoreJweContentEncryptionAlgorithm, CoreJweKeyManagementAlgorithm,
        CoreResponseMode, CoreResponseType, CoreSubjectIdentifierType,
    },
};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{errors, http::HttpClient};

/// RFC 8414's addition to the discovery document.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Revocation {
    pub revocation_endpoint: Option<RevocationUrl>,
}

impl AdditionalProviderMetadata for Revocation {}

pub type Metadata = ProviderMetadata<
    LogoutProviderMetadata<Revocation>,
    CoreAuthDisplay,
    CoreClientAuthMethod,
    CoreClaimName,
    CoreClaimType,
    CoreGrantType,
    CoreJweContentEncryptionAlgorithm,
    CoreJweKeyManagementAlgorithm,
    CoreJsonWebKey,
    CoreResponseMode,
    CoreResponseType,
    CoreSubjectIdentifierType,
>;

/// Only a provider that is itself named without HTTPS, as on a laptop, may have endpoints without
/// it.
pub fn is_secure_enough(endpoint: &Url, issuer: &IssuerUrl) -> bool {
    endpoint.scheme() == "https" || issuer.url().scheme() != "https"
}

/// Fetches the provider's document and keys. They are not cached, so a new key or a moved endpoint
/// counts at once.
pub async fn discover(issuer: &IssuerUrl, http: &HttpClient) -> Result<Metadata> {
    let metadata = Metadata::discover_async(issuer.clone(), http)
        .await
        .map_err(errors::discovery_error)?;
    ensure!(
        is_secure_enough(metadata.jwks_uri().url(), issuer),
        "the provider’s jwks_uri is not HTTPS"
    );

    let token_endpoint_is_secure = metadata
        .token_endpoint()
        .is_none_or(|endpoint| is_secure_enough(endpoint.url(), issuer));
    ensure!(
        token_endpoint_is_secure,
        "the provider’s token endpoint is not HTTPS"
    );

    Ok(metadata)
}

pub fn auth_type(metadata: &Metadata) -> AuthType {
    match metadata.token_endpoint_auth_methods_supported() {
        Some(methods) if !methods.contains(&CoreClientAuthMethod::ClientSecretBasic) => {
            AuthType::RequestBody
        }
        _ => AuthType::BasicAuth,
    }
}
