//! Voiding a record that should never have existed. Like an erased one, it cannot change again.

use chrono::{DateTime, NaiveDate, Utc};
use unit_of_work::{Aggregate, Error, Result};

use super::events::Change;
use crate::employees::model::Employee;

impl Employee {
    pub fn is_changeable(&self) -> bool {
        !self.erased && !self.voided
    }

    pub fn require_changeable(&self) -> Result<()> {
        if self.erased {
            return Err(Error::erased(Self::KIND));
        }
        self.require_not_voided()
    }

    pub(super) fn require_not_voided(&self) -> Result<()> {
        if self.voided {
            let message = "the employee was voided, and cannot be changed; create a new one";
            return Err(Error::conflict("voided", message));
        }
        Ok(())
    }

    /// The record stays, with its details, so that its history can be read. `held_assets` is how
    /// many assets they answer for.
    pub fn void(
        &mut self,
        held_assets: u64,
        now: DateTime<Utc>,
        today: NaiveDate,
    ) -> Result<Change> {
        self.require_changeable()?;
        if held_assets > 0 {
            let message = format!(
                "cannot void: they answer for equipment ({held_assets} in all); \
                 IT must first check it in or transfer it, and restore or retire what they lost; \
                 if IT just has, try again in a moment"
            );
            return Err(Error::conflict("holds_equipment", message));
        }

        self.forget_termination();
        self.end_employment(now);
        self.last_day = Some(today);
        self.never_started = true;
        self.kit_due = false;
        self.application_id = None;
        self.voided = true;
        Ok(Change::Updated)
    }
}
