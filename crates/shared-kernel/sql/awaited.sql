-- The receipts that a large batch is owed. They take one row for each consumer, until one of them needs a row of its own.

-- Settles share it, and whatever takes a receipt off a batch has it alone. So a receipt that overtakes its settle is
-- either seen by it, or sees its batch. Take it before any row of outbox_deliveries.
CREATE OR REPLACE FUNCTION outbox_lock_awaited(is_shared boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF is_shared THEN
        PERFORM pg_advisory_xact_lock_shared('outbox_messages'::regclass::oid::integer, 5);
    ELSE
        PERFORM pg_advisory_xact_lock('outbox_messages'::regclass::oid::integer, 5);
    END IF;
END $$;

-- Called under that lock.
CREATE OR REPLACE FUNCTION outbox_stop_awaiting(reporter text, reported int8multirange) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    batches tid[] := ARRAY(
        SELECT ctid FROM outbox_awaited WHERE span && reported AND (consumer = reporter AND sequences && reported) IS TRUE);
BEGIN
    IF cardinality(batches) > 0 THEN
        DELETE FROM outbox_awaited WHERE ctid = ANY (batches) AND sequences <@ reported;
        UPDATE outbox_awaited SET sequences = sequences - reported WHERE ctid = ANY (batches);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION outbox_awaited_since(owing text) RETURNS timestamptz LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN coalesce((SELECT sent_at_utc FROM outbox_awaited WHERE consumer = owing ORDER BY sent_at_utc LIMIT 1), 'infinity');
END $$;

-- Turns a consumer's oldest few batches from before an instant into Awaiting deliveries.
CREATE OR REPLACE FUNCTION outbox_spell_out(owing text, sent_before timestamptz) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    IF outbox_awaited_since(owing) < sent_before THEN
        PERFORM outbox_lock_awaited(false);
        WITH batches AS (
            DELETE FROM outbox_awaited WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM outbox_awaited WHERE consumer = owing AND sent_at_utc < sent_before ORDER BY sent_at_utc LIMIT 8))
            RETURNING sent_at_utc, events, sequences
        )
        INSERT INTO outbox_deliveries (event_id, consumer, sequence, sent_at_utc)
        SELECT sent.id, owing, m.sequence, sent_at_utc FROM batches, unnest(events) sent (id)
        CROSS JOIN LATERAL (SELECT sequence FROM outbox_messages WHERE event_id = sent.id LIMIT 1) m
        WHERE sequences @> m.sequence ORDER BY 1
        ON CONFLICT DO NOTHING;
    END IF;
END $$;
