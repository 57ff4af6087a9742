//! Who may be erased, and what an erasure leaves of an employee, their plans and their held hires.

use chrono::NaiveDate;
use contracts::{ERASED, employee::EmployeeErased};
use shared_kernel::Event;
use unit_of_work::{CustomFields, Error, Personal, Result};

use crate::{
    employees::{
        model::{Employee, EmployeeId, Status},
        rules::Change,
    },
    hires::model::HeldHire,
    plans::{
        model::{Plan, PlanStatus},
        rules::PlanChange,
    },
};

/// The fields by which a text could name an employee.
pub const NAMING_FIELDS: &[&str] = &[
    "firstName",
    "lastName",
    "email",
    "personalEmail",
    "employeeNumber",
];

// An erasure clears every field from the history that these lists do not have.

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

impl Personal for HeldHire {
    const IMPERSONAL: &'static [&'static str] = &[
        "applicationId",
        "employeeId",
        "hiredAtUtc",
        "reason",
        "status",
    ];
}

impl Employee {
    pub fn require_erasable(&self) -> Result<()> {
        if self.voided {
            return Ok(());
        }

        Error::require(self.status, &[Status::Terminated], "erase")?;
        if !self.equipment_cleared {
            let message = "cannot erase: they still answer for equipment, \
                           or the asset service has yet to say that they do not";
            return Err(Error::conflict("equipment_not_cleared", message));
        }
        Ok(())
    }

    pub fn erase(&mut self, today: NaiveDate) -> Change {
        // They can only still be here because a rewind took their leaving with their erasure.
        if self.status != Status::Terminated {
            self.never_started = self.first_day() > Some(today);
            self.last_day = Some(self.last_day.unwrap_or(today).min(today));
            self.set_status(Status::Terminated);
        }

        self.clear_personal_data();
        self.erased = true;
        Change::Updated
    }

    fn clear_personal_data(&mut self) {
        // Every column is named, so that a new one must be erased or kept here.
        let Self {
            id,
            employee_number,
            first_name,
            last_name,
            email,
            personal_email,
            job_title,
            department,
            custom_fields,
            // These are derived from the fields above when the record is saved.
            number_key: _,
            email_key: _,
            personal_email_key: _,
            name_key: _,
            search_text: _,
            // These name nobody.
            tenant_id: _,
            version: _,
            manager_id: _,
            status: _,
            employed: _,
            on_leave: _,
            start_date: _,
            last_day: _,
            fixed_term: _,
            successor_id: _,
            never_started: _,
            equipment_cleared: _,
            employment: _,
            reinstatements: _,
            application_id: _,
            kit_due: _,
            erased: _,
            voided: _,
            previous_last_day: _,
            began_early_on: _,
            leave_to_resume: _,
            termination_decided_at_utc: _,
            terminated_at_utc: _,
            handovers: _,
            last_hired_at_utc: _,
            created_at_utc: _,
            updated_at_utc: _,
        } = self;

        *employee_number = id.uuid().to_string();
        *first_name = ERASED.to_owned();
        *last_name = None;
        *email = None;
        *personal_email = None;
        *job_title = None;
        *department = None;
        *custom_fields = CustomFields::default();
    }

    /// The erased record of someone whose whole row a rewind took. They count in no report.
    pub fn tombstone(id: EmployeeId, today: NaiveDate) -> (Self, Change) {
        let mut employee = Self {
            id,
            employment: 1,
            ..Self::default()
        };
        let change = employee.erase(today);
        employee.never_started = true;
        (employee, change)
    }
}

impl Plan {
    pub fn erase(&mut self) -> PlanChange {
        self.changes = None;
        self.reason = None;
        if self.status == PlanStatus::Planned {
            self.status = PlanStatus::Cancelled;
        }
        PlanChange::Erased
    }
}
