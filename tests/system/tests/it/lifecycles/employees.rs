//! A stand-in for the employee service, which calls its rules and keeps its tables in maps.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, NaiveDate, Utc};
use contracts::{employee::EmployeeState, recruitment::CandidateHired};
use employee_service::domain::*;
use serde_json::{from_value, json};
use shared_kernel::Envelope;
use unit_of_work::{Tenant, Tracked};
use uuid::Uuid;

use super::generator::Generator;

/// A job title, and the hire that gave it unless HR did.
pub struct Title {
    pub title: Option<String>,
    pub hire: Option<ApplicationId>,
}

/// All that is stored about one employee.
pub struct EmployeeFile {
    pub employee: Tracked<Employee>,
    pub plans: Vec<Tracked<Plan>>,

    /// Each title that they were given, and that no rescission has undone.
    pub titles: Vec<Title>,

    news: Option<ClearancePosition>,
}

#[derive(Default)]
pub struct EmployeeModel {
    pub files: BTreeMap<Uuid, EmployeeFile>,
    pub hires: BTreeMap<Uuid, HireRecord>,
    pub held: BTreeMap<Uuid, Tracked<HeldHire>>,

    /// By the employee's id and the number of the employment.
    pub employments: BTreeMap<(Uuid, i32), Outcome>,

    /// The hires for which HR confirmed that a leaver comes back.
    pub confirmed: BTreeSet<Uuid>,
}

/// What became of one employment.
#[derive(Default)]
pub struct Outcome {
    pub start_dates: BTreeSet<Option<NaiveDate>>,
    pub never_started: bool,
}

impl EmployeeFile {
    /// Runs a step, and then what follows for the plans when someone leaves or is reinstated.
    fn step<T>(&mut self, today: NaiveDate, step: impl FnOnce(&mut Self) -> T) -> T {
        let before = Employee::clone(&self.employee);
        let outcome = step(self);
        let employee = &self.employee;
        let had_left = before.status == Status::Terminated;
        let has_left = employee.status == Status::Terminated;
        for plan in &mut self.plans {
            if has_left && !had_left {
                plan.apply(|plan| Ok(plan.follow_leaving(employee)))
                    .unwrap();
            } else if had_left && !has_left {
                plan.apply(|plan| Ok(plan.follow_reinstatement(employee, today)))
                    .unwrap();
            }
        }
        outcome
    }

    /// Turns a date over or carries a plan out, and tells whether either was due.
    fn do_next_due(
        &mut self,
        hires: &mut BTreeMap<Uuid, HireRecord>,
        now: DateTime<Utc>,
        today: NaiveDate,
    ) -> bool {
        let plan = match Due::next(&self.employee, &mut self.plans, today) {
            None => return false,
            Some(Due::Transition) => {
                return self
                    .employee
                    .apply(|employee| employee.apply_due_transition(now, today))
                    .unwrap();
            }
            Some(Due::Plan(plan)) => plan,
        };

        let before = Employee::clone(&self.employee);
        if let Err(refusal) = plan.apply(|plan| plan.apply_to(&mut self.employee, &[], today)) {
            assert!(!plan.is_a_hire(), "a hire's job was refused: {refusal}");
            return plan.apply(|plan| Ok(plan.fail(&refusal))).unwrap();
        }

        let hire = plan.application_id;
        let job = plan.changes.clone();
        if let Some(record) = hire.and_then(|id| hires.get_mut(&id.uuid())) {
            record.record_job(job.as_ref().unwrap(), &before, &self.employee);
        }
        if job.is_some() {
            self.note_title(hire);
        }
        true
    }

    fn note_title(&mut self, hire: Option<ApplicationId>) {
        self.titles.push(Title {
            title: self.employee.job_title.clone(),
            hire,
        });
    }
}

fn terms(event: &CandidateHired) -> Hire<'_> {
    let hired_at = event.hired_at_utc.unwrap();
    Hire {
        event,
        hired_at,
        hired_on: hired_at.date_naive(),
        free_work_email: None,
        free_own_email: None,
        manager_id: None,
    }
}

impl EmployeeModel {
    fn add(&mut self, id: Uuid, employee: Tracked<Employee>) {
        let titles = vec![Title {
            title: employee.job_title.clone(),
            hire: None,
        }];
        self.files.insert(
            id,
            EmployeeFile {
                employee,
                plans: Vec::new(),
                titles,
                news: None,
            },
        );
    }

    /// HR makes a random request, which the rules may refuse.
    pub fn act(&mut self, generator: &mut Generator) {
        if generator.one_in(4) && self.settle_a_held_hire(generator) {
            return;
        }
        let id = generator.person();
        let today = generator.today;
        let day = generator.day();
        let Some(file) = self.files.get_mut(&id) else {
            let details =
                from_value(json!({"firstName": "Ada", "employeeNumber": "1", "startDate": day}))
                    .unwrap();
            let enrolled = Employee::enrol(EmployeeId::from_uuid(id), details, today).unwrap();
            self.add(id, Tracked::create(enrolled).unwrap());
            return;
        };
        let termination = Termination {
            last_day: generator.maybe_day(),
            never_started: generator.one_in(5),
            fixed_term: generator.one_in(3),
            successor_id: None,
            decided_at: generator.now(),
        };
        let choice = generator.rng.u8(..17);
        let start_date = generator.maybe_day();
        let title = json!({"jobTitle": format!("Title {}", generator.ticks)});
        if choice >= 15 {
            let action = generator
                .rng
                .choice([Action::Update, Action::StartLeave, Action::EndLeave])
                .unwrap();
            let changes = (action == Action::Update).then(|| from_value(title).unwrap());
            let plan = Plan::make(
                PlanId::fresh(),
                &file.employee,
                action,
                day.max(today),
                changes,
            );
            if let Ok(plan) = plan.and_then(Tracked::create) {
                file.plans.push(plan);
            }
            return;
        }

        let rule = |employee: &mut Employee| match choice {
            0..=3 => employee.terminate(termination, today),
            4 => employee.cancel_termination(),
            5..=6 => employee.reinstate(today),
            7..=8 => employee.rehire(start_date, today),
            9 => employee.activate(today),
            10 => employee.postpone(day, today),
            11 => employee.start_leave(),
            12 => employee.end_leave(),
            13 => employee.edit(from_value(json!({"startDate": day})).unwrap(), today),
            _ => employee.edit(from_value(title).unwrap(), today),
        };
        let is_done = file.step(today, |file| file.employee.apply(rule)).is_ok();
        let is_new_title = choice == 14;
        if is_done && is_new_title {
            file.note_title(None);
        }
    }

    fn settle_a_held_hire(&mut self, generator: &mut Generator) -> bool {
        let Some(held) = self
            .held
            .values_mut()
            .find(|held| held.status == HeldHireStatus::Held)
        else {
            return false;
        };
        if generator.one_in(3) {
            return held.apply(HeldHire::decline).unwrap();
        }
        let event = held.waiting_hire().unwrap().clone();
        held.apply(HeldHire::confirm).unwrap();

        let file = self.files.get_mut(&held.employee_id.uuid()).unwrap();
        let confirm = |file: &mut EmployeeFile| {
            terms(&event).confirm_for(&mut file.employee, generator.now(), generator.today)
        };
        let applied = file.step(generator.today, confirm).unwrap();
        self.confirmed.insert(event.application_id);
        self.store_hire(applied);
        true
    }

    fn store_hire(&mut self, AppliedHire { record, plan }: AppliedHire) {
        let file = self
            .files
            .get_mut(&record.employee_id.unwrap().uuid())
            .unwrap();
        if record.changes.0.contains_key("jobTitle") {
            file.note_title(Some(record.application_id));
        }
        file.plans.extend(plan);
        self.hires.insert(record.application_id.uuid(), record);
    }

    /// Does one thing that the calendar asks, and tells whether there was one.
    pub fn catch_up(&mut self, now: DateTime<Utc>, today: NaiveDate) -> bool {
        for file in self.files.values_mut() {
            if file.step(today, |file| file.do_next_due(&mut self.hires, now, today)) {
                return true;
            }
        }
        false
    }

    pub fn handle(&mut self, event: &Envelope, today: NaiveDate) {
        let data = event.data.clone();
        let at = event.occurred_at_utc;
        match event.event_type.as_str() {
            "CandidateHired" => self.hired(&from_value(data).unwrap(), today),
            "HireRescinded" => self.rescinded(event.aggregate_id, at, today),
            "EquipmentRecovered" => self.clearance_changed(event, Employee::clear),
            "EquipmentOutstanding" => self.clearance_changed(event, Employee::withdraw_clearance),
            _ => {}
        }
    }

    /// Applies `rule` unless the event is about another leaving, or a later one has overtaken it.
    fn clearance_changed(&mut self, event: &Envelope, rule: fn(&mut Employee) -> Change) {
        let data = &event.data;
        let id = from_value(data["employeeId"].clone()).unwrap();
        let file = self.files.get_mut(&id).unwrap();
        let number = |field: &str| data[field].as_i64().unwrap_or_default() as i32;
        let news = ClearancePosition {
            version: event.aggregate_version,
            occurred_at_utc: event.occurred_at_utc,
        };

        let is_latest = !file.news.is_some_and(|known| known.overtakes(news));
        if file
            .employee
            .has_left(number("employment"), number("reinstatements"))
            && is_latest
        {
            file.news = Some(news);
            file.employee.apply(|employee| Ok(rule(employee))).unwrap();
        }
    }

    fn hired(&mut self, event: &CandidateHired, today: NaiveDate) {
        if self.hires.contains_key(&event.application_id) {
            return;
        }
        let hire = terms(event);
        let id = event.candidate_id;
        let Some(file) = self.files.get_mut(&id) else {
            let (joiner, record) = hire
                .enrol(EmployeeId::from_uuid(id), "1".into(), today)
                .unwrap();
            self.add(id, joiner);
            self.store_hire(AppliedHire { record, plan: None });
            return;
        };
        if let Some(reason) = HoldReason::of(event, &file.employee, Likeness::Same) {
            let held = HeldHire::hold(
                None,
                Tenant(1),
                event,
                hire.hired_at,
                file.employee.id,
                reason,
            )
            .unwrap();
            self.held.insert(event.application_id, held);
        } else {
            let applied = file
                .step(today, |file| hire.apply_to(&mut file.employee, today))
                .unwrap();
            self.store_hire(applied);
        }
    }

    fn rescinded(&mut self, application: Uuid, decided_at: DateTime<Utc>, today: NaiveDate) {
        if let Some(held) = self.held.get_mut(&application) {
            held.apply(|held| Ok(held.release())).unwrap();
        }
        let mut hire = self.hires.remove(&application).unwrap_or_default();
        if let Some(id) = hire.employee_id {
            let file = self.files.get_mut(&id.uuid()).unwrap();
            let mut others = Vec::from_iter(
                self.hires
                    .values()
                    .filter(|other| other.employee_id == Some(id))
                    .cloned(),
            );

            // The model works out by itself which titles the rescission must undo, so that a check
            // can compare.
            let was_at_work = file.employee.status != Status::Onboarding
                && !file.employee.never_started
                && file.employee.start_date <= Some(decided_at.date_naive());
            let stands = hire.employment != Some(file.employee.employment)
                || (hire.started_employment && was_at_work);
            file.titles
                .retain(|title| stands || title.hire != Some(hire.application_id));

            let decided_on = decided_at.date_naive();
            let mut rescission = Rescission {
                decided_at,
                decided_on,
                hire: &hire,
                others: &mut others,
            };
            let restored = rescission.details_to_restore(&file.employee).unwrap();
            file.step(today, |file| {
                rescission.apply_to(&mut file.employee, restored, &mut file.plans, today)
            })
            .unwrap();
            for other in others {
                self.hires.insert(other.application_id.uuid(), other);
            }
        }
        hire.rescinded_at_utc = Some(decided_at);
        self.hires.insert(application, hire);
    }

    /// Takes the events that were raised since the last call.
    pub fn events(&mut self) -> Vec<Envelope> {
        let mut events: Vec<_> = self
            .files
            .values_mut()
            .flat_map(|file| file.employee.take_events())
            .collect();
        for event in &events {
            let state: EmployeeState = from_value(event.data.clone()).unwrap();
            let outcome = self
                .employments
                .entry((state.employee_id, state.employment))
                .or_default();
            outcome.start_dates.insert(state.start_date);
            outcome.never_started = state.never_started;
        }
        events.extend(self.held.values_mut().flat_map(Tracked::take_events));
        events
    }
}
