//! A record that should never have existed.

use chrono::{DateTime, NaiveDate, Utc};
use unit_of_work::{Aggregate, Error, Result};

use super::{Change, Employee};

impl Employee {
    pub fn require_changeable(&self) -> Result<()> {
        if self.erased {
            return Err(Error::erased(Self::KIND));
        }
        self.require_not_voided()
    }

    pub(super) fn require_not_voided(&self) -> Result<()> {
        if self.voided {
            return Err(Error::conflict(
                "voided",
                "the employee was voided, and cannot be changed; create a new one",
            ));
        }
        Ok(())
    }

    /// The record stays, with its details, so that its history can be read. `held_assets` is how
    /// many they answer for.
    pub fn void(
        &mut self,
        held_assets: u64,
        now: DateTime<Utc>,
        today: NaiveDate,
    ) -> Result<Change> {
        self.require_changeable()?;
        if held_assets > 0 {
            let way = "IT must first check it in or transfer it, and restore or retire what they lost; if IT just has, try again in a moment";
            let message =
                format!("cannot void: they answer for equipment ({held_assets} in all); {way}");
            return Err(Error::conflict("holds_equipment", message));
        }
        self.forget_termination();
        self.leave_now(now);
        self.last_day = Some(today);
        self.never_started = true;
        self.kit_due = false;
        self.application_id = None;
        self.voided = true;
        Ok(Change::Updated)
    }
}
