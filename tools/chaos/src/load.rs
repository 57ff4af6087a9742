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

const PATIENCE: Duration = Duration::from_secs(4);
const THINKING_MILLISECONDS: std::ops::Range<u64> = 40..160;
/// A client thinks at least this many times as long as its last answer took. Otherwise the load
/// takes all of a slow machine, and the time to catch up after a fault measures only that.
const THINKING_PER_WAIT: u32 = 5;
const LONGEST_THINKING: Duration = Duration::from_secs(1);
/// A client works on its newest few people, so that their events come close together.
const ATTENTION: usize = 4;
const BETWEEN_IMPORTS_MILLISECONDS: std::ops::Range<u64> = 1000..4000;
/// The start of each import's correlation id.
pub const IMPORT: &str = "import-";

/// What the clients ask for.
#[derive(Clone, Copy)]
pub struct Load {
    pub clients: usize,
    /// The most starters in one file.
    pub import_rows: usize,
}

#[derive(Clone)]
pub struct Someone {
    pub id: String,
    pub email: String,
    /// Those that their client gave them.
    assets: Vec<String>,
}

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
    load: Load,
    told: Arc<Mutex<Vec<Told>>>,
    erased: Arc<Mutex<Vec<Someone>>>,
}

impl Clients {
    pub fn new(apis: Vec<Api>, load: Load) -> Self {
        Self {
            apis,
            load,
            told: Arc::default(),
            erased: Arc::default(),
        }
    }

    pub fn erased(&self) -> Vec<Someone> {
        self.erased
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    pub fn told(&self) -> Vec<Told> {
        self.told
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
            let request = (Method::POST, "/api/employees/import", file.into());
            let asked = Instant::now();
            self.send(format!("{IMPORT}{}", Uuid::now_v7()), EMPLOYEE, request, "")
                .await;
            let thinking = (asked.elapsed() * THINKING_PER_WAIT).min(PATIENCE);
            pause = Duration::from_millis(random.u64(BETWEEN_IMPORTS_MILLISECONDS)).max(thinking);
        }
    }

    pub async fn commit_late(&self) {
        let request = (Method::POST, "/api/employees", Person::body());
        self.send(
            format!("late-{}", Uuid::now_v7()),
            EMPLOYEE,
            request,
            "EmployeeCreated",
        )
        .await;
    }

    /// Gives the id of a new employee, whom no client works on.
    pub async fn enrol(&self) -> Option<String> {
        let request = (Method::POST, "/api/employees", Person::body());
        let employee = self
            .send(
                Uuid::now_v7().to_string(),
                EMPLOYEE,
                request,
                "EmployeeCreated",
            )
            .await?;
        Some(text(&employee["id"]).to_owned())
    }

    pub async fn terminate(&self, id: &str) {
        let path = format!("/api/employees/{id}/terminate");
        self.send(
            Uuid::now_v7().to_string(),
            EMPLOYEE,
            (Method::POST, &path, json!({})),
            "EmployeeTerminated",
        )
        .await;
    }

    /// Tries the service's replicas in turn until one answers, and gives the resource if that is a
    /// success.
    async fn send(
        &self,
        correlation_id: String,
        service: usize,
        (method, path, body): (Method, &str, Value),
        event_type: &'static str,
    ) -> Option<Value> {
        let mut replica = fastrand::usize(..2);
        let mut was_retried = false;
        let answer = loop {
            let request = self.apis[service * 2 + replica]
                .request(method.clone(), path)
                .timeout(PATIENCE);
            let request = request
                .header("x-correlation-id", &correlation_id)
                .header("idempotency-key", &correlation_id);
            let request = match &body {
                Value::Null => request,
                Value::String(file) => request
                    .header("content-type", "text/csv")
                    .body(file.clone()),
                _ => request.json(&body),
            };
            match Api::try_send(request).await {
                Ok(answer) if answer.status != 503 => break answer,
                _ => (replica, was_retried) = (1 - replica, true),
            }
            sleep(Duration::from_millis(100)).await;
        };
        let told = Told {
            correlation_id,
            event_type,
            status: answer.status,
            was_retried,
            is_keyed: method == Method::POST,
        };
        self.told
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(told);
        (answer.status < 300).then_some(answer.body)
    }
}

struct Client<'a> {
    clients: &'a Clients,
    random: fastrand::Rng,
    people: Vec<Someone>,
    /// Applications whose employee this client has yet to hear of, each with its candidate's email.
    hires: Vec<(String, String)>,
    last_wait: Duration,
}

impl Client<'_> {
    async fn work(mut self, stop: &CancellationToken) {
        while !stop.is_cancelled() {
            let person = self
                .people
                .len()
                .checked_sub(1 + self.random.usize(..ATTENTION));
            match (person, self.random.u8(..24)) {
                (None, _) | (_, 0) => self.enrol().await,
                (_, 1) => self.hire().await,
                (_, 2..=3) => self.meet_a_hire().await,
                (Some(person), 4..=6) => self.assign(person).await,
                (Some(person), 7..=9) => self.take_back(person).await,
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

    async fn call(
        &mut self,
        service: usize,
        request: (Method, &str, Value),
        event: &'static str,
    ) -> Option<Value> {
        let thinking = Duration::from_millis(self.random.u64(THINKING_MILLISECONDS));
        sleep((self.last_wait * THINKING_PER_WAIT).clamp(thinking, LONGEST_THINKING)).await;
        let asked = Instant::now();
        let resource = self
            .clients
            .send(Uuid::now_v7().to_string(), service, request, event)
            .await;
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
        let resource = self
            .call(
                service,
                (Method::POST, &format!("/api/{path}"), body),
                event,
            )
            .await?;
        Some(text(&resource["id"]).to_owned())
    }

    async fn enrol(&mut self) -> Option<()> {
        let body = Person::body();
        let email = text(&body["email"]).to_owned();
        let id = self
            .post(EMPLOYEE, "employees", body, "EmployeeCreated")
            .await?;
        self.people.push(Someone {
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
        self.hires.push((application, email));
        Some(())
    }

    async fn meet_a_hire(&mut self) -> Option<()> {
        let path = format!("/api/applications/{}", self.hires.first()?.0);
        let application = self
            .call(RECRUITMENT, (Method::GET, &path, Value::Null), "")
            .await?;
        let id = application["employeeId"].as_str()?.to_owned();
        self.people.push(Someone {
            id,
            email: self.hires.remove(0).1,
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

    async fn take_back(&mut self, person: usize) -> Option<()> {
        let asset = self.people[person].assets.pop()?;
        self.post(
            ASSET,
            &format!("assets/{asset}/return"),
            json!({}),
            "AssetReturned",
        )
        .await
        .map(drop)
    }

    async fn act(&mut self, person: usize, action: &str, event: &'static str) -> Option<()> {
        self.post(
            EMPLOYEE,
            &format!("employees/{}/{action}", self.people[person].id),
            json!({}),
            event,
        )
        .await
        .map(drop)
    }

    /// One for a day that has come is applied at once.
    async fn plan(&mut self, person: usize) -> Option<()> {
        let (day, event) = if self.random.bool() {
            (Utc::now().date_naive().to_string(), "EmployeeUpdated")
        } else {
            ("2099-01-05".into(), "")
        };
        let plan = json!({"action": "Update", "effectiveOn": day, "changes": {"department": Uuid::now_v7()}});
        self.post(
            EMPLOYEE,
            &format!("employees/{}/plans", self.people[person].id),
            plan,
            event,
        )
        .await
        .map(drop)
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
        self.call(EMPLOYEE, (Method::PATCH, &path, title), "EmployeeUpdated")
            .await
            .map(drop)
    }
}
