//! The queue of requests, and the starter kit that feeds it.

use api_types::{
    assets::{AssetRequest, AssetRequestStatus, NewStarterKit, StarterKit},
    employees::Employee,
};
use axum::http::Method;
use maud::{Markup, html};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    duplicates,
    parts::{hand_over_link, section_header, upcoming_start},
};
use crate::{
    api::ApiResult,
    context::RequestContext,
    form::{FieldKind, Form, field, people::reference_by_id, text},
    input::{PathParams, RequestInput},
    lookup::Lookup,
    permission::Permission,
    response::{PageResult, redirect_with_success, render},
    view::parts::{badge, date, filter_select, items, joined, listing},
    words::from_today,
};

const QUEUE: &str = "/equipment/requests";

/// The asset service refuses a larger kit.
const MAX_KIT_CATEGORIES: usize = 50;

fn request_row(
    context: &RequestContext,
    request: &AssetRequest,
    people: &Lookup<Employee>,
) -> Markup {
    let starts = match upcoming_start(people, request.employee_id) {
        Some(day) => format!("Starts {}", from_today(day, context.today())),
        None => String::new(),
    };
    let may_change = context.may(Permission::ChangeEquipment);
    html! {
        td { (people.person(request.employee_id, starts)) }
        td {
            (request.category)
            small { (joined([&request.note, &request.reason])) }
        }
        td.extra { (date(Some(context.local_date(request.created_at_utc)))) }
        td {
            .actions {
                @if request.status == AssetRequestStatus::Pending && may_change {
                    (hand_over_link(context, request))
                    a.button.small href={ (QUEUE) "/" (request.id) "/reject" } { "Turn down" }
                } @else {
                    (badge(request.status))
                    @if may_change {
                        a.button.small href={ (QUEUE) "/" (request.id) "/reopen" } { "Reopen" }
                    }
                }
                @if let Some(asset_id) = request.asset_id {
                    a href={ "/equipment/" (asset_id) } { "The asset" }
                }
            }
        }
    }
}

pub async fn queue(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::Read)?;

    let query = json!({
        "status": input.param_or("status", AssetRequestStatus::Pending.as_str()),
        "cursor": input.param("cursor"),
    });
    let page = context
        .assets()
        .list::<AssetRequest>("asset-requests", query)
        .await;
    let person_ids = items(&page).iter().map(|request| request.employee_id);
    let people = context.people(person_ids.collect()).await;

    let rows = listing(
        &input,
        &page,
        "There is no such request.",
        &["For", "What", "~Asked on", ""],
        |request| request_row(&context, request, &people),
    );

    let actions = html! {
        @if context.may(Permission::ChangeEquipment) {
            a.button href="/equipment/kit" { "Starter kit" }
            a.button href={ (QUEUE) "/new" } { "Add a request" }
        }
    };

    let statuses = [
        AssetRequestStatus::Pending,
        AssetRequestStatus::Fulfilled,
        AssetRequestStatus::Rejected,
    ]
    .map(|status| (status.as_str(), ""));

    let body = html! {
        (section_header(&context, &input, actions))
        .card {
            form.filters action=(QUEUE) {
                (filter_select(&input, "status", "Status", &statuses))
                button { "Show" }
            }
            (rows)
        }
    };

    Ok(render("Requests", body))
}

pub async fn create(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::ChangeEquipment)?;

    let recipient = reference_by_id(&context, input.id_param("person")).await?;
    let title = "Request equipment";
    let form = Form::new(&context, &input, title, "Add the request", QUEUE).with([
        field("employeeId", "For", FieldKind::Person)
            .required()
            .value(recipient),
        text("category", "Category")
            .required()
            .hint("Such as Laptop or Phone"),
        field("note", "Note", FieldKind::Note),
    ]);

    let body = form.read().await?;
    duplicates::confirm(&context, &form, None, &[body["category"].clone()]).await?;

    form.post::<Value>(context.assets(), "asset-requests", &body)
        .await?;
    Ok(redirect_with_success(QUEUE, "The request is in the queue."))
}

/// A form about one request.
async fn request_form(
    context: &RequestContext,
    input: &RequestInput,
    id: Uuid,
    title: &str,
    button: &str,
) -> ApiResult<Form> {
    context.require(Permission::ChangeEquipment)?;

    let path = format!("asset-requests/{id}");
    let request: AssetRequest = context.assets().get(&path).await?;
    let recipient = context.person_link(request.employee_id).await;
    let intro = html! { (request.category) " for " (recipient) "." };
    Ok(Form::new(context, input, title, button, QUEUE).intro(intro))
}

pub async fn reject(
    context: RequestContext,
    input: RequestInput,
    PathParams(id): PathParams<Uuid>,
) -> PageResult {
    let form = request_form(&context, &input, id, "Turn a request down", "Turn it down").await?;
    form.with([field("reason", "Reason", FieldKind::Note)])
        .submit(context.assets(), &format!("asset-requests/{id}/reject"))
        .await?;
    Ok(redirect_with_success(QUEUE, "The request is turned down."))
}

pub async fn reopen(
    context: RequestContext,
    input: RequestInput,
    PathParams(id): PathParams<Uuid>,
) -> PageResult {
    let form = request_form(&context, &input, id, "Reopen a request", "Reopen it").await?;
    form.submit(context.assets(), &format!("asset-requests/{id}/reopen"))
        .await?;
    Ok(redirect_with_success(
        QUEUE,
        "The request is in the queue again.",
    ))
}

pub async fn starter_kit(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::ChangeEquipment)?;

    let kit: StarterKit = context.assets().get("starter-kit").await?;
    let categories_field = field("categories", "Categories", FieldKind::List)
        .value(kit.categories.join(", "))
        .hint("With commas between. Leave it blank for no kit.");
    let form = Form::new(&context, &input, "The starter kit", "Save", QUEUE)
        .intro(
            "One of each is requested for everyone who is hired, rehired or added with a future \
             start.",
        )
        .with([categories_field])
        .editing(kit.version);

    let body = form.read().await?;

    // The field is absent if the user has not changed it, and null if they have cleared it.
    if let Some(value) = body.get("categories") {
        let categories = value.as_array().map_or(&[][..], Vec::as_slice);
        let added: Vec<Value> = categories
            .iter()
            .filter(|category| kit.categories.iter().all(|known| *category != known))
            .take(MAX_KIT_CATEGORIES)
            .cloned()
            .collect();
        duplicates::confirm(&context, &form, None, &added).await?;

        let names = categories.iter().filter_map(Value::as_str);
        let new_kit = NewStarterKit {
            categories: names.map(|name| name.to_owned().into()).collect(),
        };
        form.send::<Value>(context.assets(), Method::PUT, "starter-kit", &new_kit)
            .await?;
    }

    Ok(redirect_with_success(QUEUE, "The starter kit is saved."))
}
