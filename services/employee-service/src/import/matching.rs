//! Which person each row is about.

use std::collections::{HashMap, HashSet};

use sea_orm::Condition;
use service_host::{Unit, sheet::Import};
use unit_of_work::{Error, Result, TenantScope, Tracked, any_of, text};

use super::row::Row;
use crate::{
    db::{Context, employee::Entity},
    domain::{Employee, EmployeeId, Status},
};

const KEY_FIELDS: [&str; 3] = ["employeeNumber", "email", "personalEmail"];

/// A row with its person.
pub struct Entry {
    pub number: usize,
    pub row: Row,
    pub id: EmployeeId,
    pub is_new: bool,
    pub has_left: bool,
    pub name_key: String,
}

/// The stored people that the file touches or names, and everyone above them, locked.
#[derive(Default)]
pub struct Stored {
    pub people: HashMap<EmployeeId, Tracked<Employee>>,
}

pub fn row_keys(row: &Row) -> [Option<String>; 3] {
    let email = |email: &Option<Option<unit_of_work::values::Email>>| email.as_ref()?.as_deref().map(text::key);
    [
        row.details.employee_number.as_deref().map(text::key),
        email(&row.details.email),
        email(&row.details.personal_email),
    ]
}

impl Stored {
    pub async fn load(unit: &Unit, rows: &[(usize, Row)]) -> Result<Self> {
        let managers: HashSet<&str> = rows.iter().filter_map(|(_, row)| row.manager.as_deref()).collect();
        let keys: Vec<_> = rows.iter().map(|(_, row)| row_keys(row)).collect();
        let wanted = |place: usize| {
            keys.iter().filter_map(move |keys| keys[place].clone()).chain(managers.iter().map(|cell| text::key(cell)))
        };
        let named = Condition::any()
            .add(any_of("number_key", wanted(0)))
            .add(any_of("email_key", wanted(1)))
            .add(any_of("personal_email_key", wanted(2)))
            .add(any_of("name_key", managers.iter().map(|cell| text::name_key(cell, None))));
        let ids = unit.rows(Entity).filter(named).ids().await?;
        let mut stored = Self::default();
        stored.add(unit.lock_all(Context(unit).with_their_managers(ids)).await?);
        Ok(stored)
    }

    pub fn add(&mut self, people: Vec<Tracked<Employee>>) {
        self.people.extend(people.into_iter().map(|employee| (employee.id, employee)));
    }
}

/// Matches on the number, and then on the email. A row is refused if it repeats a person or takes another's address.
pub fn match_rows(import: &mut Import, stored: &Stored, rows: Vec<(usize, Row)>) -> Vec<Entry> {
    let mut owners: [HashMap<&str, EmployeeId>; 3] = Default::default();
    for employee in stored.people.values() {
        let keys =
            [Some(employee.number_key.as_str()), employee.email_key.as_deref(), employee.personal_email_key.as_deref()];
        owners.iter_mut().zip(keys).for_each(|(owners, key)| owners.extend(key.map(|key| (key, employee.id))));
    }
    let mut first_use: [HashMap<String, usize>; 3] = Default::default();
    let mut first_row: HashMap<EmployeeId, usize> = HashMap::new();
    let mut entries = Vec::with_capacity(rows.len());
    for (number, row) in rows {
        let keys = row_keys(&row);
        let owner = |place: usize| keys[place].as_deref().and_then(|key| owners[place].get(key)).copied();
        let known = owner(0).or(owner(1));
        let id = known.unwrap_or_else(EmployeeId::fresh);
        let clash = (0..3).find_map(|place| {
            let earlier = keys[place].as_ref().and_then(|key| first_use[place].get(key));
            match (earlier, owner(place)) {
                (Some(earlier), _) => Some(Error::invalid(KEY_FIELDS[place], format!("is also in row {earlier}"))),
                (_, Some(other)) if other != id => {
                    Some(Error::invalid(KEY_FIELDS[place], "belongs to another employee"))
                }
                _ => None,
            }
        });
        let repeat = first_row
            .get(&id)
            .map(|earlier| Error::invalid("email", format!("is the same employee as in row {earlier}")));
        match clash
            .or(repeat)
            .map_or_else(|| row.preview(id, stored.people.get(&id).map(|employee| &**employee), &import.unit), Err)
        {
            Ok(after) => {
                first_use
                    .iter_mut()
                    .zip(keys)
                    .for_each(|(first_use, key)| first_use.extend(key.map(|key| (key, number))));
                first_row.insert(id, number);
                let name_key = text::name_key(&after.first_name, after.last_name.as_deref());
                entries.push(Entry {
                    number,
                    row,
                    id,
                    is_new: known.is_none(),
                    has_left: after.status == Status::Terminated,
                    name_key,
                });
            }
            Err(error) => import.refuse(number, "status", error),
        }
    }
    entries
}
