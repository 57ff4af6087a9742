//! A first look at a file with an `effectiveOn` column, to group its rows by person.

use std::collections::HashMap;

use sheet::{Fingerprint, Line, Table};

use super::row::row as read_row;
use crate::import::rules::{
    context::FileContext,
    timeline::{DatedRow, Ending, Timeline},
};

/// Two rows are about one person if they have the same number, or no number and the same email.
pub fn timeline(table: &Table, context: &FileContext) -> Timeline {
    let mut timeline = Timeline::default();
    if !table.header().has("effectiveOn") {
        return timeline;
    }

    let mut people: HashMap<Fingerprint, Vec<DatedRow>> = HashMap::new();
    let mut pass = table.pass();
    while let Some(checked) = pass.check_next(read_row) {
        let Some(Line { number, row, .. }) = checked.line else {
            continue;
        };
        let keys = row.keys();
        let Some(key) = keys.number.or(keys.email) else {
            continue;
        };

        // A bad row keeps its position, so that an older one does not pass for the present. It ends
        // nothing.
        let mut warnings = checked.warnings.iter();
        let is_cut_short = warnings.any(|warning| warning.has_code("cut_short"));
        let is_good = checked.errors.is_empty() && !is_cut_short;
        let ending = match row.last_day {
            Some(day) if is_good => Some(Ending {
                day,
                source: row.end_source,
            }),
            _ => None,
        };

        let rows = people.entry(Fingerprint::of(key)).or_default();
        rows.push(DatedRow {
            row_number: number,
            day: row.effective_on.unwrap_or(context.today),
            start_date: row.start_date(),
            ending,
            says_left: is_good && context.says_left(&row),
        });
    }

    for rows in people.into_values() {
        timeline.add_person(rows, context.today);
    }
    timeline
}
