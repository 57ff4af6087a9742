//! Checking out and in by a tag or a serial number. A barcode scanner types the tag and presses
//! Enter, and the form is then ready for the next one.

use api_types::assets::{Asset, AssetRequest, AssetRequestStatus, AssetStatus};
use maud::html;
use serde_json::{Value, json};

use super::actions::{check_in_fields, mistake_note};
use crate::{
    api::ApiResult,
    context::RequestContext,
    form::{
        Field, FieldKind, FieldOption, Form, field, id_in, people::reference_by_id, take_field,
        text,
    },
    input::RequestInput,
    permission::Permission,
    response::{EarlyResponse, PageResult, redirect_with_success},
    view::parts::items,
    words::{self, label},
};

/// How many of the assets in stock the tag field suggests.
const SUGGESTED_ASSETS: usize = 20;

const TAGS_IN_HINT: usize = 3;
const TAGS_IN_ERROR: usize = 5;

#[derive(Clone, Copy)]
enum Movement {
    CheckOut,
    CheckIn,
}

impl Movement {
    fn api_action(self) -> &'static str {
        match self {
            Self::CheckOut => "assign",
            Self::CheckIn => "return",
        }
    }

    fn required_status(self) -> AssetStatus {
        match self {
            Self::CheckOut => AssetStatus::Available,
            Self::CheckIn => AssetStatus::Assigned,
        }
    }
}

fn first_tags(assets: &[Asset], limit: usize) -> String {
    let tags: Vec<&str> = assets
        .iter()
        .take(limit)
        .map(|asset| asset.tag.as_str())
        .collect();
    tags.join(", ")
}

async fn find_assets(
    context: &RequestContext,
    form: &Form,
    query: Value,
) -> Result<Vec<Asset>, EarlyResponse> {
    match context.assets().list("assets", query).await {
        Ok(page) => Ok(page.items),
        Err(error) => Err(form.call_error(error)),
    }
}

/// Takes the field `tag` out of the body, and finds the asset with that tag or serial number.
async fn take_scanned_asset(
    context: &RequestContext,
    form: &Form,
    body: &mut Value,
) -> Result<Asset, EarlyResponse> {
    let scanned = take_field(body, "tag");

    // A tag is unique, except among assets that were stored before text was cleaned.
    let mut by_tag = find_assets(context, form, json!({ "tag": scanned })).await?;
    if by_tag.len() > 1 {
        by_tag.retain(|asset| asset.status != AssetStatus::Retired);
    }

    if by_tag.len() > 1 {
        let message = "several assets have this tag; give the serial number, or void or change \
            one of them";
        return Err(form.field_error("tag", message));
    }

    if let Some(asset) = by_tag.pop() {
        return Ok(asset);
    }

    let mut by_serial = find_assets(context, form, json!({ "serial": scanned })).await?;
    if by_serial.len() > 1 {
        let tags = first_tags(&by_serial, TAGS_IN_ERROR);
        let message =
            format!("several assets have this serial number; give one of their tags: {tags}");
        return Err(form.field_error("tag", &message));
    }

    by_serial
        .pop()
        .ok_or_else(|| form.field_error("tag", "no asset has this tag or serial number"))
}

/// Makes the call, and returns the changed asset. If the asset has the wrong status, the error
/// stands beside the tag.
async fn move_asset(
    context: &RequestContext,
    input: &RequestInput,
    form: &Form,
    asset: &Asset,
    movement: Movement,
    body: &Value,
) -> Result<Asset, EarlyResponse> {
    let path = format!("assets/{}/{}", asset.id, movement.api_action());
    let key = input.idempotency_key().to_string();
    let error = match context.assets().post(&path, &key, body).await {
        Ok(changed) => return Ok(changed),
        Err(error) => error,
    };
    if !error.has_code("illegal_transition") || asset.status == movement.required_status() {
        return Err(form.call_error(error));
    }

    let state = match asset.holder_id {
        Some(holder_id) => {
            let holder = context.person_name(holder_id).await;
            format!("with {holder}; check it in first, or transfer it on its page")
        }
        None if asset.status == AssetStatus::Available => "in stock already".to_owned(),
        None => label(asset.status.as_str()).to_lowercase(),
    };

    let message = format!("this asset, {}, is {state}", asset.name);
    Err(form.field_error("tag", &message))
}

fn tag_field(in_stock: &[Asset]) -> Field {
    let hint = if in_stock.is_empty() {
        "Scan or type it, or the serial number. None is in stock.".into()
    } else {
        let tags = first_tags(in_stock, TAGS_IN_HINT);
        format!("Scan or type it, or the serial number. In stock: {tags}")
    };

    let suggestions = in_stock
        .iter()
        .map(|asset| FieldOption::new(&asset.tag, &asset.name));
    text("tag", "Tag")
        .required()
        .hint(hint)
        .suggest(suggestions)
}

/// The form is either for a request, or for a person whom the query or the user names.
async fn check_out_form(
    context: &RequestContext,
    input: &RequestInput,
    request: Option<&AssetRequest>,
) -> ApiResult<Form> {
    let person_id = match request {
        Some(_) => None,
        None => input.id_param("person"),
    };
    let query = json!({
        "status": AssetStatus::Available,
        "category": request.map(|request| &request.category),
        "limit": SUGGESTED_ASSETS,
    });

    let (person, in_stock) = tokio::join!(
        reference_by_id(context, person_id),
        context.assets().list::<Asset>("assets", query)
    );

    let tag = tag_field(items(&in_stock));
    let due_on = field("dueOn", "Due back on", FieldKind::Date);
    if let Some(request) = request {
        let recipient = context.person_link(request.employee_id).await;
        let intro = html! {
            (request.category) " for " (recipient) "."
            @if request.status != AssetRequestStatus::Pending {
                " This request has been " (request.status.as_str().to_lowercase()) " already."
            }
        };
        let form = Form::new(
            context,
            input,
            "Hand over",
            "Check out",
            "/equipment/requests",
        );
        return Ok(form.intro(intro).with([tag.focused(), due_on]));
    }

    let recipient = field("employeeId", "To", FieldKind::Person)
        .required()
        .value(person?);
    let fields = match person_id {
        Some(_) => [recipient, tag.focused(), due_on],
        None => [recipient.focused(), tag, due_on],
    };
    Ok(Form::new(context, input, "Check out", "Check out", "/equipment").with(fields))
}

pub async fn check_out(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::ChangeEquipment)?;

    let mut request: Option<AssetRequest> = None;
    if let Some(id) = input.id_param("request") {
        let path = format!("asset-requests/{id}");
        request = Some(context.assets().get(&path).await?);
    }

    let form = check_out_form(&context, &input, request.as_ref()).await?;
    let mut body = form.read().await?;
    let asset = take_scanned_asset(&context, &form, &mut body).await?;

    if let Some(request) = &request {
        if text_rules::key(&asset.category) != text_rules::key(&request.category) {
            let message = format!(
                "this asset is of the category {}, and the request is for {}",
                asset.category, request.category
            );
            return Err(form.field_error("tag", &message));
        }
        body["employeeId"] = json!(request.employee_id);
        body["requestId"] = json!(request.id);
    }

    let asset = move_asset(&context, &input, &form, &asset, Movement::CheckOut, &body).await?;

    let holder_id = id_in(&body, "employeeId").unwrap_or_default();
    let holder = context.person_name(holder_id).await;
    let due = match asset.due_on {
        Some(day) => format!(", and due back on {}", words::day(day)),
        None => String::new(),
    };
    let flash = format!(
        "{} ({}) is checked out to {holder}{due}.",
        asset.name, asset.tag
    );
    let next_page = match request {
        Some(_) => "/equipment/requests".to_owned(),
        None => format!("/equipment/check-out?person={holder_id}"),
    };
    Ok(redirect_with_success(&next_page, flash))
}

pub async fn check_in(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::ChangeEquipment)?;

    let tag = text("tag", "Tag")
        .required()
        .focused()
        .hint("Scan or type it, or the serial number.");
    let form = Form::new(&context, &input, "Check in", "Check in", "/equipment")
        .with([tag])
        .with(check_in_fields());
    let mut body = form.read().await?;
    let asset = take_scanned_asset(&context, &form, &mut body).await?;
    move_asset(&context, &input, &form, &asset, Movement::CheckIn, &body).await?;

    let from = match asset.holder_id {
        Some(id) => format!(" from {}", context.person_name(id).await),
        None => String::new(),
    };
    let note = mistake_note(&body);
    let flash = format!("{} ({}) is checked in{from}.{note}", asset.name, asset.tag);
    Ok(redirect_with_success("/equipment/check-in", flash))
}
