//! What the database knows of the people in one batch of rows.

use std::collections::HashMap;

use chrono::NaiveDate;
use unit_of_work::Tracked;

use crate::employees::model::{Employee, EmployeeId};

/// How many people one statement reads, where it reads only a few of their columns.
pub const PAGE_SIZE: usize = 5000;

#[derive(Default)]
pub struct Stored {
    pub people: HashMap<EmployeeId, Tracked<Employee>>,

    /// The last days of their terminations that were cancelled, undone or brought forward. A file
    /// that still has such a day is older than that decision.
    pub withdrawn_last_days: HashMap<EmployeeId, Vec<NaiveDate>>,
}

impl Stored {
    pub fn withdrawn_last_days_of(&self, id: EmployeeId) -> &[NaiveDate] {
        self.withdrawn_last_days.get(&id).map_or(&[], Vec::as_slice)
    }
}
