//! The remedies that come with a preview's errors and warnings, as choices.

use client::{ImportOption, records::FieldError};
use maud::{Markup, html};

use super::{choices::Choices, uploads::Check, wording};
use crate::{
    entry::Entry,
    view::words::{label, number},
};

/// The next preview offers the rest.
const MOST_OFFERS: usize = 20;
/// More alternatives than this stand in a menu.
const MOST_BUTTONS: usize = 4;

/// Alternatives, of which the user takes one.
struct Offer<'a> {
    /// The first message that they would mend.
    remark: &'a FieldError,
    /// How many messages they would mend.
    times: u64,
    options: Vec<ImportOption>,
    /// The field for whose blank cells the user may type a value.
    default_for: Option<String>,
}

impl<'a> Offer<'a> {
    fn of(remark: &'a FieldError, chosen: &[ImportOption]) -> Option<Self> {
        let mut offer = Self {
            remark,
            times: remark.times(),
            options: Vec::new(),
            default_for: None,
        };
        for option in remark
            .remedies
            .iter()
            .filter_map(|remedy| ImportOption::parse(remedy))
        {
            match option {
                // The preview asks about these itself, beside what they would do.
                ImportOption::Force | ImportOption::SkipInvalid | ImportOption::DryRun => {}
                ImportOption::Default { field, value } if value.is_empty() => {
                    offer.default_for = Some(field)
                }
                option if chosen.contains(&option) => {}
                option => offer.options.push(option),
            }
        }
        (!offer.options.is_empty() || offer.default_for.is_some()).then_some(offer)
    }
}

/// Those for errors come first. The form names an offer and its options by their places in this
/// list.
fn offers(check: &Check) -> Vec<Offer<'_>> {
    let chosen = check.choices.list();
    let mut offers: Vec<Offer<'_>> = Vec::new();
    for offer in check
        .remarks()
        .filter_map(|remark| Offer::of(remark, &chosen))
    {
        match offers
            .iter()
            .position(|earlier| earlier.remark.remedies == offer.remark.remedies)
        {
            Some(place) => offers[place].times += offer.times,
            None if offers.len() < MOST_OFFERS => offers.push(offer),
            None => {}
        }
    }
    offers
}

/// Adds the remedies that the user has pressed, selected or typed.
pub fn add_taken(check: &Check, entry: &Entry, choices: &mut Choices) {
    for (place, offer) in offers(check).into_iter().enumerate() {
        let taken = entry.typed(&format!("remedy.{place}")).parse().ok();
        if let Some(option) = taken.and_then(|taken: usize| offer.options.get(taken)) {
            choices.add(option.clone());
        }
        let value = entry.typed(&format!("remedy.{place}.value"));
        if let Some(field) = offer.default_for.filter(|_| !value.is_empty()) {
            choices.add(ImportOption::Default {
                field,
                value: value.to_owned(),
            });
        }
    }
}

fn controls(place: usize, offer: &Offer<'_>) -> Markup {
    let name = format!("remedy.{place}");
    let has_menu = offer.options.len() > MOST_BUTTONS;
    html! {
        .actions {
            @if has_menu {
                select name=(name) aria-label={ "Remedy for " (label(&offer.remark.field)) } {
                    option value="" { "Choose one" }
                    @for (value, option) in offer.options.iter().enumerate() {
                        option value=(value) { (wording::option(option)) }
                    }
                }
            } @else {
                @for (value, option) in offer.options.iter().enumerate() {
                    button name=(name) value=(value) { (wording::option(option)) }
                }
            }
            @if let Some(field) = &offer.default_for {
                label for={ (name) ".value" } { (label(field)) " for all new records that have none" }
                input id={ (name) ".value" } name={ (name) ".value" };
            }
            @if has_menu || offer.default_for.is_some() { button name="do" value="check" { "Apply" } }
        }
        @if offer.options.contains(&ImportOption::Sync) { p.hint { (wording::SYNC_EXPLAINED) } }
    }
}

fn cause(check: &Check, offer: &Offer<'_>) -> Markup {
    let message = wording::message(offer.remark);
    html! {
        @match offer.remark.row {
            Some(row) if offer.times > 1 => { strong { (number(offer.times)) " times, first in row " (row) ". " } (message) }
            Some(row) => { strong { "Row " (row) ". " } (message) }
            // The refusal of a whole file stands just above.
            None if check.report.is_err() => "Read the file another way.",
            None => (message),
        }
    }
}

pub fn show(check: &Check) -> Markup {
    let offers = offers(check);
    html! {
        @if !offers.is_empty() {
            section.remedies {
                h3 { "What you can do " span.hint { "Each choice leads to a new preview" } }
                @for (place, offer) in offers.iter().enumerate() {
                    fieldset {
                        legend { (cause(check, offer)) }
                        (controls(place, offer))
                    }
                }
            }
        }
    }
}
