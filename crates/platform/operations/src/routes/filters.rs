//! Turns the API's filters for messages into the kernel's.

use api_types::diagnostics::{MessageFilter, RepairMany, TimeSpan};
use shared_kernel::postgres::Filter;
use unit_of_work::Error;
use uuid::Uuid;

pub(super) fn for_event(event_id: Uuid) -> Filter {
    let mut filter = Filter::default();
    filter.event_id = Some(event_id);
    filter
}

pub(super) fn for_list(query: &MessageFilter) -> Filter {
    let mut filter = Filter::default();
    filter.status = query.status.map(|status| status.to_string());
    filter.event_type.clone_from(&query.event_type);
    filter.aggregate_id = query.aggregate_id;
    filter.correlation_id.clone_from(&query.correlation_id);
    filter.tenant_id = query.tenant_id;
    filter.from = query.from.map(TimeSpan::first);
    filter.to = query.to.map(TimeSpan::last);
    filter.bypassed = query.bypassed;
    filter.awaiting_receipt = query.awaiting_receipt;
    filter
}

/// A repair with no filter is refused, since it would reach every message.
pub(super) fn for_repair(body: &RepairMany) -> Result<Filter, Error> {
    let filter = for_list(&MessageFilter {
        status: body.status,
        event_type: body.event_type.clone().map(String::from),
        aggregate_id: body.aggregate_id,
        correlation_id: body.correlation_id.clone().map(String::from),
        tenant_id: body.tenant_id,
        from: body.from,
        to: body.to,
        bypassed: body.bypassed,
        awaiting_receipt: None,
    });

    if filter == Filter::default() {
        let message = "give at least one of status, eventType, aggregateId, correlationId, \
                       tenantId, from, to and bypassed";
        return Err(Error::invalid("status", message));
    }
    Ok(filter)
}
