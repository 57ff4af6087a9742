//! A reader of the feed and a webhook endpoint, which must each end with every event.

use std::{
    collections::{HashMap, HashSet},
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, Instant},
};

use reqwest::Method;
use serde_json::{Value, json};
use shared_kernel::{CancellationToken, Envelope};
use system_tests::{Api, INTEGRATION, Receiver, Reply, text};
use tokio::{task::JoinHandle, time::sleep};
use uuid::Uuid;

use crate::{
    checks::{Owed, is_same_event},
    cluster::{Cluster, SETTLE_TIMEOUT, until},
    findings::{Findings, repeats},
};

const ONE_REFUSAL_IN: u64 = 50;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);

/// What the reader got since it last had to start again, and how often it had to.
#[derive(Default)]
struct Reading {
    events: Vec<Value>,
    restarts: usize,
}

/// What the two subscribers have at the end.
struct Delivered {
    feed: Vec<Envelope>,
    feed_restarts: usize,
    webhook: Vec<Envelope>,
}

pub struct Subscribers {
    replicas: Vec<Api>,
    receiver: Receiver,
    webhook: String,
    secret: String,
}

pub struct Reader {
    is_last_page: CancellationToken,
    reading: JoinHandle<Reading>,
}

async fn read(replicas: Vec<Api>, is_last_page: CancellationToken) -> Reading {
    let mut reading = Reading::default();
    let mut after = String::new();
    for api in replicas.iter().cycle() {
        let may_end = is_last_page.is_cancelled();
        let request = api.request(
            Method::GET,
            &format!("/api/events?after={after}&limit=200&wait=1"),
        );
        match Api::try_send(request.timeout(REQUEST_TIMEOUT)).await {
            Ok(answer) if answer.status == 410 => {
                reading.events.clear();
                reading.restarts += 1;
                after.clear();
            }
            Ok(answer) if answer.status == 200 => {
                let items = answer.body["items"].as_array().expect("items");
                if may_end && items.is_empty() {
                    break;
                }
                reading.events.extend(items.iter().cloned());
                text(&answer.body["nextCursor"]).clone_into(&mut after);
            }
            _ => sleep(Duration::from_millis(100)).await,
        }
    }
    reading
}

fn envelopes(events: Vec<Value>) -> Vec<Envelope> {
    events
        .into_iter()
        .map(|event| serde_json::from_value(event).expect("an envelope"))
        .collect()
}

/// Each aggregate's events in the order given, with a repeat of the last one left out.
fn by_aggregate(events: &[Envelope]) -> HashMap<Uuid, Vec<Uuid>> {
    let mut event_ids = HashMap::<_, Vec<_>>::new();
    for event in events {
        let ids = event_ids.entry(event.aggregate_id).or_default();
        if ids.last() != Some(&event.event_id) {
            ids.push(event.event_id);
        }
    }
    event_ids
}

/// The events that came after a later version of their aggregate, though they had to be in order.
fn overtaken<'a>(feed: &'a [Envelope], owed: &HashMap<Uuid, Owed>) -> Vec<&'a Envelope> {
    let mut versions = HashMap::new();
    let mut overtaken = Vec::new();
    for event in feed {
        if owed
            .get(&event.event_id)
            .is_some_and(|owed| owed.must_be_in_order)
        {
            let previous = versions.insert(event.aggregate_id, event.aggregate_version);
            if previous > Some(event.aggregate_version) {
                overtaken.push(event);
            }
        }
    }
    overtaken
}

impl Subscribers {
    pub async fn start(cluster: &Cluster) -> Self {
        let receiver = Receiver::start().await;
        let answers = AtomicU64::new(1);
        let is_refused = move || {
            answers
                .fetch_add(1, Ordering::Relaxed)
                .is_multiple_of(ONE_REFUSAL_IN)
        };
        receiver.answer(move |_| Reply::Status(if is_refused() { 500 } else { 204 }));
        let replicas = cluster.apis()[2 * INTEGRATION..].to_vec();
        let added = replicas[0]
            .post("/api/webhooks", json!({ "url": receiver.url }))
            .await
            .ok();
        let webhook = format!("/api/webhooks/{}", text(&added["id"]));
        let secret = text(&added["secret"]).to_owned();
        Self {
            replicas,
            receiver,
            webhook,
            secret,
        }
    }

    pub fn read(&self) -> Reader {
        let is_last_page = CancellationToken::new();
        Reader {
            reading: tokio::spawn(read(self.replicas.clone(), is_last_page.clone())),
            is_last_page,
        }
    }

    /// Waits until both subscribers have everything, and checks what holds even after a rewind.
    async fn finish(&self, reader: Reader, findings: &mut Findings) -> Delivered {
        let has_all = async || self.replicas[0].get(&self.webhook).await.body["backlog"] == 0;
        let is_drained = until(Instant::now() + SETTLE_TIMEOUT, has_all).await;
        findings.report_if(!is_drained, "webhooks: a backlog is left", ());

        reader.is_last_page.cancel();
        let reading = reader.reading.await.expect("no panic");
        let feed = envelopes(reading.events);
        let webhook = envelopes(self.receiver.taken());
        findings.none(
            "feed: read twice",
            repeats(feed.iter().map(|event| event.event_id)),
        );

        let read: HashSet<Uuid> = feed.iter().map(|event| event.event_id).collect();
        let posted: HashSet<Uuid> = webhook.iter().map(|event| event.event_id).collect();
        findings.none("webhooks: never delivered", read.difference(&posted));
        Delivered {
            feed,
            feed_restarts: reading.restarts,
            webhook,
        }
    }

    /// The checks for a run in which no database has gone back.
    pub async fn check(&self, reader: Reader, owed: &HashMap<Uuid, Owed<'_>>) -> Vec<String> {
        let mut findings = Findings::default();
        let Delivered {
            feed,
            feed_restarts,
            webhook,
        } = self.finish(reader, &mut findings).await;
        let read: HashMap<Uuid, &Envelope> =
            feed.iter().map(|event| (event.event_id, event)).collect();
        let is_not_in_feed = |event: &&Envelope| {
            read.get(&event.event_id)
                .is_none_or(|read| !is_same_event(read, event))
        };

        findings.report_if(
            feed_restarts > 0,
            "feed: a cursor was refused",
            feed_restarts,
        );
        let staged = owed.values().map(|owed| owed.event);
        findings.none(
            "feed: missed, or not as it was staged",
            staged.filter(is_not_in_feed),
        );
        findings.none(
            "feed: never staged",
            read.keys().filter(|id| !owed.contains_key(*id)),
        );
        findings.none("feed: overtaken by a later version", overtaken(&feed, owed));

        findings.none(
            "webhooks: not as in the feed",
            webhook.iter().filter(is_not_in_feed),
        );
        let posted = by_aggregate(&webhook);
        let out_of_order = by_aggregate(&feed)
            .into_iter()
            .filter(|(aggregate, events)| posted.get(aggregate) != Some(events));
        findings.none("webhooks: out of order", out_of_order);

        // The library refuses a signature after five minutes.
        let badly_signed = self
            .receiver
            .received()
            .into_iter()
            .filter(|request| request.at.elapsed() < Duration::from_secs(240))
            .filter(|request| !request.is_signed_with(&self.secret));
        findings.none("webhooks: a bad signature", badly_signed);
        findings.0
    }

    /// Once every database has gone back and is healed. It acknowledges this service's rewind, so
    /// that webhooks go on.
    pub async fn check_after_rewinds(&self, reader: Reader, cluster: &Cluster) -> Vec<String> {
        let mut findings = Findings::default();
        let api = &self.replicas[0];
        let reason = api.get(&self.webhook).await.body["pausedReason"].take();
        findings.report_if(
            reason != "Rewind",
            "webhooks: not paused by the rewind",
            reason,
        );
        for id in api.column("/diagnostics/rewinds", "id").await {
            api.act_with(
                &format!("/diagnostics/rewinds/{}", text(&id)),
                "acknowledge",
                json!({ "reason": "Chaos" }),
            )
            .await
            .ok();
        }
        let feed = self.finish(reader, &mut findings).await.feed;
        let read: HashSet<Uuid> = feed.iter().map(|event| event.event_id).collect();
        for db in &cluster.system.databases {
            let staged: Vec<Uuid> = db.column("SELECT event_id FROM outbox_messages").await;
            findings.none(
                "feed: missed after the rewinds",
                staged.iter().filter(|id| !read.contains(id)),
            );
        }
        findings.0
    }
}
