-- Ending a claim: with its results, or because it has expired.
--
-- A relay that has published a claim's rows settles it. Each row becomes Processed, Failed or
-- DeadLettered, or is released for the next claim if it was not tried. If a relay dies, another
-- reclaims: it deletes the expired claim, which releases all its rows.
--
-- A relay that was only slow may still settle after that. Its claim is gone by then, so it changes
-- no row. That rule is the fence: see `outbox_is_claimed`.

-- Unparks the first parked row of each of these aggregates, and tells whether there was any. Call
-- it under `outbox_lock_unsent`, for aggregates whose first unsent row has just been finished.
CREATE OR REPLACE FUNCTION outbox_unpark(aggregates uuid[])
RETURNS boolean
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    next_rows tid[] := ARRAY(
        SELECT first_parked.ctid
        FROM unnest(aggregates) wanted (id)
        CROSS JOIN LATERAL (
            SELECT message.ctid
            FROM outbox_messages message
            WHERE message.aggregate_id = wanted.id
              AND message.parked
            ORDER BY message.sequence
            LIMIT 1
        ) first_parked
    );
BEGIN
    IF cardinality(next_rows) > 0 THEN
        UPDATE outbox_messages
        SET parked = false
        WHERE ctid = ANY (next_rows);
    END IF;

    RETURN cardinality(next_rows) > 0;
END $$;

-- The fence: whether a row is still one of a claim's. `claimed` is null for a claim that is gone.
-- No index serves IS TRUE, so the caller's rows are found by their key.
CREATE OR REPLACE FUNCTION outbox_is_claimed(claimed int8multirange, status text, sequence bigint)
RETURNS boolean
LANGUAGE sql IMMUTABLE
AS $$
    SELECT (status = 'Pending' AND claimed @> sequence) IS TRUE
$$;

-- Writes a claim's results, and ends it.
--
--   confirmed       the rows that the broker took
--   failed          the rows that it did not take. The next three arrays run parallel to this one
--   errors          why
--   refused         whether the failure counts as a refusal
--   retry_seconds   the wait until the next attempt; null makes the row DeadLettered
--   bypassed        those of the confirmed rows that an outside queue refused: see `bypass.sql`
--   unwanted        those of the failed rows that an outside queue refused
--
-- `settled` counts the rows that were still in the claim. `unblocked` tells whether rows have
-- become ready that the relay's scan may have passed.
CREATE OR REPLACE FUNCTION outbox_settle(
    claim uuid,
    confirmed uuid[],
    failed uuid[],
    errors text[],
    refused boolean[],
    retry_seconds float8[],
    bypassed uuid[],
    unwanted uuid[],
    OUT settled integer,
    OUT unblocked boolean
)
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    -- For a smaller batch, a row in `outbox_awaited` would save nothing.
    is_large boolean := cardinality(confirmed) >= 16;
    claimed int8multirange;
    aggregates uuid[];
    released integer;
BEGIN
    -- This is not fenced: the queue refused the event, whoever settles it.
    IF cardinality(bypassed) > 0 THEN
        INSERT INTO outbox_bypasses
        SELECT event_id
        FROM outbox_messages
        WHERE id = ANY (bypassed)
        ORDER BY 1
        ON CONFLICT DO NOTHING;
    END IF;

    -- This keeps a reclaim out. A settle locks its rows before `outbox_lock_unsent`, and would
    -- deadlock with a reclaim that held that lock and wanted the rows.
    PERFORM pg_advisory_xact_lock_shared('outbox_messages'::regclass::oid::integer, 3);

    SELECT sequences
    INTO claimed
    FROM outbox_claims
    WHERE id = claim
    FOR UPDATE;

    IF is_large THEN
        PERFORM outbox_lock_awaited(is_shared => true);
    END IF;

    -- The confirmed rows become Processed, and each of their named consumers owes a receipt, unless
    -- that has come already.
    WITH sent AS (
        UPDATE outbox_messages
        SET status = 'Processed',
            processed_on_utc = now(),
            error_message = NULL
        WHERE id = ANY (confirmed)
          AND outbox_is_claimed(claimed, status, sequence)
        RETURNING event_id, aggregate_id, sequence, consumers
    ),
    owed AS (
        SELECT event_id, unnest(consumers) COLLATE "C" AS consumer, sequence
        FROM sent
    ),
    -- These go in key order, as receipts do, so that the two cannot deadlock.
    awaited_singly AS (
        INSERT INTO outbox_deliveries (event_id, consumer, sequence, sent_at_utc)
        SELECT event_id, consumer, sequence, now()
        FROM owed
        WHERE NOT is_large
        ORDER BY 1, 2
        ON CONFLICT DO NOTHING
    ),
    awaited_as_batch AS (
        INSERT INTO outbox_awaited (consumer, sent_at_utc, span, events, sequences)
        SELECT consumer,
               now(),
               int8range(min(sequence), max(sequence) + 1),
               array_agg(event_id),
               range_agg(int8range(sequence, sequence + 1))
        FROM owed
        WHERE is_large
          AND (
              SELECT true
              FROM outbox_deliveries delivery
              WHERE (delivery.event_id, delivery.consumer) = (owed.event_id, owed.consumer)
          ) IS NULL
        GROUP BY consumer
    )
    SELECT count(*), array_agg(DISTINCT aggregate_id)
    INTO settled, aggregates
    FROM sent;

    -- Other claims went on until here, and may have parked rows behind the ones just sent.
    PERFORM outbox_lock_unsent(durable => false);
    unblocked := outbox_unpark(aggregates);

    FOR i IN 1 .. cardinality(failed) LOOP
        UPDATE outbox_messages
        SET status = CASE WHEN retry_seconds[i] IS NULL THEN 'DeadLettered' ELSE 'Failed' END,
            retry_count = retry_count + 1,
            refusals = refusals + refused[i]::integer,
            error_message = errors[i],
            next_attempt_at = now() + make_interval(secs => retry_seconds[i])
        WHERE id = failed[i]
          AND outbox_is_claimed(claimed, status, sequence);

        settled := settled + FOUND::integer;
    END LOOP;

    -- Ending the claim releases the rows that have no result.
    DELETE FROM outbox_claims
    WHERE id = claim;

    released := outbox_count_sequences(claimed) - settled;
    settled := settled + released;
    unblocked := unblocked OR released > 0;

    -- A claim may have parked an event behind an unwanted one while that was still in flight.
    IF cardinality(unwanted) > 0 THEN
        aggregates := ARRAY(
            SELECT aggregate_id
            FROM outbox_messages
            WHERE id = ANY (outbox_find_blockers(unwanted))
        );
        IF outbox_requeue_blockers(aggregates) THEN
            unblocked := true;
        END IF;
    END IF;
END $$;

-- Deletes the claims that are older than the timeout, and counts the rows that this releases.
CREATE OR REPLACE FUNCTION outbox_reclaim(timeout_seconds float8, OUT reclaimed integer)
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    -- This waits for the settles that are under way: see `outbox_settle`.
    PERFORM pg_advisory_xact_lock('outbox_messages'::regclass::oid::integer, 3);
    PERFORM outbox_lock_unsent(durable => false);

    WITH expired AS (
        DELETE FROM outbox_claims
        WHERE started_at_utc <= clock_timestamp() - make_interval(secs => timeout_seconds)
        RETURNING sequences
    )
    SELECT coalesce(sum(outbox_count_sequences(sequences)), 0)
    INTO reclaimed
    FROM expired;
END $$;
