//! Whom a file's manager cells name.
//!
//! A cell may hold a number, an email or a name, of someone who is stored or who is anywhere in the
//! file. The cells are therefore read twice:
//!
//! 1. Before the rows are matched, to look up the stored people whom they may mean. The matching
//!    then adds the person of each row.
//! 2. Afterwards, to resolve each cell among all of those.
//!
//! A cell that names nobody, or several people, refuses its row. It only gets a warning where the
//! fault is not its own: it names someone whose row is refused or who was erased, or a body such as
//! the board. The stored manager then stays.

use std::collections::{HashMap, HashSet};

use api_types::common::FieldError;
use service_host::sheet::Import;
use sheet::{
    Directory, Found, Line, MatchError, Mismatch, Table, batches, damage, exact_part,
    is_a_governing_body, shown,
};
use unit_of_work::{Result, Unit};

use super::{
    headers::MANAGER,
    model::{Entry, ManagerCell, Row, RowKeys},
    reading,
};
use crate::{
    employees::model::{EmployeeId, employee::Entity},
    erasure::{model::PersonalKey, queries::keys::ErasedKeys},
};

/// Why a row's person is not imported.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Absence {
    Refused,
    Erased,
}

/// The person of a row that is not imported. They have no id, so a counter tells them apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct AbsentPerson {
    absence: Absence,
    serial: usize,
}

/// What the cells of some rows come to.
#[derive(Default)]
pub struct Resolved {
    /// The manager for each row that names one. Someone who is their own manager has none.
    pub by_row: HashMap<usize, Option<EmployeeId>>,

    /// The rows whose cell names nobody, or several people. They are reported already.
    pub refused_rows: HashSet<usize>,
}

/// What one row's cells come to.
enum Resolution {
    Blank,
    Manager(EmployeeId),

    /// The stored manager stays, and this warning says why.
    NotStored(FieldError),

    Failure(Failure),
}

/// A row whose cells lead to no one person.
struct Failure {
    row_number: usize,
    error: FieldError,

    /// A cell that names nobody, and so may name someone who was erased.
    unknown_cell: Option<String>,
}

pub struct ManagerResolver<'a> {
    table: &'a Table,

    /// The cells for a new person who has none.
    default_cells: &'a [ManagerCell],

    erased_keys: ErasedKeys,

    /// The people whom the cells may mean.
    present: Directory<EmployeeId>,

    absent: Directory<AbsentPerson>,
    absent_count: usize,

    /// Whether the column as a whole has been examined, which is done when the first cell fails.
    is_column_examined: bool,

    /// What that has found to be wrong with the column, if anything.
    column_mismatch: Option<Mismatch>,
}

impl<'a> ManagerResolver<'a> {
    /// Looks up the stored people whom the file's cells may mean.
    pub async fn load(
        unit: &Unit,
        table: &'a Table,
        defaults: &'a Row,
        erased_keys: ErasedKeys,
    ) -> Result<Self> {
        let mut present = Directory::default();
        for cell in &defaults.manager_cells {
            present.want(&cell.text);
        }

        let mut pass = table.pass();
        if reading::has_managers(table.header()) {
            while let Some(cells) = pass.read_next(reading::manager_cells) {
                for cell in &cells {
                    present.want(&cell.text);
                }
                if present.needs_look_up() {
                    present.look_up(unit, Entity).await?;
                }
            }
        }
        present.look_up(unit, Entity).await?;

        Ok(Self {
            table,
            default_cells: &defaults.manager_cells,
            erased_keys,
            absent: present.for_same_cells(),
            absent_count: 0,
            present,
            is_column_examined: false,
            column_mismatch: None,
        })
    }

    pub fn add_present(&mut self, id: EmployeeId, keys: &RowKeys, name_key: &str) {
        let number = keys.number.as_deref();
        let email = keys.email.as_deref();
        self.present.add(id, number, email, Some(name_key));
    }

    pub fn add_absent(&mut self, row: &Row, absence: Absence) {
        self.absent_count += 1;
        let person = AbsentPerson {
            absence,
            serial: self.absent_count,
        };

        let keys = row.keys();
        self.absent.add(
            person,
            keys.number.as_deref(),
            keys.email.as_deref(),
            row.name_key().as_deref(),
        );
    }

    /// Resolves the cells of these rows. Call it once everyone in the file has been added.
    pub async fn resolve(&mut self, import: &mut Import, entries: &[Entry]) -> Result<Resolved> {
        let mut resolved = Resolved::default();
        if !reading::has_managers(self.table.header()) && self.default_cells.is_empty() {
            return Ok(resolved);
        }

        let changeable = entries.iter().filter(|entry| !entry.is_erased);
        let mut pass = self.table.pass();
        for batch in batches(changeable, |entry| entry.weight) {
            let mut failures = Vec::new();
            for entry in batch {
                let own_cells = pass.read_again(entry.row_number, reading::manager_cells)?;
                let cells = if own_cells.is_empty() && entry.is_new {
                    self.default_cells
                } else {
                    &own_cells
                };

                match self.resolve_row(entry.row_number, cells) {
                    Resolution::Blank => {}
                    Resolution::Manager(id) => {
                        // Some tools list the person at the top as their own manager.
                        let manager_id = (id != entry.id).then_some(id);
                        resolved.by_row.insert(entry.row_number, manager_id);
                    }
                    Resolution::NotStored(warning) => import.add_warning(entry.row_number, warning),
                    Resolution::Failure(failure) => failures.push(failure),
                }
            }

            let refused_rows = self.report(import, failures).await?;
            resolved.refused_rows.extend(refused_rows);
        }
        Ok(resolved)
    }

    /// Reports the manager cells of rows that are refused anyway, or their faults would show only
    /// at the next try.
    pub async fn check_refused(&mut self, import: &mut Import, rows: Vec<Line<()>>) -> Result<()> {
        if !reading::has_managers(self.table.header()) {
            return Ok(());
        }

        let mut pass = self.table.pass();
        for batch in batches(rows, |line| line.weight) {
            let mut failures = Vec::new();
            for line in batch {
                let cells = pass.read_again(line.number, reading::manager_cells)?;

                // A spreadsheet's error value, such as `#REF!`, is reported as that already.
                if cells.iter().any(|cell| damage::is_error_value(&cell.text)) {
                    continue;
                }
                if let Resolution::Failure(failure) = self.resolve_row(line.number, &cells) {
                    failures.push(failure);
                }
            }
            self.report(import, failures).await?;
        }
        Ok(())
    }

    /// A row may have several cells for its manager, which must then agree.
    fn resolve_row(&self, row_number: usize, cells: &[ManagerCell]) -> Resolution {
        let texts: Vec<&str> = cells.iter().map(|cell| cell.text.as_str()).collect();
        let error = match self.present.agree_on(&texts) {
            Ok(None) => return Resolution::Blank,
            Ok(Some((_, manager_id))) => return Resolution::Manager(manager_id),
            Err(MatchError::Nobody(index)) => {
                return self.resolve_unknown(row_number, &cells[index]);
            }
            Err(MatchError::Ambiguous(index, message)) => {
                FieldError::new(cells[index].field, message)
            }
            Err(MatchError::Contradicted(index, message)) => {
                MANAGER.contradiction(self.table.header(), cells[index].field, &message)
            }
        };

        Resolution::Failure(Failure {
            row_number,
            error,
            unknown_cell: None,
        })
    }

    /// For a cell that names nobody who is stored or imported.
    fn resolve_unknown(&self, row_number: usize, cell: &ManagerCell) -> Resolution {
        match self.absent.find(&cell.text) {
            Found::Nobody if is_a_governing_body(&cell.text) => {
                let text = shown(&cell.text);
                let message = format!("`{text}` is no employee, so it is not stored");
                Resolution::NotStored(FieldError::new(cell.field, message))
            }
            Found::Nobody => Resolution::Failure(Failure {
                row_number,
                error: no_such_manager(cell),
                unknown_cell: Some(cell.text.clone()),
            }),
            Found::One(person) if person.absence == Absence::Erased => {
                Resolution::NotStored(erased_manager(cell.field))
            }
            Found::One(_) | Found::Several => Resolution::NotStored(refused_manager(cell.field)),
        }
    }

    /// Reports the failures, and returns the rows that they refuse. One whose cell names an erased
    /// person only gets a warning.
    async fn report(&mut self, import: &mut Import, failures: Vec<Failure>) -> Result<Vec<usize>> {
        let unknown_keys = || {
            failures
                .iter()
                .filter_map(|failure| failure.unknown_cell.as_deref())
                .flat_map(possible_keys)
                .collect()
        };
        let erased = self.erased_keys.among(&import.unit, unknown_keys).await?;
        let names_erased = |cell: &str| possible_keys(cell).iter().any(|key| erased.contains(key));

        let mut refused_rows = Vec::new();
        for failure in failures {
            if failure.unknown_cell.as_deref().is_some_and(names_erased) {
                import.add_warning(failure.row_number, erased_manager(&failure.error.field));
                continue;
            }

            let error = self.root_cause(&import.unit, failure.error).await?;
            import.add_error(failure.row_number, error);
            refused_rows.push(failure.row_number);
        }
        Ok(refused_rows)
    }

    /// If the whole column holds something else than it is read as, that explains a cell's error
    /// better.
    async fn root_cause(&mut self, unit: &Unit, error: FieldError) -> Result<FieldError> {
        if !self.is_column_examined {
            self.column_mismatch = MANAGER
                .mismatch(unit, Entity, self.table, Some(reading::own_keys))
                .await?;
            self.is_column_examined = true;
        }

        if let Some(mismatch) = &self.column_mismatch
            && (mismatch.error.field == error.field || error.has_code("columns_disagree"))
        {
            return Ok(mismatch.error.clone());
        }
        Ok(error)
    }
}

/// A cell does not say whether it holds a number or an address.
fn possible_keys(cell: &str) -> [PersonalKey; 2] {
    let text = exact_part(cell);
    [PersonalKey::number(text), PersonalKey::address(text)]
}

pub fn refused_manager(field: &str) -> FieldError {
    let message = "names someone whose own row is refused, and is left as it was";
    FieldError::new(field, message).with_code("refused_manager")
}

fn erased_manager(field: &str) -> FieldError {
    FieldError::new(field, "names someone who was erased, and is left as it was")
}

fn no_such_manager(cell: &ManagerCell) -> FieldError {
    let text = shown(&cell.text);
    let message = format!(
        "`{text}` names nobody in the staff list or in this file; \
         give a number, an email or a full name, \
         read it as blank with `mapValue=manager:{text}:`, \
         or leave the column unread with `map=manager:`"
    );
    let remedies = [
        format!("mapValue=manager:{text}:"),
        "map=manager:".to_owned(),
    ];
    FieldError::new(cell.field, message)
        .with_code("no_such_manager")
        .with_remedies(remedies)
}
