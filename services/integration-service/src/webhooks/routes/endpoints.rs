//! Adding, reading, changing and deleting endpoints.

use std::sync::Arc;

use api_types::{
    common::{Empty, HistoryEntry},
    integration::{
        self as api, Attempt, AttemptFilter, NewWebhook, WebhookChanges, WebhookWithSecret,
    },
};
use axum::{Extension, http::StatusCode};
use service_host::{Answer, Command, Listing, Page, PathId, PrivateReader, Problem, Routes};
use unit_of_work::{Error, Result, TenantScope, Tracked};
use url::Url;
use utoipa_axum::routes;

use super::answers::{answer, answer_with_secret, new_secret};
use crate::{
    feed::rules::Pattern,
    webhooks::{
        model::{Entity, Webhook},
        queries::{
            attempts,
            deliveries::Deliveries,
            endpoints::{save_user_change, view_of},
        },
        rules::{
            endpoint::{WebhookChange, WebhookPatch},
            masked_url::MASK,
        },
        sending::HttpClient,
    },
};

const MAX_WEBHOOKS_PER_TENANT: u64 = 50;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(add, list))
        .routes(routes!(show, update, delete))
        .routes(routes!(list_attempts))
        .routes(routes!(history))
}

/// Add an endpoint, which is sent the events that come from now on
#[utoipa::path(
    post,
    path = "/api/webhooks",
    request_body = NewWebhook,
    responses((status = 201, body = WebhookWithSecret))
)]
async fn add(
    Extension(client): Extension<Arc<HttpClient>>,
    Command(unit, new): Command<NewWebhook<Pattern>>,
) -> Answer {
    let url = check_url(&client, &new.url)?;
    let event_types = new.event_types.unwrap_or_else(|| vec![Pattern::all()]);

    unit.lock_tenant("webhooks").await?;
    if unit.rows(Entity).count().await? >= MAX_WEBHOOKS_PER_TENANT {
        let message =
            format!("a tenant can have {MAX_WEBHOOKS_PER_TENANT} webhooks; delete one first");
        return Err(Error::conflict("too_many_webhooks", message).into());
    }

    let secret = new_secret()?;
    let key = unit.key()?;
    let registered = Webhook::register(url, event_types, new.description, &secret, &key)?;
    let mut webhook = Tracked::create(registered)?;
    save_user_change(&unit, &mut webhook).await?;
    Deliveries::of(&unit, &webhook).start_at_end().await?;

    let success = answer_with_secret(&unit, &webhook, secret).await?;
    let location = format!("/api/webhooks/{}", webhook.id.uuid());
    unit.answer(success.created_at(location)).await
}

/// List endpoints
#[utoipa::path(
    get,
    path = "/api/webhooks",
    responses((status = 200, body = Page<api::Webhook>)),
    extensions(("x-private" = json!(true)))
)]
async fn list(
    PrivateReader(reader): PrivateReader,
    listing: Listing<Empty>,
) -> Result<Page<api::Webhook>, Problem> {
    let page = reader.page(reader.rows(Entity), &listing).await?;

    let mut items = Vec::new();
    for webhook in &page.items {
        items.push(view_of(&reader, webhook).await?);
    }
    Ok(Page {
        items,
        next_cursor: page.next_cursor,
        total: page.total,
    })
}

/// Show an endpoint, with its backlog and its last error
#[utoipa::path(
    get,
    path = "/api/webhooks/{id}",
    responses((status = 200, body = api::Webhook)),
    extensions(("x-private" = json!(true)))
)]
async fn show(PrivateReader(reader): PrivateReader, PathId(id): PathId<Webhook>) -> Answer {
    let webhook = reader.get::<Webhook>(id).await?;
    answer(&reader, &webhook).await
}

/// Change an endpoint
#[utoipa::path(
    patch,
    path = "/api/webhooks/{id}",
    request_body = WebhookChanges,
    responses((status = 200, body = api::Webhook))
)]
async fn update(
    PathId(id): PathId<Webhook>,
    Extension(client): Extension<Arc<HttpClient>>,
    Command(unit, changes): Command<WebhookChanges<Pattern>>,
) -> Answer {
    let mut webhook = unit.lock::<Webhook>(id).await?;
    let before = Webhook::clone(&webhook);
    let key = unit.key()?;

    let url = match changes.url {
        // A client may send the masked URL back as it got it.
        Some(url) if url == before.url && url.contains(MASK) => None,
        Some(url) => Some(check_url(&client, &url)?),
        None => None,
    };
    let patch = WebhookPatch {
        url,
        event_types: changes.event_types,
        description: changes.description,
    };
    webhook.apply(|webhook| webhook.update(patch, &key))?;

    let has_new_url = webhook.encrypted_url != before.encrypted_url;
    if has_new_url {
        // The history tells of it even if only a masked part has changed.
        let new_url = webhook.url.clone();
        webhook.add_detail("url", before.url.into(), new_url.into());
    }
    save_user_change(&unit, &mut webhook).await?;

    let deliveries = Deliveries::of(&unit, &webhook);
    if webhook.event_types != before.event_types {
        deliveries.drop_unwanted().await?;
    }
    if has_new_url {
        deliveries.retry_now().await?;
    }

    let success = answer(&unit, &webhook).await?;
    unit.answer(success).await
}

/// Delete an endpoint, with its secrets, its backlog and its attempts
#[utoipa::path(delete, path = "/api/webhooks/{id}", responses((status = 204)))]
async fn delete(
    PathId(id): PathId<Webhook>,
    Command(unit, _): Command,
) -> Result<StatusCode, Problem> {
    let mut webhook = unit.lock::<Webhook>(id).await?;
    // The history stays, and tells who did it.
    webhook.restate(WebhookChange::Deleted, None)?;
    save_user_change(&unit, &mut webhook).await?;

    let deliveries = Deliveries::of(&unit, &webhook);
    deliveries.delete_with_endpoint().await?;
    unit.forget_answered_secrets(&*webhook).await?;
    unit.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List an endpoint's last 10,000 attempts, newest first
#[utoipa::path(
    get,
    path = "/api/webhooks/{id}/attempts",
    params(AttemptFilter),
    responses((status = 200, body = Page<Attempt>)),
    extensions(("x-private" = json!(true)))
)]
async fn list_attempts(
    PrivateReader(reader): PrivateReader,
    PathId(id): PathId<Webhook>,
    listing: Listing<AttemptFilter>,
) -> Result<Page<Attempt>, Problem> {
    reader.get::<Webhook>(id).await?;

    let filter = &listing.filter;
    let before = listing.after()?.unwrap_or(i64::MAX);
    let limit = listing.limit as i64 + 1;
    let rows = attempts::list_before(&reader, id, filter, before, limit).await?;
    let total = listing.total(attempts::count(&reader, id, filter)).await?;

    let page = listing.page(rows, |row| row.number).map(Attempt::from);
    Ok(Page { total, ..page })
}

/// Show who changed an endpoint, and when
#[utoipa::path(
    get,
    path = "/api/webhooks/{id}/history",
    responses((status = 200, body = Page<HistoryEntry>)),
    extensions(("x-private" = json!(true)))
)]
async fn history(
    PrivateReader(reader): PrivateReader,
    PathId(id): PathId<Webhook>,
    listing: Listing<Empty>,
) -> Result<Page<HistoryEntry>, Problem> {
    // A deleted endpoint still has its history, so only an empty one can be a 404.
    let page = reader.history_of(id.uuid(), &listing).await?;
    if page.items.is_empty() {
        reader.get::<Webhook>(id).await?;
    }
    Ok(page)
}

fn check_url(client: &HttpClient, url: &str) -> Result<Url> {
    if url.contains(MASK) {
        let message = format!("has {MASK}, which stands for a hidden part; give the whole URL");
        return Err(Error::invalid("url", message));
    }

    let networks = &client.options.networks;
    networks
        .check(url)
        .map_err(|reason| Error::invalid("url", reason))
}
