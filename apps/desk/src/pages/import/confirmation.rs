//! The button that imports, and what the user is asked beside it.

use api_types::imports::ImportReport;
use maud::{Markup, html};

use super::{preset::Preset, saved_presets::fits_in_cookie, stage::Preview};
use crate::words::{count, number};

fn button_label(report: &ImportReport) -> String {
    let import = format!("Import {}", count(report.created + report.updated, "row"));
    if report.skipped > 0 {
        format!("{import} and skip {}", number(report.skipped))
    } else {
        import
    }
}

/// Whether the file has no errors, or only some that do no harm to the other rows.
fn is_advisable(report: &ImportReport) -> bool {
    report.error_count == 0 || report.skip_is_safe
}

fn controls(preview: &Preview, report: &ImportReport, preset: Option<&Preset>) -> Markup {
    let needs_force = preview.force_reason.is_some();
    let is_primary = is_advisable(report) && !needs_force;
    html! {
        .confirmation {
            @if needs_force {
                .field.checkbox {
                    // Without `autocomplete`, a browser may tick it again when the user comes back.
                    input #force type="checkbox" name="force" value="true" autocomplete="off";
                    label for="force" {
                        "I have checked who leaves and who comes back, and the file is right"
                    }
                }
            }
            @if let Some(preset) = preset {
                @if fits_in_cookie(preset) {
                    .field.checkbox {
                        input #remember type="checkbox" name="remember" value="true" checked;
                        label for="remember" {
                            "Remember my choices in this browser, for the next file with these "
                            "headers"
                        }
                    }
                } @else {
                    p.hint { "These choices are too many to be remembered for the next file." }
                }
            }
            .actions {
                button.primary[is_primary].danger[needs_force] name="do" value="import" {
                    (button_label(report))
                }
            }
        }
    }
}

/// `preset` has the choices that could be remembered, if there are any.
pub fn show(preview: &Preview, preset: Option<&Preset>) -> Markup {
    let Ok(report) = &preview.report else {
        return html! {};
    };
    html! {
        @if report.created + report.updated == 0 {
            .actions {
                p { "No row would change anything." }
            }
        } @else if is_advisable(report) {
            (controls(preview, report, preset))
        } @else {
            p.notice.warning {
                "Mend the errors first. Skipping them would leave out much of the file, or the "
                "other rows may be misread."
            }
            details {
                summary { "Import a part of the file anyway" }
                (controls(preview, report, preset))
            }
        }
    }
}
