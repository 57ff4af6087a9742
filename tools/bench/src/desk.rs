//! The desk's pages, in two companies of one shape and of very different sizes.

use std::time::Duration;

use chrono::{TimeDelta, Utc};
use futures_util::future::join_all;
use serde_json::json;
use system_tests::{Api, Programs, Replica, System, accepted_for, id, text};
use test_support::wait_until_within;

use crate::{
    report::{Measure, Samples, Size},
    requests::median_milliseconds,
};

const TEAM: i64 = 8;
/// The table has a line for each of these.
const NAMED: [&str; 4] = [
    "/",
    "/people?q=person77@",
    "/equipment?q=LT-77x",
    "/reports",
];
/// A name in braces is that of a record.
const OTHERS: [&str; 21] = [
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
        ((n - 1) / TEAM).to_string()
    };
    let (start, last_day) = match if n > employees / TEAM { n % 50 } else { 49 } {
        0 => (1 + n / 50 % 60, String::new()),
        1 => (-900, day(1 + n / 50 % 60)),
        2..12 => (-2000, day(-1 - n % 1500)),
        _ => (-1 - n % 3650, String::new()),
    };
    format!(
        "{n},Ada,Name{:x},person{n}@example.com,Engineer,D{},{manager},{},{last_day}\n",
        n * 7919 % 65_521,
        n % 10,
        day(start)
    )
}

/// Everyone at work has a laptop, and so has one leaver in fifty. The rest are in stock.
fn laptop(n: i64, employees: i64) -> String {
    let has_none =
        n > employees / TEAM && (n % 50 == 0 || ((2..12).contains(&(n % 50)) && n % 250 != 2));
    format!(
        "LT-{n}x,14-inch laptop,Laptop,{}\n",
        if has_none {
            String::new()
        } else {
            n.to_string()
        }
    )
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
            1 => drop(
                recruiter
                    .act_with(&application, "interviews", interview)
                    .await
                    .ok(),
            ),
            2 => drop(recruiter.act(&application, "reject").await.ok()),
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
        let settle = async || {
            wait_until_within(
                Duration::from_secs(900),
                "the events",
                async || system.is_settled().await,
                |is| *is,
            )
            .await
        };
        let file = |header: &str, row: fn(i64, i64) -> String| {
            (0..employees).fold(header.to_owned(), |file, n| file + &row(n, employees))
        };
        let header = "employeeNumber,firstName,lastName,email,jobTitle,department,manager,startDate,lastDay\n";
        hr.upload("/api/employees/import", file(header, person))
            .await
            .ok();
        settle().await;
        it.upload(
            "/api/assets/import",
            file("tag,name,category,holder\n", laptop),
        )
        .await
        .ok();
        let application = hiring(recruiter, employees).await;
        let staff = hr
            .column(
                &format!("/api/employees?status=Active&limit={}", employees / 100),
                "id",
            )
            .await;
        for person in &staff {
            let plan = json!({"action": "Update", "effectiveOn": day(40), "changes": {"jobTitle": "Lead"}});
            hr.create(&format!("employees/{}/plans", text(person)), plan)
                .await;
        }
        settle().await;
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

    /// A page's time, and the calls that it makes.
    async fn open(&self, page: &str) -> (f64, u64) {
        let path = self
            .records
            .iter()
            .fold(page.to_owned(), |path, (name, id)| path.replace(name, id));
        let calls = async || {
            join_all(self.services.iter().map(Replica::api_calls))
                .await
                .into_iter()
                .sum::<u64>()
        };
        let before = calls().await;
        let html = self.desk.get(&path).await.ok();
        assert!(
            !text(&html).contains("Missing."),
            "{path} is not whole: {html}"
        );
        let made = calls().await - before;
        (
            median_milliseconds(&self.desk, &path, if page == "/reports" { 5 } else { 41 }).await,
            made,
        )
    }
}

pub async fn companies() -> [Company; 2] {
    [
        Company::of(Size::Small, 500).await,
        Company::of(Size::Large, 50_000).await,
    ]
}

pub async fn measure([small, large]: &[Company; 2], samples: &mut Samples) {
    let mut worst = [1.0, 0.0];
    let mut most_calls = [0, 0];
    for page in NAMED.into_iter().chain(OTHERS) {
        let (few, few_calls) = small.open(page).await;
        let (many, many_calls) = large.open(page).await;
        samples.add(Measure::Screen(page, small.size), few);
        samples.add(Measure::Screen(page, large.size), many);
        most_calls = [most_calls[0].max(few_calls), most_calls[1].max(many_calls)];
        if OTHERS.contains(&page) && many / few > worst[1] / worst[0] {
            worst = [few, many];
        }
    }
    for (place, company) in [small, large].into_iter().enumerate() {
        samples.add(Measure::Screen("worst", company.size), worst[place]);
        samples.add(Measure::ScreenCalls(company.size), most_calls[place] as f64);
        samples.add(Measure::DeskMemory, company.desk.peak_mebibytes());
    }
}
