//! A tenant's endpoints: adding, reading, changing and deleting them.

use std::sync::Arc;

use axum::{Extension, http::StatusCode};
use garde::Validate;
use serde::Deserialize;
use service_host::{
    Answer, Command, Empty, HistoryEntry, Listing, Page, PathId, PrivateReader, Problem, Routes,
};
use unit_of_work::{
    Error, Result, TenantScope, Tracked,
    values::{Note, present},
};
use url::Url;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    save,
    view::{View, WithSecret, new_secret},
};
use crate::{
    db::{
        attempts::{self, Attempt},
        deliveries::Deliveries,
        webhook::Entity,
    },
    domain::{Change, MASK, Pattern, Webhook, WebhookPatch},
    sending::Courier,
};

const WEBHOOKS_OF_A_TENANT: u64 = 50;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(add, list))
        .routes(routes!(show, update, delete))
        .routes(routes!(tries))
        .routes(routes!(history))
}

fn checked(courier: &Courier, url: &str) -> Result<Url> {
    if url.contains(MASK) {
        return Err(Error::invalid(
            "url",
            format!("has {MASK}, which stands for a hidden part; give the whole URL"),
        ));
    }
    courier
        .networks
        .check(url)
        .map_err(|reason| Error::invalid("url", reason))
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({"url": "https://payroll.example.com/staffrelay", "eventTypes": ["employee.*"], "description": "Payroll"}))]
struct NewWebhook {
    #[garde(skip)]
    url: String,
    /// Default: all.
    #[garde(length(min = 1, max = 100))]
    #[schema(min_items = 1, max_items = 100)]
    event_types: Option<Vec<Pattern>>,
    #[garde(dive)]
    description: Option<Note>,
}

/// Add an endpoint, which is sent the events that come from now on
#[utoipa::path(post, path = "/api/webhooks", request_body = NewWebhook, responses((status = 201, body = WithSecret)))]
async fn add(
    Extension(courier): Extension<Arc<Courier>>,
    Command(unit, new): Command<NewWebhook>,
) -> Answer {
    let url = checked(&courier, &new.url)?;
    let event_types = new.event_types.unwrap_or_else(|| vec![Pattern::all()]);
    unit.lock_tenant("webhooks").await?;
    if unit.rows(Entity).count().await? >= WEBHOOKS_OF_A_TENANT {
        let message =
            format!("a tenant can have {WEBHOOKS_OF_A_TENANT} webhooks; delete one first");
        return Err(Error::conflict("too_many_webhooks", message).into());
    }
    let secret = new_secret()?;
    let key = unit.key()?;
    let mut webhook = Tracked::create(Webhook::register(
        url,
        event_types,
        new.description,
        &secret,
        &key,
    )?)?;
    save(&unit, &mut webhook).await?;
    Deliveries::of(&unit, &webhook).open().await?;
    let answer = WithSecret::answer(&unit, &webhook, secret).await?;
    unit.answer(answer.created_at(format!("/api/webhooks/{}", webhook.id.uuid())))
        .await
}

/// List endpoints
#[utoipa::path(get, path = "/api/webhooks", responses((status = 200, body = Page<View>)), extensions(("x-private" = json!(true))))]
async fn list(
    PrivateReader(reader): PrivateReader,
    listing: Listing<Empty>,
) -> Result<Page<View>, Problem> {
    let Page {
        items: webhooks,
        next_cursor,
        total,
    } = reader.page(reader.rows(Entity), &listing).await?;
    let mut items = Vec::new();
    for webhook in &webhooks {
        items.push(View::of(&reader, webhook).await?);
    }
    Ok(Page {
        items,
        next_cursor,
        total,
    })
}

/// Show an endpoint, with its backlog and its last error
#[utoipa::path(get, path = "/api/webhooks/{id}", responses((status = 200, body = View)), extensions(("x-private" = json!(true))))]
async fn show(PrivateReader(reader): PrivateReader, PathId(id): PathId<Webhook>) -> Answer {
    View::answer(&reader, &reader.get::<Webhook>(id).await?).await
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({"eventTypes": ["employee.*", "asset.AssetAssigned"]}))]
struct WebhookChanges {
    /// What has failed is tried at once at the new URL. The URL as it is shown, with `***`, changes nothing.
    #[garde(skip)]
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    url: Option<String>,
    /// What they no longer take leaves the backlog.
    #[garde(length(min = 1, max = 100))]
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false, min_items = 1, max_items = 100)]
    event_types: Option<Vec<Pattern>>,
    #[garde(dive)]
    #[serde(default, deserialize_with = "present")]
    description: Option<Option<Note>>,
}

/// Change an endpoint
#[utoipa::path(patch, path = "/api/webhooks/{id}", request_body = WebhookChanges, responses((status = 200, body = View)))]
async fn update(
    PathId(id): PathId<Webhook>,
    Extension(courier): Extension<Arc<Courier>>,
    Command(
        unit,
        WebhookChanges {
            url,
            event_types,
            description,
        },
    ): Command<WebhookChanges>,
) -> Answer {
    let mut webhook = unit.lock::<Webhook>(id).await?;
    let before = webhook.clone();
    let key = unit.key()?;
    let is_the_masked_one = |url: &String| *url == before.url && url.contains(MASK);
    let url = url
        .filter(|url| !is_the_masked_one(url))
        .map(|url| checked(&courier, &url))
        .transpose()?;
    webhook.apply(|webhook| {
        webhook.update(
            WebhookPatch {
                url,
                event_types,
                description,
            },
            &key,
        )
    })?;
    let has_a_new_url = webhook.encrypted_url != before.encrypted_url;
    if has_a_new_url {
        // The history tells of it even if only a masked part has changed.
        let shown = webhook.url.clone();
        webhook.add_detail("url", before.url.into(), shown.into());
    }
    save(&unit, &mut webhook).await?;
    if webhook.event_types != before.event_types {
        Deliveries::of(&unit, &webhook).drop_unwanted().await?;
    }
    if has_a_new_url {
        Deliveries::of(&unit, &webhook).hurry().await?;
    }
    let answer = View::answer(&unit, &webhook).await?;
    unit.answer(answer).await
}

/// Delete an endpoint, with its secrets, its backlog and its attempts
#[utoipa::path(delete, path = "/api/webhooks/{id}", responses((status = 204)))]
async fn delete(
    PathId(id): PathId<Webhook>,
    Command(unit, _): Command,
) -> Result<StatusCode, Problem> {
    let mut webhook = unit.lock::<Webhook>(id).await?;
    // The history stays, and tells who did it.
    webhook.restate(Change::Deleted, None)?;
    save(&unit, &mut webhook).await?;
    Deliveries::of(&unit, &webhook).close().await?;
    unit.forget_answered_secrets(&*webhook).await?;
    unit.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List an endpoint's last 10,000 attempts, newest first
#[utoipa::path(get, path = "/api/webhooks/{id}/attempts", params(attempts::Filter), responses((status = 200, body = Page<Attempt>)), extensions(("x-private" = json!(true))))]
async fn tries(
    PrivateReader(reader): PrivateReader,
    PathId(id): PathId<Webhook>,
    listing: Listing<attempts::Filter>,
) -> Result<Page<Attempt>, Problem> {
    reader.get::<Webhook>(id).await?;
    let before = listing.after()?.unwrap_or(i64::MAX);
    let filter = &listing.filter;
    let found = attempts::before(&reader, id, filter, before, listing.limit as i64 + 1).await?;
    let total = listing.total(attempts::count(&reader, id, filter)).await?;
    Ok(Page {
        total,
        ..listing.page(found, |attempt| attempt.number)
    })
}

/// Show who changed an endpoint, and when
#[utoipa::path(get, path = "/api/webhooks/{id}/history", responses((status = 200, body = Page<HistoryEntry>)), extensions(("x-private" = json!(true))))]
async fn history(
    PrivateReader(reader): PrivateReader,
    PathId(id): PathId<Webhook>,
    listing: Listing<Empty>,
) -> Result<Page<HistoryEntry>, Problem> {
    let page = reader.history_of(id.uuid(), &listing).await?;
    if page.items.is_empty() {
        reader.get::<Webhook>(id).await?;
    }
    Ok(page)
}
