//! Webhooks against a bare client, the feed's intake, and a page as the feed grows.

use std::{
    future::pending,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::Result;
use axum::{Router, body::Bytes, http::StatusCode, routing::post};
use futures_util::future::try_join_all;
use serde_json::json;
use system_tests::{INTEGRATION, Programs, Replica, System, text};
use test_support::TestDatabase;
use tokio::{net::TcpListener, sync::Notify, task::JoinSet};

use crate::{
    fixture::{Fixture, rate, wait_for_none},
    samples::{Measure, Neighbour, Page, Samples, Size, percentile},
};

const DELIVERIES: usize = 100_000;
/// As many as the service opens to one endpoint.
const CONNECTIONS: usize = 16;
const PAGES: usize = 101;

/// Employees' events, two for each, and one of recruitment's in each hundred.
async fn fill(db: &TestDatabase, events: usize) {
    let sql = format!(
        r#"INSERT INTO feed_entries
           SELECT 1, n, n, now(), event, person, person, key, jsonb_build_object(
               'eventId', event,
               'eventType', split_part(key, '.', 2),
               'schemaVersion', 1,
               'occurredAtUtc', '2026-03-02T09:15:04.120Z',
               'sourceService', split_part(key, '.', 1) || '-service',
               'tenantId', 1,
               'aggregateId', person,
               'aggregateVersion', 1 + 2 * (n - 1) / {events},
               'correlationId', event,
               'causationId', NULL,
               'userId', 'hr-desk',
               'data', jsonb_build_object(
                   'employeeId', person,
                   'employeeNumber', n::text,
                   'email', 'person' || n || '@example.com'
               ) || '{{
                   "firstName": "Ada", "lastName": "Tanaka", "jobTitle": "Engineer",
                   "department": "Platform", "managerId": null, "status": "Active",
                   "startDate": "2026-03-02", "lastDay": null, "neverStarted": false,
                   "applicationId": null, "kitDue": false, "employment": 1, "onLeave": false,
                   "reinstatements": 0, "erased": false
               }}'
           )
           FROM generate_series(1, {events}) n,
           LATERAL (
               SELECT md5('event' || n)::uuid,
                      md5((n % ({events} / 2))::text)::uuid,
                      CASE n % 100
                          WHEN 0 THEN 'recruitment.OfferExtended'
                          ELSE 'employee.EmployeeUpdated'
                      END
           ) generated_values (event, person, key);

           INSERT INTO feed_heads
           VALUES (
               1, {events}, {events}, 0, 0, '{{employee.EmployeeUpdated,recruitment.OfferExtended}}'
           )"#
    );
    for sql in [&sql, "VACUUM ANALYZE feed_entries", "CHECKPOINT"] {
        db.execute(sql).await;
    }
}

async fn feed_of(events: usize) -> (Replica, System) {
    let mut system = System::integrated(Programs::Beside).await;
    let service = system.set("WEBHOOK_TIMEOUT", "2s").start(INTEGRATION).await;
    fill(&system.databases[INTEGRATION], events).await;
    (service, system)
}

/// Counts what is posted to `/`, and never answers at `/dead`.
#[derive(Default)]
struct Sink {
    count: AtomicUsize,
    first: Notify,
    last: Notify,
}

impl Sink {
    async fn serve(self: &Arc<Self>, tasks: &mut JoinSet<std::io::Result<()>>) -> Result<String> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let sink = Arc::clone(self);
        let url = format!("http://{}", listener.local_addr()?);
        let take = async move |_: Bytes| {
            match sink.count.fetch_add(1, Ordering::Relaxed) + 1 {
                1 => sink.first.notify_one(),
                DELIVERIES => sink.last.notify_one(),
                _ => {}
            }
            StatusCode::NO_CONTENT
        };
        let router = Router::new()
            .route("/", post(take))
            .route("/dead", post(|_: Bytes| pending::<()>()));
        tasks.spawn(axum::serve(listener, router).into_future());
        Ok(url)
    }

    /// From the first request to the last.
    async fn rate(&self) -> f64 {
        self.first.notified().await;
        let started = Instant::now();
        self.last.notified().await;
        self.count.store(0, Ordering::Relaxed);
        DELIVERIES as f64 / started.elapsed().as_secs_f64()
    }
}

async fn post_all(url: String, bodies: Vec<String>) -> Result<()> {
    let client = staffctl::http_client()?;
    let bodies = Vec::from_iter(bodies.into_iter().map(Bytes::from));
    let post = |share: &[Bytes]| {
        let client = client.clone();
        let url = url.clone();
        let share = share.to_vec();
        tokio::spawn(async move {
            for body in share {
                client
                    .post(&url)
                    .header("content-type", "application/json")
                    .body(body)
                    .send()
                    .await?
                    .error_for_status()?;
            }
            reqwest::Result::Ok(())
        })
    };
    let posted = try_join_all(bodies.chunks(bodies.len().div_ceil(CONNECTIONS)).map(post)).await?;
    Ok(posted.into_iter().collect::<reqwest::Result<()>>()?)
}

pub async fn webhooks(samples: &mut Samples) -> Result<()> {
    let (service, system) = feed_of(DELIVERIES).await;
    let sink = Arc::new(Sink::default());
    let mut tasks = JoinSet::new();
    let url = sink.serve(&mut tasks).await?;
    let db = &system.databases[INTEGRATION];
    let bodies = db
        .column("SELECT envelope::text FROM feed_entries ORDER BY number")
        .await;
    let (rate, posted) = tokio::join!(sink.rate(), post_all(url.clone(), bodies));
    posted?;
    samples.add(Measure::BareClient, rate);

    for (neighbour, paths) in [
        (Neighbour::Quiet, &["/"][..]),
        (Neighbour::Disruptive, &["/dead", "/"]),
    ] {
        let mut webhooks = Vec::new();
        for path in paths {
            webhooks.push(
                service
                    .create("webhooks", json!({ "url": format!("{url}{path}") }))
                    .await,
            );
        }
        let replay = async {
            for webhook in &webhooks {
                service.act(webhook, "replay").await.ok();
            }
        };
        let (rate, ()) = tokio::join!(sink.rate(), replay);
        samples.add(Measure::Webhooks(neighbour), rate);
        service
            .wait_for(&webhooks[paths.len() - 1], "/backlog", 0)
            .await;
        for webhook in &webhooks {
            service.delete(webhook).await.ok();
        }
        db.execute("VACUUM webhook_deliveries, webhook_attempts")
            .await;
        db.execute("CHECKPOINT").await;
    }
    samples.add(Measure::IntegrationMemory, service.peak_mebibytes());

    let before = service.cpu_seconds();
    let idle = Duration::from_secs(20);
    tokio::time::sleep(idle).await;
    samples.add(
        Measure::IntegrationIdleCpu,
        (service.cpu_seconds() - before) / idle.as_secs_f64() * 100.0,
    );
    Ok(())
}

pub async fn intake(events: u32, samples: &mut Samples) {
    let fixture = Fixture::on(System::integrated(Programs::Beside).await).await;
    let _producer = fixture.queue(events).await;
    let service = fixture.system.start(INTEGRATION).await;
    let db = &fixture.system.databases[INTEGRATION];
    wait_for_none(
        db,
        &format!(
            "(SELECT max(last_number) FROM feed_heads) head WHERE coalesce(max, 0) < {events}"
        ),
    )
    .await;
    samples.add(
        Measure::FeedIntake,
        rate(db, "added_at_utc", "feed_entries").await,
    );
    samples.add(Measure::IntegrationMemory, service.peak_mebibytes());
}

/// Pages of 50 from all over each feed, taken in turn.
pub async fn pages(samples: &mut Samples) {
    let mut feeds = [
        SizedFeed::fill(Size::Small, 10_000).await,
        SizedFeed::fill(Size::Large, 1_000_000).await,
    ];

    for (page, filter) in [(Page::Feed, ""), (Page::FilteredFeed, "recruitment.*")] {
        for step in 0..PAGES {
            for feed in &mut feeds {
                feed.time_page(filter, step).await;
            }
        }
        for feed in &mut feeds {
            samples.add(Measure::Page(page, feed.size), percentile(&feed.times, 50));
            feed.times.clear();
        }
    }
    for feed in &feeds {
        samples.add(Measure::IntegrationMemory, feed.service.peak_mebibytes());
    }
}

struct SizedFeed {
    size: Size,
    events: usize,
    /// Each page's milliseconds.
    times: Vec<f64>,
    service: Replica,
    _system: System,
}

impl SizedFeed {
    async fn fill(size: Size, events: usize) -> Self {
        let (service, system) = feed_of(events).await;
        Self {
            size,
            events,
            times: Vec::new(),
            service,
            _system: system,
        }
    }

    async fn time_page(&mut self, filter: &str, step: usize) {
        let number = (self.events - 5000) * step / PAGES;
        let path = format!("/api/events?type={filter}&after={number}-{number:016x}");

        let started = Instant::now();
        let answer = self.service.get(&path).await.ok();
        self.times.push(started.elapsed().as_secs_f64() * 1000.0);
        assert_eq!(
            text(&answer["items"][49]["eventId"]).len(),
            36,
            "the page is not full"
        );
    }
}
