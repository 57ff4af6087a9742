//! The pass that settles the org chart. It loads the part of the stored chart that the file
//! touches, has `rules::chart` work out the new one, and reports on the rows.

use std::collections::HashSet;

use service_host::sheet::Import;
use unit_of_work::{Error, Result, Unit};

use super::{
    managers::{Resolved, refused_manager},
    model::{Comeback, Entry, Links},
    queries::links,
    rules::chart::{Chart, Draft, Managers},
};
use crate::employees::model::EmployeeId;

/// Leaves only the rows that stand in `entries`, and adds everyone whom the chart involves to
/// `links`.
pub async fn settle(
    import: &mut Import,
    links: &mut Links,
    resolved: &Resolved,
    entries: &mut Vec<Entry>,
) -> Result<Chart> {
    let mut draft = load_draft(&import.unit, links, resolved, entries).await?;
    let named = draft.refuse_cycles(links);

    for entry in entries.iter() {
        if draft.on_cycles.contains(&entry.id) {
            let message = "would make the employee their own manager, through others";
            let error = Error::invalid("managerId", message);
            import.refuse(entry.row_number, "managerId", error);
        } else if draft.names_missing_manager(entry.id) {
            import.add_warning(entry.row_number, refused_manager("managerId"));
        }
    }
    entries.retain(|entry| !draft.refused.contains(&entry.id));

    let chart = Chart::new(&draft, named, links, entries);
    for entry in entries.iter().filter(|entry| !entry.has_left) {
        let given_manager = draft.given_manager(entry.id);
        if given_manager.is_some_and(|id| chart.has_left(id)) {
            let message = "names someone who has left, so that person's manager is taken";
            import.warn(entry.row_number, Error::invalid("managerId", message));
        }
    }
    Ok(chart)
}

async fn load_draft(
    unit: &Unit,
    links: &mut Links,
    resolved: &Resolved,
    entries: &[Entry],
) -> Result<Draft> {
    let mut given = Managers::new();
    for entry in entries.iter().filter(|entry| !entry.plans_manager()) {
        if let Some(&manager_id) = resolved.by_row.get(&entry.row_number) {
            given.insert(entry.id, manager_id);
        }
    }

    let reinstated = ids_where(entries, |entry| entry.comeback == Some(Comeback::Reinstate));
    let draft = Draft {
        given,
        new: ids_where(entries, |entry| entry.is_new),
        refused: ids_where(entries, |entry| {
            resolved.refused_rows.contains(&entry.row_number)
        }),
        on_cycles: HashSet::new(),
        handed_back: links::add_handed_over(unit, links, reinstated).await?,
    };

    // A cycle may run through anyone above the file's people and their new managers.
    let given_managers = draft.given.values().flatten().copied();
    let stored_managers = given_managers.filter(|id| !draft.new.contains(id));
    links::add_with_managers(unit, links, stored_managers.collect()).await?;

    let stored_leavers = ids_where(entries, |entry| entry.has_left && !entry.is_new);
    links::add_reports_of(unit, links, stored_leavers).await?;
    Ok(draft)
}

fn ids_where<C: FromIterator<EmployeeId>>(
    entries: &[Entry],
    condition: impl Fn(&Entry) -> bool,
) -> C {
    let matching = entries.iter().filter(|entry| condition(entry));
    matching.map(|entry| entry.id).collect()
}
