//! What can happen to an employee, and the event that says so.

use contracts::employee::{
    EmployeeActivated, EmployeeCleared, EmployeeCreated, EmployeeErased, EmployeeLeaveEnded,
    EmployeeLeaveStarted, EmployeeRehired, EmployeeState, EmployeeStatus, EmployeeTerminated,
    EmployeeTerminationCancelled, EmployeeTerminationScheduled, EmployeeUpdated, EmployeeVoided,
};
use unit_of_work::{Aggregate, Announcement, announce, text};

use crate::employees::model::{ApplicationId, Employee, EmployeeId, Status};

#[derive(Clone, Copy, Debug)]
pub enum Change {
    Created,
    Updated,
    Activated,
    LeaveStarted,
    LeaveEnded,
    TerminationScheduled,
    TerminationCancelled,
    Terminated,
    Rehired,
    Cleared,
    Erased,
    Voided,

    /// Tells recruitment again which employee this application's hire led to.
    HireAnswered(ApplicationId),
}

impl Aggregate for Employee {
    const KIND: &'static str = "employee";

    const PERSONAL_KEYS: &[(&str, &str)] = &[
        ("number_key", "employee_number"),
        ("email_key", "email"),
        ("personal_email_key", "personal_email"),
    ];

    type Change = Change;

    fn announcement(&self, change: &Change) -> Option<Announcement> {
        let state = self.public_state();
        match change {
            Change::Created => announce(EmployeeCreated(state)),
            Change::Updated => announce(EmployeeUpdated(state)),
            Change::Activated => announce(EmployeeActivated(state)),
            Change::LeaveStarted => announce(EmployeeLeaveStarted(state)),
            Change::LeaveEnded => announce(EmployeeLeaveEnded(state)),
            Change::TerminationScheduled => announce(EmployeeTerminationScheduled(state)),
            Change::TerminationCancelled => announce(EmployeeTerminationCancelled(state)),
            Change::Terminated => announce(EmployeeTerminated(state)),
            Change::Rehired => announce(EmployeeRehired(state)),
            Change::Cleared => announce(EmployeeCleared(state)),
            Change::Erased => announce(EmployeeErased(state)),
            Change::Voided => announce(EmployeeVoided(state)),
            Change::HireAnswered(id) => announce(EmployeeUpdated(EmployeeState {
                application_id: Some(id.uuid()),
                ..state
            })),
        }
    }

    fn refresh_keys(&mut self) {
        text::refresh_unique_key(&mut self.number_key, &self.employee_number);
        text::refresh_optional_unique_key(&mut self.email_key, self.email.as_deref());
        text::refresh_optional_unique_key(
            &mut self.personal_email_key,
            self.personal_email.as_deref(),
        );
        self.name_key = text::name_key(&self.first_name, self.last_name.as_deref());

        // No file or hire finds them, and their number and addresses are free for someone else.
        if self.erased || self.voided {
            self.number_key = self.id.uuid().to_string();
            self.name_key = self.number_key.clone();
            self.email_key = None;
            self.personal_email_key = None;
        }

        self.search_text = text::searchable([
            Some(&self.first_name),
            self.last_name.as_ref(),
            Some(&self.employee_number),
            self.email.as_ref(),
            self.job_title.as_ref(),
            self.department.as_ref(),
        ]);
    }
}

impl Employee {
    /// What every event tells other services about them.
    pub fn public_state(&self) -> EmployeeState {
        if self.voided && !self.erased {
            return EmployeeState {
                never_started: true,
                employment: self.employment,
                reinstatements: self.reinstatements,
                ..EmployeeState::voided(self.id.uuid(), self.last_day.unwrap_or_default())
            };
        }

        EmployeeState {
            employee_id: self.id.uuid(),
            employee_number: self.employee_number.clone(),
            first_name: self.first_name.clone(),
            last_name: self.last_name.clone(),
            email: self.email.clone(),
            job_title: self.job_title.clone(),
            department: self.department.clone(),
            manager_id: self.manager_id.map(EmployeeId::uuid),
            status: match self.status {
                Status::Onboarding => EmployeeStatus::Onboarding,
                Status::Active => EmployeeStatus::Active,
                Status::OnLeave => EmployeeStatus::OnLeave,
                Status::Offboarding => EmployeeStatus::Offboarding,
                Status::Terminated => EmployeeStatus::Terminated,
            },
            employed: Some(self.employed),
            start_date: self.start_date,
            last_day: self.last_day,
            never_started: self.never_started,
            application_id: self.application_id.map(ApplicationId::uuid),
            kit_due: self.kit_due && !self.erased,
            employment: self.employment,
            on_leave: self.on_leave,
            reinstatements: self.reinstatements,
            erased: self.erased,
        }
    }
}
