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
    checks::{Findings, are_alike},
    cluster::{Cluster, TIME_TO_SETTLE, until},
};

const ONE_REFUSAL_IN: u64 = 50;
const PATIENCE: Duration = Duration::from_secs(3);

/// What the reader got since it last had to start again, and how often it had to.
#[derive(Default)]
struct Reading {
    events: Vec<Value>,
    restarts: usize,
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
        match Api::try_send(request.timeout(PATIENCE)).await {
            Ok(answer) if answer.status == 410 => {
                (reading, after) = (
                    Reading {
                        events: Vec::new(),
                        restarts: reading.restarts + 1,
                    },
                    String::new(),
                );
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
    let mut lanes = HashMap::<_, Vec<_>>::new();
    events.iter().for_each(|event| {
        lanes
            .entry(event.aggregate_id)
            .or_default()
            .push(event.event_id)
    });
    lanes.values_mut().for_each(Vec::dedup);
    lanes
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

    /// Gives what the reader has, and what the endpoint took.
    async fn finish(
        &self,
        reader: Reader,
        findings: &mut Findings,
    ) -> (Vec<Envelope>, usize, Vec<Envelope>) {
        let has_all = async || self.replicas[0].get(&self.webhook).await.body["backlog"] == 0;
        let is_drained = until(Instant::now() + TIME_TO_SETTLE, has_all).await;
        findings.none("webhooks: a backlog is left", (!is_drained).then_some(()));
        reader.is_last_page.cancel();
        let Reading { events, restarts } = reader.reading.await.expect("no panic");
        let feed = envelopes(events);
        let taken = envelopes(self.receiver.taken());
        let mut seen = HashSet::new();
        findings.none(
            "feed: read twice",
            feed.iter().filter(|event| !seen.insert(event.event_id)),
        );
        let delivered: HashSet<Uuid> = taken.iter().map(|event| event.event_id).collect();
        findings.none("webhooks: never delivered", seen.difference(&delivered));
        (feed, restarts, taken)
    }

    /// Where no database has gone back. `is_in_order` is false for an event that a lost queue may
    /// have made late.
    pub async fn check(
        &self,
        reader: Reader,
        staged: &HashMap<Uuid, (&Envelope, bool)>,
    ) -> Vec<String> {
        let mut findings = Findings::default();
        let (feed, restarts, taken) = self.finish(reader, &mut findings).await;
        findings.none(
            "feed: a cursor was refused",
            (restarts > 0).then_some(restarts),
        );
        let read: HashMap<Uuid, &Envelope> =
            feed.iter().map(|event| (event.event_id, event)).collect();
        findings.none(
            "feed: missed, or not as it was staged",
            staged.iter().filter(|(id, (event, _))| {
                read.get(*id).is_none_or(|read| !are_alike(read, event))
            }),
        );
        findings.none(
            "feed: never staged",
            read.keys().filter(|id| !staged.contains_key(*id)),
        );
        let mut versions = HashMap::new();
        let in_order = feed.iter().filter(|event| {
            staged
                .get(&event.event_id)
                .is_some_and(|(_, is_in_order)| *is_in_order)
        });
        let is_overtaken = |event: &&Envelope| {
            versions.insert(event.aggregate_id, event.aggregate_version)
                > Some(event.aggregate_version)
        };
        findings.none(
            "feed: overtaken by a later version",
            in_order.filter(is_overtaken),
        );

        findings.none(
            "webhooks: not as in the feed",
            taken.iter().filter(|event| {
                read.get(&event.event_id)
                    .is_none_or(|read| !are_alike(read, event))
            }),
        );
        let delivered = by_aggregate(&taken);
        let lanes = by_aggregate(&feed).into_iter();
        findings.none(
            "webhooks: out of order",
            lanes.filter(|(aggregate, events)| delivered.get(aggregate) != Some(events)),
        );
        // The library refuses a signature after five minutes.
        let recent = self
            .receiver
            .received()
            .into_iter()
            .filter(|request| request.at.elapsed() < Duration::from_secs(240));
        findings.none(
            "webhooks: a bad signature",
            recent.filter(|request| !request.is_signed_with(&self.secret)),
        );
        findings.0
    }

    /// Once every database has gone back and is healed. It acknowledges this service's rewind, so
    /// that webhooks go on.
    pub async fn check_after_rewinds(&self, reader: Reader, cluster: &Cluster) -> Vec<String> {
        let mut findings = Findings::default();
        let api = &self.replicas[0];
        let reason = api.get(&self.webhook).await.body["pausedReason"].take();
        findings.none(
            "webhooks: not paused by the rewind",
            (reason != "Rewind").then_some(reason),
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
        let (feed, ..) = self.finish(reader, &mut findings).await;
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
