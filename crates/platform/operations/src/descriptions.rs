//! Every metric, with its help text.

use metrics::{counter, describe_counter, describe_gauge, describe_histogram};

/// These start at 0, because a counter that first appears at 1 shows no increase.
const PLAIN_COUNTERS: &[(&str, &str)] = &[
    ("outbox_published_total", "Events that became Processed."),
    (
        "outbox_bypassed_total",
        "Events that an outside queue refused, and that the named consumers were sent directly.",
    ),
    (
        "outbox_dead_lettered_total",
        "Events that the broker refused too often.",
    ),
    (
        "outbox_reclaimed_total",
        "Rows taken back from expired claims.",
    ),
    (
        "outbox_resent_total",
        "Events sent again, after a loss or by a replay.",
    ),
    ("outbox_receipts_total", "Receipts stored."),
    (
        "outbox_queues_replaced_total",
        "Queues that had no leader, and were made anew.",
    ),
    (
        "outbox_migration_retries_total",
        "Times that a migration gave way to a lock.",
    ),
    ("inbox_handled_total", "Events handled."),
    ("inbox_duplicates_total", "Repeats that the inbox dropped."),
    (
        "inbox_handler_failures_total",
        "Tries at which a handler failed.",
    ),
    (
        "inbox_dead_lettered_total",
        "Received messages that were given up.",
    ),
    (
        "plans_failed_total",
        "Planned changes that could not be applied on their day.",
    ),
    (
        "candidates_expired_total",
        "Candidates whom CANDIDATE_RETENTION erased.",
    ),
    (
        "http_connections_shed_total",
        "Connections closed to make room for new ones.",
    ),
];

const LABELLED_COUNTERS: &[(&str, &str)] = &[
    (
        "outbox_publish_failures_total",
        "Publishes that failed, by whether they were refused or interrupted.",
    ),
    (
        "outbox_markers_total",
        "Markers sent to consumers whose receipts were overdue.",
    ),
    ("retention_purged_total", "Finished rows deleted."),
    (
        "background_task_failures_total",
        "Things that went wrong in a background task.",
    ),
    ("http_requests_total", "Requests answered."),
];

const GAUGES: &[(&str, &str)] = &[
    (
        "database_up",
        "1 if this replica can write to its database.",
    ),
    (
        "outbox_relay_state",
        "1 for how this replica's relay stands with the broker.",
    ),
    (
        "inbox_consumer_state",
        "1 for how this replica's consumer stands with the broker.",
    ),
    ("outbox_messages", "Outbox rows, by status."),
    ("inbox_messages", "Inbox rows, by status."),
    (
        "outbox_oldest_unsent_age_seconds",
        "The age of the oldest Pending, Processing or Failed row.",
    ),
    ("outbox_awaiting_receipt", "Receipts that consumers owe."),
    (
        "outbox_overdue_receipts",
        "Receipts that have been missing for RECONCILE_AFTER.",
    ),
    (
        "outbox_consumer_dead_letters",
        "Events that a consumer reported as dead-lettered.",
    ),
    (
        "outbox_disagreements",
        "Discarded events that are neither made good nor acknowledged.",
    ),
    (
        "outbox_rewinds",
        "Times that the database was found to have gone back or to be another, by status.",
    ),
    (
        "outbox_unacknowledged_rewinds",
        "Rewinds that no operator has acknowledged.",
    ),
    (
        "outbox_lost_terminations",
        "Terminations that unacknowledged rewinds have lost.",
    ),
    (
        "inbox_queue_depth",
        "Messages that wait at the broker, or that a replica holds unfinished.",
    ),
    (
        "background_task_failing",
        "1 while some part of a background task fails.",
    ),
    (
        "background_task_last_success_timestamp_seconds",
        "When a background task last succeeded; 0 if never.",
    ),
    (
        "background_task_last_error_timestamp_seconds",
        "When something last went wrong in a background task; 0 if never.",
    ),
];

const HISTOGRAMS: &[(&str, &str)] = &[
    (
        "outbox_publish_latency_seconds",
        "From a change to the broker's confirm.",
    ),
    (
        "inbox_handling_latency_seconds",
        "From a change to the commit of its handler.",
    ),
    (
        "http_request_duration_seconds",
        "From a request's headers to its answer's.",
    ),
];

pub(crate) fn describe_metrics() {
    PLAIN_COUNTERS
        .iter()
        .chain(LABELLED_COUNTERS)
        .for_each(|&(name, help)| describe_counter!(name, help));
    GAUGES
        .iter()
        .for_each(|&(name, help)| describe_gauge!(name, help));
    HISTOGRAMS
        .iter()
        .for_each(|&(name, help)| describe_histogram!(name, help));
    PLAIN_COUNTERS
        .iter()
        .for_each(|&(name, _)| counter!(name).increment(0));
    for cause in ["refused", "interrupted"] {
        counter!("outbox_publish_failures_total", "cause" => cause).increment(0);
    }
}
