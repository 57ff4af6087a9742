//! The rows that stand before or after a person's main row. They share its fate, so they wait until
//! that is known.

use std::collections::HashMap;

use service_host::sheet::{Import, Outcome};
use sheet::Line;
use unit_of_work::Error;

use super::{
    entry::Entry,
    timeline::{Role, Timeline},
};

/// The file is read once more for each of a person's later rows.
const MOST_LATER_ROWS: usize = 20;

#[derive(Default)]
pub struct OtherRows {
    rows: Vec<Line<Role>>,
    /// The main rows of people who were erased, each with the field that shows it.
    erased: HashMap<usize, &'static str>,
}

impl OtherRows {
    /// Keeps a row that is no main row, and tells whether it did.
    pub fn take<T>(&mut self, line: &Line<T>, timeline: &Timeline) -> bool {
        let role = timeline.role_of(line.number);
        let is_other = !matches!(role, Role::Main(_));
        if is_other {
            self.rows.push(Line {
                number: line.number,
                weight: line.weight,
                row: role,
            });
        }
        is_other
    }

    pub fn add_erased(&mut self, number: usize, field: &'static str) {
        self.erased.insert(number, field);
    }

    /// Reports those that make no plan, and gives the others. `entries` are the main rows that
    /// stand, in order.
    pub fn into_entries(self, import: &mut Import, entries: &[Entry]) -> Vec<Entry> {
        let mut later = Vec::new();
        for Line {
            number,
            weight,
            row: role,
        } in self.rows
        {
            let (Role::History { main_row } | Role::Later { main_row, .. }) = role else {
                continue;
            };
            if let Some(field) = self.erased.get(&main_row) {
                import.skip_erased(number, field);
                continue;
            }
            let Ok(place) = entries.binary_search_by_key(&main_row, |entry| entry.number) else {
                let message =
                    format!("is about the same person as row {main_row}, which is refused");
                import.refuse(number, "row", Error::invalid("row", message));
                continue;
            };
            match role {
                Role::Later { rank, .. } if rank <= MOST_LATER_ROWS => {
                    let main = entries[place];
                    let weight = weight + main.weight;
                    later.push(Entry {
                        number,
                        weight,
                        is_new: false,
                        is_changed: false,
                        rank: Some(rank),
                        ..main
                    });
                }
                Role::Later { .. } => {
                    let message = format!(
                        "is over the limit of {MOST_LATER_ROWS} future rows for one person"
                    );
                    import.refuse(
                        number,
                        "effectiveOn",
                        Error::invalid("effectiveOn", message),
                    );
                }
                _ => {
                    let message = "is before that of another row for this person, whose day has come too; it is not stored";
                    import.warn(number, Error::invalid("effectiveOn", message));
                    import.count(Outcome::Unchanged);
                }
            }
        }
        later
    }
}
