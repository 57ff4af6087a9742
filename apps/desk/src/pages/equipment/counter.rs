//! Checking out and in by a tag or a serial number. A scanner types the tag and presses Enter, and
//! the form is ready for the next.

use client::records::{Asset, AssetRequest};
use maud::html;
use serde_json::{Value, json};
use text_rules::key;

use super::steps::{check_in_fields, if_a_mistake};
use crate::{
    entry::Entry,
    form::{Form, Kind, field, people::written_by_id, text},
    outcome::{Outcome, Stop, done},
    rights::Right,
    view::{
        parts::items,
        words::{self, label},
    },
    visit::Visit,
};

/// A tag comes first, since it is unique, except among assets that were stored before text was
/// cleaned.
async fn tagged(visit: &Visit, form: &Form, body: &mut Value) -> Result<Asset, Stop> {
    let typed = body.as_object_mut().and_then(|body| body.remove("tag"));
    for filter in ["tag", "serial"] {
        let found = visit
            .assets()
            .list::<Asset>("assets", json!({ filter: typed }))
            .await;
        let mut assets = found.map_err(|trouble| form.refused(trouble))?.items;
        if filter == "tag" && assets.len() > 1 {
            assets.retain(|asset| asset.status != "Retired");
            if assets.len() > 1 {
                let message = "several assets have this tag; give the serial number, or void or change one of them";
                return Err(form.refuse("tag", message));
            }
        }
        if assets.len() > 1 {
            let tags =
                Vec::from_iter(assets.iter().take(5).map(|asset| asset.tag.as_str())).join(", ");
            return Err(form.refuse(
                "tag",
                &format!("several assets have this serial number; give one of their tags: {tags}"),
            ));
        }
        if let Some(asset) = assets.pop() {
            return Ok(asset);
        }
    }
    Err(form.refuse("tag", "no asset has this tag or serial number"))
}

/// A refusal stands beside the tag if the asset does not have the status that the step `needs`.
async fn act(
    visit: &Visit,
    entry: &Entry,
    form: &Form,
    asset: &Asset,
    [step, needs]: [&str; 2],
    body: &Value,
) -> Result<Asset, Stop> {
    let trouble = match visit
        .assets()
        .post(
            &format!("assets/{}/{step}", asset.id),
            &entry.once().to_string(),
            body,
        )
        .await
    {
        Ok(changed) => return Ok(changed),
        Err(trouble) => trouble,
    };
    if !trouble.is("illegal_transition") || asset.status == needs {
        return Err(form.refused(trouble));
    }
    let state = match asset.holder_id {
        Some(holder) => format!(
            "with {}; check it in first, or transfer it on its page",
            visit.people(vec![holder]).await.name(holder)
        ),
        None if asset.status == "Available" => "in stock already".to_owned(),
        None => label(&asset.status).to_lowercase(),
    };
    Err(form.refuse("tag", &format!("this asset, {}, is {state}", asset.name)))
}

pub async fn check_out(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::ChangeEquipment)?;
    let request: Option<AssetRequest> = match entry.asked_id("request") {
        Some(id) => Some(visit.assets().get(&format!("asset-requests/{id}")).await?),
        None => None,
    };
    let in_stock = json!({ "status": "Available", "category": request.as_ref().map(|request| &request.category), "limit": 20 });
    let recipient = request
        .as_ref()
        .map(|request| request.employee_id)
        .or(entry.asked_id("person"));
    let (person, in_stock) = tokio::join!(
        written_by_id(&visit, recipient.filter(|_| request.is_none())),
        visit.assets().list::<Asset>("assets", in_stock)
    );
    let some: Vec<&str> = items(&in_stock)
        .iter()
        .take(3)
        .map(|asset| asset.tag.as_str())
        .collect();
    let hint = if some.is_empty() {
        "Scan or type it, or the serial number. None is in stock.".into()
    } else {
        format!(
            "Scan or type it, or the serial number. In stock: {}",
            some.join(", ")
        )
    };
    let tag = text("tag", "Tag")
        .required()
        .hint(hint)
        .focused(recipient.is_some());
    let tag = tag.suggest(
        items(&in_stock)
            .iter()
            .map(|asset| (asset.tag.clone(), asset.name.clone()))
            .collect(),
    );

    let form = match &request {
        Some(request) => {
            let whose = visit
                .people(vec![request.employee_id])
                .await
                .link(request.employee_id);
            Form::new(
                &visit,
                &entry,
                "Hand over",
                "Check out",
                "/equipment/requests",
            )
            .intro(html! {
                (request.category) " for " (whose) "."
                @if request.status != "Pending" {
                    " This request has been " (request.status.to_lowercase()) " already."
                }
            })
        }
        None => Form::new(&visit, &entry, "Check out", "Check out", "/equipment").with([field(
            "employeeId",
            "To",
            Kind::Person,
        )
        .required()
        .value(person?)
        .focused(recipient.is_none())]),
    };
    let form = form.with([tag, field("dueOn", "Due back on", Kind::Date)]);
    let mut body = form.read().await?;
    let asset = tagged(&visit, &form, &mut body).await?;
    if let Some(request) = &request {
        if key(&asset.category) != key(&request.category) {
            let message = format!(
                "this asset is of the category {}, and the request is for {}",
                asset.category, request.category
            );
            return Err(form.refuse("tag", &message));
        }
        (body["employeeId"], body["requestId"]) = (json!(request.employee_id), json!(request.id));
    }
    let holder = body["employeeId"]
        .as_str()
        .and_then(|id| id.parse().ok())
        .unwrap_or_default();
    let asset = act(
        &visit,
        &entry,
        &form,
        &asset,
        ["assign", "Available"],
        &body,
    )
    .await?;
    let due = asset
        .due_on
        .map(|day| format!(", and due back on {}", words::day(day)))
        .unwrap_or_default();
    let news = format!(
        "{} ({}) is checked out to {}{due}.",
        asset.name,
        asset.tag,
        visit.people(vec![holder]).await.name(holder)
    );
    Ok(done(
        &if request.is_some() {
            "/equipment/requests".into()
        } else {
            format!("/equipment/check-out?person={holder}")
        },
        news,
    ))
}

pub async fn check_in(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::ChangeEquipment)?;
    let form = Form::new(&visit, &entry, "Check in", "Check in", "/equipment")
        .with([text("tag", "Tag")
            .required()
            .focused(true)
            .hint("Scan or type it, or the serial number.")])
        .with(check_in_fields());
    let mut body = form.read().await?;
    let asset = tagged(&visit, &form, &mut body).await?;
    act(&visit, &entry, &form, &asset, ["return", "Assigned"], &body).await?;
    let people = visit.people(asset.holder_id.into_iter().collect()).await;
    let from = asset
        .holder_id
        .map(|holder| format!(" from {}", people.name(holder)))
        .unwrap_or_default();
    let news = format!(
        "{} ({}) is checked in{from}.{}",
        asset.name,
        asset.tag,
        if_a_mistake(&body)
    );
    Ok(done("/equipment/check-in", news))
}
