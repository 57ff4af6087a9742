//! A hire that changes nothing until HR has decided on it.

use chrono::{DateTime, Utc};
use contracts::{
    hire::{HireDeclined, HireHeld},
    recruitment::CandidateHired,
};
use unit_of_work::{Aggregate, Announcement, Error, Result, Tenant, Tracked, announce};

use crate::{
    employees::model::{ApplicationId, EmployeeId},
    hires::model::{HeldHire, HeldHireId, HeldHireStatus, HoldReason, StoredHire},
};

#[derive(Clone, Copy, Debug)]
pub enum HeldHireChange {
    Held,
    Confirmed,
    Separated,
    Declined,
    Rescinded,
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

impl HeldHire {
    /// Its events need an aggregate id other than the application's, whose versions are
    /// recruitment's.
    pub fn id_for(application_id: ApplicationId, tenant: Tenant) -> HeldHireId {
        let purpose = format!("held hire of tenant {}", tenant.0);
        HeldHireId::derived(application_id.uuid(), &purpose)
    }

    /// If the application was hired and held before, its `earlier` row is used again.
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

    pub fn is_waiting(&self) -> bool {
        self.hire.is_some()
    }

    /// The hire's event, or a refusal if it is settled.
    pub fn waiting_hire(&self) -> Result<&CandidateHired> {
        let Some(StoredHire(event)) = &self.hire else {
            let message = format!("the hire is no longer held: it is {:?}", self.status);
            return Err(Error::conflict("illegal_transition", message));
        };
        Ok(event)
    }

    fn settle(&mut self, status: HeldHireStatus) -> Result<()> {
        self.waiting_hire()?;
        self.status = status;
        self.hire = None;
        Ok(())
    }

    pub fn confirm(&mut self) -> Result<HeldHireChange> {
        self.settle(HeldHireStatus::Confirmed)?;
        Ok(HeldHireChange::Confirmed)
    }

    pub fn separate(&mut self, new_employee_id: EmployeeId) -> Result<HeldHireChange> {
        self.employee_id = new_employee_id;
        self.settle(HeldHireStatus::Separated)?;
        Ok(HeldHireChange::Separated)
    }

    pub fn decline(&mut self) -> Result<HeldHireChange> {
        self.settle(HeldHireStatus::Declined)?;
        Ok(HeldHireChange::Declined)
    }

    /// For a hire that recruitment has rescinded, replaced or erased. One that HR has settled stays
    /// as it is.
    pub fn release(&mut self) -> HeldHireChange {
        if self.is_waiting() {
            self.hire = None;
            self.status = HeldHireStatus::Rescinded;
        }
        HeldHireChange::Rescinded
    }

    /// What recruitment must be told again if it may have missed it. The employee's own state tells
    /// it the rest.
    pub fn change_to_restate(&self) -> Option<HeldHireChange> {
        match self.status {
            HeldHireStatus::Held => Some(HeldHireChange::Held),
            HeldHireStatus::Declined => Some(HeldHireChange::Declined),
            _ => None,
        }
    }
}
