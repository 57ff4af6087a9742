//! What a dry run shows of a stored asset: how its line of an export would change.

use service_host::sheet::{ChangedRecord, Import};
use sheet::Line;
use unit_of_work::TenantScope;

use super::{export, model::StoredRecords, rules::row::Row};
use crate::{custody::model::Period, inventory::model::Asset};

pub fn report_changes(
    import: &mut Import,
    line: &Line<Row>,
    before: &Asset,
    after: &Asset,
    stored: &StoredRecords,
) {
    let old_custody = stored.custodies.get(&before.id).copied();
    let new_custody = match after.answerable() {
        Some(employee_id) if before.answerable() != Some(employee_id) => Some(Period {
            employee_id,
            began_on: line.row.assigned_on.unwrap_or(import.unit.today()),
            ended_on: None,
        }),
        _ => old_custody,
    };

    let mut old_values = export::values(before, old_custody, &stored.holders);
    let mut new_values = export::values(after, new_custody, &stored.holders);
    if old_values.get("dueOn") != new_values.get("dueOn") {
        // It would only repeat `dueOn`.
        old_values.remove("agreedDueOn");
        new_values.remove("agreedDueOn");
    }

    let subject = ChangedRecord {
        row: Some(line.number),
        id: before.id.uuid(),
        name: &format!("{} ({})", before.name, before.tag),
        effective_on: None,
    };
    import.compare(subject, &old_values, &new_values);
}
