//! Carrying a W3C trace context from a request to its events, and on to their handlers.

use std::collections::HashMap;

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

const TRACEPARENT: &str = "traceparent";

fn context_of(traceparent: &str) -> opentelemetry::Context {
    let carrier = HashMap::from([(TRACEPARENT.to_owned(), traceparent.to_owned())]);
    TraceContextPropagator::new().extract_with_context(&opentelemetry::Context::new(), &carrier)
}

fn traceparent_of(context: &opentelemetry::Context) -> Option<String> {
    let mut carrier = HashMap::new();
    TraceContextPropagator::new().inject_context(context, &mut carrier);
    carrier.remove(TRACEPARENT)
}

/// The header in its standard form, if it is valid.
pub(crate) fn valid_traceparent(header: &str) -> Option<String> {
    traceparent_of(&context_of(header))
}

pub fn continue_trace(span: &Span, traceparent: Option<&str>) {
    if let Some(traceparent) = traceparent {
        // It fails only where no traces are exported.
        let _ = span.set_parent(context_of(traceparent));
    }
}

pub(crate) fn current_traceparent() -> Option<String> {
    traceparent_of(&Span::current().context())
}
