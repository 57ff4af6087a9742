//! One row of an employee file, and what it does to its employee.

use chrono::NaiveDate;
use sea_orm::Iterable;
use service_host::{
    Unit,
    sheet::{Cells, Column, Layout, plain},
};
use unit_of_work::{Error, Result, TenantScope, Tracked};

use crate::domain::{Change, Details, Employee, EmployeeId, Status, Termination};

pub const LAYOUT: Layout = Layout {
    columns: &[
        Column { field: "firstName", also: &["first", "givenname"] },
        Column { field: "lastName", also: &["last", "surname", "familyname"] },
        Column { field: "email", also: &["workemail", "companyemail", "emailaddress"] },
        Column { field: "personalEmail", also: &[] },
        Column { field: "employeeNumber", also: &["employeeid", "emplno", "employeeno"] },
        Column { field: "jobTitle", also: &["designation"] },
        Column { field: "department", also: &[] },
        Column { field: "managerId", also: &["manager", "reportsto"] },
        Column { field: "startDate", also: &["dateofjoining", "hiredate", "doh"] },
        Column { field: "lastDay", also: &["enddate", "relievingdate"] },
        Column { field: "status", also: &[] },
    ],
    keys: &["employeeNumber", "email"],
    dates: &["startDate", "lastDay"],
};

#[derive(Clone)]
pub struct Row {
    pub details: Details,
    pub manager: Option<String>,
    pub last_day: Option<NaiveDate>,
    pub status: Option<Status>,
    /// The status column is another tool's, and means something else.
    pub has_foreign_status: bool,
}

type Rule = Box<dyn FnOnce(&mut Employee) -> Result<Change>>;

impl Row {
    pub fn read(cells: &mut Cells<'_>) -> Self {
        if cells.text("employeeNumber").or(cells.text("email")).is_none() {
            cells.refuse("email", "is required where there is no employee number");
        }
        let written_status = cells.text("status").map(plain);
        let status = Status::iter().find(|status| written_status == Some(plain(&format!("{status:?}"))));
        Self {
            details: Details {
                first_name: cells.value("firstName"),
                employee_number: cells.value("employeeNumber"),
                last_name: cells.value("lastName").map(Some),
                email: cells.value("email").map(Some),
                personal_email: cells.value("personalEmail").map(Some),
                job_title: cells.value("jobTitle").map(Some),
                department: cells.value("department").map(Some),
                start_date: cells.date("startDate").map(Some),
                ..Details::default()
            },
            manager: cells.text("managerId").map(String::from),
            last_day: cells.date("lastDay").map(Into::into),
            has_foreign_status: written_status.is_some() && status.is_none(),
            status,
        }
    }

    /// The employee as this row would leave them, or the reason why it cannot apply.
    pub fn preview(&self, id: EmployeeId, stored: Option<&Employee>, unit: &Unit) -> Result<Employee> {
        let mut employee = match stored {
            Some(stored) => stored.clone(),
            None if self.details.first_name.is_none() => {
                return Err(Error::invalid("firstName", "is required for a new employee"));
            }
            None => Employee::enrol(id, self.details.clone(), unit.today())?.0,
        };
        employee.take_details(self.details.clone())?;
        for rule in self.status_rules(&employee, stored.is_none(), unit) {
            rule(&mut employee)?;
        }
        if stored.is_some_and(|stored| stored.start_date != employee.start_date) {
            employee.require_start_in_order()?;
        }
        Ok(employee)
    }

    pub fn apply(
        &self,
        id: EmployeeId,
        stored: Option<Tracked<Employee>>,
        manager_id: Option<EmployeeId>,
        unit: &Unit,
    ) -> Result<Tracked<Employee>> {
        let details = Details { manager_id: Some(manager_id), ..self.details.clone() };
        let is_new = stored.is_none();
        let mut employee = match stored {
            Some(mut stored) => stored.apply(|employee| employee.take_details(details)).map(|_| stored)?,
            None => Tracked::create(Employee::enrol(id, details, unit.today())?)?,
        };
        for rule in self.status_rules(&employee, is_new, unit) {
            employee.apply(rule)?;
        }
        Ok(employee)
    }

    /// The dates decide. The status column adds only what they cannot say, and nobody is rehired by a file.
    fn status_rules(&self, employee: &Employee, is_new: bool, unit: &Unit) -> Vec<Rule> {
        let (today, decided_at) = (unit.today(), unit.now());
        // An export writes someone who never started as Terminated, with a last day before the start.
        let is_no_show = |last_day| is_new && self.status == Some(Status::Terminated) && last_day < employee.start_date;
        let terminate = |last_day: Option<NaiveDate>| -> Rule {
            let never_started = last_day.is_some() && is_no_show(last_day);
            let fixed_term = employee.status == Status::Onboarding && last_day >= Some(today) && !never_started;
            let termination = Termination { last_day, never_started, fixed_term, decided_at, successor_id: None };
            Box::new(move |employee| employee.terminate(termination, today))
        };
        let has_ended = self.status == Some(Status::Terminated) && self.last_day <= Some(today);
        let mut rules: Vec<Rule> = match (employee.status, self.status) {
            (Status::Active, Some(Status::OnLeave)) => vec![Box::new(Employee::start_leave)],
            (Status::OnLeave, Some(Status::Active)) => vec![Box::new(Employee::end_leave)],
            _ => Vec::new(),
        };
        match (employee.status, self.last_day) {
            (Status::Terminated, Some(day)) => {
                rules.push(Box::new(move |employee| employee.correct_last_day(day, today)))
            }
            (Status::Terminated, None) => {}
            (_, last_day) if has_ended => rules.push(terminate(last_day.filter(|day| *day < today))),
            (_, None) => {}
            (_, last_day) if last_day == employee.last_day => {}
            (_, last_day) => rules.push(terminate(last_day)),
        }
        rules
    }
}
