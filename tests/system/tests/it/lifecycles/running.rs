//! Random steps through the running services, while their databases' clock moves on.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, TimeDelta, Utc};
use fastrand::Rng;
use serde_json::{Value, json};
use system_tests::{Answer, Api, accepted, id, text};

use crate::support::{
    company::Company,
    records::{held_hire_path, pick},
};

const PEOPLE: usize = 5;
const STEPS: usize = 150;
/// How far a step may be backdated.
const PAST_DAYS: i64 = 12;

/// One tenant's random story. `story` lists its steps, for the message of a failed check.
struct Run<'a> {
    company: &'a Company,
    hr: Api,
    recruiter: Api,
    it: Api,
    rng: Rng,
    first_day: NaiveDate,
    days_ahead: u64,
    people: Vec<String>,
    assets: Vec<String>,
    applications: Vec<String>,
    story: Vec<String>,
}

impl Run<'_> {
    fn today(&self) -> NaiveDate {
        Utc::now().date_naive() + TimeDelta::days(self.days_ahead as i64)
    }

    fn day(&mut self) -> NaiveDate {
        self.today() + TimeDelta::days(self.rng.i64(-PAST_DAYS..6))
    }

    fn maybe_day(&mut self) -> Option<NaiveDate> {
        self.rng.bool().then(|| self.day())
    }

    /// A random person's index, which is also their number, and their path.
    fn person(&mut self) -> (usize, String) {
        let index = self.rng.usize(..PEOPLE);
        (index, self.people[index].clone())
    }

    #[track_caller]
    fn require(&self, holds: bool, rule: &str) {
        assert!(
            holds,
            "{}\nOn {}, it does not hold that {rule}",
            self.story.join("\n"),
            self.today()
        );
    }

    /// Adds a step to the story. The rules may refuse it, but it must not fail.
    fn note(&mut self, what: String, answer: &Answer) {
        self.story
            .push(format!("{} {what}: {}", self.today(), answer.status));
        self.require(answer.status < 500, "no step fails");
    }

    async fn act(&mut self, api: Api, record: &str, action: &str, body: Value) {
        let answer = api.act_with(record, action, body.clone()).await;
        self.note(format!("{action} {record} {body}"), &answer);
    }

    async fn import(&mut self, api: Api, collection: &str, file: String) {
        let answer = api
            .upload(
                &format!("/api/{collection}/import?skipInvalid=true"),
                file.clone(),
            )
            .await;
        self.note(format!("import {file:?}"), &answer);
    }

    async fn hr_acts(&mut self) {
        let (number, employee) = self.person();
        let (other_number, other) = self.person();
        let manager = (self.rng.u8(..4) > 0).then_some(id(&other));
        let (action, body) = match self.rng.u8(..16) {
            0..=6 => (
                "plans",
                json!({
                    "action": "Update",
                    "effectiveOn": self.day(),
                    "changes": {"managerId": manager},
                }),
            ),
            7..=8 => (
                "terminate",
                json!({"lastDay": self.maybe_day(), "successorId": manager}),
            ),
            9..=10 => ("reinstate", json!({})),
            11 => ("rehire", json!({"startDate": self.maybe_day()})),
            12 => ("cancel-termination", json!({})),
            13 => {
                let Some(application) = self
                    .hr
                    .column("/api/held-hires", "applicationId")
                    .await
                    .pop()
                else {
                    return;
                };
                let decision = if self.rng.u8(..4) == 0 {
                    "decline"
                } else {
                    "confirm"
                };
                let path = held_hire_path(&format!("/api/applications/{}", text(&application)));
                return self.act(self.hr.clone(), &path, decision, json!({})).await;
            }
            _ => {
                let last_day = match self.maybe_day() {
                    Some(day) if self.rng.bool() => day.to_string(),
                    _ => String::new(),
                };
                let file = format!(
                    "employeeNumber,manager,lastDay\nN{number},N{other_number},{last_day}\n"
                );
                return self.import(self.hr.clone(), "employees", file).await;
            }
        };
        self.act(self.hr.clone(), &employee, action, body).await;
    }

    async fn it_acts(&mut self) {
        let index = self.rng.usize(..self.assets.len());
        let (number, holder) = self.person();
        let asset = self.assets[index].clone();
        let (action, body) = match self.rng.u8(..12) {
            0..=2 => (
                "assign",
                json!({"employeeId": id(&holder), "assignedOn": self.maybe_day()}),
            ),
            3 => (
                "transfer",
                json!({"employeeId": id(&holder), "assignedOn": self.maybe_day()}),
            ),
            4..=6 => (
                "return",
                json!({"returnedOn": self.maybe_day(), "mistake": self.rng.u8(..4) == 0}),
            ),
            7 => ("report", json!({"condition": "Damaged"})),
            8 => ("restore", json!({})),
            9 => {
                let Some(version) = self
                    .rng
                    .choice(self.it.column(&format!("{asset}/history"), "version").await)
                else {
                    return;
                };
                (
                    "correct-custody",
                    json!({
                        "custodyVersion": version,
                        "assignedOn": self.maybe_day(),
                        "endedOn": self.maybe_day(),
                    }),
                )
            }
            _ => {
                let file = format!(
                    "tag,status,holder,assignedOn\nT{index},Assigned,N{number},{}\n",
                    self.day()
                );
                return self.import(self.it.clone(), "assets", file).await;
            }
        };
        self.act(self.it.clone(), &asset, action, body).await;
    }

    async fn staff(&self) -> Vec<Value> {
        self.company.settle().await;
        self.hr.items("/api/employees").await
    }

    /// A hire may rehire a leaver, and a rescind may end what has not begun. Neither changes any
    /// other ending.
    async fn recruiter_acts(&mut self) {
        let before = self.staff().await;
        let (number, _) = self.person();
        let (_, manager) = self.person();
        let is_taken_back_at_once = self.rng.bool();
        if is_taken_back_at_once || self.rng.bool() {
            let start_date = self.day();
            let application = accepted(
                &self.recruiter,
                &format!("n{number}@example.com"),
                &start_date.to_string(),
            )
            .await;
            let terms = json!({
                "managerId": id(&manager),
                "deferMove": self.rng.bool(),
                "startDate": start_date,
            });
            self.act(self.recruiter.clone(), &application, "hire", terms)
                .await;
            self.applications.push(application);
        } else if !self.applications.is_empty() {
            let application = self
                .applications
                .swap_remove(self.rng.usize(..self.applications.len()));
            self.act(self.recruiter.clone(), &application, "rescind", json!({}))
                .await;
        }

        for (before, after) in before.iter().zip(self.staff().await) {
            let has_left = |person: &Value| person["status"] == "Terminated";
            let ending = |person: &Value| pick(person, &["lastDay", "employment"]);
            let is_unchanged =
                has_left(before) == has_left(&after) && ending(before) == ending(&after);
            let is_rehired =
                before["status"] == "Terminated" && after["employment"] != before["employment"];
            let never_comes = before["status"] == "Onboarding" && after["neverStarted"] == true;
            self.require(
                is_unchanged || is_rehired || never_comes,
                "only HR ends an employment",
            );
        }

        if is_taken_back_at_once && let Some(application) = self.applications.pop() {
            self.act(self.recruiter.clone(), &application, "rescind", json!({}))
                .await;
            let job = |person: &Value| {
                pick(
                    person,
                    &[
                        "status",
                        "jobTitle",
                        "department",
                        "managerId",
                        "lastDay",
                        "email",
                    ],
                )
            };
            for (before, after) in before.iter().zip(self.staff().await) {
                self.require(
                    before["status"] == "Terminated" || job(before) == job(&after),
                    "a rescind leaves them as they were",
                );
            }
        }
    }

    async fn days_pass(&mut self) {
        let before = self.staff().await;
        let plans = self.hr.items("/api/plans?status=Planned&limit=500").await;
        self.days_ahead += self.rng.u64(1..4);
        self.company.pass_days(self.days_ahead).await;
        for (before, after) in before.iter().zip(self.staff().await) {
            let may_return = plans.iter().any(|plan| {
                plan["employeeId"] == before["id"] && plan["returnConfirmedAtUtc"].is_string()
            });
            let is_over = before["lastDay"]
                .as_str()
                .is_some_and(|day| *day < *self.today().to_string());
            let has_left = before["status"] == "Terminated" || is_over;
            let is_right = (after["status"] == "Terminated") == has_left
                && after["lastDay"] == before["lastDay"];
            self.require(
                is_right || may_return,
                "the calendar ends only what HR has scheduled, and brings nobody back",
            );
        }
    }

    async fn check_managers_on_every_day(&self) {
        for day in (self.first_day - TimeDelta::days(PAST_DAYS + 1))
            .iter_days()
            .take_while(|day| *day <= self.today())
        {
            let staff = self.hr.items(&format!("/api/employees?asOf={day}")).await;
            let managers = BTreeMap::from_iter(
                staff
                    .iter()
                    .map(|person| (text(&person["id"]), person["managerId"].as_str())),
            );
            for start in managers.keys() {
                let line = std::iter::successors(Some(*start), |id| *managers.get(id)?);
                self.require(
                    line.take(PEOPLE + 1).count() <= PEOPLE,
                    &format!("nobody manages themselves on {day}"),
                );
            }
        }
    }

    /// Checks that the custodies of each asset follow each other, and gives how many there are.
    async fn check_custodies(&self) -> usize {
        let mut count = 0;
        for asset in &self.assets {
            let custodies = self.it.items(&format!("{asset}/history?limit=500")).await;
            let ends = |start: &str, end: &str| {
                Vec::from_iter(
                    custodies
                        .iter()
                        .flat_map(|custody| [custody[start].as_str(), custody[end].as_str()]),
                )
            };
            let instants = ends("assignedAtUtc", "endedAtUtc");
            let instants = instants
                .iter()
                .flatten()
                .map(|instant| instant.parse::<DateTime<Utc>>().unwrap());
            let days = ends("assignedOn", "endedOn");
            let is_closed = days.iter().rev().skip(1).all(Option::is_some);
            self.require(
                is_closed && instants.is_sorted() && days.iter().flatten().is_sorted(),
                "custodies never overlap",
            );
            count += custodies.len();
        }
        count
    }
}

#[tokio::test]
async fn random_hires_plans_files_and_days_leave_endings_to_hr_and_the_past_free_of_cycles_and_overlaps()
 {
    let seeds = std::env::var("RUNNING_LIFECYCLE_SEEDS").map_or(2, |seeds| seeds.parse().unwrap());
    let company = Company::with_clock().await;
    let mut days_ahead = 0;
    let mut custodies = 0;
    for seed in 1..=seeds {
        let [hr, recruiter, it] = [&company.hr, &company.recruiter, &company.it]
            .map(|api| api.with("x-tenant-id", &seed.to_string()));
        let mut people = Vec::new();
        let mut assets = Vec::new();
        for number in 0..PEOPLE {
            let person = json!({
                "firstName": "Grace",
                "lastName": "Tanaka",
                "employeeNumber": format!("N{number}"),
                "jobTitle": "Clerk",
                "email": format!("n{number}@example.com"),
                "startDate": "2020-01-06",
            });
            people.push(hr.create("employees", person).await);
        }

        for index in 0..2 {
            assets.push(
                it.create(
                    "assets",
                    json!({"tag": format!("T{index}"), "name": "Thing", "category": "Phone"}),
                )
                .await,
            );
        }

        company.settle().await;
        let mut run = Run {
            company: &company,
            hr,
            recruiter,
            it,
            rng: Rng::with_seed(seed),
            first_day: Utc::now().date_naive() + TimeDelta::days(days_ahead as i64),
            days_ahead,
            people,
            assets,
            applications: Vec::new(),
            story: vec![format!("seed {seed}")],
        };

        for step in 1..=STEPS {
            match run.rng.u8(..30) {
                0..=16 => run.hr_acts().await,
                17..=25 => run.it_acts().await,
                26..=28 => run.recruiter_acts().await,
                _ => run.days_pass().await,
            }
            // A later correction could hide a cycle again.
            if step % 10 == 0 {
                run.check_managers_on_every_day().await;
                run.check_custodies().await;
            }
        }
        custodies += run.check_custodies().await;
        days_ahead = run.days_ahead;
    }

    assert!(
        custodies > 4 && days_ahead > 4,
        "the seeds never came to much: {custodies} custodies, {days_ahead} days"
    );
}
