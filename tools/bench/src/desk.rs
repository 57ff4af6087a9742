//! The desk's pages, in two companies of one shape and of very different sizes.

use chrono::{TimeDelta, Utc};
use futures_util::future::join_all;
use serde_json::json;
use system_tests::{Api, Programs, Replica, System, accepted_for, id, text};
use test_support::wait_until_within;

use crate::{
    fixture::TIMEOUT,
    requests::median_milliseconds,
    samples::{Measure, Samples, Size},
};

const TEAM_SIZE: i64 = 8;
/// The table has a line for each of these.
const REPORTED_PAGES: [&str; 4] = [
    "/",
    "/people?q=person77@",
    "/equipment?q=LT-77x",
    "/reports",
];
/// A name in braces is that of a record.
const OTHER_PAGES: [&str; 21] = [
    "/people",
    "/people?status=Onboarding",
    "/people?status=Terminated",
    "/people?department=D7",
    "/people/plans",
    "/people/{person}",
    "/people/{person}/edit",
    "/org",
    "/org?at={person}",
    "/hiring",
    "/hiring/openings",
    "/hiring/applications",
    "/hiring/applications/{application}",
    "/hiring/candidates",
    "/hiring/interviews",
    "/equipment",
    "/equipment?status=Available",
    "/equipment/{asset}",
    "/equipment/requests",
    "/equipment/owed",
    "/equipment/check-out",
];

pub struct Company {
    size: Size,
    desk: Replica,
    services: Vec<Replica>,
    records: [(&'static str, String); 3],
    _system: System,
}

fn day(days_from_today: i64) -> String {
    (Utc::now().date_naive() + TimeDelta::days(days_from_today)).to_string()
}

/// Of each fifty, one starts within 60 days, one leaves within 60, and ten have left. All managers
/// stay.
fn person(n: i64, employees: i64) -> String {
    let manager = if n == 0 {
        String::new()
    } else {
        ((n - 1) / TEAM_SIZE).to_string()
    };
    let is_manager = n <= employees / TEAM_SIZE;
    let (start, last_day) = match n % 50 {
        0 if !is_manager => (1 + n / 50 % 60, String::new()),
        1 if !is_manager => (-900, day(1 + n / 50 % 60)),
        2..12 if !is_manager => (-2000, day(-1 - n % 1500)),
        _ => (-1 - n % 3650, String::new()),
    };

    let name = format!("Name{:x}", n * 7919 % 65_521);
    let department = format!("D{}", n % 10);
    let start = day(start);
    format!(
        "{n},Ada,{name},person{n}@example.com,Engineer,{department},{manager},{start},{last_day}\n"
    )
}

/// Everyone at work has a laptop, and so has one leaver in fifty. The rest are in stock.
fn laptop(n: i64, employees: i64) -> String {
    let is_manager = n <= employees / TEAM_SIZE;
    let is_joiner = n % 50 == 0;
    let has_returned_it = (2..12).contains(&(n % 50)) && n % 250 != 2;
    let holder = if !is_manager && (is_joiner || has_returned_it) {
        String::new()
    } else {
        n.to_string()
    };
    format!("LT-{n}x,14-inch laptop,Laptop,{holder}\n")
}

fn file(header: &str, employees: i64, row: fn(i64, i64) -> String) -> String {
    let rows: String = (0..employees).map(|n| row(n, employees)).collect();
    format!("{header}\n{rows}")
}

async fn settle(system: &System) {
    let is_settled = async || system.is_settled().await;
    wait_until_within(TIMEOUT, "the events", is_settled, |settled| *settled).await;
}

/// One employee in a hundred gets a plan.
async fn add_plans(hr: &Api, employees: i64) {
    let list = format!("/api/employees?status=Active&limit={}", employees / 100);
    for person in hr.column(&list, "id").await {
        let plan = json!({
            "action": "Update",
            "effectiveOn": day(40),
            "changes": {"jobTitle": "Lead"},
        });
        hr.create(&format!("employees/{}/plans", text(&person)), plan)
            .await;
    }
}

/// What opening a page cost.
struct PageLoad {
    milliseconds: f64,
    api_calls: u64,
}

/// One application for each 25 employees, spread over the stages.
async fn hiring(recruiter: &Api, employees: i64) -> String {
    let mut opening = String::new();
    let mut last = String::new();
    for n in 0..employees / 25 {
        if n % 10 == 0 {
            opening = recruiter
                .create(
                    "openings",
                    json!({"title": format!("Engineer {n}"), "headcount": 10}),
                )
                .await;
            recruiter.act(&opening, "publish").await.ok();
        }
        let email = format!("candidate{n}@example.org");
        if n % 4 == 0 {
            last = accepted_for(recruiter, &opening, &email, &day(90)).await;
            if n % 8 == 0 {
                recruiter.act(&last, "hire").await.ok();
            }
            continue;
        }
        let candidate = recruiter
            .create("candidates", json!({"firstName": "Lin", "email": email}))
            .await;
        let application = recruiter
            .create(
                "applications",
                json!({"openingId": id(&opening), "candidateId": id(&candidate)}),
            )
            .await;
        let interview =
            json!({"scheduledAt": Utc::now() + TimeDelta::hours(n), "interviewer": "Grace"});
        match n % 4 {
            1 => {
                recruiter
                    .act_with(&application, "interviews", interview)
                    .await
                    .ok();
            }
            2 => {
                recruiter.act(&application, "reject").await.ok();
            }
            _ => {}
        }
    }
    last
}

impl Company {
    /// Its records come by the API, so that all services have them as they would.
    async fn of(size: Size, employees: i64) -> Self {
        let system = System::new(Programs::Beside).await;
        let services = Vec::from(system.start_all().await);
        let hr = &services[0];
        let recruiter = &services[1];
        let it = &services[2];
        let header =
            "employeeNumber,firstName,lastName,email,jobTitle,department,manager,startDate,lastDay";
        hr.upload("/api/employees/import", file(header, employees, person))
            .await
            .ok();
        settle(&system).await;

        let laptops = file("tag,name,category,holder", employees, laptop);
        it.upload("/api/assets/import", laptops).await.ok();
        let application = hiring(recruiter, employees).await;
        add_plans(hr, employees).await;
        settle(&system).await;

        for database in &system.databases {
            database.execute("VACUUM ANALYZE").await;
        }
        let first = async |api: &Api, path: &str| text(&api.column(path, "id").await[0]).to_owned();
        let records = [
            (
                "{person}",
                first(hr, "/api/employees?employeeNumber=2").await,
            ),
            ("{application}", id(&application).to_owned()),
            ("{asset}", first(it, "/api/assets?tag=LT-2x").await),
        ];
        Self {
            size,
            desk: system.desk(&[]).await,
            services,
            records,
            _system: system,
        }
    }

    /// Times a page, and counts the calls that it makes.
    async fn open(&self, page: &str) -> PageLoad {
        let mut path = page.to_owned();
        for (placeholder, id) in &self.records {
            path = path.replace(placeholder, id);
        }

        let calls_before = self.api_calls().await;
        let html = self.desk.get(&path).await.ok();
        assert!(
            !text(&html).contains("Missing."),
            "{path} is not whole: {html}"
        );
        let api_calls = self.api_calls().await - calls_before;

        let requests = if page == "/reports" { 5 } else { 41 };
        PageLoad {
            milliseconds: median_milliseconds(&self.desk, &path, requests).await,
            api_calls,
        }
    }

    async fn api_calls(&self) -> u64 {
        let counts = join_all(self.services.iter().map(Replica::api_calls)).await;
        counts.into_iter().sum()
    }
}

pub async fn companies() -> [Company; 2] {
    [
        Company::of(Size::Small, 500).await,
        Company::of(Size::Large, 50_000).await,
    ]
}

pub async fn measure([small, large]: &[Company; 2], samples: &mut Samples) {
    // The times of the page that slows down most as the company grows.
    let mut worst_small = 1.0;
    let mut worst_large = 0.0;
    let mut max_calls_small = 0;
    let mut max_calls_large = 0;

    for page in REPORTED_PAGES.into_iter().chain(OTHER_PAGES) {
        let in_small = small.open(page).await;
        let in_large = large.open(page).await;
        samples.add(Measure::DeskPage(page, small.size), in_small.milliseconds);
        samples.add(Measure::DeskPage(page, large.size), in_large.milliseconds);
        max_calls_small = max_calls_small.max(in_small.api_calls);
        max_calls_large = max_calls_large.max(in_large.api_calls);

        let ratio = in_large.milliseconds / in_small.milliseconds;
        if OTHER_PAGES.contains(&page) && ratio > worst_large / worst_small {
            worst_small = in_small.milliseconds;
            worst_large = in_large.milliseconds;
        }
    }

    for (company, worst, max_calls) in [
        (small, worst_small, max_calls_small),
        (large, worst_large, max_calls_large),
    ] {
        samples.add(Measure::DeskPage("worst", company.size), worst);
        samples.add(Measure::DeskCalls(company.size), max_calls as f64);
        samples.add(Measure::DeskMemory, company.desk.peak_mebibytes());
    }
}
