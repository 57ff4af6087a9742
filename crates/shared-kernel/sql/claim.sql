-- Taking a batch of rows to send, in order within each aggregate.

CREATE OR REPLACE FUNCTION outbox_count(sequences int8multirange) RETURNS bigint LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN (SELECT coalesce(sum(upper(part) - lower(part)), 0) FROM unnest(sequences) part);
END $$;

-- The rows of all claims. The order leads through the index, which forgets ended claims sooner than the table.
CREATE OR REPLACE FUNCTION outbox_in_flight() RETURNS int8multirange LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (SELECT coalesce(range_agg(part), '{}') FROM (SELECT sequences FROM outbox_claims ORDER BY id) claims, unnest(sequences) part);
END $$;

-- Sorting is off so that the ordered index is used even when the statistics say that nothing is Pending.
-- STABLE gives it the caller's snapshot. With a newer one, the claim would park a row that it could not see to be first.
CREATE OR REPLACE FUNCTION outbox_ready(resume_after bigint, batch integer)
RETURNS TABLE (location tid, aggregate_id uuid, sequence bigint, bytes_before bigint, bytes integer)
LANGUAGE plpgsql STABLE SET enable_sort = off
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    in_flight int8multirange := outbox_in_flight();
BEGIN
    RETURN QUERY SELECT m.ctid, m.aggregate_id, m.sequence,
                        sum(m.payload_bytes) OVER (ORDER BY m.sequence ROWS UNBOUNDED PRECEDING) - m.payload_bytes, m.payload_bytes
        FROM outbox_messages m
        WHERE m.status = 'Pending' AND NOT m.parked AND m.sequence > resume_after AND NOT in_flight @> m.sequence
        ORDER BY m.sequence LIMIT batch;
END $$;

-- A batch ends at `batch` rows, or with the row that brings it to `batch_bytes`.
-- `scanned_to` is the sequence after which the next claim will find more ready rows, and null if there are none.
CREATE OR REPLACE FUNCTION outbox_claim(claim uuid, batch integer, batch_bytes integer, longest_run integer, resume_after bigint,
                                        OUT claimed integer, OUT scanned_to bigint) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    in_flight int8multirange;
    to_claim int8multirange;
    to_wake tid[];
    to_park tid[];
    held_up uuid[];
BEGIN
    PERFORM outbox_lock_unsent(false);
    in_flight := outbox_in_flight();
    WITH ready AS MATERIALIZED (
        SELECT * FROM outbox_ready(resume_after, batch) WHERE bytes_before < batch_bytes
    ), horizon AS MATERIALIZED (
        SELECT CASE WHEN count(*) = batch OR sum(bytes) >= batch_bytes THEN max(sequence) END AS last FROM ready
    ), aggregates AS (
        SELECT aggregate_id FROM ready
        UNION
        (SELECT aggregate_id FROM outbox_messages WHERE next_attempt_at <= now() ORDER BY next_attempt_at LIMIT batch)
    ), runs AS MATERIALIZED (
        SELECT run.location, run.sequence, run.bytes, run.was_waiting,
               bool_and(run.claimable) OVER in_turn AS unbroken, row_number() OVER in_turn AS place
        FROM aggregates a CROSS JOIN LATERAL (
            SELECT m.ctid AS location, m.sequence, m.payload_bytes AS bytes, m.parked OR m.status = 'Failed' AS was_waiting,
                   (m.status = 'Pending' AND NOT in_flight @> m.sequence)
                       OR (m.status = 'Failed' AND coalesce(m.next_attempt_at <= now(), true)) AS claimable
            FROM outbox_messages m
            WHERE m.aggregate_id = a.aggregate_id AND m.unsent
              AND m.sequence <= coalesce((SELECT last FROM horizon), 9223372036854775807)
            ORDER BY m.sequence LIMIT longest_run
        ) run
        WINDOW in_turn AS (PARTITION BY a.aggregate_id ORDER BY run.sequence ROWS UNBOUNDED PRECEDING)
    ), taken AS MATERIALIZED (
        SELECT location, sequence, was_waiting FROM (
            SELECT location, sequence, was_waiting, sum(bytes) OVER (ORDER BY sequence ROWS UNBOUNDED PRECEDING) - bytes AS bytes_before
            FROM runs WHERE unbroken ORDER BY sequence LIMIT batch
        ) oldest WHERE bytes_before < batch_bytes
    )
    SELECT (SELECT range_agg(int8range(sequence, sequence + 1)) FROM taken), ARRAY(SELECT location FROM taken WHERE was_waiting),
           ARRAY(SELECT location FROM ready EXCEPT SELECT location FROM taken EXCEPT SELECT location FROM runs WHERE place = 1),
           (SELECT last FROM horizon)
    INTO to_claim, to_wake, to_park, scanned_to;

    claimed := outbox_count(to_claim);
    IF claimed > 0 THEN
        INSERT INTO outbox_claims VALUES (claim, clock_timestamp(), to_claim);
    END IF;
    IF cardinality(to_wake) > 0 THEN
        UPDATE outbox_messages SET status = 'Pending', next_attempt_at = NULL, parked = false WHERE ctid = ANY (to_wake);
    END IF;
    IF cardinality(to_park) > 0 THEN
        WITH waiting AS (UPDATE outbox_messages SET parked = true WHERE ctid = ANY (to_park) RETURNING aggregate_id, consumers)
        SELECT array_agg(DISTINCT aggregate_id) INTO held_up FROM waiting WHERE consumers <> '{}';
        IF outbox_hurry(held_up) THEN
            scanned_to := 0;
        END IF;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION outbox_claimed(claim uuid)
RETURNS TABLE (id uuid, event_id uuid, event_type varchar, aggregate_id uuid, payload text, traceparent text, tracestate text,
               refusals integer, sequence bigint) LANGUAGE plpgsql SET enable_sort = off
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    SELECT m.id, m.event_id, m.event_type, m.aggregate_id, m.payload_json::text, m.traceparent, m.tracestate, m.refusals, m.sequence
    FROM outbox_claims c, unnest(c.sequences) part CROSS JOIN LATERAL (
        SELECT * FROM outbox_messages r
        WHERE r.status = 'Pending' AND NOT r.parked AND r.sequence >= lower(part) AND r.sequence < upper(part) ORDER BY r.sequence
    ) m
    WHERE c.id = claim;
END $$;
