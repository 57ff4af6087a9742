//! The services as their users see them, and the steps that many stories share.

use std::{
    ops::Deref,
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command},
    sync::OnceLock,
};

use chrono::{Days, Utc};
use jsonwebtoken::{EncodingKey, Header};
use serde_json::{Value, json};
use system_tests::{
    ASSET, Api, EMPLOYEE, INTEGRATION, Person, Programs, Replica, System, employee_of, listed, text,
};
pub use system_tests::{accepted, accepted_for, id};
use test_support::{PostgresWithClock, TestDatabase, wait_for, wait_until};

pub const SECRET: &str = "a secret of thirty-two bytes or more";

pub async fn system() -> System {
    System::new(Programs::Launcher(env!("CARGO_BIN_EXE_launcher").into())).await
}

pub async fn integrated_system() -> System {
    System::integrated(Programs::Launcher(env!("CARGO_BIN_EXE_launcher").into())).await
}

pub fn in_days(days: u64) -> String {
    (Utc::now().date_naive() + Days::new(days)).to_string()
}

pub fn days_ago(days: u64) -> String {
    (Utc::now().date_naive() - Days::new(days)).to_string()
}

/// A token that is good for an hour unless the claims say otherwise.
pub fn token(mut claims: Value) -> String {
    let fields = claims.as_object_mut().unwrap();
    fields.entry("sub").or_insert("someone".into());
    fields
        .entry("exp")
        .or_insert((Utc::now().timestamp() + 3600).into());
    jsonwebtoken::encode(
        &Header::default(),
        &claims,
        &EncodingKey::from_secret(SECRET.as_bytes()).unwrap(),
    )
    .unwrap()
}

pub fn bearing(api: &Api, token: &str) -> Api {
    api.with("authorization", &format!("Bearer {token}"))
}

/// A program from the Python environment that the tests keep in `.dev`.
pub fn python(program: &str) -> Command {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    static IS_MADE: OnceLock<bool> = OnceLock::new();
    let make = || {
        Command::new("bash")
            .args(["-ec", ". scripts/lib/test-tools.sh; need_python"])
            .current_dir(&root)
            .status()
    };
    assert!(
        IS_MADE.get_or_init(|| make().unwrap().success()),
        "cannot make the tests' Python environment"
    );
    let mut command = Command::new(root.join(".dev/python/bin").join(program));
    command.current_dir(root);
    command
}

/// A program that runs beside a test. It ends, with all that it started, when this is dropped.
pub struct Helper(Child);

impl Helper {
    pub fn start(command: &mut Command) -> Self {
        let child = command.process_group(0).spawn();
        Self(child.unwrap_or_else(|error| {
            panic!("{command:?}: {error}; scripts/test installs what the tests need")
        }))
    }

    pub fn signal(&self, name: &str) -> std::io::Result<std::process::ExitStatus> {
        Command::new("sh")
            .args(["-c", &format!("kill -s {name} -- -{}", self.0.id())])
            .status()
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        let _ = self.signal("KILL").and_then(|_| self.0.wait());
    }
}

pub struct Finished {
    pub code: i32,
    pub out: String,
    pub err: String,
}

/// Runs a program off the test's thread, which may have a proxy or a mock to serve.
pub async fn run(mut command: Command) -> Finished {
    let output = tokio::task::spawn_blocking(move || command.output())
        .await
        .unwrap()
        .unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Finished {
        code: output.status.code().unwrap(),
        out,
        err,
    }
}

pub async fn staffctl(system: &System, arguments: &[&str]) -> Finished {
    let mut command = system.command("staffctl");
    command.args(arguments).current_dir(system.folder.path());
    run(command).await
}

pub struct Company {
    pub hr: Replica,
    pub recruiter: Replica,
    pub it: Replica,
    pub others: Vec<Replica>,
    pub system: System,
    /// It comes last, so that it stops after its databases are dropped.
    postgres: Option<PostgresWithClock>,
}

impl Deref for Company {
    type Target = System;

    fn deref(&self) -> &System {
        &self.system
    }
}

impl Company {
    pub async fn open() -> Self {
        Self::on(system().await).await
    }

    pub async fn on(system: System) -> Self {
        let optional = system
            .services()
            .contains(&INTEGRATION)
            .then(|| system.spawn(INTEGRATION));
        let [hr, recruiter, it, others @ ..] = system.start_all().await;
        let mut others = Vec::from(others);
        if let Some(replica) = optional {
            others.push(replica.ready().await);
        }
        Self {
            hr,
            recruiter,
            it,
            others,
            system,
            postgres: None,
        }
    }

    /// With the integration service, which sends no webhook: a generated URL could lead anywhere.
    pub async fn whole() -> Self {
        let mut system = integrated_system().await;
        system.set("WEBHOOKS_ENABLED", "false");
        Self::on(system).await
    }

    /// On a PostgreSQL of its own, so that [`pass_days`](Self::pass_days) can move the clock.
    pub async fn with_clock() -> Self {
        Self::with_clock_and(&[]).await
    }

    pub async fn with_clock_and(settings: &[(&str, &str)]) -> Self {
        let postgres = PostgresWithClock::start();
        let mut system = system().await;
        // Moving the clock makes sent events old, and purging them would change the rows that a
        // test counts.
        system.set("OUTBOX_RETENTION", "0");
        for (name, value) in settings {
            system.set(name, value);
        }
        for database in &mut system.databases {
            *database = TestDatabase::create_on(&postgres.url, "").await;
        }
        Self {
            postgres: Some(postgres),
            ..Self::on(system).await
        }
    }

    /// Sets the clock so many days ahead of the real one, and waits for all that this sets off.
    pub async fn pass_days(&self, days_ahead: u64) {
        self.postgres
            .as_ref()
            .expect("a company with a clock")
            .set_days_ahead(days_ahead);
        for api in self.apis() {
            api.wait_for("/whoami", "/today", in_days(days_ahead)).await;
        }
        let due = "(SELECT FROM employees WHERE (status = 'Onboarding' AND start_date <= current_date)
                OR (status = 'Offboarding' AND last_day < current_date)
            UNION ALL SELECT FROM plans WHERE status = 'Planned' AND effective_on <= current_date) due";
        wait_for(0, async || self.databases[EMPLOYEE].count(due).await).await;
        self.settle().await;
    }

    pub fn integration(&self) -> &Replica {
        &self.others[INTEGRATION - ASSET - 1]
    }

    /// In the order of `SERVICES`.
    pub fn apis(&self) -> Vec<&Api> {
        [&self.hr, &self.recruiter, &self.it]
            .into_iter()
            .chain(&self.others)
            .map(Deref::deref)
            .collect()
    }

    /// An employee whom the asset service has heard of.
    pub async fn employee(&self) -> String {
        let employee = self.hr.create("employees", Person::body()).await;
        self.settle().await;
        employee
    }

    pub async fn asset(&self, category: &str) -> String {
        self.it
            .create(
                "assets",
                json!({"tag": Person::new_email(), "name": "Thing", "category": category}),
            )
            .await
    }

    pub async fn asset_held_by(&self, employee: &str, category: &str) -> String {
        let asset = self.asset(category).await;
        self.it
            .act_with(&asset, "assign", json!({"employeeId": id(employee)}))
            .await
            .ok();
        asset
    }

    /// Hires whoever has this address, and gives the employee that the application comes to name.
    pub async fn hire(&self, email: &str, body: Value) -> String {
        let application = accepted(&self.recruiter, email, "2020-01-06").await;
        self.recruiter
            .act_with(&application, "hire", body)
            .await
            .ok();
        let employee = employee_of(&self.recruiter, &application).await;
        self.settle().await;
        employee
    }

    /// An employee's requests, each as its category and status, sorted.
    pub async fn requests(&self, employee: &str) -> Vec<String> {
        let requests = self
            .it
            .items(&format!("/api/asset-requests?employeeId={}", id(employee)))
            .await;
        let mut requests: Vec<_> = requests
            .iter()
            .map(|request| {
                format!(
                    "{} {}",
                    text(&request["category"]),
                    text(&request["status"])
                )
            })
            .collect();
        requests.sort();
        requests
    }
}

/// The staged events that meet an SQL condition, oldest first.
pub async fn staged(system: &System, service: usize, condition: &str) -> Vec<Value> {
    system.databases[service]
        .column(&format!(
            "SELECT payload_json FROM outbox_messages WHERE {condition} ORDER BY sequence"
        ))
        .await
}

/// Waits until a service's queue is there, and gives its name. A replica is ready before it has
/// reached the broker.
pub async fn queue_of(system: &System, service: usize) -> String {
    let queue = format!("{}.events", listed(service).name);
    wait_until(
        "the queue",
        async || system.broker.depth(&queue).await,
        Option::is_some,
    )
    .await;
    queue
}

/// Puts events straight into a service's queue.
pub async fn deliver(system: &System, service: usize, events: impl IntoIterator<Item = Value>) {
    let queue = queue_of(system, service).await;
    system
        .broker
        .send(
            &queue,
            "event",
            events.into_iter().map(|event| event.to_string()),
        )
        .await;
}

/// The same event under a new id, as if the inbox had forgotten it.
pub fn forgotten(event: &Value) -> Value {
    let mut event = event.clone();
    event["eventId"] = json!(uuid::Uuid::now_v7());
    event
}

/// Waits until a background task is in this state, and gives it.
pub async fn task_in(api: &Api, name: &str, state: &str) -> Value {
    let look = async || {
        api.items("/diagnostics/tasks")
            .await
            .into_iter()
            .find(|task| task["name"] == name)
    };
    let is_so = |task: &Option<Value>| task.as_ref().is_some_and(|task| task["state"] == state);
    wait_until(&format!("the {name} task to be {state}"), look, is_so)
        .await
        .unwrap()
}

/// A CSV file of this many employees.
pub fn staff_file(rows: usize, title: &str) -> String {
    (0..rows).fold(
        "employeeNumber,firstName,jobTitle\n".to_owned(),
        |file, n| format!("{file}{n},Ada,{title}\n"),
    )
}
