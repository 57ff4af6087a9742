//! Adding an asset, and editing its details.

use std::collections::BTreeMap;

use api_types::assets::{Asset, AssetStatus};
use serde_json::Value;
use uuid::Uuid;

use super::duplicates;
use crate::{
    context::RequestContext,
    form::{Field, FieldKind, Form, created_id, field, text},
    input::{PathParams, RequestInput},
    permission::Permission,
    response::{PageResult, redirect_with_success},
};

fn fields(stored: Option<&Asset>) -> [Field; 6] {
    let tag = text("tag", "Tag").required();
    let tag = match stored {
        Some(asset) => tag.value(&asset.tag),
        None => tag.focused(),
    };

    [
        tag,
        text("name", "Name or model")
            .required()
            .optional_value(stored.map(|asset| &asset.name)),
        text("category", "Category")
            .required()
            .optional_value(stored.map(|asset| &asset.category))
            .hint("Such as Laptop. It meets requests for the same."),
        text("serial", "Serial number")
            .optional_value(stored.and_then(|asset| asset.serial.as_ref())),
        text("location", "Location")
            .optional_value(stored.and_then(|asset| asset.location.as_ref())),
        field("purchaseDate", "Bought on", FieldKind::Date)
            .optional_value(stored.and_then(|asset| asset.purchase_date)),
    ]
}

pub async fn create(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::ChangeEquipment)?;

    let title = "Add an asset";
    let form = Form::new(&context, &input, title, "Add the asset", "/equipment")
        .with(fields(None))
        .custom_fields(&BTreeMap::new());
    let body = form.read().await?;
    let categories = [body["category"].clone()];
    duplicates::confirm(&context, &form, body.get("serial"), &categories).await?;

    let asset: Value = form.post(context.assets(), "assets", &body).await?;
    let page_url = format!("/equipment/{}", created_id(&asset));
    Ok(form.redirect_after_create(&asset, &page_url, "The asset was added.".to_owned()))
}

pub async fn edit(
    context: RequestContext,
    input: RequestInput,
    PathParams(id): PathParams<Uuid>,
) -> PageResult {
    context.require(Permission::ChangeEquipment)?;

    let path = format!("assets/{id}");
    let page_url = format!("/equipment/{id}");
    let asset: Asset = context.assets().get(&path).await?;

    let title = format!("Edit {}", asset.tag);
    let mut form = Form::new(&context, &input, title, "Save", &page_url).with(fields(Some(&asset)));

    // A posted due date stays in the form even if the asset has come back meanwhile.
    if asset.status == AssetStatus::Assigned || input.has_field("dueOn") {
        let due_on = field("dueOn", "Due back on", FieldKind::Date)
            .optional_value(asset.due_on)
            .hint("It is never due later than its holder’s last day.");
        form = form.with([due_on]);
    }

    form.custom_fields(&asset.custom_fields)
        .editing(asset.version)
        .submit(context.assets(), &path)
        .await?;

    Ok(redirect_with_success(&page_url, "Saved."))
}
