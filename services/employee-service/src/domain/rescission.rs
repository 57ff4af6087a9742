//! A rescind undoes what its hire did. It ends an employment only if a hire started it and it has
//! not begun.

use chrono::{DateTime, NaiveDate, Utc};
use serde_json::{Map, Value, json};
use unit_of_work::{Result, Tracked, text};

use super::{Change, Details, Employee, HireRecord, Plan, PlanStatus, Status, Termination};

pub(super) const RESCINDED: &str = "The hire was rescinded.";

/// A hire's record may have a text as it was stored before text was cleaned.
fn is_same(one: &Value, other: &Value) -> bool {
    match (one.as_str(), other.as_str()) {
        (Some(one), Some(other)) => text::clean(one) == text::clean(other),
        _ => one == other,
    }
}

pub struct Rescission<'a> {
    pub decided_at: DateTime<Utc>,
    pub decided_on: NaiveDate,
    pub hire: &'a HireRecord,
    /// The same person's other hires.
    pub others: &'a mut [HireRecord],
}

impl Rescission<'_> {
    fn had_begun(&self, employee: &Employee) -> bool {
        let had_not_begun =
            employee.status == Status::Onboarding || employee.first_day() > Some(self.decided_on);
        !had_not_begun && !employee.never_started
    }

    /// The values that the hire replaced, for the fields that still have the hire's. Where a later
    /// hire has set a field, that one takes the value over, to give back if it is rescinded too.
    pub fn details_to_restore(&mut self, employee: &Employee) -> Result<Details> {
        let hire = self.hire;
        // Someone who has come to work for this hire has no earlier job to go back to.
        let keeps_the_job = hire.started_employment && self.had_begun(employee);
        if keeps_the_job || !hire.is_for(employee) || employee.require_changeable().is_err() {
            return Ok(Details::default());
        }
        let present = json!(employee);
        let mut restored = Map::new();
        self.others.sort_by_key(|other| other.changed_at_version);
        for (field, change) in &hire.changes.0 {
            let is_later = |other: &&mut HireRecord| {
                other.rescinded_at_utc.is_none()
                    && other.changed_at_version > hire.changed_at_version
            };
            match self
                .others
                .iter_mut()
                .filter(is_later)
                .find_map(|later| later.changes.0.get_mut(field))
            {
                Some(later) if is_same(&later.from, &change.to) => later.from = change.from.clone(),
                None if is_same(&present[field], &change.to) => {
                    drop(restored.insert(field.clone(), change.from.clone()))
                }
                _ => {}
            }
        }
        Ok(serde_json::from_value(Value::Object(restored))?)
    }

    /// `restored` is from [`details_to_restore`](Self::details_to_restore), less what they can no
    /// longer have.
    pub fn apply_to(
        &self,
        employee: &mut Tracked<Employee>,
        restored: Details,
        plans: &mut [Tracked<Plan>],
        today: NaiveDate,
    ) -> Result<()> {
        for plan in plans
            .iter_mut()
            .filter(|plan| plan.application_id == Some(self.hire.application_id))
        {
            plan.apply(|plan| Ok(plan.follow_rescind()))?;
        }
        if employee.apply(|employee| employee.take_details(restored))? {
            employee.note(Some(RESCINDED));
        }
        if employee.status == Status::Terminated
            || self.had_begun(employee)
            || !self.hire.is_for(employee)
        {
            return Ok(());
        }
        let others = Vec::from_iter(self.others.iter().filter(|other| other.is_for(employee)));
        if !self.hire.started_employment && !others.iter().any(|other| other.started_employment) {
            return Ok(());
        }
        let standing = Vec::from_iter(
            others
                .into_iter()
                .filter(|other| other.rescinded_at_utc.is_none()),
        );
        let has_changed = if standing.is_empty() {
            // Someone who had left before gets their real last day back, and their equipment its
            // due date.
            let termination = Termination {
                never_started: true,
                last_day: employee.previous_last_day,
                decided_at: self.decided_at,
                ..Termination::default()
            };
            employee.apply(|employee| employee.terminate(termination, today))?
        } else {
            self.hire.started_employment && start_with_next_hire(employee, plans)?
        };
        if has_changed {
            employee.note(Some(RESCINDED));
        }
        Ok(())
    }
}

/// A joiner who has a second hire comes on that one's day.
fn start_with_next_hire(employee: &mut Tracked<Employee>, plans: &[Tracked<Plan>]) -> Result<bool> {
    let waiting = plans
        .iter()
        .filter(|plan| plan.is_a_hire() && plan.status == PlanStatus::Planned);
    let Some(day) = waiting.map(|plan| plan.effective_on).min() else {
        return Ok(false);
    };
    employee.apply(|employee| {
        if employee.status == Status::Onboarding
            && employee.last_day.is_none_or(|last_day| day <= last_day)
        {
            employee.start_date = Some(day);
        }
        Ok(Change::Updated)
    })
}
