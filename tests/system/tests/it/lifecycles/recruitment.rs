//! A stand-in for the recruitment service, which calls its rules on one opening.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use contracts::employee::EmployeeState;
use recruitment_service::domain::*;
use serde_json::{from_value, json};
use shared_kernel::Envelope;
use unit_of_work::{Result, Tracked};
use uuid::Uuid;

use super::generator::Generator;

pub struct RecruitmentModel {
    pub opening: Tracked<Opening>,
    pub applications: Vec<Tracked<Application>>,

    /// What the employee service has told of each employment, by the employee's id and its number.
    heard: BTreeMap<(Uuid, i32), Employment>,
}

impl RecruitmentModel {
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

    /// A recruiter makes a random request, which the rules may refuse.
    pub fn act(&mut self, generator: &mut Generator) {
        let _refusal = self.try_to_act(generator);
    }

    fn try_to_act(&mut self, generator: &mut Generator) -> Result<()> {
        match generator.rng.u8(..8) {
            0 => {
                self.opening.apply(Opening::publish)?;
            }
            1 => {
                let changes = from_value(json!({"headcount": generator.rng.u8(1..5)})).unwrap();
                self.opening.apply(|opening| opening.edit(changes))?;
            }
            2..=3 => {
                let latest = self.applications.iter_mut().rev().take(3);
                if let Some(application) = generator.rng.choice(latest) {
                    Application::rescind(application, &mut self.opening, None)?;
                }
            }
            _ => self.hire(generator)?,
        }
        Ok(())
    }

    /// Takes a new application through every step up to the hire.
    fn hire(&mut self, generator: &mut Generator) -> Result<()> {
        let id = CandidateId::from_uuid(generator.person());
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
        let created_at_utc = generator.now() - TimeDelta::seconds(generator.rng.i64(0..10));
        let mut application = Tracked::create((
            Application {
                created_at_utc,
                ..application
            },
            submitted,
        ))?;
        let title = from_value(json!({"title": format!("Job {}", generator.ticks)})).unwrap();
        self.opening.apply(|opening| opening.edit(title))?;
        for other in self
            .applications
            .iter()
            .filter(|other| other.candidate_id == candidate.id && other.holds_seat())
        {
            other.require_to_have_left(&self.heard_of(other.employee_id))?;
        }

        let offer = Offer {
            start_date: generator.day(),
            salary: None,
            expires_on: None,
        };
        application.apply(|application| application.extend_offer(offer, &self.opening))?;
        application.apply(|application| application.accept_offer(generator.today))?;
        let terms = HireTerms {
            start_date: generator.maybe_day(),
            defer_move: !generator.one_in(3),
            ..HireTerms::default()
        };
        let hiring = Hiring {
            terms,
            hired_at: generator.now(),
            ..Hiring::default()
        };
        application.apply(|application| application.hire(candidate, &self.opening, hiring))?;
        self.opening.apply(Opening::take_seat)?;
        self.applications.push(application);
        Ok(())
    }

    pub fn handle(&mut self, event: &Envelope) {
        // Only HR's answers to a hire have this field. The other events carry an employee's state.
        let Some(hired_at) = event.data.get("hiredAtUtc") else {
            let state = from_value(event.data.clone()).unwrap();
            self.handle_state(&state, event.aggregate_version);
            return;
        };

        let hired_at = from_value(hired_at.clone()).unwrap();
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

    fn handle_state(&mut self, state: &EmployeeState, version: i64) {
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
