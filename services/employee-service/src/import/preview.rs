//! Showing, in a dry run, what would change for a stored person.

use chrono::NaiveDate;
use service_host::sheet::{ChangedRecord, Import};
use unit_of_work::TenantScope;

use crate::{
    employees::model::Employee,
    export::columns::{self, ManagerNumbers},
};

pub struct Difference<'a> {
    /// Absent for someone who is moved without having a row.
    pub row_number: Option<usize>,

    /// Present for a plan's change.
    pub effective_on: Option<NaiveDate>,

    pub before: &'a Employee,
    pub after: &'a Employee,
}

impl Difference<'_> {
    /// Adds the fields that differ to the report, as an export would write them.
    pub fn report(self, import: &mut Import, numbers: &ManagerNumbers) {
        let today = import.unit.today();
        let old = columns::values(self.before, numbers, today);
        let new = columns::values(self.after, numbers, today);

        let subject = ChangedRecord {
            row: self.row_number,
            id: self.before.id.uuid(),
            name: &self.before.label(),
            effective_on: self.effective_on,
        };
        import.compare(subject, &old, &new);
    }
}
