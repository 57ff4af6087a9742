//! Which stored person a row is about, and whether the row can be applied to them.
//!
//! A row is matched on its number, and then on its email. It is refused if it repeats the person of
//! an earlier row, or would take a number or an address from someone else. Otherwise it is tried on
//! a copy of the record, so that every rule has had its say before anything is saved.

use std::{collections::HashMap, slice};

use sheet::{Fingerprint, damage};
use unit_of_work::{Error, Result, text};

use super::{context::FileContext, employment};
use crate::{
    employees::model::{Employee, EmployeeId},
    import::model::{ByKey, KeyKind, Row, RowKeys, Stored},
};

/// One person's work email cannot be another's personal one, so the two are checked together.
const ADDRESS_KINDS: [KeyKind; 2] = [KeyKind::Email, KeyKind::PersonalEmail];

/// The numbers of the rows that have been accepted so far, in all batches.
#[derive(Default)]
pub struct AcceptedRows {
    pub by_key: ByKey<HashMap<Fingerprint, usize>>,
    by_stored_person: HashMap<EmployeeId, usize>,
}

/// Matches one batch of rows.
pub struct Matcher<'a> {
    pub context: &'a FileContext,
    stored: &'a Stored,
    owners: ByKey<HashMap<&'a str, &'a Employee>>,

    /// By what a spreadsheet leaves of their number.
    by_number_without_zeros: HashMap<&'a str, &'a Employee>,

    accepted: &'a mut AcceptedRows,
}

impl<'a> Matcher<'a> {
    /// `stored` must have everyone who has a key of one of the batch's rows.
    pub fn new(
        stored: &'a Stored,
        context: &'a FileContext,
        accepted: &'a mut AcceptedRows,
    ) -> Self {
        let mut owners = ByKey::<HashMap<&str, &Employee>>::default();
        let mut by_number_without_zeros = HashMap::new();
        for tracked in stored.people.values() {
            let employee: &Employee = tracked;
            owners.number.insert(&employee.number_key, employee);
            if let Some(key) = &employee.email_key {
                owners.email.insert(key, employee);
            }
            if let Some(key) = &employee.personal_email_key {
                owners.personal_email.insert(key, employee);
            }
            if let Some(digits) = damage::without_zeros(&employee.number_key) {
                by_number_without_zeros.insert(digits, employee);
            }
        }

        Self {
            context,
            stored,
            owners,
            by_number_without_zeros,
            accepted,
        }
    }

    fn owner(&self, kind: KeyKind, key: &str) -> Option<&'a Employee> {
        self.owners.get(kind).get(key).copied()
    }

    /// The stored person whom a row is about, if it is not about someone new.
    pub fn person_of(&self, row: &Row) -> Option<&'a Employee> {
        let keys = row.keys();
        let by_other_email = |kind| {
            let mut other_keys = row.other_emails.iter();
            other_keys.find_map(|key| self.owner(kind, key))
        };

        let found = keys
            .number
            .as_deref()
            .and_then(|number| self.owner_of_number(number))
            .or_else(|| self.owner(KeyKind::Email, keys.email.as_deref()?))
            .or_else(|| by_other_email(KeyKind::Email));

        // A household may share a private address, so it counts only where nothing else tells.
        if found.is_none() && keys.number.is_none() && keys.email.is_none() {
            return by_other_email(KeyKind::PersonalEmail);
        }
        found
    }

    /// A program that holds a column with blanks as decimals writes 102 as `102.0`.
    fn owner_of_number(&self, number: &str) -> Option<&'a Employee> {
        self.owner(KeyKind::Number, number)
            .or_else(|| self.owner(KeyKind::Number, number.strip_suffix(".0")?))
    }

    /// Returns the employee as the row would leave them, or the reason to refuse the row. `stored`
    /// is from [`person_of`](Self::person_of).
    pub fn accept(
        &mut self,
        row_number: usize,
        row: &mut Row,
        stored: Option<&Employee>,
        warnings: &mut Vec<Error>,
    ) -> Result<Employee> {
        // This comes first, since it may give a new person an email.
        if stored.is_none() {
            self.context.prepare_new(row_number, row, warnings);
        }

        let id = stored.map_or_else(EmployeeId::fresh, |stored| stored.id);
        let keys = row.keys();
        self.require_own_keys(id, stored, &keys)?;

        match stored {
            None => self.check_new(&keys, warnings)?,
            Some(stored) if stored.erased => self.require_no_change(row, stored)?,
            Some(stored) => {
                let withdrawn = self.stored.withdrawn_last_days_of(id);
                self.context
                    .prepare_stored(row_number, row, stored, withdrawn, warnings)?;
            }
        }
        let after = employment::preview(row, id, stored, self.context)?;

        for kind in KeyKind::ALL {
            if let Some(key) = keys.get(kind) {
                let rows = self.accepted.by_key.get_mut(kind);
                rows.insert(Fingerprint::of(key), row_number);
            }
        }
        if stored.is_some() {
            self.accepted.by_stored_person.insert(id, row_number);
        }
        Ok(after)
    }

    fn check_new(&self, keys: &RowKeys, warnings: &mut Vec<Error>) -> Result<()> {
        if keys.number.is_none() && keys.email.is_none() {
            let message = "is required where there is no employee number";
            return Err(Error::required("email", message));
        }

        if let Some(digits) = keys.number.as_deref().and_then(damage::without_zeros)
            && let Some(other) = self.by_number_without_zeros.get(digits)
        {
            let message = format!(
                "makes a second employee, though but for leading zeros it is the number of {}",
                other.label()
            );
            warnings.push(Error::invalid("employeeNumber", message));
        }
        Ok(())
    }

    /// An export's own row for an erased record changes nothing, and passes.
    fn require_no_change(&self, row: &Row, erased: &Employee) -> Result<()> {
        let after = employment::preview(row, erased.id, Some(erased), self.context);
        if after.is_ok_and(|after| after == *erased) {
            return Ok(());
        }

        let message =
            "belongs to someone who was erased, and a file cannot fill their record again";
        Err(Error::invalid("employeeNumber", message))
    }

    /// Refuses a row that repeats a person, or takes another's number or address.
    fn require_own_keys(
        &self,
        id: EmployeeId,
        stored: Option<&Employee>,
        keys: &RowKeys,
    ) -> Result<()> {
        let earlier_row = self.accepted.by_stored_person.get(&id);

        for kind in KeyKind::ALL {
            let Some(key) = keys.get(kind) else {
                continue;
            };

            // Stored people may share an address, and a file that repeats that changes nothing.
            let is_kept = stored.is_some_and(|stored| has_address(stored, kind, key));
            if is_kept && earlier_row.is_none() {
                continue;
            }

            let rival_kinds = if kind == KeyKind::Number || is_kept {
                slice::from_ref(&kind)
            } else {
                &ADDRESS_KINDS
            };
            self.require_free(id, kind.field(), key, rival_kinds)?;
        }

        if let Some(earlier_row) = earlier_row {
            let message = format!("is the same employee as in row {earlier_row}");
            return Err(Error::invalid("email", message));
        }
        Ok(())
    }

    /// Refuses a key that an earlier row or another employee has, as any of these kinds.
    fn require_free(
        &self,
        id: EmployeeId,
        field: &'static str,
        key: &str,
        kinds: &[KeyKind],
    ) -> Result<()> {
        let fingerprint = Fingerprint::of(key);
        for &kind in kinds {
            if let Some(earlier_row) = self.accepted.by_key.get(kind).get(&fingerprint) {
                let message = format!("is also in row {earlier_row}");
                return Err(Error::invalid(field, message));
            }
            if let Some(owner) = self.owner(kind, key)
                && owner.id != id
            {
                let message = format!("belongs to another employee, {}", owner.label());
                return Err(Error::invalid(field, message));
            }
        }
        Ok(())
    }
}

fn has_address(employee: &Employee, kind: KeyKind, key: &str) -> bool {
    let address = match kind {
        KeyKind::Number => None,
        KeyKind::Email => employee.email.as_deref(),
        KeyKind::PersonalEmail => employee.personal_email.as_deref(),
    };
    address.is_some_and(|address| text::key(address) == key)
}
