-- Taking a batch of rows to send, in order within each aggregate.
--
-- A relay calls `outbox_claim`, reads the rows with `outbox_claimed`, publishes them, and ends the
-- claim through `settle.sql`. A claim is one row of `outbox_claims`, with the set of its rows'
-- sequence numbers. The rows are then in flight. They stay Pending in `outbox_messages`, so that a
-- claim need not write to them.
--
-- A row may be claimed only together with all earlier unsent rows of its aggregate. One that must
-- wait, as behind a row that failed or is in another claim, is parked. That takes it out of the
-- index of ready rows, so that later claims do not read it again and again. An aggregate's first
-- unsent row is never parked: whatever finishes a row unparks the next.

-- How many sequence numbers a set holds.
CREATE OR REPLACE FUNCTION outbox_count_sequences(sequences int8multirange)
RETURNS bigint
LANGUAGE plpgsql IMMUTABLE
AS $$
BEGIN
    RETURN (
        SELECT coalesce(sum(upper(part) - lower(part)), 0)
        FROM unnest(sequences) part
    );
END $$;

-- The sequence numbers of the rows in all claims. ORDER BY leads through the index, which forgets
-- ended claims sooner than the table does.
CREATE OR REPLACE FUNCTION outbox_in_flight()
RETURNS int8multirange
LANGUAGE plpgsql STABLE
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    RETURN (
        SELECT coalesce(range_agg(part), '{}')
        FROM (SELECT sequences FROM outbox_claims ORDER BY id) claims,
             unnest(sequences) part
    );
END $$;

-- The next Pending rows after `resume_after` that are neither parked nor in flight, each with the
-- size of those before it.
--
-- Sorting is off so that the ordered index is used even when the statistics say that nothing is
-- Pending. STABLE gives it the caller's snapshot. With a newer one, the claim would park a row that
-- it could not see to be its aggregate's first.
CREATE OR REPLACE FUNCTION outbox_ready(resume_after bigint, max_rows integer)
RETURNS TABLE (location tid, aggregate_id uuid, sequence bigint, bytes_before bigint, bytes integer)
LANGUAGE plpgsql STABLE
SET enable_sort = off
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    in_flight int8multirange := outbox_in_flight();
BEGIN
    RETURN QUERY
    SELECT message.ctid,
           message.aggregate_id,
           message.sequence,
           sum(message.payload_bytes) OVER (ORDER BY message.sequence ROWS UNBOUNDED PRECEDING)
               - message.payload_bytes,
           message.payload_bytes
    FROM outbox_messages message
    WHERE message.status = 'Pending'
      AND NOT message.parked
      AND message.sequence > resume_after
      AND NOT in_flight @> message.sequence
    ORDER BY message.sequence
    LIMIT max_rows;
END $$;

-- Claims a batch under the id `claim`, and counts its rows.
--
-- The batch ends at `max_rows` rows, or with the row that brings it to `max_bytes`. It has at most
-- `max_per_aggregate` rows of one aggregate. `scanned_to` is the `resume_after` with which the next
-- claim will find more ready rows, and null if there are none.
CREATE OR REPLACE FUNCTION outbox_claim(
    claim uuid,
    max_rows integer,
    max_bytes integer,
    max_per_aggregate integer,
    resume_after bigint,
    OUT claimed integer,
    OUT scanned_to bigint
)
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    in_flight int8multirange;
    to_claim int8multirange;
    to_wake tid[];
    to_park tid[];
    blocked_aggregates uuid[];
BEGIN
    PERFORM outbox_lock_unsent(durable => false);
    in_flight := outbox_in_flight();

    WITH ready AS MATERIALIZED (
        SELECT *
        FROM outbox_ready(resume_after, max_rows)
        WHERE bytes_before < max_bytes
    ),
    -- If the ready rows fill the batch, nothing after the last of them is looked at.
    scan_end AS MATERIALIZED (
        SELECT CASE
            WHEN count(*) = max_rows OR sum(bytes) >= max_bytes THEN max(sequence)
        END AS last_sequence
        FROM ready
    ),
    -- The aggregates that have a ready row, or a Failed one whose next attempt is due.
    candidates AS (
        SELECT aggregate_id
        FROM ready
        UNION
        (
            SELECT aggregate_id
            FROM outbox_messages
            WHERE next_attempt_at <= now()
            ORDER BY next_attempt_at
            LIMIT max_rows
        )
    ),
    -- Each one's first unsent rows. A row is in turn if it and all before it can be claimed.
    runs AS MATERIALIZED (
        SELECT run.location,
               run.sequence,
               run.bytes,
               run.was_waiting,
               bool_and(run.claimable) OVER so_far AS is_in_turn,
               row_number() OVER so_far AS ordinal
        FROM candidates candidate
        CROSS JOIN LATERAL (
            SELECT message.ctid AS location,
                   message.sequence,
                   message.payload_bytes AS bytes,
                   message.parked OR message.status = 'Failed' AS was_waiting,
                   (message.status = 'Pending' AND NOT in_flight @> message.sequence)
                       OR (
                           message.status = 'Failed'
                           AND coalesce(message.next_attempt_at <= now(), true)
                       ) AS claimable
            FROM outbox_messages message
            WHERE message.aggregate_id = candidate.aggregate_id
              AND message.unsent
              -- The number is the largest bigint.
              AND message.sequence
                  <= coalesce((SELECT last_sequence FROM scan_end), 9223372036854775807)
            ORDER BY message.sequence
            LIMIT max_per_aggregate
        ) run
        WINDOW so_far AS (
            PARTITION BY candidate.aggregate_id
            ORDER BY run.sequence
            ROWS UNBOUNDED PRECEDING
        )
    ),
    -- The oldest of the rows that are in turn, up to the batch's limits.
    taken AS MATERIALIZED (
        SELECT location, sequence, was_waiting
        FROM (
            SELECT location,
                   sequence,
                   was_waiting,
                   sum(bytes) OVER (ORDER BY sequence ROWS UNBOUNDED PRECEDING) - bytes
                       AS bytes_before
            FROM runs
            WHERE is_in_turn
            ORDER BY sequence
            LIMIT max_rows
        ) oldest
        WHERE bytes_before < max_bytes
    )
    SELECT (SELECT range_agg(int8range(sequence, sequence + 1)) FROM taken),
           ARRAY(SELECT location FROM taken WHERE was_waiting),
           -- A ready row that is not taken is parked, unless it is its aggregate's first.
           ARRAY(
               SELECT location FROM ready
               EXCEPT
               SELECT location FROM taken
               EXCEPT
               SELECT location FROM runs WHERE ordinal = 1
           ),
           (SELECT last_sequence FROM scan_end)
    INTO to_claim, to_wake, to_park, scanned_to;

    claimed := outbox_count_sequences(to_claim);
    IF claimed > 0 THEN
        INSERT INTO outbox_claims
        VALUES (claim, clock_timestamp(), to_claim);
    END IF;

    -- Every claimed row must be Pending and not parked, for `outbox_claimed` to find it.
    IF cardinality(to_wake) > 0 THEN
        UPDATE outbox_messages
        SET status = 'Pending',
            next_attempt_at = NULL,
            parked = false
        WHERE ctid = ANY (to_wake);
    END IF;

    IF cardinality(to_park) > 0 THEN
        WITH waiting AS (
            UPDATE outbox_messages
            SET parked = true
            WHERE ctid = ANY (to_park)
            RETURNING aggregate_id, consumers
        )
        SELECT array_agg(DISTINCT aggregate_id)
        INTO blocked_aggregates
        FROM waiting
        WHERE consumers <> '{}';

        -- A requeued row lies behind the scan, which must then start over.
        IF outbox_requeue_blockers(blocked_aggregates) THEN
            scanned_to := 0;
        END IF;
    END IF;
END $$;

-- The rows of a claim, with what is needed to publish them.
CREATE OR REPLACE FUNCTION outbox_claimed(claim uuid)
RETURNS TABLE (
    id uuid,
    event_id uuid,
    event_type varchar,
    aggregate_id uuid,
    payload text,
    traceparent text,
    tracestate text,
    refusals integer,
    sequence bigint
)
LANGUAGE plpgsql
SET enable_sort = off
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    RETURN QUERY
    SELECT message.id,
           message.event_id,
           message.event_type,
           message.aggregate_id,
           message.payload_json::text,
           message.traceparent,
           message.tracestate,
           message.refusals,
           message.sequence
    FROM outbox_claims claims,
         unnest(claims.sequences) part
    CROSS JOIN LATERAL (
        SELECT *
        FROM outbox_messages ready
        WHERE ready.status = 'Pending'
          AND NOT ready.parked
          AND ready.sequence >= lower(part)
          AND ready.sequence < upper(part)
        ORDER BY ready.sequence
    ) message
    WHERE claims.id = claim;
END $$;
