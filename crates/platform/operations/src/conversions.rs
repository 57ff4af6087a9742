//! Converts the kernel's results to the API's answers.
//!
//! These are functions and not `From` implementations, because this crate owns neither type. The
//! kernel's types are `#[non_exhaustive]`, so the compiler cannot point here when one grows. A new
//! field stays out of the API until it is added here, and a new status must be added here.

use api_types::diagnostics as api;
use shared_kernel::{self as kernel, adapter, postgres};
use web::Page;

pub(crate) fn page<Row, Answer>(
    page: postgres::Page<Row>,
    total: Option<u64>,
    convert: fn(Row) -> Answer,
) -> Page<Answer> {
    Page {
        items: page.items.into_iter().map(convert).collect(),
        next_cursor: page.next.map(|cursor| cursor.to_string()),
        total,
    }
}

pub(crate) fn outbox_summary(summary: postgres::OutboxSummary) -> api::OutboxSummary {
    let postgres::OutboxSummary {
        counts,
        processed_is_estimate,
        oldest_unsent_age_seconds,
        awaiting_receipt,
        consumers,
        staged_total,
        ..
    } = summary;

    api::OutboxSummary {
        counts: outbox_counts(counts),
        processed_is_estimate,
        oldest_unsent_age_seconds,
        awaiting_receipt,
        consumers: consumers.into_iter().map(consumer_backlog).collect(),
        staged_total,
    }
}

fn outbox_counts(counts: postgres::OutboxCounts) -> api::OutboxCounts {
    let postgres::OutboxCounts {
        pending,
        processing,
        failed,
        processed,
        dead_lettered,
        discarded,
        ..
    } = counts;

    api::OutboxCounts {
        pending,
        processing,
        failed,
        processed,
        dead_lettered,
        discarded,
    }
}

fn consumer_backlog(backlog: postgres::ConsumerBacklog) -> api::ConsumerBacklog {
    let postgres::ConsumerBacklog {
        consumer,
        awaiting,
        overdue,
        dead_lettered,
        disagreements,
        ..
    } = backlog;

    api::ConsumerBacklog {
        consumer,
        awaiting,
        overdue,
        dead_lettered,
        disagreements,
    }
}

pub(crate) fn outbox_row(row: postgres::OutboxRow) -> api::OutboxRow {
    let postgres::OutboxRow {
        id,
        event_id,
        event_type,
        status,
        sequence,
        aggregate_id,
        tenant_id,
        source_service,
        correlation_id,
        causation_id,
        occurred_at_utc,
        processed_on_utc,
        retry_count,
        error_message,
        claim_id,
        processing_started_at,
        next_attempt_at,
        blocked_by,
        bypassed,
        deliveries,
        payload,
        ..
    } = row;

    api::OutboxRow {
        id,
        event_id,
        event_type,
        status: outbox_status(status),
        sequence,
        aggregate_id,
        tenant_id,
        source_service,
        correlation_id,
        causation_id,
        occurred_at_utc,
        processed_on_utc,
        retry_count,
        error_message,
        claim_id,
        processing_started_at,
        next_attempt_at,
        blocked_by,
        bypassed,
        deliveries: deliveries.into_iter().map(delivery_row).collect(),
        payload,
    }
}

fn outbox_status(status: postgres::OutboxStatus) -> api::OutboxStatus {
    match status {
        postgres::OutboxStatus::Pending => api::OutboxStatus::Pending,
        postgres::OutboxStatus::Processing => api::OutboxStatus::Processing,
        postgres::OutboxStatus::Failed => api::OutboxStatus::Failed,
        postgres::OutboxStatus::Processed => api::OutboxStatus::Processed,
        postgres::OutboxStatus::DeadLettered => api::OutboxStatus::DeadLettered,
        postgres::OutboxStatus::Discarded => api::OutboxStatus::Discarded,
        other => unreachable!("the API has no status {other:?}"),
    }
}

fn delivery_row(row: postgres::DeliveryRow) -> api::DeliveryRow {
    let postgres::DeliveryRow {
        consumer,
        status,
        at_utc,
        error,
        resends,
        ..
    } = row;

    api::DeliveryRow {
        consumer,
        status: delivery_status(status),
        at_utc,
        error,
        resends,
    }
}

fn delivery_status(status: adapter::DeliveryStatus) -> api::DeliveryStatus {
    match status {
        adapter::DeliveryStatus::Awaiting => api::DeliveryStatus::Awaiting,
        adapter::DeliveryStatus::Handled => api::DeliveryStatus::Handled,
        adapter::DeliveryStatus::DeadLettered => api::DeliveryStatus::DeadLettered,
        adapter::DeliveryStatus::Discarded => api::DeliveryStatus::Discarded,
        other => unreachable!("the API has no status {other:?}"),
    }
}

pub(crate) fn inbox_summary(summary: postgres::InboxSummary) -> api::InboxSummary {
    let postgres::InboxSummary {
        counts,
        handled_is_estimate,
        last_handled_at_utc,
        ..
    } = summary;

    api::InboxSummary {
        counts: inbox_counts(counts),
        handled_is_estimate,
        last_handled_at_utc,
    }
}

fn inbox_counts(counts: postgres::InboxCounts) -> api::InboxCounts {
    let postgres::InboxCounts {
        handled,
        dead_lettered,
        discarded,
        ..
    } = counts;

    api::InboxCounts {
        handled,
        dead_lettered,
        discarded,
    }
}

pub(crate) fn inbox_row(row: postgres::InboxRow) -> api::InboxRow {
    let postgres::InboxRow {
        event_id,
        consumer,
        event_type,
        status,
        sequence,
        source_service,
        aggregate_id,
        tenant_id,
        correlation_id,
        changed_at_utc,
        failed_attempts,
        error_message,
        replay_due,
        payload,
        ..
    } = row;

    api::InboxRow {
        event_id,
        consumer,
        event_type,
        status: delivery_status(status),
        sequence,
        source_service,
        aggregate_id,
        tenant_id,
        correlation_id,
        changed_at_utc,
        failed_attempts,
        error_message,
        replay_due,
        payload,
    }
}

pub(crate) fn link_status(status: kernel::Status) -> api::Status {
    let kernel::Status {
        state, last_error, ..
    } = status;

    api::Status {
        state: link_state(state),
        last_error,
    }
}

fn link_state(state: kernel::LinkState) -> api::LinkState {
    match state {
        kernel::LinkState::Running => api::LinkState::Running,
        kernel::LinkState::BrokerUnavailable => api::LinkState::BrokerUnavailable,
        kernel::LinkState::BrokerBlocked => api::LinkState::BrokerBlocked,
        kernel::LinkState::Disabled => api::LinkState::Disabled,
        other => unreachable!("the API has no state {other:?}"),
    }
}

pub(crate) fn task_status(status: kernel::TaskStatus) -> api::TaskStatus {
    let kernel::TaskStatus {
        name,
        state,
        last_success_at_utc,
        last_error,
        last_error_at_utc,
        failing_since_utc,
        failures,
        ..
    } = status;

    api::TaskStatus {
        name: name.to_owned(),
        state: task_state(state),
        last_success_at_utc,
        last_error,
        last_error_at_utc,
        failing_since_utc,
        failures,
    }
}

fn task_state(state: kernel::TaskState) -> api::TaskState {
    match state {
        kernel::TaskState::Idle => api::TaskState::Idle,
        kernel::TaskState::Working => api::TaskState::Working,
        kernel::TaskState::Failing => api::TaskState::Failing,
        other => unreachable!("the API has no state {other:?}"),
    }
}

pub(crate) fn rewind(rewind: postgres::Rewind) -> api::Rewind {
    let postgres::Rewind {
        id,
        detected_at_utc,
        lost_after_utc,
        status,
        lost_event_count,
        acknowledged,
        acknowledged_at_utc,
        healed_at_utc,
        waiting_for,
        unhealed_event_count,
        gaps,
        ..
    } = rewind;

    api::Rewind {
        id,
        detected_at_utc,
        lost_after_utc,
        status: rewind_status(status),
        lost_event_count,
        acknowledged,
        acknowledged_at_utc,
        healed_at_utc,
        waiting_for,
        unhealed_event_count,
        gaps,
    }
}

fn rewind_status(status: postgres::RewindStatus) -> api::RewindStatus {
    match status {
        postgres::RewindStatus::Healing => api::RewindStatus::Healing,
        postgres::RewindStatus::Healed => api::RewindStatus::Healed,
        postgres::RewindStatus::Foreign => api::RewindStatus::Foreign,
        other => unreachable!("the API has no status {other:?}"),
    }
}

pub(crate) fn lost_event(event: postgres::LostEvent) -> api::LostEvent {
    let postgres::LostEvent {
        event_id,
        event_type,
        aggregate_id,
        tenant_id,
        occurred_at_utc,
        ..
    } = event;

    api::LostEvent {
        event_id,
        event_type,
        aggregate_id,
        tenant_id,
        occurred_at_utc,
    }
}

pub(crate) fn disagreement(disagreement: postgres::Disagreement) -> api::Disagreement {
    let postgres::Disagreement {
        event_id,
        consumer,
        event_type,
        aggregate_id,
        tenant_id,
        discarded_at_utc,
        status,
        ..
    } = disagreement;

    api::Disagreement {
        event_id,
        consumer,
        event_type,
        aggregate_id,
        tenant_id,
        discarded_at_utc,
        status: disagreement_status(status),
    }
}

fn disagreement_status(status: postgres::DisagreementStatus) -> api::DisagreementStatus {
    match status {
        postgres::DisagreementStatus::Mending => api::DisagreementStatus::Mending,
        postgres::DisagreementStatus::Unmended => api::DisagreementStatus::Unmended,
        other => unreachable!("the API has no status {other:?}"),
    }
}

pub(crate) fn audit_record(record: postgres::AuditRecord) -> api::AuditRecord {
    let postgres::AuditRecord {
        id,
        at_utc,
        user_id,
        side,
        action,
        event_id,
        filter,
        matched,
        reason,
        ..
    } = record;

    api::AuditRecord {
        id,
        at_utc,
        user_id,
        side,
        action,
        event_id,
        filter,
        matched,
        reason,
    }
}
