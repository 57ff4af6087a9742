//! A webhook endpoint on the loopback interface, which keeps what it is sent and answers as it is
//! told.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Instant,
};

use axum::{
    Router,
    body::Bytes,
    http::{HeaderMap, StatusCode, Uri},
    response::IntoResponse,
};
use serde_json::Value;
use tokio::{net::TcpListener, sync::watch, task::JoinHandle};

#[derive(Clone, Debug)]
pub enum Reply {
    Status(u16),
    WithHeader(u16, &'static str, String),
    /// Not until the rule is changed to give another reply.
    Hang,
}

#[derive(Clone, Debug)]
pub struct Received {
    pub at: Instant,
    /// The path and the query.
    pub target: String,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub event: Value,
    /// `None` while it hangs.
    pub status: Option<u16>,
}

impl Received {
    pub fn is_signed_with(&self, secret: &str) -> bool {
        standardwebhooks::Webhook::new(secret)
            .is_ok_and(|webhook| webhook.verify(&self.body, &self.headers).is_ok())
    }
}

type Rule = Arc<dyn Fn(&Value) -> Reply + Send + Sync>;
type Log = Arc<Mutex<Vec<Received>>>;

pub struct Receiver {
    pub url: String,
    pub port: u16,
    rule: watch::Sender<Rule>,
    log: Log,
    serving: JoinHandle<()>,
}

async fn receive(
    log: Log,
    mut rule: watch::Receiver<Rule>,
    target: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> axum::response::Response {
    let event: Value = serde_json::from_slice(&body).unwrap_or_default();
    let lock_log = || log.lock().unwrap_or_else(PoisonError::into_inner);
    let index = {
        let mut log = lock_log();
        log.push(Received {
            at: Instant::now(),
            target: target.to_string(),
            headers,
            body,
            event: event.clone(),
            status: None,
        });
        log.len() - 1
    };
    let (status, header) = loop {
        let reply = rule.borrow_and_update()(&event);
        match reply {
            Reply::Status(status) => break (status, None),
            Reply::WithHeader(status, name, value) => break (status, Some([(name, value)])),
            Reply::Hang if rule.changed().await.is_ok() => {}
            Reply::Hang => break (500, None),
        }
    };
    lock_log()[index].status = Some(status);

    // Some endpoints repeat the request in their answer.
    let status = StatusCode::from_u16(status).expect("a status");
    (status, header, event.to_string()).into_response()
}

impl Receiver {
    pub async fn start() -> Self {
        Self::on("127.0.0.1", 0).await
    }

    /// It answers 200 until it is told otherwise.
    pub async fn on(address: &str, port: u16) -> Self {
        let listener = TcpListener::bind((address, port)).await.expect("a port");
        let port = listener.local_addr().expect("an address").port();
        let log = Log::default();
        let (rule, rules) = watch::channel::<Rule>(Arc::new(|_| Reply::Status(200)));
        let shared = Arc::clone(&log);
        let router = Router::new().fallback(move |target, headers, body| {
            receive(Arc::clone(&shared), rules.clone(), target, headers, body)
        });
        let serving =
            tokio::spawn(async move { axum::serve(listener, router).await.expect("a server") });
        Self {
            url: format!("http://{address}:{port}/hook"),
            port,
            rule,
            log,
            serving,
        }
    }

    pub fn answer(&self, rule: impl Fn(&Value) -> Reply + Send + Sync + 'static) {
        self.rule.send_replace(Arc::new(rule));
    }

    /// Every request, in the order of arrival.
    pub fn received(&self) -> Vec<Received> {
        self.log
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    /// The events that it answered with a success, with any repeats.
    pub fn taken(&self) -> Vec<Value> {
        let log = self.log.lock().unwrap_or_else(PoisonError::into_inner);
        log.iter()
            .filter(|request| matches!(request.status, Some(200..300)))
            .map(|request| request.event.clone())
            .collect()
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.serving.abort();
    }
}
