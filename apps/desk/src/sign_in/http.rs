//! Carries the OpenID Connect library's requests. Its own adapter is for another version of
//! reqwest.

use std::{pin::Pin, time::Duration};

use openidconnect::{AsyncHttpClient, HttpRequest, HttpResponse};
use reqwest::redirect::Policy;
use url::Url;

const TIMEOUT: Duration = Duration::from_secs(10);

/// It follows `HTTPS_PROXY` and the like, since a provider is often outside the company.
pub struct Http {
    client: reqwest::Client,
    /// It replaces the address of each request.
    address: Option<Url>,
}

impl Http {
    /// For the discovery document and the keys, which may be behind a redirect.
    pub fn for_documents() -> reqwest::Result<Self> {
        Ok(Self {
            client: web::auth::key_client()?,
            address: None,
        })
    }

    /// For requests that hold secrets, which no redirect may lead elsewhere.
    pub fn for_tokens() -> reqwest::Result<Self> {
        Ok(Self {
            client: reqwest::Client::builder()
                .redirect(Policy::none())
                .build()?,
            address: None,
        })
    }

    pub fn sending_to(&self, address: Url) -> Self {
        Self {
            client: self.client.clone(),
            address: Some(address),
        }
    }
}

impl<'a> AsyncHttpClient<'a> for Http {
    type Error = reqwest::Error;
    type Future = Pin<Box<dyn Future<Output = reqwest::Result<HttpResponse>> + Send + 'a>>;

    fn call(&'a self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let mut request = reqwest::Request::try_from(request)?;
            *request.timeout_mut() = Some(TIMEOUT);
            if let Some(address) = &self.address {
                request.url_mut().clone_from(address);
            }
            let answer = self.client.execute(request).await?;
            let mut response = HttpResponse::default();
            *response.status_mut() = answer.status();
            *response.headers_mut() = answer.headers().clone();
            *response.body_mut() = answer.bytes().await?.into();
            Ok(response)
        })
    }
}
