//! The list of the choices that a preview was made with. Each can be taken back.

use maud::{Markup, html};

use super::{choices::Choices, recipe, uploads::Check, wording};
use crate::{entry::Entry, view::parts::card};

/// Takes out the choice whose button the user has pressed, if any.
pub fn without_taken_back(check: &Check, entry: &Entry, choices: Choices) -> Choices {
    let listed = check.choices.list();
    match entry
        .typed("undo")
        .parse()
        .ok()
        .and_then(|place: usize| listed.get(place))
    {
        Some(option) => choices.without(option),
        None => choices,
    }
}

pub fn show(check: &Check) -> Markup {
    let listed = check.choices.list();
    let body = html! {
        @if check.recalled.is_some() {
            .notice.spread role="status" {
                p { "This file has the same headers as an earlier one, so the choices remembered from it were applied." }
                button name="do" value="forget" { "Forget them" }
            }
        }
        ul.lines.chosen {
            @for (place, option) in listed.iter().enumerate() {
                @let words = wording::option(option);
                li {
                    span { (words) @if !recipe::keeps(option) { " " span.hint { "For this file only" } } }
                    button.button.small name="undo" value=(place) { "Take back" span.unseen { ": " (words) } }
                }
            }
        }
    };
    html! { @if !listed.is_empty() || check.recalled.is_some() { (card("Your choices", "", body)) } }
}
