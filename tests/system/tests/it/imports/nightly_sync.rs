//! A month of a payroll system's nightly files, from a seed.
//!
//! `Payroll` is a model of the staff that changes at random each day. After each night's sync the
//! employees must match it, the same file again must change nothing, and the file cut short must
//! end no employment. `NIGHTLY_SEEDS` sets the number of payrolls.

use std::collections::BTreeMap;

use chrono::{Days, NaiveDate};
use fastrand::Rng;
use serde_json::Value;
use system_tests::{Api, EMPLOYEE, text};

use crate::support::{
    company::Company,
    days::in_days,
    events::staged_events,
    imports::{new_tenant, staff},
};

const SYNC: &str = "/api/employees/import?sync=true";
/// The employee number of the first worker.
const FIRST_NUMBER: usize = 100;
const DEPARTMENTS: [&str; 4] = ["Mill", "Yard", "Dock", "Shed"];

#[derive(Clone)]
struct Worker {
    department: &'static str,

    /// Always someone with a lower number.
    manager: Option<usize>,

    start: NaiveDate,
    last_day: Option<NaiveDate>,
    employments: usize,

    /// A department from a later day.
    transfer: Option<Posting>,

    /// The day of their latest change of job.
    since: NaiveDate,
}

/// A department, and the day from which someone is in it.
#[derive(Clone, Copy)]
struct Posting {
    day: NaiveDate,
    department: &'static str,
}

impl Worker {
    fn manager_number(&self) -> String {
        match self.manager {
            Some(manager) => (FIRST_NUMBER + manager).to_string(),
            None => String::new(),
        }
    }

    fn has_left(&self, today: NaiveDate) -> bool {
        self.last_day.is_some_and(|day| day < today)
    }

    fn status(&self, today: NaiveDate) -> &'static str {
        match self.last_day {
            _ if self.has_left(today) => "Terminated",
            _ if self.start > today => "Onboarding",
            Some(_) => "Offboarding",
            None => "Active",
        }
    }
}

struct Payroll {
    rng: Rng,
    workers: Vec<Worker>,

    /// Whether its file has an effective date, and a second row for each transfer.
    is_dated: bool,

    /// How often each kind of thing has happened.
    happened: BTreeMap<&'static str, usize>,
}

impl Payroll {
    fn new(seed: u64, today: NaiveDate) -> Self {
        let mut payroll = Self {
            rng: Rng::with_seed(seed),
            workers: Vec::new(),
            is_dated: seed % 2 == 1,
            happened: BTreeMap::new(),
        };
        for _ in 0..20 {
            payroll.join(today - Days::new(5000), today);
        }
        payroll
    }

    fn department(&mut self) -> &'static str {
        self.rng.choice(DEPARTMENTS).unwrap()
    }

    fn join(&mut self, start: NaiveDate, today: NaiveDate) {
        let department = self.department();
        let since = start.min(today);
        // The first three never leave.
        let manager = self.rng.choice(0..self.workers.len().min(3));
        self.workers.push(Worker {
            department,
            manager,
            start,
            last_day: None,
            employments: 1,
            transfer: None,
            since,
        });
    }

    fn pass_a_day(&mut self, today: NaiveDate) {
        for worker in &mut self.workers {
            if let Some(transfer) = worker.transfer.take_if(|transfer| transfer.day <= today) {
                worker.since = transfer.day;
                worker.department = transfer.department;
            }
        }

        let mut chosen = Vec::from_iter(3..self.workers.len());
        self.rng.shuffle(&mut chosen);
        for number in chosen.into_iter().take(4) {
            let what = self.change(number, today);
            *self.happened.entry(what).or_default() += 1;
        }

        if self.rng.bool() {
            let start = today - Days::new(2) + Days::new(self.rng.u64(0..8));
            self.join(start, today);
        }
    }

    /// Changes one worker at random, and gives the kind of change.
    fn change(&mut self, number: usize, today: NaiveDate) -> &'static str {
        let department = self.department();
        let manager = self.rng.usize(0..3);
        let days = Days::new(self.rng.u64(0..6));
        let choice = self.rng.u8(0..3);
        let worker = &mut self.workers[number];
        match (worker.status(today), choice) {
            ("Terminated", 0) => {
                worker.last_day = None;
                "reinstatement"
            }
            ("Terminated", _) => {
                worker.start = today + days;
                worker.last_day = None;
                worker.department = department;
                worker.since = today;
                worker.employments += 1;
                "rehire"
            }
            ("Offboarding", _) => {
                worker.last_day = None;
                "withdrawn resignation"
            }
            ("Active", 0) if worker.transfer.is_none() => {
                worker.last_day = Some((today - Days::new(2) + days).max(worker.start));
                "leaver"
            }
            ("Active", 1) if self.is_dated && worker.transfer.is_none() => {
                worker.transfer = Some(Posting {
                    day: today + days + Days::new(1),
                    department,
                });
                "transfer"
            }
            _ if worker.since < today && worker.transfer.is_none() => {
                worker.department = department;
                worker.manager = Some(manager);
                worker.since = today;
                "mover"
            }
            _ => "nothing",
        }
    }

    /// The last day is the last column, where a cut does the most harm.
    fn file(&mut self, today: NaiveDate) -> String {
        let written = |day: NaiveDate| day.format("%d.%m.%Y").to_string();
        let mut rows = Vec::new();
        for (number, worker) in self.workers.iter().enumerate() {
            let status = if worker.has_left(today) {
                "Inactive"
            } else {
                "Active"
            };
            let manager = worker.manager_number();
            let start = written(worker.start);
            let last_day = worker.last_day.map(written).unwrap_or_default();
            let present = Posting {
                day: worker.since,
                department: worker.department,
            };

            for Posting { day, department } in [present].into_iter().chain(worker.transfer) {
                let day = if self.is_dated {
                    written(day)
                } else {
                    String::new()
                };
                rows.push(format!(
                    "{};Ada;{department};{manager};{status};{day};{start};{last_day}\n",
                    FIRST_NUMBER + number
                ));
            }
        }

        self.rng.shuffle(&mut rows);
        format!(
            "Empl No;First;Department;Manager;Status;Effective Date;Hire Date;End Date\n{}",
            rows.concat()
        )
    }

    fn expected(&self, today: NaiveDate) -> Vec<String> {
        let line = |(number, worker): (usize, &Worker)| {
            let Worker {
                department,
                start,
                employments,
                ..
            } = worker;
            let manager = worker.manager_number();
            let last_day = worker
                .last_day
                .map(|day| day.to_string())
                .unwrap_or_default();
            format!(
                "{}|{department}|{manager}|{}|{start}|{last_day}|{employments}",
                FIRST_NUMBER + number,
                worker.status(today)
            )
        };
        self.workers.iter().enumerate().map(line).collect()
    }
}

async fn records(hr: &Api) -> Vec<String> {
    let mut records = staff(
        hr,
        "employeeNumber department managerId status startDate lastDay employment",
    )
    .await;
    records.sort();
    records
}

async fn night(company: &Company, hr: &Api, payroll: &mut Payroll, today: NaiveDate) {
    let file = payroll.file(today);
    let sync = format!("{SYNC}&dateOrder=dmy");
    let preview = hr
        .upload(&format!("{sync}&dryRun=true"), file.clone())
        .await
        .ok();
    let report = hr.upload(&sync, file.clone()).await.ok();
    for part in [
        "created",
        "updated",
        "unchanged",
        "planned",
        "warnings",
        "missing",
    ] {
        assert_eq!(preview[part], report[part], "{part} on {today}\n{file}");
    }

    assert_eq!(
        records(hr).await,
        payroll.expected(today),
        "on {today}\n{file}"
    );

    company.settle().await;
    let events = async || staged_events(company, EMPLOYEE, "true").await.len();
    let events_before = events().await;
    let versions_before = staff(hr, "version").await;
    let plans_before = hr.items("/api/plans?limit=500").await;
    let again = hr.upload(&sync, file.clone()).await.ok();
    assert_eq!(again["created"], 0, "on {today}\n{file}");
    assert_eq!(again["updated"], 0, "on {today}\n{file}");
    assert_eq!(again["planned"], 0, "on {today}\n{file}");
    assert_eq!(events().await, events_before);
    assert_eq!(staff(hr, "version").await, versions_before);
    assert_eq!(hr.items("/api/plans?limit=500").await, plans_before);

    let end_of_a_date = file
        .match_indices('\n')
        .map(|(end, _)| end)
        .rfind(|end| !file[..*end].ends_with(';'));
    for length in [payroll.rng.usize(..file.len()), end_of_a_date.unwrap() - 2] {
        let answer = hr
            .upload(
                &format!("{sync}&dryRun=true&skipInvalid=true"),
                &file[..length],
            )
            .await;
        assert!([200, 422].contains(&answer.status), "{}", answer.body);

        let changes = answer.body["changes"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        let ends =
            |change: &Value| text(&change["field"]) == "lastDay" && !change["after"].is_null();
        assert!(
            !changes.iter().any(ends),
            "{changes:?} on {today}\n{}",
            &file[..length]
        );
    }
}

#[tokio::test]
async fn the_records_agree_with_each_nights_file_and_a_repeat_or_a_cut_file_does_no_harm() {
    let seeds = std::env::var("NIGHTLY_SEEDS").map_or(2, |seeds| seeds.parse().unwrap());
    let company = Company::with_clock().await;
    let first_day: NaiveDate = in_days(0).parse().unwrap();
    let mut payrolls = Vec::from_iter(
        (0..seeds).map(|seed| (new_tenant([&company.hr]), Payroll::new(seed, first_day))),
    );
    for days in 0..30 {
        company.pass_days(days).await;
        let today = first_day + Days::new(days);
        for ([hr], payroll) in &mut payrolls {
            payroll.pass_a_day(today);
            night(&company, hr, payroll, today).await;
        }
    }

    for what in [
        "mover",
        "transfer",
        "leaver",
        "withdrawn resignation",
        "reinstatement",
        "rehire",
    ] {
        assert!(
            payrolls
                .iter()
                .any(|(_, payroll)| payroll.happened.contains_key(what)),
            "no {what}"
        );
    }
}
