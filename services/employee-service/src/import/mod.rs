//! Importing employees: read the rows, match them to people, settle the org chart, and then save.

mod chart;
mod matching;
mod row;

use std::collections::{HashMap, HashSet};

use service_host::{
    Problem, Unit,
    sheet::{Import, Outcome},
};
use unit_of_work::{Result, TenantScope, Tracked, text};
use uuid::Uuid;

use self::{
    matching::{Entry, Stored},
    row::Row,
};
use crate::{
    db::{
        Context,
        employee::{Entity, MANAGER},
    },
    domain::{Employee, EmployeeId},
};

/// Events are built for this many rows at a time, not for the whole file.
const CHUNK: usize = 1024;

pub async fn run(import: &mut Import) -> Result<(), Problem> {
    let mut rows = import.rows(&row::LAYOUT, Row::read)?;
    if rows.iter().any(|(_, row)| row.has_foreign_status) {
        import.ignore("status");
        rows.iter_mut().for_each(|(_, row)| row.status = None);
    }
    Context(&import.unit).lock_org_chart().await?;
    let mut stored = Stored::load(&import.unit, &rows).await?;
    let entries = matching::match_rows(import, &stored, rows);
    let leavers = entries.iter().filter(|entry| entry.has_left && !entry.is_new).map(|entry| entry.id);
    stored.add(import.unit.lock_all(import.unit.rows(Entity).filter(MANAGER.is_any_of(leavers))).await?);
    let (mut entries, mut managers) = chart::settle(import, &stored, entries);
    give_numbers(import, &mut entries).await?;

    // Stored people go first, since they may free an address that a new one takes.
    entries.sort_by_key(|entry| entry.is_new);
    let mut chunk = Vec::new();
    for entry in entries {
        let (is_new, manager_id) = (entry.is_new, managers.remove(&entry.id).flatten());
        let employee = entry.row.apply(entry.id, stored.people.remove(&entry.id), manager_id, &import.unit)?;
        import.count(Outcome::of(is_new, employee.is_changed()));
        chunk.push(employee);
        if chunk.len() == CHUNK {
            save(import, &mut chunk).await?;
        }
    }
    chunk.extend(moved_up(stored, &managers)?);
    Ok(save(import, &mut chunk).await?)
}

async fn save(import: &Import, chunk: &mut Vec<Tracked<Employee>>) -> Result<()> {
    let mut chunk = std::mem::take(chunk);
    if import.writes() { import.unit.save_all(&mut chunk).await } else { Ok(()) }
}

/// People who are not in the file, but whose manager leaves in it.
fn moved_up(stored: Stored, managers: &HashMap<EmployeeId, Option<EmployeeId>>) -> Result<Vec<Tracked<Employee>>> {
    let mut others: Vec<_> = stored.people.into_values().collect();
    for employee in &mut others {
        let manager_id = managers.get(&employee.id).copied().flatten();
        employee.apply(|employee| Ok(employee.report_to(manager_id)))?;
        employee.note(Some("Their manager left."));
    }
    Ok(others)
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
