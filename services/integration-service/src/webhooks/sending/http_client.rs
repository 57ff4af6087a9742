//! One signed POST to an endpoint.
//!
//! A tenant reads the errors in the list of attempts. So they are in this service's own words, and
//! never repeat the URL, which may hold a token, or the body of the answer.

use std::{
    error::Error as StdError,
    time::{Duration, Instant},
};

use api_types::integration::Attempt;
use chrono::SubsecRound;
use reqwest::{Client, RequestBuilder, Response, StatusCode, header::CONTENT_TYPE, redirect};
use shared_kernel::clock;
use standardwebhooks::{HEADER_WEBHOOK_ID, HEADER_WEBHOOK_SIGNATURE, HEADER_WEBHOOK_TIMESTAMP};
use unit_of_work::Key;
use url::Url;
use uuid::Uuid;

use super::resolver::GuardedResolver;
use crate::webhooks::{
    model::Webhook,
    rules::{
        networks::{Networks, Scheme},
        retries::SendResult,
    },
};

/// Reading a short answer to its end keeps the connection for the next delivery. A longer or slower
/// one is dropped.
const MAX_DRAINED_BYTES: usize = 16 * 1024;
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// Below the five seconds after which many servers close an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

const MAX_CAUSE_CHARS: usize = 300;

pub struct ClientOptions {
    /// Those in which an endpoint may be private, or plain HTTP.
    pub networks: Networks,

    /// How long an endpoint has to answer.
    pub timeout: Duration,

    /// Whether this replica sends webhooks at all.
    pub is_enabled: bool,
}

/// It has a client for each scheme, since a resolver is told only the host's name.
pub struct HttpClient {
    pub options: ClientOptions,
    https: Client,
    http: Client,
}

/// An endpoint's URL and secrets, as they were when it was read.
pub struct Target {
    /// Or why nothing can be sent.
    url: Result<Url, &'static str>,
    signers: Vec<standardwebhooks::Webhook>,
}

pub struct Message {
    pub event_id: Uuid,
    pub event_type: String,
    pub body: String,
}

pub struct Sent {
    pub attempt: Attempt,
    pub result: SendResult,
}

/// How a request ended.
struct Ending {
    result: SendResult,
    status: Option<StatusCode>,
    error: Option<String>,
}

impl Ending {
    /// The request did not reach the endpoint, so any other would fail too.
    fn unreachable(error: String) -> Self {
        Self {
            result: SendResult::Unavailable(None),
            status: None,
            error: Some(error),
        }
    }

    /// The endpoint may have got the request, so this event may be the cause.
    fn unanswered(error: String) -> Self {
        Self {
            result: SendResult::Refused(Duration::ZERO),
            status: None,
            error: Some(error),
        }
    }

    async fn of_response(response: Response) -> Self {
        let status = response.status();
        let result = SendResult::of(status, response.headers(), clock::now().into());
        let _ = tokio::time::timeout(DRAIN_TIMEOUT, drain(response)).await;

        let error = if status.is_success() {
            None
        } else if status.is_redirection() {
            Some(format!("it answered {status}, and no redirect is followed"))
        } else {
            Some(format!("it answered {status}"))
        };
        Self {
            result,
            status: Some(status),
            error,
        }
    }
}

impl HttpClient {
    pub fn new(options: ClientOptions) -> reqwest::Result<Self> {
        Ok(Self {
            https: build_client(&options, Scheme::Https)?,
            http: build_client(&options, Scheme::Http)?,
            options,
        })
    }

    pub fn target(&self, webhook: &Webhook, key: &Key) -> Target {
        let signers: Vec<_> = webhook
            .signing_secrets(clock::now(), key)
            .iter()
            .filter_map(|secret| standardwebhooks::Webhook::new(secret).ok())
            .collect();

        // The URL is checked again: the settings may have changed since it was saved, and an
        // address in it never reaches the resolver.
        let url = match webhook.whole_url(key) {
            None => Err("its URL cannot be decrypted; set it again"),
            Some(_) if signers.is_empty() => Err("its secret cannot be decrypted; rotate it"),
            Some(url) => self.options.networks.check(&url),
        };
        Target { url, signers }
    }

    pub async fn post(&self, target: &Target, message: Message, timeout: Duration) -> Sent {
        let at_utc = clock::now().trunc_subsecs(3);
        let started = Instant::now();
        let response = match self.signed_request(target, message.event_id, message.body) {
            Ok(request) => send(request, timeout).await,
            Err(reason) => Err(Ending::unreachable(format!("nothing was sent: {reason}"))),
        };
        let duration_ms = i32::try_from(started.elapsed().as_millis()).unwrap_or(i32::MAX);

        let ending = match response {
            Ok(response) => Ending::of_response(response).await,
            Err(ending) => ending,
        };
        let outcome = match ending.error {
            None => "delivered",
            Some(_) => "failed",
        };
        metrics::counter!("webhook_attempts_total", "outcome" => outcome).increment(1);

        Sent {
            attempt: Attempt {
                at_utc,
                event_id: message.event_id,
                event_type: message.event_type,
                status_code: ending.status.map(|status| status.as_u16().into()),
                error: ending.error,
                duration_ms,
            },
            result: ending.result,
        }
    }

    fn signed_request(
        &self,
        target: &Target,
        event_id: Uuid,
        body: String,
    ) -> Result<RequestBuilder, String> {
        let url = target.url.clone()?;
        let id = event_id.to_string();

        // A receiver refuses a timestamp that is minutes off, so this is the database's time and
        // not the replica's own.
        let sent_at = clock::now().timestamp();
        let signatures: Vec<String> = target
            .signers
            .iter()
            .map(|signer| signer.sign(&id, sent_at, body.as_bytes()))
            .collect::<Result<_, _>>()
            .map_err(|error| error.to_string())?;

        let client = match Scheme::of(&url) {
            Scheme::Https => &self.https,
            Scheme::Http => &self.http,
        };
        Ok(client
            .post(url)
            .header(CONTENT_TYPE, "application/json")
            .header(HEADER_WEBHOOK_TIMESTAMP, sent_at)
            .header(HEADER_WEBHOOK_SIGNATURE, signatures.join(" "))
            .header(HEADER_WEBHOOK_ID, id)
            .body(body))
    }
}

fn build_client(options: &ClientOptions, scheme: Scheme) -> reqwest::Result<Client> {
    Client::builder()
        .dns_resolver(GuardedResolver::new(options.networks.clone(), scheme))
        // A proxy or a redirect would choose the address in the resolver's place.
        .no_proxy()
        .redirect(redirect::Policy::none())
        .pool_idle_timeout(IDLE_TIMEOUT)
        // This ends before the whole request does, so that a failure to connect is known as one.
        .connect_timeout(options.timeout * 9 / 10)
        .user_agent(concat!("StaffRelay/", env!("CARGO_PKG_VERSION")))
        .build()
}

async fn send(request: RequestBuilder, timeout: Duration) -> Result<Response, Ending> {
    match tokio::time::timeout(timeout, request.send()).await {
        Ok(Ok(response)) => Ok(response),
        Ok(Err(error)) if error.is_connect() => {
            let cause = if error.is_timeout() {
                "timed out".to_owned()
            } else {
                root_cause(error)
            };
            Err(Ending::unreachable(format!("cannot connect: {cause}")))
        }
        Ok(Err(error)) => {
            let cause = root_cause(error);
            Err(Ending::unanswered(format!("no whole answer came: {cause}")))
        }
        Err(_) => {
            let limit = humantime::format_duration(timeout);
            let error = format!("timed out: no answer came within {limit}");
            Err(Ending::unanswered(error))
        }
    }
}

/// The innermost error's text, made fit to be stored.
fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn StdError = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }

    cause
        .to_string()
        .chars()
        .filter(|character| !character.is_control())
        .take(MAX_CAUSE_CHARS)
        .collect()
}

async fn drain(mut response: Response) {
    let mut bytes_read = 0;
    while bytes_read <= MAX_DRAINED_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        bytes_read += chunk.len();
    }
}
