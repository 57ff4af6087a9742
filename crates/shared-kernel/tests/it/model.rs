//! Seeded runs of stage, claim, settle, expire, replay and discard against a plain list that states
//! the rules.

use std::time::Duration;

use fastrand::Rng;
use shared_kernel::adapter::{Claim, Failure, OutboxStore, Settlement};
use test_support::wait_until;
use uuid::Uuid;

use crate::rig::{Rig, event};

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Pending,
    Claimed(Uuid),
    Failed { is_due: bool },
    DeadLettered,
    Processed,
    Discarded,
}

struct Row {
    event_id: Uuid,
    aggregate: u128,
    state: State,
}

struct Model<'a> {
    rig: &'a Rig,
    rng: Rng,
    rows: Vec<Row>,
    /// Claims that were not settled. Some have expired, and their holders do not know.
    claims: Vec<Claim>,
}

impl Model<'_> {
    /// Whether a row can go into `claim`: it is due, and all before it in its aggregate is over or
    /// in that claim.
    fn may_take(&self, place: usize, claim: Uuid) -> bool {
        let row = &self.rows[place];
        let is_no_obstacle =
            |state| [State::Processed, State::Discarded, State::Claimed(claim)].contains(&state);
        matches!(row.state, State::Pending | State::Failed { is_due: true })
            && self.rows[..place]
                .iter()
                .all(|earlier| earlier.aggregate != row.aggregate || is_no_obstacle(earlier.state))
    }

    async fn stage(&mut self) {
        let aggregates: Vec<u128> = (0..self.rng.usize(1..25))
            .map(|_| self.rng.u128(1..4).max(self.rng.u128(1..8)))
            .collect();
        let ids = self
            .rig
            .stage(
                aggregates
                    .iter()
                    .map(|aggregate| event("Noted", *aggregate, 1)),
            )
            .await;
        self.rows.extend(
            ids.into_iter()
                .zip(aggregates)
                .map(|(event_id, aggregate)| Row {
                    event_id,
                    aggregate,
                    state: State::Pending,
                }),
        );
    }

    async fn claim(&mut self) -> bool {
        let limit = self.rng.usize(1..40);
        let next = async || self.rig.store.claim(limit).await.unwrap();
        let claim = wait_until("rows, or the scan's end", next, |claim| {
            !claim.messages.is_empty() || !claim.more
        })
        .await;
        assert!(claim.messages.len() <= limit);
        for message in &claim.messages {
            let place = self
                .rows
                .iter()
                .position(|row| row.event_id == message.event_id)
                .unwrap();
            assert!(
                self.may_take(place, claim.id),
                "row {place} was claimed out of turn"
            );
            self.rows[place].state = State::Claimed(claim.id);
        }
        if claim.messages.is_empty() {
            assert_eq!(
                (0..self.rows.len()).find(|place| self.may_take(*place, claim.id)),
                None,
                "a row is stranded"
            );
            return false;
        }
        self.claims.push(claim);
        true
    }

    async fn settle(&mut self, claim: Claim, is_smooth: bool) {
        let mut settlement = Settlement::default();
        let mut held = Vec::new();
        let mut fenced_in = 0;
        for message in &claim.messages {
            let luck = if held.contains(&message.aggregate_id) {
                0
            } else if is_smooth {
                9
            } else {
                self.rng.u8(..24)
            };
            let (state, retry_in) = match luck {
                0 => (State::Pending, None),
                1 => (State::DeadLettered, None),
                2 => (
                    State::Failed { is_due: false },
                    Some(Duration::from_secs(3600)),
                ),
                3 | 4 => (State::Failed { is_due: true }, Some(Duration::ZERO)),
                _ => (State::Processed, None),
            };
            let mut failure = Failure::default();
            (failure.id, failure.retry_in) = (message.id, retry_in);
            match state {
                State::Processed => settlement.confirmed.push(message.id),
                State::Pending => {}
                _ => settlement.failed.push(failure),
            }
            held.extend((state != State::Processed).then_some(message.aggregate_id));
            let row = self
                .rows
                .iter_mut()
                .find(|row| row.event_id == message.event_id)
                .unwrap();
            if row.state == State::Claimed(claim.id) {
                (row.state, fenced_in) = (state, fenced_in + 1);
            }
        }
        assert_eq!(
            self.rig
                .store
                .settle(claim.id, &settlement)
                .await
                .unwrap()
                .rows,
            fenced_in
        );
    }

    async fn expire(&mut self) {
        let claimed = self
            .rows
            .iter_mut()
            .filter(|row| matches!(row.state, State::Claimed(_)));
        let expired = claimed.map(|row| row.state = State::Pending).count();
        assert_eq!(
            self.rig.store.reclaim(Duration::ZERO).await.unwrap(),
            expired as u64
        );
    }

    async fn repair(&mut self, place: usize) {
        let row = &mut self.rows[place];
        let store = &self.rig.store;
        let replay = self.rng.bool();
        let changed = if replay {
            store.replay(row.event_id).await
        } else {
            store.discard(row.event_id).await
        }
        .unwrap();
        assert_eq!(
            changed,
            matches!(row.state, State::Failed { .. } | State::DeadLettered)
        );
        if changed {
            row.state = if replay {
                State::Pending
            } else {
                State::Discarded
            };
        }
    }

    fn stuck(&self) -> Vec<usize> {
        (0..self.rows.len())
            .filter(|place| {
                matches!(
                    self.rows[*place].state,
                    State::Failed { .. } | State::DeadLettered
                )
            })
            .collect()
    }

    async fn step(&mut self) {
        match self.rng.u8(..12) {
            0 => self.stage().await,
            1..=4 => drop(self.claim().await),
            5..=8 if !self.claims.is_empty() => {
                let claim = self.claims.swap_remove(self.rng.usize(..self.claims.len()));
                self.settle(claim, false).await;
            }
            9 => self.expire().await,
            _ => {
                let stuck = self.stuck();
                let any = self.rng.usize(..self.rows.len());
                let place = self.rng.choice(stuck).unwrap_or(any);
                self.repair(place).await;
            }
        }
        let name = |row: &Row| {
            format!("{:?}", row.state)
                .split(['(', ' '])
                .next()
                .unwrap()
                .replace("Claimed", "Processing")
        };
        assert_eq!(
            self.rig.statuses().await,
            self.rows.iter().map(name).collect::<Vec<_>>()
        );
    }
}

#[tokio::test]
async fn the_store_follows_the_claim_and_settle_rules() {
    let rig = Rig::new().await;
    for seed in 1..=8 {
        println!("seed {seed}");
        rig.db.execute("TRUNCATE outbox_messages").await;
        let mut model = Model {
            rig: &rig,
            rng: Rng::with_seed(seed),
            rows: Vec::new(),
            claims: Vec::new(),
        };
        model.stage().await;
        for _ in 0..150 {
            model.step().await;
        }
        model.expire().await;
        for place in model.stuck() {
            model.repair(place).await;
        }
        while model.claim().await {
            let claim = model.claims.pop().unwrap();
            model.settle(claim, true).await;
        }
        assert_eq!(
            rig.db
                .count("outbox_messages WHERE status NOT IN ('Processed', 'Discarded')")
                .await,
            0
        );
    }
}
