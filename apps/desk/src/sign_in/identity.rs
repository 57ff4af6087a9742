//! Who the services take a token's bearer for.

use std::time::Duration;

use anyhow::{Result, bail};
use axum::http::Method;
use client::{Refusal, Service, records::Identity};
use futures_util::{StreamExt, stream::FuturesUnordered};

use crate::state::Desk;

const TIMEOUT: Duration = Duration::from_secs(12);

async fn ask(service: Service) -> Result<Identity> {
    let answer = service
        .json(service.request(Method::GET, &["whoami"]).timeout(TIMEOUT))
        .await?;
    Ok(serde_json::from_value(answer)?)
}

/// The first service to answer decides, since all read tokens alike.
pub async fn identify(desk: &Desk, token: Option<&str>) -> Result<Identity> {
    let mut answers: FuturesUnordered<_> = desk.services(token).into_iter().map(ask).collect();
    while let Some(answer) = answers.next().await {
        match answer {
            Err(error) if !is_refusal(&error) => {
                tracing::warn!(
                    error = format!("{error:#}"),
                    "cannot ask for a user’s roles"
                )
            }
            answer => return answer,
        }
    }
    bail!("no service is answering, so your roles cannot be read")
}

pub fn is_refusal(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<Refusal>()
        .is_some_and(|refusal| [401, 403].contains(&refusal.status.as_u16()))
}
