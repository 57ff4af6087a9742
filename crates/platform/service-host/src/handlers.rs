//! A service's event handlers.
//!
//! The kernel's consumer opens a transaction for an event, and commits it together with the inbox
//! row once the handler succeeds. This module wraps that transaction in a unit of work, and the
//! call in a span that continues the event's trace.

use std::{collections::BTreeSet, sync::Arc};

use sea_orm::DatabaseTransaction;
use shared_kernel::{
    BoxError, Consumer, ConsumerOptions, Envelope, Event, EventSpec, HandlerResult,
    postgres::PostgresStore,
};
use tracing::{Instrument, Span};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use unit_of_work::{Database, Error, Origin, Result, Tenant, Trace};
use uuid::Uuid;
use web::{AnsweringUnit, trace};

/// Events of one type, each with the unit of work in which it is handled. It is never empty.
pub type Batch<E> = Vec<(AnsweringUnit, Envelope<E>)>;

/// Collects the handlers of a service. See
/// [`ServiceBuilder::handlers`](crate::ServiceBuilder::handlers).
pub struct Handlers {
    consumer: Consumer<PostgresStore>,
    options: ConsumerOptions,
    database: Arc<Database>,
    catalog: Vec<EventSpec>,
    handled: BTreeSet<&'static str>,
    handles_any: bool,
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
            handles_any: false,
        }
    }

    /// Refuses to start a service whose handlers differ from the catalog: its producers would wait
    /// for receipts in vain.
    pub(crate) fn into_consumer<'a>(
        self,
        consumed: impl Iterator<Item = &'a EventSpec>,
    ) -> anyhow::Result<Consumer<PostgresStore>> {
        let consumed: BTreeSet<_> = consumed.map(|event| event.name).collect();
        let differing: Vec<_> = consumed.symmetric_difference(&self.handled).collect();
        anyhow::ensure!(
            self.handles_any || differing.is_empty(),
            "the handlers and the catalog disagree about {differing:?}"
        );
        Ok(self.consumer.options(self.options))
    }

    /// Handles `E`. Events that the handler raises carry on its tenant, user, correlation and
    /// trace.
    #[must_use]
    pub fn on<E, Fut>(mut self, handler: fn(AnsweringUnit, Envelope<E>) -> Fut) -> Self
    where
        E: Event,
        Fut: Future<Output = Result<()>> + Send + 'static,
    {
        let topic = self.register(E::NAME);
        let database = Arc::clone(&self.database);
        self.consumer = self.consumer.on(&topic, move |transaction, event| {
            let metadata = Metadata::of(&event);
            let span = metadata.span();
            let unit = metadata.unit(&database, transaction, &span);
            let handling = unit.map(|unit| handler(unit, event));
            in_spans(vec![span], handling)
        });
        self
    }

    /// As [`on`](Self::on), but a backlog comes several to a call: in order, and all of one tenant.
    /// Each event has a unit of its own, and they share one transaction.
    /// [`set_origin`](unit_of_work::Unit::set_origin) lets one save serve them all.
    #[must_use]
    pub fn on_batch<E, Fut>(mut self, handler: fn(Batch<E>) -> Fut) -> Self
    where
        E: Event,
        Fut: Future<Output = Result<()>> + Send + 'static,
    {
        let topic = self.register(E::NAME);
        let database = Arc::clone(&self.database);
        self.consumer = self.consumer.on_batch(&topic, move |transaction, events| {
            let spans = spans_of(&events);
            let with_unit = |(event, span)| {
                let unit = Metadata::of(&event).unit(&database, Arc::clone(&transaction), span)?;
                Some((unit, event))
            };
            let batch: Option<Batch<E>> = events.into_iter().zip(&spans).map(with_unit).collect();
            in_spans(spans, batch.map(handler))
        });
        self
    }

    /// Notes that the event has a handler, and returns its topic.
    fn register(&mut self, name: &'static str) -> String {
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
        self.handles_any = true;
        self.options.tenant_concurrency = 1;
        self.options.asks_for_checks = true;

        self.consumer = self.consumer.on_any(move |transaction, events| {
            let spans = spans_of(&events);
            let unit = Metadata::of(&events[0]).unit(&database, transaction, &spans[0]);
            let handling = unit.map(|unit| handler(unit, events));
            in_spans(spans, handling)
        });
        self
    }
}

/// An event's envelope without its data. What needs only this is compiled once, and not for each
/// type of event.
struct Metadata<'a> {
    event_id: Uuid,
    event_type: &'a str,
    source_service: &'a str,
    tenant_id: Option<i64>,
    user_id: Option<&'a str>,
    correlation_id: Option<&'a str>,
    traceparent: Option<&'a str>,
    tracestate: Option<&'a str>,
}

impl<'a> Metadata<'a> {
    fn of<T>(event: &'a Envelope<T>) -> Self {
        Self {
            event_id: event.event_id,
            event_type: &event.event_type,
            source_service: &event.source_service,
            tenant_id: event.tenant_id,
            user_id: event.user_id.as_deref(),
            correlation_id: event.correlation_id.as_deref(),
            traceparent: event.traceparent.as_deref(),
            tracestate: event.tracestate.as_deref(),
        }
    }

    fn correlation_id(&self) -> String {
        match self.correlation_id {
            Some(id) => id.to_owned(),
            None => self.event_id.to_string(),
        }
    }

    fn trace(&self) -> Trace {
        Trace {
            parent: self.traceparent.map(String::from),
            state: self.tracestate.map(String::from),
        }
    }

    fn span(&self) -> Span {
        let span = tracing::info_span!(
            "handle",
            otel.name = self.event_type,
            otel.kind = "consumer",
            event_id = %self.event_id,
            correlation_id = self.correlation_id()
        );
        trace::continue_trace(&span, &self.trace());

        span.set_attribute("messaging.system", "rabbitmq");
        span.set_attribute("messaging.operation.type", "process");
        span.set_attribute("messaging.message.id", self.event_id.to_string());
        span
    }

    /// `None` for an event that has no tenant.
    fn unit(
        &self,
        database: &Arc<Database>,
        transaction: Arc<DatabaseTransaction>,
        span: &Span,
    ) -> Option<AnsweringUnit> {
        let origin = Origin {
            tenant: Tenant(self.tenant_id?),
            user_id: self.user_id.unwrap_or(self.source_service).to_owned(),
            correlation_id: self.correlation_id(),
            causation_id: Some(self.event_id),
            trace: self.trace(),
        };
        Some(span.in_scope(|| AnsweringUnit::within(transaction, database, origin, None)))
    }
}

fn spans_of<T>(events: &[Envelope<T>]) -> Vec<Span> {
    events
        .iter()
        .map(|event| Metadata::of(event).span())
        .collect()
}

/// Runs a handler in the first span. The others last as long, so that each event's trace shows the
/// call that it shared.
async fn in_spans(
    spans: Vec<Span>,
    handling: Option<impl Future<Output = Result<()>>>,
) -> HandlerResult {
    let handling = handling.ok_or("the event has no tenantId")?;
    let result = handling.instrument(spans[0].clone()).await;
    result.map_err(cause_for_inbox)
}

/// The inbox decides for itself whether a failure was an outage. If it was not, the dead letter
/// needs the database's own message.
fn cause_for_inbox(error: Error) -> BoxError {
    match error {
        Error::Unavailable(cause) | Error::Busy(cause) => cause,
        other => other.into(),
    }
}
