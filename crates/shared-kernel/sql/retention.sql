-- Purging finished rows. Each call passes one batch, and gives the place of its last row, or no row at the end.
-- Each also notes in outbox_purges how far it has come, so that a row which was purged is not taken for one that was lost.

-- When an event was made. A version 7 id tells that even where the inbox did not keep `occurred`.
CREATE OR REPLACE FUNCTION outbox_born(event uuid, occurred timestamptz) RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN substr(event::text, 15, 1) = '7'
                THEN to_timestamp(('x' || left(replace(event::text, '-', ''), 12))::bit(48)::bigint / 1000.0)
                ELSE coalesce(occurred, 'epoch') END
$$;

-- Deletes only what is finished everywhere. It is one statement, and so has one snapshot: a batch that is spelled out
-- meanwhile is seen either in outbox_awaited or in outbox_deliveries.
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
          AND (SELECT count(*) FROM outbox_awaited WHERE span @> m.sequence AND sequences @> m.sequence) = 0
        RETURNING event_id, status, occurred_at_utc
    ), receipts AS (
        DELETE FROM outbox_deliveries WHERE event_id = ANY (ARRAY(SELECT event_id FROM gone))
        RETURNING event_id, consumer, status, revision, reported_at_utc, coalesce(noted_at_utc, reported_at_utc) AS listed_at
    ), bypasses AS (
        DELETE FROM outbox_bypasses WHERE event_id = ANY (ARRAY(SELECT event_id FROM gone))
    ), proofs AS (
        -- An erasure's proof outlives its event and its receipts.
        UPDATE outbox_proofs p
        SET purged_status = coalesce((SELECT status FROM receipts WHERE (event_id, consumer) = (p.event_id, p.consumer)),
                                     (SELECT status FROM gone WHERE event_id = p.event_id AND status = 'Discarded'))
        WHERE event_id = ANY (ARRAY(SELECT event_id FROM gone))
    ), noted AS (
        INSERT INTO outbox_purges AS p (list, peer, newest_at, event_id, reported_at)
        SELECT 'events', '', max(outbox_born(event_id, occurred_at_utc)), NULL, NULL FROM gone HAVING count(*) > 0
        UNION ALL (
            SELECT DISTINCT ON (consumer) 'receipts', consumer, listed_at, event_id, reported_at_utc
            FROM receipts
            WHERE revision > 0
            ORDER BY consumer, listed_at DESC, reported_at_utc DESC
        )
        ON CONFLICT (list, peer) DO UPDATE
        SET newest_at = excluded.newest_at, event_id = excluded.event_id, reported_at = excluded.reported_at
        WHERE excluded.newest_at > p.newest_at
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
        DELETE FROM inbox_messages WHERE ctid = ANY (ARRAY(SELECT location FROM old))
        RETURNING source_service, changed_at_utc
    ), noted AS (
        INSERT INTO outbox_purges AS p (list, peer, newest_at)
        SELECT 'inbox', source_service, max(changed_at_utc) FROM gone GROUP BY source_service ORDER BY source_service
        ON CONFLICT (list, peer) DO UPDATE SET newest_at = greatest(p.newest_at, excluded.newest_at)
    )
    SELECT at, sequence, (SELECT count(*) FROM gone) FROM old ORDER BY at DESC, sequence DESC LIMIT 1;
END $$;
