//! What an erasure leaves of an employee and their plans.

use chrono::NaiveDate;
use contracts::{ERASED, employee::EmployeeErased};
use shared_kernel::Event;
use unit_of_work::{CustomFields, Error, Personal, Result};

use super::{Change, Employee, EmployeeId, Plan, PlanStatus, Status, plan::PlanChange};

impl Personal for Employee {
    const IMPERSONAL: &'static [&'static str] = &[
        "applicationId",
        "employed",
        "employment",
        "equipmentCleared",
        "erased",
        "fixedTerm",
        "kitDue",
        "lastDay",
        "managerId",
        "neverStarted",
        "onLeave",
        "reinstatements",
        "startDate",
        "status",
        "successorId",
        "voided",
    ];
    const ERASURE: Option<&'static str> = Some(EmployeeErased::NAME);
}

impl Personal for Plan {
    const IMPERSONAL: &'static [&'static str] = &[
        "action",
        "applicationId",
        "effectiveOn",
        "employeeId",
        "employment",
        "returnConfirmedAtUtc",
        "status",
    ];
}

impl Employee {
    /// The fields by which a text could name them.
    pub const NAMES: &[&str] = &[
        "firstName",
        "lastName",
        "email",
        "personalEmail",
        "employeeNumber",
    ];

    pub fn require_erasable(&self) -> Result<()> {
        if self.voided {
            return Ok(());
        }
        Error::require(self.status, &[Status::Terminated], "erase")?;
        let message = "cannot erase: they still answer for equipment, or the asset service has yet to say that they do not";
        self.equipment_cleared
            .then_some(())
            .ok_or_else(|| Error::conflict("equipment_not_cleared", message))
    }

    /// Someone who has not left is so only because a rewind took their leaving with their erasure.
    pub fn erase(&mut self, today: NaiveDate) -> Change {
        if self.status != Status::Terminated {
            self.never_started = self.first_day() > Some(today);
            self.last_day = Some(self.last_day.map_or(today, |day| day.min(today)));
            self.set_status(Status::Terminated);
        }
        (self.employee_number, self.first_name) = (self.id.uuid().to_string(), ERASED.to_owned());
        (self.last_name, self.email, self.personal_email) = (None, None, None);
        (self.job_title, self.department, self.custom_fields) =
            (None, None, CustomFields::default());
        self.erased = true;
        Change::Updated
    }

    /// For someone whose whole record a rewind took. They count in no report.
    pub fn tombstone(id: EmployeeId, today: NaiveDate) -> (Self, Change) {
        let mut employee = Self {
            id,
            employment: 1,
            ..Self::default()
        };
        let change = employee.erase(today);
        (
            Self {
                never_started: true,
                ..employee
            },
            change,
        )
    }
}

impl Plan {
    pub fn erase(&mut self) -> PlanChange {
        (self.changes, self.reason) = (None, None);
        if self.status == PlanStatus::Planned {
            self.status = PlanStatus::Cancelled;
        }
        PlanChange::Erased
    }
}
