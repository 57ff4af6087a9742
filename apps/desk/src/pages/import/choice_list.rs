//! The list of the choices that a preview was made with. Each can be taken back.

use client::ImportOption;
use maud::{Markup, html};

use super::{preset, stage::Preview, wording};
use crate::{input::RequestInput, view::parts::card};

/// The choice whose button "Take back" the user has pressed.
pub fn taken_back(preview: &Preview, input: &RequestInput) -> Option<ImportOption> {
    let index: usize = input.field("undo").parse().ok()?;
    preview.choices.options().into_iter().nth(index)
}

pub fn show(preview: &Preview) -> Markup {
    let options = preview.choices.options();
    if options.is_empty() && preview.applied_preset.is_none() {
        return html! {};
    }

    let body = html! {
        @if preview.applied_preset.is_some() {
            .notice.spread role="status" {
                p {
                    "This file has the same headers as an earlier one, so the choices remembered "
                    "from it were applied."
                }
                button name="do" value="forget" { "Forget them" }
            }
        }
        ul.lines.chosen {
            @for (index, option) in options.iter().enumerate() {
                @let text = wording::option(option);
                li {
                    span {
                        (text)
                        @if !preset::is_remembered(option) {
                            " "
                            span.hint { "For this file only" }
                        }
                    }
                    button.button.small name="undo" value=(index) {
                        "Take back"
                        span.visually-hidden { ": " (text) }
                    }
                }
            }
        }
    };

    card("Your choices", "", body)
}
