//! Compares what clients were told with the databases, and with what the witness received.

use std::{
    collections::{HashMap, HashSet},
    fmt::Debug,
};

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::Value;
use shared_kernel::Envelope;
use system_tests::{ASSET, EMPLOYEE, RECRUITMENT};
use uuid::Uuid;

use crate::{
    cluster::Cluster,
    load::{Clients, IMPORT, Told},
    witness::{self, Arrival, Witness},
};

#[derive(Deserialize)]
struct Staged {
    event: Envelope,
    processed_at: Option<DateTime<Utc>>,
    /// When it was last sent again to the witness.
    resent_at: Option<DateTime<Utc>>,
}

pub struct Evidence<'a> {
    cluster: &'a Cluster,
    witness: &'a Witness,
    told: Vec<Told>,
    staged: HashMap<Uuid, Staged>,
    arrivals: Vec<Arrival>,
}

/// Whether two copies are of one event. An erasure may have come between them, and changes only the
/// data.
pub fn are_alike(one: &Envelope, other: &Envelope) -> bool {
    let is_redacted = [one, other]
        .iter()
        .any(|event| event.data["erased"] == true);
    let mut one = one.clone();
    if is_redacted {
        one.data.clone_from(&other.data);
    }
    one == *other
}

/// The rules that were broken, each with its count and a first case.
#[derive(Default)]
pub struct Findings(pub Vec<String>);

impl Findings {
    pub fn none<T: Debug>(&mut self, what: &str, cases: impl IntoIterator<Item = T>) {
        let cases: Vec<T> = cases.into_iter().collect();
        self.0.extend(
            cases
                .first()
                .map(|first| format!("{what}: {} cases, such as {first:?}", cases.len())),
        );
    }
}

impl<'a> Evidence<'a> {
    pub async fn gather(cluster: &'a Cluster, clients: &Clients, witness: &'a Witness) -> Self {
        let sql = format!(
            "SELECT jsonb_build_object('event', payload_json, 'processed_at', processed_on_utc, 'resent_at', d.sent_at_utc)
            FROM outbox_messages m
            LEFT JOIN outbox_deliveries d ON d.event_id = m.event_id AND d.consumer = '{}' AND d.resends > 0",
            witness::NAME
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
            witness,
            told: clients.told(),
            staged,
            arrivals: witness.arrivals(),
        }
    }

    pub fn events(&self) -> usize {
        self.staged.len()
    }

    /// Each event, and whether it must come in order: not if it was sent again in a run in which
    /// the broker lost its data.
    pub async fn staged_for(&self, consumer: &str) -> HashMap<Uuid, (&Envelope, bool)> {
        let mut resent = HashSet::<Uuid>::new();
        for service in self
            .cluster
            .system
            .services()
            .into_iter()
            .filter(|_| !self.cluster.wipes.is_empty())
        {
            let sql = format!(
                "SELECT event_id FROM outbox_deliveries WHERE consumer = '{consumer}' AND resends > 0"
            );
            resent.extend(self.ids(service, &sql).await);
        }
        self.staged
            .iter()
            .map(|(id, row)| (*id, (&row.event, !resent.contains(id))))
            .collect()
    }

    pub fn duplicates(&self) -> usize {
        self.arrivals.len() - self.first_arrivals().count()
    }

    fn first_arrivals(&self) -> impl Iterator<Item = &Arrival> {
        let mut seen = HashSet::new();
        self.arrivals
            .iter()
            .filter(move |arrival| seen.insert(arrival.event.event_id))
    }

    pub async fn violations(&self) -> Vec<String> {
        let mut findings = Findings::default();
        self.check_answers(&mut findings);
        self.check_arrivals(&mut findings);
        self.check_order(&mut findings);
        self.check_tables(&mut findings).await;
        self.check_joiners(&mut findings).await;
        self.check_leavers(&mut findings).await;
        findings.0
    }

    fn check_answers(&self, findings: &mut Findings) {
        let mut raised: HashMap<&str, Vec<&str>> = HashMap::new();
        // Recruitment's scheduler reports how an erasure stands.
        let is_a_report = |event: &Envelope| {
            event.event_type == "ErasureReported" && event.user_id.as_deref() == Some("scheduler")
        };
        let is_asked_for = |event: &Envelope| {
            event.causation_id.is_none() && event.republished.is_none() && !is_a_report(event)
        };
        for Staged { event, .. } in self.staged.values().filter(|row| is_asked_for(&row.event)) {
            raised
                .entry(event.correlation_id.as_deref().unwrap_or_default())
                .or_default()
                .push(&event.event_type);
        }
        let all = |told: &Told| {
            raised
                .get(told.correlation_id.as_str())
                .map_or(&[][..], Vec::as_slice)
        };
        let own = |told: &Told| {
            all(told)
                .iter()
                .filter(|name| **name == told.event_type)
                .count()
        };
        let acknowledged = || {
            self.told
                .iter()
                .filter(|told| told.status < 300 && !told.event_type.is_empty())
        };
        findings.none(
            "answers: acknowledged with no event",
            acknowledged().filter(|told| own(told) == 0),
        );
        let is_repeated = |told: &&Told| own(told) > 1 && (told.is_keyed || !told.was_retried);
        findings.none(
            "answers: one request with two effects",
            acknowledged().filter(is_repeated),
        );
        let is_belied =
            |told: &&Told| told.status >= 400 && !told.was_retried && !all(told).is_empty();
        findings.none(
            "answers: refused, yet with an event",
            self.told.iter().filter(is_belied),
        );
        let is_unexpected = |told: &&Told| told.status >= 400 && !matches!(told.status, 409 | 422);
        findings.none(
            "answers: an unexpected status",
            self.told.iter().filter(is_unexpected),
        );
        let asked: HashSet<&str> = self
            .told
            .iter()
            .map(|told| told.correlation_id.as_str())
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
                .is_none_or(|row| !are_alike(&row.event, event))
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
            if self
                .cluster
                .wipes
                .iter()
                .any(|wipe| row.processed_at < Some(wipe.end) && *at > wipe.start)
            {
                continue;
            }
            if versions.insert(event.aggregate_id, event.aggregate_version)
                > Some(event.aggregate_version)
            {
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
            "SELECT aggregate_id, version, action FROM history WHERE action = ANY ('{{{}}}')",
            names.join(",")
        );
        let events = "SELECT aggregate_id, (payload_json ->> 'aggregateVersion')::bigint, event_type FROM outbox_messages";
        for service in self.cluster.system.services() {
            for (what, sql) in [
                (
                    "history: a change with no event",
                    format!("SELECT aggregate_id FROM ({changes} EXCEPT ALL {events}) odd"),
                ),
                (
                    "history: an event with no change",
                    format!("SELECT aggregate_id FROM ({events} EXCEPT ALL {changes}) odd"),
                ),
                ("fence: a result written outside a claim", "SELECT event_id FROM unfenced_writes".into()),
                (
                    "receipts: one is missing, and is not awaited",
                    "SELECT event_id FROM (SELECT event_id, unnest(consumers) FROM outbox_messages
                        EXCEPT SELECT event_id, consumer COLLATE \"default\" FROM outbox_deliveries WHERE status = 'Handled') missing"
                        .into(),
                ),
                ("effects: a disagreement stays open", "SELECT aggregate_id FROM outbox_disagreements WHERE is_unmended".into()),
                ("rewinds: a false alarm", "SELECT id FROM outbox_rewinds".into()),
                ("effects: a dead letter", "SELECT event_id FROM inbox_messages WHERE status <> 'Handled'".into()),
            ] {
                let cases = self.ids(service, &sql).await;
                findings.none(what, cases.iter().filter(|id| !self.cluster.discarded.contains(id)));
            }
        }
        let effects: Vec<Uuid> = self.witness.db.column("SELECT event_id FROM effects").await;
        let mut handled = HashSet::new();
        findings.none(
            "inbox: handled twice",
            effects
                .iter()
                .filter(|event_id| !handled.insert(**event_id)),
        );
        findings.none(
            "inbox: never handled",
            self.staged
                .keys()
                .filter(|event_id| !handled.contains(event_id)),
        );
    }

    async fn check_joiners(&self, findings: &mut Findings) {
        let sql =
            "SELECT coalesce(employee_id, id) FROM applications WHERE status = 'Hired' ORDER BY 1";
        let linked = self.ids(RECRUITMENT, sql).await;
        let sql = "SELECT aggregate_id FROM outbox_messages
            WHERE event_type = 'EmployeeCreated' AND payload_json ->> 'causationId' IS NOT NULL ORDER BY 1";
        let made = self.ids(EMPLOYEE, sql).await;
        findings.none(
            "effects: hires and their employees differ",
            (linked != made).then_some((linked.len(), made.len())),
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
            "SELECT aggregate_id FROM history
            WHERE action = 'EmployeeRehired' OR (action = 'EmployeeCreated' AND starts_with(correlation_id, '{IMPORT}'))"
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
        let sql =
            "SELECT id FROM employees WHERE kit_due AND employment = 1 AND status <> 'Terminated'";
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
