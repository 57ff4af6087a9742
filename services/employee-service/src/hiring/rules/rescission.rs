//! A rescind undoes what its hire did, and nothing that has happened since.
//!
//! It cancels the hire's plan, and gives back the values that the hire replaced. It ends an
//! employment only if a hire started it, it has not begun, and no other hire for it stands.
//!
//! One person's hires may be rescinded in any order. Say that hire A changed the title from X to Y,
//! and hire B from Y to Z. Rescinding A leaves the title Z, and rewrites B's record to say "from
//! X". Rescinding B later then gives X back.

use api_types::employees::EmployeePatch;
use chrono::{DateTime, NaiveDate, Utc};
use serde_json::{Map, Value, json};
use unit_of_work::{Result, Tracked, text};

use crate::{
    employees::{
        model::{Employee, Status},
        rules::{Change, Termination},
    },
    hires::model::{FieldChange, HireRecord},
    plans::model::{Plan, PlanStatus},
};

const RESCINDED: &str = "The hire was rescinded.";

pub struct Rescission<'a> {
    pub decided_at: DateTime<Utc>,
    pub decided_on: NaiveDate,
    pub hire: &'a HireRecord,

    /// The same person's other hires. They may be changed, so the caller must save them.
    pub others: &'a mut [HireRecord],
}

impl Rescission<'_> {
    /// Whether they had come to work by the day of the rescind.
    fn had_begun(&self, employee: &Employee) -> bool {
        let was_yet_to_start =
            employee.status == Status::Onboarding || employee.first_day() > Some(self.decided_on);
        !was_yet_to_start && !employee.never_started
    }

    /// The values that the hire replaced, for the fields that still have the hire's value.
    pub fn details_to_restore(&mut self, employee: &Employee) -> Result<EmployeePatch> {
        let hire = self.hire;

        // Someone who has come to work for this hire has no earlier job to go back to.
        let keeps_the_job = hire.started_employment && self.had_begun(employee);
        if keeps_the_job || !hire.is_in_employment_of(employee) || !employee.is_changeable() {
            return Ok(EmployeePatch::default());
        }

        self.others.sort_by_key(|other| other.changed_at_version);
        let present = json!(employee);
        let mut restored = Map::new();
        for (field, change) in &hire.changes.0 {
            if let Some(later) = self.next_change_to(field) {
                if is_same(&later.from, &change.to) {
                    later.from = change.from.clone();
                }
            } else if is_same(&present[field], &change.to) {
                restored.insert(field.clone(), change.from.clone());
            }
        }
        Ok(serde_json::from_value(Value::Object(restored))?)
    }

    /// The first change that a later hire, which still stands, made to this field.
    fn next_change_to(&mut self, field: &str) -> Option<&mut FieldChange> {
        let version = self.hire.changed_at_version;
        self.others
            .iter_mut()
            .filter(|other| !other.is_rescinded() && other.changed_at_version > version)
            .find_map(|later| later.changes.0.get_mut(field))
    }

    /// `restored` is from [`details_to_restore`](Self::details_to_restore), less what they can no
    /// longer have.
    pub fn apply_to(
        &self,
        employee: &mut Tracked<Employee>,
        restored: EmployeePatch,
        plans: &mut [Tracked<Plan>],
        today: NaiveDate,
    ) -> Result<()> {
        for plan in plans.iter_mut() {
            if plan.application_id == Some(self.hire.application_id) {
                plan.apply(|plan| Ok(plan.cancel_for_good(RESCINDED)))?;
            }
        }

        let has_new_details = employee.apply(|employee| employee.apply_patch(restored))?;
        if has_new_details {
            employee.note(Some(RESCINDED));
        }

        let has_new_dates = self.undo_start(employee, plans, today)?;
        if has_new_dates {
            employee.note(Some(RESCINDED));
        }
        Ok(())
    }

    /// Ends or moves an employment that rests on hires alone and has not begun. Returns whether
    /// that changed anything.
    fn undo_start(
        &self,
        employee: &mut Tracked<Employee>,
        plans: &[Tracked<Plan>],
        today: NaiveDate,
    ) -> Result<bool> {
        if employee.status == Status::Terminated
            || self.had_begun(employee)
            || !self.hire.is_in_employment_of(employee)
        {
            return Ok(false);
        }

        let others: Vec<&HireRecord> = self
            .others
            .iter()
            .filter(|other| other.is_in_employment_of(employee))
            .collect();
        let was_started_by_a_hire =
            self.hire.started_employment || others.iter().any(|other| other.started_employment);
        if !was_started_by_a_hire {
            return Ok(false);
        }

        if others.iter().all(|other| other.is_rescinded()) {
            // Someone who had left before gets their real last day back, and their equipment its
            // due date.
            let termination = Termination {
                never_started: true,
                last_day: employee.previous_last_day,
                decided_at: self.decided_at,
                ..Termination::default()
            };
            employee.apply(|employee| employee.terminate(termination, today))
        } else if self.hire.started_employment {
            start_with_next_hire(employee, plans)
        } else {
            Ok(false)
        }
    }
}

/// A joiner who has a second hire comes on that one's day.
fn start_with_next_hire(employee: &mut Tracked<Employee>, plans: &[Tracked<Plan>]) -> Result<bool> {
    let next_start = plans
        .iter()
        .filter(|plan| plan.is_a_hire() && plan.status == PlanStatus::Planned)
        .map(|plan| plan.effective_on)
        .min();
    let Some(day) = next_start else {
        return Ok(false);
    };

    employee.apply(|employee| {
        let is_within_term = employee.last_day.is_none_or(|last_day| day <= last_day);
        if employee.status == Status::Onboarding && is_within_term {
            employee.start_date = Some(day);
        }
        Ok(Change::Updated)
    })
}

/// A hire's record may have a text as it was stored before text was cleaned.
fn is_same(one: &Value, other: &Value) -> bool {
    match (one.as_str(), other.as_str()) {
        (Some(one), Some(other)) => text::clean(one) == text::clean(other),
        _ => one == other,
    }
}
