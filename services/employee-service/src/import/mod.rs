//! Importing employees: read the rows, match them to people, settle the org chart, and then save.

mod chart;
mod employment;
mod headers;
mod identity;
mod matching;
mod row;
mod stored;

use std::collections::HashSet;

use service_host::{
    Problem, Unit,
    sheet::{FileRows, Import, Outcome},
};
use unit_of_work::{Result, TenantScope, Tracked, text};
use uuid::Uuid;

pub use self::headers::FORM;
use self::{
    chart::{Chart, Names},
    matching::Entry,
    row::Row,
    stored::Stored,
};
use crate::{
    db::{
        Context,
        employee::{Entity, MANAGER},
        transitions::MANAGER_LEFT,
    },
    domain::{Employee, Status},
    export::{self, Numbers},
};

/// Events are built for this many rows at a time, not for the whole file.
const CHUNK: usize = 1024;

pub async fn run(import: &mut Import) -> Result<(), Problem> {
    let FileRows { good: rows, refused, defaults } = import.read(&FORM, |cells| Box::new(Row::read(cells)))?;
    if import.has("firstName") {
        import.ignore("fullName");
    }
    if rows.iter().any(|(_, row)| row.has_status_cell) && rows.iter().all(|(_, row)| row.status.is_none()) {
        import.ignore("status");
    }
    let mut names = Names::in_rows(rows.iter().map(|(_, row)| &**row).chain([&*defaults]));
    refused.into_iter().for_each(|row| names.add_refused(&row));
    Context(&import.unit).lock_org_chart().await?;
    let mut stored = Stored::load(&import.unit, &rows, &names.present).await?;
    let entries = matching::match_rows(import, &stored, rows, &defaults, |row| names.add_refused(row));
    let leavers = entries.iter().filter(|entry| entry.has_left && !entry.is_new).map(|entry| entry.id);
    stored.add(import.unit.lock_all(import.unit.rows(Entity).filter(MANAGER.is_any_of(leavers))).await?);
    let (mut entries, chart) = chart::settle(import, &stored, names, entries);
    let numbers = if import.is_dry_run() { numbers_for_changes(&stored, &entries) } else { Numbers::new() };
    give_numbers(import, &mut entries).await?;

    // Stored people go first, since they may free an address that a new one takes.
    entries.sort_by_key(|entry| entry.is_new);
    let mut chunk = Vec::new();
    for entry in entries {
        let tracked = stored.people.remove(&entry.id);
        let before = tracked.as_deref().filter(|_| import.is_dry_run()).cloned();
        let employee = entry.row.apply(entry.id, tracked, &chart, &import.unit)?;
        import.count(Outcome::of(entry.is_new, employee.is_changed()));
        compare(import, Some(entry.number), before, &employee, &numbers);
        chunk.push(employee);
        if chunk.len() == CHUNK {
            save(import, &mut chunk).await?;
        }
    }
    chunk.extend(moved_up(import, stored, &chart, &numbers)?);
    Ok(save(import, &mut chunk).await?)
}

async fn save(import: &Import, chunk: &mut Vec<Tracked<Employee>>) -> Result<()> {
    let mut chunk = std::mem::take(chunk);
    if !import.writes() {
        return Ok(());
    }
    let changed = Vec::from_iter(chunk.iter().map(Tracked::is_changed));
    import.unit.save_all(&mut chunk).await?;
    let saved = chunk.iter().zip(changed).filter(|(_, is_changed)| *is_changed).map(|(employee, _)| &**employee);
    let leavers = Vec::from_iter(saved.filter(|employee| employee.status == Status::Terminated));
    Context(&import.unit).cancel_plans_of(&leavers).await
}

/// People who are not in the file, but whose manager leaves in it.
fn moved_up(import: &mut Import, stored: Stored, chart: &Chart, numbers: &Numbers) -> Result<Vec<Tracked<Employee>>> {
    let mut others: Vec<_> = stored.people.into_values().collect();
    others.sort_by_key(|employee| employee.id);
    for employee in &mut others {
        let before = import.is_dry_run().then(|| (**employee).clone());
        employee.apply(|employee| chart.place(employee))?;
        employee.note(Some(MANAGER_LEFT));
        compare(import, None, before, employee, numbers);
    }
    Ok(others)
}

fn compare(
    import: &mut Import,
    row: Option<usize>,
    before: Option<Employee>,
    after: &Tracked<Employee>,
    numbers: &Numbers,
) {
    if let Some(before) = before.filter(|_| after.is_changed()) {
        let [old, new] = [&before, after].map(|employee| export::values(employee, numbers, import.unit.today()));
        import.compare(row, before.id, &before.label(), &old, &new);
    }
}

/// A new manager with no number yet is shown by their row.
fn numbers_for_changes(stored: &Stored, entries: &[Entry]) -> Numbers {
    let in_file = entries.iter().filter(|entry| entry.is_new).map(|entry| {
        let number = entry.row.details.employee_number.clone();
        (entry.id, number.map_or_else(|| format!("row {}", entry.number), Into::into))
    });
    in_file.chain(stored.people.values().map(|employee| (employee.id, employee.employee_number.clone()))).collect()
}

async fn give_numbers(import: &Import, entries: &mut [Entry]) -> Result<()> {
    let in_file: HashSet<String> =
        entries.iter().filter_map(|entry| entry.row.details.employee_number.as_deref().map(text::key)).collect();
    let mut lacking: Vec<_> =
        entries.iter_mut().filter(|entry| entry.is_new && entry.row.details.employee_number.is_none()).collect();
    lacking.reverse();
    while !lacking.is_empty() {
        let numbers = numbers(&import.unit, lacking.len(), import.writes()).await?;
        for number in numbers.into_iter().filter(|number| !in_file.contains(&text::key(number))) {
            lacking.pop().into_iter().for_each(|entry| entry.row.details.employee_number = Some(number.clone().into()));
        }
    }
    Ok(())
}

/// A run that saves nothing uses up no numbers.
async fn numbers(unit: &Unit, count: usize, for_real: bool) -> Result<Vec<String>> {
    if for_real { Context(unit).next_numbers(count).await } else { Ok(vec![Uuid::now_v7().to_string(); count]) }
}
