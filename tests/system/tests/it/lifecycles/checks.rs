//! What must hold after every step, and once every event has arrived.

use chrono::{DateTime, NaiveDate, Utc};
use employee_service::domain::{Employee, HeldHireStatus, Plan, PlanStatus, Status};
use recruitment_service::domain::Opening;
use serde_json::{from_value, json};
use shared_kernel::Envelope;

use super::{
    employees::EmployeeFile,
    world::{Delivery, World},
};

/// What only HR may change.
#[derive(PartialEq)]
struct Ending {
    employment: i32,
    has_left: bool,
    last_day: Option<NaiveDate>,
}

impl Ending {
    fn of(employee: &Employee) -> Self {
        Self {
            employment: employee.employment,
            has_left: employee.status == Status::Terminated,
            last_day: employee.last_day,
        }
    }
}

fn is_rehired(before: &Employee, after: &Employee) -> bool {
    before.status == Status::Terminated && after.employment > before.employment
}

impl World {
    #[track_caller]
    fn require(&self, holds: bool, rule: &str) {
        assert!(
            holds,
            "{}\nOn {}, it does not hold that {rule}",
            self.story.join("\n"),
            self.generator.today
        );
    }

    pub fn staff(&self) -> Vec<Employee> {
        self.hr
            .files
            .values()
            .map(|file| Employee::clone(&file.employee))
            .collect()
    }

    /// Compares the employees with the `staff` from before a step that was not HR's. That step is
    /// the arrival of an `event`, or else the calendar's.
    pub fn check_endings(&self, staff: &[Employee], event: Option<&Envelope>) {
        for before in staff {
            let file = &self.hr.files[&before.id.uuid()];
            if Ending::of(before) == Ending::of(&file.employee) {
                continue;
            }

            let is_allowed = match event {
                Some(event) => self.event_may_change_ending(before, &file.employee, event),
                None => self.calendar_may_change_ending(before, file),
            };
            self.require(
                is_allowed,
                "only HR ends an employment or takes an ending back",
            );
        }
    }

    /// The calendar ends an employment after its last day, and brings back someone whose return HR
    /// has confirmed.
    fn calendar_may_change_ending(&self, before: &Employee, file: &EmployeeFile) -> bool {
        let after = &file.employee;
        if !is_rehired(before, after) {
            return after.status == Status::Terminated
                && before.last_day == after.last_day
                && before.last_day < Some(self.generator.today);
        }

        file.plans.iter().any(|plan| {
            let is_confirmed = plan
                .application_id
                .is_some_and(|id| self.hr.confirmed.contains(&id.uuid()));
            is_confirmed
                && plan.status == PlanStatus::Applied
                && plan.employment == after.employment
        })
    }

    /// A hire brings back someone who had left before they applied, and a rescission ends an
    /// employment that had not begun.
    fn event_may_change_ending(
        &self,
        before: &Employee,
        after: &Employee,
        event: &Envelope,
    ) -> bool {
        match event.event_type.as_str() {
            "CandidateHired" => {
                let applied_at: DateTime<Utc> =
                    from_value(event.data["appliedAtUtc"].clone()).unwrap();
                is_rehired(before, after) && self.left_at[&before.id.uuid()] <= applied_at
            }
            "HireRescinded" => {
                let was_to_come = before.start_date > Some(event.occurred_at_utc.date_naive());
                after.status == Status::Terminated
                    && after.never_started
                    && (was_to_come || before.status == Status::Onboarding)
            }
            _ => false,
        }
    }

    /// What holds after every step, however late the events are.
    pub fn check_always(&self) {
        self.check_employees();
        self.check_requests();
        self.check_seat_count();
    }

    /// What holds once every event has arrived.
    pub fn check_settled(&self) {
        self.check_settled_employees();
        self.check_settled_applications();
    }

    fn check_employees(&self) {
        let today = self.generator.today;
        for (id, file) in &self.hr.files {
            let employee = &file.employee;
            let start = employee.start_date.unwrap();
            let last = employee.last_day;
            self.require(
                employee.never_started || last.is_none_or(|last| start <= last),
                "a job ends after its start",
            );

            let has_left = employee.status == Status::Terminated;
            let fits_status = match employee.status {
                Status::Onboarding => last.is_none() || employee.fixed_term,
                Status::Active | Status::OnLeave => last.is_none() && start <= today,
                Status::Offboarding => last.is_some() && start <= today,
                Status::Terminated => last.is_some_and(|last| last <= today),
            };
            self.require(fits_status, "the dates fit the status");
            self.require(
                employee.employed == (!has_left && employee.status != Status::Onboarding),
                "`employed` fits it too",
            );

            let title = &file.titles.last().unwrap().title;
            self.require(
                employee.job_title == *title,
                "a rescind leaves the title as it would be without its hire",
            );

            let outlives = |plan: &Plan| {
                plan.status == PlanStatus::Planned
                    && plan.return_confirmed_at_utc.is_none()
                    && plan.effective_on > today
            };
            self.require(
                !has_left || !file.plans.iter().any(|plan| outlives(plan)),
                "a leaver's plans are cancelled",
            );

            // A hire's event is never refused, so its date may overlap.
            let is_hires_date = employee.application_id.is_some();
            self.require(
                is_hires_date || employee.previous_last_day <= Some(start),
                "employments follow each other",
            );

            let is_told_soon = self.in_flight.iter().any(|Delivery { event, .. }| {
                event.event_type == "EquipmentOutstanding" && event.data["employeeId"] == json!(id)
            });
            let may_be_cleared = has_left && (!self.it.owes(*id) || is_told_soon);
            self.require(
                !employee.equipment_cleared || may_be_cleared,
                "only a leaver who owes nothing is cleared",
            );
        }
    }

    fn check_requests(&self) {
        for account in self.it.accounts.values() {
            let is_leaver = account.holder.is_terminated;
            self.require(
                !is_leaver || !account.has_pending_request(),
                "nothing is on order for a leaver",
            );
        }
    }

    fn check_seat_count(&self) {
        let opening = &self.recruitment.opening;
        let applications = &self.recruitment.applications;
        let seats = applications
            .iter()
            .filter(|application| application.holds_seat())
            .count() as i32;
        self.require(
            opening.hired == seats && seats <= opening.headcount,
            "the opening counts its seats",
        );

        let is_filled = json!(Opening::clone(opening))["status"] == "Filled";
        self.require(
            is_filled == (seats == opening.headcount),
            "a full opening is Filled",
        );
    }

    fn check_settled_employees(&self) {
        let today = self.generator.today;
        for (id, file) in &self.hr.files {
            let employee = &file.employee;
            let account = &self.it.accounts[id];
            let has_left = employee.status == Status::Terminated;
            self.require(
                account.holder.is_terminated == has_left,
                "the asset service knows who has left",
            );
            self.require(
                employee.equipment_cleared == (has_left && !self.it.owes(*id)),
                "clearance follows returns",
            );
            self.require(
                has_left || employee.last_day.is_none_or(|last| last >= today),
                "the last day is the last",
            );

            let is_late = file
                .plans
                .iter()
                .any(|plan| plan.status == PlanStatus::Planned && plan.effective_on <= today);
            self.require(!is_late, "no plan outlives its day");

            for asset in &self.it.assets {
                if asset.holder_id != Some(account.holder.id) {
                    continue;
                }
                let due_on = asset
                    .agreed_due_on
                    .into_iter()
                    .chain(employee.last_day)
                    .min();
                self.require(asset.due_on == due_on, "equipment is due by the last day");
            }

            let waits = account.has_pending_request();
            self.require(
                has_left || !employee.kit_due || waits || account.was_ever_equipped,
                "a joiner gets a kit",
            );
        }
    }

    fn check_settled_applications(&self) {
        for application in &self.recruitment.applications {
            if !application.holds_seat() {
                continue;
            }
            let status = self
                .hr
                .held
                .get(&application.id.uuid())
                .map(|held| held.status);
            self.require(
                application.awaits_hr == (status == Some(HeldHireStatus::Held)),
                "recruiters see what waits",
            );
            self.require(
                status != Some(HeldHireStatus::Declined),
                "a declined hire holds no seat",
            );

            let Some(hire) = self.hr.hires.get(&application.id.uuid()) else {
                continue;
            };
            let id = hire.employee_id.unwrap().uuid();
            let employment = hire.employment.unwrap_or_default();
            let never_came = self
                .hr
                .employments
                .get(&(id, employment))
                .is_some_and(|own| own.never_started);

            // HR may also have rehired them for the day that the hire named.
            let start_date = application.hire.as_ref().unwrap().start_date;
            let mut later = self
                .hr
                .employments
                .range((id, employment)..(id, i32::MAX))
                .map(|(_, later)| later);
            let came_later =
                later.any(|later| later.start_dates.contains(&start_date) && !later.never_started);
            self.require(
                !never_came || came_later,
                "no seat is held by someone who never came",
            );
        }
    }
}
