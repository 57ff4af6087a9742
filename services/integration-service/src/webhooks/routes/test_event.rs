//! Sending a test event to an endpoint while the caller waits.
//!
//! The route opens two units of work from its one request, so that it holds no connection while the
//! endpoint takes its time. The first reads the endpoint, and the second stores the attempt.

use std::{sync::Arc, time::Duration};

use api_types::{common::Empty, integration::Attempt};
use axum::{
    Extension,
    body::Body,
    extract::{FromRequest, Request, State},
    http::request::Parts,
};
use serde::{Deserialize, Serialize};
use service_host::{
    App, Caller, Command, INTEGRATION_SERVICE, PathId, Problem, Reply, Routes, Success, Unit,
};
use shared_kernel::{Envelope, Event};
use unit_of_work::{Error, Result};
use utoipa_axum::routes;
use uuid::Uuid;

use crate::{
    confirmation::Confirmation,
    webhooks::{
        model::{Webhook, WebhookId},
        queries::attempts,
        rules::endpoint::TEST_EVENT,
        sending::{HttpClient, Message, Target},
    },
};

/// The whole request has 30 seconds.
const MAX_TEST_TIMEOUT: Duration = Duration::from_secs(20);

/// About five seconds' worth.
const MAX_LOCK_TRIES: usize = 25;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(test))
}

/// Send a `WebhookTested` event once, now, even while paused, and show how that went
#[utoipa::path(post, path = "/api/webhooks/{id}/test", responses((status = 200, body = Attempt)))]
async fn test(
    PathId(id): PathId<Webhook>,
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Extension(client): Extension<Arc<HttpClient>>,
    Extension(confirmation): Extension<Arc<Confirmation>>,
    request: Request,
) -> Result<Success, Reply> {
    let (parts, body) = request.into_parts();
    let unit = open_unit(&app, parts.clone(), body).await?;
    let endpoint = read_endpoint(unit, id, &client).await?;

    confirmation.wait().await?;
    confirmation.require().await?;

    let message = test_message(&endpoint.webhook, &caller).map_err(Problem::from)?;
    let timeout = client.options.timeout.min(MAX_TEST_TIMEOUT);
    let sent = client.post(&endpoint.target, message, timeout).await;

    store_attempt(&app, parts, id, &sent.attempt).await
}

async fn open_unit(app: &App, parts: Parts, body: Body) -> Result<Unit, Reply> {
    let request = Request::from_parts(parts, body);
    let Command(unit, Empty {}) = Command::from_request(request, app).await?;
    Ok(unit)
}

struct Endpoint {
    webhook: Webhook,
    target: Target,
}

/// Takes the unit, so that its connection is given back on return.
async fn read_endpoint(
    unit: Unit,
    id: WebhookId,
    client: &HttpClient,
) -> Result<Endpoint, Problem> {
    let webhook = unit.lock::<Webhook>(id).await?.clone();
    if !client.options.is_enabled {
        let message = "this replica sends nothing, since WEBHOOKS_ENABLED is false";
        return Err(Error::conflict("webhooks_disabled", message).into());
    }

    let key = unit.key()?;
    let target = client.target(&webhook, &key);
    Ok(Endpoint { webhook, target })
}

/// Retries a busy lock itself. The host would run the whole request again, and so send again.
async fn store_attempt(
    app: &App,
    parts: Parts,
    id: WebhookId,
    attempt: &Attempt,
) -> Result<Success, Reply> {
    for _ in 0..MAX_LOCK_TRIES {
        let unit = open_unit(app, parts.clone(), Body::empty()).await?;
        match unit.lock::<Webhook>(id).await {
            Ok(_) => {}
            Err(Error::Busy(_)) => continue,
            Err(error) => return Err(Problem::from(error).into()),
        }

        attempts::store_test(&unit, id, attempt)
            .await
            .map_err(Problem::from)?;
        return Ok(unit.report(attempt).await?);
    }

    let message = "the test was sent, but the endpoint stayed locked, so its outcome is not stored";
    Err(Problem::busy(message).into())
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct WebhookTested {
    webhook_id: Uuid,
}

impl Event for WebhookTested {
    const NAME: &'static str = TEST_EVENT;
}

fn test_message(webhook: &Webhook, caller: &Caller) -> Result<Message> {
    let data = WebhookTested {
        webhook_id: webhook.id.uuid(),
    };

    // Each test is an aggregate of its own, so that a receiver which keeps only the highest version
    // takes it.
    let aggregate_id = Uuid::now_v7();
    let mut event = Envelope::new(&data, aggregate_id, 1)?.for_tenant(webhook.tenant_id);
    event.source_service = INTEGRATION_SERVICE.to_owned();
    event.correlation_id = Some(event.event_id.to_string());
    event.user_id = Some(caller.user_id.clone());

    Ok(Message {
        body: serde_json::to_string(&event)?,
        event_id: event.event_id,
        event_type: event.event_type,
    })
}
