//! An asset's page: what it is, who has held it, and what was changed.

use api_types::{
    assets::{Asset, AssetStatus, Custody},
    common::HistoryEntry,
    employees::Employee,
};
use maud::{Markup, html};
use serde_json::json;
use uuid::Uuid;

use super::{actions::available_actions, parts::due_date};
use crate::{
    context::RequestContext,
    input::PathParams,
    lookup::Lookup,
    permission::Permission,
    response::{PageResult, render},
    view::{
        parts::{
            action_links, back, badge, card, date, definition, empty, heading, joined, or_missing,
            table,
        },
        timeline::{Area, history_timeline, people_in},
    },
    words,
};

fn custody_table(
    context: &RequestContext,
    asset: &Asset,
    custodies: &[Custody],
    people: &Lookup<Employee>,
) -> Markup {
    let Some(latest) = custodies.last() else {
        return empty("Nobody has held it yet.");
    };
    let may_correct = context.may(Permission::ChangeEquipment) && !asset.voided;
    let can_undo_return =
        asset.status == AssetStatus::Available && latest.outcome.as_deref() == Some("Returned");

    let mut headers = vec!["Holder", "From", "Until"];
    if may_correct {
        headers.push("");
    }

    let rows = html! {
        @for custody in custodies.iter().rev() {
            tr {
                td { (people.link(custody.employee_id)) }
                td { (date(Some(custody.assigned_on))) }
                td {
                    @if custody.ended_on.is_some() {
                        (date(custody.ended_on))
                    } @else {
                        "Now"
                    }
                    small { (joined([&custody.outcome, &custody.note])) }
                }
                @if may_correct {
                    td {
                        .actions {
                            a.button.small
                                href={ "/equipment/" (asset.id) "/custody/" (custody.version) }
                            {
                                "Correct"
                            }
                            @if can_undo_return && custody.version == latest.version {
                                a.button.small href={ "/equipment/" (asset.id) "/undo-return" } {
                                    "Undo the check-in"
                                }
                            }
                        }
                    }
                }
            }
        }
    };

    table(&headers, rows)
}

fn details(context: &RequestContext, asset: &Asset, people: &Lookup<Employee>) -> Markup {
    let holder = asset
        .holder_id
        .map(|id| html! { (people.link(id)) " " (due_date(context, asset)) });
    html! {
        dl.facts {
            (definition("Holder", holder))
            (definition("Lost by", asset.lost_by_id.map(|id| people.link(id))))
            (definition("Tag", Some(&asset.tag)))
            (definition("Category", Some(&asset.category)))
            (definition("Serial number", asset.serial.as_ref()))
            (definition("Location", asset.location.as_ref()))
            (definition("Bought", asset.purchase_date.map(words::day)))
            @for (name, value) in &asset.custom_fields {
                (definition(name, Some(value)))
            }
        }
    }
}

pub async fn page(context: RequestContext, PathParams(id): PathParams<Uuid>) -> PageResult {
    context.require(Permission::Read)?;

    let api = context.assets();
    let path = format!("assets/{id}");
    let custodies_path = format!("{path}/history");
    let changes_path = format!("{path}/changes");
    let (asset, custodies, changes) = tokio::join!(
        api.get::<Asset>(&path),
        api.all::<Custody>(&custodies_path, json!({})),
        api.all::<HistoryEntry>(&changes_path, json!({})),
    );

    let asset = asset?;

    let mut person_ids = people_in(changes.as_deref().unwrap_or_default());
    person_ids.extend(
        custodies
            .iter()
            .flatten()
            .map(|custody| custody.employee_id),
    );

    person_ids.extend(asset.holder_id);
    person_ids.extend(asset.lost_by_id);
    let people = context.people(person_ids).await;

    let status = if asset.voided {
        badge("Voided")
    } else {
        badge(asset.status)
    };

    let subtitle = html! { (asset.tag) " " (status) };
    let custody = or_missing(&custodies, |custodies| {
        custody_table(&context, &asset, custodies, &people)
    });
    let history = or_missing(&changes, |changes| {
        history_timeline(&context, changes, Area::Equipment, Some(&people))
    });

    let body = html! {
        (back("/equipment", "Equipment"))
        (heading(&asset.name, subtitle, html! {}))
        @if context.may(Permission::ChangeEquipment) {
            .actions.toolbar {
                (action_links(&format!("/equipment/{id}"), &available_actions(&asset)))
            }
        }
        .columns {
            div {
                (card("Details", "", details(&context, &asset, &people)))
                (card("Custody", "", custody))
            }
            (card("History", "", history))
        }
    };

    Ok(render(format!("{} {}", asset.tag, asset.name), body))
}
