//! The button that imports, and what the user is asked beside it.

use client::records::ImportReport;
use maud::{Markup, html};

use super::{memory, recipe::Recipe, uploads::Check};
use crate::view::words::{count, number};

fn button_words(report: &ImportReport) -> String {
    let start = format!("Import {}", count(report.created + report.updated, "row"));
    if report.skipped > 0 {
        format!("{start} and skip {}", number(report.skipped))
    } else {
        start
    }
}

fn controls(
    check: &Check,
    report: &ImportReport,
    recipe: Option<&Recipe>,
    is_advised: bool,
) -> Markup {
    let needs_force = check.force_reason.is_some();
    html! {
        .confirming {
            @if needs_force {
                .field.tick {
                    // Without `autocomplete`, a browser may tick it again when the user comes back to the page.
                    input #force type="checkbox" name="force" value="true" autocomplete="off";
                    label for="force" { "I have checked who leaves and who comes back, and the file is right" }
                }
            }
            @match recipe {
                Some(recipe) if memory::has_room_for(recipe) => .field.tick {
                    input #remember type="checkbox" name="remember" value="true" checked;
                    label for="remember" { "Remember my choices in this browser, for the next file with these headers" }
                },
                Some(_) => p.hint { "These choices are too many to be remembered for the next file." },
                None => {}
            }
            .actions {
                button.primary[is_advised && !needs_force].grave[needs_force] name="do" value="import" {
                    (button_words(report))
                }
            }
        }
    }
}

/// `recipe` has the choices that could be remembered, if there are any.
pub fn show(check: &Check, recipe: Option<&Recipe>) -> Markup {
    let Ok(report) = &check.report else {
        return html! {};
    };
    html! {
        @if report.created + report.updated == 0 {
            .actions { p { "No row would change anything." } }
        } @else if report.error_count == 0 || report.skip_is_safe {
            (controls(check, report, recipe, true))
        } @else {
            p.notice.warning {
                "Mend the errors first. Skipping them would leave out much of the file, or the other rows may be misread."
            }
            details {
                summary { "Import a part of the file anyway" }
                (controls(check, report, recipe, false))
            }
        }
    }
}
