//! Random runs of stage, claim, settle, expire, replay and discard, against a plain list that
//! states the rules. After each step, the store and the list must show the same status for every
//! row.

use std::{collections::HashSet, time::Duration};

use fastrand::Rng;
use shared_kernel::adapter::{Claim, Failure, OutboxStore, Settlement};
use test_support::wait_until;
use uuid::Uuid;

use crate::fixture::{Fixture, HOUR, event};

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Pending,
    Claimed(Uuid),
    Failed { is_due: bool },
    DeadLettered,
    Processed,
    Discarded,
}

impl State {
    fn status(self) -> &'static str {
        match self {
            Self::Pending => "Pending",
            Self::Claimed(_) => "Processing",
            Self::Failed { .. } => "Failed",
            Self::DeadLettered => "DeadLettered",
            Self::Processed => "Processed",
            Self::Discarded => "Discarded",
        }
    }

    fn is_stuck(self) -> bool {
        matches!(self, Self::Failed { .. } | Self::DeadLettered)
    }
}

/// What a publish leaves a row as, on a broker that sometimes fails.
fn random_result(rng: &mut Rng) -> State {
    match rng.u8(..24) {
        0 => State::Pending,
        1 => State::DeadLettered,
        2 => State::Failed { is_due: false },
        3 | 4 => State::Failed { is_due: true },
        _ => State::Processed,
    }
}

fn failure(id: Uuid, retry_in: Option<Duration>) -> Failure {
    let mut failure = Failure::default();
    failure.id = id;
    failure.retry_in = retry_in;
    failure
}

struct Row {
    event_id: Uuid,
    aggregate: u128,
    state: State,
}

struct Model<'a> {
    fixture: &'a Fixture,
    rng: Rng,
    rows: Vec<Row>,

    /// Claims that were not settled. Some have expired, and their holders do not know.
    claims: Vec<Claim>,
}

impl Model<'_> {
    fn index_of(&self, event_id: Uuid) -> usize {
        let found = self.rows.iter().position(|row| row.event_id == event_id);
        found.unwrap()
    }

    /// Whether a row can go into `claim`: it is due, and each earlier row of its aggregate is
    /// finished or in that claim.
    fn may_claim(&self, index: usize, claim: Uuid) -> bool {
        let row = &self.rows[index];
        let is_due = matches!(row.state, State::Pending | State::Failed { is_due: true });
        let no_obstacles = [State::Processed, State::Discarded, State::Claimed(claim)];
        let is_next = self.rows[..index]
            .iter()
            .filter(|earlier| earlier.aggregate == row.aggregate)
            .all(|earlier| no_obstacles.contains(&earlier.state));
        is_due && is_next
    }

    fn stuck_rows(&self) -> Vec<usize> {
        (0..self.rows.len())
            .filter(|&index| self.rows[index].state.is_stuck())
            .collect()
    }

    async fn stage(&mut self) {
        let mut events = Vec::new();
        for _ in 0..self.rng.usize(1..25) {
            // Some aggregates get many more events than others.
            let aggregate = self.rng.u128(1..4).max(self.rng.u128(1..8));
            let event = event("Noted", aggregate, 1);
            self.rows.push(Row {
                event_id: event.event_id,
                aggregate,
                state: State::Pending,
            });
            events.push(event);
        }
        self.fixture.stage(events).await;
    }

    /// False if there was nothing to claim.
    async fn claim(&mut self) -> bool {
        let limit = self.rng.usize(1..40);
        let next_claim = async || self.fixture.claim(limit).await;
        let is_conclusive = |claim: &Claim| !claim.messages.is_empty() || !claim.more;
        let claim = wait_until("rows, or the scan's end", next_claim, is_conclusive).await;
        assert!(claim.messages.len() <= limit);

        if claim.messages.is_empty() {
            let stranded = (0..self.rows.len()).find(|&index| self.may_claim(index, claim.id));
            assert_eq!(stranded, None, "a row is stranded");
            return false;
        }
        for message in &claim.messages {
            let index = self.index_of(message.event_id);
            assert!(
                self.may_claim(index, claim.id),
                "row {index} was claimed out of turn"
            );
            self.rows[index].state = State::Claimed(claim.id);
        }
        self.claims.push(claim);
        true
    }

    /// Settles as a relay would: after a row that is not confirmed, its aggregate's rest is not
    /// tried.
    async fn settle(&mut self, claim: Claim, publish: fn(&mut Rng) -> State) {
        let mut settlement = Settlement::default();
        let mut blocked_aggregates = HashSet::new();
        let mut still_claimed = 0;
        for message in &claim.messages {
            let state = if blocked_aggregates.contains(&message.aggregate_id) {
                State::Pending
            } else {
                publish(&mut self.rng)
            };
            match state {
                State::Processed => settlement.confirmed.push(message.id),
                State::DeadLettered => settlement.failed.push(failure(message.id, None)),
                State::Failed { is_due } => {
                    let wait = if is_due { Duration::ZERO } else { HOUR };
                    settlement.failed.push(failure(message.id, Some(wait)));
                }
                _ => {}
            }
            if state != State::Processed {
                blocked_aggregates.insert(message.aggregate_id);
            }

            let index = self.index_of(message.event_id);
            if self.rows[index].state == State::Claimed(claim.id) {
                self.rows[index].state = state;
                still_claimed += 1;
            }
        }
        let settled = self.fixture.store.settle(claim.id, &settlement).await;
        assert_eq!(settled.unwrap().rows, still_claimed);
    }

    async fn expire_claims(&mut self) {
        let mut expired = 0;
        for row in &mut self.rows {
            if matches!(row.state, State::Claimed(_)) {
                row.state = State::Pending;
                expired += 1;
            }
        }
        let reclaimed = self.fixture.store.reclaim(Duration::ZERO).await;
        assert_eq!(reclaimed.unwrap(), expired);
    }

    async fn replay_or_discard(&mut self, index: usize) {
        let row = &mut self.rows[index];
        let store = &self.fixture.store;
        let (changed, new_state) = if self.rng.bool() {
            (store.replay(row.event_id).await, State::Pending)
        } else {
            (store.discard(row.event_id).await, State::Discarded)
        };
        assert_eq!(changed.unwrap(), row.state.is_stuck());
        if row.state.is_stuck() {
            row.state = new_state;
        }
    }

    async fn random_step(&mut self) {
        match self.rng.u8(..12) {
            0 => self.stage().await,
            1..=4 => {
                self.claim().await;
            }
            5..=8 if !self.claims.is_empty() => {
                let claim = self.claims.swap_remove(self.rng.usize(..self.claims.len()));
                self.settle(claim, random_result).await;
            }
            9 => self.expire_claims().await,
            _ => {
                let stuck_rows = self.stuck_rows();
                let any_row = self.rng.usize(..self.rows.len());
                let index = self.rng.choice(stuck_rows).unwrap_or(any_row);
                self.replay_or_discard(index).await;
            }
        }

        let expected: Vec<_> = self.rows.iter().map(|row| row.state.status()).collect();
        assert_eq!(self.fixture.statuses().await, expected);
    }

    /// Repairs what is stuck, and sends all that is left.
    async fn drain(&mut self) {
        self.expire_claims().await;
        for index in self.stuck_rows() {
            self.replay_or_discard(index).await;
        }
        while self.claim().await {
            let claim = self.claims.pop().unwrap();
            self.settle(claim, |_| State::Processed).await;
        }
    }
}

#[tokio::test]
async fn the_store_follows_the_claim_and_settle_rules() {
    let fixture = Fixture::new().await;
    for seed in 1..=8 {
        println!("seed {seed}");
        fixture.db.execute("TRUNCATE outbox_messages").await;
        let mut model = Model {
            fixture: &fixture,
            rng: Rng::with_seed(seed),
            rows: Vec::new(),
            claims: Vec::new(),
        };

        model.stage().await;
        for _ in 0..150 {
            model.random_step().await;
        }
        model.drain().await;

        let unfinished = "outbox_messages WHERE status NOT IN ('Processed', 'Discarded')";
        assert_eq!(fixture.db.count(unfinished).await, 0);
    }
}
