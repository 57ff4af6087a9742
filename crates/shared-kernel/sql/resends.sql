-- Sending Processed events again, each to one queue.

-- Turns lost deliveries into resends and leases the oldest. One lease at a time keeps them in order.
CREATE OR REPLACE FUNCTION outbox_lease_resends(batch integer, batch_bytes integer, lease_seconds float8, OUT lease timestamptz)
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    PERFORM pg_advisory_xact_lock('outbox_messages'::regclass::oid::integer, 2);
    IF (SELECT leased_until > now() FROM outbox_resends ORDER BY id LIMIT 1) THEN
        RETURN;
    END IF;
    PERFORM outbox_spell_out(consumer, lost_before) FROM outbox_markers;
    WITH lost AS MATERIALIZED (
        SELECT d.* FROM outbox_markers marker CROSS JOIN LATERAL (
            SELECT ctid AS location, event_id, consumer, sequence FROM outbox_deliveries
            WHERE consumer = marker.consumer AND status = 'Awaiting' AND sent_at_utc < marker.lost_before
              -- None may pass an older batch that is yet to be spelled out.
              AND sent_at_utc <= outbox_awaited_since(marker.consumer)
            ORDER BY sent_at_utc, sequence LIMIT batch FOR UPDATE SKIP LOCKED
        ) d
    ), counted AS (
        UPDATE outbox_deliveries SET sent_at_utc = now(), resends = resends + 1 WHERE ctid = ANY (ARRAY(SELECT location FROM lost))
    )
    INSERT INTO outbox_resends (event_id, queue) SELECT event_id, consumer || '.events' FROM lost ORDER BY sequence
    ON CONFLICT DO NOTHING;

    UPDATE outbox_resends SET leased_until = now() + make_interval(secs => lease_seconds)
    WHERE id = ANY (ARRAY(
        SELECT id FROM (
            SELECT r.id, sum(m.payload_bytes) OVER (ORDER BY r.id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before
            FROM (SELECT id, event_id FROM outbox_resends ORDER BY id LIMIT batch) r
            LEFT JOIN LATERAL (SELECT payload_bytes FROM outbox_messages WHERE event_id = r.event_id LIMIT 1) m ON true
        ) oldest WHERE coalesce(bytes_before, 0) < batch_bytes));
    IF FOUND THEN
        lease := now() + make_interval(secs => lease_seconds);
    END IF;
END $$;

-- The outer join and the delete drop a request whose event retention took at the same moment.
CREATE OR REPLACE FUNCTION outbox_leased_resends(lease timestamptz, batch integer)
RETURNS TABLE (resend_id bigint, queue text, event_id uuid, id uuid, event_type varchar, aggregate_id uuid, payload text,
               traceparent text, tracestate text, refusals integer) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY WITH leased AS (
        SELECT r.id AS resend_id, r.queue, r.event_id, m.id, m.event_type, m.aggregate_id, m.payload_json::text,
               m.traceparent, m.tracestate, m.refusals
        FROM (SELECT * FROM outbox_resends ORDER BY id LIMIT batch) r
        LEFT JOIN LATERAL (SELECT * FROM outbox_messages WHERE event_id = r.event_id LIMIT 1) m ON true
        WHERE r.leased_until = lease
    ), orphans AS (
        DELETE FROM outbox_resends WHERE id = ANY (ARRAY(SELECT resend_id FROM leased WHERE id IS NULL))
    )
    SELECT * FROM leased WHERE id IS NOT NULL;
END $$;

CREATE OR REPLACE FUNCTION outbox_finish_resends(finished bigint[]) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    DELETE FROM outbox_resends WHERE id = ANY (finished);
END $$;
