//! Faults of a whole column, such as a missing one.
//!
//! A row stops at its first error. So each refused row is also told of the column faults that
//! affect it, or they would show only at the next try.

use api_types::common::FieldError;
use service_host::sheet::Import;
use sheet::{Mismatch, Table};
use unit_of_work::{Error, Result, Unit};

use super::rules::{
    apply::REQUIRED_FOR_NEW_ASSET,
    headers::{HOLDER, NAME_FIELDS},
    holder_cells::NamedHolder,
    row::Row,
};
use crate::holders::model as holder;

pub struct ColumnFaults {
    /// The fields that a new asset needs, and for which there is neither a column nor a default.
    missing_fields: Vec<&'static str>,

    /// Checking the holder's column reads the whole file, so it waits for a row that names someone
    /// unknown.
    is_holder_column_checked: bool,

    /// Set if the holder's column seems to be the wrong one.
    holder_mismatch: Option<Mismatch>,
}

impl ColumnFaults {
    pub fn new(import: &Import, defaults: &Row) -> Self {
        let mut missing_fields = Vec::new();
        if defaults.details.name.is_none() && !NAME_FIELDS.iter().any(|field| import.has(field)) {
            missing_fields.push("name");
        }
        if defaults.details.category.is_none() && !import.has("category") {
            missing_fields.push("category");
        }

        Self {
            missing_fields,
            is_holder_column_checked: false,
            holder_mismatch: None,
        }
    }

    /// The faults that affect a row which would make a new asset.
    pub fn of_new_asset(&self) -> Vec<FieldError> {
        self.missing_fields
            .iter()
            .map(|field| FieldError::required(*field, REQUIRED_FOR_NEW_ASSET))
            .collect()
    }

    /// The fault that explains why a row's holder is unknown, if there is one.
    pub async fn of_holder(
        &mut self,
        unit: &Unit,
        table: &Table,
        named: &NamedHolder,
    ) -> Result<Option<FieldError>> {
        let NamedHolder::MatchError(Error::NotHeardOf { field, .. }) = named else {
            return Ok(None);
        };

        if !self.is_holder_column_checked {
            self.holder_mismatch = HOLDER.mismatch(unit, holder::Entity, table, None).await?;
            self.is_holder_column_checked = true;
        }

        // Where the mismatch is not certain, the likelier cause is that the employees are still to
        // be imported.
        match &self.holder_mismatch {
            Some(mismatch) if mismatch.is_certain && mismatch.error.field == *field => {
                Ok(Some(mismatch.error.clone()))
            }
            _ => Ok(None),
        }
    }
}
