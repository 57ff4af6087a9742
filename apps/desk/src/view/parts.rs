//! The pieces that pages are made of.

use axum::http::StatusCode;
use chrono::NaiveDate;
use client::records::Page;
use maud::{Markup, Render, html};
use uuid::Uuid;

use super::words::{self, explain, label};
use crate::{api::Got, entry::Entry, trouble::Trouble};

pub fn heading(title: &str, beneath: impl Render, actions: Markup) -> Markup {
    html! { .heading { div { h1 { (title) } p { (beneath) } } .actions { (actions) } } }
}

pub fn back(path: &str, name: &str) -> Markup {
    html! { a.back href=(path) { (name) } }
}

/// Links to the pages of one section.
pub fn tabs(entry: &Entry, tabs: &[(&str, &str)]) -> Markup {
    html! {
        nav.tabs aria-label="Pages of this section" {
            @for (path, name) in tabs {
                a href=(path) aria-current=[(entry.path == *path).then_some("page")] { (name) }
            }
        }
    }
}

pub fn card(title: &str, aside: impl Render, body: Markup) -> Markup {
    html! { section.card { header { h2 { (title) } span { (aside) } } (body) } }
}

pub fn empty(text: &str) -> Markup {
    html! { p.empty { (text) } }
}

/// Stands where something could not be fetched.
pub fn missing(trouble: &Trouble) -> Markup {
    html! {
        p.missing {
            "Missing. " (explain(trouble))
            @if trouble.status() == StatusCode::UNAUTHORIZED { " " a href="/sign-in" { "Sign in again" } }
        }
    }
}

pub fn or_missing<T>(got: &Got<T>, show: impl FnOnce(&T) -> Markup) -> Markup {
    got.as_ref().map_or_else(missing, show)
}

/// The items of a list, if it came.
pub fn items<T>(page: &Got<Page<T>>) -> &[T] {
    page.as_ref().map_or(&[], |page| &page.items)
}

pub fn badge(status: &str) -> Markup {
    let tone = match status {
        "Active" | "Available" | "Open" | "Hired" | "Fulfilled" | "Complete" | "Handled"
        | "Cleared" | "Delivered" => "good",
        "Onboarding" | "Assigned" | "Planned" | "Applied" | "Screening" | "Interviewing"
        | "Offered" | "OfferAccepted" => "info",
        "OnLeave" | "Offboarding" | "Pending" | "OnHold" | "Unavailable" | "Paused"
        | "InProgress" | "Awaiting" | "NotCleared" => "warning",
        "Lost" | "Damaged" | "Failed" | "Failing" | "Overdue" | "DeadLettered" | "Discarded"
        | "NotSubscribed" => "bad",
        _ => "plain",
    };
    html! { span class={ "badge " (tone) } { (label(status)) } }
}

pub fn avatar(name: &str) -> Markup {
    let mut initials = name
        .split_whitespace()
        .filter_map(|word| word.chars().next());
    let initials: String = initials
        .next()
        .into_iter()
        .chain(initials.next_back())
        .flat_map(char::to_uppercase)
        .collect();
    let hue = name.bytes().map(usize::from).sum::<usize>() % 6;
    html! { span class={ "avatar hue" (hue) } aria-hidden="true" data-initials=(initials) {} }
}

/// A name, with a line beneath it.
pub fn person(path: Option<&str>, name: &str, beneath: impl Render) -> Markup {
    html! {
        .person { (avatar(name)) div {
            @if let Some(path) = path { a href=(path) { (name) } } @else { strong { (name) } }
            small { (beneath) }
        } }
    }
}

/// Those of the texts that there are, on one line.
pub fn joined<'a>(texts: impl IntoIterator<Item = &'a Option<String>>) -> String {
    texts
        .into_iter()
        .flatten()
        .map(String::as_str)
        .collect::<Vec<_>>()
        .join(" · ")
}

pub fn date(day: Option<NaiveDate>) -> Markup {
    html! { @if let Some(day) = day { time datetime=(day) { (words::day(day)) } } }
}

/// One row of a `dl.facts`, if it has a value.
pub fn fact(name: &str, value: Option<impl Render>) -> Markup {
    html! { @if let Some(value) = value { div { dt { (name) } dd { (value) } } } }
}

/// A header that starts with `~` is left out at a phone's width, as are cells of the class `extra`.
pub fn table(headers: &[&str], rows: Markup) -> Markup {
    html! {
        table {
            thead { tr { @for header in headers {
                th.extra[header.starts_with('~')] scope="col" {
                    @if header.is_empty() { span.unseen { "Action" } } @else { (header.trim_start_matches('~')) }
                }
            } } }
            tbody { (rows) }
        }
    }
}

/// A page of a list as a table, with the links to its other pages.
pub fn listing<T>(
    entry: &Entry,
    page: &Got<Page<T>>,
    if_none: &str,
    headers: &[&str],
    row: impl Fn(&T) -> Markup,
) -> Markup {
    or_missing(page, |page| {
        html! {
            @if page.items.is_empty() {
                (empty(if_none))
            } @else {
                (table(headers, html! { @for item in &page.items { tr { (row(item)) } } }))
            }
            (pager(entry, page.next_cursor.as_deref()))
        }
    })
}

pub fn pager(entry: &Entry, next_cursor: Option<&str>) -> Markup {
    let is_first = entry.asked("cursor").is_empty();
    html! {
        @if !is_first || next_cursor.is_some() {
            nav.pager aria-label="Pages of this list" {
                @if !is_first { a.button href=(entry.here_with("cursor", "")) { "First page" } }
                @if let Some(cursor) = next_cursor {
                    a.button href=(entry.here_with("cursor", cursor)) rel="next" { "Next page" }
                }
            }
        }
    }
}

/// A list's search box and its other filters.
pub fn filters(entry: &Entry, searches: &str, others: Markup) -> Markup {
    html! {
        form.filters role="search" action=(entry.path) {
            label.grow {
                "Search" input type="search" name="q" value=(entry.asked("q")) placeholder=(searches) maxlength="200";
            }
            (others)
            button { "Search" }
        }
    }
}

/// A filter, which shows what the query has.
pub fn choice(entry: &Entry, name: &str, title: &str, options: &[(&str, &str)]) -> Markup {
    select(name, title, options, entry.asked(name))
}

/// Each option is a value and its words; with no words, the value's own.
pub fn select(name: &str, title: &str, options: &[(&str, &str)], chosen: &str) -> Markup {
    html! {
        label { (title) select name=(name) {
            @for (value, words) in options {
                option value=(value) selected[*value == chosen] {
                    @if words.is_empty() { (label(value)) } @else { (words) }
                }
            }
        } }
    }
}

pub fn once() -> Markup {
    html! { input type="hidden" name="once" value=(Uuid::now_v7()); }
}

/// For a step that needs no form of its own. `version` is that of the record as it is shown.
pub fn step(path: &str, name: &str, version: Option<i64>, is_primary: bool) -> Markup {
    html! {
        form method="post" action=(path) {
            (once())
            @if let Some(version) = version { input type="hidden" name="version" value=(version); }
            button.primary[is_primary] { (name) }
        }
    }
}

/// The script fetches it anew for as long as it `is_changing`.
pub fn live(id: &str, is_changing: bool, body: Markup) -> Markup {
    html! {
        div id=(id) data-live[is_changing] { (body) }
        @if is_changing { noscript { p { "This is still changing. Load the page again to see more." } } }
    }
}
