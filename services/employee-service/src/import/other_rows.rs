//! The rows that come before or after a person's main row. They are skipped or refused with it, so
//! they wait here until it is known whether it stands.

use std::collections::HashMap;

use service_host::sheet::{Import, RowOutcome};
use sheet::Line;
use unit_of_work::Error;

use super::{
    model::{Entry, Row},
    rules::timeline::{Role, Timeline},
};

/// The file is read once more for each of a person's later rows.
const MAX_LATER_ROWS: usize = 20;

#[derive(Default)]
pub struct OtherRows {
    rows: Vec<Line<Role>>,

    /// The main rows of people who were erased, each with the field that shows it.
    erased_main_rows: HashMap<usize, &'static str>,
}

impl OtherRows {
    /// Leaves only the main rows in `lines`.
    pub fn take_from(&mut self, lines: &mut Vec<Line<Row>>, timeline: &Timeline) {
        let is_other =
            |line: &mut Line<Row>| !matches!(timeline.role_of(line.number), Role::Main(_));
        for line in lines.extract_if(.., is_other) {
            self.rows.push(Line {
                number: line.number,
                weight: line.weight,
                row: timeline.role_of(line.number),
            });
        }
    }

    pub fn add_erased(&mut self, main_row: usize, field: &'static str) {
        self.erased_main_rows.insert(main_row, field);
    }

    /// Reports the rows that make no plan, and returns the others. `main_entries` are the main rows
    /// that stand, in the file's order.
    pub fn into_entries(self, import: &mut Import, main_entries: &[Entry]) -> Vec<Entry> {
        let mut later_entries = Vec::new();
        for line in self.rows {
            let (Role::History { main_row } | Role::Later { main_row, .. }) = line.row else {
                continue;
            };
            if let Some(field) = self.erased_main_rows.get(&main_row) {
                import.skip_erased(line.number, field);
                continue;
            }

            let found = main_entries.binary_search_by_key(&main_row, |entry| entry.row_number);
            let Ok(main_index) = found else {
                let message =
                    format!("is about the same person as row {main_row}, which is refused");
                import.refuse(line.number, "row", Error::invalid("row", message));
                continue;
            };

            let Role::Later { rank, .. } = line.row else {
                let message = "is before that of another row for this person, \
                               whose day has come too; it is not stored";
                import.warn(line.number, Error::invalid("effectiveOn", message));
                import.count(RowOutcome::Unchanged);
                continue;
            };
            if rank > MAX_LATER_ROWS {
                let message =
                    format!("is over the limit of {MAX_LATER_ROWS} future rows for one person");
                let error = Error::invalid("effectiveOn", message);
                import.refuse(line.number, "effectiveOn", error);
                continue;
            }

            let main = main_entries[main_index];
            later_entries.push(Entry {
                row_number: line.number,
                weight: line.weight + main.weight,
                is_new: false,
                is_changed: false,
                plan_rank: Some(rank),
                ..main
            });
        }
        later_entries
    }
}
