//! Decides which of the received messages run next, and which of them share a transaction.
//!
//! The scheduler does no I/O. Its caller adds messages, takes [groups](Group) for as long as there
//! are any, and hands each group back when its attempt has ended. A running group has one of
//! `concurrency` *slots*. A message that waits has none. The rules are:
//!
//! - **Order.** An aggregate's messages run in the order of arrival. One that waits or runs holds
//!   up the later ones of its aggregate, and nothing else.
//! - **Fairness.** The tenant with the fewest running groups goes first, and none has more than
//!   `tenant_concurrency` slots.
//! - **Locks.** A tenant whose last attempt met a busy lock gets one slot, and pauses between its
//!   attempts. So one long transaction cannot fill all slots with waiting handlers.
//! - **Isolation.** A message that has failed runs alone. Such messages get at most half of the
//!   slots.
//! - **Grouping.** Under a backlog, a tenant's messages share a transaction. For a batch handler, a
//!   busy tenant's messages also *linger* for a moment, so that more can join them.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use tokio::time::Instant;
use uuid::Uuid;

use super::{in_flight::InFlight, options::ConsumerOptions, retry::RetryReason};
use crate::backoff::Backoff;

/// A tenant's pause after attempts that met a busy lock.
const LOCK_BACKOFF: Backoff = Backoff {
    base: Duration::from_millis(50),
    max: Duration::from_secs(1),
};
/// How long a busy tenant's messages wait for more, if there are too few for a full group.
const LINGER: Duration = Duration::from_millis(25);
/// A tenant is busy while it has a running group, and for a while after a group of this size.
const LARGE_GROUP: usize = 8;
const BUSY_AFTER_LARGE_GROUP: Duration = Duration::from_millis(250);

/// Messages with no tenant count as one tenant.
type TenantId = Option<i64>;

#[derive(Clone, Copy, Default)]
struct Tenant {
    running_groups: usize,

    /// Its attempts in a row that met a busy lock.
    lock_conflicts: u32,
    paused_until: Option<Instant>,
}

/// The tenant of the last large group.
struct BusyTenant {
    id: TenantId,
    until: Instant,
}

/// The lowest goes first. The fields are compared in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Priority {
    tenants_running_groups: usize,

    /// It has failed before, and its tenant's last attempt met a lock.
    may_meet_a_lock: bool,
    ready_at: Instant,

    /// Its index among the waiting messages.
    index: usize,
}

/// Messages that share a transaction. They are all one tenant's, so that its failures cost no other
/// tenant an attempt.
pub(super) struct Group {
    pub messages: Vec<InFlight>,

    /// As it was when the group began, since the attempt may change it in the messages.
    is_isolated: bool,
}

pub(super) struct Scheduler {
    options: ConsumerOptions,

    /// In the order of their tags.
    waiting: Vec<InFlight>,

    /// The [ordering keys](InFlight::ordering_key) of the running messages.
    running_aggregates: HashSet<Uuid>,
    running_isolated: usize,

    /// Only the tenants that have running groups or lock conflicts.
    tenants: HashMap<TenantId, Tenant>,
    busy_tenant: Option<BusyTenant>,
}

impl Scheduler {
    pub fn new(options: &ConsumerOptions) -> Self {
        Self {
            options: options.clone(),
            waiting: Vec::new(),
            running_aggregates: HashSet::new(),
            running_isolated: 0,
            tenants: HashMap::new(),
            busy_tenant: None,
        }
    }

    pub fn add(&mut self, message: InFlight) {
        let index = self
            .waiting
            .partition_point(|earlier| earlier.tag <= message.tag);
        self.waiting.insert(index, message);
    }

    pub fn waiting(&self) -> &[InFlight] {
        &self.waiting
    }

    pub fn retain(&mut self, is_kept: impl FnMut(&InFlight) -> bool) {
        self.waiting.retain(is_kept);
    }

    /// The next instant at which a message may become free to run through time alone.
    pub fn next_wakeup(&self, now: Instant) -> Option<Instant> {
        let start_times = self
            .waiting
            .iter()
            .map(|message| self.earliest_start(message));
        let pause_ends = self
            .tenants
            .values()
            .filter_map(|tenant| tenant.paused_until);
        start_times
            .chain(pause_ends)
            .filter(|instant| *instant > now)
            .min()
    }

    /// Takes the next messages that may run, and gives them a slot.
    pub fn next_group(&mut self, now: Instant) -> Option<Group> {
        let running_groups: usize = self
            .tenants
            .values()
            .map(|tenant| tenant.running_groups)
            .sum();
        if running_groups >= self.options.concurrency.max(1) {
            return None;
        }

        let leader_index = self.choose_leader(now)?;
        let tenant_id = self.waiting[leader_index].entry.tenant_id;
        let is_isolated = self.waiting[leader_index].retry.is_isolated;
        let tags = self.choose_members(leader_index, now);
        let messages: Vec<InFlight> = self
            .waiting
            .extract_if(.., |message| tags.binary_search(&message.tag).is_ok())
            .collect();

        self.running_aggregates
            .extend(messages.iter().map(InFlight::ordering_key));
        self.running_isolated += usize::from(is_isolated);
        self.tenants.entry(tenant_id).or_default().running_groups += 1;
        if messages.len() >= LARGE_GROUP {
            self.busy_tenant = Some(BusyTenant {
                id: tenant_id,
                until: now + BUSY_AFTER_LARGE_GROUP,
            });
        }
        Some(Group {
            messages,
            is_isolated,
        })
    }

    /// Frees the slot of a group whose messages have their outcomes, and gives them back.
    pub fn complete(&mut self, group: Group) -> Vec<InFlight> {
        self.free_slot(&group, None);
        group.messages
    }

    /// Frees the slot of a group whose attempt failed, and makes its messages wait again.
    pub fn requeue(&mut self, group: Group, reason: &RetryReason) {
        self.free_slot(&group, Some(reason));
        for message in group.messages {
            self.add(message);
        }
    }

    fn free_slot(&mut self, group: &Group, retry_reason: Option<&RetryReason>) {
        self.running_isolated -= usize::from(group.is_isolated);
        for message in &group.messages {
            self.running_aggregates.remove(&message.ordering_key());
        }

        let tenant_id = group.messages[0].entry.tenant_id;
        let tenant = self.tenants.entry(tenant_id).or_default();
        tenant.running_groups -= 1;
        if matches!(retry_reason, Some(RetryReason::LockBusy)) {
            tenant.lock_conflicts += 1;
            tenant.paused_until = Some(Instant::now() + LOCK_BACKOFF.after(tenant.lock_conflicts));
        } else if tenant.running_groups > 0 {
            tenant.lock_conflicts = 0;
            tenant.paused_until = None;
        } else {
            self.tenants.remove(&tenant_id);
        }
    }

    /// The index of the message that starts the next group: the most urgent of those that are first
    /// in their aggregates and may run now.
    fn choose_leader(&self, now: Instant) -> Option<usize> {
        let mut seen_aggregates = HashSet::new();
        let mut best: Option<Priority> = None;
        for (index, message) in self.waiting.iter().enumerate() {
            let aggregate = message.ordering_key();
            let is_first_of_aggregate = seen_aggregates.insert(aggregate);
            if !is_first_of_aggregate || self.running_aggregates.contains(&aggregate) {
                continue;
            }
            let tenant = self.tenant_of(message);
            if !self.may_start(message, tenant, now) {
                continue;
            }

            let priority = Priority {
                tenants_running_groups: tenant.running_groups,
                may_meet_a_lock: tenant.lock_conflicts > 0 && message.retry.is_isolated,
                ready_at: message.retry.ready_at,
                index,
            };
            if best.as_ref().is_none_or(|best| priority < *best) {
                best = Some(priority);
            }
        }
        Some(best?.index)
    }

    fn may_start(&self, message: &InFlight, tenant: Tenant, now: Instant) -> bool {
        let tenant_slots = if tenant.lock_conflicts > 0 {
            1
        } else {
            self.options.tenant_concurrency.max(1)
        };
        let has_slot = tenant.running_groups < tenant_slots;
        let is_paused = tenant.paused_until.is_some_and(|until| until > now);

        let isolated_slots = (self.options.concurrency / 2).max(1);
        let lacks_isolated_slot =
            message.retry.is_isolated && self.running_isolated >= isolated_slots;

        has_slot && !is_paused && !lacks_isolated_slot && self.earliest_start(message) <= now
    }

    /// The tags of the leader and of the later messages that join it, in rising order.
    fn choose_members(&self, leader_index: usize, now: Instant) -> Vec<u64> {
        let leader = &self.waiting[leader_index];
        let max_size = self.max_group_size(leader);

        // A message that is left out keeps the rest of its aggregate out.
        let mut blocked_aggregates = self.running_aggregates.clone();
        blocked_aggregates.extend(
            self.waiting[..leader_index]
                .iter()
                .map(InFlight::ordering_key),
        );

        let mut tags = vec![leader.tag];
        // The inbox takes distinct events, so a repeat must wait for the next transaction.
        let mut event_ids = HashSet::from([leader.entry.event_id]);
        for message in &self.waiting[leader_index + 1..] {
            if tags.len() >= max_size {
                break;
            }
            let may_join = message.entry.tenant_id == leader.entry.tenant_id
                && !message.retry.is_isolated
                && message.retry.ready_at <= now
                && !blocked_aggregates.contains(&message.ordering_key())
                && !event_ids.contains(&message.entry.event_id);
            if may_join {
                tags.push(message.tag);
                event_ids.insert(message.entry.event_id);
            } else {
                blocked_aggregates.insert(message.ordering_key());
            }
        }
        tags
    }

    fn max_group_size(&self, leader: &InFlight) -> usize {
        if leader.retry.is_isolated {
            return 1;
        }
        // Messages that are handled one by one finish sooner if they are spread over the slots.
        let slots = if leader.is_batched {
            1
        } else {
            self.options
                .concurrency
                .min(self.options.tenant_concurrency)
                .max(1)
        };
        self.waiting
            .len()
            .div_ceil(slots)
            .min(self.options.events_per_transaction)
    }

    fn earliest_start(&self, message: &InFlight) -> Instant {
        let could_gain_from_more = message.is_batched
            && !message.retry.is_isolated
            && self.waiting.len() < self.options.events_per_transaction;
        if could_gain_from_more && self.has_busy_tenant(message) {
            message.retry.ready_at + LINGER
        } else {
            message.retry.ready_at
        }
    }

    fn has_busy_tenant(&self, message: &InFlight) -> bool {
        let follows_a_large_group = self.busy_tenant.as_ref().is_some_and(|busy| {
            busy.id == message.entry.tenant_id && message.retry.ready_at < busy.until
        });
        follows_a_large_group || self.tenant_of(message).running_groups > 0
    }

    fn tenant_of(&self, message: &InFlight) -> Tenant {
        let tenant = self.tenants.get(&message.entry.tenant_id);
        tenant.copied().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::broker::Message;

    fn scheduler() -> Scheduler {
        Scheduler::new(&ConsumerOptions {
            tenant_concurrency: 3,
            ..ConsumerOptions::default()
        })
    }

    /// Adds a message behind those that wait.
    fn add(scheduler: &mut Scheduler, tenant: i64, aggregate: u128) {
        let tag = scheduler.waiting.len() as u64 + 1;
        let mut message = InFlight::delivered(tag, Message::default());
        message.entry.tenant_id = Some(tenant);
        message.entry.aggregate_id = Some(Uuid::from_u128(aggregate));
        scheduler.add(message);
    }

    /// Tenant 1 has `backlog` messages, and behind them tenant 2 has one.
    fn with_backlog(backlog: u128) -> Scheduler {
        let mut scheduler = scheduler();
        for aggregate in 0..backlog {
            add(&mut scheduler, 1, aggregate);
        }
        add(&mut scheduler, 2, backlog);
        scheduler
    }

    fn take_all(scheduler: &mut Scheduler, now: Instant) -> Vec<Group> {
        std::iter::from_fn(|| scheduler.next_group(now)).collect()
    }

    fn sizes(groups: &[Group]) -> Vec<usize> {
        groups.iter().map(|group| group.messages.len()).collect()
    }

    #[test]
    fn a_tenant_with_a_backlog_leaves_a_slot_and_the_next_turn_to_another() {
        let groups = take_all(&mut with_backlog(400), Instant::now());
        let tenants: Vec<_> = groups
            .iter()
            .map(|group| group.messages[0].entry.tenant_id)
            .collect();
        assert_eq!(tenants, [1, 2, 1, 1].map(Some));
    }

    #[test]
    fn a_busy_tenants_short_batch_waits_a_moment_and_no_other_tenants_does() {
        let mut scheduler = with_backlog(70);
        let now = Instant::now();
        for message in &mut scheduler.waiting {
            message.is_batched = true;
            message.retry.ready_at = now;
        }

        assert_eq!(sizes(&take_all(&mut scheduler, now)), [64, 1]);
        assert_eq!(scheduler.next_wakeup(now), Some(now + LINGER));
        assert_eq!(sizes(&take_all(&mut scheduler, now + LINGER)), [6]);
    }

    #[test]
    fn whatever_fails_each_lane_finishes_in_order() {
        const MESSAGES: usize = 200;
        for seed in 0..50 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut scheduler = scheduler();
            for _ in 0..MESSAGES {
                let aggregate = random.u128(..12);
                add(&mut scheduler, aggregate as i64 % 3, aggregate);
            }

            let mut running = Vec::new();
            let mut finished = Vec::new();
            let mut now = Instant::now();
            while finished.len() < MESSAGES {
                running.extend(take_all(&mut scheduler, now));
                if running.is_empty() {
                    now = scheduler.next_wakeup(now).expect("something to wait for");
                    continue;
                }

                let mut group = running.swap_remove(random.usize(..running.len()));
                let reason = match random.usize(..5) {
                    0 => RetryReason::LockBusy,
                    1 => RetryReason::HandlerFailed,
                    _ => {
                        finished.extend(scheduler.complete(group));
                        continue;
                    }
                };
                for message in &mut group.messages {
                    message.retry.is_isolated = true;
                    message.retry.ready_at = now + Duration::from_millis(random.u64(..9));
                }
                scheduler.requeue(group, &reason);
            }

            // The sort is stable, so each aggregate keeps the order in which it finished.
            finished.sort_by_key(InFlight::ordering_key);
            let is_in_order =
                finished.is_sorted_by_key(|message| (message.ordering_key(), message.tag));
            assert!(is_in_order, "seed {seed}");
        }
    }
}
