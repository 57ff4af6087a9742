//! Unbinds the patterns that an operator has taken away.
//!
//! In each round, every replica tells the store which bindings its settings want. A binding that no
//! replica has wanted for a few rounds is unbound and forgotten. At its start a replica does not
//! wait for that, but unbinds at once what it does not want. The store goes on remembering such a
//! binding, because a replica with the older settings may still bind it again.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use tokio::time::sleep;

use super::context::Context;
use crate::{broker::Queue, error::Error, store::Binding, task::Task};

const MIN_ROUND: Duration = Duration::from_secs(1);
const MAX_ROUND: Duration = Duration::from_secs(60);
const ROUNDS_UNTIL_FORGOTTEN: u32 = 3;
const RETRY_DELAY: Duration = Duration::from_secs(2);

pub(super) struct BindingKeeper<'a> {
    context: &'a Context,
    task: Task,
    has_unbound_at_start: AtomicBool,
}

impl<'a> BindingKeeper<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self {
            context,
            task: context.reconciler_task.part("unbinding"),
            has_unbound_at_start: AtomicBool::new(false),
        }
    }

    /// If this fails, [`run`](Self::run) repeats it until it has succeeded.
    pub async fn unbind_at_start(&self) {
        let unbound = self.unbind_unwanted(Duration::ZERO).await;
        if self.task.observe(unbound).is_some() {
            self.has_unbound_at_start.store(true, Ordering::Relaxed);
        }
    }

    pub async fn run(&self) {
        let round = self
            .context
            .options
            .reconcile_after
            .clamp(MIN_ROUND, MAX_ROUND);
        let mut pause = RETRY_DELAY;
        loop {
            sleep(pause).await;
            self.context.status.until_running().await;
            if !self.has_unbound_at_start.load(Ordering::Relaxed) {
                self.unbind_at_start().await;
                continue;
            }

            let outcome = self.run_round(round * ROUNDS_UNTIL_FORGOTTEN).await;
            pause = match self.task.observe(outcome) {
                Some(()) => round,
                None => RETRY_DELAY,
            };
        }
    }

    async fn run_round(&self, unwanted_for: Duration) -> Result<(), Error> {
        for binding in self.unbind_unwanted(unwanted_for).await? {
            self.context.store.forget_binding(&binding).await?;
        }
        // Another replica or producer may have unbound what this one wants.
        if !self.context.outbox.operator_bindings().is_empty() {
            self.context.queues.declare().await?;
        }
        Ok(())
    }

    /// Gives the bindings that nobody has wanted for that long.
    async fn unbind_unwanted(&self, unwanted_for: Duration) -> Result<Vec<Binding>, Error> {
        let wanted = self.context.outbox.operator_bindings();
        let unwanted = self
            .context
            .store
            .note_bindings(wanted, unwanted_for)
            .await?;
        for binding in &unwanted {
            if !self.is_bound_by_a_consumer(binding) {
                self.unbind(binding).await?;
            }
        }
        Ok(unwanted)
    }

    /// The program itself may name a pattern that an operator has stopped giving.
    fn is_bound_by_a_consumer(&self, binding: &Binding) -> bool {
        self.context
            .outbox
            .consumer_queues()
            .any(|queue| queue.name == binding.queue && queue.bindings.contains(&binding.pattern))
    }

    async fn unbind(&self, binding: &Binding) -> Result<(), Error> {
        let Binding { queue, pattern } = binding;
        let target = Queue {
            name: queue.clone(),
            bindings: vec![pattern.clone()],
        };
        match self.context.broker.unbind(&target).await {
            Ok(()) => tracing::info!(queue, pattern, "unbound a pattern that is no longer given"),
            Err(error) => {
                // If the broker answers this, there is no outage. It will not let this user unbind
                // the pattern, and may never have let it be bound.
                self.context.broker.declare(&[]).await?;
                let advice = format!("{pattern} must be unbound from {queue} by hand");
                self.context
                    .reconciler_task
                    .part(advice)
                    .record_error(error);
            }
        }
        Ok(())
    }
}
