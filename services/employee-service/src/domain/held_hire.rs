//! A hire that changes nothing until HR has decided on it.

use chrono::{DateTime, Utc};
use contracts::{
    hire::{HireDeclined, HireHeld},
    recruitment::CandidateHired,
};
use unit_of_work::{Aggregate, Announcement, Error, Personal, Result, Tenant, Tracked, announce};

use super::{
    ApplicationId, EmployeeId, HeldHire, HeldHireId, HeldHireStatus, HoldReason, StoredHire,
};

#[derive(Clone, Copy, Debug)]
pub enum HeldHireChange {
    Held,
    Confirmed,
    Separated,
    Declined,
    Rescinded,
}

impl HeldHire {
    /// Its events need an aggregate id other than the application's, whose versions are
    /// recruitment's.
    pub fn id_for(application_id: ApplicationId, tenant: Tenant) -> HeldHireId {
        HeldHireId::derived(
            application_id.uuid(),
            &format!("held hire of tenant {}", tenant.0),
        )
    }

    /// `earlier` is there if the application was hired and held before.
    pub fn hold(
        earlier: Option<Tracked<Self>>,
        tenant: Tenant,
        event: &CandidateHired,
        hired_at_utc: DateTime<Utc>,
        employee_id: EmployeeId,
        reason: HoldReason,
    ) -> Result<Tracked<Self>> {
        let application_id = ApplicationId::from_uuid(event.application_id);
        let new = Self {
            id: Self::id_for(application_id, tenant),
            tenant_id: tenant.0,
            version: 0,
            application_id,
            employee_id,
            reason,
            status: HeldHireStatus::Held,
            hired_at_utc,
            hire: Some(StoredHire(event.clone())),
            created_at_utc: DateTime::default(),
            updated_at_utc: DateTime::default(),
        };
        let Some(mut earlier) = earlier else {
            return Tracked::create((new, HeldHireChange::Held));
        };
        earlier.apply(|held| {
            *held = Self {
                version: held.version,
                created_at_utc: held.created_at_utc,
                ..new
            };
            Ok(HeldHireChange::Held)
        })?;
        Ok(earlier)
    }

    /// The hire, while it waits for HR.
    pub fn waiting_hire(&self) -> Result<&CandidateHired> {
        let settled = || {
            let message = format!("the hire is no longer held: it is {:?}", self.status);
            Error::conflict("illegal_transition", message)
        };
        self.hire
            .as_ref()
            .map(|stored| &stored.0)
            .ok_or_else(settled)
    }

    fn settle(&mut self, status: HeldHireStatus) -> Result<()> {
        self.waiting_hire()?;
        self.status = status;
        self.hire = None;
        Ok(())
    }

    pub fn confirm(&mut self) -> Result<HeldHireChange> {
        self.settle(HeldHireStatus::Confirmed)
            .map(|()| HeldHireChange::Confirmed)
    }

    pub fn separate(&mut self, new_employee_id: EmployeeId) -> Result<HeldHireChange> {
        self.employee_id = new_employee_id;
        self.settle(HeldHireStatus::Separated)
            .map(|()| HeldHireChange::Separated)
    }

    pub fn decline(&mut self) -> Result<HeldHireChange> {
        self.settle(HeldHireStatus::Declined)
            .map(|()| HeldHireChange::Declined)
    }

    /// For a hire that recruitment has rescinded, replaced or erased. One that HR has settled stays
    /// as it is.
    pub fn release(&mut self) -> HeldHireChange {
        if self.hire.take().is_some() {
            self.status = HeldHireStatus::Rescinded;
        }
        HeldHireChange::Rescinded
    }

    /// What recruitment must be told again if it may have missed it. The employee's own state tells
    /// it the rest.
    pub fn standing_news(&self) -> Option<HeldHireChange> {
        match self.status {
            HeldHireStatus::Held => Some(HeldHireChange::Held),
            HeldHireStatus::Declined => Some(HeldHireChange::Declined),
            _ => None,
        }
    }
}

impl Aggregate for HeldHire {
    const KIND: &'static str = "held hire";
    type Change = HeldHireChange;

    fn announcement(&self, change: &HeldHireChange) -> Option<Announcement> {
        let application_id = self.application_id.uuid();
        let hired_at_utc = self.hired_at_utc;
        match change {
            HeldHireChange::Held => announce(HireHeld {
                application_id,
                hired_at_utc,
            }),
            HeldHireChange::Declined => announce(HireDeclined {
                application_id,
                hired_at_utc,
            }),
            HeldHireChange::Confirmed | HeldHireChange::Separated | HeldHireChange::Rescinded => {
                None
            }
        }
    }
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
