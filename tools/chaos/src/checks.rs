//! Compares what clients were told with the databases, and with what the observer received.
//!
//! These checks run once the load has stopped and all is settled. They hold only while no database
//! has gone back in time; `rewinds` has the checks for that.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::Value;
use shared_kernel::Envelope;
use system_tests::{ASSET, EMPLOYEE, RECRUITMENT};
use uuid::Uuid;

use crate::{
    cluster::Cluster,
    findings::{Findings, repeats},
    load::{Clients, IMPORT_PREFIX, RequestRecord},
    observer::{self, Arrival, Observer},
};

#[derive(Deserialize)]
struct Staged {
    event: Envelope,
    processed_at: Option<DateTime<Utc>>,
    /// When it was last sent again to the observer.
    resent_at: Option<DateTime<Utc>>,
}

pub struct Evidence<'a> {
    cluster: &'a Cluster,
    observer: &'a Observer,
    requests: Vec<RequestRecord>,
    staged: HashMap<Uuid, Staged>,
    arrivals: Vec<Arrival>,
}

/// Whether two copies are of one event. An erasure may have come between them, and changes only the
/// data.
pub fn is_same_event(one: &Envelope, other: &Envelope) -> bool {
    let is_redacted = [one, other]
        .iter()
        .any(|event| event.data["erased"] == true);
    let mut one = one.clone();
    if is_redacted {
        one.data.clone_from(&other.data);
    }
    one == *other
}

/// An event that a consumer is owed.
pub struct Owed<'a> {
    pub event: &'a Envelope,
    /// False if it was sent again in a run in which the broker lost its data.
    pub must_be_in_order: bool,
}

impl<'a> Evidence<'a> {
    pub async fn gather(cluster: &'a Cluster, clients: &Clients, observer: &'a Observer) -> Self {
        let sql = format!(
            "SELECT jsonb_build_object(
                 'event', payload_json,
                 'processed_at', processed_on_utc,
                 'resent_at', delivery.sent_at_utc
             )
             FROM outbox_messages message
             LEFT JOIN outbox_deliveries delivery
                 ON delivery.event_id = message.event_id
                AND delivery.consumer = '{}'
                AND delivery.resends > 0",
            observer::NAME
        );
        let mut staged = HashMap::new();
        for db in &cluster.system.databases {
            for row in db.column::<Value>(&sql).await {
                let row: Staged = serde_json::from_value(row).expect("an outbox row");
                staged.insert(row.event.event_id, row);
            }
        }
        Self {
            cluster,
            observer,
            requests: clients.requests(),
            staged,
            arrivals: observer.arrivals(),
        }
    }

    pub fn events(&self) -> usize {
        self.staged.len()
    }

    /// Every event, by its id.
    pub async fn staged_for(&self, consumer: &str) -> HashMap<Uuid, Owed<'_>> {
        let mut resent = HashSet::<Uuid>::new();
        if !self.cluster.wipes.is_empty() {
            let sql = format!(
                "SELECT event_id
                 FROM outbox_deliveries
                 WHERE consumer = '{consumer}' AND resends > 0"
            );
            for service in self.cluster.system.services() {
                resent.extend(self.ids(service, &sql).await);
            }
        }

        let mut owed = HashMap::new();
        for (id, row) in &self.staged {
            owed.insert(
                *id,
                Owed {
                    event: &row.event,
                    must_be_in_order: !resent.contains(id),
                },
            );
        }
        owed
    }

    pub fn duplicates(&self) -> usize {
        self.arrivals.len() - self.first_arrivals().len()
    }

    fn first_arrivals(&self) -> Vec<&Arrival> {
        let mut seen_ids = HashSet::new();
        let mut first_arrivals = Vec::new();
        for arrival in &self.arrivals {
            if seen_ids.insert(arrival.event.event_id) {
                first_arrivals.push(arrival);
            }
        }
        first_arrivals
    }

    pub async fn violations(&self) -> Vec<String> {
        let mut findings = Findings::default();
        self.check_answers(&mut findings);
        self.check_arrivals(&mut findings);
        self.check_order(&mut findings);
        self.check_tables(&mut findings).await;
        self.check_inbox(&mut findings).await;
        self.check_joiners(&mut findings).await;
        self.check_leavers(&mut findings).await;
        findings.0
    }

    /// The types of the events that requests have raised, by the requests' correlation ids.
    fn raised_by_requests(&self) -> HashMap<&str, Vec<&str>> {
        let mut raised: HashMap<&str, Vec<&str>> = HashMap::new();
        for Staged { event, .. } in self.staged.values() {
            // Recruitment's scheduler reports how an erasure stands.
            let is_a_report = event.event_type == "ErasureReported"
                && event.user_id.as_deref() == Some("scheduler");
            if event.causation_id.is_none() && event.republished.is_none() && !is_a_report {
                let correlation_id = event.correlation_id.as_deref().unwrap_or_default();
                raised
                    .entry(correlation_id)
                    .or_default()
                    .push(&event.event_type);
            }
        }
        raised
    }

    fn check_answers(&self, findings: &mut Findings) {
        let raised = self.raised_by_requests();
        let mut without_event = Vec::new();
        let mut with_two_effects = Vec::new();
        let mut refused_with_event = Vec::new();
        let mut with_unexpected_status = Vec::new();

        for request in &self.requests {
            let events = raised
                .get(request.correlation_id.as_str())
                .map(Vec::as_slice)
                .unwrap_or_default();
            let own_events = events
                .iter()
                .filter(|name| **name == request.event_type)
                .count();

            if request.is_acknowledged() && own_events == 0 {
                without_event.push(request);
            }
            if request.is_acknowledged()
                && own_events > 1
                && (request.is_keyed || !request.was_retried)
            {
                with_two_effects.push(request);
            }
            if request.status >= 400 && !request.was_retried && !events.is_empty() {
                refused_with_event.push(request);
            }
            if request.status >= 400 && !matches!(request.status, 409 | 422) {
                with_unexpected_status.push(request);
            }
        }
        findings.none("answers: acknowledged with no event", without_event);
        findings.none("answers: one request with two effects", with_two_effects);
        findings.none("answers: refused, yet with an event", refused_with_event);
        findings.none("answers: an unexpected status", with_unexpected_status);

        let asked: HashSet<&str> = self
            .requests
            .iter()
            .map(|request| request.correlation_id.as_str())
            .collect();
        findings.none(
            "answers: an event that nobody asked for",
            raised.keys().filter(|flow| !asked.contains(*flow)),
        );
    }

    fn check_arrivals(&self, findings: &mut Findings) {
        let arrived: HashSet<Uuid> = self
            .arrivals
            .iter()
            .map(|arrival| arrival.event.event_id)
            .collect();
        findings.none(
            "delivery: never arrived",
            self.staged
                .keys()
                .filter(|event_id| !arrived.contains(event_id)),
        );
        let is_foreign = |event: &&Envelope| {
            self.staged
                .get(&event.event_id)
                .is_none_or(|row| !is_same_event(&row.event, event))
        };
        findings.none(
            "delivery: not as it was staged",
            self.arrivals
                .iter()
                .map(|arrival| &arrival.event)
                .filter(is_foreign),
        );
    }

    /// Leaves out what the broker had confirmed, and not yet delivered, when it lost its data.
    fn check_order(&self, findings: &mut Findings) {
        let mut versions = HashMap::new();
        let mut overtaken = Vec::new();
        let mut only_resent = Vec::new();
        for Arrival { event, at } in self.first_arrivals() {
            let Some(row) = self.staged.get(&event.event_id) else {
                continue;
            };
            let was_wiped = self
                .cluster
                .wipes
                .iter()
                .any(|wipe| row.processed_at < Some(wipe.end) && *at > wipe.start);
            if was_wiped {
                continue;
            }

            let previous_version = versions.insert(event.aggregate_id, event.aggregate_version);
            if previous_version > Some(event.aggregate_version) {
                overtaken.push(event.event_id);
            }
            if row.resent_at.is_some_and(|resent| resent < *at) {
                only_resent.push(event.event_id);
            }
        }
        findings.none("order: overtaken by a later version", overtaken);
        findings.none(
            "confirm: Processed, yet it came only by a resend",
            only_resent,
        );
    }

    async fn ids(&self, service: usize, sql: &str) -> Vec<Uuid> {
        self.cluster.system.databases[service].column(sql).await
    }

    async fn check_tables(&self, findings: &mut Findings) {
        let names: Vec<_> = contracts::catalog()
            .iter()
            .map(|event| event.name)
            .collect();
        let changes = format!(
            "SELECT aggregate_id, version, action
             FROM history
             WHERE action = ANY ('{{{}}}')",
            names.join(",")
        );
        let events = "
            SELECT aggregate_id, (payload_json ->> 'aggregateVersion')::bigint, event_type
            FROM outbox_messages";
        let changes_without_event =
            format!("SELECT aggregate_id FROM ({changes} EXCEPT ALL {events}) odd");
        let events_without_change =
            format!("SELECT aggregate_id FROM ({events} EXCEPT ALL {changes}) odd");
        let missing_receipts = r#"
            SELECT event_id
            FROM (
                SELECT event_id, unnest(consumers)
                FROM outbox_messages
                EXCEPT
                SELECT event_id, consumer COLLATE "default"
                FROM outbox_deliveries
                WHERE status = 'Handled'
            ) missing"#;

        let rules = [
            (
                "history: a change with no event",
                changes_without_event.as_str(),
            ),
            ("history: an event with no change", &events_without_change),
            (
                "fence: a result written outside a claim",
                "SELECT event_id FROM unfenced_writes",
            ),
            (
                "receipts: one is missing, and is not awaited",
                missing_receipts,
            ),
            (
                "effects: a disagreement stays open",
                "SELECT aggregate_id FROM outbox_disagreements WHERE is_unmended",
            ),
            ("rewinds: a false alarm", "SELECT id FROM outbox_rewinds"),
            (
                "effects: a dead letter",
                "SELECT event_id FROM inbox_messages WHERE status <> 'Handled'",
            ),
        ];
        for service in self.cluster.system.services() {
            for (what, sql) in rules {
                let cases = self.ids(service, sql).await;
                findings.none(
                    what,
                    cases
                        .iter()
                        .filter(|id| !self.cluster.discarded.contains(id)),
                );
            }
        }
    }

    async fn check_inbox(&self, findings: &mut Findings) {
        let effects: Vec<Uuid> = self
            .observer
            .db
            .column("SELECT event_id FROM effects")
            .await;
        findings.none("inbox: handled twice", repeats(&effects));

        let handled: HashSet<Uuid> = effects.into_iter().collect();
        findings.none(
            "inbox: never handled",
            self.staged
                .keys()
                .filter(|event_id| !handled.contains(event_id)),
        );
    }

    async fn check_joiners(&self, findings: &mut Findings) {
        let sql = "
            SELECT coalesce(employee_id, id)
            FROM applications
            WHERE status = 'Hired'
            ORDER BY 1";
        let linked = self.ids(RECRUITMENT, sql).await;
        let sql = "
            SELECT aggregate_id
            FROM outbox_messages
            WHERE event_type = 'EmployeeCreated' AND payload_json ->> 'causationId' IS NOT NULL
            ORDER BY 1";
        let made = self.ids(EMPLOYEE, sql).await;
        findings.report_if(
            linked != made,
            "effects: hires and their employees differ",
            (linked.len(), made.len()),
        );

        let mut kits: HashMap<Uuid, usize> = HashMap::new();
        for employee in self
            .ids(ASSET, "SELECT employee_id FROM asset_requests")
            .await
        {
            *kits.entry(employee).or_default() += 1;
        }
        let mut employments: HashMap<Uuid, usize> =
            made.iter().map(|employee| (*employee, 1)).collect();
        let sql = format!(
            "SELECT aggregate_id
             FROM history
             WHERE action = 'EmployeeRehired'
                OR (action = 'EmployeeCreated' AND starts_with(correlation_id, '{IMPORT_PREFIX}'))"
        );
        for employee in self.ids(EMPLOYEE, &sql).await {
            *employments.entry(employee).or_default() += 1;
        }
        let has_too_many =
            |(employee, count): &(&Uuid, &usize)| employments.get(employee) < Some(count);
        findings.none(
            "effects: more kits than employments",
            kits.iter().filter(has_too_many),
        );
        // A leaver's late news can rightly cost them the kit.
        let sql = "
            SELECT id
            FROM employees
            WHERE kit_due AND employment = 1 AND status <> 'Terminated'";
        let joiners = self.ids(EMPLOYEE, sql).await;
        findings.none(
            "effects: a joiner with no kit",
            joiners.iter().filter(|joiner| !kits.contains_key(joiner)),
        );
    }

    async fn check_leavers(&self, findings: &mut Findings) {
        let holders: HashSet<Uuid> = self
            .ids(
                ASSET,
                "SELECT holder_id FROM assets WHERE holder_id IS NOT NULL",
            )
            .await
            .into_iter()
            .collect();
        let cleared = self
            .ids(EMPLOYEE, "SELECT id FROM employees WHERE equipment_cleared")
            .await;
        findings.none(
            "effects: cleared with an asset",
            cleared.iter().filter(|leaver| holders.contains(leaver)),
        );
        let waiting = self
            .ids(
                EMPLOYEE,
                "SELECT id FROM employees WHERE status = 'Terminated' AND NOT equipment_cleared",
            )
            .await;
        findings.none(
            "effects: not cleared with no asset",
            waiting.iter().filter(|leaver| !holders.contains(leaver)),
        );
    }
}
