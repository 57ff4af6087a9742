//! Every metric, with its help text.

use metrics::{counter, describe_counter, describe_gauge, describe_histogram};

struct Metric {
    name: &'static str,
    help: &'static str,
}

/// These start at 0, because a counter that first appears at 1 shows no increase.
const PLAIN_COUNTERS: &[Metric] = &[
    Metric {
        name: "outbox_published_total",
        help: "Events that became Processed.",
    },
    Metric {
        name: "outbox_bypassed_total",
        help: "Events that an outside queue refused, and that the named consumers were sent \
               directly.",
    },
    Metric {
        name: "outbox_dead_lettered_total",
        help: "Events that the broker refused too often.",
    },
    Metric {
        name: "outbox_reclaimed_total",
        help: "Rows taken back from expired claims.",
    },
    Metric {
        name: "outbox_resent_total",
        help: "Events sent again, after a loss or by a replay.",
    },
    Metric {
        name: "outbox_receipts_total",
        help: "Receipts stored.",
    },
    Metric {
        name: "outbox_queues_replaced_total",
        help: "Queues that had no leader, and were made anew.",
    },
    Metric {
        name: "outbox_migration_retries_total",
        help: "Times that a migration gave way to a lock.",
    },
    Metric {
        name: "inbox_handled_total",
        help: "Events handled.",
    },
    Metric {
        name: "inbox_duplicates_total",
        help: "Repeats that the inbox dropped.",
    },
    Metric {
        name: "inbox_handler_failures_total",
        help: "Tries at which a handler failed.",
    },
    Metric {
        name: "inbox_dead_lettered_total",
        help: "Received messages that were given up.",
    },
    Metric {
        name: "plans_failed_total",
        help: "Planned changes that could not be applied on their day.",
    },
    Metric {
        name: "candidates_expired_total",
        help: "Candidates whom CANDIDATE_RETENTION erased.",
    },
    Metric {
        name: "http_connections_shed_total",
        help: "Connections closed to make room for new ones.",
    },
];

const LABELLED_COUNTERS: &[Metric] = &[
    Metric {
        name: "outbox_publish_failures_total",
        help: "Publishes that failed, by whether they were refused or interrupted.",
    },
    Metric {
        name: "outbox_markers_total",
        help: "Markers sent to consumers whose receipts were overdue.",
    },
    Metric {
        name: "retention_purged_total",
        help: "Finished rows deleted.",
    },
    Metric {
        name: "background_task_failures_total",
        help: "Things that went wrong in a background task.",
    },
    Metric {
        name: "http_requests_total",
        help: "Requests answered.",
    },
];

const GAUGES: &[Metric] = &[
    Metric {
        name: "database_up",
        help: "1 if this replica can write to its database.",
    },
    Metric {
        name: "outbox_relay_state",
        help: "1 for how this replica's relay stands with the broker.",
    },
    Metric {
        name: "inbox_consumer_state",
        help: "1 for how this replica's consumer stands with the broker.",
    },
    Metric {
        name: "outbox_messages",
        help: "Outbox rows, by status.",
    },
    Metric {
        name: "inbox_messages",
        help: "Inbox rows, by status.",
    },
    Metric {
        name: "outbox_oldest_unsent_age_seconds",
        help: "The age of the oldest Pending, Processing or Failed row.",
    },
    Metric {
        name: "outbox_awaiting_receipt",
        help: "Receipts that consumers owe.",
    },
    Metric {
        name: "outbox_overdue_receipts",
        help: "Receipts that have been missing for RECONCILE_AFTER.",
    },
    Metric {
        name: "outbox_consumer_dead_letters",
        help: "Events that a consumer reported as dead-lettered.",
    },
    Metric {
        name: "outbox_disagreements",
        help: "Discarded events that are neither made good nor acknowledged.",
    },
    Metric {
        name: "outbox_rewinds",
        help: "Times that the database was found to have gone back or to be another, by status.",
    },
    Metric {
        name: "outbox_unacknowledged_rewinds",
        help: "Rewinds that no operator has acknowledged.",
    },
    Metric {
        name: "outbox_lost_terminations",
        help: "Terminations that unacknowledged rewinds have lost.",
    },
    Metric {
        name: "inbox_queue_depth",
        help: "Messages that wait at the broker, or that a replica holds unfinished.",
    },
    Metric {
        name: "background_task_failing",
        help: "1 while some part of a background task fails.",
    },
    Metric {
        name: "background_task_last_success_timestamp_seconds",
        help: "When a background task last succeeded; 0 if never.",
    },
    Metric {
        name: "background_task_last_error_timestamp_seconds",
        help: "When something last went wrong in a background task; 0 if never.",
    },
];

const HISTOGRAMS: &[Metric] = &[
    Metric {
        name: "outbox_publish_latency_seconds",
        help: "From a change to the broker's confirm.",
    },
    Metric {
        name: "inbox_handling_latency_seconds",
        help: "From a change to the commit of its handler.",
    },
    Metric {
        name: "http_request_duration_seconds",
        help: "From a request's headers to its answer's.",
    },
];

pub(crate) fn describe_metrics() {
    for metric in PLAIN_COUNTERS.iter().chain(LABELLED_COUNTERS) {
        describe_counter!(metric.name, metric.help);
    }
    for metric in GAUGES {
        describe_gauge!(metric.name, metric.help);
    }
    for metric in HISTOGRAMS {
        describe_histogram!(metric.name, metric.help);
    }

    for metric in PLAIN_COUNTERS {
        counter!(metric.name).increment(0);
    }
    for cause in ["refused", "interrupted"] {
        counter!("outbox_publish_failures_total", "cause" => cause).increment(0);
    }
}
