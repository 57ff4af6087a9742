//! Who reports to whom once the file is in: managers found, cycles refused, and leavers' reports moved up.

use std::collections::{HashMap, HashSet};

use service_host::sheet::{Directory, Found, Import, Unclear};
use unit_of_work::{Error, Result, text};

use super::{matching::Entry, row::Row, stored::Stored};
use crate::domain::{Change, Details, Employee, EmployeeId, Handover, Status};

type Managers = HashMap<EmployeeId, Option<EmployeeId>>;

/// Who is under whom once the file is in.
pub struct Chart {
    /// As the file and the stored records have them. Someone may be under a leaver here.
    named: Managers,
    /// With everyone who works here moved up past the leavers.
    settled: Managers,
    /// Each leaver's employment.
    leavers: HashMap<EmployeeId, i32>,
}

/// Why a row's manager is not taken.
enum NoManager {
    /// The cell names nobody, or several people. It keeps the row out.
    Unclear(Error),
    /// The manager's own row is kept out.
    RowRefused(Error),
}

impl Chart {
    pub fn manager_of(&self, id: EmployeeId) -> Option<EmployeeId> {
        self.settled.get(&id).copied().flatten()
    }

    /// Gives a stored employee their manager, and notes the leavers whom they are moved past.
    pub fn place(&self, employee: &mut Employee) -> Result<Change> {
        let settled = self.manager_of(employee.id);
        if settled == employee.manager_id {
            return Ok(Change::Updated);
        }
        let manager_of = |id: &EmployeeId| self.named.get(id).copied().flatten();
        let named = manager_of(&employee.id);
        employee.take_details(Details { manager_id: Some(named), ..Details::default() })?;
        let line = std::iter::successors(named, manager_of).take_while(|id| Some(*id) != settled);
        let handovers = line.take(MOST_HANDOVERS).map(|leaver_id| Handover {
            leaver_id,
            employment: self.leavers[&leaver_id],
            manager_id: Some(leaver_id),
        });
        Ok(employee.hand_over(handovers, settled))
    }
}

/// A line of leavers can be as long as the file, and would then be stored for each of their reports.
const MOST_HANDOVERS: usize = 16;
const REFUSED_ROW: &str = "names someone whose own row is refused, and is left as it was";

/// Whom a file's manager cells may mean.
pub struct Names {
    pub present: Directory<EmployeeId>,
    /// The rows that are kept out.
    absent: Directory<()>,
}

impl Names {
    pub fn in_rows<'a>(rows: impl Iterator<Item = &'a Row> + Clone) -> Self {
        let cells = || rows.clone().flat_map(|row| &row.managers).map(|(_, cell)| cell.as_str());
        Self { present: Directory::for_cells(cells()), absent: Directory::for_cells(cells()) }
    }

    pub fn add_refused(&mut self, row: &Row) {
        let ([number, email, _], (first, last)) = (row.keys(), row.name());
        self.absent.add((), number, email, first.map(|first| text::name_key(first, last)));
    }

    fn add_present(&mut self, stored: &Stored, entries: &[Entry]) {
        for entry in entries {
            let [number, email, _] = entry.row.keys();
            self.present.add(entry.id, number, email, Some(entry.name_key.clone()));
        }
        for employee in stored.people.values() {
            let (number, name) = (Some(employee.number_key.clone()), Some(employee.name_key.clone()));
            self.present.add(employee.id, number, employee.email_key.clone(), name);
        }
    }

    fn manager(&self, row: &Row) -> Result<Option<EmployeeId>, NoManager> {
        let cells: Vec<&str> = row.managers.iter().map(|(_, cell)| cell.as_str()).collect();
        let (place, message) = match self.present.agree_on(&cells) {
            Ok(found) => return Ok(found.map(|(_, id)| id)),
            Err(Unclear::Nobody(place)) if matches!(self.absent.find(cells[place]), Found::One(())) => {
                return Err(NoManager::RowRefused(Error::invalid(row.managers[place].0, REFUSED_ROW)));
            }
            Err(Unclear::Nobody(place)) => {
                let way = "give a number, an email or a full name, or leave the column unread with `map=manager:`";
                (place, format!("names nobody in the staff list or in this file; {way}"))
            }
            Err(Unclear::Ambiguous(place, message)) => (place, message),
        };
        Err(NoManager::Unclear(Error::invalid(row.managers[place].0, message)))
    }
}

/// Gives the rows that stand, and everyone's manager.
pub fn settle(import: &mut Import, stored: &Stored, mut names: Names, mut entries: Vec<Entry>) -> (Vec<Entry>, Chart) {
    names.add_present(stored, &entries);
    let (mut given, mut refused) = (Managers::new(), HashMap::new());
    for entry in &entries {
        match names.manager(&entry.row) {
            Ok(None) => {}
            // Some tools list the person at the top as their own manager.
            Ok(Some(manager)) => drop(given.insert(entry.id, Some(manager).filter(|manager| *manager != entry.id))),
            Err(NoManager::Unclear(error)) => drop(refused.insert(entry.id, error)),
            Err(NoManager::RowRefused(warning)) => import.warn(entry.number, warning),
        }
    }

    // A new person whose row is refused will not exist, so nobody can report to them.
    let is_missing = |refused: &HashMap<EmployeeId, Error>, manager: &Option<EmployeeId>| {
        manager.is_some_and(|id| refused.contains_key(&id) && !stored.people.contains_key(&id))
    };
    // A refused row's stored manager comes back into force, which may close another cycle.
    let managers = loop {
        let mut managers: Managers =
            stored.people.values().map(|employee| (employee.id, employee.manager_id)).collect();
        managers
            .extend(given.iter().filter(|(id, manager)| !refused.contains_key(id) && !is_missing(&refused, manager)));
        let is_given = |id: &EmployeeId| {
            !refused.contains_key(id) && given.get(id).is_some_and(|manager| !is_missing(&refused, manager))
        };
        let in_cycles: Vec<EmployeeId> = cycles(&managers).into_iter().filter(is_given).collect();
        if in_cycles.is_empty() {
            break managers;
        }
        let cycle = || Error::invalid("managerId", "would make the employee their own manager, through others");
        refused.extend(in_cycles.into_iter().map(|id| (id, cycle())));
    };
    for entry in entries.iter().filter(|entry| !refused.contains_key(&entry.id)) {
        if given.get(&entry.id).is_some_and(|manager| is_missing(&refused, manager)) {
            import.warn(entry.number, Error::invalid("managerId", REFUSED_ROW));
        }
    }
    entries.retain(|entry| {
        refused.remove(&entry.id).map(|error| import.refuse(entry.number, "managerId", error)).is_none()
    });

    let have_left =
        stored.people.values().filter(|employee| employee.status == Status::Terminated).map(|employee| employee.id);
    let leave_now = entries.iter().filter(|entry| entry.has_left).map(|entry| entry.id);
    let employment_of = |id: EmployeeId| stored.people.get(&id).map_or(1, |employee| employee.employment);
    let leavers = have_left.chain(leave_now).map(|id| (id, employment_of(id))).collect();
    let settled = moved_up_past(&leavers, &managers);
    (entries, Chart { named: managers, settled, leavers })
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
fn moved_up_past(leavers: &HashMap<EmployeeId, i32>, named: &Managers) -> Managers {
    let mut managers = named.clone();
    // For each leaver who has been passed, the first manager above them who has not left.
    let mut nearest = Managers::new();
    for (_, manager) in managers.iter_mut().filter(|(id, _)| !leavers.contains_key(id)) {
        let mut passed = Vec::new();
        while let Some(leaver) = manager.filter(|id| leavers.contains_key(id)) {
            passed.push(leaver);
            *manager = nearest.get(&leaver).or(named.get(&leaver)).copied().flatten();
        }
        nearest.extend(passed.into_iter().map(|leaver| (leaver, *manager)));
    }
    managers
}
