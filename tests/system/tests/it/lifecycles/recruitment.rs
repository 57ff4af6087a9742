//! The recruitment service, with one opening.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use contracts::employee::EmployeeState;
use recruitment_service::domain::*;
use serde_json::{from_value, json};
use shared_kernel::Envelope;
use unit_of_work::{Result, Tracked};
use uuid::Uuid;

use super::Chance;

pub struct Recruitment {
    pub opening: Tracked<Opening>,
    pub applications: Vec<Tracked<Application>>,
    heard: BTreeMap<(Uuid, i32), Employment>,
}

impl Recruitment {
    pub fn new() -> Self {
        let mut opening = Tracked::create(Opening::draft(
            OpeningId::fresh(),
            "Engineer".into(),
            None,
            2,
        ))
        .unwrap();
        opening.apply(Opening::publish).unwrap();
        Self {
            opening,
            applications: Vec::new(),
            heard: BTreeMap::new(),
        }
    }

    fn heard_of(&self, id: Option<EmployeeId>) -> Vec<Employment> {
        let theirs = self
            .heard
            .iter()
            .filter(|((employee, _), _)| Some(*employee) == id.map(EmployeeId::uuid));
        theirs.map(|(_, heard)| *heard).collect()
    }

    /// A request, which the rules may refuse.
    pub fn act(&mut self, chance: &mut Chance) {
        let _refusal = match chance.rng.u8(..8) {
            0 => self.opening.apply(Opening::publish).map(drop),
            1 => {
                let changes = from_value(json!({"headcount": chance.rng.u8(1..5)})).unwrap();
                self.opening
                    .apply(|opening| opening.edit(changes))
                    .map(drop)
            }
            2..=3 => match chance
                .rng
                .choice(self.applications.iter_mut().rev().take(3))
            {
                Some(application) => Application::rescind(application, &mut self.opening, None),
                None => Ok(()),
            },
            _ => self.hire(chance),
        };
    }

    fn hire(&mut self, chance: &mut Chance) -> Result<()> {
        let id = CandidateId::from_uuid(chance.person());
        let first_name = "Ada".into();
        let email = "a@example.org".into();
        let candidate = Candidate {
            id,
            first_name,
            email,
            ..Candidate::default()
        };
        let (application, submitted) =
            Application::submit(ApplicationId::fresh(), &self.opening, &candidate)?;
        let created_at_utc = chance.now() - TimeDelta::seconds(chance.rng.i64(0..10));
        let mut application = Tracked::create((
            Application {
                created_at_utc,
                ..application
            },
            submitted,
        ))?;
        let title = from_value(json!({"title": format!("Job {}", chance.ticks)})).unwrap();
        self.opening.apply(|opening| opening.edit(title))?;
        for other in self
            .applications
            .iter()
            .filter(|other| other.candidate_id == candidate.id && other.holds_seat())
        {
            other.require_to_have_left(&self.heard_of(other.employee_id))?;
        }
        let offer = Offer {
            start_date: chance.day(),
            salary: None,
            expires_on: None,
        };
        application.apply(|application| application.extend_offer(offer, &self.opening))?;
        application.apply(|application| application.accept_offer(chance.today))?;
        let terms = HireTerms {
            start_date: chance.maybe_day(),
            defer_move: !chance.one_in(3),
            ..HireTerms::default()
        };
        let hiring = Hiring {
            terms,
            hired_at: chance.now(),
            ..Hiring::default()
        };
        application.apply(|application| application.hire(candidate, &self.opening, hiring))?;
        self.opening.apply(Opening::take_seat)?;
        self.applications.push(application);
        Ok(())
    }

    pub fn hear(&mut self, event: &Envelope) {
        let Some(hired_at) = event
            .data
            .get("hiredAtUtc")
            .map(|at| from_value(at.clone()).unwrap())
        else {
            return self.hear_state(
                &from_value(event.data.clone()).unwrap(),
                event.aggregate_version,
            );
        };
        let application = self
            .applications
            .iter_mut()
            .find(|own| json!(own.id) == event.data["applicationId"])
            .unwrap();
        if event.event_type == "HireHeld" {
            application
                .apply(|application| Ok(application.hold_for_hr(hired_at)))
                .unwrap();
        } else {
            Application::decline_for_hr(application, &mut self.opening, hired_at).unwrap();
        }
    }

    fn hear_state(&mut self, state: &EmployeeState, version: i64) {
        let Some(named) = state.application_id else {
            return;
        };
        let employment = Employment::of(state, version);
        let id = Some(EmployeeId::from_uuid(state.employee_id));
        let known = self
            .heard
            .entry((state.employee_id, state.employment))
            .or_insert(employment);
        if known.version < version {
            *known = employment;
        }
        let heard = self.heard_of(id);
        for application in self
            .applications
            .iter_mut()
            .filter(|own| own.employee_id == id || own.id.uuid() == named)
        {
            Application::follow(application, &mut self.opening, state, &heard).unwrap();
        }
    }

    pub fn events(&mut self) -> Vec<Envelope> {
        self.applications
            .iter_mut()
            .flat_map(Tracked::take_events)
            .chain(self.opening.take_events())
            .collect()
    }
}
