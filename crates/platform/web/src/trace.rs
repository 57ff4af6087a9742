//! Carrying a W3C trace context from a request to its events, and on to their handlers.

use std::collections::HashMap;

use axum::http::HeaderMap;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;
use unit_of_work::Trace;

const TRACEPARENT: &str = "traceparent";
const TRACESTATE: &str = "tracestate";
/// The specification lets a longer state lose its last entries.
const STATE_BYTES: usize = 512;

fn context_of(trace: &Trace) -> opentelemetry::Context {
    let given = [(TRACEPARENT, &trace.parent), (TRACESTATE, &trace.state)];
    let carrier: HashMap<_, _> = given
        .into_iter()
        .filter_map(|(name, value)| Some((name.to_owned(), value.clone()?)))
        .collect();
    TraceContextPropagator::new().extract_with_context(&opentelemetry::Context::new(), &carrier)
}

fn trace_of(context: &opentelemetry::Context) -> Option<Trace> {
    let mut carrier = HashMap::new();
    TraceContextPropagator::new().inject_context(context, &mut carrier);
    let mut state = carrier.remove(TRACESTATE).unwrap_or_default();
    while state.len() > STATE_BYTES {
        state.truncate(state.rfind(',').unwrap_or(0));
    }
    Some(Trace {
        parent: Some(carrier.remove(TRACEPARENT)?),
        state: Some(state).filter(|state| !state.is_empty() && !state.contains('\t')),
    })
}

/// The headers in their standard form, as far as they are valid.
pub(crate) fn from_headers(headers: &HeaderMap) -> Trace {
    let Some(parent) = headers
        .get(TRACEPARENT)
        .and_then(|value| value.to_str().ok())
    else {
        return Trace::default();
    };
    let entries = headers
        .get_all(TRACESTATE)
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|list| list.split(','));
    let state = entries
        .map(str::trim)
        .filter(|entry| !entry.is_empty())
        .collect::<Vec<_>>()
        .join(",");
    trace_of(&context_of(&Trace {
        parent: Some(parent.to_owned()),
        state: Some(state),
    }))
    .unwrap_or_default()
}

pub fn continue_trace(span: &Span, trace: &Trace) {
    if trace.parent.is_some() {
        // It fails only where no traces are exported.
        let _ = span.set_parent(context_of(trace));
    }
}

pub(crate) fn current() -> Option<Trace> {
    trace_of(&Span::current().context())
}
