//! The made-up company's records, and loading them through the API.

use std::time::Duration;

use api_types::{
    common::Empty,
    recruitment::{
        Application, Candidate, Hire, InterviewResult, Money, NewApplication, NewCandidate,
        NewOffer, NewOpening, Opening,
    },
    values::{Day, Name},
};
use axum::http::{Method, StatusCode, header};
use chrono::{NaiveDate, NaiveTime, TimeDelta};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::time::Instant;
use uuid::Uuid;

use crate::{
    api::{Api, ApiResult},
    context::RequestContext,
    error::PageError,
    permission::Permission,
};

// In both files, a cell `@-7` stands for the day a week ago.
const STAFF: &str = include_str!("staff.csv");

const INVENTORY: &str = include_str!("inventory.csv");

/// How long the asset service may take to hear of the people.
const HOLDERS_TIMEOUT: Duration = Duration::from_secs(20);

const RETRY_DELAY: Duration = Duration::from_millis(200);

struct SampleOpening {
    title: &'static str,
    department: &'static str,
    headcount: i32,
    interviewer: &'static str,
}

const OPENINGS: [SampleOpening; 3] = [
    SampleOpening {
        title: "Backend Engineer",
        department: "Engineering",
        headcount: 3,
        interviewer: "Priya Raman",
    },
    SampleOpening {
        title: "Account Executive",
        department: "Sales",
        headcount: 1,
        interviewer: "Tom Becker",
    },
    SampleOpening {
        title: "Product Designer",
        department: "Product",
        headcount: 1,
        interviewer: "Sofia Lindqvist",
    },
];

// Indexes into `OPENINGS`.
const ENGINEER: usize = 0;

const SALES: usize = 1;
const DESIGNER: usize = 2;

/// How far an application has come.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Progress {
    Applied,
    Screened,
    InterviewBooked,
    Offered,
    Accepted,
    Hired,
}

struct SampleCandidate {
    first_name: &'static str,
    last_name: &'static str,
    opening: usize,
    progress: Progress,
}

const fn candidate(
    first_name: &'static str,
    last_name: &'static str,
    opening: usize,
    progress: Progress,
) -> SampleCandidate {
    SampleCandidate {
        first_name,
        last_name,
        opening,
        progress,
    }
}

const CANDIDATES: [SampleCandidate; 11] = [
    candidate("Noor", "Haddad", ENGINEER, Progress::Hired),
    candidate("Felix", "Brandt", ENGINEER, Progress::Accepted),
    candidate("Yuki", "Mori", DESIGNER, Progress::Offered),
    candidate("Camila", "Rojas", SALES, Progress::InterviewBooked),
    candidate("Tunde", "Bakare", ENGINEER, Progress::InterviewBooked),
    candidate("Ingrid", "Solberg", DESIGNER, Progress::InterviewBooked),
    candidate("Pavel", "Novak", SALES, Progress::Screened),
    candidate("Leila", "Farouk", ENGINEER, Progress::Screened),
    candidate("Owen", "Price", ENGINEER, Progress::Applied),
    candidate("Sana", "Qureshi", DESIGNER, Progress::Applied),
    candidate("Mateo", "Silva", SALES, Progress::Applied),
];

impl SampleCandidate {
    /// What stands before the `@` of their email addresses.
    fn mailbox(&self) -> String {
        format!("{}.{}", self.first_name, self.last_name).to_lowercase()
    }
}

fn name(text: &str) -> Name {
    text.to_owned().into()
}

/// Replaces the cells that start with `@` by days.
fn with_dates(file: &str, today: NaiveDate) -> String {
    let resolve = |cell: &str| match cell.strip_prefix('@').and_then(|days| days.parse().ok()) {
        Some(days) => (today + TimeDelta::days(days)).to_string(),
        None => cell.to_owned(),
    };

    let mut resolved = String::new();
    for line in file.lines() {
        let cells: Vec<_> = line.split(',').map(resolve).collect();
        resolved += &cells.join(",");
        resolved.push('\n');
    }

    resolved
}

fn names_an_unknown_employee(error: &PageError) -> bool {
    let PageError::Refused(refusal) = error else {
        return false;
    };
    refusal
        .errors
        .iter()
        .any(|error| error.has_code("unknown_employee"))
}

/// The asset service refuses a holder until it has heard of them, so that refusal is retried.
async fn import(api: Api<'_>, collection: &str, file: String) -> ApiResult<()> {
    let deadline = Instant::now() + HOLDERS_TIMEOUT;
    loop {
        let request = api
            .request(Method::POST, &format!("{collection}/import"))?
            .header(header::CONTENT_TYPE, "text/csv")
            .body(file.clone());
        match api.read::<Value>(request).await {
            Ok(_) => return Ok(()),
            Err(error) if names_an_unknown_employee(&error) => {}
            Err(error) => return Err(error),
        }

        if Instant::now() > deadline {
            return Err(PageError::refusal(
                StatusCode::SERVICE_UNAVAILABLE,
                "the asset service has not heard of the people yet",
            ));
        }
        tokio::time::sleep(RETRY_DELAY).await;
    }
}

/// Makes the openings and the applications.
struct HiringLoader<'a> {
    api: Api<'a>,

    /// The start of each call's idempotency key.
    key: &'a str,

    today: NaiveDate,
}

impl HiringLoader<'_> {
    async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        key_suffix: &str,
        body: &impl Serialize,
    ) -> ApiResult<T> {
        let key = format!("{}-{key_suffix}", self.key);
        self.api.post(path, &key, body).await
    }

    async fn load(&self) -> ApiResult<()> {
        let mut opening_ids = Vec::new();
        for (index, opening) in OPENINGS.iter().enumerate() {
            opening_ids.push(self.publish(index, opening).await?);
        }

        for (index, candidate) in CANDIDATES.iter().enumerate() {
            let id = self
                .apply(candidate, opening_ids[candidate.opening])
                .await?;
            self.advance(id, candidate, index as i64).await?;
        }

        Ok(())
    }

    async fn publish(&self, index: usize, sample: &SampleOpening) -> ApiResult<Uuid> {
        let body = NewOpening {
            title: name(sample.title),
            department: Some(name(sample.department)),
            headcount: Some(sample.headcount),
        };

        let key_suffix = format!("opening-{index}");
        let Opening { id, .. } = self.post("openings", &key_suffix, &body).await?;

        let path = format!("openings/{id}/publish");
        self.post::<Value>(&path, &id.to_string(), &Empty {})
            .await?;
        Ok(id)
    }

    /// Returns the application's id.
    async fn apply(&self, sample: &SampleCandidate, opening_id: Uuid) -> ApiResult<Uuid> {
        let mailbox = sample.mailbox();
        let new_candidate = NewCandidate {
            first_name: name(sample.first_name),
            last_name: Some(name(sample.last_name)),
            email: format!("{mailbox}@example.org").into(),
            phone: None,
        };

        let candidate: Candidate = self.post("candidates", &mailbox, &new_candidate).await?;

        let body = NewApplication {
            opening_id,
            candidate_id: candidate.id,
        };
        let key_suffix = candidate.id.to_string();
        let application: Application = self.post("applications", &key_suffix, &body).await?;
        Ok(application.id)
    }

    async fn perform(
        &self,
        id: Uuid,
        action: &str,
        body: &impl Serialize,
    ) -> ApiResult<Application> {
        let path = format!("applications/{id}/{action}");
        self.post(&path, &format!("{id}-{action}"), body).await
    }

    /// Takes an application as far as it is to come. The candidate's `index` spreads the interviews
    /// and the starts over the calendar.
    async fn advance(&self, id: Uuid, sample: &SampleCandidate, index: i64) -> ApiResult<()> {
        if sample.progress >= Progress::Screened {
            self.perform(id, "screen", &Empty {}).await?;
        }

        if sample.progress >= Progress::InterviewBooked {
            self.interview(id, sample, index).await?;
        }

        if sample.progress >= Progress::Offered {
            let salary = Money {
                amount: "72000".into(),
                currency: "EUR".into(),
            };
            let offer = NewOffer {
                start_date: Day(self.today + TimeDelta::days(12 + 7 * index)),
                salary: Some(Some(salary)),
                expires_on: None,
            };
            self.perform(id, "offer", &offer).await?;
        }

        if sample.progress >= Progress::Accepted {
            self.perform(id, "accept-offer", &Empty {}).await?;
        }

        if sample.progress >= Progress::Hired {
            let hire = Hire {
                work_email: Some(format!("{}@example.com", sample.mailbox()).into()),
                employee_id: None,
                start_date: None,
                manager_id: None,
                new_employee: None,
                defer_move: None,
            };
            self.perform(id, "hire", &hire).await?;
        }

        Ok(())
    }

    /// Books an interview, and records its verdict if an offer follows.
    async fn interview(&self, id: Uuid, sample: &SampleCandidate, index: i64) -> ApiResult<()> {
        let day = self.today + TimeDelta::days(index - 2);
        let time = NaiveTime::MIN + TimeDelta::hours(7 + index);
        let booking = json!({
            "scheduledAt": day.and_time(time).and_utc(),
            "interviewer": OPENINGS[sample.opening].interviewer,
        });
        let application = self.perform(id, "interviews", &booking).await?;

        if sample.progress >= Progress::Offered
            && let Some(interview) = application.interviews.first()
        {
            let path = format!("applications/{id}/interviews/{}/complete", interview.id);
            let verdict = InterviewResult {
                recommendation: name("Hire"),
                notes: None,
            };
            self.post::<Value>(&path, &format!("{id}-held"), &verdict)
                .await?;
        }

        Ok(())
    }
}

/// A program may have written sample data too, so this looks for the first person of the made-up
/// company.
pub async fn are_loaded(sample: &RequestContext) -> ApiResult<bool> {
    let first_number = STAFF.lines().nth(1).and_then(|row| row.split(',').next());
    let query = json!({ "employeeNumber": first_number });
    let found = sample.employees().list::<Value>("employees", query).await?;
    Ok(!found.items.is_empty())
}

pub async fn load_people(sample: &RequestContext) -> ApiResult<()> {
    let staff = with_dates(STAFF, sample.today());
    import(sample.employees(), "employees", staff).await
}

/// Each part is loaded only if the user's roles allow it. Under the same `key`, nothing is made
/// twice.
pub async fn load_hiring_and_equipment(sample: &RequestContext, key: &str) -> ApiResult<()> {
    let today = sample.today();
    let loader = HiringLoader {
        api: sample.recruitment(),
        key,
        today,
    };

    let inventory = import(sample.assets(), "assets", with_dates(INVENTORY, today));

    let (hiring, equipment) = tokio::join!(
        sample.if_permitted(Permission::Recruit, loader.load()),
        sample.if_permitted(Permission::ChangeEquipment, inventory),
    );
    if let Some(Err(error)) = hiring {
        return Err(error);
    }

    equipment.unwrap_or(Ok(()))
}
