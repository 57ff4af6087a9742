//! The employee service, with maps for tables.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, NaiveDate, Utc};
use contracts::{employee::EmployeeState, recruitment::CandidateHired};
use employee_service::domain::*;
use serde_json::{from_value, json};
use shared_kernel::Envelope;
use unit_of_work::Tracked;
use uuid::Uuid;

use super::Chance;

pub struct File {
    pub employee: Tracked<Employee>,
    pub plans: Vec<Tracked<Plan>>,
    news: Option<ClearanceNews>,
}

#[derive(Default)]
pub struct HireRecord {
    pub led_to: Option<(Uuid, i32)>,
    is_rescinded: bool,
}

#[derive(Default)]
pub struct Hr {
    pub files: BTreeMap<Uuid, File>,
    pub hires: BTreeMap<Uuid, HireRecord>,
    pub employments: BTreeMap<(Uuid, i32), Outcome>,
}

/// What became of one employment.
#[derive(Default)]
pub struct Outcome {
    pub start_dates: BTreeSet<Option<NaiveDate>>,
    pub never_started: bool,
}

impl Hr {
    fn file(&mut self, id: Uuid, employee: Tracked<Employee>) {
        self.files.insert(id, File { employee, plans: Vec::new(), news: None });
    }

    /// A request, which the rules may refuse.
    pub fn act(&mut self, chance: &mut Chance) {
        let (id, today, day) = (chance.person(), chance.today, chance.day());
        let Some(File { employee, plans, .. }) = self.files.get_mut(&id) else {
            let details = from_value(json!({"firstName": "Ada", "employeeNumber": "1", "startDate": day})).unwrap();
            let enrolled = Employee::enrol(EmployeeId::from_uuid(id), details, today).unwrap();
            return self.file(id, Tracked::create(enrolled).unwrap());
        };
        let termination = Termination {
            last_day: chance.maybe_day(),
            never_started: chance.one_in(5),
            fixed_term: chance.one_in(3),
            successor_id: None,
            decided_at: chance.now(),
        };
        let (choice, start_date) = (chance.rng.u8(..16), chance.maybe_day());
        if choice >= 14 {
            let action = chance.rng.choice([Action::Update, Action::StartLeave, Action::EndLeave]).unwrap();
            let changes = (action == Action::Update).then(|| from_value(json!({"jobTitle": day})).unwrap());
            let plan = Plan::make(PlanId::fresh(), employee, action, day, changes);
            return plans.extend(plan.and_then(Tracked::create));
        }
        let _refusal = employee.apply(|employee| match choice {
            0..=3 => employee.terminate(termination, today),
            4 => employee.cancel_termination(),
            5..=6 => employee.reinstate(today),
            7..=8 => employee.rehire(start_date, today),
            9 => employee.activate(today),
            10 => employee.postpone(day, today),
            11 => employee.start_leave(),
            12 => employee.end_leave(),
            // The start of someone who is at work is corrected into the past; the future is for `postpone`.
            _ => {
                let start = if employee.status == Status::Onboarding { day } else { day.min(today) };
                employee.edit(from_value(json!({"startDate": start})).unwrap())
            }
        });
    }

    pub fn catch_up(&mut self, today: NaiveDate) {
        for File { employee, plans, .. } in self.files.values_mut() {
            while let Some(due) = Due::next(employee, plans, today) {
                match due {
                    Due::Turn => assert!(employee.apply(|employee| employee.turn_date_over(today)).unwrap()),
                    Due::Plan(plan) => {
                        if let Err(refusal) = plan.apply(|plan| plan.carry_out(employee, &[], today)) {
                            assert!(!plan.is_a_hire(), "a hire's job was refused: {refusal}");
                            plan.apply(|plan| Ok(plan.fail(&refusal))).unwrap();
                        }
                    }
                }
            }
        }
    }

    pub fn hear(&mut self, event: &Envelope, today: NaiveDate) {
        let (data, at) = (event.data.clone(), event.occurred_at_utc);
        match event.event_type.as_str() {
            "CandidateHired" => self.hired(&from_value(data).unwrap(), at, today),
            "HireRescinded" => self.rescinded(event.aggregate_id, at, today),
            kind => {
                let file = self.files.get_mut(&from_value(data["employeeId"].clone()).unwrap()).unwrap();
                let [employment, reinstatements] =
                    ["employment", "reinstatements"].map(|field| data[field].as_i64().unwrap_or_default() as i32);
                let news = ClearanceNews { version: event.aggregate_version, occurred_at_utc: at };
                let is_latest = !file.news.is_some_and(|known| known.overtakes(news));
                if file.employee.has_left(employment, reinstatements) && is_latest {
                    file.news = Some(news);
                    let rule =
                        if kind == "EquipmentRecovered" { Employee::clear } else { Employee::withdraw_clearance };
                    file.employee.apply(|employee| Ok(rule(employee))).unwrap();
                }
            }
        }
    }

    fn hired(&mut self, event: &CandidateHired, hired_at: DateTime<Utc>, today: NaiveDate) {
        if self.hires.contains_key(&event.application_id) {
            return;
        }
        let hire = Hire {
            event,
            hired_at,
            hired_on: hired_at.date_naive(),
            free_work_email: None,
            free_own_email: None,
            is_personal_email_free: false,
            manager_id: None,
        };
        let id = event.candidate_id;
        let employment = match self.files.get_mut(&id) {
            Some(File { employee, plans, .. }) => {
                let (is_overtaken, plan) = (employee.is_overtaken(&hire), hire.apply_to(employee, today).unwrap());
                let is_for_none = is_overtaken || plan.is_some();
                plans.extend(plan);
                if is_for_none { 0 } else { employee.employment }
            }
            None => {
                let joiner = Employee::join(EmployeeId::from_uuid(id), "1".into(), &hire, today).unwrap();
                self.file(id, Tracked::create(joiner).unwrap());
                1
            }
        };
        self.hires.insert(event.application_id, HireRecord { led_to: Some((id, employment)), is_rescinded: false });
    }

    fn rescinded(&mut self, application: Uuid, decided_at: DateTime<Utc>, today: NaiveDate) {
        let record = self.hires.entry(application).or_default();
        record.is_rescinded = true;
        let Some((id, employment)) = record.led_to else { return };
        let File { employee, plans, .. } = self.files.get_mut(&id).unwrap();
        let stands = |other: &HireRecord| !other.is_rescinded && other.led_to == Some((id, employee.employment));
        let rescission = Rescission {
            decided_at,
            decided_on: decided_at.date_naive(),
            employment: Some(employment),
            is_hired_otherwise: self.hires.values().any(stands),
        };
        let plan = plans.iter_mut().find(|plan| plan.application_id == Some(ApplicationId::from_uuid(application)));
        rescission.apply_to(employee, plan, today).unwrap();
    }

    pub fn events(&mut self) -> Vec<Envelope> {
        let events: Vec<_> = self.files.values_mut().flat_map(|file| file.employee.take_events()).collect();
        for state in events.iter().map(|event| from_value::<EmployeeState>(event.data.clone()).unwrap()) {
            let outcome = self.employments.entry((state.employee_id, state.employment)).or_default();
            outcome.start_dates.insert(state.start_date);
            outcome.never_started = state.never_started;
        }
        events
    }
}
