//! Carries a W3C trace context from a request to its events, and on to their handlers.

use std::collections::HashMap;

use axum::http::HeaderMap;
use opentelemetry::{Context, propagation::TextMapPropagator};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;
use unit_of_work::Trace;

const TRACEPARENT: &str = "traceparent";
const TRACESTATE: &str = "tracestate";

/// The specification lets a longer state lose its last entries.
const MAX_STATE_BYTES: usize = 512;

/// A request's trace headers in their standard form, as far as they are valid.
pub(crate) fn from_headers(headers: &HeaderMap) -> Trace {
    let Some(Ok(parent)) = headers.get(TRACEPARENT).map(|value| value.to_str()) else {
        return Trace::default();
    };
    let state_entries: Vec<&str> = headers
        .get_all(TRACESTATE)
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|list| http_server::list_entries(list, ','))
        .collect();
    let given = Trace {
        parent: Some(parent.to_owned()),
        state: Some(state_entries.join(",")),
    };

    // The propagator drops what is invalid.
    to_trace(&to_context(&given)).unwrap_or_default()
}

/// Makes a span a child of the one that `trace` names.
pub fn continue_trace(span: &Span, trace: &Trace) {
    if trace.parent.is_some() {
        // It fails only where no traces are exported.
        let _ = span.set_parent(to_context(trace));
    }
}

/// The trace of the present span, if traces are exported.
pub(crate) fn current() -> Option<Trace> {
    to_trace(&Span::current().context())
}

fn to_context(trace: &Trace) -> Context {
    let mut carrier = HashMap::new();
    if let Some(parent) = &trace.parent {
        carrier.insert(TRACEPARENT.to_owned(), parent.clone());
    }
    if let Some(state) = &trace.state {
        carrier.insert(TRACESTATE.to_owned(), state.clone());
    }
    TraceContextPropagator::new().extract_with_context(&Context::new(), &carrier)
}

fn to_trace(context: &Context) -> Option<Trace> {
    let mut carrier = HashMap::new();
    TraceContextPropagator::new().inject_context(context, &mut carrier);
    let parent = carrier.remove(TRACEPARENT)?;

    let mut state = carrier.remove(TRACESTATE).unwrap_or_default();
    while state.len() > MAX_STATE_BYTES {
        state.truncate(state.rfind(',').unwrap_or(0));
    }
    let is_usable = !state.is_empty() && !state.contains('\t');

    Some(Trace {
        parent: Some(parent),
        state: is_usable.then_some(state),
    })
}
