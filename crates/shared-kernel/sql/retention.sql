-- Purging finished rows. Each call passes one batch, and gives the place of its last row, or no row at the end.

-- Deletes only what is finished everywhere.
CREATE OR REPLACE FUNCTION outbox_purge(finished text, age_seconds float8, after_at timestamptz, after_sequence bigint, batch integer)
RETURNS TABLE (last_at timestamptz, last_sequence bigint, purged bigint) LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    cutoff timestamptz := now() - make_interval(secs => age_seconds);
BEGIN
    RETURN QUERY WITH old AS MATERIALIZED (
        SELECT ctid AS location, occurred_at_utc AS at, sequence FROM outbox_messages
        WHERE status = finished AND occurred_at_utc < cutoff AND (occurred_at_utc, sequence) > (after_at, after_sequence)
        ORDER BY occurred_at_utc, sequence LIMIT batch FOR UPDATE SKIP LOCKED
    ), gone AS (
        DELETE FROM outbox_messages m WHERE ctid = ANY (ARRAY(SELECT location FROM old))
          AND coalesce(processed_on_utc, discarded_on_utc, occurred_at_utc) < cutoff
          AND (SELECT bool_and(status IN ('Handled', 'Discarded')) FROM outbox_deliveries WHERE event_id = m.event_id) IS NOT false
          AND (SELECT count(*) FROM outbox_resends WHERE event_id = m.event_id) = 0
        RETURNING event_id
    ), receipts AS (
        DELETE FROM outbox_deliveries WHERE event_id = ANY (ARRAY(SELECT event_id FROM gone))
    ), bypasses AS (
        DELETE FROM outbox_bypasses WHERE event_id = ANY (ARRAY(SELECT event_id FROM gone))
    )
    SELECT at, sequence, (SELECT count(*) FROM gone) FROM old ORDER BY at DESC, sequence DESC LIMIT 1;
END $$;

CREATE OR REPLACE FUNCTION inbox_purge(finished text, age_seconds float8, after_at timestamptz, after_sequence bigint, batch integer)
RETURNS TABLE (last_at timestamptz, last_sequence bigint, purged bigint) LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    cutoff timestamptz := now() - make_interval(secs => age_seconds);
BEGIN
    RETURN QUERY WITH old AS MATERIALIZED (
        SELECT ctid AS location, changed_at_utc AS at, sequence FROM inbox_messages
        WHERE status = finished AND changed_at_utc < cutoff AND (changed_at_utc, sequence) > (after_at, after_sequence)
        ORDER BY changed_at_utc, sequence LIMIT batch FOR UPDATE SKIP LOCKED
    ), gone AS (
        DELETE FROM inbox_messages WHERE ctid = ANY (ARRAY(SELECT location FROM old)) RETURNING 1
    )
    SELECT at, sequence, (SELECT count(*) FROM gone) FROM old ORDER BY at DESC, sequence DESC LIMIT 1;
END $$;
