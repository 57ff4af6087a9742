//! The identity provider, as its client sees it.

use std::{pin::Pin, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use chrono::Utc;
use oauth2::{
    AsyncHttpClient, AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointNotSet,
    EndpointSet, ExtraTokenFields, HttpRequest, HttpResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl,
    RefreshToken, RequestTokenError, Scope, StandardRevocableToken, StandardTokenResponse, TokenResponse, TokenUrl,
    basic::{BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse, BasicTokenType},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;
use web::auth::IdTokens;

use crate::settings::{SignInSettings, given};

pub const CALLBACK: &str = "/sign-in/callback";
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Serialize, Deserialize)]
struct WithIdToken {
    id_token: Option<String>,
}

impl ExtraTokenFields for WithIdToken {}

type Answer = StandardTokenResponse<WithIdToken, BasicTokenType>;
type Client<Endpoint> = oauth2::Client<
    BasicErrorResponse,
    Answer,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
    Endpoint,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    Endpoint,
>;

/// The library's own adapter is for another version of reqwest.
struct Http(reqwest::Client);

impl<'a> AsyncHttpClient<'a> for Http {
    type Error = reqwest::Error;
    type Future = Pin<Box<dyn Future<Output = reqwest::Result<HttpResponse>> + Send + 'a>>;

    fn call(&'a self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let answer = self.0.execute(request.try_into()?).await?;
            let mut response = HttpResponse::default();
            (*response.status_mut(), *response.headers_mut()) = (answer.status(), answer.headers().clone());
            *response.body_mut() = answer.bytes().await?.into();
            Ok(response)
        })
    }
}

#[derive(Deserialize)]
struct Discovery {
    issuer: String,
    authorization_endpoint: Url,
    token_endpoint: Url,
    end_session_endpoint: Option<Url>,
    revocation_endpoint: Option<Url>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

/// What a browser keeps while it is at the provider.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub state: String,
    nonce: String,
    verifier: String,
    pub next: String,
}

pub struct Tokens {
    pub access: String,
    /// In Unix seconds, if the provider says.
    pub access_expires: Option<i64>,
    /// With its claims, which have been checked.
    pub id: Option<(String, Value)>,
    pub refresh: Option<String>,
}

pub struct Provider {
    public_url: Url,
    issuer: String,
    client_id: String,
    client_secret: Option<String>,
    scopes: Vec<Scope>,
    audience: Option<String>,
    id_tokens: IdTokens,
    http: Http,
}

impl Provider {
    pub fn new(public_url: &Url, issuer: &str, client_id: &str, settings: &SignInSettings) -> Result<Self> {
        let named = given(&settings.oidc_scopes).unwrap_or("profile email").split([' ', ',']);
        let scopes = ["openid"].into_iter().chain(named.filter(|scope| !["", "openid"].contains(scope)));
        Ok(Self {
            public_url: public_url.clone(),
            issuer: issuer.to_owned(),
            client_id: client_id.to_owned(),
            client_secret: given(&settings.oidc_client_secret).map(String::from),
            scopes: scopes.map(|scope| Scope::new(scope.to_owned())).collect(),
            audience: given(&settings.oidc_audience).map(String::from),
            id_tokens: IdTokens::new(issuer, client_id)?,
            http: Http(
                reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(TIMEOUT).build()?,
            ),
        })
    }

    /// On the host to which the provider sends the browser back, since the attempt's cookie belongs to one host.
    pub fn entrance(&self) -> String {
        format!("{}/sign-in", self.public_url.origin().ascii_serialization())
    }

    async fn discover(&self) -> Result<Discovery> {
        let url = format!("{}/.well-known/openid-configuration", self.issuer.trim_end_matches('/'));
        let document = async { self.http.0.get(url).send().await?.error_for_status()?.json::<Discovery>().await };
        let found = document.await.context("the identity provider at OIDC_ISSUER is not answering")?;
        ensure!(
            found.issuer == self.issuer,
            "the provider calls itself {:?}, and OIDC_ISSUER must be that",
            found.issuer
        );
        let is_safe = found.token_endpoint.scheme() == "https" || !self.issuer.starts_with("https:");
        ensure!(is_safe, "the provider’s token endpoint is not HTTPS");
        Ok(found)
    }

    async fn client(&self) -> Result<Client<EndpointSet>> {
        let found = self.discover().await?;
        let takes_basic = |methods: Vec<String>| methods.iter().any(|method| method == "client_secret_basic");
        let is_basic = found.token_endpoint_auth_methods_supported.is_none_or(takes_basic);
        let client = Client::<EndpointNotSet>::new(ClientId::new(self.client_id.clone()))
            .set_auth_uri(AuthUrl::from_url(found.authorization_endpoint))
            .set_token_uri(TokenUrl::from_url(found.token_endpoint))
            .set_auth_type(if is_basic { AuthType::BasicAuth } else { AuthType::RequestBody })
            .set_redirect_uri(RedirectUrl::from_url(self.public_url.join(CALLBACK)?));
        Ok(self.client_secret.clone().map(ClientSecret::new).into_iter().fold(client, Client::set_client_secret))
    }

    /// Where to send the browser. `next` counts only if it is a page of the desk.
    pub async fn begin(&self, next: &str) -> Result<(Url, Attempt)> {
        let next = self.public_url.join(next).ok().filter(|url| url.origin() == self.public_url.origin());
        let ((challenge, verifier), nonce) =
            (PkceCodeChallenge::new_random_sha256(), CsrfToken::new_random().into_secret());
        let client = self.client().await?;
        let request = client.authorize_url(CsrfToken::new_random).add_scopes(self.scopes.clone());
        let request = request.set_pkce_challenge(challenge).add_extra_param("nonce", nonce.clone());
        let (url, state) =
            self.audience.iter().fold(request, |request, to| request.add_extra_param("audience", to)).url();
        let next = next.as_ref().unwrap_or(&self.public_url).to_string();
        Ok((url, Attempt { state: state.into_secret(), nonce, verifier: verifier.into_secret(), next }))
    }

    pub async fn exchange(&self, code: String, attempt: &Attempt) -> Result<Tokens> {
        let (client, verifier) = (self.client().await?, PkceCodeVerifier::new(attempt.verifier.clone()));
        let request = client.exchange_code(AuthorizationCode::new(code)).set_pkce_verifier(verifier);
        let tokens = self.checked(request.request_async(&self.http).await).await?;
        let is_ours = tokens.id.as_ref().is_some_and(|(_, claims)| claims["nonce"] == attempt.nonce);
        ensure!(is_ours, "the provider gave no ID token for this very sign-in");
        Ok(tokens)
    }

    pub async fn renew(&self, refresh_token: &str) -> Result<Tokens> {
        let (client, token) = (self.client().await?, RefreshToken::new(refresh_token.to_owned()));
        self.checked(client.exchange_refresh_token(&token).request_async(&self.http).await).await
    }

    /// The library's errors may quote an answer, with its tokens.
    async fn checked(
        &self,
        answer: Result<Answer, RequestTokenError<reqwest::Error, BasicErrorResponse>>,
    ) -> Result<Tokens> {
        let answer = answer.map_err(|error| match error {
            RequestTokenError::ServerResponse(refusal) => {
                anyhow!("the identity provider answered `{}`", refusal.error())
            }
            RequestTokenError::Request(_) => anyhow!("the identity provider is not answering"),
            _ => anyhow!("the identity provider’s answer cannot be read"),
        })?;
        let id = match &answer.extra_fields().id_token {
            Some(token) => {
                Some((token.clone(), self.id_tokens.claims(token).await.context("the ID token is refused")?))
            }
            None => None,
        };
        Ok(Tokens {
            access: answer.access_token().secret().clone(),
            access_expires: answer
                .expires_in()
                .map(|life| Utc::now().timestamp().saturating_add_unsigned(life.as_secs())),
            id,
            refresh: answer.refresh_token().map(|token| token.secret().clone()),
        })
    }

    /// Other replicas do not hear of a sign-out, so a copy of the cookie must not be able to renew itself there.
    async fn revoke(&self, url: Url, refresh_token: &str) -> Result<()> {
        let form = [("token", refresh_token), ("token_type_hint", "refresh_token"), ("client_id", &self.client_id)];
        let request = self.http.0.post(url).header("content-type", "application/x-www-form-urlencoded");
        let request = self
            .client_secret
            .iter()
            .fold(request, |request, secret| request.basic_auth(&self.client_id, Some(secret)));
        request.body(serde_urlencoded::to_string(form)?).send().await?.error_for_status()?;
        Ok(())
    }

    /// Gives the refresh token back, and says where the provider ends its own session, if it has such a place.
    pub async fn exit(&self, id_token: &str, refresh_token: Option<&str>) -> Result<Option<Url>> {
        let found = self.discover().await?;
        let revocation = found.revocation_endpoint.filter(|url| url.scheme() == found.token_endpoint.scheme());
        if let Some((url, token)) = revocation.zip(refresh_token)
            && let Err(error) = self.revoke(url, token).await
        {
            tracing::warn!(error = format!("{error:#}"), "the identity provider did not take a refresh token back");
        }
        let (mut exit, back) = (found.end_session_endpoint, self.public_url.join("/signed-out")?);
        let query =
            [("id_token_hint", id_token), ("client_id", &self.client_id), ("post_logout_redirect_uri", back.as_str())];
        if let Some(url) = &mut exit {
            url.query_pairs_mut().extend_pairs(query);
        }
        Ok(exit)
    }
}
