//! The pieces that pages are made of.

use std::fmt;

use api_types::{common::Page, employees::Employee};
use axum::http::StatusCode;
use chrono::NaiveDate;
use maud::{Markup, Render, html};
use uuid::Uuid;

use crate::{
    api::ApiResult,
    error::PageError,
    input::RequestInput,
    lookup::{Applicants, Lookup},
    words::{self, explain, label},
};

pub fn heading(title: &str, subtitle: impl Render, actions: Markup) -> Markup {
    html! {
        .heading {
            div {
                h1 { (title) }
                p { (subtitle) }
            }
            .actions { (actions) }
        }
    }
}

pub fn back(path: &str, name: &str) -> Markup {
    html! { a.back href=(path) { (name) } }
}

/// Links to the pages of one section. Each tab is a path and a name.
pub fn tabs(input: &RequestInput, tabs: &[(&str, &str)]) -> Markup {
    html! {
        nav.tabs aria-label="Pages of this section" {
            @for (path, name) in tabs {
                a href=(path) aria-current=[(input.path == *path).then_some("page")] { (name) }
            }
        }
    }
}

pub fn card(title: &str, aside: impl Render, body: Markup) -> Markup {
    html! {
        section.card {
            header {
                h2 { (title) }
                span { (aside) }
            }
            (body)
        }
    }
}

pub fn empty(text: &str) -> Markup {
    html! { p.empty { (text) } }
}

/// Stands in place of something that could not be fetched.
pub fn missing(error: &PageError) -> Markup {
    html! {
        p.missing {
            "Missing. " (explain(error))
            @if error.status() == StatusCode::UNAUTHORIZED {
                " "
                a href="/sign-in" { "Sign in again" }
            }
        }
    }
}

pub fn or_missing<T>(result: &ApiResult<T>, show: impl FnOnce(&T) -> Markup) -> Markup {
    match result {
        Ok(value) => show(value),
        Err(error) => missing(error),
    }
}

/// The items of a page of a list, or none if it could not be fetched.
pub fn items<T>(page: &ApiResult<Page<T>>) -> &[T] {
    page.as_ref().map_or(&[], |page| &page.items)
}

/// A status, by its name in the API, in the colour that the name has.
pub fn badge(status: impl fmt::Display) -> Markup {
    let status = status.to_string();
    let tone = match status.as_str() {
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

    html! { span class={ "badge " (tone) } { (label(&status)) } }
}

/// A circle with a person's first and last initials. Its colour follows from their name.
pub fn avatar(name: &str) -> Markup {
    /// The style sheet has the classes `hue0` to `hue5`.
    const HUES: usize = 6;

    let mut letters = name
        .split_whitespace()
        .filter_map(|word| word.chars().next());
    let first = letters.next();
    let last = letters.next_back();
    let initials: String = first
        .into_iter()
        .chain(last)
        .flat_map(char::to_uppercase)
        .collect();

    let hue = name.bytes().map(usize::from).sum::<usize>() % HUES;
    html! {
        span class={ "avatar hue" (hue) } aria-hidden="true" data-initials=(initials) {}
    }
}

/// A name, with a line beneath it.
pub fn person(path: Option<&str>, name: &str, subtitle: impl Render) -> Markup {
    html! {
        .person {
            (avatar(name))
            div {
                @if let Some(path) = path {
                    a href=(path) { (name) }
                } @else {
                    strong { (name) }
                }
                small { (subtitle) }
            }
        }
    }
}

/// Those of the texts that are present, on one line.
pub fn joined<'a>(texts: impl IntoIterator<Item = &'a Option<String>>) -> String {
    texts
        .into_iter()
        .flatten()
        .map(String::as_str)
        .collect::<Vec<_>>()
        .join(" · ")
}

pub fn date(day: Option<NaiveDate>) -> Markup {
    html! {
        @if let Some(day) = day {
            time datetime=(day) { (words::day(day)) }
        }
    }
}

/// One row of a `dl.facts`, if it has a value.
pub fn definition(name: &str, value: Option<impl Render>) -> Markup {
    html! {
        @if let Some(value) = value {
            div {
                dt { (name) }
                dd { (value) }
            }
        }
    }
}

/// A table around rows. A header that starts with `~` is left out at a phone's width, as are cells
/// of the class `extra`. An empty header is that of a column of buttons.
pub fn table(headers: &[&str], rows: Markup) -> Markup {
    html! {
        table {
            thead {
                tr {
                    @for header in headers {
                        th.extra[header.starts_with('~')] scope="col" {
                            @if header.is_empty() {
                                span.visually-hidden { "Action" }
                            } @else {
                                (header.trim_start_matches('~'))
                            }
                        }
                    }
                }
            }
            tbody { (rows) }
        }
    }
}

/// A page of a list as a table, with the links to its other pages. `row` gives an item's cells.
pub fn listing<T>(
    input: &RequestInput,
    page: &ApiResult<Page<T>>,
    empty_text: &str,
    headers: &[&str],
    row: impl Fn(&T) -> Markup,
) -> Markup {
    let page = match page {
        Ok(page) => page,
        Err(error) => return missing(error),
    };
    let rows = html! {
        @for item in &page.items {
            tr { (row(item)) }
        }
    };

    html! {
        @if page.items.is_empty() {
            (empty(empty_text))
        } @else {
            (table(headers, rows))
        }
        (pager(input, page.next_cursor.as_deref()))
    }
}

pub fn pager(input: &RequestInput, next_cursor: Option<&str>) -> Markup {
    let is_first = input.param("cursor").is_empty();
    html! {
        @if !is_first || next_cursor.is_some() {
            nav.pager aria-label="Pages of this list" {
                @if !is_first {
                    a.button href=(input.url_with("cursor", "")) { "First page" }
                }
                @if let Some(cursor) = next_cursor {
                    a.button href=(input.url_with("cursor", cursor)) rel="next" { "Next page" }
                }
            }
        }
    }
}

/// A list's search box and its other filters.
pub fn search_form(input: &RequestInput, placeholder: &str, other_filters: Markup) -> Markup {
    html! {
        form.filters role="search" action=(input.path) {
            label.grow {
                "Search"
                input
                    type="search"
                    name="q"
                    value=(input.param("q"))
                    placeholder=(placeholder)
                    maxlength="200";
            }
            (other_filters)
            button { "Search" }
        }
    }
}

/// A filter of a list, with the value that the query has for it.
pub fn filter_select(
    input: &RequestInput,
    name: &str,
    title: &str,
    options: &[(&str, &str)],
) -> Markup {
    select(name, title, options, input.param(name))
}

/// A `select` with its label. Each option is a value and its text. An empty text stands for the
/// value as words.
pub fn select(name: &str, title: &str, options: &[(&str, &str)], chosen: &str) -> Markup {
    html! {
        label {
            (title)
            select name=(name) {
                @for (value, text) in options {
                    option value=(value) selected[*value == chosen] {
                        @if text.is_empty() {
                            (label(value))
                        } @else {
                            (text)
                        }
                    }
                }
            }
        }
    }
}

/// A link to one of the things that can be done to a record.
#[derive(Clone, Copy)]
pub struct Action {
    /// The last segment of the link's path.
    pub slug: &'static str,

    pub label: &'static str,
}

impl Action {
    pub const fn new(slug: &'static str, label: &'static str) -> Self {
        Self { slug, label }
    }
}

/// A button for each action, which leads to the action's form beneath `page_url`.
pub fn action_links(page_url: &str, actions: &[Action]) -> Markup {
    html! {
        @for action in actions {
            a.button href={ (page_url) "/" (action.slug) } { (action.label) }
        }
    }
}

/// A button that posts at once, for an action that needs no form of its own.
pub struct PostButton {
    path: String,
    label: &'static str,
    version: Option<i64>,
    is_primary: bool,
}

impl PostButton {
    pub fn new(path: impl Into<String>, label: &'static str) -> Self {
        Self {
            path: path.into(),
            label,
            version: None,
            is_primary: false,
        }
    }

    /// The action is refused if the record no longer has this version.
    pub fn on_version(mut self, version: i64) -> Self {
        self.version = Some(version);
        self
    }

    pub fn primary(mut self) -> Self {
        self.is_primary = true;
        self
    }
}

impl Render for PostButton {
    fn render(&self) -> Markup {
        html! {
            form method="post" action=(self.path) {
                input type="hidden" name="once" value=(Uuid::now_v7());
                @if let Some(version) = self.version {
                    input type="hidden" name="version" value=(version);
                }
                button.primary[self.is_primary] { (self.label) }
            }
        }
    }
}

/// A part of a page that the script fetches anew for as long as it is changing.
pub struct LiveRegion {
    pub id: &'static str,
    pub is_changing: bool,
    pub body: Markup,
}

impl Render for LiveRegion {
    fn render(&self) -> Markup {
        html! {
            div id=(self.id) data-live[self.is_changing] { (self.body) }
            @if self.is_changing {
                noscript {
                    p { "This is still changing. Load the page again to see more." }
                }
            }
        }
    }
}

impl Lookup<Employee> {
    /// An employee's avatar and name, as a link to their page, with a line beneath.
    pub fn person(&self, id: Uuid, subtitle: impl Render) -> Markup {
        person(Some(&format!("/people/{id}")), &self.name(id), subtitle)
    }
}

impl Applicants {
    /// A candidate's avatar and name, as a link to their application, with a line beneath.
    pub fn person(
        &self,
        application_id: Uuid,
        candidate_id: Uuid,
        subtitle: impl Render,
    ) -> Markup {
        let page_url = format!("/hiring/applications/{application_id}");
        person(
            Some(&page_url),
            &self.candidates.name(candidate_id),
            subtitle,
        )
    }
}
