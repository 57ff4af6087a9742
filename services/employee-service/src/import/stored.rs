//! What the database knows of the people that some rows of a file touch or name.

use std::collections::HashMap;

use chrono::NaiveDate;
use sea_orm::FromQueryResult;
use service_host::{Unit, sheet::damage};
use sheet::{Line, batches};
use unit_of_work::{Result, TenantScope, Tracked, tenant_sql};

use super::row::Row;
use crate::domain::{Employee, EmployeeId, Status};

#[derive(Default)]
pub struct Stored {
    /// They are locked.
    pub people: HashMap<EmployeeId, Tracked<Employee>>,
    /// The last days of terminations that were cancelled, undone or brought forward.
    taken_back: HashMap<EmployeeId, Vec<NaiveDate>>,
}

impl Stored {
    pub async fn lock(unit: &Unit, ids: Vec<EmployeeId>) -> Result<Self> {
        if ids.is_empty() {
            return Ok(Self::default());
        }
        let people = unit
            .lock_each::<Employee>(ids)
            .await?
            .into_iter()
            .map(|employee| (employee.id, employee));
        let mut stored = Self {
            people: people.collect(),
            taken_back: HashMap::new(),
        };
        stored.load_taken_back(unit).await.map(|()| stored)
    }

    pub fn taken_back(&self, id: EmployeeId) -> &[NaiveDate] {
        self.taken_back.get(&id).map_or(&[], Vec::as_slice)
    }

    async fn load_taken_back(&mut self, unit: &Unit) -> Result<()> {
        #[derive(FromQueryResult)]
        struct TakenBack {
            id: EmployeeId,
            day: NaiveDate,
        }
        let was_to_leave = |employee: &&Tracked<Employee>| {
            employee.status != Status::Terminated && employee.termination_decided_at_utc.is_some()
        };
        let ids: Vec<EmployeeId> = self
            .people
            .values()
            .filter(was_to_leave)
            .map(|employee| employee.id)
            .collect();
        if ids.is_empty() {
            return Ok(());
        }
        let sql = tenant_sql!(
            "SELECT aggregate_id AS id, (changes -> 'lastDay' ->> 'from')::date AS day FROM history
             WHERE tenant_id = $1 AND aggregate_id = ANY ($2) AND changes -> 'lastDay' ->> 'from' IS NOT NULL
               AND (action = 'EmployeeTerminationCancelled'
                    OR action = 'EmployeeTerminationScheduled' AND changes -> 'lastDay' ->> 'to' < changes -> 'lastDay' ->> 'from')"
        );
        for TakenBack { id, day } in unit.query(sql, [ids.into()]).await? {
            self.taken_back.entry(id).or_default().push(day);
        }
        Ok(())
    }
}

/// A row, and the stored people who have one of its keys. Its weight includes theirs.
pub struct Candidates {
    pub line: Line<Row>,
    pub ids: Vec<EmployeeId>,
}

/// Finds people by their keys, through indexes alone, since it is asked for each batch of a file.
pub struct Finder {
    /// The lengths of the stored numbers that begin with a zero.
    padded_lengths: Vec<i32>,
}

impl Finder {
    pub async fn new(unit: &Unit) -> Result<Self> {
        #[derive(FromQueryResult)]
        struct Padded {
            length: i32,
        }
        let sql = tenant_sql!(
            "SELECT DISTINCT length(number_key) FROM employees WHERE tenant_id = $1 AND number_key >= '0' AND number_key < '1'"
        );
        let padded: Vec<Padded> = unit.query(sql, []).await?;
        Ok(Self {
            padded_lengths: padded.into_iter().map(|padded| padded.length).collect(),
        })
    }

    /// Gives the rows in batches whose people fit in memory. A stored record may be far larger than
    /// its row.
    pub async fn find(&self, unit: &Unit, lines: Vec<Line<Row>>) -> Result<Vec<Vec<Candidates>>> {
        #[derive(FromQueryResult)]
        struct Hit {
            place: i32,
            id: EmployeeId,
            weight: i32,
        }
        // The sums keep the planner off the index by tenant, and `OFFSET` keeps it from joining the
        // whole table.
        let sql = tenant_sql!(
            "WITH numbers (place, key) AS (
                 SELECT * FROM unnest($2::int[], $3::text[])
                 UNION SELECT place, lpad(digits, greatest(size, length(digits)), '0')
                       FROM unnest($4::int[], $5::text[]) bare (place, digits), unnest($6::int[] || 0) size
             ), addresses (place, key) AS (SELECT * FROM unnest($7::int[], $8::text[]))
             SELECT place, id, (SELECT octet_length(custom_fields::text) FROM employees WHERE id = hits.id) AS weight FROM (
                 SELECT place, id FROM numbers,
                     LATERAL (SELECT id FROM employees WHERE number_key = key AND tenant_id + 0 = $1 OFFSET 0) found
                 UNION SELECT place, id FROM addresses,
                     LATERAL (SELECT id FROM employees WHERE email_key = key AND tenant_id + 0 = $1 OFFSET 0) found
                 UNION SELECT place, id FROM addresses,
                     LATERAL (SELECT id FROM employees WHERE personal_email_key = key AND tenant_id + 0 = $1 OFFSET 0) found
             ) hits"
        );
        let [mut numbers, mut digits, mut addresses]: [(Vec<i32>, Vec<String>); 3] =
            Default::default();
        for (place, line) in (0..).zip(&lines) {
            let number = line.row.number_key();
            digits.extend(
                number
                    .as_deref()
                    .and_then(damage::without_zeros)
                    .map(|bare| (place, bare.to_owned())),
            );
            numbers.extend(number.map(|key| (place, key)));
            addresses.extend(line.row.address_keys().into_iter().map(|key| (place, key)));
        }
        let values = [
            numbers.0.into(),
            numbers.1.into(),
            digits.0.into(),
            digits.1.into(),
            self.padded_lengths.clone().into(),
            addresses.0.into(),
            addresses.1.into(),
        ];
        let mut rows = Vec::from_iter(lines.into_iter().map(|line| Candidates {
            line,
            ids: Vec::new(),
        }));
        for Hit { place, id, weight } in unit.query(sql, values).await? {
            let row = &mut rows[place as usize];
            row.ids.push(id);
            row.line.weight += weight as usize;
        }
        Ok(batches(rows, |row| row.line.weight))
    }
}
