//! Which person each row is about.

use std::{collections::HashMap, ops::RangeInclusive};

use service_host::{
    Unit,
    sheet::{Import, damage},
};
use unit_of_work::{Error, Result, TenantScope, text};

use super::{identity, row::Row, stored::Stored};
use crate::domain::{Employee, EmployeeId, Status};

const KEY_FIELDS: [&str; 3] = ["employeeNumber", "email", "personalEmail"];
/// The places of the two emails among those. One person's work email cannot be another's personal one.
const ADDRESSES: RangeInclusive<usize> = 1..=2;

/// A row with its person.
pub struct Entry {
    pub number: usize,
    /// Boxed, so that the rows are not held twice while they are matched.
    pub row: Box<Row>,
    pub id: EmployeeId,
    pub is_new: bool,
    pub has_left: bool,
    pub name_key: String,
}

struct Matcher<'a> {
    stored: &'a Stored,
    defaults: &'a Row,
    /// By each of the three keys.
    owners: [HashMap<&'a str, &'a Employee>; 3],
    /// By what a spreadsheet leaves of their number.
    lookalikes: HashMap<&'a str, &'a Employee>,
    first_use: [HashMap<String, usize>; 3],
    first_row: HashMap<EmployeeId, usize>,
}

/// Matches on the number, and then on the email. `refused` is told of each row that is kept out.
pub fn match_rows(
    import: &mut Import,
    stored: &Stored,
    rows: Vec<(usize, Box<Row>)>,
    defaults: &Row,
    mut refused: impl FnMut(&Row),
) -> Vec<Entry> {
    let mut matcher = Matcher::new(stored, defaults);
    let mut entries = Vec::with_capacity(rows.len());
    for (number, mut row) in rows {
        let mut warnings = Vec::new();
        match matcher.take(number, &mut row, &import.unit, &mut warnings) {
            Ok(after) => {
                warnings.into_iter().for_each(|warning| import.warn(number, warning));
                let name_key = text::name_key(&after.first_name, after.last_name.as_deref());
                let (is_new, has_left) = (!stored.people.contains_key(&after.id), after.status == Status::Terminated);
                entries.push(Entry { number, row, id: after.id, is_new, has_left, name_key });
            }
            Err(error) => {
                import.refuse(number, "status", error);
                refused(&row);
            }
        }
    }
    entries
}

impl<'a> Matcher<'a> {
    fn new(stored: &'a Stored, defaults: &'a Row) -> Self {
        let (mut owners, mut lookalikes): ([HashMap<_, &Employee>; 3], _) = (Default::default(), HashMap::new());
        for employee in stored.people.values().map(|employee| &**employee) {
            let keys = [
                Some(employee.number_key.as_str()),
                employee.email_key.as_deref(),
                employee.personal_email_key.as_deref(),
            ];
            owners.iter_mut().zip(keys).for_each(|(owners, key)| owners.extend(key.map(|key| (key, employee))));
            lookalikes.extend(damage::without_zeros(&employee.number_key).map(|digits| (digits, employee)));
        }
        Self { stored, defaults, owners, lookalikes, first_use: Default::default(), first_row: HashMap::new() }
    }

    fn owner(&self, place: usize, key: Option<&String>) -> Option<&'a Employee> {
        self.owners[place].get(key?.as_str()).copied()
    }

    fn person(&self, row: &Row) -> Option<&'a Employee> {
        let [number, email, _] = row.keys();
        let by_other = |place: usize| row.other_emails.iter().find_map(|key| self.owner(place, Some(key)));
        // A household may share a private address, so it counts only where nothing else tells.
        let by_private = || by_other(2).filter(|_| number.is_none() && email.is_none());
        self.owner(0, number.as_ref()).or(self.owner(1, email.as_ref())).or_else(|| by_other(1)).or_else(by_private)
    }

    /// Gives the employee as the row would leave them.
    fn take(&mut self, number: usize, row: &mut Row, unit: &Unit, warnings: &mut Vec<Error>) -> Result<Employee> {
        let known = self.person(row);
        if known.is_none() {
            row.fill_from(self.defaults);
        }
        let (id, keys) = (known.map_or_else(EmployeeId::fresh, |employee| employee.id), row.keys());
        self.require_own(id, &keys)?;
        match known {
            Some(stored) if stored.erased => {
                row.managers = Box::default();
                // An export's own row for them changes nothing, and passes.
                if !row.preview(id, known, unit).is_ok_and(|after| after == *stored) {
                    let message = "belongs to someone who was erased, and a file cannot fill their record again";
                    return Err(Error::invalid("employeeNumber", message));
                }
            }
            Some(stored) => {
                identity::guard(row, stored, warnings)?;
                row.hold_against(stored, self.stored.taken_back.get(&id).map_or(&[], Vec::as_slice), warnings)?;
            }
            None if keys[0].is_none() && keys[1].is_none() => {
                return Err(Error::invalid("email", "is required where there is no employee number"));
            }
            None => {
                let lookalike =
                    keys[0].as_deref().and_then(damage::without_zeros).and_then(|digits| self.lookalikes.get(digits));
                warnings.extend(lookalike.map(|other| {
                    let message = format!(
                        "makes a second employee, though but for leading zeros it is the number of {}",
                        other.label()
                    );
                    Error::invalid("employeeNumber", message)
                }));
            }
        }
        let after = row.preview(id, known, unit)?;
        let is_news = known.is_none_or(|stored| stored.status != Status::Terminated);
        if is_news
            && matches!(row.status, Some(Status::Active | Status::OnLeave))
            && row.last_day.is_some_and(|day| day < unit.today())
        {
            warnings.push(Error::invalid(
                "lastDay",
                "has passed, so they are Terminated, though the status says that they work here",
            ));
        }
        self.first_use.iter_mut().zip(keys).for_each(|(first_use, key)| first_use.extend(key.map(|key| (key, number))));
        self.first_row.extend(known.map(|_| (id, number)));
        Ok(after)
    }

    /// Refuses a row that repeats a person, or takes another's number or address.
    fn require_own(&self, id: EmployeeId, keys: &[Option<String>; 3]) -> Result<()> {
        for (place, (key, field)) in keys.iter().zip(KEY_FIELDS).enumerate() {
            let Some(key) = key else { continue };
            // Stored people may share an address between its two kinds, and a file that repeats that changes nothing.
            let is_kept = self.owner(place, Some(key)).is_some_and(|owner| owner.id == id);
            let rivals = if place == 0 || is_kept { place..=place } else { ADDRESSES };
            for rival in rivals {
                if let Some(earlier) = self.first_use[rival].get(key) {
                    return Err(Error::invalid(field, format!("is also in row {earlier}")));
                }
                if let Some(other) = self.owner(rival, Some(key)).filter(|other| other.id != id) {
                    return Err(Error::invalid(field, format!("belongs to another employee, {}", other.label())));
                }
            }
        }
        let repeat = |earlier| Err(Error::invalid("email", format!("is the same employee as in row {earlier}")));
        self.first_row.get(&id).map_or(Ok(()), repeat)
    }
}
