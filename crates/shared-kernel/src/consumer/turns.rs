//! Whose turn it is: each aggregate's events in order, and no tenant's trouble in another's way.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use tokio::time::Instant;
use uuid::Uuid;

use super::{ConsumerOptions, handling::Setback, work::Work};
use crate::backoff::Backoff;

const AFTER_A_LOCK: Backoff = Backoff {
    base: Duration::from_millis(50),
    max: Duration::from_secs(1),
};
/// How long less than a full batch of a busy tenant's waits for more.
const GATHERING: Duration = Duration::from_millis(25);
/// A tenant is busy while it has a transaction open, and for this long after a batch of this size.
const BUSY_AFTER: (Duration, usize) = (Duration::from_millis(250), 8);

#[derive(Default)]
struct Tenant {
    running: usize,
    /// Tries in a row that met a lock. While there are any, it gets one slot, and rests between its
    /// turns.
    locked_out: u32,
    resting_until: Option<Instant>,
}

/// The events in hand. One that waits keeps its place in its lane, and nothing else.
pub(super) struct Turns {
    options: ConsumerOptions,
    /// In the order of their tags.
    waiting: Vec<Work>,
    busy_lanes: HashSet<Uuid>,
    tenants: HashMap<Option<i64>, Tenant>,
    running_suspects: usize,
    /// The tenant of the last large batch, and until when that makes it busy.
    busy: Option<(Option<i64>, Instant)>,
}

/// Events that share a transaction. They are all one tenant's, so that its failures cost no other a
/// try.
pub(super) struct Group {
    pub events: Vec<Work>,
    was_suspect: bool,
}

impl Turns {
    pub fn new(options: &ConsumerOptions) -> Self {
        let (waiting, busy_lanes, tenants) = Default::default();
        Self {
            options: options.clone(),
            waiting,
            busy_lanes,
            tenants,
            running_suspects: 0,
            busy: None,
        }
    }

    pub fn add(&mut self, work: Work) {
        self.waiting.insert(
            self.waiting
                .partition_point(|earlier| earlier.tag <= work.tag),
            work,
        );
    }

    pub fn waiting(&self) -> &[Work] {
        &self.waiting
    }

    pub fn retain(&mut self, is_kept: impl FnMut(&Work) -> bool) {
        self.waiting.retain(is_kept);
    }

    /// When the next wait that is only for time ends.
    pub fn next_change(&self, now: Instant) -> Option<Instant> {
        let rests = self
            .tenants
            .values()
            .filter_map(|tenant| tenant.resting_until);
        self.waiting
            .iter()
            .map(|work| self.ready_at(work))
            .chain(rests)
            .filter(|instant| *instant > now)
            .min()
    }

    fn ready_at(&self, work: &Work) -> Instant {
        let is_short = work.is_batched
            && !work.tries.is_suspect
            && self.waiting.len() < self.options.events_per_transaction;
        let was_busy = self.busy.is_some_and(|(tenant, until)| {
            tenant == work.entry.tenant_id && work.tries.ready_at < until
        });
        let gathers = is_short
            && (was_busy
                || self
                    .tenants
                    .get(&work.entry.tenant_id)
                    .is_some_and(|tenant| tenant.running > 0));
        work.tries.ready_at + if gathers { GATHERING } else { Duration::ZERO }
    }

    /// Lower goes first, and `None` cannot go now.
    fn rank(&self, work: &Work, now: Instant) -> Option<(usize, bool, Instant)> {
        let tenant = self.tenants.get(&work.entry.tenant_id);
        let (running, is_locked_out) =
            tenant.map_or((0, false), |tenant| (tenant.running, tenant.locked_out > 0));
        let share = if is_locked_out {
            1
        } else {
            self.options.tenant_concurrency.max(1)
        };
        let is_resting = tenant.is_some_and(|tenant| tenant.resting_until > Some(now));
        let is_crowded =
            work.tries.is_suspect && self.running_suspects >= (self.options.concurrency / 2).max(1);
        let may_go = running < share && !is_resting && !is_crowded && self.ready_at(work) <= now;
        may_go.then_some((
            running,
            is_locked_out && work.tries.is_suspect,
            work.tries.ready_at,
        ))
    }

    /// Takes the next events that may run. One that is passed over keeps its whole lane waiting.
    pub fn take(&mut self, now: Instant) -> Option<Group> {
        if self
            .tenants
            .values()
            .map(|tenant| tenant.running)
            .sum::<usize>()
            >= self.options.concurrency.max(1)
        {
            return None;
        }
        let mut lanes = HashSet::new();
        let heads = self
            .waiting
            .iter()
            .enumerate()
            .filter(|(_, work)| lanes.insert(work.lane()));
        let free = heads.filter(|(_, work)| !self.busy_lanes.contains(&work.lane()));
        let (_, first) = free
            .filter_map(|(place, work)| Some((self.rank(work, now)?, place)))
            .min()?;

        let tenant = self.waiting[first].entry.tenant_id;
        let was_suspect = self.waiting[first].tries.is_suspect;
        let slots = self
            .options
            .concurrency
            .min(self.options.tenant_concurrency)
            .max(1);
        // Events that are handled one by one go sooner if they are spread over the slots.
        let slots = if self.waiting[first].is_batched {
            1
        } else {
            slots
        };
        let room = if was_suspect {
            1
        } else {
            self.waiting
                .len()
                .div_ceil(slots)
                .min(self.options.events_per_transaction)
        };
        let mut passed_over = self.busy_lanes.clone();
        let mut taken = HashSet::new();
        let mut place = 0;
        let events: Vec<Work> = self
            .waiting
            .extract_if(.., |work| {
                let is_a_mate =
                    place > first && taken.len() < room && work.entry.tenant_id == tenant;
                let may_join = is_a_mate && !work.tries.is_suspect && work.tries.ready_at <= now;
                let is_taken = (place == first || may_join)
                    && !passed_over.contains(&work.lane())
                    && taken.insert(work.entry.event_id);
                if !is_taken && taken.len() < room {
                    passed_over.insert(work.lane());
                }
                place += 1;
                is_taken
            })
            .collect();
        self.busy_lanes.extend(events.iter().map(Work::lane));
        self.tenants.entry(tenant).or_default().running += 1;
        if events.len() >= BUSY_AFTER.1 {
            self.busy = Some((tenant, now + BUSY_AFTER.0));
        }
        self.running_suspects += usize::from(was_suspect);
        Some(Group {
            events,
            was_suspect,
        })
    }

    /// Frees a group's slot. After a setback its events wait again; otherwise they are given back.
    pub fn finish(
        &mut self,
        Group {
            events,
            was_suspect,
        }: Group,
        setback: Option<&Setback>,
    ) -> Vec<Work> {
        self.running_suspects -= usize::from(was_suspect);
        for work in &events {
            self.busy_lanes.remove(&work.lane());
        }
        let id = events[0].entry.tenant_id;
        let tenant = self.tenants.entry(id).or_default();
        tenant.running -= 1;
        tenant.locked_out = if matches!(setback, Some(Setback::Lock)) {
            tenant.locked_out + 1
        } else {
            0
        };
        tenant.resting_until =
            (tenant.locked_out > 0).then(|| Instant::now() + AFTER_A_LOCK.after(tenant.locked_out));
        if tenant.running == 0 && tenant.locked_out == 0 {
            self.tenants.remove(&id);
        }
        if setback.is_none() {
            return events;
        }
        events.into_iter().for_each(|work| self.add(work));
        Vec::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::broker::Message;

    /// Tags count from 1, in the order given.
    fn turns(events: impl IntoIterator<Item = (i64, u128)>) -> Turns {
        let mut turns = Turns::new(&ConsumerOptions {
            tenant_concurrency: 3,
            ..ConsumerOptions::default()
        });
        for (tag, (tenant, aggregate)) in (1..).zip(events) {
            let mut work = Work::delivered(tag, Message::default());
            (work.entry.tenant_id, work.entry.aggregate_id) =
                (Some(tenant), Some(Uuid::from_u128(aggregate)));
            turns.add(work);
        }
        turns
    }

    fn all_that_may_go(turns: &mut Turns) -> Vec<Group> {
        std::iter::from_fn(|| turns.take(Instant::now())).collect()
    }

    #[test]
    fn a_tenant_with_a_backlog_leaves_a_slot_and_the_next_turn_to_another() {
        let mut turns = turns((0..400).map(|aggregate| (1, aggregate)).chain([(2, 400)]));
        let tenants: Vec<_> = all_that_may_go(&mut turns)
            .iter()
            .map(|group| group.events[0].entry.tenant_id)
            .collect();
        assert_eq!(tenants, [1, 2, 1, 1].map(Some));
    }

    #[test]
    fn a_busy_tenants_short_batch_waits_a_moment_and_no_other_tenants_does() {
        let mut turns = turns((0..70).map(|aggregate| (1, aggregate)).chain([(2, 70)]));
        turns
            .waiting
            .iter_mut()
            .for_each(|work| work.is_batched = true);
        let now = turns.waiting[70].tries.ready_at;
        turns
            .waiting
            .iter_mut()
            .for_each(|work| work.tries.ready_at = now);
        let sizes = |turns: &mut Turns, at| {
            Vec::from_iter(std::iter::from_fn(|| Some(turns.take(at)?.events.len())))
        };
        assert_eq!(sizes(&mut turns, now), [64, 1]);
        assert_eq!(turns.next_change(now), Some(now + GATHERING));
        assert_eq!(sizes(&mut turns, now + GATHERING), [6]);
    }

    #[test]
    fn whatever_fails_each_lane_finishes_in_order() {
        for seed in 0..50 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut turns = turns(
                (0..200)
                    .map(|_| random.u128(..12))
                    .map(|lane| (lane as i64 % 3, lane)),
            );
            let mut running = Vec::new();
            let mut finished = Vec::new();
            let mut now = Instant::now();
            while finished.len() < 200 {
                running.extend(std::iter::from_fn(|| turns.take(now)));
                if running.is_empty() {
                    now = turns.next_change(now).expect("something to wait for");
                    continue;
                }
                let mut group: Group = running.swap_remove(random.usize(..running.len()));
                let setback = [Setback::Lock, Setback::Failure]
                    .into_iter()
                    .nth(random.usize(..5));
                for work in group.events.iter_mut().filter(|_| setback.is_some()) {
                    (work.tries.is_suspect, work.tries.ready_at) =
                        (true, now + Duration::from_millis(random.u64(..9)));
                }
                finished.extend(
                    turns
                        .finish(group, setback.as_ref())
                        .iter()
                        .map(|work| (work.lane(), work.tag)),
                );
            }
            finished.sort_by_key(|(lane, _)| *lane);
            assert!(finished.is_sorted(), "seed {seed}");
        }
    }
}
