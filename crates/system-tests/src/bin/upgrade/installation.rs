//! One replica of each service, restarted together, and what they have shown and answered so far.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use serde_json::{Value, json};
use staffrelay_system_tests::{Answer, Api, Programs, Replica, System, text};

/// A request under an `Idempotency-Key`, and its first answer.
struct Keyed {
    api: Api,
    path: String,
    body: Value,
    answer: Value,
}

pub struct Installation {
    pub replicas: Vec<Replica>,
    pub system: System,
    /// Each series that a replica has had.
    pub metrics: BTreeSet<String>,
    /// Each metric that has been above zero.
    pub risen: BTreeSet<String>,
    keyed: Vec<Keyed>,
}

impl Installation {
    pub async fn start(programs: Programs) -> Self {
        let system = System::new(programs).await;
        let mut installation =
            Self { replicas: Vec::new(), system, metrics: BTreeSet::new(), risen: BTreeSet::new(), keyed: Vec::new() };
        installation.restart(&[]).await;
        installation
    }

    /// Clients of the employee, recruitment and asset services.
    pub fn apis(&self, tenant: u8) -> [Api; 3] {
        std::array::from_fn(|service| self.replicas[service].with("x-tenant-id", &tenant.to_string()))
    }

    pub async fn stop(&mut self, signal: &str) {
        join_all(self.replicas.iter_mut().map(|replica| replica.end(signal))).await;
        self.replicas.clear();
    }

    /// Starts the system's present programs, with these settings for this run alone.
    pub async fn restart(&mut self, settings: &[(&str, &str)]) {
        self.note_metrics().await;
        self.stop("TERM").await;
        let start = |service: usize| self.system.spawn_with(service, settings).ready();
        self.replicas = join_all(self.system.services().into_iter().map(start)).await;
    }

    pub async fn note_metrics(&mut self) {
        for replica in &self.replicas {
            let page = replica.get("/metrics").await.ok();
            self.metrics.extend(text(&page).lines().filter_map(series));
            let risen = text(&page).lines().filter(|line| !line.ends_with(" 0"));
            self.risen.extend(risen.filter_map(|line| Some(line.split_once('{')?.0.to_owned())));
        }
    }

    /// Posts a JSON body, or a text as a CSV file, under a new key.
    pub async fn post_once(&mut self, api: &Api, path: &str, body: Value) -> Value {
        let api = api.with("idempotency-key", &format!("key-{}", self.keyed.len()));
        let answer = post(&api, path, &body).await;
        self.keyed.push(Keyed { api, path: path.to_owned(), body, answer: whole(&answer) });
        answer.ok()
    }

    /// The keyed requests whose repeat does not get the first answer.
    pub async fn forgotten_answers(&self) -> Vec<String> {
        let mut forgotten = Vec::new();
        for Keyed { api, path, body, answer } in &self.keyed {
            let again = post(api, path, body).await;
            if whole(&again) != *answer || !again.headers.contains_key("idempotent-replayed") {
                forgotten.push(format!("{path} answered {answer}, and now {}", whole(&again)));
            }
        }
        forgotten
    }

    /// Runs a hire and a leaver through the services with that build's `staffctl`, and gives its complaint.
    pub async fn demo(&mut self, client: Programs) -> Option<String> {
        let services = std::mem::replace(&mut self.system.programs, client);
        let mut staffctl = self.system.command("staffctl");
        self.system.programs = services;
        let output = tokio::task::block_in_place(|| staffctl.arg("demo").output()).expect("staffctl");
        (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned())
    }
}

async fn post(api: &Api, path: &str, body: &Value) -> Answer {
    match body.as_str() {
        Some(file) => api.upload(path, file).await,
        None => api.post(path, body.clone()).await,
    }
}

fn whole(answer: &Answer) -> Value {
    let header = |name: &str| answer.headers.get(name).and_then(|value| value.to_str().ok());
    json!([answer.status, header("location"), header("etag"), answer.body])
}

/// A metric's type, or a series with its labels. Values that depend on timing are left out.
fn series(line: &str) -> Option<String> {
    let Some((name, labels)) = line.split_once('{').filter(|_| !line.starts_with('#')) else {
        return line.strip_prefix("# TYPE ").map(String::from);
    };
    let is_open = |label: &str| matches!(label, "service" | "consumer") || (name.starts_with("http_") && label != "le");
    let labels = labels.rsplit_once('}')?.0.split(',').filter_map(|pair| {
        let (label, _) = pair.split_once('=')?;
        Some(if is_open(label) { label } else { pair })
    });
    Some(format!("{name}{{{}}}", labels.collect::<Vec<_>>().join(",")))
}
