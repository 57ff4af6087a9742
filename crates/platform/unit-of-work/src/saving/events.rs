//! Stamps events with their origin, and stages them in the outbox.

use shared_kernel::{Envelope, Event, Republished, clock};

use crate::{
    error::Result,
    origin::Origin,
    scope::TenantScope,
    step::mark_republished,
    unit::{BoxFuture, Unit},
};

impl Unit {
    /// Stages an event that is about many records, and so is an aggregate of its own.
    pub async fn announce_alone<E: Event>(
        &self,
        event: &E,
        republished: Option<Republished>,
    ) -> Result<()> {
        let mut envelope = Envelope::new(event, clock::new_id(), 1)?;
        if let Some(reason) = republished {
            mark_republished(&mut envelope, reason);
        }
        self.stage(vec![self.stamp(envelope, &self.origin)]).await
    }

    pub(super) fn stamp(&self, mut event: Envelope, origin: &Origin) -> Envelope {
        event.occurred_at_utc = self.now();
        event.tenant_id = Some(self.tenant().0);
        event.user_id = Some(origin.user_id.clone());
        event.correlation_id = Some(origin.correlation_id.clone());
        event.causation_id = origin.causation_id;
        event.traceparent.clone_from(&origin.trace.parent);
        event.tracestate.clone_from(&origin.trace.state);
        event
    }

    pub(super) fn stage(&self, events: Vec<Envelope>) -> BoxFuture<'_, Result<()>> {
        let outbox = &self.database.outbox;
        Box::pin(async move { Ok(outbox.stage(&*self.transaction, events).await?) })
    }
}
