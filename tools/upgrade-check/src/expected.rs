//! What the upgrade changes on purpose. Everything else must stay as it was, though anything may be
//! added.
//!
//! Each entry that users would notice needs its line in `CHANGELOG.md`. The check fails for one
//! that matches nothing.

/// Differences in answers, routes, events, flags and metrics. Each is a part of the line that the
/// check prints for it, and `…` stands for any text.
pub const ACCEPTED: &[&str] = &[
    "-service raise-versions",
    "/personal-data events tracestate is gone",
    // `--unmended` can take the place of the id.
    "staffctl acknowledge, which requires just",
    // The route always required it, and its schema did not say so.
    "post /diagnostics/outbox/republish now requires reason",
    // The filter `status` is now a list, and a create's answer may have warnings.
    "/api/employees get parameters schema $ref is gone",
    "/api/employees/export get parameters schema $ref is gone",
    "post responses 201 … and is \"#/components/schemas/Created_",
    // The plan that would bring a leaver back is cancelled. `REWRITES` holds every other plan's row
    // to what it was.
    "plans…status was \"Planned\", and is \"Cancelled\"",
    "plans…reason was null, and is \"The employment had ended",
    "plans…updatedAtUtc was",
    "plans…version was",
    // A token in an endpoint's URL is masked, in its history too.
    "/api/webhooks…?token=InTheUrl\", and is …?token=***\"",
];

/// Cells that a migration rewrites.
pub struct Rewrite {
    /// The formats whose stored data has such rows.
    pub formats: &'static [u8],
    pub table: &'static str,
    /// An SQL condition on the rows as they are before the upgrade.
    pub rows: &'static str,
    /// These may change or be dropped. The rows' other cells must stay.
    pub columns: &'static [&'static str],
}

pub const REWRITES: &[Rewrite] = &[
    Rewrite {
        formats: &[1],
        table: "outbox_messages",
        rows: "status = 'Processing'",
        columns: &["status", "claim_id", "processing_started_at"],
    },
    Rewrite {
        formats: &[2],
        table: "outbox_messages",
        rows: "payload_json ? 'tracestate'",
        columns: &["payload_json", "payload_bytes"],
    },
    Rewrite {
        formats: &[2],
        table: "plans",
        rows: "status = 'Planned' AND application_id IS NOT NULL
               AND employee_id IN (SELECT id FROM employees WHERE status = 'Terminated')",
        columns: &["status", "version", "reason", "updated_at_utc"],
    },
    // A move that waited as a plan had no employment yet.
    Rewrite {
        formats: &[2],
        table: "hires",
        rows: "employment = 0",
        columns: &["employment"],
    },
    // Secrets are encrypted, and tokens in URLs masked.
    Rewrite {
        formats: &[2],
        table: "webhooks",
        rows: "true",
        columns: &["secret", "previous_secret"],
    },
    Rewrite {
        formats: &[2],
        table: "webhooks",
        rows: "url LIKE '%InTheUrl'",
        columns: &["url"],
    },
    Rewrite {
        formats: &[2],
        table: "history",
        rows: "changes::text LIKE '%InTheUrl%'",
        columns: &["changes"],
    },
    Rewrite {
        formats: &[2],
        table: "idempotency_keys",
        rows: "body LIKE '%whsec_%'",
        columns: &["body"],
    },
];

pub const DROPPED_TABLES: &[&str] = &["outbox_audit_subjects"];

/// What must have become of rewritten cells and dropped tables.
pub struct Outcome {
    pub formats: &'static [u8],
    /// The queries run in each database that has this table before the upgrade.
    pub table: &'static str,
    /// Runs before the upgrade, and must find something.
    pub expected: &'static str,
    /// Runs after it, and must give the same rows, in any order.
    pub found: &'static str,
}

pub const OUTCOMES: &[Outcome] = &[
    Outcome {
        formats: &[1],
        table: "outbox_messages",
        expected: "SELECT event_id, claim_id
                   FROM outbox_messages
                   WHERE status = 'Processing'",
        found: "SELECT message.event_id, claim.id
                FROM outbox_messages message
                JOIN outbox_claims claim ON claim.sequences @> message.sequence",
    },
    Outcome {
        formats: &[2],
        table: "outbox_messages",
        expected: "SELECT payload_json - 'tracestate', payload_json ->> 'tracestate'
                   FROM outbox_messages
                   WHERE payload_json ? 'tracestate'",
        found: "SELECT payload_json, tracestate
                FROM outbox_messages
                WHERE tracestate IS NOT NULL",
    },
    Outcome {
        formats: &[2],
        table: "outbox_audit_subjects",
        expected: "SELECT audit_id, aggregate_id FROM outbox_audit_subjects",
        found: "SELECT id, unnest(aggregate_ids) FROM outbox_audit",
    },
    Outcome {
        formats: &[2],
        table: "webhooks",
        expected: "SELECT id, replace(url, 'InTheUrl', '***'), NULL, NULL, previous_secret IS NULL
                FROM webhooks",
        found: "SELECT id, url, secret, previous_secret, encrypted_previous_secret IS NULL
                FROM webhooks",
    },
    Outcome {
        formats: &[2],
        table: "idempotency_keys",
        expected: "SELECT key, body::jsonb - 'secret'
                   FROM idempotency_keys
                   WHERE body LIKE '%whsec_%'",
        found: "SELECT key, body::jsonb
                FROM idempotency_keys
                WHERE encrypted_body IS NOT NULL",
    },
];
