//! Sends the OpenID Connect library's requests. The library's own adapter is for another version of
//! reqwest.

use std::{pin::Pin, time::Duration};

use openidconnect::{AsyncHttpClient, HttpRequest, HttpResponse};
use reqwest::redirect::Policy;
use url::Url;

const TIMEOUT: Duration = Duration::from_secs(10);

/// It follows `HTTPS_PROXY` and the like, since a provider is often outside the company.
pub struct HttpClient {
    client: reqwest::Client,

    /// If it is set, every request goes here, whatever its own URL.
    url_override: Option<Url>,
}

impl HttpClient {
    /// For the discovery document and the keys, which may be behind a redirect.
    pub fn for_documents() -> reqwest::Result<Self> {
        Ok(Self {
            client: http_server::identity_provider_client()?,
            url_override: None,
        })
    }

    /// For requests that hold secrets, which no redirect may lead elsewhere.
    pub fn for_tokens() -> reqwest::Result<Self> {
        let client = reqwest::Client::builder()
            .redirect(Policy::none())
            .build()?;
        Ok(Self {
            client,
            url_override: None,
        })
    }

    pub fn sending_to(&self, url: Url) -> Self {
        Self {
            client: self.client.clone(),
            url_override: Some(url),
        }
    }
}

impl<'a> AsyncHttpClient<'a> for HttpClient {
    type Error = reqwest::Error;
    type Future = Pin<Box<dyn Future<Output = reqwest::Result<HttpResponse>> + Send + 'a>>;

    fn call(&'a self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let mut request = reqwest::Request::try_from(request)?;
            *request.timeout_mut() = Some(TIMEOUT);
            if let Some(url) = &self.url_override {
                request.url_mut().clone_from(url);
            }

            let received = self.client.execute(request).await?;
            let mut response = HttpResponse::default();
            *response.status_mut() = received.status();
            *response.headers_mut() = received.headers().clone();
            *response.body_mut() = received.bytes().await?.into();
            Ok(response)
        })
    }
}
