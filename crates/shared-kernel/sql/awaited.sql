-- The receipts that a large batch is owed.
--
-- An Awaiting row in `outbox_deliveries` for each event and consumer would be written twice: by the
-- settle, and by the receipt. So the settle of a large batch writes only one row for each consumer,
-- in `outbox_awaited`. Receipts take their events out of its `sequences`, and the last one deletes
-- it. If the events need rows of their own after all, as for a resend, the batch is expanded.

-- Takes the lock on `outbox_awaited`. Take it before any row of `outbox_deliveries`.
--
-- Settles share it, and whatever takes an event out of a batch has it alone. So a receipt that
-- overtakes its settle is either seen by the settle, or sees the settle's batch.
CREATE OR REPLACE FUNCTION outbox_lock_awaited(is_shared boolean)
RETURNS void
LANGUAGE plpgsql
AS $$
BEGIN
    IF is_shared THEN
        PERFORM pg_advisory_xact_lock_shared('outbox_messages'::regclass::oid::integer, 5);
    ELSE
        PERFORM pg_advisory_xact_lock('outbox_messages'::regclass::oid::integer, 5);
    END IF;
END $$;

-- Takes the events with these sequence numbers out of a consumer's batches. Call it under
-- `outbox_lock_awaited`.
CREATE OR REPLACE FUNCTION outbox_stop_awaiting(consumer_name text, reported int8multirange)
RETURNS void
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    batches tid[] := ARRAY(
        SELECT ctid
        FROM outbox_awaited
        WHERE span && reported
          AND (consumer = consumer_name AND sequences && reported) IS TRUE
    );
BEGIN
    IF cardinality(batches) > 0 THEN
        DELETE FROM outbox_awaited
        WHERE ctid = ANY (batches)
          AND sequences <@ reported;

        UPDATE outbox_awaited
        SET sequences = sequences - reported
        WHERE ctid = ANY (batches);
    END IF;
END $$;

-- When a consumer's oldest awaited batch was sent, or infinity if it has none.
CREATE OR REPLACE FUNCTION outbox_awaited_since(consumer_name text)
RETURNS timestamptz
LANGUAGE plpgsql STABLE
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    RETURN coalesce(
        (
            SELECT sent_at_utc
            FROM outbox_awaited
            WHERE consumer = consumer_name
            ORDER BY sent_at_utc
            LIMIT 1
        ),
        'infinity'
    );
END $$;

-- Turns a consumer's oldest few batches from before `sent_before` into Awaiting deliveries.
CREATE OR REPLACE FUNCTION outbox_expand_awaited(consumer_name text, sent_before timestamptz)
RETURNS void
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    IF outbox_awaited_since(consumer_name) < sent_before THEN
        PERFORM outbox_lock_awaited(is_shared => false);

        WITH batches AS (
            DELETE FROM outbox_awaited
            WHERE ctid = ANY (ARRAY(
                SELECT ctid
                FROM outbox_awaited
                WHERE consumer = consumer_name
                  AND sent_at_utc < sent_before
                ORDER BY sent_at_utc
                LIMIT 8
            ))
            RETURNING sent_at_utc, events, sequences
        )
        INSERT INTO outbox_deliveries (event_id, consumer, sequence, sent_at_utc)
        SELECT sent.id, consumer_name, message.sequence, sent_at_utc
        FROM batches,
             unnest(events) sent (id)
        CROSS JOIN LATERAL (
            SELECT sequence
            FROM outbox_messages
            WHERE event_id = sent.id
            LIMIT 1
        ) message
        WHERE sequences @> message.sequence
        ORDER BY 1
        ON CONFLICT DO NOTHING;
    END IF;
END $$;
