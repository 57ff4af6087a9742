//! Answers the producers' checks, beside the events, so that a slow answer holds none up.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::{sync::Notify, time::sleep};

use super::{Consumer, reporter::Reporter};
use crate::{
    Error,
    backoff::Backoff,
    broker::Queue,
    control::{Lenient, MarkerBody},
    recovery::{Answer, Check},
    store::InboxStore,
    timeout::with_timeout,
};

const LOOKUP_TIMEOUT: Duration = Duration::from_secs(1);

type Waiting = BTreeMap<String, Option<(String, Lenient<Check>)>>;

/// The witnesses, each with its newest unanswered check.
#[derive(Default)]
pub(super) struct Checks {
    waiting: Mutex<Waiting>,
    arrived: Notify,
}

impl Checks {
    fn waiting(&self) -> MutexGuard<'_, Waiting> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn name(&self, witness: String) {
        self.waiting().entry(witness).or_default();
    }

    /// Gives the marker back unless it is a witness's check.
    pub fn offer(&self, mut marker: MarkerBody) -> Option<MarkerBody> {
        let mut waiting = self.waiting();
        let Some((place, check)) = waiting.get_mut(&marker.producer).zip(marker.check.take())
        else {
            return Some(marker);
        };
        *place = Some((marker.marker, check));
        self.arrived.notify_one();
        None
    }

    fn take_all(&self) -> Vec<(String, (String, Lenient<Check>))> {
        self.waiting()
            .iter_mut()
            .filter_map(|(producer, check)| Some((producer.clone(), check.take()?)))
            .collect()
    }
}

impl<S: InboxStore> Consumer<S> {
    /// A producer that has no receipt queue has yet to start, and sends a check when it does.
    pub(super) async fn ask_for_checks(&self, reporter: &Reporter) {
        let producers: Vec<String> = self.checks.waiting().keys().cloned().collect();
        for producer in producers {
            let depth = with_timeout(
                LOOKUP_TIMEOUT,
                "broker",
                self.broker.depth(&Queue::receipts(&producer).name),
            )
            .await;
            if !matches!(depth, Ok(None)) {
                reporter.ask_for_a_check(producer);
            }
        }
    }

    pub(super) async fn answer_checks_for_ever(&self, reporter: &Reporter) {
        loop {
            self.checks.arrived.notified().await;
            for (producer, (marker, check)) in self.checks.take_all() {
                let answer = self.answer_check(&producer, &check).await;
                reporter.answer(producer, marker, answer);
            }
        }
    }

    async fn answer_check(&self, producer: &str, check: &Lenient<Check>) -> Option<Answer> {
        let recovery = self.recovery.as_ref()?;
        let part = self.reporting.part(format!("a check from {producer}"));
        let mut failures = 0;
        loop {
            let answering = async {
                recovery
                    .answer_check(&self.name, producer, check.get()?)
                    .await
            };
            match answering.await {
                Err(error @ Error::Unavailable(_)) => part.failed(error),
                // Anyone can write to the queue, so nonsense is dropped.
                answered => {
                    part.withdraw();
                    return answered.map_err(|error| part.stumbled(error)).ok();
                }
            }
            failures += 1;
            sleep(Backoff::RECONNECT.after(failures)).await;
        }
    }
}
