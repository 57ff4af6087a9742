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

-- The fence is written IS NOT DISTINCT FROM, which no index serves, so that rows are found by their key.
CREATE OR REPLACE FUNCTION outbox_settle(claim uuid, confirmed uuid[], failed uuid[], errors text[], refused boolean[], retry_seconds float8[],
                                         OUT settled integer, OUT unblocked boolean) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    aggregates uuid[];
    changed integer;
BEGIN
    -- Keeps a reclaim out. This locks its rows before outbox_lock, and would deadlock with one that held that and wanted them.
    PERFORM pg_advisory_xact_lock_shared('outbox_messages'::regclass::oid::integer, 3);
    WITH sent AS (
        UPDATE outbox_messages
        SET status = 'Processed', processed_on_utc = now(), error_message = NULL, claim_id = NULL, processing_started_at = NULL
        WHERE id = ANY (confirmed) AND claim_id IS NOT DISTINCT FROM claim
        RETURNING event_id, aggregate_id, sequence, consumers
    ), owed AS (
        -- In key order, as receipts are written, so that the two cannot deadlock.
        INSERT INTO outbox_deliveries (event_id, consumer, sequence, sent_at_utc)
        SELECT event_id, unnest(consumers) COLLATE "C", sequence, now() FROM sent ORDER BY 1, 2
        ON CONFLICT DO NOTHING
    )
    SELECT count(*), array_agg(DISTINCT aggregate_id) INTO settled, aggregates FROM sent;

    -- Claims went on until here, and may have parked rows behind the ones just sent.
    PERFORM outbox_lock(false);
    unblocked := outbox_unpark(aggregates);

    FOR i IN 1 .. cardinality(failed) LOOP
        UPDATE outbox_messages
        SET status = CASE WHEN retry_seconds[i] IS NULL THEN 'DeadLettered' ELSE 'Failed' END,
            retry_count = retry_count + 1, refusals = refusals + refused[i]::integer, error_message = errors[i],
            next_attempt_at = now() + make_interval(secs => retry_seconds[i]), claim_id = NULL, processing_started_at = NULL
        WHERE id = failed[i] AND claim_id IS NOT DISTINCT FROM claim;
        settled := settled + FOUND::integer;
    END LOOP;

    UPDATE outbox_messages SET status = 'Pending', claim_id = NULL, processing_started_at = NULL WHERE claim_id = claim;
    GET DIAGNOSTICS changed = ROW_COUNT;
    settled := settled + changed;
    unblocked := unblocked OR changed > 0;
END $$;

CREATE OR REPLACE FUNCTION outbox_reclaim(timeout_seconds float8, OUT reclaimed integer) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    -- Waits for the settles under way: see outbox_settle.
    PERFORM pg_advisory_xact_lock('outbox_messages'::regclass::oid::integer, 3);
    PERFORM outbox_lock(false);
    UPDATE outbox_messages SET status = 'Pending', claim_id = NULL, processing_started_at = NULL
    WHERE status = 'Processing' AND processing_started_at <= clock_timestamp() - make_interval(secs => timeout_seconds);
    GET DIAGNOSTICS reclaimed = ROW_COUNT;
END $$;
