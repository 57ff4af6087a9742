//! The remedies that come with a preview's errors and warnings.
//!
//! A remedy is an import option that may mend a message, such as `dateOrder=dmy`. Messages with the
//! same remedies form one group, of whose options the user takes one. The form names a group and an
//! option by their indexes, so showing the form and reading it must build the same groups.

use api_types::common::FieldError;
use client::ImportOption;
use maud::{Markup, html};

use super::{choices::Choices, stage::Preview, wording};
use crate::{
    input::RequestInput,
    words::{label, number},
};

/// The next preview offers the rest.
const MAX_GROUPS: usize = 20;

/// More options than this stand in a menu.
const MAX_BUTTONS: usize = 4;

struct RemedyGroup<'a> {
    /// The first message that the options would mend.
    message: &'a FieldError,

    /// How many messages they would mend.
    times: usize,

    options: Vec<ImportOption>,

    /// The field for whose blank cells the user may type a value.
    default_for: Option<String>,
}

impl<'a> RemedyGroup<'a> {
    /// `None` if the message has no remedy that is still to be chosen.
    fn new(message: &'a FieldError, chosen: &[ImportOption]) -> Option<Self> {
        let mut options = Vec::new();
        let mut default_for = None;
        for remedy in &message.remedies {
            let Some(option) = ImportOption::parse(remedy) else {
                continue;
            };
            match option {
                // The preview asks about these itself, beside what they would do.
                ImportOption::Force | ImportOption::SkipInvalid | ImportOption::DryRun => {}
                ImportOption::Default { field, value } if value.is_empty() => {
                    default_for = Some(field);
                }
                option if chosen.contains(&option) => {}
                option => options.push(option),
            }
        }

        if options.is_empty() && default_for.is_none() {
            return None;
        }

        Some(Self {
            message,
            times: message.times(),
            options,
            default_for,
        })
    }
}

/// Those for errors come first.
fn groups(preview: &Preview) -> Vec<RemedyGroup<'_>> {
    let chosen = preview.choices.options();
    let mut groups: Vec<RemedyGroup<'_>> = Vec::new();
    for message in preview.messages() {
        let Some(group) = RemedyGroup::new(message, &chosen) else {
            continue;
        };
        let same_remedies = groups
            .iter_mut()
            .find(|earlier| earlier.message.remedies == message.remedies);
        if let Some(earlier) = same_remedies {
            earlier.times += group.times;
        } else if groups.len() < MAX_GROUPS {
            groups.push(group);
        }
    }

    groups
}

/// Adds the remedies that the user has pressed, selected or typed.
pub fn add_taken(preview: &Preview, input: &RequestInput, choices: &mut Choices) {
    for (index, group) in groups(preview).into_iter().enumerate() {
        if let Ok(taken) = input.field(&format!("remedy.{index}")).parse::<usize>()
            && let Some(option) = group.options.get(taken)
        {
            choices.add(option.clone());
        }

        let value = input.field(&format!("remedy.{index}.value"));
        if let Some(field) = group.default_for
            && !value.is_empty()
        {
            let value = value.to_owned();
            choices.add(ImportOption::Default { field, value });
        }
    }
}

fn controls(index: usize, group: &RemedyGroup<'_>) -> Markup {
    let name = format!("remedy.{index}");
    let has_menu = group.options.len() > MAX_BUTTONS;
    html! {
        .actions {
            @if has_menu {
                select name=(name) aria-label={ "Remedy for " (label(&group.message.field)) } {
                    option value="" { "Choose one" }
                    @for (value, option) in group.options.iter().enumerate() {
                        option value=(value) { (wording::option(option)) }
                    }
                }
            } @else {
                @for (value, option) in group.options.iter().enumerate() {
                    button name=(name) value=(value) { (wording::option(option)) }
                }
            }
            @if let Some(field) = &group.default_for {
                label for={ (name) ".value" } {
                    (label(field)) " for all new records that have none"
                }
                input id={ (name) ".value" } name={ (name) ".value" };
            }
            @if has_menu || group.default_for.is_some() {
                button name="do" value="check" { "Apply" }
            }
        }
        @if group.options.contains(&ImportOption::Sync) {
            p.hint { (wording::SYNC_EXPLAINED) }
        }
    }
}

fn legend(preview: &Preview, group: &RemedyGroup<'_>) -> Markup {
    let text = wording::message(group.message);
    match group.message.row {
        Some(row) if group.times > 1 => html! {
            strong { (number(group.times)) " times, first in row " (row) ". " }
            (text)
        },
        Some(row) => html! {
            strong { "Row " (row) ". " }
            (text)
        },
        // The refusal of a whole file stands just above.
        None if preview.report.is_err() => html! { "Read the file another way." },
        None => html! { (text) },
    }
}

pub fn show(preview: &Preview) -> Markup {
    let groups = groups(preview);
    html! {
        @if !groups.is_empty() {
            section.remedies {
                h3 {
                    "What you can do "
                    span.hint { "Each choice leads to a new preview" }
                }
                @for (index, group) in groups.iter().enumerate() {
                    fieldset {
                        legend { (legend(preview, group)) }
                        (controls(index, group))
                    }
                }
            }
        }
    }
}
