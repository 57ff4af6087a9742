//! What an erasure leaves of a candidate and their applications, and what the employee service is
//! told of it.

use chrono::{DateTime, Utc};
use contracts::{
    ERASED,
    recruitment::{CandidateErased, ErasureReported, erased_email},
};
use shared_kernel::{Event, Proof};
use unit_of_work::{
    Aggregate, Announcement, Error, Personal, Result, Tracked, announce, derived_id,
};
use uuid::Uuid;

use super::model::{Consumers, EmployeeErasure};
use crate::{
    applications::{
        model::{
            Application,
            ApplicationStatus::{Hired, Withdrawn},
            EmployeeId,
        },
        rules::{events::Change, stages::LIVE},
    },
    candidates::{model::Candidate, rules::CandidateChange},
};

impl Personal for Candidate {
    const IMPERSONAL: &'static [&'static str] = &["erased"];
    const ERASURE: Option<&'static str> = Some(CandidateErased::NAME);
}

impl Personal for Application {
    const IMPERSONAL: &'static [&'static str] = &[
        "awaitsHr",
        "candidateId",
        "declinedByHr",
        "employeeId",
        "erased",
        "hire",
        "neverStarted",
        "openingId",
        "status",
    ];
}

/// The fields of a candidate by which a text could name them.
pub const NAMING_FIELDS: &[&str] = &["firstName", "lastName", "email", "phone"];

/// A candidate with all their applications.
pub struct Person {
    pub candidate: Tracked<Candidate>,
    pub applications: Vec<Tracked<Application>>,
}

impl Person {
    pub fn has_live_application(&self) -> bool {
        self.applications
            .iter()
            .any(|application| application.is_live())
    }

    /// Whether retention may erase them: they were never hired, have no live application, and
    /// nothing of theirs has changed since then.
    pub fn is_idle_since(&self, since: DateTime<Utc>) -> bool {
        let keeps_them = |application: &Tracked<Application>| {
            let was_hired = application.status == Hired || application.hire.is_some();
            was_hired || application.is_live() || application.updated_at_utc >= since
        };
        !self.candidate.erased
            && self.candidate.updated_at_utc < since
            && !self.applications.iter().any(keeps_them)
    }

    /// Replaces their personal data. Someone who is erased already is announced again.
    pub fn erase(&mut self) -> Result<()> {
        for application in &mut self.applications {
            application.apply(|application| Ok(application.erase()))?;
        }

        let change = self.erasure();
        let is_changed = self.candidate.apply(|candidate| {
            candidate.first_name = ERASED.to_owned();
            candidate.last_name = None;
            candidate.email = erased_email(candidate.id.uuid());
            candidate.phone = None;
            candidate.erased = true;
            Ok(change)
        })?;

        if !is_changed {
            self.candidate.restate(self.erasure(), None)?;
        }
        Ok(())
    }

    /// The change that announces their erasure.
    pub fn erasure(&self) -> CandidateChange {
        CandidateChange::Erased {
            application_ids: self.application_ids(),
        }
    }

    pub fn application_ids(&self) -> Vec<Uuid> {
        self.applications
            .iter()
            .map(|application| application.id.uuid())
            .collect()
    }
}

impl Application {
    /// A hire is live until it is answered, since the employee service may still need the names in
    /// its event.
    fn is_live(&self) -> bool {
        let is_unanswered_hire =
            self.status == Hired && self.employee_id.is_none() && !self.never_started;
        LIVE.contains(&self.status) || is_unanswered_hire
    }

    /// Refuses to erase the candidate of a live application.
    pub fn require_ended(&self) -> Result<()> {
        if !self.is_live() {
            return Ok(());
        }

        let remedy = match self.status {
            Hired if self.awaits_hr => {
                "and waits for HR, so HR must settle it first, or else rescind it"
            }
            Hired => "and has no employee yet; try again in a moment, or rescind it",
            _ => "so reject or withdraw it first",
        };
        let id = self.id.uuid();
        let status = self.status;
        let message = format!("cannot erase: application {id} is {status:?}, {remedy}");
        Err(Error::conflict("live_application", message))
    }

    fn erase(&mut self) -> Change {
        // It can be under way only because a rewind took its end along with the erasure.
        if LIVE.contains(&self.status) {
            self.status = Withdrawn;
        }

        for interview in &mut self.interviews.0 {
            interview.interviewer = ERASED.to_owned();
            interview.notes = None;
            if interview.recommendation.is_some() {
                interview.recommendation = Some(ERASED.to_owned());
            }
        }
        if let Some(offer) = &mut self.offer {
            offer.salary = None;
        }

        self.reason = None;
        self.awaits_hr = false;
        self.erased = true;
        Change::Erased
    }
}

/// Why an employee's erasure is looked at.
#[derive(Clone, Copy, PartialEq)]
pub enum Trigger {
    /// The employee service asks. It gets a report even if nothing has changed, and a proof that is
    /// stuck is announced again.
    Request,

    /// Something may have moved on. Only a change is reported.
    FollowUp,
}

/// How the erasures of an employee's candidates stand.
#[derive(Default)]
pub struct Progress {
    pub waits_for_application: bool,
    pub proofs: Vec<Proof>,
}

#[derive(Debug)]
pub struct Reported;

impl EmployeeErasure {
    /// Records the progress in the `stored` erasure, or in a new one.
    pub fn report(
        stored: Option<Tracked<Self>>,
        id: EmployeeId,
        progress: Progress,
        trigger: Trigger,
    ) -> Result<Tracked<Self>> {
        let Some(mut erasure) = stored else {
            let mut erasure = Self {
                id,
                ..Self::default()
            };
            let change = erasure.update(progress);
            return Tracked::create((erasure, change));
        };

        let is_changed = erasure.apply(|erasure| Ok(erasure.update(progress)))?;
        if !is_changed && trigger == Trigger::Request {
            erasure.restate(Reported, None)?;
        }
        Ok(erasure)
    }

    fn update(&mut self, progress: Progress) -> Reported {
        self.waits_for_application = progress.waits_for_application;
        self.is_complete =
            !progress.waits_for_application && progress.proofs.iter().all(Proof::is_complete);
        self.consumers = merged_consumers(progress.proofs);
        Reported
    }
}

fn merged_consumers(proofs: Vec<Proof>) -> Consumers {
    let mut proofs = proofs.into_iter();
    let Some(mut merged) = proofs.next() else {
        return Consumers::default();
    };

    for proof in proofs {
        merged.include(proof.consumers);
    }
    Consumers(merged.consumers)
}

impl Aggregate for EmployeeErasure {
    const KIND: &'static str = "erasure";
    type Change = Reported;

    fn aggregate_id(&self) -> Uuid {
        derived_id(self.id.uuid(), "erasure")
    }

    fn announcement(&self, _: &Reported) -> Option<Announcement> {
        announce(ErasureReported {
            employee_id: self.id.uuid(),
            waits_for_application: self.waits_for_application,
            consumers: self.consumers.0.clone(),
        })
    }
}
