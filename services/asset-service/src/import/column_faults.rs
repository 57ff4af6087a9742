//! Faults of a file's columns. Each refused row is told of them, or they would show only at the
//! next try.

use service_host::{Unit, sheet::Import};
use sheet::{Mismatch, Table};
use unit_of_work::{Error, FieldError, Result};

use super::{
    headers::{HOLDER, NAME_FIELDS},
    people::Named,
    row::Row,
};
use crate::db::holder;

pub const REQUIRED: &str = "is required for a new asset";

pub struct ColumnFaults {
    /// The fields that a new asset needs, and for which there is neither a column nor a default.
    lacking: Vec<&'static str>,
    /// `None` until a row has named someone unknown.
    mismatch: Option<Option<Mismatch>>,
}

impl ColumnFaults {
    pub fn new(import: &Import, defaults: &Row) -> Self {
        let mut lacking = Vec::new();
        if defaults.details.name.is_none() && !NAME_FIELDS.iter().any(|field| import.has(field)) {
            lacking.push("name");
        }
        if defaults.details.category.is_none() && !import.has("category") {
            lacking.push("category");
        }
        Self {
            lacking,
            mismatch: None,
        }
    }

    /// Those that affect a row. `named` is what it says about its holder.
    pub async fn of_row(
        &mut self,
        unit: &Unit,
        table: &Table,
        is_new: bool,
        named: &Named,
    ) -> Result<Vec<FieldError>> {
        let mut faults = Vec::new();
        if is_new {
            faults.extend(
                self.lacking
                    .iter()
                    .map(|field| FieldError::new(*field, REQUIRED)),
            );
        }
        if let Named::Unclear(Error::NotHeardOf { field, .. }) = named {
            if self.mismatch.is_none() {
                self.mismatch = Some(HOLDER.mismatch(unit, holder::Entity, table, None).await?);
            }
            // Where it is not certain, the likelier cause is that the employees are still to be
            // imported.
            let explains =
                |mismatch: &&Mismatch| mismatch.is_certain && mismatch.error.field == *field;
            faults.extend(
                self.mismatch
                    .iter()
                    .flatten()
                    .find(explains)
                    .map(|mismatch| mismatch.error.clone()),
            );
        }
        Ok(faults)
    }
}
