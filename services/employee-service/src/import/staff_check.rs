//! A sync's look at the file as a whole.
//!
//! A sync runs unattended, so a wrong export must not end or bring back a large part of the staff.
//! People whom the file lacks are only listed, and stay as they are.

use std::collections::HashSet;

use service_host::{
    Problem,
    sheet::{Import, MissingEmployee},
};
use sheet::Fingerprint;
use unit_of_work::{Result, text};
use uuid::Uuid;

use super::{
    model::{Comeback, Entry, PAGE_SIZE},
    queries::staff::{self, StaffMember},
};
use crate::employees::model::EmployeeId;

/// So many people may leave or come back in one file, however small the staff is.
const MAX_WITHOUT_FORCE: usize = 5;

/// In a larger staff, this share of it may.
const MAX_PERCENT_WITHOUT_FORCE: usize = 10;

/// `in_file` are the stored people who have a row. `refused_keys` are the numbers and emails of the
/// rows that an error kept from being matched.
pub async fn run(
    import: &mut Import,
    entries: &[Entry],
    in_file: &HashSet<EmployeeId>,
    refused_keys: &HashSet<Fingerprint>,
) -> Result<(), Problem> {
    let mut staff = staff::ids(&import.unit).await?;

    let endings = entries.iter().filter(|entry| entry.brings_end_forward);
    require_force_for_many(import, "terminate", endings.count(), staff.len())?;
    let reinstatements = entries
        .iter()
        .filter(|entry| entry.comeback == Some(Comeback::Reinstate));
    require_force_for_many(import, "reinstate", reinstatements.count(), staff.len())?;

    staff.retain(|id| !in_file.contains(&EmployeeId::from_uuid(*id)));
    staff.sort();
    list_missing(import, &staff, refused_keys).await?;
    Ok(())
}

fn require_force_for_many(
    import: &mut Import,
    verb: &str,
    count: usize,
    staff_size: usize,
) -> Result<(), Problem> {
    if count > MAX_WITHOUT_FORCE && 100 * count > MAX_PERCENT_WITHOUT_FORCE * staff_size {
        let reason = format!("the file would {verb} {count} people, and the staff is {staff_size}");
        import.require_force(&reason)?;
    }
    Ok(())
}

async fn list_missing(
    import: &mut Import,
    unmatched: &[Uuid],
    refused_keys: &HashSet<Fingerprint>,
) -> Result<()> {
    for page in unmatched.chunks(PAGE_SIZE) {
        for person in staff::members(&import.unit, page).await? {
            if has_refused_row(&person, refused_keys) {
                continue;
            }

            let name = match person.last_name {
                Some(last_name) => format!("{} {last_name}", person.first_name),
                None => person.first_name,
            };
            import.add_missing(MissingEmployee {
                id: person.id,
                employee_number: person.employee_number,
                name,
            });
        }
    }
    Ok(())
}

fn has_refused_row(person: &StaffMember, refused_keys: &HashSet<Fingerprint>) -> bool {
    let is_refused = |key: &str| refused_keys.contains(&Fingerprint::of(key));
    person.email_key.as_deref().is_some_and(is_refused)
        || is_refused(&text::key(&person.employee_number))
}
