//! Pausing and resuming an endpoint, rotating its secret, and replaying events to it.

use api_types::integration::{self as api, WebhookReplay, WebhookWithSecret};
use service_host::{Answer, Command, PathId, Problem, Routes, Unit};
use unit_of_work::{Error, Tracked};
use utoipa_axum::routes;

use super::answers::{answer, answer_with_secret, new_secret};
use crate::{
    feed::{model::Start, queries::number_of, routes::stale_cursor},
    webhooks::{
        model::{PausedReason, Webhook},
        queries::{deliveries::Deliveries, endpoints::save_user_change},
        rules::endpoint::WebhookChange,
    },
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(pause))
        .routes(routes!(resume))
        .routes(routes!(rotate_secret))
        .routes(routes!(replay))
}

/// Send nothing until it is resumed; its backlog is kept
#[utoipa::path(
    post,
    path = "/api/webhooks/{id}/pause",
    responses((status = 200, body = api::Webhook))
)]
async fn pause(PathId(id): PathId<Webhook>, Command(unit, _): Command) -> Answer {
    let mut webhook = unit.lock::<Webhook>(id).await?;
    webhook.apply(|webhook| webhook.pause(PausedReason::Requested))?;
    save_and_answer(unit, webhook).await
}

/// Send again, and try at once whatever waits for a retry
#[utoipa::path(
    post,
    path = "/api/webhooks/{id}/resume",
    responses((status = 200, body = api::Webhook))
)]
async fn resume(PathId(id): PathId<Webhook>, Command(unit, _): Command) -> Answer {
    let mut webhook = unit.lock::<Webhook>(id).await?;
    webhook.apply(Webhook::resume)?;
    Deliveries::of(&unit, &webhook).retry_now().await?;
    save_and_answer(unit, webhook).await
}

/// Make a new secret; the one before it also signs for 24 hours
#[utoipa::path(
    post,
    path = "/api/webhooks/{id}/rotate-secret",
    responses((status = 200, body = WebhookWithSecret))
)]
async fn rotate_secret(PathId(id): PathId<Webhook>, Command(unit, _): Command) -> Answer {
    let mut webhook = unit.lock::<Webhook>(id).await?;
    let secret = new_secret()?;
    let key = unit.key()?;
    webhook.apply(|webhook| webhook.rotate(&secret, unit.now(), &key))?;
    save_user_change(&unit, &mut webhook).await?;

    let success = answer_with_secret(&unit, &webhook, secret).await?;
    unit.answer(success).await
}

/// Send the events after a place in the feed again
#[utoipa::path(
    post,
    path = "/api/webhooks/{id}/replay",
    request_body = Option<WebhookReplay>,
    responses(
        (status = 200, body = api::Webhook),
        (
            status = 410,
            description = "Retention or a rewind has overtaken the cursor",
            body = Problem,
            content_type = "application/problem+json"
        ),
    )
)]
async fn replay(
    PathId(id): PathId<Webhook>,
    Command(unit, body): Command<WebhookReplay>,
) -> Answer {
    let mut webhook = unit.lock::<Webhook>(id).await?;

    let after = body.after.unwrap_or_default();
    let start: Start = after
        .parse()
        .map_err(|reason| Error::invalid("after", reason))?;
    let number = number_of(&unit, start).await?.map_err(stale_cursor)?;
    Deliveries::of(&unit, &webhook).replay_after(number).await?;

    webhook.restate(WebhookChange::Replayed, None)?;
    webhook.note(Some(format!("From event {} of the feed.", number + 1)));
    save_and_answer(unit, webhook).await
}

async fn save_and_answer(unit: Unit, mut webhook: Tracked<Webhook>) -> Answer {
    save_user_change(&unit, &mut webhook).await?;
    let success = answer(&unit, &webhook).await?;
    unit.answer(success).await
}
