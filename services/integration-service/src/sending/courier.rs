//! One signed POST. Its errors are in this service's own words, and never repeat the URL or the
//! answer.

use std::{
    error::Error as StdError,
    time::{Duration, Instant},
};

use chrono::SubsecRound;
use reqwest::{Client, RequestBuilder, Response, header::CONTENT_TYPE, redirect};
use shared_kernel::clock;
use standardwebhooks::{HEADER_WEBHOOK_ID, HEADER_WEBHOOK_SIGNATURE, HEADER_WEBHOOK_TIMESTAMP};
use tokio::time::timeout;
use unit_of_work::Key;
use url::Url;
use uuid::Uuid;

use super::{
    resolver::{Guarded, Lookups},
    verdict::Verdict,
};
use crate::{
    db::attempts::Attempt,
    domain::{Networks, Webhook},
};

/// Reading a short answer to its end keeps the connection for the next delivery. A longer one is
/// dropped.
const ANSWER_BYTES: usize = 16 * 1024;
const ANSWER_TIME: Duration = Duration::from_secs(1);
/// Below the five seconds after which many servers close an idle connection.
const IDLE_TIME: Duration = Duration::from_secs(4);

pub struct Courier {
    pub networks: Networks,
    pub timeout: Duration,
    pub is_enabled: bool,
    https: Client,
    http: Client,
}

/// An endpoint as it was when it was read.
pub struct Address {
    url: Result<Url, &'static str>,
    signers: Vec<standardwebhooks::Webhook>,
}

pub struct Letter {
    pub event_id: Uuid,
    pub event_type: String,
    pub body: String,
}

impl Courier {
    pub fn new(networks: Networks, timeout: Duration, is_enabled: bool) -> reqwest::Result<Self> {
        // A proxy or a redirect would choose the address in the guard's place.
        let client = |is_https: bool| {
            let resolver = Guarded {
                networks: networks.clone(),
                is_https,
                lookups: Lookups::default(),
            };
            let guarded = Client::builder().dns_resolver(resolver);
            let direct = guarded
                .no_proxy()
                .redirect(redirect::Policy::none())
                .pool_idle_timeout(IDLE_TIME);
            // It ends before the whole request does, so that a failure to connect is known as one.
            direct
                .connect_timeout(timeout * 9 / 10)
                .user_agent(concat!("StaffRelay/", env!("CARGO_PKG_VERSION")))
                .build()
        };
        Ok(Self {
            https: client(true)?,
            http: client(false)?,
            networks,
            timeout,
            is_enabled,
        })
    }

    /// The URL is checked again: the settings may have changed, and an address in it never reaches
    /// the resolver.
    pub fn address(&self, webhook: &Webhook, key: &Key) -> Address {
        let secrets = webhook.signing_secrets(clock::now(), key);
        let signers = Vec::from_iter(
            secrets
                .iter()
                .filter_map(|secret| standardwebhooks::Webhook::new(secret).ok()),
        );
        let url = match webhook.whole_url(key) {
            None => Err("its URL cannot be decrypted; set it again"),
            Some(_) if signers.is_empty() => Err("its secret cannot be decrypted; rotate it"),
            Some(url) => self.networks.check(&url),
        };
        Address { url, signers }
    }

    fn request(
        &self,
        address: &Address,
        event_id: Uuid,
        body: String,
    ) -> Result<RequestBuilder, String> {
        // A receiver refuses a timestamp that is minutes off, so a replica's own clock must not
        // give it.
        let url = address.url.clone()?;
        let id = event_id.to_string();
        let sent_at = clock::now().timestamp();
        let signatures: Result<Vec<_>, _> = address
            .signers
            .iter()
            .map(|signer| signer.sign(&id, sent_at, body.as_bytes()))
            .collect();
        let client = if url.scheme() == "https" {
            &self.https
        } else {
            &self.http
        };
        let request = client
            .post(url)
            .header(CONTENT_TYPE, "application/json")
            .header(HEADER_WEBHOOK_TIMESTAMP, sent_at);
        let signed = request.header(
            HEADER_WEBHOOK_SIGNATURE,
            signatures.map_err(|error| error.to_string())?.join(" "),
        );
        Ok(signed.header(HEADER_WEBHOOK_ID, id).body(body))
    }

    pub async fn post(
        &self,
        address: &Address,
        letter: Letter,
        patience: Duration,
    ) -> (Attempt, Verdict) {
        let Letter {
            event_id,
            event_type,
            body,
        } = letter;
        let at_utc = clock::now().trunc_subsecs(3);
        let started = Instant::now();
        let answered = match self.request(address, event_id, body) {
            Ok(request) => answer_to(request, patience).await,
            Err(reason) => Err((
                format!("nothing was sent: {reason}"),
                Verdict::Unavailable(None),
            )),
        };
        let duration_ms = i32::try_from(started.elapsed().as_millis()).unwrap_or(i32::MAX);
        let (status_code, error, verdict) = match answered {
            Ok(answer) => {
                let status = answer.status();
                let verdict = Verdict::of(answer.status(), answer.headers(), clock::now().into());
                let _ = timeout(ANSWER_TIME, drain(answer)).await;
                let remark = if status.is_redirection() {
                    ", and no redirect is followed"
                } else {
                    ""
                };
                (
                    Some(status.as_u16().into()),
                    (!status.is_success()).then(|| format!("it answered {status}{remark}")),
                    verdict,
                )
            }
            Err((error, verdict)) => (None, Some(error), verdict),
        };
        metrics::counter!("webhook_attempts_total", "outcome" => if error.is_none() { "delivered" } else { "failed" })
            .increment(1);
        (
            Attempt {
                number: 0,
                at_utc,
                event_id,
                event_type,
                status_code,
                error,
                duration_ms,
            },
            verdict,
        )
    }
}

async fn answer_to(
    request: RequestBuilder,
    patience: Duration,
) -> Result<Response, (String, Verdict)> {
    let refused = Verdict::Refused(Duration::ZERO);
    match timeout(patience, request.send()).await {
        Ok(Ok(answer)) => Ok(answer),
        Ok(Err(error)) if error.is_connect() => {
            let cause = if error.is_timeout() {
                "timed out".to_owned()
            } else {
                cause(error)
            };
            Err((
                format!("cannot connect: {cause}"),
                Verdict::Unavailable(None),
            ))
        }
        Ok(Err(error)) => Err((format!("no whole answer came: {}", cause(error)), refused)),
        Err(_) => Err((
            format!(
                "timed out: no answer came within {}",
                humantime::format_duration(patience)
            ),
            refused,
        )),
    }
}

fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn StdError), |error| (*error).source());
    chain
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
        .chars()
        .filter(|letter| !letter.is_control())
        .take(300)
        .collect()
}

async fn drain(mut answer: Response) {
    let mut read = 0;
    while read <= ANSWER_BYTES
        && let Ok(Some(chunk)) = answer.chunk().await
    {
        read += chunk.len();
    }
}
