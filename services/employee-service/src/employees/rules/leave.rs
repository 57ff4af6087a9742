//! Starting and ending a leave. Someone who is Offboarding keeps that status during one.

use unit_of_work::{Error, Result};

use super::events::Change;
use crate::employees::model::{
    Employee,
    Status::{Active, Offboarding, OnLeave},
};

impl Employee {
    pub fn start_leave(&mut self) -> Result<Change> {
        Error::require(self.status, &[Active, Offboarding], "start a leave")?;
        if self.on_leave {
            let message =
                "cannot start a leave: the employee is on leave already; end that one first";
            return Err(Error::conflict("illegal_transition", message));
        }

        self.leave_to_resume = true;
        self.set_status(match self.status {
            Offboarding => Offboarding,
            _ => OnLeave,
        });
        Ok(Change::LeaveStarted)
    }

    pub fn end_leave(&mut self) -> Result<Change> {
        Error::require(self.status, &[OnLeave, Offboarding], "end a leave")?;
        if !self.on_leave {
            let message = "cannot end a leave: the employee is not on leave";
            return Err(Error::conflict("illegal_transition", message));
        }

        self.leave_to_resume = false;
        self.set_status(match self.status {
            Offboarding => Offboarding,
            _ => Active,
        });
        Ok(Change::LeaveEnded)
    }
}
