//! What an erasure leaves of a candidate and their applications, and what the employee service is
//! told of it.

use std::collections::BTreeMap;

use contracts::{
    ERASED,
    recruitment::{CandidateErased, ErasureReported, erased_email},
};
use shared_kernel::{Event, Proof, ProofStatus};
use unit_of_work::{
    Aggregate, Announcement, Error, Personal, Result, Tracked, announce, derived_id,
};
use uuid::Uuid;

use super::{
    Application, Candidate, EmployeeErasure, EmployeeId, Status,
    application::{self, LIVE},
    candidate,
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

impl Candidate {
    /// The fields by which a text could name them.
    pub const NAMES: &[&str] = &["firstName", "lastName", "email", "phone"];

    pub fn require_not_erased(&self) -> Result<()> {
        if self.erased {
            Err(Error::erased(Self::KIND))
        } else {
            Ok(())
        }
    }

    /// One who is erased already is announced again.
    pub fn erase(
        candidate: &mut Tracked<Self>,
        applications: &mut [Tracked<Application>],
    ) -> Result<()> {
        for application in applications.iter_mut() {
            application.apply(|application| Ok(application.erase()))?;
        }
        let erased = || Self::erasure_of(applications);
        let is_news = candidate.apply(|candidate| {
            (candidate.first_name, candidate.email) =
                (ERASED.to_owned(), erased_email(candidate.id.uuid()));
            (candidate.last_name, candidate.phone, candidate.erased) = (None, None, true);
            Ok(erased())
        })?;
        if is_news {
            Ok(())
        } else {
            candidate.restate(erased(), None)
        }
    }

    pub fn erasure_of(applications: &[Tracked<Application>]) -> candidate::Change {
        candidate::Change::Erased(
            applications
                .iter()
                .map(|application| application.id)
                .collect(),
        )
    }
}

impl Application {
    /// Until a hire is answered, the employee service may still need the names in its event.
    pub fn is_live(&self) -> bool {
        LIVE.contains(&self.status)
            || (self.status == Status::Hired && self.employee_id.is_none() && !self.never_started)
    }

    pub fn require_ended(&self) -> Result<()> {
        let way = match self.status {
            _ if !self.is_live() => return Ok(()),
            Status::Hired if self.awaits_hr => {
                "and waits for HR, so HR must settle it first, or else rescind it"
            }
            Status::Hired => "and has no employee yet; try again in a moment, or rescind it",
            _ => "so reject or withdraw it first",
        };
        let message = format!(
            "cannot erase: application {} is {:?}, {way}",
            self.id.uuid(),
            self.status
        );
        Err(Error::conflict("live_application", message))
    }

    pub(super) fn require_room_for(&self, reason: Option<&str>) -> Result<()> {
        let refusal = || {
            Error::conflict(
                "erased",
                "the candidate was erased, so no reason can be kept; leave it out",
            )
        };
        if self.erased && reason.is_some() {
            Err(refusal())
        } else {
            Ok(())
        }
    }

    /// One that is still under way is so only because a rewind took its end with the erasure.
    fn erase(&mut self) -> application::Change {
        if LIVE.contains(&self.status) {
            self.status = Status::Withdrawn;
        }
        for interview in &mut self.interviews.0 {
            (interview.interviewer, interview.notes) = (ERASED.to_owned(), None);
            interview.recommendation = interview.recommendation.take().map(|_| ERASED.to_owned());
        }
        self.offer.iter_mut().for_each(|offer| offer.salary = None);
        (self.reason, self.erased) = (None, true);
        self.awaits_hr = false;
        application::Change::Erased
    }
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
    /// Reports it, if it is news or must be told `anyway`.
    pub fn report(
        known: Option<Tracked<Self>>,
        id: EmployeeId,
        progress: Progress,
        anyway: bool,
    ) -> Result<Tracked<Self>> {
        let is_complete =
            !progress.waits_for_application && progress.proofs.iter().all(Proof::is_complete);
        let together = progress.proofs.into_iter().reduce(|mut all, proof| {
            all.include(proof.consumers);
            all
        });
        let consumers: BTreeMap<String, ProofStatus> =
            together.map(|all| all.consumers).unwrap_or_default();
        let update = |erasure: &mut Self| {
            (erasure.waits_for_application, erasure.is_complete) =
                (progress.waits_for_application, is_complete);
            erasure.consumers.0 = consumers;
            Ok(Reported)
        };
        let Some(mut erasure) = known else {
            let mut new = Self {
                id,
                ..Self::default()
            };
            return update(&mut new).and_then(|change| Tracked::create((new, change)));
        };
        if !erasure.apply(update)? && anyway {
            erasure.restate(Reported, None)?;
        }
        Ok(erasure)
    }
}

impl Aggregate for EmployeeErasure {
    const KIND: &'static str = "erasure";
    type Change = Reported;

    fn aggregate_id(&self) -> Uuid {
        derived_id(self.id.uuid(), "erasure")
    }

    fn announcement(&self, _: &Reported) -> Option<Announcement> {
        let employee_id = self.id.uuid();
        let consumers = self.consumers.0.clone();
        announce(ErasureReported {
            employee_id,
            waits_for_application: self.waits_for_application,
            consumers,
        })
    }
}
