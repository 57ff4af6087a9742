//! A service's event handlers, each run in a unit of work that the inbox commits.

use std::{collections::BTreeSet, sync::Arc};

use operations::Recovery;
use sea_orm::DatabaseTransaction;
use shared_kernel::{
    Consumer, ConsumerOptions, Envelope, Event, EventSpec, HandlerResult, postgres::PostgresStore,
};
use tracing::{Instrument, Span};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use unit_of_work::{Cleanable, Database, Error, Origin, Result, Tenant, Trace};
use web::{AnsweringUnit, trace};

use crate::{cleaning::Cleaning, scheduler::ExpiryStep};

/// Events of one type, each with the unit of work in which it is handled. It is never empty.
pub type Batch<E> = Vec<(AnsweringUnit, Envelope<E>)>;

pub struct Handlers {
    consumer: Consumer<PostgresStore>,
    options: ConsumerOptions,
    database: Arc<Database>,
    catalog: Vec<EventSpec>,
    handled: BTreeSet<&'static str>,
    takes_any: bool,
    pub(crate) recovery: Option<Recovery>,
    pub(crate) expiry: Option<ExpiryStep>,
    pub(crate) cleanings: Vec<Cleaning>,
}

impl Handlers {
    pub(crate) fn new(
        consumer: Consumer<PostgresStore>,
        options: ConsumerOptions,
        database: &Arc<Database>,
        catalog: Vec<EventSpec>,
    ) -> Self {
        Self {
            consumer: consumer.waking(&database.outbox),
            options,
            database: Arc::clone(database),
            catalog,
            handled: BTreeSet::new(),
            takes_any: false,
            recovery: None,
            expiry: None,
            cleanings: Vec::new(),
        }
    }

    /// Refuses to start a service whose handlers differ from the catalog: its producers would wait
    /// for receipts in vain.
    pub(crate) fn into_consumer<'a>(
        self,
        owed: impl Iterator<Item = &'a EventSpec>,
    ) -> anyhow::Result<Consumer<PostgresStore>> {
        let owed: BTreeSet<_> = owed.map(|event| event.name).collect();
        let differing: Vec<_> = owed.symmetric_difference(&self.handled).collect();
        anyhow::ensure!(
            self.takes_any || differing.is_empty(),
            "the handlers and the catalog disagree about {differing:?}"
        );
        Ok(self.consumer.options(self.options))
    }

    /// Sets how the service makes its present state win once its database has gone back in time.
    #[must_use]
    pub fn recovering(self, recovery: Recovery) -> Self {
        Self {
            recovery: Some(recovery),
            ..self
        }
    }

    /// Sets the step by which retention erases idle people, where `CANDIDATE_RETENTION` is set.
    #[must_use]
    pub fn expiring(self, step: ExpiryStep) -> Self {
        Self {
            expiry: Some(step),
            ..self
        }
    }

    /// Cleans, at the start, those records of this kind that a migration has listed in
    /// `uncleaned_records`.
    #[must_use]
    pub fn cleaning<A: Cleanable>(mut self) -> Self {
        self.cleanings.push(Cleaning::of::<A>());
        self
    }

    /// Handles `E`. Events that the handler raises carry on its tenant, user, correlation and
    /// trace.
    #[must_use]
    pub fn on<E, Fut>(mut self, handler: fn(AnsweringUnit, Envelope<E>) -> Fut) -> Self
    where
        E: Event,
        Fut: Future<Output = Result<()>> + Send + 'static,
    {
        let topic = self.note_handled(E::NAME);
        let database = Arc::clone(&self.database);
        self.consumer = self.consumer.on(&topic, move |transaction, event| {
            let span = span_of(&event);
            let handling =
                unit_for(&database, transaction, &event, &span).map(|unit| handler(unit, event));
            in_spans(vec![span], handling)
        });
        self
    }

    /// As [`on`](Self::on), but a backlog comes several to a call: in order, and all of one tenant.
    /// Each event has a unit of its own, and they share one transaction.
    /// [`sign`](unit_of_work::Unit::sign) lets one save serve them all.
    #[must_use]
    pub fn on_batch<E, Fut>(mut self, handler: fn(Batch<E>) -> Fut) -> Self
    where
        E: Event,
        Fut: Future<Output = Result<()>> + Send + 'static,
    {
        let topic = self.note_handled(E::NAME);
        let database = Arc::clone(&self.database);
        self.consumer = self.consumer.on_batch(&topic, move |transaction, events| {
            let spans = Vec::from_iter(events.iter().map(span_of));
            let with_unit = |(event, span)| {
                Some((
                    unit_for(&database, Arc::clone(&transaction), &event, span)?,
                    event,
                ))
            };
            let batch: Option<Batch<E>> = events.into_iter().zip(&spans).map(with_unit).collect();
            in_spans(spans, batch.map(handler))
        });
        self
    }

    /// Gives the event's topic.
    fn note_handled(&mut self, name: &'static str) -> String {
        self.handled.insert(name);
        let spec = self.catalog.iter().find(|spec| spec.name == name);
        spec.map_or("", EventSpec::topic).to_owned()
    }

    /// Handles every event, of any type and as it came, for a service that keeps a log and raises
    /// nothing. One tenant's events come in one transaction at a time, since a log has one end; a
    /// backlog comes several to a call.
    #[must_use]
    pub fn on_any<Fut>(mut self, handler: fn(AnsweringUnit, Vec<Envelope>) -> Fut) -> Self
    where
        Fut: Future<Output = Result<()>> + Send + 'static,
    {
        let database = Arc::clone(&self.database);
        (
            self.takes_any,
            self.options.tenant_concurrency,
            self.options.asks_for_checks,
        ) = (true, 1, true);
        self.consumer = self.consumer.on_any(move |transaction, events| {
            let spans = Vec::from_iter(events.iter().map(span_of));
            let handling = unit_for(&database, transaction, &events[0], &spans[0])
                .map(|unit| handler(unit, events));
            in_spans(spans, handling)
        });
        self
    }
}

fn correlation_of<T>(event: &Envelope<T>) -> String {
    event
        .correlation_id
        .clone()
        .unwrap_or_else(|| event.event_id.to_string())
}

fn trace_of<T>(event: &Envelope<T>) -> Trace {
    Trace {
        parent: event.traceparent.clone(),
        state: event.tracestate.clone(),
    }
}

fn span_of<T>(event: &Envelope<T>) -> Span {
    let correlation_id = correlation_of(event);
    let span = tracing::info_span!(
        "handle", otel.name = event.event_type, otel.kind = "consumer", event_id = %event.event_id, correlation_id
    );
    trace::continue_trace(&span, &trace_of(event));
    span.set_attribute("messaging.system", "rabbitmq");
    span.set_attribute("messaging.operation.type", "process");
    span.set_attribute("messaging.message.id", event.event_id.to_string());
    span
}

/// An event that has no tenant gets none.
fn unit_for<T>(
    database: &Arc<Database>,
    transaction: Arc<DatabaseTransaction>,
    event: &Envelope<T>,
    span: &Span,
) -> Option<AnsweringUnit> {
    let origin = Origin {
        tenant: Tenant(event.tenant_id?),
        user_id: event
            .user_id
            .clone()
            .unwrap_or_else(|| event.source_service.clone()),
        correlation_id: correlation_of(event),
        causation_id: Some(event.event_id),
        trace: trace_of(event),
    };
    Some(span.in_scope(|| AnsweringUnit::within(transaction, database, origin, None)))
}

/// Every span lasts until the end, so that each event's trace shows the call that it shared.
async fn in_spans(
    spans: Vec<Span>,
    handling: Option<impl Future<Output = Result<()>>>,
) -> HandlerResult {
    // The inbox decides whether it was an outage. If it was not, the dead letter needs the cause's
    // words.
    handling
        .ok_or("the event has no tenantId")?
        .instrument(spans[0].clone())
        .await
        .map_err(|error| {
            if let Error::Unavailable(cause) | Error::Busy(cause) = error {
                cause
            } else {
                error.into()
            }
        })
}
