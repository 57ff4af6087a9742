//! Unbinds the patterns that an operator has taken away.

use std::{sync::atomic::Ordering, time::Duration};

use tokio::time::sleep;

use super::Relay;
use crate::{Error, broker::Queue, store::Binding};

/// A replica that still wants a binding says so in each round, so this many silent rounds mean that
/// none does.
const SILENT_ROUNDS: u32 = 3;
const TRY_AGAIN_AFTER: Duration = Duration::from_secs(2);

impl Relay {
    /// Unbinds at once what this replica does not want. The store goes on remembering it, because a
    /// replica with the older settings may still bind it again.
    pub(super) async fn unbind_at_start(&self) {
        if self
            .reconciler
            .part("unbinding")
            .observe(self.unbind(Duration::ZERO).await)
            .is_some()
        {
            self.has_unbound.store(true, Ordering::Relaxed);
        }
    }

    pub(super) async fn keep_bindings(&self) {
        let round = self
            .options
            .reconcile_after
            .clamp(Duration::from_secs(1), Duration::from_secs(60));
        let mut pause = TRY_AGAIN_AFTER;
        loop {
            sleep(pause).await;
            self.status.until_running().await;
            if self.has_unbound.load(Ordering::Relaxed) {
                let kept = self
                    .reconciler
                    .part("unbinding")
                    .observe(self.keep_bindings_once(round * SILENT_ROUNDS).await);
                pause = if kept.is_some() {
                    round
                } else {
                    TRY_AGAIN_AFTER
                };
            } else {
                self.unbind_at_start().await;
            }
        }
    }

    async fn keep_bindings_once(&self, unwanted_for: Duration) -> Result<(), Error> {
        for binding in self.unbind(unwanted_for).await? {
            self.store.forget_binding(&binding).await?;
        }
        // Another replica or producer may have unbound what this one wants.
        if self.outbox.configured().is_empty() {
            Ok(())
        } else {
            self.queues.declare().await
        }
    }

    async fn unbind(&self, unwanted_for: Duration) -> Result<Vec<Binding>, Error> {
        let unwanted = self
            .store
            .note_bindings(self.outbox.configured(), unwanted_for)
            .await?;
        for Binding {
            queue: name,
            pattern,
        } in &unwanted
        {
            let mut queues = self.outbox.consumers().iter().map(|(_, queue)| queue);
            if !queues.any(|queue| queue.name == *name && queue.bindings.contains(pattern)) {
                match self
                    .broker
                    .unbind(&Queue {
                        name: name.clone(),
                        bindings: vec![pattern.clone()],
                    })
                    .await
                {
                    Ok(()) => tracing::info!(
                        queue = name,
                        pattern,
                        "unbound a pattern that is no longer given"
                    ),
                    Err(error) => {
                        // If the broker is there, it will not let this user unbind it, and may
                        // never have let it be bound.
                        self.broker.declare(&[]).await?;
                        self.reconciler
                            .part(format!("{pattern} must be unbound from {name} by hand"))
                            .stumbled(error);
                    }
                }
            }
        }
        Ok(unwanted)
    }
}
