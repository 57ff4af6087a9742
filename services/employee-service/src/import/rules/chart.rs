//! Who reports to whom once the file is in.
//!
//! A request checks one new manager against the stored chart. That will not do for a file, where
//! two rows that swap a manager and a report are each a cycle alone, and sound together. So the
//! whole chart is worked out in memory, in two steps:
//!
//! 1. A [`Draft`] lays the file's managers over the stored ones, and refuses the rows that are on a
//!    cycle, until none is left.
//! 2. The [`Chart`] moves everyone who is then under a leaver up to the nearest manager who has not
//!    left.

use std::{
    collections::{HashMap, HashSet},
    iter,
};

use crate::{
    employees::model::{Employee, EmployeeId, Handover},
    import::model::{Entry, HandedOver, Links},
};

/// A chain of leavers can be as long as the file, and would then be stored for each of their
/// reports.
const MAX_HANDOVERS: usize = 16;

/// Each person's manager.
pub type Managers = HashMap<EmployeeId, Option<EmployeeId>>;

/// Each leaver's employment that has ended.
type Leavers = HashMap<EmployeeId, i32>;

/// What the file asks of the chart.
pub struct Draft {
    /// The managers that the rows name for today.
    pub given: Managers,

    /// The people whom the file creates.
    pub new: HashSet<EmployeeId>,

    /// The people whose rows are refused.
    pub refused: HashSet<EmployeeId>,

    /// Those among them whose rows were refused for a cycle.
    pub on_cycles: HashSet<EmployeeId>,

    /// Those who are to go back to a manager whom the file reinstates.
    pub handed_back: Vec<HandedOver>,
}

impl Draft {
    /// Refuses rows until the file closes no cycle, and returns everyone's manager.
    ///
    /// It takes several rounds, since a refused row's stored manager comes back into force, which
    /// may close another cycle.
    pub fn refuse_cycles(&mut self, links: &Links) -> Managers {
        loop {
            self.handed_back
                .retain(|report| !self.refused.contains(&report.leaver_id));
            let managers = self.over(links);
            let on_a_cycle = people_on_cycles(&managers);

            // Someone who has since come to be above their former manager stays where they are.
            let handed_back_before = self.handed_back.len();
            self.handed_back
                .retain(|report| !on_a_cycle.contains(&report.id));
            if self.handed_back.len() < handed_back_before {
                continue;
            }

            let to_refuse: Vec<EmployeeId> = on_a_cycle
                .into_iter()
                .filter(|id| self.given.contains_key(id) && self.is_followed(*id))
                .collect();
            if to_refuse.is_empty() {
                return managers;
            }
            self.refused.extend(&to_refuse);
            self.on_cycles.extend(to_refuse);
        }
    }

    /// The stored managers, with the file's laid over them.
    fn over(&self, links: &Links) -> Managers {
        let mut managers: Managers = links
            .values()
            .map(|link| (link.id, link.manager_id))
            .collect();
        for report in &self.handed_back {
            managers.insert(report.id, report.manager_id);
        }
        for (&id, &manager_id) in &self.given {
            if self.is_followed(id) {
                managers.insert(id, manager_id);
            }
        }
        managers
    }

    /// Whether the manager that this person's row names is taken.
    fn is_followed(&self, id: EmployeeId) -> bool {
        !self.refused.contains(&id) && !self.names_missing_manager(id)
    }

    pub fn given_manager(&self, id: EmployeeId) -> Option<EmployeeId> {
        self.given.get(&id).copied().flatten()
    }

    /// A new person whose row is refused will not exist, so nobody can report to them.
    pub fn names_missing_manager(&self, id: EmployeeId) -> bool {
        self.given_manager(id)
            .is_some_and(|manager| self.refused.contains(&manager) && self.new.contains(&manager))
    }
}

pub struct Chart {
    /// As the file and the stored records have them. Someone may be under a leaver here.
    named: Managers,

    /// With everyone who works here moved up past the leavers.
    settled: Managers,

    leavers: Leavers,

    /// Those who go back to a manager who is reinstated.
    handed_back: HashSet<EmployeeId>,
}

impl Chart {
    /// `named` is from [`Draft::refuse_cycles`], and `entries` are the rows that stand.
    pub fn new(draft: &Draft, named: Managers, links: &Links, entries: &[Entry]) -> Self {
        let leavers = leavers_afterwards(links, entries);
        Self {
            settled: moved_up_past(&leavers, &named),
            named,
            leavers,
            handed_back: draft.handed_back.iter().map(|report| report.id).collect(),
        }
    }

    pub fn manager_of(&self, id: EmployeeId) -> Option<EmployeeId> {
        self.settled.get(&id).copied().flatten()
    }

    pub fn has_left(&self, id: EmployeeId) -> bool {
        self.leavers.contains_key(&id)
    }

    pub fn is_handed_back(&self, id: EmployeeId) -> bool {
        self.handed_back.contains(&id)
    }

    /// Gives a stored employee their manager, and notes the leavers whom they are moved past.
    pub fn assign_manager(&self, employee: &mut Employee) {
        let settled = self.manager_of(employee.id);
        if settled == employee.manager_id {
            return;
        }

        let named_manager_of = |id: &EmployeeId| self.named.get(id).copied().flatten();
        let named = named_manager_of(&employee.id);
        employee.choose_manager(named);

        let handovers = iter::successors(named, named_manager_of)
            .take_while(|id| Some(*id) != settled)
            .take(MAX_HANDOVERS)
            .map(|leaver_id| Handover {
                leaver_id,
                employment: self.leavers[&leaver_id],
                manager_id: Some(leaver_id),
            });
        employee.hand_over(handovers, settled);
    }
}

fn leavers_afterwards(links: &Links, entries: &[Entry]) -> Leavers {
    let mut leavers: Leavers = links
        .values()
        .filter(|link| link.has_left)
        .map(|link| (link.id, link.employment))
        .collect();

    for entry in entries {
        if entry.has_left {
            // Someone who is new has no link, and is in their first employment.
            let employment = links.get(&entry.id).map_or(1, |link| link.employment);
            leavers.insert(entry.id, employment);
        } else {
            leavers.remove(&entry.id);
        }
    }
    leavers
}

/// Walks up from each person until it reaches the top or someone who was visited. If that someone
/// is on the same path, the rest of the path is a cycle. So each person is visited once.
fn people_on_cycles(managers: &Managers) -> HashSet<EmployeeId> {
    let mut visited = HashSet::new();
    let mut on_cycles = HashSet::new();
    for &start in managers.keys() {
        let mut path = Vec::new();
        let mut next = Some(start);
        while let Some(id) = next {
            let is_first_visit = visited.insert(id);
            if !is_first_visit {
                break;
            }
            path.push(id);
            next = managers.get(&id).copied().flatten();
        }
        on_cycles.extend(path.into_iter().skip_while(|id| Some(*id) != next));
    }
    on_cycles
}

/// Leavers themselves stay under the manager that they had.
fn moved_up_past(leavers: &Leavers, named: &Managers) -> Managers {
    let mut managers = named.clone();

    // For each leaver who has been passed, the first manager above them who has not left. It saves
    // walking a long chain of leavers again for each report.
    let mut shortcuts = Managers::new();

    for (id, manager) in &mut managers {
        if leavers.contains_key(id) {
            continue;
        }

        let mut passed = Vec::new();
        while let Some(leaver) = *manager
            && leavers.contains_key(&leaver)
        {
            passed.push(leaver);
            let above = shortcuts.get(&leaver).or(named.get(&leaver));
            *manager = above.copied().flatten();
        }
        for leaver in passed {
            shortcuts.insert(leaver, *manager);
        }
    }
    managers
}
