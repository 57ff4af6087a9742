-- Gives claims, trace states and a repair's subjects one form each, and ends the use of triggers.
LOCK TABLE outbox_messages, outbox_deliveries, inbox_messages, outbox_claims, outbox_audit, outbox_audit_subjects;

-- The purge functions do this work themselves.
DROP FUNCTION outbox_note_purge, outbox_keep_awaited CASCADE;

-- These are gone, or `sql/` has them with another signature.
DROP FUNCTION IF EXISTS
    outbox_claimed,
    outbox_due_checks,
    outbox_is_held(uuid, int8multirange, uuid, text, bigint),
    outbox_leased_resends,
    outbox_settle(uuid, uuid[], uuid[], text[], boolean[], float8[]),
    outbox_settle_bypassing,
    inbox_dead_letter(text, uuid, text, text, uuid, text, bigint, bytea, text, text, integer),
    inbox_dead_letter_at;

-- Programs from before this migration start on any schema, and would damage this one. Each calls this as it starts.
CREATE OR REPLACE FUNCTION outbox_lock(durable boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'a newer release has migrated this database; run that release, or restore a backup from before the upgrade';
END $$;

DROP INDEX
    ix_outbox_messages_claim,
    ix_outbox_messages_correlation,
    ix_outbox_messages_aggregate,
    ix_outbox_messages_event_type,
    ix_outbox_messages_tenant;

-- A claim that is written in its rows keeps its id and its start, and expires like any other.
INSERT INTO outbox_claims (id, started_at_utc, sequences)
SELECT claim_id, coalesce(min(processing_started_at), now()), range_agg(int8range(sequence, sequence + 1))
FROM outbox_messages
WHERE status = 'Processing' AND claim_id IS NOT NULL
GROUP BY claim_id;

UPDATE outbox_messages
SET status = 'Pending', claim_id = NULL, processing_started_at = NULL
WHERE status = 'Processing';

ALTER TABLE outbox_messages ADD COLUMN tracestate text;

UPDATE outbox_messages
SET tracestate = payload_json ->> 'tracestate', payload_json = payload_json - 'tracestate'
WHERE payload_json ? 'tracestate';

-- The operators' indexes.
CREATE INDEX ix_outbox_messages_correlation ON outbox_messages (correlation_id) WHERE correlation_id IS NOT NULL;
CREATE INDEX ix_outbox_messages_aggregate ON outbox_messages (aggregate_id);
CREATE INDEX ix_outbox_messages_event_type ON outbox_messages (event_type);
CREATE INDEX ix_outbox_messages_tenant ON outbox_messages (tenant_number);

-- Whose event a repair of a single message was about. The outbox and the inbox can each have one under that id.
ALTER TABLE outbox_audit ADD COLUMN aggregate_ids uuid[] NOT NULL DEFAULT '{}';

UPDATE outbox_audit audit
SET aggregate_ids = subjects.aggregate_ids
FROM (SELECT audit_id, array_agg(aggregate_id) AS aggregate_ids FROM outbox_audit_subjects GROUP BY audit_id) subjects
WHERE subjects.audit_id = audit.id;

DROP TABLE outbox_audit_subjects;
