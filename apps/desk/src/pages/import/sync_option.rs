//! The checkbox that makes a staff file decide who is employed.

use maud::{Markup, html};

use super::{
    choices::Choices,
    wording::{SYNC, SYNC_EXPLAINED},
};
use crate::view::parts::card;

pub fn show(choices: &Choices) -> Markup {
    let body = html! {
        .field.checkbox {
            input
                #sync
                type="checkbox"
                name="sync"
                value="true"
                checked[choices.sync]
                aria-describedby="sync-about";
            label for="sync" { (SYNC) }
            #sync-about {
                p.hint { (SYNC_EXPLAINED) }
            }
        }
        .actions {
            button name="do" value="check" { "Preview again" }
        }
    };

    card("Who works here", "", body)
}
