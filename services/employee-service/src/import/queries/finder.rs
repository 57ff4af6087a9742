//! Finding the stored people who have one of a row's keys.
//!
//! This is asked for each batch of a file, so it must go through indexes alone, however many people
//! are stored. That includes numbers which differ only in leading zeros: a row's digits are padded
//! to each length that a stored number with such zeros has, and each form is looked up.

use sea_orm::FromQueryResult;
use sheet::{Line, batches, damage};
use unit_of_work::{Result, TenantScope, TenantSql, Unit, tenant_sql};

use crate::{employees::model::EmployeeId, import::model::Row};

/// `$2` and `$3` are the numbers, `$4` and `$5` their digits without leading zeros, `$6` the
/// lengths to pad those to, and `$7` and `$8` the addresses.
///
/// `tenant_id + 0` keeps the planner off the index by tenant, and `OFFSET 0` keeps it from joining
/// the whole table.
const FIND: TenantSql = tenant_sql!(
    "WITH numbers (row_index, key) AS (
         SELECT *
         FROM unnest($2::int[], $3::text[])
         UNION
         SELECT row_index, lpad(digits, greatest(size, length(digits)), '0')
         FROM unnest($4::int[], $5::text[]) bare (row_index, digits), unnest($6::int[] || 0) size
     ), addresses (row_index, key) AS (
         SELECT *
         FROM unnest($7::int[], $8::text[])
     )
     SELECT row_index, id,
            (
                SELECT octet_length(custom_fields::text)
                FROM employees
                WHERE id = hits.id
            ) AS weight
     FROM (
         SELECT row_index, id
         FROM numbers, LATERAL (
             SELECT id
             FROM employees
             WHERE number_key = key AND tenant_id + 0 = $1
             OFFSET 0
         ) found
         UNION
         SELECT row_index, id
         FROM addresses, LATERAL (
             SELECT id
             FROM employees
             WHERE email_key = key AND tenant_id + 0 = $1
             OFFSET 0
         ) found
         UNION
         SELECT row_index, id
         FROM addresses, LATERAL (
             SELECT id
             FROM employees
             WHERE personal_email_key = key AND tenant_id + 0 = $1
             OFFSET 0
         ) found
     ) hits"
);

/// A row, and the stored people who have one of its keys. Its weight includes theirs.
pub struct RowWithHits {
    pub line: Line<Row>,
    pub ids: Vec<EmployeeId>,
}

/// Keys, each with the index of its row, as two arrays for `unnest`.
#[derive(Default)]
struct KeyArrays {
    row_indexes: Vec<i32>,
    keys: Vec<String>,
}

impl KeyArrays {
    fn push(&mut self, row_index: i32, key: String) {
        self.row_indexes.push(row_index);
        self.keys.push(key);
    }
}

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
            "SELECT DISTINCT length(number_key)
             FROM employees
             WHERE tenant_id = $1 AND number_key >= '0' AND number_key < '1'"
        );
        let padded: Vec<Padded> = unit.query(sql, []).await?;
        Ok(Self {
            padded_lengths: padded.into_iter().map(|padded| padded.length).collect(),
        })
    }

    /// Returns the rows in batches whose people fit in memory. A stored record may be far larger
    /// than its row.
    pub async fn find(&self, unit: &Unit, lines: Vec<Line<Row>>) -> Result<Vec<Vec<RowWithHits>>> {
        #[derive(FromQueryResult)]
        struct Hit {
            row_index: i32,
            id: EmployeeId,
            weight: i32,
        }

        let mut numbers = KeyArrays::default();
        let mut digits = KeyArrays::default();
        let mut addresses = KeyArrays::default();
        for (row_index, line) in (0..).zip(&lines) {
            if let Some(number) = line.row.number_key() {
                if let Some(bare) = damage::without_zeros(&number) {
                    digits.push(row_index, bare.to_owned());
                }
                numbers.push(row_index, number);
            }
            for address in line.row.address_keys() {
                addresses.push(row_index, address);
            }
        }

        let values = [
            numbers.row_indexes.into(),
            numbers.keys.into(),
            digits.row_indexes.into(),
            digits.keys.into(),
            self.padded_lengths.clone().into(),
            addresses.row_indexes.into(),
            addresses.keys.into(),
        ];
        let hits: Vec<Hit> = unit.query(FIND, values).await?;

        let mut rows: Vec<RowWithHits> = lines
            .into_iter()
            .map(|line| RowWithHits {
                line,
                ids: Vec::new(),
            })
            .collect();
        for hit in hits {
            let row = &mut rows[hit.row_index as usize];
            row.ids.push(hit.id);
            row.line.weight += hit.weight as usize;
        }
        Ok(batches(rows, |row| row.line.weight))
    }
}
