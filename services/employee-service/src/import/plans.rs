//! The last pass over a file: its rows with an `effectiveOn` become plans. The rest of the file is
//! saved by then.

use std::collections::{BTreeMap, HashMap};

use chrono::NaiveDate;
use service_host::sheet::{Import, Outcome, Subject};
use sheet::{Table, batches};
use unit_of_work::{Error, Result, TenantScope, Tracked};

use super::{
    dated_row::{Calendar, is_replaced_by},
    entry::Entry,
    identity,
    row::Row,
};
use crate::{
    db::{
        Context,
        employee::{Entity, ID},
        plan,
    },
    domain::{Action, Details, Employee, EmployeeId, Plan, PlanId, Status},
    export::{self, Numbers},
    planning::carry_out,
};

/// How often a row is tried again that closes a cycle, which another row may open.
const MOST_RETRIES: usize = 10;

pub struct Planner<'a> {
    pub table: &'a Table,
    /// By row.
    pub managers: HashMap<usize, Option<EmployeeId>>,
}

/// One row's person, locked.
struct Person {
    employee: Tracked<Employee>,
    /// Those of their present employment, oldest first.
    plans: Vec<Tracked<Plan>>,
}

impl Planner<'_> {
    /// Takes each person's rows in the order of their days, since each builds on the plans before
    /// it.
    pub async fn plan(&self, import: &mut Import, entries: Vec<Entry>) -> Result<()> {
        let mut ranks: BTreeMap<Option<usize>, Vec<Entry>> = BTreeMap::new();
        entries
            .into_iter()
            .for_each(|entry| ranks.entry(entry.rank).or_default().push(entry));
        for mut entries in ranks.into_values() {
            let mut may_retry = true;
            for retries in 1.. {
                let tried = entries.len();
                entries = self.pass(import, entries, may_retry).await?;
                if entries.is_empty() {
                    break;
                }
                may_retry = entries.len() < tried && retries < MOST_RETRIES;
            }
        }
        Ok(())
    }

    /// Gives back the rows that are to be tried again.
    async fn pass(
        &self,
        import: &mut Import,
        entries: Vec<Entry>,
        may_retry: bool,
    ) -> Result<Vec<Entry>> {
        let mut pass = self.table.pass();
        let mut retries = Vec::new();
        for batch in batches(entries, |entry| entry.weight) {
            let mut people = lock(import, batch.iter().map(|entry| entry.id).collect()).await?;
            let mut plans = Vec::new();
            for entry in batch {
                let row = pass.read_again(entry.number, Row::read)?;
                let mut person = people
                    .remove(&entry.id)
                    .ok_or(Error::NotFound("employee"))?;
                let mut warnings = Vec::new();
                let is_planned = match self
                    .take(import, &entry, row, &mut person, &mut warnings)
                    .await
                {
                    Ok(is_planned) => is_planned,
                    Err(Error::Invalid {
                        code: "manager_cycle",
                        ..
                    }) if may_retry => {
                        retries.push(entry);
                        continue;
                    }
                    Err(
                        refusal @ (Error::Invalid { .. }
                        | Error::Conflict { .. }
                        | Error::Duplicate(_)),
                    ) => {
                        if !import.skips_invalid() || !(entry.is_new || entry.is_changed) {
                            import.refuse(entry.number, "effectiveOn", refusal);
                            continue;
                        }
                        // The rest of the row is saved, so it cannot count as skipped.
                        warnings.push(Error::invalid(
                            "effectiveOn",
                            format!("makes no plan: {refusal}"),
                        ));
                        false
                    }
                    Err(other) => return Err(other),
                };
                warnings
                    .into_iter()
                    .for_each(|warning| import.warn(entry.number, warning));
                import.count(Outcome::of(entry.is_new, entry.is_changed || is_planned));
                plans.extend(person.plans.into_iter().filter(Tracked::is_changed));
            }
            import.unit.save_all(&mut plans).await?;
        }
        Ok(retries)
    }

    /// Tells whether the row changed anything. Plans that wait are left in `person`, to be saved.
    async fn take(
        &self,
        import: &mut Import,
        entry: &Entry,
        mut row: Row,
        person: &mut Person,
        warnings: &mut Vec<Error>,
    ) -> Result<bool> {
        let today = import.unit.today();
        let day = row.effective_on.unwrap_or(today);
        let is_later = entry.rank > Some(0);
        // A main row's warnings were given when it was matched.
        let mut about_identity = Vec::new();
        identity::guard(&mut row, &person.employee, &mut about_identity)?;
        warnings.extend(about_identity.into_iter().filter(|_| is_later));
        if is_later
            && row
                .start_date()
                .is_some_and(|start| Some(start) != person.employee.start_date)
        {
            warnings.push(Error::invalid(
                "startDate",
                "differs from that in this person's earlier row, and waits for its day",
            ));
        }
        if is_later && row.last_day.is_some() && row.last_day != person.employee.last_day {
            warnings.push(Error::invalid(
                row.end_field(),
                "is not their last day, since another of their rows decides that",
            ));
        }
        let manager_id = self
            .managers
            .get(&entry.number)
            .copied()
            .filter(|_| entry.plans_manager());
        let given = Details {
            manager_id,
            start_date: None,
            ..row.details.clone()
        };
        let calendar = Calendar {
            employee: &person.employee,
            plans: &person.plans,
        };
        if !is_later && calendar.has_earlier(day, &given)? {
            let message = "is later than a plan that makes these changes already; cancel that plan if they are postponed";
            warnings.push(Error::invalid("effectiveOn", message));
        }
        let mut changes = calendar.changes(day, given, warnings)?;
        let leave = row
            .leave()
            .filter(|_| day > today)
            .and_then(|wants_leave| calendar.leave_action(day, wants_leave));
        let expected = calendar.expected_on(day)?;

        if let Some(manager_id) = changes.manager_id.flatten() {
            match Context(&import.unit)
                .check_future_manager(entry.id, manager_id)
                .await
            {
                Err(Error::Invalid {
                    code: "terminated_manager" | "unknown_manager",
                    ..
                }) => {
                    let message = "names someone who has left or whose own row is refused, and is left as it was";
                    warnings.push(Error::invalid("managerId", message));
                    changes.manager_id = None;
                }
                checked => checked?,
            }
        }
        let has_changes = changes != Details::default();
        if !has_changes && leave.is_none() {
            return Ok(false);
        }
        if person.employee.status == Status::Terminated && day > today {
            warnings.push(Error::invalid(
                "effectiveOn",
                "is after they left, so the row makes no plan",
            ));
            return Ok(false);
        }
        let after = if day <= today {
            apply_now(import, person, day, changes).await?;
            Employee::clone(&person.employee)
        } else {
            add_plans(import, person, day, has_changes.then_some(changes), leave)?;
            let mut after = Calendar {
                employee: &person.employee,
                plans: &person.plans,
            }
            .expected_on(day)?;
            match leave {
                Some(Action::StartLeave) => after.status = Status::OnLeave,
                Some(_) => after.status = Status::Active,
                None => {}
            }
            after
        };
        compare(import, entry.number, day, [&expected, &after])
            .await
            .map(|()| true)
    }
}

async fn lock(import: &Import, ids: Vec<EmployeeId>) -> Result<HashMap<EmployeeId, Person>> {
    let unit = &import.unit;
    let employees = unit.lock_each::<Employee>(ids.clone()).await?;
    let with_no_plans = employees.into_iter().map(|employee| {
        (
            employee.id,
            Person {
                employee,
                plans: Vec::new(),
            },
        )
    });
    let mut people: HashMap<EmployeeId, Person> = with_no_plans.collect();
    let mut plans = unit
        .lock_all::<Plan>(
            unit.rows(plan::Entity)
                .filter(plan::EMPLOYEE.is_any_of(ids)),
        )
        .await?;
    plans.sort_by_key(|plan| plan.id);
    for plan in plans {
        if let Some(person) = people.get_mut(&plan.employee_id)
            && person.employee.employment == plan.employment
        {
            person.plans.push(plan);
        }
    }
    Ok(people)
}

/// For a day that has come. The changes count from it.
async fn apply_now(
    import: &mut Import,
    person: &mut Person,
    day: NaiveDate,
    changes: Details,
) -> Result<()> {
    let employee = &mut person.employee;
    // A leaver's row is often dated the day after their last, on which no plan can change them.
    let last_possible = employee
        .last_day
        .filter(|_| employee.status == Status::Terminated);
    if employee.never_started || last_possible.is_some_and(|last_day| last_day < day) {
        if let Some(manager_id) = changes.manager_id.flatten() {
            Context(&import.unit)
                .check_manager(employee.id, manager_id)
                .await?;
        }
        employee.apply(|employee| employee.edit(changes, import.unit.today()))?;
        return import.unit.save(employee).await;
    }
    let mut plan = Tracked::create(Plan::make(
        PlanId::fresh(),
        employee,
        Action::Update,
        day,
        Some(changes),
    )?)?;
    carry_out(&import.unit, &mut plan, employee).await?;
    import.count_plan();
    Ok(())
}

fn add_plans(
    import: &mut Import,
    person: &mut Person,
    day: NaiveDate,
    changes: Option<Details>,
    leave: Option<Action>,
) -> Result<()> {
    let Person { employee, plans } = person;
    let mut new = Vec::new();
    if changes.is_some() {
        new.push(Tracked::create(Plan::make(
            PlanId::fresh(),
            employee,
            Action::Update,
            day,
            changes,
        )?)?);
    }
    if let Some(action) = leave {
        new.push(Tracked::create(Plan::make(
            PlanId::fresh(),
            employee,
            action,
            day,
            None,
        )?)?);
    }
    for plan in new {
        for old in plans.iter_mut() {
            if is_replaced_by(old, &plan, employee)? {
                old.apply(|old| {
                    old.cancel(Some("A file gave other values for that day.".to_owned()))
                })?;
            }
        }
        plans.push(plan);
        import.count_plan();
    }
    Ok(())
}

async fn compare(
    import: &mut Import,
    number: usize,
    day: NaiveDate,
    [before, after]: [&Employee; 2],
) -> Result<()> {
    if !import.is_dry_run() {
        return Ok(());
    }
    let mut numbers = Numbers::new();
    if before.manager_id != after.manager_id {
        let managers = import
            .unit
            .rows(Entity)
            .filter(ID.is_any_of(before.manager_id.into_iter().chain(after.manager_id)));
        numbers.extend(
            managers
                .columns::<(EmployeeId, String)>(&["id", "employee_number"])
                .await?,
        );
    }
    let [old, new] =
        [before, after].map(|employee| export::values(employee, &numbers, import.unit.today()));
    let subject = Subject {
        row: Some(number),
        id: before.id.uuid(),
        name: &before.label(),
        effective_on: Some(day),
    };
    import.compare(subject, &old, &new);
    Ok(())
}
