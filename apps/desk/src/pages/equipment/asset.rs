//! An asset's page: what it is, who has held it, and what was changed.

use client::records::{Asset, Custody, Employee, HistoryEntry};
use maud::{Markup, html};
use serde_json::json;
use uuid::Uuid;

use super::{due, steps::offered};
use crate::{
    lookup::Names,
    outcome::{At, Outcome, screen},
    rights::Right,
    view::{
        parts::{back, badge, card, date, empty, fact, heading, joined, or_missing, table},
        timeline::{Area, Moment, people_in, timeline},
        words,
    },
    visit::Visit,
};

fn custody(
    visit: &Visit,
    asset: &Asset,
    custodies: &[Custody],
    people: &Names<Employee>,
) -> Markup {
    if custodies.is_empty() {
        return empty("Nobody has held it yet.");
    }
    let may_correct = visit.may(Right::ChangeEquipment) && !asset.voided;
    let is_last_return = |custody: &Custody| {
        let is_last = custodies
            .last()
            .is_some_and(|last| last.version == custody.version);
        is_last && asset.status == "Available" && custody.outcome.as_deref() == Some("Returned")
    };
    table(
        if may_correct {
            &["Holder", "From", "Until", ""]
        } else {
            &["Holder", "From", "Until"]
        },
        html! {
            @for custody in custodies.iter().rev() { tr {
                td { (people.link(custody.employee_id)) }
                td { (date(Some(custody.assigned_on))) }
                td {
                    @if custody.ended_on.is_some() { (date(custody.ended_on)) } @else { "Now" }
                    small { (joined([&custody.outcome, &custody.note])) }
                }
                @if may_correct {
                    td { .actions {
                        a.button.small href={ "/equipment/" (asset.id) "/custody/" (custody.version) } { "Correct" }
                        @if is_last_return(custody) {
                            a.button.small href={ "/equipment/" (asset.id) "/undo-return" } { "Undo the check-in" }
                        }
                    } }
                }
            } }
        },
    )
}

pub async fn page(visit: Visit, At(id): At<Uuid>) -> Outcome {
    visit.require(Right::Read)?;
    let [path, history, changes] =
        ["", "/history", "/changes"].map(|end| format!("assets/{id}{end}"));
    let (asset, custodies, changes) = tokio::join!(
        visit.assets().get::<Asset>(&path),
        visit.assets().all::<Custody>(&history, json!({})),
        visit.assets().all::<HistoryEntry>(&changes, json!({})),
    );
    let asset = asset?;
    let named = custodies
        .iter()
        .flatten()
        .map(|custody| custody.employee_id)
        .chain(asset.holder_id)
        .chain(asset.lost_by_id);
    let named = named
        .chain(changes.iter().flat_map(|changes| people_in(changes)))
        .collect();
    let people = visit.people(named).await;

    let facts = html! {
        dl.facts {
            (fact("Holder", asset.holder_id.map(|id| html! { (people.link(id)) " " (due(&visit, &asset)) })))
            (fact("Lost by", asset.lost_by_id.map(|id| people.link(id))))
            (fact("Tag", Some(&asset.tag)))
            (fact("Category", Some(&asset.category)))
            (fact("Serial number", asset.serial.as_ref()))
            (fact("Location", asset.location.as_ref()))
            (fact("Bought", asset.purchase_date.map(words::day)))
            @for (name, value) in &asset.custom_fields { (fact(name, Some(value))) }
        }
    };
    let story = |changes: &Vec<HistoryEntry>| {
        timeline(
            &visit,
            changes
                .iter()
                .map(|entry| Moment::of(entry, Area::Equipment, Some(&people)))
                .collect(),
        )
    };
    Ok(screen(
        format!("{} {}", asset.tag, asset.name),
        html! {
            (back("/equipment", "Equipment"))
            (heading(&asset.name, html! { (asset.tag) " " (badge(if asset.voided { "Voided" } else { &asset.status })) }, html! {}))
            @if visit.may(Right::ChangeEquipment) {
                .actions.toolbar {
                    @for (step, name) in offered(&asset) { a.button href={ "/equipment/" (id) "/" (step) } { (name) } }
                }
            }
            .columns {
                div {
                    (card("Details", "", facts))
                    (card("Custody", "", or_missing(&custodies, |custodies| custody(&visit, &asset, custodies, &people))))
                }
                (card("History", "", or_missing(&changes, story)))
            }
        },
    ))
}
