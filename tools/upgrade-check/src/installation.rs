//! One replica of each service, restarted together, and what they have shown and answered so far.

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use system_tests::{Answer, Api, Programs, Replica, System, text};

use crate::metrics::Metrics;

pub const NO_MESSAGING: &[(&str, &str)] = &[
    ("OUTBOX_RELAY_ENABLED", "false"),
    ("CONSUMER_ENABLED", "false"),
    ("WEBHOOKS_ENABLED", "false"),
];

/// A request under an `Idempotency-Key`, and its first answer.
#[derive(Clone, Serialize, Deserialize)]
pub struct KeyedRequest {
    service: usize,
    tenant: u8,
    key: String,
    path: String,
    body: Value,
    answer: Value,
}

pub struct Installation {
    pub replicas: Vec<Replica>,
    pub system: System,
    pub metrics: Metrics,
    pub keyed: Vec<KeyedRequest>,
}

impl Installation {
    pub fn stopped(system: System) -> Self {
        Self {
            replicas: Vec::new(),
            system,
            metrics: Metrics::default(),
            keyed: Vec::new(),
        }
    }

    pub fn api(&self, service: usize, tenant: u8) -> Api {
        self.replicas[service].with("x-tenant-id", &tenant.to_string())
    }

    /// Clients of the employee, recruitment and asset services.
    pub fn apis(&self, tenant: u8) -> [Api; 3] {
        std::array::from_fn(|service| self.api(service, tenant))
    }

    pub async fn stop(&mut self, signal: &str) {
        self.note_metrics().await;
        join_all(self.replicas.iter_mut().map(|replica| replica.end(signal))).await;
        self.replicas.clear();
    }

    /// Starts the system's present programs, with these settings for this run alone.
    pub async fn restart(&mut self, settings: &[(&str, &str)]) {
        self.stop("TERM").await;
        let start = |service: usize| self.system.spawn_with(service, settings).ready();
        self.replicas = join_all(self.system.services().into_iter().map(start)).await;
    }

    pub async fn note_metrics(&mut self) {
        for replica in &self.replicas {
            self.metrics.note(text(&replica.get("/metrics").await.ok()));
        }
    }

    /// Posts a JSON body, or a text as a CSV file, under a new key.
    pub async fn post_once(
        &mut self,
        service: usize,
        tenant: u8,
        path: &str,
        body: Value,
    ) -> Value {
        let key = format!("key-{}", self.keyed.len());
        let mut keyed = KeyedRequest {
            service,
            tenant,
            key,
            path: path.to_owned(),
            body,
            answer: Value::Null,
        };
        let answer = self.post(&keyed).await;
        keyed.answer = comparable(&answer);
        self.keyed.push(keyed);
        answer.ok()
    }

    async fn post(&self, request: &KeyedRequest) -> Answer {
        let api = self
            .api(request.service, request.tenant)
            .with("idempotency-key", &request.key);
        match request.body.as_str() {
            Some(file) => api.upload(&request.path, file).await,
            None => api.post(&request.path, request.body.clone()).await,
        }
    }

    /// The keyed requests whose repeat does not get the first answer.
    pub async fn forgotten_answers(&self, requests: &[KeyedRequest]) -> Vec<String> {
        let mut forgotten = Vec::new();
        for keyed in requests {
            let again = self.post(keyed).await;
            if comparable(&again) != keyed.answer
                || !again.headers.contains_key("idempotent-replayed")
            {
                forgotten.push(format!(
                    "{} answered {}, and now {}",
                    keyed.path,
                    keyed.answer,
                    comparable(&again)
                ));
            }
        }
        forgotten
    }

    /// Runs a hire and a leaver through the services with that build's `staffctl`, and gives its
    /// complaint.
    pub async fn demo(&mut self, client: Programs) -> Option<String> {
        let services = std::mem::replace(&mut self.system.programs, client);
        let mut staffctl = self.system.command("staffctl");
        self.system.programs = services;
        let output =
            tokio::task::block_in_place(|| staffctl.arg("demo").output()).expect("staffctl");
        (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned())
    }
}

/// The parts of an answer that its repeat must have too.
fn comparable(answer: &Answer) -> Value {
    let header = |name: &str| {
        answer
            .headers
            .get(name)
            .and_then(|value| value.to_str().ok())
    };
    json!([
        answer.status,
        header("location"),
        header("etag"),
        answer.body
    ])
}
