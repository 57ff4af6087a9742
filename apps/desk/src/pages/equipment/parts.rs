//! The pieces that several pages about equipment show.

use api_types::{
    assets::{Asset, AssetRequest, AssetStatus},
    employees::{Employee, EmployeeStatus},
};
use chrono::NaiveDate;
use maud::{Markup, html};
use uuid::Uuid;

use crate::{
    context::RequestContext,
    input::RequestInput,
    lookup::Lookup,
    permission::Permission,
    view::parts::{badge, heading, tabs},
    words,
};

const TABS: [(&str, &str); 3] = [
    ("/equipment", "Stock"),
    ("/equipment/requests", "Requests"),
    ("/equipment/owed", "Owed by leavers"),
];

/// The heading and the tabs of the section's lists.
pub fn section_header(
    context: &RequestContext,
    input: &RequestInput,
    page_actions: Markup,
) -> Markup {
    let actions = html! {
        (page_actions)
        @if context.may(Permission::ChangeEquipment) {
            a.button href="/equipment/check-in" { "Check in" }
            a.button.primary href="/equipment/check-out" { "Check out" }
        }
    };

    html! {
        (heading("Equipment", "", actions))
        (tabs(input, &TABS))
    }
}

pub fn due_date(context: &RequestContext, asset: &Asset) -> Markup {
    html! {
        @if let Some(day) = asset.due_on {
            "due " (words::day(day))
            @if day < context.today() {
                " " (badge("Overdue"))
            }
        }
    }
}

pub fn hand_over_link(context: &RequestContext, request: &AssetRequest) -> Markup {
    html! {
        @if context.may(Permission::ChangeEquipment) {
            a.button.small href={ "/equipment/check-out?request=" (request.id) } { "Hand over" }
        }
    }
}

/// What one leaver owes, each asset with a button to take it back.
pub fn owed_assets(context: &RequestContext, assets: &[Asset]) -> Markup {
    html! {
        ul.owed {
            @for asset in assets {
                li {
                    a href={ "/equipment/" (asset.id) } { (asset.category) " " (asset.tag) }
                    " "
                    @if asset.status == AssetStatus::Lost {
                        (badge(asset.status))
                    } @else if context.may(Permission::ChangeEquipment) {
                        a.button.small href={ "/equipment/" (asset.id) "/return" } { "Check in" }
                    }
                }
            }
        }
    }
}

/// The day on which an employee starts, if they have not started yet.
pub fn upcoming_start(people: &Lookup<Employee>, id: Uuid) -> Option<NaiveDate> {
    let employee = people.get(id)?;
    if employee.status == EmployeeStatus::Onboarding {
        employee.start_date
    } else {
        None
    }
}
