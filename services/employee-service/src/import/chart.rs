//! Who reports to whom once the file is in: cycles refused, and leavers' reports moved up.

use std::collections::{HashMap, HashSet};

use service_host::sheet::Import;
use unit_of_work::{Error, Result};

use super::{
    entry::Entry,
    links::Links,
    managers::{Named, refused_row},
    row::Comeback,
};
use crate::domain::{Change, Details, Employee, EmployeeId, Handover};

type Managers = HashMap<EmployeeId, Option<EmployeeId>>;

/// Who is under whom once the file is in.
pub struct Chart {
    /// As the file and the stored records have them. Someone may be under a leaver here.
    named: Managers,
    /// With everyone who works here moved up past the leavers.
    settled: Managers,
    /// Each leaver's employment.
    leavers: HashMap<EmployeeId, i32>,
    /// Those who go back to a manager who is reinstated.
    handed_back: HashSet<EmployeeId>,
}

impl Chart {
    pub fn manager_of(&self, id: EmployeeId) -> Option<EmployeeId> {
        self.settled.get(&id).copied().flatten()
    }

    pub fn is_handed_back(&self, id: EmployeeId) -> bool {
        self.handed_back.contains(&id)
    }

    /// Gives a stored employee their manager, and notes the leavers whom they are moved past.
    pub fn place(&self, employee: &mut Employee) -> Result<Change> {
        let settled = self.manager_of(employee.id);
        if settled == employee.manager_id {
            return Ok(Change::Updated);
        }
        let manager_of = |id: &EmployeeId| self.named.get(id).copied().flatten();
        let named = manager_of(&employee.id);
        employee.take_details(Details {
            manager_id: Some(named),
            ..Details::default()
        })?;
        let line = std::iter::successors(named, manager_of).take_while(|id| Some(*id) != settled);
        let handovers = line.take(MOST_HANDOVERS).map(|leaver_id| Handover {
            leaver_id,
            employment: self.leavers[&leaver_id],
            manager_id: Some(leaver_id),
        });
        Ok(employee.hand_over(handovers, settled))
    }
}

/// A line of leavers can be as long as the file, and would then be stored for each of their
/// reports.
const MOST_HANDOVERS: usize = 16;

/// Leaves the rows that stand in `entries`, and gives everyone's manager. `links` gets all whom the
/// chart involves.
pub async fn settle(
    import: &mut Import,
    links: &mut Links,
    named: &Named,
    entries: &mut Vec<Entry>,
) -> Result<Chart> {
    let for_today = entries.iter().filter(|entry| !entry.plans_manager());
    let given: Managers = for_today
        .filter_map(|entry| Some((entry.id, *named.managers.get(&entry.number)?)))
        .collect();
    let refused = entries
        .iter()
        .filter(|entry| named.refused.contains(&entry.number));
    let mut refused: HashSet<EmployeeId> = refused.map(|entry| entry.id).collect();
    let reinstated = entries
        .iter()
        .filter(|entry| entry.comeback == Some(Comeback::Reinstate));
    let mut handed_over = links
        .add_handed_over(&import.unit, reinstated.map(|entry| entry.id).collect())
        .await?;
    let new: HashSet<EmployeeId> = entries
        .iter()
        .filter(|entry| entry.is_new)
        .map(|entry| entry.id)
        .collect();
    let stored_managers = Vec::from_iter(
        given
            .values()
            .flatten()
            .copied()
            .filter(|id| !new.contains(id)),
    );
    links
        .add_with_managers(&import.unit, stored_managers)
        .await?;
    let leavers = Vec::from_iter(
        entries
            .iter()
            .filter(|entry| entry.has_left && !entry.is_new)
            .map(|entry| entry.id),
    );
    links.add_reports_of(&import.unit, leavers).await?;

    // A new person whose row is refused will not exist, so nobody can report to them.
    let is_missing = |refused: &HashSet<EmployeeId>, manager: &Option<EmployeeId>| {
        manager.is_some_and(|id| refused.contains(&id) && new.contains(&id))
    };
    let mut on_cycles = HashSet::new();
    // A refused row's stored manager comes back into force, which may close another cycle.
    let managers = loop {
        let mut managers: Managers = links
            .0
            .values()
            .map(|link| (link.id, link.manager_id))
            .collect();
        handed_over.retain(|report| !refused.contains(&report.leaver_id));
        managers.extend(
            handed_over
                .iter()
                .map(|report| (report.id, report.manager_id)),
        );
        managers.extend(
            given
                .iter()
                .filter(|(id, manager)| !refused.contains(id) && !is_missing(&refused, manager)),
        );
        let is_given = |id: &EmployeeId| {
            !refused.contains(id)
                && given
                    .get(id)
                    .is_some_and(|manager| !is_missing(&refused, manager))
        };
        let on_a_cycle: HashSet<EmployeeId> = cycles(&managers).into_iter().collect();
        // Someone who has since come to be above their former manager stays where they are.
        if handed_over
            .extract_if(.., |report| on_a_cycle.contains(&report.id))
            .count()
            > 0
        {
            continue;
        }
        let found: Vec<EmployeeId> = on_a_cycle.into_iter().filter(is_given).collect();
        if found.is_empty() {
            break managers;
        }
        refused.extend(&found);
        on_cycles.extend(found);
    };
    for entry in entries.iter() {
        if on_cycles.contains(&entry.id) {
            let cycle = Error::invalid(
                "managerId",
                "would make the employee their own manager, through others",
            );
            import.refuse(entry.number, "managerId", cycle);
        } else if given
            .get(&entry.id)
            .is_some_and(|manager| is_missing(&refused, manager))
        {
            import.add_warning(entry.number, refused_row("managerId"));
        }
    }
    entries.retain(|entry| !refused.contains(&entry.id));

    let have_left = links.0.values().filter(|link| link.has_left);
    let mut leavers: HashMap<EmployeeId, i32> =
        have_left.map(|link| (link.id, link.employment)).collect();
    for entry in entries.iter() {
        if entry.has_left {
            leavers.insert(
                entry.id,
                links.0.get(&entry.id).map_or(1, |link| link.employment),
            );
        } else {
            leavers.remove(&entry.id);
        }
    }
    for entry in entries.iter().filter(|entry| !entry.has_left) {
        if given
            .get(&entry.id)
            .is_some_and(|manager| manager.is_some_and(|id| leavers.contains_key(&id)))
        {
            import.warn(
                entry.number,
                Error::invalid(
                    "managerId",
                    "names someone who has left, so that person's manager is taken",
                ),
            );
        }
    }
    let settled = moved_up_past(&leavers, &managers);
    let handed_back = handed_over.into_iter().map(|report| report.id).collect();
    Ok(Chart {
        named: managers,
        settled,
        leavers,
        handed_back,
    })
}

/// Everyone who is on a cycle. Each person is visited once.
fn cycles(managers: &Managers) -> Vec<EmployeeId> {
    let mut visited = HashSet::new();
    let mut on_cycles = Vec::new();
    for &start in managers.keys() {
        let mut path = Vec::new();
        let mut next = Some(start);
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
    for (_, manager) in managers
        .iter_mut()
        .filter(|(id, _)| !leavers.contains_key(id))
    {
        let mut passed = Vec::new();
        while let Some(leaver) = manager.filter(|id| leavers.contains_key(id)) {
            passed.push(leaver);
            *manager = nearest
                .get(&leaver)
                .or(named.get(&leaver))
                .copied()
                .flatten();
        }
        nearest.extend(passed.into_iter().map(|leaver| (leaver, *manager)));
    }
    managers
}
