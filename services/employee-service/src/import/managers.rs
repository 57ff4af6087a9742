//! Whom a file's manager cells name.

use std::collections::{HashMap, HashSet};

use service_host::{
    Unit,
    sheet::{Directory, Found, Import, Unclear, damage},
};
use sheet::{Line, Mismatch, Table, batches, exact_part, is_a_governing_body, shown};
use unit_of_work::{FieldError, Result, text};

use super::{
    entry::Entry,
    headers::MANAGER,
    row::{self, ManagerCells, Row},
};
use crate::{
    db::{
        employee::Entity,
        erased_keys::{ErasedKeys, PersonalKey},
    },
    domain::EmployeeId,
};

const ERASED: &str = "names someone who was erased, and is left as it was";

pub fn refused_row(field: &str) -> FieldError {
    FieldError::new(
        field,
        "names someone whose own row is refused, and is left as it was",
    )
    .with_code("refused_manager")
}

fn nobody(field: &str, cell: &str) -> FieldError {
    let cell = shown(cell);
    let message = format!(
        "`{cell}` names nobody in the staff list or in this file; give a number, an email or a full name, \
         read it as blank with `mapValue=manager:{cell}:`, or leave the column unread with `map=manager:`"
    );
    let remedies = [
        format!("mapValue=manager:{cell}:"),
        "map=manager:".to_owned(),
    ];
    FieldError::new(field, message)
        .with_code("no_such_manager")
        .with_remedies(remedies)
}

/// Why a row's person is not taken.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Absence {
    Refused,
    Erased,
}

/// The people whom the cells may mean.
pub struct Names {
    present: Directory<EmployeeId>,
    /// The rows that are kept out, each with a number of its own.
    absent: Directory<(Absence, usize)>,
    absent_rows: usize,
    /// `None` until a cell has failed.
    mismatch: Option<Option<Mismatch>>,
}

/// What the cells come to.
#[derive(Default)]
pub struct Named {
    /// By row, for each that names one. Someone who is their own manager has none.
    pub managers: HashMap<usize, Option<EmployeeId>>,
    /// The rows whose cell names nobody, or several people. They are reported already.
    pub refused: HashSet<usize>,
}

impl Names {
    /// Starts with the stored people.
    pub async fn load(unit: &Unit, table: &Table, defaults: &Row) -> Result<Self> {
        let mut present = Directory::default();
        defaults
            .managers
            .iter()
            .for_each(|(_, cell)| present.want(cell));
        let mut pass = table.pass();
        while row::has_managers(table.header())
            && let Some(cells) = pass.read_next(|cells| row::manager_cells(cells))
        {
            cells.iter().for_each(|(_, cell)| present.want(cell));
            if present.needs_look_up() {
                present.look_up(unit, Entity).await?;
            }
        }
        present.look_up(unit, Entity).await?;
        Ok(Self {
            absent: present.for_same_cells(),
            absent_rows: 0,
            mismatch: None,
            present,
        })
    }

    pub fn add_present(
        &mut self,
        id: EmployeeId,
        [number, email, _]: &[Option<String>; 3],
        name_key: &str,
    ) {
        self.present
            .add(id, number.as_deref(), email.as_deref(), Some(name_key));
    }

    pub fn add_absent(&mut self, row: &Row, absence: Absence) {
        let [number, email, _] = row.keys();
        let (first, last) = row.name();
        let name = first.map(|first| text::name_key(first, last));
        self.absent_rows += 1;
        self.absent.add(
            (absence, self.absent_rows),
            number.as_deref(),
            email.as_deref(),
            name.as_deref(),
        );
    }

    /// Reads the cells again, now that everyone in the file is known.
    pub async fn resolve(
        &mut self,
        import: &mut Import,
        table: &Table,
        defaults: &Row,
        entries: &[Entry],
        erased_keys: ErasedKeys,
    ) -> Result<Named> {
        let mut named = Named::default();
        if !row::has_managers(table.header()) && defaults.managers.is_empty() {
            return Ok(named);
        }
        let mut pass = table.pass();
        for batch in batches(entries.iter().filter(|entry| !entry.is_erased), |entry| {
            entry.weight
        }) {
            let mut failures = Vec::new();
            for entry in batch {
                let own = pass.read_again(entry.number, |cells| row::manager_cells(cells))?;
                let cells = if own.is_empty() && entry.is_new {
                    &defaults.managers
                } else {
                    &own
                };
                match self.reading_of(table, entry.number, cells) {
                    Reading::Blank => {}
                    Reading::Manager(manager) => {
                        // Some tools list the person at the top as their own manager.
                        named.managers.insert(
                            entry.number,
                            Some(manager).filter(|manager| *manager != entry.id),
                        );
                    }
                    Reading::NotStored(warning) => import.add_warning(entry.number, warning),
                    Reading::Failure(failure) => failures.push(failure),
                }
            }
            named
                .refused
                .extend(self.report(import, table, failures, erased_keys).await?);
        }
        Ok(named)
    }

    /// Reports the manager cells of rows that are refused anyway, or their faults would show only
    /// at the next try.
    pub async fn check_refused(
        &mut self,
        import: &mut Import,
        table: &Table,
        rows: Vec<Line<()>>,
        erased_keys: ErasedKeys,
    ) -> Result<()> {
        if !row::has_managers(table.header()) {
            return Ok(());
        }
        let mut pass = table.pass();
        for batch in batches(rows, |line| line.weight) {
            let mut failures = Vec::new();
            for Line { number, .. } in batch {
                let cells = pass.read_again(number, |cells| row::manager_cells(cells))?;
                // An error cell is reported as such.
                if !cells.iter().any(|(_, cell)| damage::is_error_value(cell))
                    && let Reading::Failure(failure) = self.reading_of(table, number, &cells)
                {
                    failures.push(failure);
                }
            }
            self.report(import, table, failures, erased_keys).await?;
        }
        Ok(())
    }

    /// Gives the rows that are refused. One whose cell names an erased person only gets a warning.
    async fn report(
        &mut self,
        import: &mut Import,
        table: &Table,
        failures: Vec<Failure>,
        erased_keys: ErasedKeys,
    ) -> Result<Vec<usize>> {
        let unknown = || {
            failures
                .iter()
                .filter_map(|failure| failure.unknown_cell.as_deref())
        };
        let erased = erased_keys
            .among(&import.unit, || unknown().flat_map(keys_in).collect())
            .await?;
        let mut refused = Vec::new();
        for Failure {
            number,
            error,
            unknown_cell,
        } in failures
        {
            if unknown_cell
                .is_some_and(|cell| keys_in(&cell).iter().any(|key| erased.contains(key)))
            {
                import.add_warning(number, FieldError::new(error.field, ERASED));
                continue;
            }
            if self.mismatch.is_none() {
                self.mismatch = Some(
                    MANAGER
                        .mismatch(&import.unit, Entity, table, Some(row::own_keys))
                        .await?,
                );
            }
            let mut of_the_column = self
                .mismatch
                .iter()
                .flatten()
                .map(|mismatch| mismatch.error.clone());
            let explains = |cause: &FieldError| {
                cause.field == error.field || error.has_code("columns_disagree")
            };
            import.add_error(number, of_the_column.find(explains).unwrap_or(error));
            refused.push(number);
        }
        Ok(refused)
    }

    fn reading_of(&self, table: &Table, number: usize, cells: &ManagerCells) -> Reading {
        let texts: Vec<&str> = cells.iter().map(|(_, cell)| cell.as_str()).collect();
        let failure = |error, unknown_cell| {
            Reading::Failure(Failure {
                number,
                error,
                unknown_cell,
            })
        };
        match self.present.agree_on(&texts) {
            Ok(None) => Reading::Blank,
            Ok(Some((_, manager))) => Reading::Manager(manager),
            Err(Unclear::Nobody(place)) => {
                let (field, cell) = &cells[place];
                match self.absent.find(cell) {
                    Found::Nobody if is_a_governing_body(cell) => {
                        let message =
                            format!("`{}` is no employee, so it is not stored", shown(cell));
                        Reading::NotStored(FieldError::new(*field, message))
                    }
                    Found::Nobody => failure(nobody(field, cell), Some(cell.clone())),
                    Found::One((Absence::Erased, _)) => {
                        Reading::NotStored(FieldError::new(*field, ERASED))
                    }
                    Found::One((Absence::Refused, _)) | Found::Several => {
                        Reading::NotStored(refused_row(field))
                    }
                }
            }
            Err(Unclear::Ambiguous(place, message)) => {
                failure(FieldError::new(cells[place].0, message), None)
            }
            Err(Unclear::Contradicted(place, message)) => failure(
                MANAGER.contradiction(table.header(), cells[place].0, &message),
                None,
            ),
        }
    }
}

/// What one row's cells come to.
enum Reading {
    Blank,
    Manager(EmployeeId),
    /// With the warning that says why.
    NotStored(FieldError),
    Failure(Failure),
}

/// A row whose cells lead to no one person.
struct Failure {
    number: usize,
    error: FieldError,
    /// A cell that names nobody, and so may name someone who was erased.
    unknown_cell: Option<String>,
}

fn keys_in(cell: &str) -> [PersonalKey; 2] {
    [
        PersonalKey::number(exact_part(cell)),
        PersonalKey::address(exact_part(cell)),
    ]
}
