//! The lists of assets: all of them, and those that leavers owe.

use api_types::{
    assets::{Asset, Outstanding},
    employees::Employee,
};
use maud::{Markup, html};
use serde_json::json;

use super::parts::{due_date, owed_assets, section_header};
use crate::{
    api::query_pairs,
    context::RequestContext,
    input::{RequestInput, link},
    lookup::Lookup,
    permission::Permission,
    response::{PageResult, render},
    view::parts::{badge, date, filter_select, items, joined, listing, search_form},
    words::from_today,
};

/// The query parameters that the list and its export pass on to the service.
pub const FILTERS: [&str; 4] = ["q", "status", "category", "overdue"];

const STATUSES: [(&str, &str); 7] = [
    ("", "Any"),
    ("Available", ""),
    ("Assigned", ""),
    ("Unavailable", ""),
    ("Damaged", ""),
    ("Lost", ""),
    ("Retired", ""),
];

fn asset_row(context: &RequestContext, asset: &Asset, holders: &Lookup<Employee>) -> Markup {
    html! {
        td {
            a href={ "/equipment/" (asset.id) } { (asset.tag) }
            small { (asset.name) }
        }
        td.extra { (asset.category) }
        td.extra { (joined([&asset.location])) }
        td {
            @if let Some(id) = asset.holder_id {
                (holders.link(id))
                small { (due_date(context, asset)) }
            }
        }
        td { (badge(asset.status)) }
    }
}

pub async fn page(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::Read)?;

    let filters = input.params_as_query(&FILTERS);
    let mut query = filters.clone();
    query["cursor"] = json!(input.param("cursor"));
    let page = context.assets().list::<Asset>("assets", query).await;
    let holder_ids = items(&page).iter().filter_map(|asset| asset.holder_id);
    let holders = context.people(holder_ids.collect()).await;

    let empty_text = if query_pairs(&filters).is_empty() {
        "There is no equipment yet."
    } else {
        "Nothing matches that."
    };

    let headers = ["Asset", "~Category", "~Location", "Holder", "Status"];
    let rows = listing(&input, &page, empty_text, &headers, |asset| {
        asset_row(&context, asset, &holders)
    });
    let other_filters = html! {
        (filter_select(&input, "status", "Status", &STATUSES))
        label {
            "Category"
            input name="category" value=(input.param("category")) size="12";
        }
        (filter_select(&input, "overdue", "Due", &[("", "Any time"), ("true", "Overdue")]))
    };

    let actions = html! {
        a.button href=(link("/export/assets.xlsx", &filters)) { "Export" }
        @if context.may(Permission::ChangeEquipment) {
            a.button href="/equipment/new" { "Add an asset" }
        }
    };

    let body = html! {
        (section_header(&context, &input, actions))
        .card {
            (search_form(&input, "Tag, name, serial number or holder", other_filters))
            (rows)
        }
    };

    Ok(render("Equipment", body))
}

fn leaver_row(context: &RequestContext, leaver: &Outstanding, people: &Lookup<Employee>) -> Markup {
    html! {
        td { (people.person(leaver.employee_id, &leaver.employee_number)) }
        td.extra {
            (date(leaver.last_day))
            @if let Some(day) = leaver.last_day {
                small { (from_today(day, context.today())) }
            }
        }
        td { (owed_assets(context, &leaver.assets)) }
    }
}

pub async fn owed_by_leavers(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::Read)?;

    let query = input.params_as_query(&["upcoming", "cursor"]);
    let page = context
        .assets()
        .list::<Outstanding>("reports/outstanding", query)
        .await;
    let person_ids = items(&page).iter().map(|leaver| leaver.employee_id);
    let people = context.people(person_ids.collect()).await;

    let rows = listing(
        &input,
        &page,
        "No leaver owes anything.",
        &["Leaver", "~Last day", "Owes"],
        |leaver| leaver_row(&context, leaver, &people),
    );

    let options = [
        ("", "Those who have left"),
        ("true", "Also those about to leave"),
    ];
    let body = html! {
        (section_header(&context, &input, html! {}))
        .card {
            form.filters action=(input.path) {
                (filter_select(&input, "upcoming", "Leavers", &options))
                button { "Show" }
            }
            (rows)
        }
    };

    Ok(render("Owed by leavers", body))
}
