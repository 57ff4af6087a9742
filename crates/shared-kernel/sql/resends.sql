-- Sending Processed events again, each to one queue.
--
-- `outbox_resends` is a queue of requests. They come from a marker's answer that shows deliveries
-- to be lost, from a consumer that was rewound, and from operators. A relay leases the oldest
-- requests, reads their events, publishes them, and deletes the requests. Only one lease is out at
-- a time, which keeps the events in order.

-- Queues the lost deliveries as resends, and leases the oldest requests. `lease` is when the lease
-- ends, and also its key. It is null if there is nothing to send, or another lease is out.
CREATE OR REPLACE FUNCTION outbox_lease_resends(
    max_rows integer,
    max_bytes integer,
    lease_seconds float8,
    OUT lease timestamptz
)
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    PERFORM pg_advisory_xact_lock('outbox_messages'::regclass::oid::integer, 2);

    IF (SELECT leased_until > now() FROM outbox_resends ORDER BY id LIMIT 1) THEN
        RETURN;
    END IF;

    PERFORM outbox_expand_awaited(consumer, lost_before)
    FROM outbox_markers;

    WITH lost AS MATERIALIZED (
        SELECT delivery.*
        FROM outbox_markers marker
        CROSS JOIN LATERAL (
            SELECT ctid AS location, event_id, consumer, sequence
            FROM outbox_deliveries
            WHERE consumer = marker.consumer
              AND status = 'Awaiting'
              AND sent_at_utc < marker.lost_before
              -- None may pass an older batch that is yet to be expanded.
              AND sent_at_utc <= outbox_awaited_since(marker.consumer)
            ORDER BY sent_at_utc, sequence
            LIMIT max_rows
            FOR UPDATE SKIP LOCKED
        ) delivery
    ),
    counted AS (
        UPDATE outbox_deliveries
        SET sent_at_utc = now(),
            resends = resends + 1
        WHERE ctid = ANY (ARRAY(SELECT location FROM lost))
    )
    INSERT INTO outbox_resends (event_id, queue)
    SELECT event_id, consumer || '.events'
    FROM lost
    ORDER BY sequence
    ON CONFLICT DO NOTHING;

    -- The lease ends at `max_rows` requests, or with the event that brings it to `max_bytes`.
    UPDATE outbox_resends
    SET leased_until = now() + make_interval(secs => lease_seconds)
    WHERE id = ANY (ARRAY(
        SELECT id
        FROM (
            SELECT resend.id,
                   sum(message.payload_bytes) OVER (
                       ORDER BY resend.id
                       ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
                   ) AS bytes_before
            FROM (SELECT id, event_id FROM outbox_resends ORDER BY id LIMIT max_rows) resend
            LEFT JOIN LATERAL (
                SELECT payload_bytes
                FROM outbox_messages
                WHERE event_id = resend.event_id
                LIMIT 1
            ) message ON true
        ) oldest
        WHERE coalesce(bytes_before, 0) < max_bytes
    ));

    IF FOUND THEN
        lease := now() + make_interval(secs => lease_seconds);
    END IF;
END $$;

-- The requests of a lease, with their events. It deletes a request whose event retention took just
-- as the request was made.
CREATE OR REPLACE FUNCTION outbox_leased_resends(lease timestamptz, max_rows integer)
RETURNS TABLE (
    resend_id bigint,
    queue text,
    event_id uuid,
    id uuid,
    event_type varchar,
    aggregate_id uuid,
    payload text,
    traceparent text,
    tracestate text,
    refusals integer
)
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH leased AS (
        SELECT resend.id AS resend_id,
               resend.queue,
               resend.event_id,
               message.id,
               message.event_type,
               message.aggregate_id,
               message.payload_json::text,
               message.traceparent,
               message.tracestate,
               message.refusals
        FROM (SELECT * FROM outbox_resends ORDER BY id LIMIT max_rows) resend
        LEFT JOIN LATERAL (
            SELECT *
            FROM outbox_messages
            WHERE event_id = resend.event_id
            LIMIT 1
        ) message ON true
        WHERE resend.leased_until = lease
    ),
    orphans AS (
        DELETE FROM outbox_resends
        WHERE id = ANY (ARRAY(SELECT resend_id FROM leased WHERE id IS NULL))
    )
    SELECT *
    FROM leased
    WHERE id IS NOT NULL;
END $$;

-- Deletes the requests that the relay is done with.
CREATE OR REPLACE FUNCTION outbox_finish_resends(finished bigint[])
RETURNS void
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    DELETE FROM outbox_resends
    WHERE id = ANY (finished);
END $$;
