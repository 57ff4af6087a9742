//! Clients that hire, import, edit, plan, assign, terminate and erase, retry as real ones would,
//! and remember what they were told.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use chrono::Utc;
use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};
use shared_kernel::CancellationToken;
use system_tests::{ASSET, Api, EMPLOYEE, Person, RECRUITMENT, text};
use tokio::time::sleep;
use uuid::Uuid;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(4);
const THINK_TIME_MILLISECONDS: std::ops::Range<u64> = 40..160;
/// A client thinks at least this many times as long as its last answer took. Otherwise the load
/// takes all of a slow machine, and the time to catch up after a fault measures only that.
const THINK_TIME_FACTOR: u32 = 5;
const MAX_THINK_TIME: Duration = Duration::from_secs(1);
/// A client works on its newest few people, so that their events come close together.
const RECENT_PEOPLE: usize = 4;
const BETWEEN_IMPORTS_MILLISECONDS: std::ops::Range<u64> = 1000..4000;
/// The start of each import's correlation id.
pub const IMPORT_PREFIX: &str = "import-";

/// What the clients ask for.
#[derive(Clone, Copy)]
pub struct Load {
    pub clients: usize,
    /// The most starters in one file.
    pub import_rows: usize,
}

#[derive(Clone)]
pub struct Employee {
    pub id: String,
    pub email: String,
    /// Those that their client gave them.
    assets: Vec<String>,
}

/// A request, and its final answer.
#[derive(Clone, Debug)]
pub struct RequestRecord {
    pub correlation_id: String,
    /// What it raises if it succeeds.
    pub event_type: &'static str,
    pub status: u16,
    /// Whether an earlier try went unanswered, and so may yet have had its effect.
    pub was_retried: bool,
    /// Only a POST has an idempotency key.
    pub is_keyed: bool,
}

impl RequestRecord {
    /// Whether the service promised an event.
    pub fn is_acknowledged(&self) -> bool {
        self.status < 300 && !self.event_type.is_empty()
    }
}

/// What a client sends. A body that is a JSON string is sent as a CSV file.
struct Request<'a> {
    service: usize,
    method: Method,
    path: &'a str,
    body: Value,
    /// What it raises if it succeeds, or "" for nothing.
    event_type: &'static str,
}

impl<'a> Request<'a> {
    fn post(service: usize, path: &'a str, body: Value, event_type: &'static str) -> Self {
        Self {
            service,
            method: Method::POST,
            path,
            body,
            event_type,
        }
    }

    fn create_employee() -> Self {
        Self::post(
            EMPLOYEE,
            "/api/employees",
            Person::body(),
            "EmployeeCreated",
        )
    }
}

#[derive(Clone)]
pub struct Clients {
    apis: Vec<Api>,
    load: Load,
    requests: Arc<Mutex<Vec<RequestRecord>>>,
    erased: Arc<Mutex<Vec<Employee>>>,
}

impl Clients {
    pub fn new(apis: Vec<Api>, load: Load) -> Self {
        Self {
            apis,
            load,
            requests: Arc::default(),
            erased: Arc::default(),
        }
    }

    pub fn erased(&self) -> Vec<Employee> {
        self.erased
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    pub fn requests(&self) -> Vec<RequestRecord> {
        self.requests
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    pub async fn work(self, mut random: fastrand::Rng, stop: CancellationToken) {
        let client = |_| Client {
            clients: &self,
            random: random.fork(),
            people: Vec::new(),
            hires: Vec::new(),
            last_wait: Duration::ZERO,
        };
        let clients: Vec<_> = (0..self.load.clients).map(client).collect();
        tokio::join!(
            join_all(clients.into_iter().map(|client| client.work(&stop))),
            self.import(random, &stop)
        );
    }

    /// Files of starters, so that the relays and the handlers also work in large batches.
    async fn import(&self, mut random: fastrand::Rng, stop: &CancellationToken) {
        let mut pause = Duration::ZERO;
        while stop.run_until_cancelled(sleep(pause)).await.is_some() {
            let rows = random.usize(self.load.import_rows / 2..=self.load.import_rows);
            let rows = (0..rows).map(|_| format!("Ada,{},2099-01-05\n", Person::new_email()));
            let file = format!("First Name,Email,Hire Date\n{}", String::from_iter(rows));
            let request = Request::post(EMPLOYEE, "/api/employees/import", file.into(), "");
            let asked = Instant::now();
            self.send(format!("{IMPORT_PREFIX}{}", Uuid::now_v7()), request)
                .await;
            let thinking = (asked.elapsed() * THINK_TIME_FACTOR).min(REQUEST_TIMEOUT);
            pause = Duration::from_millis(random.u64(BETWEEN_IMPORTS_MILLISECONDS)).max(thinking);
        }
    }

    /// A trigger holds this request's transaction at its commit.
    pub async fn commit_late(&self) {
        self.send(
            format!("late-{}", Uuid::now_v7()),
            Request::create_employee(),
        )
        .await;
    }

    /// Gives the id of a new employee, whom no client works on.
    pub async fn create_employee(&self) -> Option<String> {
        let employee = self
            .send(Uuid::now_v7().to_string(), Request::create_employee())
            .await?;
        Some(text(&employee["id"]).to_owned())
    }

    pub async fn terminate(&self, id: &str) {
        let path = format!("/api/employees/{id}/terminate");
        let request = Request::post(EMPLOYEE, &path, json!({}), "EmployeeTerminated");
        self.send(Uuid::now_v7().to_string(), request).await;
    }

    /// Tries the service's replicas in turn until one answers, and gives the resource if that is a
    /// success.
    async fn send(&self, correlation_id: String, request: Request<'_>) -> Option<Value> {
        let mut replica = fastrand::usize(..2);
        let mut was_retried = false;
        let answer = loop {
            let builder = self.apis[request.service * 2 + replica]
                .request(request.method.clone(), request.path)
                .timeout(REQUEST_TIMEOUT)
                .header("x-correlation-id", &correlation_id)
                .header("idempotency-key", &correlation_id);
            let builder = match &request.body {
                Value::Null => builder,
                Value::String(file) => builder
                    .header("content-type", "text/csv")
                    .body(file.clone()),
                body => builder.json(body),
            };
            if let Ok(answer) = Api::try_send(builder).await
                && answer.status != 503
            {
                break answer;
            }

            replica = 1 - replica;
            was_retried = true;
            sleep(Duration::from_millis(100)).await;
        };

        let record = RequestRecord {
            correlation_id,
            event_type: request.event_type,
            status: answer.status,
            was_retried,
            is_keyed: request.method == Method::POST,
        };
        self.requests
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(record);
        (answer.status < 300).then_some(answer.body)
    }
}

/// A hire whose employee the client has yet to hear of.
struct PendingHire {
    application_id: String,
    email: String,
}

/// One user. Each step gives `None` as soon as one of its requests is refused.
struct Client<'a> {
    clients: &'a Clients,
    random: fastrand::Rng,
    people: Vec<Employee>,
    hires: Vec<PendingHire>,
    last_wait: Duration,
}

impl Client<'_> {
    async fn work(mut self, stop: &CancellationToken) {
        while !stop.is_cancelled() {
            let person = self
                .people
                .len()
                .checked_sub(1 + self.random.usize(..RECENT_PEOPLE));
            match (person, self.random.u8(..24)) {
                (None, _) | (_, 0) => self.create_employee().await,
                (_, 1) => self.hire().await,
                (_, 2..=3) => self.find_hired_employee().await,
                (Some(person), 4..=6) => self.assign(person).await,
                (Some(person), 7..=9) => self.return_asset(person).await,
                (Some(person), 10..=11) => {
                    self.act(person, "terminate", "EmployeeTerminated").await
                }
                (Some(person), 12) => self.act(person, "rehire", "EmployeeRehired").await,
                (Some(person), 20..=21) => self.plan(person).await,
                (Some(person), 22..=23) => self.erase(person).await,
                (Some(person), _) => self.edit(person).await,
            };
        }
    }

    /// Thinks for a while, and then sends the request.
    async fn call(&mut self, request: Request<'_>) -> Option<Value> {
        let think_time = Duration::from_millis(self.random.u64(THINK_TIME_MILLISECONDS));
        sleep((self.last_wait * THINK_TIME_FACTOR).clamp(think_time, MAX_THINK_TIME)).await;

        let asked = Instant::now();
        let resource = self.clients.send(Uuid::now_v7().to_string(), request).await;
        self.last_wait = asked.elapsed();
        resource
    }

    /// Gives the id of what it made or changed.
    async fn post(
        &mut self,
        service: usize,
        path: &str,
        body: Value,
        event: &'static str,
    ) -> Option<String> {
        let path = format!("/api/{path}");
        let resource = self
            .call(Request::post(service, &path, body, event))
            .await?;
        Some(text(&resource["id"]).to_owned())
    }

    async fn create_employee(&mut self) -> Option<()> {
        let body = Person::body();
        let email = text(&body["email"]).to_owned();
        let id = self
            .post(EMPLOYEE, "employees", body, "EmployeeCreated")
            .await?;
        self.people.push(Employee {
            id,
            email,
            assets: Vec::new(),
        });
        Some(())
    }

    async fn hire(&mut self) -> Option<()> {
        let opening = self
            .post(RECRUITMENT, "openings", json!({"title": "Engineer"}), "")
            .await?;
        self.post(
            RECRUITMENT,
            &format!("openings/{opening}/publish"),
            json!({}),
            "OpeningPublished",
        )
        .await?;
        let body = Person::body();
        let email = text(&body["email"]).to_owned();
        let candidate = self.post(RECRUITMENT, "candidates", body, "").await?;
        let pair = json!({"openingId": opening, "candidateId": candidate});
        let application = self
            .post(RECRUITMENT, "applications", pair, "ApplicationSubmitted")
            .await?;
        for (action, body, event) in [
            ("offer", json!({"startDate": "2020-01-06"}), "OfferExtended"),
            ("accept-offer", json!({}), "OfferAccepted"),
            ("hire", json!({}), "CandidateHired"),
        ] {
            self.post(
                RECRUITMENT,
                &format!("applications/{application}/{action}"),
                body,
                event,
            )
            .await?;
        }
        self.hires.push(PendingHire {
            application_id: application,
            email,
        });
        Some(())
    }

    async fn find_hired_employee(&mut self) -> Option<()> {
        let path = format!("/api/applications/{}", self.hires.first()?.application_id);
        let application = self
            .call(Request {
                service: RECRUITMENT,
                method: Method::GET,
                path: &path,
                body: Value::Null,
                event_type: "",
            })
            .await?;
        let id = application["employeeId"].as_str()?.to_owned();
        self.people.push(Employee {
            id,
            email: self.hires.remove(0).email,
            assets: Vec::new(),
        });
        Some(())
    }

    async fn assign(&mut self, person: usize) -> Option<()> {
        let laptop = json!({"tag": Uuid::now_v7(), "name": "ThinkPad", "category": "Laptop"});
        let asset = self.post(ASSET, "assets", laptop, "").await?;
        let holder = json!({"employeeId": self.people[person].id});
        self.post(
            ASSET,
            &format!("assets/{asset}/assign"),
            holder,
            "AssetAssigned",
        )
        .await?;
        self.people[person].assets.push(asset);
        Some(())
    }

    async fn return_asset(&mut self, person: usize) -> Option<()> {
        let asset = self.people[person].assets.pop()?;
        self.post(
            ASSET,
            &format!("assets/{asset}/return"),
            json!({}),
            "AssetReturned",
        )
        .await?;
        Some(())
    }

    async fn act(&mut self, person: usize, action: &str, event: &'static str) -> Option<()> {
        self.post(
            EMPLOYEE,
            &format!("employees/{}/{action}", self.people[person].id),
            json!({}),
            event,
        )
        .await?;
        Some(())
    }

    /// One for a day that has come is applied at once.
    async fn plan(&mut self, person: usize) -> Option<()> {
        let (day, event) = if self.random.bool() {
            (Utc::now().date_naive().to_string(), "EmployeeUpdated")
        } else {
            ("2099-01-05".into(), "")
        };
        let plan = json!({
            "action": "Update",
            "effectiveOn": day,
            "changes": {"department": Uuid::now_v7()},
        });
        self.post(
            EMPLOYEE,
            &format!("employees/{}/plans", self.people[person].id),
            plan,
            event,
        )
        .await?;
        Some(())
    }

    /// Only a leaver who is cleared can be erased, so most of these are refused.
    async fn erase(&mut self, person: usize) -> Option<()> {
        let path = format!("employees/{}/erase", self.people[person].id);
        self.post(
            EMPLOYEE,
            &path,
            json!({"reason": "They asked"}),
            "EmployeeErased",
        )
        .await?;
        self.clients
            .erased
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(self.people.remove(person));
        Some(())
    }

    async fn edit(&mut self, person: usize) -> Option<()> {
        let path = format!("/api/employees/{}", self.people[person].id);
        let title = json!({"jobTitle": Uuid::now_v7()});
        self.call(Request {
            service: EMPLOYEE,
            method: Method::PATCH,
            path: &path,
            body: title,
            event_type: "EmployeeUpdated",
        })
        .await?;
        Some(())
    }
}
