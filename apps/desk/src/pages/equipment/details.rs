//! Adding an asset, and editing its details.

use std::collections::BTreeMap;

use axum::http::Method;
use client::records::Asset;
use serde_json::Value;
use uuid::Uuid;

use super::duplicates;
use crate::{
    entry::Entry,
    form::{Field, Form, Kind, field, id_in, text},
    outcome::{At, Outcome, done},
    rights::Right,
    visit::Visit,
};

fn fields(stored: Option<&Asset>) -> [Field; 6] {
    [
        text("tag", "Tag")
            .required()
            .maybe(stored.map(|asset| &asset.tag))
            .focused(stored.is_none()),
        text("name", "Name or model")
            .required()
            .maybe(stored.map(|asset| &asset.name)),
        text("category", "Category")
            .required()
            .maybe(stored.map(|asset| &asset.category))
            .hint("Such as Laptop. It meets requests for the same."),
        text("serial", "Serial number").maybe(stored.and_then(|asset| asset.serial.as_ref())),
        text("location", "Location").maybe(stored.and_then(|asset| asset.location.as_ref())),
        field("purchaseDate", "Bought on", Kind::Date)
            .maybe(stored.and_then(|asset| asset.purchase_date)),
    ]
}

pub async fn create(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::ChangeEquipment)?;
    let form = Form::new(
        &visit,
        &entry,
        "Add an asset",
        "Add the asset",
        "/equipment",
    )
    .with(fields(None))
    .custom_fields(&BTreeMap::new());
    let body = form.read().await?;
    duplicates::ask(&visit, &form, &body["serial"], &[body["category"].clone()]).await?;
    let asset: Value = form
        .send(visit.assets(), Method::POST, "assets", &body)
        .await?;
    Ok(form.created(
        &asset,
        &format!("/equipment/{}", id_in(&asset)),
        "The asset was added.".to_owned(),
    ))
}

pub async fn edit(visit: Visit, entry: Entry, At(id): At<Uuid>) -> Outcome {
    visit.require(Right::ChangeEquipment)?;
    let path = format!("assets/{id}");
    let page = format!("/equipment/{id}");
    let asset: Asset = visit.assets().get(&path).await?;
    let due = field("dueOn", "Due back on", Kind::Date)
        .maybe(asset.due_on)
        .hint("It is never due later than its holder’s last day.");
    let form = Form::new(&visit, &entry, format!("Edit {}", asset.tag), "Save", &page)
        .with(fields(Some(&asset)))
        .with((asset.status == "Assigned" || entry.sent("dueOn").is_some()).then_some(due))
        .custom_fields(&asset.custom_fields)
        .editing(asset.version);
    form.submit(visit.assets(), &path).await?;
    Ok(done(&page, "Saved."))
}
