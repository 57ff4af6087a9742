//! Asking the services which tenant and which roles a token gives.

use std::time::Duration;

use anyhow::{Result, bail};
use api_types::diagnostics::Identity;
use axum::http::{Method, StatusCode};
use client::Service;
use futures_util::{StreamExt, stream::FuturesUnordered};

use crate::services::Services;

const TIMEOUT: Duration = Duration::from_secs(12);

async fn whoami(service: Service) -> Result<Identity> {
    let request = service.request(Method::GET, &["whoami"]).timeout(TIMEOUT);
    Ok(service.execute_json(request).await?)
}

/// Asks all services at once. The first to answer decides, since all read tokens alike.
pub async fn identify(services: &Services, token: Option<&str>) -> Result<Identity> {
    let mut calls: FuturesUnordered<_> =
        services.with_token(token).into_iter().map(whoami).collect();

    while let Some(result) = calls.next().await {
        match result {
            Ok(identity) => return Ok(identity),
            Err(error) if is_token_refused(&error) => return Err(error),
            Err(error) => {
                tracing::warn!(
                    error = format!("{error:#}"),
                    "cannot ask for a user’s roles"
                );
            }
        }
    }

    bail!("no service is answering, so your roles cannot be read")
}

pub fn is_token_refused(error: &anyhow::Error) -> bool {
    let Some(response) = error.downcast_ref().and_then(client::Error::refusal) else {
        return false;
    };
    matches!(
        response.status,
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN
    )
}
