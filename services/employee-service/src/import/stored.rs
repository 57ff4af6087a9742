//! What the database knows of the people that a file touches or names.

use std::collections::{HashMap, HashSet};

use chrono::NaiveDate;
use sea_orm::{Condition, FromQueryResult};
use service_host::{
    Unit,
    sheet::{Directory, damage},
};
use unit_of_work::{Result, TenantScope, Tracked, any_of, tenant_sql};

use super::row::Row;
use crate::{
    db::{Context, employee::Entity},
    domain::{Employee, EmployeeId},
};

/// Rows whose people are looked for at once. A query holds several copies of their keys.
const LOOKUP: usize = 20_000;

#[derive(Default)]
pub struct Stored {
    /// With everyone above them, locked.
    pub people: HashMap<EmployeeId, Tracked<Employee>>,
    /// The last days of terminations that were cancelled or undone.
    pub taken_back: HashMap<EmployeeId, Vec<NaiveDate>>,
}

impl Stored {
    pub async fn load(unit: &Unit, rows: &[(usize, Box<Row>)], managers: &Directory<EmployeeId>) -> Result<Self> {
        let mut ids = HashSet::new();
        for rows in rows.chunks(LOOKUP) {
            ids.extend(unit.rows(Entity).filter(named_in(rows)).ids().await?);
        }
        ids.extend(unit.rows(Entity).filter(managers.candidates()).ids().await?);
        let mut stored = Self::default();
        stored.add(unit.lock_all(Context(unit).with_their_managers(Vec::from_iter(ids))).await?);
        stored.load_taken_back(unit).await.map(|()| stored)
    }

    pub fn add(&mut self, people: Vec<Tracked<Employee>>) {
        self.people.extend(people.into_iter().map(|employee| (employee.id, employee)));
    }

    async fn load_taken_back(&mut self, unit: &Unit) -> Result<()> {
        #[derive(FromQueryResult)]
        struct TakenBack {
            id: EmployeeId,
            day: NaiveDate,
        }
        let was_to_leave = |employee: &&Tracked<Employee>| {
            employee.last_day.is_none() && employee.termination_decided_at_utc.is_some()
        };
        let ids: Vec<EmployeeId> = self.people.values().filter(was_to_leave).map(|employee| employee.id).collect();
        let sql = tenant_sql!(
            "SELECT aggregate_id AS id, (changes -> 'lastDay' ->> 'from')::date AS day FROM history
             WHERE tenant_id = $1 AND aggregate_id = ANY ($2) AND action = 'EmployeeTerminationCancelled'
               AND changes -> 'lastDay' ->> 'from' IS NOT NULL"
        );
        for TakenBack { id, day } in unit.query(sql, [ids.into()]).await? {
            self.taken_back.entry(id).or_default().push(day);
        }
        Ok(())
    }
}

fn named_in(rows: &[(usize, Box<Row>)]) -> Condition {
    let keys: Vec<_> = rows.iter().map(|(_, row)| row.keys()).collect();
    let wanted = |place: usize| keys.iter().filter_map(move |keys| keys[place].clone());
    let other_emails = || rows.iter().flat_map(|(_, row)| row.other_emails.iter().cloned());
    let addresses = || wanted(1).chain(wanted(2)).chain(other_emails());
    let digits: Vec<String> = wanted(0).filter_map(|key| damage::without_zeros(&key).map(String::from)).collect();
    Condition::any()
        .add(any_of("number_key", wanted(0)))
        .add_option((!digits.is_empty()).then(|| any_of("ltrim(number_key, '0')", digits)))
        .add(any_of("email_key", addresses()))
        .add(any_of("personal_email_key", addresses()))
}
