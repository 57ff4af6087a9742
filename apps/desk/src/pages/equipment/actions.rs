//! What can be done to one asset.

use api_types::{
    assets::{Asset, AssetStatus, Custody, CustodyCorrection},
    employees::Employee,
};
use maud::{Markup, html};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    context::RequestContext,
    error::PageError,
    form::{ActionForm, Field, FieldKind, Form, day_in, field, required_choice},
    input::{PathParams, RequestInput},
    lookup::Lookup,
    permission::Permission,
    response::{PageResult, redirect_with_success},
    view::parts::Action,
};

/// The actions that the asset's status allows.
pub fn available_actions(asset: &Asset) -> Vec<Action> {
    use AssetStatus::{Assigned, Available, Damaged, Lost, Retired, Unavailable};

    if asset.voided {
        return Vec::new();
    }

    let status = asset.status;
    let mut actions = Vec::new();
    if status == Available {
        actions.push(Action::new("assign", "Check out"));
        actions.push(Action::new("withhold", "Send to repair"));
    }

    if status == Assigned {
        actions.push(Action::new("return", "Check in"));
        actions.push(Action::new("transfer", "Transfer"));
    }

    if matches!(status, Lost | Damaged | Unavailable | Retired) {
        actions.push(Action::new("restore", "Put back in stock"));
    }

    if matches!(status, Available | Assigned | Unavailable) {
        actions.push(Action::new("report", "Report loss or damage"));
    }

    if status != Retired {
        actions.push(Action::new("retire", "Retire"));
    }

    if status != Assigned {
        actions.push(Action::new("void", "Void the record"));
    }

    actions.push(Action::new("edit", "Edit"));
    actions
}

fn check_out_fields() -> [Field; 3] {
    [
        field("employeeId", "To", FieldKind::Person)
            .required()
            .focused(),
        field("dueOn", "Due back on", FieldKind::Date),
        field("assignedOn", "Handed over on", FieldKind::Date)
            .hint("Only if that was before today."),
    ]
}

pub fn check_in_fields() -> [Field; 2] {
    let mistake_label = "The check-out was a mistake: they never had it";
    [
        field("returnedOn", "Came back on", FieldKind::Date).hint("Only if that was before today."),
        field("mistake", mistake_label, FieldKind::Checkbox)
            .hint("Their request for it is then waiting again."),
    ]
}

/// What the flash message of a check-in adds if the check-out was a mistake.
pub fn mistake_note(body: &Value) -> &'static str {
    if body["mistake"] == true {
        " The check-out is taken back, and any request that it met is waiting again."
    } else {
        ""
    }
}

fn intro(asset: &Asset, action: &str, people: &Lookup<Employee>) -> Markup {
    html! {
        p {
            (asset.name)
            @if let Some(id) = asset.holder_id {
                ", held by " (people.link(id))
            }
            @if let Some(id) = asset.lost_by_id {
                ", lost by " (people.link(id)) ", who then no longer answers for it"
            }
            "."
        }
        @if action == "transfer" {
            p {
                "If it was checked out to the wrong person, "
                a href={ "/equipment/" (asset.id) "/return" } { "check it in as a mistake" }
                " instead, so that their request is waiting again."
            }
        }
        @if action == "undo-return" {
            p {
                "This is for an asset that never came back. Its last holder has it again, and is "
                "not cleared if they have left."
            }
        }
        @if action == "void" {
            p {
                "This is for a record that should never have existed, such as an asset that was "
                "entered twice. It leaves every list and report, with its custody, and its tag "
                "becomes free. "
                strong { "It cannot be undone." }
                " For an asset that the company had, use Retire."
            }
        }
    }
}

fn action_form(
    context: &RequestContext,
    input: &RequestInput,
    asset: &Asset,
    action: &str,
) -> Option<ActionForm> {
    let page_url = format!("/equipment/{}", asset.id);
    let new_form = |verb: &str| {
        let title = format!("{verb}: {}", asset.tag);
        Form::new(context, input, title, verb, &page_url)
    };
    let reason = field("reason", "Reason", FieldKind::Note);

    let action_form = match action {
        "assign" => new_form("Check out")
            .with(check_out_fields())
            .on_success("Checked out."),
        "transfer" => new_form("Transfer")
            .with(check_out_fields())
            .on_success("Transferred."),
        "undo-return" => new_form("Undo the check-in").on_success("Its last holder has it again."),
        "return" => new_form("Check in")
            .with(check_in_fields())
            .on_success("Checked in."),
        "withhold" => {
            let note = field("note", "Note", FieldKind::Note)
                .hint("Also for what is being set up, or is installed somewhere.");
            new_form("Send to repair")
                .with([note])
                .on_success("It is out of use.")
        }
        "restore" => new_form("Put back in stock").on_success("It is back in stock."),
        "report" => {
            let conditions = [("Lost", "Lost"), ("Damaged", "Damaged")];
            new_form("Report")
                .with([
                    required_choice("condition", "It is", &conditions),
                    field("note", "What happened", FieldKind::Note),
                ])
                .on_success("Reported.")
        }
        "retire" => {
            let mut form = new_form("Retire").dangerous();
            if asset.status == AssetStatus::Assigned || input.has_field("keptByHolder") {
                let label = "The holder keeps it, and owes nothing for it";
                form = form.with([field("keptByHolder", label, FieldKind::Checkbox).required()]);
            }
            form.with([reason]).on_success("Retired.")
        }
        "void" => new_form("Void the record")
            .with([reason.required()])
            .dangerous()
            .on_success("The record is voided."),
        _ => return None,
    };

    Some(action_form)
}

/// Shows and takes the form of an action, which has the same name in the desk and in the API.
pub async fn perform(
    context: RequestContext,
    input: RequestInput,
    PathParams((id, action)): PathParams<(Uuid, String)>,
) -> PageResult {
    context.require(Permission::ChangeEquipment)?;

    let asset: Asset = context.assets().get(&format!("assets/{id}")).await?;
    let responsible = asset.holder_id.or(asset.lost_by_id);
    let people = context.people(Vec::from_iter(responsible)).await;

    let ActionForm { form, flash } =
        action_form(&context, &input, &asset, &action).ok_or_else(PageError::not_found)?;
    let form = form
        .intro(intro(&asset, &action, &people))
        .on_version(asset.version);
    let body = form.read().await?;

    let path = format!("assets/{id}/{action}");
    form.post::<Value>(context.assets(), &path, &body).await?;
    Ok(redirect_with_success(
        &format!("/equipment/{id}"),
        format!("{flash}{}", mistake_note(&body)),
    ))
}

pub async fn correct_custody(
    context: RequestContext,
    input: RequestInput,
    PathParams((id, version)): PathParams<(Uuid, i64)>,
) -> PageResult {
    context.require(Permission::ChangeEquipment)?;

    let api = context.assets();
    let custodies: Vec<Custody> = api.all(&format!("assets/{id}/history"), json!({})).await?;
    let custody = custodies
        .iter()
        .find(|custody| custody.version == version)
        .ok_or_else(PageError::not_found)?;
    let holder = context.person_link(custody.employee_id).await;

    let mut fields = vec![
        field("assignedOn", "Handed over on", FieldKind::Date)
            .required()
            .value(custody.assigned_on),
    ];

    if let Some(day) = custody.ended_on {
        let ended_on = field("endedOn", "Ended on", FieldKind::Date);
        fields.push(ended_on.required().value(day));
    }

    let page_url = format!("/equipment/{id}");
    let title = "Correct a custody’s days";
    let form = Form::new(&context, &input, title, "Save", &page_url)
        .intro(html! { "Held by " (holder) "." })
        .with(fields);
    let body = form.read().await?;

    let correction = CustodyCorrection {
        custody_version: version,
        assigned_on: day_in(&body, "assignedOn"),
        ended_on: day_in(&body, "endedOn"),
    };

    let path = format!("assets/{id}/correct-custody");
    form.post::<Value>(api, &path, &correction).await?;
    Ok(redirect_with_success(&page_url, "Saved."))
}
