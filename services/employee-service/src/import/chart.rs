//! Who reports to whom once the file is in: managers found, cycles refused, and leavers' reports moved up.

use std::collections::{HashMap, HashSet};

use service_host::sheet::{Directory, Found, Import};
use unit_of_work::Error;

use super::matching::{Entry, Stored, row_keys};
use crate::domain::{EmployeeId, Status};

type Managers = HashMap<EmployeeId, Option<EmployeeId>>;

/// Gives the rows that stand, and everyone's manager.
pub fn settle(import: &mut Import, stored: &Stored, mut entries: Vec<Entry>) -> (Vec<Entry>, Managers) {
    let directory = directory(stored, &entries);
    let mut refused: HashMap<EmployeeId, &str> = HashMap::new();
    let mut given = Managers::new();
    for entry in &entries {
        match entry.row.manager.as_deref().map(|cell| directory.find(cell)) {
            None => {}
            // Some tools list the person at the top as their own manager.
            Some(Found::One(manager)) => {
                given.insert(entry.id, Some(manager).filter(|manager| *manager != entry.id));
            }
            Some(Found::Nobody) => {
                refused.insert(entry.id, "names nobody in the staff list or in this file's good rows");
            }
            Some(Found::Several) => {
                refused.insert(entry.id, "is the name of several people; use an email or a number");
            }
        }
    }

    // A refused row's stored manager comes back into force, which may close another cycle.
    let mut managers = loop {
        refuse_reports_of_missing(stored, &given, &mut refused);
        let mut managers: Managers =
            stored.people.values().map(|employee| (employee.id, employee.manager_id)).collect();
        managers.extend(given.iter().filter(|(id, _)| !refused.contains_key(id)));
        let in_cycles: Vec<EmployeeId> =
            cycles(&managers).into_iter().filter(|id| given.contains_key(id) && !refused.contains_key(id)).collect();
        if in_cycles.is_empty() {
            break managers;
        }
        refused
            .extend(in_cycles.into_iter().map(|id| (id, "would make the employee their own manager, through others")));
    };
    entries.retain(|entry| {
        let reason = refused.get(&entry.id);
        reason
            .inspect(|reason| import.refuse(entry.number, "managerId", Error::invalid("managerId", **reason)))
            .is_none()
    });

    let have_left =
        stored.people.values().filter(|employee| employee.status == Status::Terminated).map(|employee| employee.id);
    let leavers = have_left.chain(entries.iter().filter(|entry| entry.has_left).map(|entry| entry.id)).collect();
    move_up_past(&leavers, &mut managers);
    (entries, managers)
}

fn directory(stored: &Stored, entries: &[Entry]) -> Directory<EmployeeId> {
    let mut directory = Directory::default();
    for entry in entries {
        let [number, email, _] = row_keys(&entry.row);
        directory.add(entry.id, number, email, Some(entry.name_key.clone()));
    }
    for employee in stored.people.values() {
        directory.add(
            employee.id,
            Some(employee.number_key.clone()),
            employee.email_key.clone(),
            Some(employee.name_key.clone()),
        );
    }
    directory
}

/// A new person whose row is refused will not exist, so nobody can report to them.
fn refuse_reports_of_missing(stored: &Stored, given: &Managers, refused: &mut HashMap<EmployeeId, &str>) {
    let mut reports: HashMap<EmployeeId, Vec<EmployeeId>> = HashMap::new();
    given
        .iter()
        .filter_map(|(id, manager)| Some((*id, (*manager)?)))
        .for_each(|(id, manager)| reports.entry(manager).or_default().push(id));
    let mut pending: Vec<EmployeeId> = refused.keys().copied().collect();
    while let Some(id) = pending.pop() {
        for report in reports.remove(&id).filter(|_| !stored.people.contains_key(&id)).unwrap_or_default() {
            refused.entry(report).or_insert("names someone whose own row is refused");
            pending.push(report);
        }
    }
}

/// Everyone who is on a cycle. Each person is visited once.
fn cycles(managers: &Managers) -> Vec<EmployeeId> {
    let (mut visited, mut on_cycles) = (HashSet::new(), Vec::new());
    for &start in managers.keys() {
        let (mut path, mut next) = (Vec::new(), Some(start));
        while let Some(id) = next.filter(|id| visited.insert(*id)) {
            path.push(id);
            next = managers.get(&id).copied().flatten();
        }
        on_cycles.extend(path.into_iter().skip_while(|id| Some(*id) != next));
    }
    on_cycles
}

/// Leavers stay under the manager that they had.
fn move_up_past(leavers: &HashSet<EmployeeId>, managers: &mut Managers) {
    let mut nearest = managers.clone();
    for (&start, own) in managers.iter_mut().filter(|(id, _)| !leavers.contains(id)) {
        let (mut path, mut manager) = (vec![start], *own);
        while let Some(leaver) = manager.filter(|id| leavers.contains(id)) {
            path.push(leaver);
            manager = nearest.get(&leaver).copied().flatten();
        }
        nearest.extend(path.into_iter().map(|id| (id, manager)));
        *own = manager;
    }
}
