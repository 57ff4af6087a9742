//! The calls to the identity provider: beginning a sign-in, exchanging its code, renewing its
//! tokens, and signing out.
//!
//! Each call starts by fetching the provider's discovery document. Where providers differ from the
//! standard or from each other, a comment names the provider.

use anyhow::{Result, ensure};
use chrono::{TimeDelta, Utc};
use openidconnect::{
    AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet,
    EndpointSet, IssuerUrl, LogoutRequest, Nonce, NonceVerifier, OAuth2TokenResponse,
    PkceCodeChallenge, PkceCodeVerifier, PostLogoutRedirectUrl, RedirectUrl, RefreshToken,
    RequestTokenError, RevocationUrl, Scope, TokenResponse,
    core::{
        CoreAuthenticationFlow, CoreClient, CoreErrorResponseType, CoreIdToken, CoreIdTokenClaims,
        CoreTokenResponse,
    },
};
use serde_json::json;
use url::Url;

use super::{
    attempt::{Attempt, Scopes},
    discovery::{self, Metadata},
    errors,
    http::HttpClient,
};
use crate::{
    header_limits,
    input::link,
    settings::{SignInSettings, non_empty},
};

pub const CALLBACK_PATH: &str = "/sign-in/callback";
const DEFAULT_SCOPES: &str = "profile email";
const CLOCK_SKEW: TimeDelta = TimeDelta::seconds(5);

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

/// An ID token whose signature and claims have been checked.
pub struct IdToken {
    pub encoded: String,
    pub claims: CoreIdTokenClaims,
}

pub struct Tokens {
    pub access: String,

    /// In Unix seconds, if the provider says.
    pub access_expires: Option<i64>,

    pub id: Option<IdToken>,
    pub refresh: Option<String>,
}

pub struct Provider {
    public_url: Url,
    issuer: IssuerUrl,
    client_id: ClientId,
    client_secret: Option<ClientSecret>,

    /// The scopes to ask for, besides `openid`.
    scopes: Vec<Scope>,

    has_default_scopes: bool,
    audience: Option<String>,
    document_http: HttpClient,
    token_http: HttpClient,
}

impl Provider {
    pub fn new(
        public_url: &Url,
        issuer: &str,
        client_id: &str,
        settings: &SignInSettings,
    ) -> Result<Self> {
        let configured_scopes = non_empty(&settings.oidc_scopes);
        let scopes = configured_scopes
            .unwrap_or(DEFAULT_SCOPES)
            .split([' ', ','])
            .filter(|scope| !scope.is_empty() && *scope != "openid")
            .map(|scope| Scope::new(scope.to_owned()))
            .collect();

        let client_secret = non_empty(&settings.oidc_client_secret)
            .map(|secret| ClientSecret::new(secret.to_owned()));

        Ok(Self {
            public_url: public_url.clone(),
            issuer: IssuerUrl::new(issuer.to_owned())?,
            client_id: ClientId::new(client_id.to_owned()),
            client_secret,
            scopes,
            has_default_scopes: configured_scopes.is_none(),
            audience: non_empty(&settings.oidc_audience).map(String::from),
            document_http: HttpClient::for_documents()?,
            token_http: HttpClient::for_tokens()?,
        })
    }

    /// The desk's address that begins a sign-in. It is on the host to which the provider sends the
    /// browser back, since the attempt's cookie belongs to one host.
    pub fn sign_in_url(&self, next: &str) -> String {
        let start = format!("{}/sign-in", self.public_url.origin().ascii_serialization());
        link(&start, &json!({ "next": self.return_url(next) }))
    }

    /// Where to go after the sign-in. `next` counts only if it is a page of the desk, and it loses
    /// its query if it is too long for a cookie.
    fn return_url(&self, next: &str) -> String {
        if let Ok(page) = self.public_url.join(next)
            && page.origin() == self.public_url.origin()
        {
            let without_query = page.as_str().split('?').next().unwrap_or_default();
            for url in [page.as_str(), without_query] {
                if url.len() <= header_limits::RETURN_URL_BYTES {
                    return url.to_owned();
                }
            }
        }

        self.public_url.to_string()
    }

    async fn discover(&self) -> Result<Metadata> {
        discovery::discover(&self.issuer, &self.document_http).await
    }

    fn client(&self, metadata: Metadata) -> Result<Client> {
        let auth_type = discovery::auth_type(&metadata);
        let redirect_url = RedirectUrl::from_url(self.public_url.join(CALLBACK_PATH)?);
        let client = CoreClient::from_provider_metadata(
            metadata,
            self.client_id.clone(),
            self.client_secret.clone(),
        );
        Ok(client
            .set_auth_type(auth_type)
            .set_redirect_uri(redirect_url))
    }

    /// What a request holds that must not reach the log, even if the provider's answer quotes it.
    fn secrets<'a>(&'a self, sent: &'a str) -> Vec<&'a str> {
        self.client_secret
            .iter()
            .map(|secret| secret.secret().as_str())
            .chain([sent])
            .collect()
    }

    /// Returns the provider's address to send the browser to, and what the browser must keep.
    pub async fn begin(&self, next: &str, scopes: Scopes) -> Result<(Url, Attempt)> {
        let client = self.client(self.discover().await?)?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let requested_scopes = self
            .scopes
            .iter()
            .filter(|scope| scopes == Scopes::All || scope.as_str() != "profile");
        let mut request = client
            .authorize_url(
                CoreAuthenticationFlow::AuthorizationCode,
                CsrfToken::new_random,
                Nonce::new_random,
            )
            .add_scopes(requested_scopes.cloned())
            .set_pkce_challenge(challenge);

        if let Some(audience) = &self.audience {
            request = request.add_extra_param("audience", audience);
        }

        let (url, state, nonce) = request.url();
        let attempt = Attempt {
            state: state.into_secret(),
            nonce,
            verifier: verifier.into_secret(),
            scopes,
            next: self.return_url(next),
            began: Utc::now().timestamp_millis(),
        };

        Ok((url, attempt))
    }

    /// A Cognito client may lack the scope `profile`. The desk wants it only for the user's name.
    pub fn can_retry_without_profile(&self, attempt: &Attempt) -> bool {
        self.has_default_scopes && attempt.scopes == Scopes::All
    }

    /// Trades the code that the provider has sent for tokens.
    pub async fn exchange(&self, code: &str, attempt: &Attempt) -> Result<Tokens> {
        let client = self.client(self.discover().await?)?;
        let response = client
            .exchange_code(AuthorizationCode::new(code.to_owned()))?
            .set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier.clone()))
            .request_async(&self.token_http)
            .await
            .map_err(|error| errors::request_error(error, &self.secrets(code)))?;

        let wants_refresh_token = self
            .scopes
            .iter()
            .any(|scope| scope.as_str() == "offline_access");
        if wants_refresh_token && response.refresh_token().is_none() {
            tracing::warn!(
                "the identity provider gave no refresh token; allow offline access for the client \
                 and the API"
            );
        }

        verified_tokens(&client, &response, &attempt.nonce)
    }

    /// Trades a refresh token for new tokens.
    pub async fn renew(&self, refresh_token: &str) -> Result<Tokens> {
        let client = self.client(self.discover().await?)?;
        let token = RefreshToken::new(refresh_token.to_owned());

        // Entra needs the scopes again.
        let request = client
            .exchange_refresh_token(&token)?
            .add_scope(Scope::new("openid".to_owned()))
            .add_scopes(self.scopes.clone());
        let mut result = request.request_async(&self.token_http).await;

        // A provider that granted only some of the scopes refuses that request, and needs none.
        if let Err(RequestTokenError::ServerResponse(refusal)) = &result
            && *refusal.error() == CoreErrorResponseType::InvalidScope
        {
            let without_scopes = client.exchange_refresh_token(&token)?;
            result = without_scopes.request_async(&self.token_http).await;
        }

        let response =
            result.map_err(|error| errors::request_error(error, &self.secrets(refresh_token)))?;

        // A renewed ID token need not repeat the nonce.
        verified_tokens(&client, &response, |_: Option<&Nonce>| Ok(()))
    }

    /// Revokes a refresh token. Other replicas do not hear of a sign-out, so a copy of the cookie
    /// must not be able to renew itself there.
    async fn revoke(&self, metadata: &Metadata, refresh_token: &str) -> Result<()> {
        let Some(endpoint) = &metadata
            .additional_metadata()
            .additional_metadata
            .revocation_endpoint
        else {
            return Ok(());
        };

        ensure!(
            discovery::is_secure_enough(endpoint.url(), &self.issuer),
            "its revocation endpoint is not HTTPS"
        );

        // The library builds this request only for HTTPS, which a provider on a laptop lacks.
        let as_https = RevocationUrl::new(endpoint.replacen("http:", "https:", 1))?;
        let client = self.client(metadata.clone())?.set_revocation_url(as_https);
        let request = client.revoke_token(RefreshToken::new(refresh_token.to_owned()).into())?;
        let response = request
            .request_async(&self.token_http.sending_to(endpoint.url().clone()))
            .await;
        response.map_err(|error| errors::request_error(error, &self.secrets(refresh_token)))
    }

    /// Revokes the refresh token. Returns the address at which the provider ends its own session,
    /// if it has one.
    pub async fn sign_out(
        &self,
        id_token: Option<&str>,
        refresh_token: Option<&str>,
    ) -> Result<Option<Url>> {
        let metadata = self.discover().await?;
        if let Some(token) = refresh_token
            && let Err(error) = self.revoke(&metadata, token).await
        {
            tracing::warn!(
                error = format!("{error:#}"),
                "the identity provider did not take a refresh token back"
            );
        }

        let Some(endpoint) = &metadata.additional_metadata().end_session_endpoint else {
            return Ok(None);
        };
        if let Some(hint) = id_token.and_then(|token| token.parse::<CoreIdToken>().ok()) {
            let request = LogoutRequest::from(endpoint.clone()).set_id_token_hint(&hint);
            let url = self.logout_url(request)?;
            if url.as_str().len() <= header_limits::URL_BYTES {
                return Ok(Some(url));
            }
        }

        Ok(Some(
            self.logout_url(LogoutRequest::from(endpoint.clone()))?,
        ))
    }

    fn logout_url(&self, request: LogoutRequest) -> Result<Url> {
        let signed_out_page = self.public_url.join("/signed-out")?;
        let mut url = request
            .set_post_logout_redirect_uri(PostLogoutRedirectUrl::from_url(signed_out_page.clone()))
            .set_client_id(self.client_id.clone())
            .http_get_url();

        // This is Cognito's name for the way back. Other providers ignore it.
        url.query_pairs_mut()
            .append_pair("logout_uri", signed_out_page.as_str());
        Ok(url)
    }
}

fn verified_tokens(
    client: &Client,
    response: &CoreTokenResponse,
    nonce: impl NonceVerifier,
) -> Result<Tokens> {
    // The token comes straight from the provider, so another audience that it names cannot have
    // passed it on.
    let verifier = client
        .id_token_verifier()
        .set_other_audience_verifier_fn(|_| true)
        .set_time_fn(|| Utc::now() - CLOCK_SKEW);

    let mut id = None;
    if let Some(token) = response.id_token() {
        let claims = token
            .claims(&verifier, nonce)
            .map_err(errors::id_token_error)?;
        id = Some(IdToken {
            encoded: token.to_string(),
            claims: claims.clone(),
        });
    }

    let now = Utc::now().timestamp();
    let access_expires = response
        .expires_in()
        .map(|lifetime| now.saturating_add_unsigned(lifetime.as_secs()));
    Ok(Tokens {
        access: response.access_token().secret().clone(),
        access_expires,
        id,
        refresh: response.refresh_token().map(|token| token.secret().clone()),
    })
}
