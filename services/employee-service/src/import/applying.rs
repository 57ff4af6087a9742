//! The pass that saves: each main row that stands is read again and applied to its person.

use std::collections::HashSet;

use service_host::sheet::{Import, Outcome, Subject};
use sheet::{Fingerprint, Table, batches};
use unit_of_work::{Error, Result, TenantScope, Tracked, text};

use super::{
    chart::Chart,
    entry::Entry,
    links::{Link, Links},
    meaning::Terms,
    row::Row,
    stored::Stored,
};
use crate::{
    db::{
        Context,
        employee::{Entity, ID},
        transitions::{MANAGER_LEFT, MANAGER_REINSTATED},
    },
    domain::{Employee, EmployeeId, Status},
    export::{self, Numbers},
};

/// Managers whose numbers are read at once.
const PAGE: usize = 5000;

/// All that the earlier passes have settled.
pub struct Settled<'a> {
    pub table: &'a Table,
    pub terms: &'a Terms,
    pub entries: Vec<Entry>,
    pub links: Links,
    pub chart: Chart,
    /// The keys of the file's own numbers, which no generated one may take.
    pub numbers_in_file: HashSet<Fingerprint>,
}

impl Settled<'_> {
    pub async fn apply(&self, import: &mut Import) -> Result<()> {
        let mut changed = Vec::new();
        let mut new = Vec::new();
        for entry in &self.entries {
            let is_changed = entry.is_changed
                || self
                    .links
                    .0
                    .get(&entry.id)
                    .is_some_and(|link| self.moves(link));
            match Outcome::of(entry.is_new, is_changed) {
                Outcome::Created if import.writes() => new.push(entry),
                Outcome::Updated if import.writes() || import.is_dry_run() => changed.push(entry),
                outcome => count(import, entry, outcome),
            }
        }
        let numbers = if import.is_dry_run() {
            self.numbers_for_changes(import).await?
        } else {
            Numbers::new()
        };
        // Stored people go first, since they may free an address that a new one takes.
        self.update(import, changed, &numbers).await?;
        self.create(import, new).await?;
        if import.writes() || import.is_dry_run() {
            self.move_others_up(import, &numbers).await?;
        }
        Ok(())
    }

    fn moves(&self, link: &Link) -> bool {
        self.chart.manager_of(link.id) != link.manager_id
    }

    async fn update(
        &self,
        import: &mut Import,
        entries: Vec<&Entry>,
        numbers: &Numbers,
    ) -> Result<()> {
        let mut pass = self.table.pass();
        for batch in batches(entries, |entry| entry.weight) {
            let mut stored =
                Stored::lock(&import.unit, batch.iter().map(|entry| entry.id).collect()).await?;
            let mut employees = Vec::new();
            let mut returners = Vec::new();
            for entry in batch {
                let mut row = pass.read_again(entry.number, Row::read)?;
                let tracked = stored
                    .people
                    .remove(&entry.id)
                    .ok_or(Error::NotFound("employee"))?;
                // Its warnings were given when it was matched.
                self.terms.fit(
                    entry.number,
                    &mut row,
                    &tracked,
                    stored.taken_back(entry.id),
                    &mut Vec::new(),
                )?;
                let before = import.is_dry_run().then(|| (*tracked).clone());
                if row.comeback.is_some() && tracked.status == Status::Terminated {
                    returners.push((employees.len(), (*tracked).clone()));
                }
                let employee = row.apply(entry.id, Some(tracked), &self.chart, &import.unit)?;
                count(import, entry, Outcome::of(false, employee.is_changed()));
                compare(import, Some(entry.number), before, &employee, numbers);
                employees.push(employee);
            }
            for (place, before) in returners.iter().filter(|_| import.writes()) {
                Context(&import.unit)
                    .follow_return(&employees[*place], before)
                    .await?;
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
                let mut row = pass.read_again(entry.number, Row::read)?;
                self.terms.fit_new(entry.number, &mut row, &mut Vec::new());
                rows.push(row);
            }
            self.give_numbers(import, &mut rows).await?;
            let mut employees = Vec::new();
            for (entry, row) in batch.into_iter().zip(rows) {
                employees.push(row.apply(entry.id, None, &self.chart, &import.unit)?);
                count(import, entry, Outcome::Created);
            }
            save(import, employees).await?;
        }
        Ok(())
    }

    async fn give_numbers(&self, import: &Import, rows: &mut [Row]) -> Result<()> {
        let mut lacking = Vec::from_iter(
            rows.iter_mut()
                .filter(|row| row.details.employee_number.is_none())
                .rev(),
        );
        if import.is_dry_run() {
            // No rollback gives a number back.
            for row in lacking.drain(..) {
                row.details.employee_number =
                    Some(format!("new {}", EmployeeId::fresh().uuid()).into());
            }
        }
        while !lacking.is_empty() {
            for number in Context(&import.unit).next_numbers(lacking.len()).await? {
                if !self
                    .numbers_in_file
                    .contains(&Fingerprint::of(text::key(&number)))
                    && let Some(row) = lacking.pop()
                {
                    row.details.employee_number = Some(number.into());
                }
            }
        }
        Ok(())
    }

    /// People who have no row that stands, but whose manager leaves or comes back in the file.
    async fn move_others_up(&self, import: &mut Import, numbers: &Numbers) -> Result<()> {
        let in_file: HashSet<EmployeeId> = self.entries.iter().map(|entry| entry.id).collect();
        let mut others = Vec::from_iter(self.links.0.values());
        others.retain(|link| self.moves(link) && !in_file.contains(&link.id));
        others.sort_by_key(|link| link.id);
        for batch in batches(others, |link| link.weight as usize) {
            let ids = Vec::from_iter(batch.iter().map(|link| link.id));
            let mut employees = import.unit.lock_each::<Employee>(ids).await?;
            for employee in &mut employees {
                let before = import.is_dry_run().then(|| (**employee).clone());
                employee.apply(|employee| self.chart.place(employee))?;
                employee.note(Some(if self.chart.is_handed_back(employee.id) {
                    MANAGER_REINSTATED
                } else {
                    MANAGER_LEFT
                }));
                compare(import, None, before, employee, numbers);
            }
            save(import, employees).await?;
        }
        Ok(())
    }

    /// The numbers of the managers whom stored people lose or get. A new manager with no number is
    /// shown by their row.
    async fn numbers_for_changes(&self, import: &Import) -> Result<Numbers> {
        let movers = self.links.0.values().filter(|link| self.moves(link));
        let managers: HashSet<EmployeeId> = movers
            .flat_map(|link| [link.manager_id, self.chart.manager_of(link.id)])
            .flatten()
            .collect();
        let mut numbers = Numbers::new();
        let stored = Vec::from_iter(
            managers
                .iter()
                .copied()
                .filter(|id| self.links.0.contains_key(id)),
        );
        for ids in stored.chunks(PAGE) {
            let page = import
                .unit
                .rows(Entity)
                .filter(ID.is_any_of(ids.iter().copied()));
            numbers.extend(
                page.columns::<(EmployeeId, String)>(&["id", "employee_number"])
                    .await?,
            );
        }
        let mut pass = self.table.pass();
        for entry in self
            .entries
            .iter()
            .filter(|entry| entry.is_new && managers.contains(&entry.id))
        {
            let number =
                pass.read_again(entry.number, |cells| cells.identifier("employeeNumber"))?;
            numbers.insert(
                entry.id,
                number.map_or_else(|| format!("row {}", entry.number), Into::into),
            );
        }
        Ok(numbers)
    }
}

/// A row that may make a plan is counted once it is known whether it does.
fn count(import: &mut Import, entry: &Entry, outcome: Outcome) {
    if entry.rank.is_none() {
        import.count(outcome);
    }
}

async fn save(import: &Import, mut employees: Vec<Tracked<Employee>>) -> Result<()> {
    if !import.writes() {
        return Ok(());
    }
    employees.retain(Tracked::is_changed);
    import.unit.save_all(&mut employees).await?;
    let saved = employees.iter().map(|employee| &**employee);
    let leavers = Vec::from_iter(saved.filter(|employee| employee.status == Status::Terminated));
    Context(&import.unit).cancel_plans_of(&leavers).await
}

fn compare(
    import: &mut Import,
    row: Option<usize>,
    before: Option<Employee>,
    after: &Tracked<Employee>,
    numbers: &Numbers,
) {
    if let Some(before) = before.filter(|_| after.is_changed()) {
        let [old, new] =
            [&before, after].map(|employee| export::values(employee, numbers, import.unit.today()));
        import.compare(
            Subject {
                row,
                id: before.id.uuid(),
                name: &before.label(),
                effective_on: None,
            },
            &old,
            &new,
        );
    }
}
