-- Ending a claim: with its results, or because it has expired.

-- Called under the lock, for aggregates whose first unsent row is gone.
CREATE OR REPLACE FUNCTION outbox_unpark(aggregates uuid[]) RETURNS boolean LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    next_rows tid[] := ARRAY(
        SELECT next.ctid FROM unnest(aggregates) a (id) CROSS JOIN LATERAL (
            SELECT m.ctid FROM outbox_messages m WHERE m.aggregate_id = a.id AND m.parked ORDER BY m.sequence LIMIT 1
        ) next);
BEGIN
    IF cardinality(next_rows) > 0 THEN
        UPDATE outbox_messages SET parked = false WHERE ctid = ANY (next_rows);
    END IF;
    RETURN cardinality(next_rows) > 0;
END $$;

-- The fence. No index serves IS TRUE, so rows are found by their key.
CREATE OR REPLACE FUNCTION outbox_is_held(held int8multirange, status text, sequence bigint)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT (status = 'Pending' AND held @> sequence) IS TRUE
$$;

-- An outside queue refused the rows in `bypassed`, which are also confirmed, and those in `unwanted`, which also failed.
CREATE OR REPLACE FUNCTION outbox_settle(claim uuid, confirmed uuid[], failed uuid[], errors text[], refused boolean[], retry_seconds float8[],
                                         bypassed uuid[], unwanted uuid[], OUT settled integer, OUT unblocked boolean) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    -- Below this, a row for the batch would save nothing.
    is_large boolean := cardinality(confirmed) >= 16;
    held int8multirange;
    aggregates uuid[];
    released integer;
BEGIN
    IF cardinality(bypassed) > 0 THEN
        -- Not fenced: the queue refused the event, whoever settles it.
        INSERT INTO outbox_bypasses SELECT event_id FROM outbox_messages WHERE id = ANY (bypassed) ORDER BY 1 ON CONFLICT DO NOTHING;
    END IF;
    -- Keeps a reclaim out. This locks its rows before outbox_lock_unsent, and would deadlock with one that held that and wanted them.
    PERFORM pg_advisory_xact_lock_shared('outbox_messages'::regclass::oid::integer, 3);
    SELECT sequences INTO held FROM outbox_claims WHERE id = claim FOR UPDATE;
    IF is_large THEN
        PERFORM outbox_lock_awaited(true);
    END IF;
    WITH sent AS (
        UPDATE outbox_messages
        SET status = 'Processed', processed_on_utc = now(), error_message = NULL
        WHERE id = ANY (confirmed) AND outbox_is_held(held, status, sequence)
        RETURNING event_id, aggregate_id, sequence, consumers
    ), owed AS (
        SELECT event_id, unnest(consumers) COLLATE "C" AS consumer, sequence FROM sent
    ), one_by_one AS (
        -- In key order, as receipts are written, so that the two cannot deadlock.
        INSERT INTO outbox_deliveries (event_id, consumer, sequence, sent_at_utc)
        SELECT event_id, consumer, sequence, now() FROM owed WHERE NOT is_large ORDER BY 1, 2
        ON CONFLICT DO NOTHING
    ), together AS (
        INSERT INTO outbox_awaited (consumer, sent_at_utc, span, events, sequences)
        SELECT consumer, now(), int8range(min(sequence), max(sequence) + 1), array_agg(event_id), range_agg(int8range(sequence, sequence + 1))
        FROM owed
        WHERE is_large AND (SELECT true FROM outbox_deliveries d WHERE (d.event_id, d.consumer) = (owed.event_id, owed.consumer)) IS NULL
        GROUP BY consumer
    )
    SELECT count(*), array_agg(DISTINCT aggregate_id) INTO settled, aggregates FROM sent;

    -- Claims went on until here, and may have parked rows behind the ones just sent.
    PERFORM outbox_lock_unsent(false);
    unblocked := outbox_unpark(aggregates);

    FOR i IN 1 .. cardinality(failed) LOOP
        UPDATE outbox_messages
        SET status = CASE WHEN retry_seconds[i] IS NULL THEN 'DeadLettered' ELSE 'Failed' END,
            retry_count = retry_count + 1, refusals = refusals + refused[i]::integer, error_message = errors[i],
            next_attempt_at = now() + make_interval(secs => retry_seconds[i])
        WHERE id = failed[i] AND outbox_is_held(held, status, sequence);
        settled := settled + FOUND::integer;
    END LOOP;

    DELETE FROM outbox_claims WHERE id = claim;
    released := outbox_count(held) - settled;
    settled := settled + released;
    unblocked := unblocked OR released > 0;

    -- A claim may have parked an event behind one of these while it was still in flight.
    IF cardinality(unwanted) > 0 THEN
        aggregates := ARRAY(SELECT aggregate_id FROM outbox_messages WHERE id = ANY (outbox_holding_up(unwanted)));
        IF outbox_hurry(aggregates) THEN
            unblocked := true;
        END IF;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION outbox_reclaim(timeout_seconds float8, OUT reclaimed integer) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    -- Waits for the settles under way: see outbox_settle.
    PERFORM pg_advisory_xact_lock('outbox_messages'::regclass::oid::integer, 3);
    PERFORM outbox_lock_unsent(false);
    WITH expired AS (
        DELETE FROM outbox_claims WHERE started_at_utc <= clock_timestamp() - make_interval(secs => timeout_seconds) RETURNING sequences
    )
    SELECT coalesce(sum(outbox_count(sequences)), 0) INTO reclaimed FROM expired;
END $$;
