//! The pass that saves. Each main row that changes something is read again and applied to its
//! person.
//!
//! An import that will be refused writes nothing, and neither does a dry run, unless it has plans
//! to check. `Import::writes` tells. A dry run still applies the rows of stored people in memory,
//! to show what would change.
//!
//! The records are saved in batches, and not through `lifecycle::transitions::save`. The chart has
//! already moved the reports of leavers and of those who come back, so only what follows for plans
//! and past employments is done here.

use std::collections::HashSet;

use service_host::sheet::{Import, RowOutcome};
use sheet::{Fingerprint, Table, batches};
use unit_of_work::{Error, Result, Tracked, text};

use super::{
    model::{Entry, Link, Links, PAGE_SIZE, Row},
    preview::Difference,
    queries, reading,
    rules::{chart::Chart, context::FileContext, employment},
};
use crate::{
    employees::{
        model::{Employee, EmployeeId, Status},
        queries::numbers,
        rules::Change,
    },
    export::columns::ManagerNumbers,
    lifecycle::transitions::{self, MANAGER_LEFT, MANAGER_REINSTATED},
};

/// All that the earlier passes have settled.
pub struct Saver<'a> {
    pub table: &'a Table,
    pub context: &'a FileContext,
    pub entries: Vec<Entry>,
    pub links: Links,
    pub chart: Chart,

    /// The keys of the file's own numbers, which no generated one may take.
    pub numbers_in_file: HashSet<Fingerprint>,
}

/// A leaver whom a sync brings back.
struct Returner {
    index_in_batch: usize,
    before: Employee,
}

impl Saver<'_> {
    pub async fn run(self, import: &mut Import) -> Result<()> {
        let applies_to_stored = import.writes() || import.is_dry_run();

        let mut changed = Vec::new();
        let mut new = Vec::new();
        for entry in &self.entries {
            let link = self.links.get(&entry.id);
            let is_changed = entry.is_changed || link.is_some_and(|link| self.is_moved(link));
            match RowOutcome::of(entry.is_new, is_changed) {
                RowOutcome::Created if import.writes() => new.push(entry),
                RowOutcome::Updated if applies_to_stored => changed.push(entry),
                outcome => count(import, entry, outcome),
            }
        }

        let numbers = if import.is_dry_run() {
            self.manager_numbers(import).await?
        } else {
            ManagerNumbers::new()
        };

        // Stored people go first, since they may free an address that a new one takes.
        self.update(import, changed, &numbers).await?;
        self.create(import, new).await?;
        if applies_to_stored {
            self.move_people_without_rows(import, &numbers).await?;
        }
        Ok(())
    }

    fn is_moved(&self, link: &Link) -> bool {
        self.chart.manager_of(link.id) != link.manager_id
    }

    async fn update(
        &self,
        import: &mut Import,
        entries: Vec<&Entry>,
        numbers: &ManagerNumbers,
    ) -> Result<()> {
        let mut pass = self.table.pass();
        for batch in batches(entries, |entry| entry.weight) {
            let ids = batch.iter().map(|entry| entry.id).collect();
            let mut stored = queries::stored::lock(&import.unit, ids).await?;
            let mut employees = Vec::new();
            let mut returners = Vec::new();

            for entry in batch {
                let mut row = pass.read_again(entry.row_number, reading::row)?;
                let mut employee = stored
                    .people
                    .remove(&entry.id)
                    .ok_or(Error::NotFound("employee"))?;

                // Its warnings were given when it was matched.
                self.context.prepare_stored(
                    entry.row_number,
                    &mut row,
                    &employee,
                    stored.withdrawn_last_days_of(entry.id),
                    &mut Vec::new(),
                )?;
                if row.comeback.is_some() && employee.status == Status::Terminated {
                    returners.push(Returner {
                        index_in_batch: employees.len(),
                        before: Employee::clone(&employee),
                    });
                }

                let before = copy_for_preview(import, &employee);
                employment::update(&row, &mut employee, &self.chart, self.context)?;
                count(import, entry, RowOutcome::of(false, employee.is_changed()));
                preview(import, Some(entry.row_number), before, &employee, numbers);
                employees.push(employee);
            }

            if import.writes() {
                for returner in &returners {
                    let employee = &employees[returner.index_in_batch];
                    transitions::follow_return(&import.unit, employee, &returner.before).await?;
                }
            }
            save(import, employees).await?;
        }
        Ok(())
    }

    async fn create(&self, import: &mut Import, entries: Vec<&Entry>) -> Result<()> {
        let mut pass = self.table.pass();
        for batch in batches(entries, |entry| entry.weight) {
            let mut rows = Vec::new();
            for entry in &batch {
                let mut row = pass.read_again(entry.row_number, reading::row)?;
                self.context
                    .prepare_new(entry.row_number, &mut row, &mut Vec::new());
                rows.push(row);
            }
            self.fill_in_numbers(import, &mut rows).await?;

            let mut employees = Vec::new();
            for (entry, row) in batch.into_iter().zip(rows) {
                let employee = employment::create(&row, entry.id, &self.chart, self.context)?;
                employees.push(employee);
                count(import, entry, RowOutcome::Created);
            }
            save(import, employees).await?;
        }
        Ok(())
    }

    /// Gives a number to each row that has none, in the file's order.
    async fn fill_in_numbers(&self, import: &Import, rows: &mut [Row]) -> Result<()> {
        let mut lacking: Vec<&mut Row> = rows
            .iter_mut()
            .filter(|row| row.details.employee_number.is_none())
            .rev()
            .collect();

        // No rollback gives a number back, so a dry run makes its own up.
        if import.is_dry_run() {
            for row in lacking {
                let placeholder = format!("new {}", EmployeeId::fresh().uuid());
                row.details.employee_number = Some(placeholder.into());
            }
            return Ok(());
        }

        while !lacking.is_empty() {
            for number in numbers::issue_many(&import.unit, lacking.len()).await? {
                let fingerprint = Fingerprint::of(text::key(&number));
                if self.numbers_in_file.contains(&fingerprint) {
                    continue;
                }
                if let Some(row) = lacking.pop() {
                    row.details.employee_number = Some(number.into());
                }
            }
        }
        Ok(())
    }

    /// Moves the people who have no row that stands, but whose manager leaves or comes back in the
    /// file.
    async fn move_people_without_rows(
        &self,
        import: &mut Import,
        numbers: &ManagerNumbers,
    ) -> Result<()> {
        let in_file: HashSet<EmployeeId> = self.entries.iter().map(|entry| entry.id).collect();
        let mut moved: Vec<&Link> = self
            .links
            .values()
            .filter(|link| self.is_moved(link) && !in_file.contains(&link.id))
            .collect();
        moved.sort_by_key(|link| link.id);

        for batch in batches(moved, |link| link.weight as usize) {
            let ids: Vec<EmployeeId> = batch.iter().map(|link| link.id).collect();
            let mut employees = import.unit.lock_each::<Employee>(ids).await?;

            for employee in &mut employees {
                let before = copy_for_preview(import, employee);
                employee.apply(|employee| {
                    self.chart.assign_manager(employee);
                    Ok(Change::Updated)
                })?;

                let note = if self.chart.is_handed_back(employee.id) {
                    MANAGER_REINSTATED
                } else {
                    MANAGER_LEFT
                };
                employee.note(Some(note));
                preview(import, None, before, employee, numbers);
            }
            save(import, employees).await?;
        }
        Ok(())
    }

    /// The numbers of the managers whom stored people lose or get, for the preview. A new manager
    /// with no number is shown by their row.
    async fn manager_numbers(&self, import: &Import) -> Result<ManagerNumbers> {
        let mut managers = HashSet::new();
        for link in self.links.values().filter(|link| self.is_moved(link)) {
            managers.extend(link.manager_id);
            managers.extend(self.chart.manager_of(link.id));
        }

        let mut found = ManagerNumbers::new();
        let stored_managers: Vec<EmployeeId> = managers
            .iter()
            .copied()
            .filter(|id| self.links.contains_key(id))
            .collect();
        for page in stored_managers.chunks(PAGE_SIZE) {
            found.extend(numbers::of(&import.unit, page.iter().copied()).await?);
        }

        let mut pass = self.table.pass();
        for entry in &self.entries {
            if entry.is_new && managers.contains(&entry.id) {
                let own_number =
                    pass.read_again(entry.row_number, |cells| cells.identifier("employeeNumber"))?;
                let shown = match own_number {
                    Some(number) => number.into(),
                    None => format!("row {}", entry.row_number),
                };
                found.insert(entry.id, shown);
            }
        }
        Ok(found)
    }
}

/// A row that may make a plan is counted later, once it is known whether it does.
fn count(import: &mut Import, entry: &Entry, outcome: RowOutcome) {
    if !entry.may_make_plans() {
        import.count(outcome);
    }
}

async fn save(import: &Import, mut employees: Vec<Tracked<Employee>>) -> Result<()> {
    if !import.writes() {
        return Ok(());
    }
    employees.retain(Tracked::is_changed);
    import.unit.save_all(&mut employees).await?;

    let leavers: Vec<&Employee> = employees
        .iter()
        .filter(|employee| employee.status == Status::Terminated)
        .map(|employee| &**employee)
        .collect();
    transitions::cancel_plans_of(&import.unit, &leavers).await
}

/// Only a dry run has a preview, so only it pays for the copy.
fn copy_for_preview(import: &Import, employee: &Employee) -> Option<Employee> {
    import.is_dry_run().then(|| employee.clone())
}

fn preview(
    import: &mut Import,
    row_number: Option<usize>,
    before: Option<Employee>,
    after: &Tracked<Employee>,
    numbers: &ManagerNumbers,
) {
    if let Some(before) = &before
        && after.is_changed()
    {
        let difference = Difference {
            row_number,
            effective_on: None,
            before,
            after,
        };
        difference.report(import, numbers);
    }
}
