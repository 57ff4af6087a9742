//! What can be done with an endpoint: test, pause, resume, rotate its secret and replay.

use std::{sync::Arc, time::Duration};

use axum::{
    Extension,
    body::Body,
    extract::{FromRequest, Request, State},
};
use garde::Validate;
use serde::{Deserialize, Serialize};
use service_host::{
    Answer, App, Caller, Command, Empty, INTEGRATION_SERVICE, PathId, Problem, Reply, Routes,
    Success, Unit,
};
use shared_kernel::{Envelope, Event};
use unit_of_work::{Error, Result, Tracked};
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;

use super::{
    feed::gone,
    save,
    view::{View, WithSecret, new_secret},
};
use crate::{
    confirmation::Confirmation,
    db::{
        attempts::{self, Attempt},
        deliveries::Deliveries,
        feed,
    },
    domain::{Change, PausedReason, Start, TEST_EVENT, Webhook, WebhookId},
    sending::{Address, Courier, Letter},
};

/// The caller waits for a test, and a request has 30 seconds.
const LONGEST_TEST: Duration = Duration::from_secs(20);
/// About five seconds' worth.
const TRIES_AT_A_LOCK: usize = 25;

pub fn routes() -> Routes {
    let routes = Routes::new()
        .routes(routes!(test))
        .routes(routes!(pause))
        .routes(routes!(resume));
    routes
        .routes(routes!(rotate_secret))
        .routes(routes!(replay))
}

async fn saved(unit: Unit, mut webhook: Tracked<Webhook>) -> Answer {
    save(&unit, &mut webhook).await?;
    let answer = View::answer(&unit, &webhook).await?;
    unit.answer(answer).await
}

/// Send nothing until it is resumed; its backlog is kept
#[utoipa::path(post, path = "/api/webhooks/{id}/pause", responses((status = 200, body = View)))]
async fn pause(PathId(id): PathId<Webhook>, Command(unit, _): Command) -> Answer {
    let mut webhook = unit.lock::<Webhook>(id).await?;
    webhook.apply(|webhook| webhook.pause(PausedReason::Requested))?;
    saved(unit, webhook).await
}

/// Send again, and try at once whatever waits for a retry
#[utoipa::path(post, path = "/api/webhooks/{id}/resume", responses((status = 200, body = View)))]
async fn resume(PathId(id): PathId<Webhook>, Command(unit, _): Command) -> Answer {
    let mut webhook = unit.lock::<Webhook>(id).await?;
    webhook.apply(Webhook::resume)?;
    Deliveries::of(&unit, &webhook).hurry().await?;
    saved(unit, webhook).await
}

/// Make a new secret; the one before it also signs for 24 hours
#[utoipa::path(post, path = "/api/webhooks/{id}/rotate-secret", responses((status = 200, body = WithSecret)))]
async fn rotate_secret(PathId(id): PathId<Webhook>, Command(unit, _): Command) -> Answer {
    let mut webhook = unit.lock::<Webhook>(id).await?;
    let secret = new_secret()?;
    let key = unit.key()?;
    webhook.apply(|webhook| webhook.rotate(&secret, unit.now(), &key))?;
    save(&unit, &mut webhook).await?;
    let answer = WithSecret::answer(&unit, &webhook, secret).await?;
    unit.answer(answer).await
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({}))]
struct WebhookReplay {
    /// A `nextCursor` from /api/events. Without it, all that the feed keeps is sent.
    #[garde(skip)]
    after: Option<String>,
}

/// Send the events after a place in the feed again
#[utoipa::path(post, path = "/api/webhooks/{id}/replay", request_body = Option<WebhookReplay>, responses(
    (status = 200, body = View),
    (status = 410, description = "Retention or a rewind has overtaken the cursor", body = Problem, content_type = "application/problem+json"),
))]
async fn replay(
    PathId(id): PathId<Webhook>,
    Command(unit, body): Command<WebhookReplay>,
) -> Answer {
    let mut webhook = unit.lock::<Webhook>(id).await?;
    let start: Start = body
        .after
        .unwrap_or_default()
        .parse()
        .map_err(|reason| Error::invalid("after", reason))?;
    let number = feed::place(&unit, start).await?.map_err(gone)?;
    Deliveries::of(&unit, &webhook).go_back_to(number).await?;
    webhook.restate(Change::Replayed, None)?;
    webhook.note(Some(format!("From event {} of the feed.", number + 1)));
    saved(unit, webhook).await
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct WebhookTested {
    webhook_id: Uuid,
}

impl Event for WebhookTested {
    const NAME: &'static str = TEST_EVENT;
}

/// Each test is an aggregate of its own, so that a receiver which keeps the highest version takes
/// it.
fn test_letter(webhook: &Webhook, caller: &Caller) -> Result<Letter> {
    let tested = WebhookTested {
        webhook_id: webhook.id.uuid(),
    };
    let mut event = Envelope::new(&tested, Uuid::now_v7(), 1)?.for_tenant(webhook.tenant_id);
    INTEGRATION_SERVICE.clone_into(&mut event.source_service);
    (event.correlation_id, event.user_id) = (
        Some(event.event_id.to_string()),
        Some(caller.user_id.clone()),
    );
    Ok(Letter {
        body: serde_json::to_string(&event)?,
        event_id: event.event_id,
        event_type: event.event_type,
    })
}

async fn to_test(
    unit: Unit,
    id: WebhookId,
    courier: &Courier,
) -> Result<(Address, Webhook), Problem> {
    let webhook = unit.lock::<Webhook>(id).await?.clone();
    if !courier.is_enabled {
        return Err(Error::conflict(
            "webhooks_disabled",
            "this replica sends nothing, since WEBHOOKS_ENABLED is false",
        )
        .into());
    }
    let key = unit.key()?;
    Ok((courier.address(&webhook, &key), webhook))
}

async fn noted(unit: Unit, id: WebhookId, attempt: &Attempt) -> Answer {
    attempts::note(&unit, id, attempt).await?;
    unit.report(attempt).await
}

/// Send a `WebhookTested` event once, now, even while paused, and show how that went
#[utoipa::path(post, path = "/api/webhooks/{id}/test", responses((status = 200, body = Attempt)))]
async fn test(
    PathId(id): PathId<Webhook>,
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Extension(courier): Extension<Arc<Courier>>,
    Extension(confirmation): Extension<Arc<Confirmation>>,
    request: Request,
) -> Result<Success, Reply> {
    // Two units of work, so that no connection is held while the endpoint takes its time.
    let (parts, body) = request.into_parts();
    let Command(unit, Empty {}) =
        Command::from_request(Request::from_parts(parts.clone(), body), &app).await?;
    let (address, webhook) = to_test(unit, id, &courier).await?;
    confirmation.wait().await?;
    confirmation.require().await?;
    let letter = test_letter(&webhook, &caller).map_err(Problem::from)?;
    let (attempt, _) = courier
        .post(&address, letter, courier.timeout.min(LONGEST_TEST))
        .await;
    // A lock is waited for here, since the host would run the whole request again, and so send
    // again.
    for _ in 0..TRIES_AT_A_LOCK {
        let request = Request::from_parts(parts.clone(), Body::empty());
        let Command(unit, Empty {}) = Command::from_request(request, &app).await?;
        match unit.lock::<Webhook>(id).await {
            Err(Error::Busy(_)) => continue,
            locked => locked.map_err(Problem::from)?,
        };
        return Ok(noted(unit, id, &attempt).await?);
    }
    Err(Problem::busy(
        "the test was sent, but the endpoint stayed locked, so its outcome is not stored",
    )
    .into())
}
