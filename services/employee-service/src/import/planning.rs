//! The last pass: rows with an `effectiveOn` become plans. The rest of the file is saved by then.
//!
//! A row whose day is still to come makes a waiting plan. One whose day has come is applied at
//! once, and counts from that day. `rules::calendar` decides which of its values need a plan.
//!
//! A person's rows build on each other, so they are taken in the order of their days: first
//! everyone's main row, then everyone's first later row, and so on. Among those, one row may close
//! a cycle of managers that a row further down opens. Such rows are tried again after the others,
//! for as long as each round gets some of them through.

use std::collections::{BTreeMap, HashMap};

use api_types::employees::EmployeePatch;
use chrono::NaiveDate;
use service_host::sheet::{Import, RowOutcome};
use sheet::{Table, batches};
use unit_of_work::{Error, Result, TenantScope, Tracked, Unit};

use super::{
    model::{Entry, Row},
    preview::Difference,
    reading,
    rules::{calendar::Calendar, identity},
};
use crate::{
    employees::{
        model::{Employee, EmployeeId, Status},
        queries::{
            managers::{self, MANAGER_CYCLE, TERMINATED_MANAGER, UNKNOWN_MANAGER},
            numbers,
        },
        rules::patch,
    },
    export::columns::ManagerNumbers,
    plans::{
        self,
        model::{Action, Plan, PlanId},
    },
};

/// How often a row that closes a cycle is tried again.
const MAX_RETRIES: usize = 10;

/// What a round does with a row that closes a cycle.
#[derive(Clone, Copy, PartialEq)]
enum OnCycle {
    Retry,
    Refuse,
}

pub struct Planner<'a> {
    pub table: &'a Table,
    pub managers_by_row: HashMap<usize, Option<EmployeeId>>,
}

/// What one row asks for that is not planned yet.
struct Request {
    day: NaiveDate,
    changes: EmployeePatch,
    leave: Option<Action>,
}

impl Planner<'_> {
    pub async fn run(&self, import: &mut Import, entries: Vec<Entry>) -> Result<()> {
        let mut by_rank: BTreeMap<Option<usize>, Vec<Entry>> = BTreeMap::new();
        for entry in entries {
            by_rank.entry(entry.plan_rank).or_default().push(entry);
        }

        for mut pending in by_rank.into_values() {
            let mut on_cycle = OnCycle::Retry;
            let mut rounds = 0;
            while !pending.is_empty() {
                let tried = pending.len();
                pending = self.run_round(import, pending, on_cycle).await?;
                rounds += 1;
                if pending.len() == tried || rounds >= MAX_RETRIES {
                    on_cycle = OnCycle::Refuse;
                }
            }
        }
        Ok(())
    }

    /// Returns the rows that are to be tried again.
    async fn run_round(
        &self,
        import: &mut Import,
        entries: Vec<Entry>,
        on_cycle: OnCycle,
    ) -> Result<Vec<Entry>> {
        let mut pass = self.table.pass();
        let mut retries = Vec::new();
        for batch in batches(entries, |entry| entry.weight) {
            let ids = batch.iter().map(|entry| entry.id).collect();
            let mut calendars = lock_calendars(&import.unit, ids).await?;
            let mut changed_plans = Vec::new();

            for entry in batch {
                let row = pass.read_again(entry.row_number, reading::row)?;
                let mut calendar = calendars
                    .remove(&entry.id)
                    .ok_or(Error::NotFound("employee"))?;
                let mut warnings = Vec::new();
                let outcome = self
                    .plan_row(import, &entry, row, &mut calendar, &mut warnings)
                    .await;

                let is_planned = match outcome {
                    Ok(is_planned) => is_planned,
                    Err(Error::Invalid {
                        code: MANAGER_CYCLE,
                        ..
                    }) if on_cycle == OnCycle::Retry => {
                        retries.push(entry);
                        continue;
                    }
                    Err(error) if !plans::applying::is_refusal(&error) => return Err(error),

                    // The rest of the row is saved, so it cannot count as skipped.
                    Err(refusal)
                        if import.skips_invalid() && (entry.is_new || entry.is_changed) =>
                    {
                        let message = format!("makes no plan: {refusal}");
                        warnings.push(Error::invalid("effectiveOn", message));
                        false
                    }
                    Err(refusal) => {
                        import.refuse(entry.row_number, "effectiveOn", refusal);
                        continue;
                    }
                };

                for warning in warnings {
                    import.warn(entry.row_number, warning);
                }
                import.count(RowOutcome::of(entry.is_new, entry.is_changed || is_planned));
                changed_plans.extend(calendar.plans.into_iter().filter(Tracked::is_changed));
            }
            import.unit.save_all(&mut changed_plans).await?;
        }
        Ok(retries)
    }

    /// Returns whether the row changed anything. Plans that wait are left in `calendar`, to be
    /// saved with the batch.
    async fn plan_row(
        &self,
        import: &mut Import,
        entry: &Entry,
        mut row: Row,
        calendar: &mut Calendar,
        warnings: &mut Vec<Error>,
    ) -> Result<bool> {
        let today = import.unit.today();

        // A main row's warnings were given when it was matched.
        let mut identity_warnings = Vec::new();
        identity::guard(&mut row, &calendar.employee, &mut identity_warnings)?;
        if entry.is_later_row() {
            warnings.extend(identity_warnings);
            warn_of_other_dates(&row, &calendar.employee, warnings);
        }

        let mut request = self.request(entry, row, calendar, today, warnings)?;
        let day = request.day;
        let expected = calendar.expected_on(day)?;
        drop_unusable_manager(&import.unit, entry.id, &mut request.changes, warnings).await?;

        if patch::is_empty(&request.changes) && request.leave.is_none() {
            return Ok(false);
        }
        if calendar.employee.status == Status::Terminated && day > today {
            let message = "is after they left, so the row makes no plan";
            warnings.push(Error::invalid("effectiveOn", message));
            return Ok(false);
        }

        let after = if day <= today {
            apply_now(import, &mut calendar.employee, day, request.changes).await?;
            Employee::clone(&calendar.employee)
        } else {
            add_plans(import, calendar, request)?
        };

        if import.is_dry_run() {
            let difference = Difference {
                row_number: Some(entry.row_number),
                effective_on: Some(day),
                before: &expected,
                after: &after,
            };
            preview(import, difference).await?;
        }
        Ok(true)
    }

    fn request(
        &self,
        entry: &Entry,
        row: Row,
        calendar: &Calendar,
        today: NaiveDate,
        warnings: &mut Vec<Error>,
    ) -> Result<Request> {
        let day = row.effective_on.unwrap_or(today);

        // The saving pass has dealt with a leave whose day has come.
        let leave = match row.wants_leave() {
            Some(true) if day > today => calendar.leave_to_plan(day, Action::StartLeave),
            Some(false) if day > today => calendar.leave_to_plan(day, Action::EndLeave),
            _ => None,
        };

        let mut given = row.details;
        given.start_date = None;
        if entry.plans_manager()
            && let Some(&manager_id) = self.managers_by_row.get(&entry.row_number)
        {
            given.manager_id = patch::set_manager(manager_id);
        }

        if !entry.is_later_row() && calendar.is_planned_earlier(day, &given)? {
            let message = "is later than a plan that makes these changes already; \
                           cancel that plan if they are postponed";
            warnings.push(Error::invalid("effectiveOn", message));
        }
        Ok(Request {
            day,
            changes: calendar.changes_to_plan(day, given, warnings)?,
            leave,
        })
    }
}

async fn lock_calendars(
    unit: &Unit,
    ids: Vec<EmployeeId>,
) -> Result<HashMap<EmployeeId, Calendar>> {
    let mut calendars = HashMap::with_capacity(ids.len());
    for employee in unit.lock_each::<Employee>(ids.clone()).await? {
        let calendar = Calendar {
            employee,
            plans: Vec::new(),
        };
        calendars.insert(calendar.employee.id, calendar);
    }

    let mut plans = plans::queries::lock_all_of_many(unit, ids).await?;
    plans.sort_by_key(|plan| plan.id);
    for plan in plans {
        if let Some(calendar) = calendars.get_mut(&plan.employee_id)
            && calendar.employee.employment == plan.employment
        {
            calendar.plans.push(plan);
        }
    }
    Ok(calendars)
}

/// A later row decides neither the start nor the end of the employment.
fn warn_of_other_dates(row: &Row, employee: &Employee, warnings: &mut Vec<Error>) {
    if row.start_date().is_some() && row.start_date() != employee.start_date {
        let message = "differs from that in this person's earlier row, and waits for its day";
        warnings.push(Error::invalid("startDate", message));
    }
    if row.last_day.is_some() && row.last_day != employee.last_day {
        let message = "is not their last day, since another of their rows decides that";
        warnings.push(Error::invalid(row.end_field(), message));
    }
}

/// Takes a manager who has left, or who was never created, out of the changes.
async fn drop_unusable_manager(
    unit: &Unit,
    employee_id: EmployeeId,
    changes: &mut EmployeePatch,
    warnings: &mut Vec<Error>,
) -> Result<()> {
    let Some(manager_id) = patch::new_manager(changes) else {
        return Ok(());
    };

    match managers::check_for_plan(unit, employee_id, manager_id).await {
        Err(Error::Invalid {
            code: TERMINATED_MANAGER | UNKNOWN_MANAGER,
            ..
        }) => {
            let message =
                "names someone who has left or whose own row is refused, and is left as it was";
            warnings.push(Error::invalid("managerId", message));
            changes.manager_id = None;
            Ok(())
        }
        checked => checked,
    }
}

/// For a day that has come. The changes count from it.
async fn apply_now(
    import: &mut Import,
    employee: &mut Tracked<Employee>,
    day: NaiveDate,
    changes: EmployeePatch,
) -> Result<()> {
    let unit = &import.unit;

    // A leaver's row is often dated the day after their last, on which no plan can change them. It
    // is then a plain edit.
    let had_left_by_then = employee.status == Status::Terminated
        && employee.last_day.is_some_and(|last_day| last_day < day);
    if employee.never_started || had_left_by_then {
        if let Some(manager_id) = patch::new_manager(&changes) {
            managers::check(unit, employee.id, manager_id).await?;
        }
        employee.apply(|employee| employee.edit(changes, unit.today()))?;
        return unit.save(employee).await;
    }

    let mut plan = new_plan(employee, Action::Update, day, Some(changes))?;
    plans::applying::apply(unit, &mut plan, employee).await?;
    import.count_plan();
    Ok(())
}

/// For a day that is still to come. Returns the employee as they are expected to be on it.
fn add_plans(import: &mut Import, calendar: &mut Calendar, request: Request) -> Result<Employee> {
    let Request {
        day,
        changes,
        leave,
    } = request;

    // Both plans are made before either is added, so that a refusal leaves none.
    let employee = &calendar.employee;
    let mut new_plans = Vec::new();
    if !patch::is_empty(&changes) {
        new_plans.push(new_plan(employee, Action::Update, day, Some(changes))?);
    }
    if let Some(action) = leave {
        new_plans.push(new_plan(employee, action, day, None)?);
    }
    for plan in new_plans {
        calendar.add(plan)?;
        import.count_plan();
    }

    let mut expected = calendar.expected_on(day)?;
    match leave {
        Some(Action::StartLeave) => expected.status = Status::OnLeave,
        Some(_) => expected.status = Status::Active,
        None => {}
    }
    Ok(expected)
}

fn new_plan(
    employee: &Employee,
    action: Action,
    day: NaiveDate,
    changes: Option<EmployeePatch>,
) -> Result<Tracked<Plan>> {
    Tracked::create(Plan::make(PlanId::fresh(), employee, action, day, changes)?)
}

async fn preview(import: &mut Import, difference: Difference<'_>) -> Result<()> {
    let old_manager = difference.before.manager_id;
    let new_manager = difference.after.manager_id;

    let mut manager_numbers = ManagerNumbers::new();
    if old_manager != new_manager {
        let ids = old_manager.into_iter().chain(new_manager);
        manager_numbers.extend(numbers::of(&import.unit, ids).await?);
    }
    difference.report(import, &manager_numbers);
    Ok(())
}
