//! The identity provider, as its client sees it.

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
    http::Http,
};
use crate::{
    entry::link,
    header_limits,
    settings::{SignInSettings, given},
};

pub const CALLBACK: &str = "/sign-in/callback";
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

pub struct Tokens {
    pub access: String,
    /// In Unix seconds, if the provider says.
    pub access_expires: Option<i64>,
    /// With its claims, which have been checked.
    pub id: Option<(String, CoreIdTokenClaims)>,
    pub refresh: Option<String>,
}

pub struct Provider {
    public_url: Url,
    issuer: IssuerUrl,
    client_id: ClientId,
    client_secret: Option<ClientSecret>,
    /// Beside `openid`.
    scopes: Vec<Scope>,
    has_default_scopes: bool,
    audience: Option<String>,
    documents: Http,
    http: Http,
}

impl Provider {
    pub fn new(
        public_url: &Url,
        issuer: &str,
        client_id: &str,
        settings: &SignInSettings,
    ) -> Result<Self> {
        let named = given(&settings.oidc_scopes);
        let scopes = named
            .unwrap_or(DEFAULT_SCOPES)
            .split([' ', ','])
            .filter(|scope| !["", "openid"].contains(scope));
        Ok(Self {
            public_url: public_url.clone(),
            issuer: IssuerUrl::new(issuer.to_owned())?,
            client_id: ClientId::new(client_id.to_owned()),
            client_secret: given(&settings.oidc_client_secret)
                .map(|secret| ClientSecret::new(secret.to_owned())),
            scopes: scopes.map(|scope| Scope::new(scope.to_owned())).collect(),
            has_default_scopes: named.is_none(),
            audience: given(&settings.oidc_audience).map(String::from),
            documents: Http::for_documents()?,
            http: Http::for_tokens()?,
        })
    }

    /// On the host to which the provider sends the browser back, since the attempt's cookie belongs
    /// to one host.
    pub fn entrance(&self, next: &str) -> String {
        let start = format!("{}/sign-in", self.public_url.origin().ascii_serialization());
        link(&start, &json!({ "next": self.landing(next) }))
    }

    /// `next` counts only if it is a page of the desk. A long one loses its query.
    fn landing(&self, next: &str) -> String {
        let page = self
            .public_url
            .join(next)
            .ok()
            .filter(|url| url.origin() == self.public_url.origin());
        let whole = page.as_ref().map_or("", Url::as_str);
        let without_query = whole.split('?').next().unwrap_or_default();
        let fits = |url: &&str| (1..=header_limits::LANDING_BYTES).contains(&url.len());
        [whole, without_query]
            .into_iter()
            .find(fits)
            .unwrap_or(self.public_url.as_str())
            .to_owned()
    }

    async fn discover(&self) -> Result<Metadata> {
        discovery::discover(&self.issuer, &self.documents).await
    }

    fn client(&self, metadata: Metadata) -> Result<Client> {
        let auth_type = discovery::auth_type(&metadata);
        let client = CoreClient::from_provider_metadata(
            metadata,
            self.client_id.clone(),
            self.client_secret.clone(),
        );
        Ok(client
            .set_auth_type(auth_type)
            .set_redirect_uri(RedirectUrl::from_url(self.public_url.join(CALLBACK)?)))
    }

    /// What a request holds that the provider's answer to it must not bring into the log.
    fn secrets<'a>(&'a self, sent: &'a str) -> Vec<&'a str> {
        self.client_secret
            .iter()
            .map(|secret| secret.secret().as_str())
            .chain([sent])
            .collect()
    }

    /// Where to send the browser.
    pub async fn begin(&self, next: &str, scopes: Scopes) -> Result<(Url, Attempt)> {
        let client = self.client(self.discover().await?)?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let asked = self
            .scopes
            .iter()
            .filter(|scope| scopes == Scopes::All || scope.as_str() != "profile");
        let mut request = client
            .authorize_url(
                CoreAuthenticationFlow::AuthorizationCode,
                CsrfToken::new_random,
                Nonce::new_random,
            )
            .add_scopes(asked.cloned())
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
            next: self.landing(next),
            began: Utc::now().timestamp_millis(),
        };
        Ok((url, attempt))
    }

    /// A Cognito client may lack `profile`. The desk wants it only for the user's name.
    pub fn can_ask_for_less(&self, attempt: &Attempt) -> bool {
        self.has_default_scopes && attempt.scopes == Scopes::All
    }

    pub async fn exchange(&self, code: &str, attempt: &Attempt) -> Result<Tokens> {
        let client = self.client(self.discover().await?)?;
        let request = client.exchange_code(AuthorizationCode::new(code.to_owned()))?;
        let request = request.set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier.clone()));
        let answer = request.request_async(&self.http).await;
        let answer = answer.map_err(|error| errors::of_request(error, &self.secrets(code)))?;
        if answer.refresh_token().is_none()
            && self
                .scopes
                .iter()
                .any(|scope| scope.as_str() == "offline_access")
        {
            tracing::warn!(
                "the identity provider gave no refresh token; allow offline access for the client and the API"
            );
        }
        checked(&client, &answer, &attempt.nonce)
    }

    /// Entra needs the scopes again. A provider that granted only some of them refuses that, and
    /// needs none.
    pub async fn renew(&self, refresh_token: &str) -> Result<Tokens> {
        let client = self.client(self.discover().await?)?;
        let token = RefreshToken::new(refresh_token.to_owned());
        let request = client.exchange_refresh_token(&token)?;
        let request = request
            .add_scope(Scope::new("openid".to_owned()))
            .add_scopes(self.scopes.clone());
        let answer = match request.request_async(&self.http).await {
            Err(RequestTokenError::ServerResponse(refusal))
                if *refusal.error() == CoreErrorResponseType::InvalidScope =>
            {
                client
                    .exchange_refresh_token(&token)?
                    .request_async(&self.http)
                    .await
            }
            answer => answer,
        };
        let answer =
            answer.map_err(|error| errors::of_request(error, &self.secrets(refresh_token)))?;
        // A renewed ID token need not repeat the nonce.
        checked(&client, &answer, |_: Option<&Nonce>| Ok(()))
    }

    /// Other replicas do not hear of a sign-out, so a copy of the cookie must not be able to renew
    /// itself there.
    async fn revoke(&self, metadata: &Metadata, refresh_token: &str) -> Result<()> {
        let Some(endpoint) = &metadata
            .additional_metadata()
            .additional_metadata
            .revocation_endpoint
        else {
            return Ok(());
        };
        ensure!(
            discovery::is_safe(endpoint.url(), &self.issuer),
            "its revocation endpoint is not HTTPS"
        );
        // The library builds this request only for HTTPS, which a provider on a laptop lacks.
        let as_https = RevocationUrl::new(endpoint.replacen("http:", "https:", 1))?;
        let client = self.client(metadata.clone())?.set_revocation_url(as_https);
        let request = client.revoke_token(RefreshToken::new(refresh_token.to_owned()).into())?;
        let answer = request
            .request_async(&self.http.sending_to(endpoint.url().clone()))
            .await;
        answer.map_err(|error| errors::of_request(error, &self.secrets(refresh_token)))
    }

    /// Gives the refresh token back, and says where the provider ends its own session, if it has
    /// such a place.
    pub async fn exit(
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
        let back = self.public_url.join("/signed-out")?;
        let address = |request: LogoutRequest| {
            let request =
                request.set_post_logout_redirect_uri(PostLogoutRedirectUrl::from_url(back.clone()));
            let mut url = request.set_client_id(self.client_id.clone()).http_get_url();
            // This is Cognito's name for the way back. Other providers ignore it.
            url.query_pairs_mut()
                .append_pair("logout_uri", back.as_str());
            url
        };
        let hint = id_token.and_then(|token| token.parse::<CoreIdToken>().ok());
        let hinted = hint
            .map(|hint| address(LogoutRequest::from(endpoint.clone()).set_id_token_hint(&hint)));
        let hinted = hinted.filter(|url| url.as_str().len() <= header_limits::URL_BYTES);
        Ok(Some(
            hinted.unwrap_or_else(|| address(endpoint.clone().into())),
        ))
    }
}

fn checked(
    client: &Client,
    answer: &CoreTokenResponse,
    nonce: impl NonceVerifier,
) -> Result<Tokens> {
    // The token comes straight from the provider, so another audience that it names cannot have
    // passed it on.
    let verifier = client
        .id_token_verifier()
        .set_other_audience_verifier_fn(|_| true);
    let verifier = verifier.set_time_fn(|| Utc::now() - CLOCK_SKEW);
    let id = match answer.id_token() {
        Some(token) => Some((
            token.to_string(),
            token
                .claims(&verifier, nonce)
                .map_err(errors::of_id_token)?
                .clone(),
        )),
        None => None,
    };
    Ok(Tokens {
        access: answer.access_token().secret().clone(),
        access_expires: answer.expires_in().map(|life| {
            Utc::now()
                .timestamp()
                .saturating_add_unsigned(life.as_secs())
        }),
        id,
        refresh: answer.refresh_token().map(|token| token.secret().clone()),
    })
}
