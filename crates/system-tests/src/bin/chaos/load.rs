//! Clients that hire, edit, assign and terminate, retry as real ones would, and remember what they were told.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};
use shared_kernel::CancellationToken;
use staffrelay_system_tests::{ASSET, Api, EMPLOYEE, Person, RECRUITMENT, text};
use tokio::time::sleep;
use uuid::Uuid;

const CLIENTS: usize = 12;
const PATIENCE: Duration = Duration::from_secs(4);
const THINKING_MILLISECONDS: std::ops::Range<u64> = 40..160;
/// A client thinks at least this many times as long as its last answer took. Otherwise the load takes all of a slow
/// machine, and the time to catch up after a fault measures only that.
const THINKING_PER_WAIT: u32 = 5;
const LONGEST_THINKING: Duration = Duration::from_secs(1);
/// A client works on its newest few people, so that their events come close together.
const ATTENTION: usize = 4;

/// A request, and its final answer.
#[derive(Clone, Debug)]
pub struct Told {
    pub correlation_id: String,
    /// What it raises if it succeeds.
    pub event_type: &'static str,
    pub status: u16,
    /// Whether an earlier try went unanswered, and so may yet have had its effect.
    pub was_retried: bool,
    /// Only a POST has an idempotency key.
    pub is_keyed: bool,
}

#[derive(Clone)]
pub struct Clients {
    apis: Vec<Api>,
    told: Arc<Mutex<Vec<Told>>>,
}

impl Clients {
    pub fn new(apis: Vec<Api>) -> Self {
        Self { apis, told: Arc::default() }
    }

    pub fn told(&self) -> Vec<Told> {
        self.told.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub async fn work(self, mut random: fastrand::Rng, stop: CancellationToken) {
        let client = |_| Client {
            clients: &self,
            random: random.fork(),
            people: Vec::new(),
            hires: Vec::new(),
            last_wait: Duration::ZERO,
        };
        let clients: Vec<_> = (0..CLIENTS).map(client).collect();
        join_all(clients.into_iter().map(|client| client.work(&stop))).await;
    }

    pub async fn commit_late(&self) {
        let request = (Method::POST, "/api/employees", Person::body());
        self.send(format!("late-{}", Uuid::now_v7()), EMPLOYEE, request, "EmployeeCreated").await;
    }

    /// Tries the service's replicas in turn until one answers, and gives the resource if that is a success.
    async fn send(
        &self,
        correlation_id: String,
        service: usize,
        (method, path, body): (Method, &str, Value),
        event_type: &'static str,
    ) -> Option<Value> {
        let (mut replica, mut was_retried) = (fastrand::usize(..2), false);
        let answer = loop {
            let request = self.apis[service * 2 + replica].request(method.clone(), path).timeout(PATIENCE);
            let request =
                request.header("x-correlation-id", &correlation_id).header("idempotency-key", &correlation_id);
            match Api::try_send(if method == Method::GET { request } else { request.json(&body) }).await {
                Ok(answer) if answer.status != 503 => break answer,
                _ => (replica, was_retried) = (1 - replica, true),
            }
            sleep(Duration::from_millis(100)).await;
        };
        let told =
            Told { correlation_id, event_type, status: answer.status, was_retried, is_keyed: method == Method::POST };
        self.told.lock().unwrap_or_else(PoisonError::into_inner).push(told);
        (answer.status < 300).then_some(answer.body)
    }
}

struct Client<'a> {
    clients: &'a Clients,
    random: fastrand::Rng,
    /// Employees, each with the assets that this client gave them.
    people: Vec<(String, Vec<String>)>,
    /// Applications whose employee this client has yet to hear of.
    hires: Vec<String>,
    last_wait: Duration,
}

impl Client<'_> {
    async fn work(mut self, stop: &CancellationToken) {
        while !stop.is_cancelled() {
            let person = self.people.len().checked_sub(1 + self.random.usize(..ATTENTION));
            match (person, self.random.u8(..20)) {
                (None, _) | (_, 0) => self.enrol().await,
                (_, 1) => self.hire().await,
                (_, 2..=3) => self.meet_a_hire().await,
                (Some(person), 4..=6) => self.assign(person).await,
                (Some(person), 7..=9) => self.take_back(person).await,
                (Some(person), 10..=11) => self.act(person, "terminate", "EmployeeTerminated").await,
                (Some(person), 12) => self.act(person, "rehire", "EmployeeRehired").await,
                (Some(person), _) => self.edit(person).await,
            };
        }
    }

    async fn call(&mut self, service: usize, request: (Method, &str, Value), event: &'static str) -> Option<Value> {
        let thinking = Duration::from_millis(self.random.u64(THINKING_MILLISECONDS));
        sleep((self.last_wait * THINKING_PER_WAIT).clamp(thinking, LONGEST_THINKING)).await;
        let asked = Instant::now();
        let resource = self.clients.send(Uuid::now_v7().to_string(), service, request, event).await;
        self.last_wait = asked.elapsed();
        resource
    }

    /// Gives the id of what it made or changed.
    async fn post(&mut self, service: usize, path: &str, body: Value, event: &'static str) -> Option<String> {
        let resource = self.call(service, (Method::POST, &format!("/api/{path}"), body), event).await?;
        Some(text(&resource["id"]).to_owned())
    }

    async fn enrol(&mut self) -> Option<()> {
        let employee = self.post(EMPLOYEE, "employees", Person::body(), "EmployeeCreated").await?;
        self.people.push((employee, Vec::new()));
        Some(())
    }

    async fn hire(&mut self) -> Option<()> {
        let opening = self.post(RECRUITMENT, "openings", json!({"title": "Engineer"}), "").await?;
        self.post(RECRUITMENT, &format!("openings/{opening}/publish"), json!({}), "OpeningPublished").await?;
        let candidate = self.post(RECRUITMENT, "candidates", Person::body(), "").await?;
        let pair = json!({"openingId": opening, "candidateId": candidate});
        let application = self.post(RECRUITMENT, "applications", pair, "ApplicationSubmitted").await?;
        for (action, body, event) in [
            ("offer", json!({"startDate": "2020-01-06"}), "OfferExtended"),
            ("accept-offer", json!({}), "OfferAccepted"),
            ("hire", json!({}), "CandidateHired"),
        ] {
            self.post(RECRUITMENT, &format!("applications/{application}/{action}"), body, event).await?;
        }
        self.hires.push(application);
        Some(())
    }

    async fn meet_a_hire(&mut self) -> Option<()> {
        let path = format!("/api/applications/{}", self.hires.first()?);
        let application = self.call(RECRUITMENT, (Method::GET, &path, Value::Null), "").await?;
        self.people.push((application["employeeId"].as_str()?.to_owned(), Vec::new()));
        self.hires.remove(0);
        Some(())
    }

    async fn assign(&mut self, person: usize) -> Option<()> {
        let laptop = json!({"tag": Uuid::now_v7(), "name": "ThinkPad", "category": "Laptop"});
        let (asset, holder) =
            (self.post(ASSET, "assets", laptop, "").await?, json!({"employeeId": self.people[person].0}));
        self.post(ASSET, &format!("assets/{asset}/assign"), holder, "AssetAssigned").await?;
        self.people[person].1.push(asset);
        Some(())
    }

    async fn take_back(&mut self, person: usize) -> Option<()> {
        let asset = self.people[person].1.pop()?;
        self.post(ASSET, &format!("assets/{asset}/return"), json!({}), "AssetReturned").await.map(drop)
    }

    async fn act(&mut self, person: usize, action: &str, event: &'static str) -> Option<()> {
        self.post(EMPLOYEE, &format!("employees/{}/{action}", self.people[person].0), json!({}), event).await.map(drop)
    }

    async fn edit(&mut self, person: usize) -> Option<()> {
        let (path, title) = (format!("/api/employees/{}", self.people[person].0), json!({"jobTitle": Uuid::now_v7()}));
        self.call(EMPLOYEE, (Method::PATCH, &path, title), "EmployeeUpdated").await.map(drop)
    }
}
