-- Purging finished rows.
--
-- Each call looks at one batch of the rows that have one status, after a cursor. It gives the
-- cursor for the next call and how many rows it deleted, or no row at the end.
--
-- Each also records in `outbox_purges` the newest row that it has deleted. A witness may still list
-- a purged row, and that must not be taken for one that a rewind lost: see `links.sql`.

-- When an event was made. A version 7 id starts with that time in milliseconds, and so tells it
-- even where the inbox did not keep `occurred`.
CREATE OR REPLACE FUNCTION outbox_event_created_at(event uuid, occurred timestamptz)
RETURNS timestamptz
LANGUAGE sql STABLE
AS $$
    SELECT CASE
        WHEN substr(event::text, 15, 1) = '7' THEN to_timestamp(
            ('x' || left(replace(event::text, '-', ''), 12))::bit(48)::bigint / 1000.0
        )
        ELSE coalesce(occurred, 'epoch')
    END
$$;

-- Deletes old events that are finished everywhere, with their receipts.
--
-- It is one statement, and so has one snapshot: an awaited batch that is expanded meanwhile is seen
-- either in `outbox_awaited` or in `outbox_deliveries`.
CREATE OR REPLACE FUNCTION outbox_purge(
    finished_status text,
    age_seconds float8,
    after_at timestamptz,
    after_sequence bigint,
    max_rows integer
)
RETURNS TABLE (last_at timestamptz, last_sequence bigint, purged bigint)
LANGUAGE plpgsql
SET enable_seqscan = off
SET jit = off
SET plan_cache_mode = force_custom_plan
AS $$
DECLARE
    cutoff timestamptz := now() - make_interval(secs => age_seconds);
BEGIN
    RETURN QUERY
    WITH candidates AS MATERIALIZED (
        SELECT ctid AS location, occurred_at_utc AS cursor_at, sequence
        FROM outbox_messages
        WHERE status = finished_status
          AND occurred_at_utc < cutoff
          AND (occurred_at_utc, sequence) > (after_at, after_sequence)
        ORDER BY occurred_at_utc, sequence
        LIMIT max_rows
        FOR UPDATE SKIP LOCKED
    ),
    -- An event stays while a consumer has not finished it, a resend is queued, or a batch awaits
    -- it.
    deleted AS (
        DELETE FROM outbox_messages message
        WHERE ctid = ANY (ARRAY(SELECT location FROM candidates))
          AND coalesce(processed_on_utc, discarded_on_utc, occurred_at_utc) < cutoff
          AND (
              SELECT bool_and(status IN ('Handled', 'Discarded'))
              FROM outbox_deliveries
              WHERE event_id = message.event_id
          ) IS NOT false
          AND (SELECT count(*) FROM outbox_resends WHERE event_id = message.event_id) = 0
          AND (
              SELECT count(*)
              FROM outbox_awaited
              WHERE span @> message.sequence
                AND sequences @> message.sequence
          ) = 0
        RETURNING event_id, status, occurred_at_utc
    ),
    receipts AS (
        DELETE FROM outbox_deliveries
        WHERE event_id = ANY (ARRAY(SELECT event_id FROM deleted))
        RETURNING event_id, consumer, status, revision, reported_at_utc,
                  coalesce(noted_at_utc, reported_at_utc) AS listed_at
    ),
    bypasses AS (
        DELETE FROM outbox_bypasses
        WHERE event_id = ANY (ARRAY(SELECT event_id FROM deleted))
    ),
    -- An erasure's proof outlives its event and its receipts.
    proofs AS (
        UPDATE outbox_proofs proof
        SET purged_status = coalesce(
            (
                SELECT status
                FROM receipts
                WHERE (event_id, consumer) = (proof.event_id, proof.consumer)
            ),
            (SELECT status FROM deleted WHERE event_id = proof.event_id AND status = 'Discarded')
        )
        WHERE event_id = ANY (ARRAY(SELECT event_id FROM deleted))
    ),
    -- The newest purged event, and each consumer's newest purged receipt.
    recorded AS (
        INSERT INTO outbox_purges AS purge (list, peer, newest_at, event_id, reported_at)
        SELECT 'events', '', max(outbox_event_created_at(event_id, occurred_at_utc)), NULL, NULL
        FROM deleted
        HAVING count(*) > 0
        UNION ALL
        (
            SELECT DISTINCT ON (consumer) 'receipts', consumer, listed_at, event_id, reported_at_utc
            FROM receipts
            WHERE revision > 0
            ORDER BY consumer, listed_at DESC, reported_at_utc DESC
        )
        ON CONFLICT (list, peer) DO UPDATE
        SET newest_at = excluded.newest_at,
            event_id = excluded.event_id,
            reported_at = excluded.reported_at
        WHERE excluded.newest_at > purge.newest_at
    )
    SELECT cursor_at, sequence, (SELECT count(*) FROM deleted)
    FROM candidates
    ORDER BY cursor_at DESC, sequence DESC
    LIMIT 1;
END $$;

-- Deletes old inbox rows, and records the newest that it took from each producer.
CREATE OR REPLACE FUNCTION inbox_purge(
    finished_status text,
    age_seconds float8,
    after_at timestamptz,
    after_sequence bigint,
    max_rows integer
)
RETURNS TABLE (last_at timestamptz, last_sequence bigint, purged bigint)
LANGUAGE plpgsql
SET enable_seqscan = off
SET jit = off
SET plan_cache_mode = force_custom_plan
AS $$
DECLARE
    cutoff timestamptz := now() - make_interval(secs => age_seconds);
BEGIN
    RETURN QUERY
    WITH candidates AS MATERIALIZED (
        SELECT ctid AS location, changed_at_utc AS cursor_at, sequence
        FROM inbox_messages
        WHERE status = finished_status
          AND changed_at_utc < cutoff
          AND (changed_at_utc, sequence) > (after_at, after_sequence)
        ORDER BY changed_at_utc, sequence
        LIMIT max_rows
        FOR UPDATE SKIP LOCKED
    ),
    deleted AS (
        DELETE FROM inbox_messages
        WHERE ctid = ANY (ARRAY(SELECT location FROM candidates))
        RETURNING source_service, changed_at_utc
    ),
    recorded AS (
        INSERT INTO outbox_purges AS purge (list, peer, newest_at)
        SELECT 'inbox', source_service, max(changed_at_utc)
        FROM deleted
        GROUP BY source_service
        ORDER BY source_service
        ON CONFLICT (list, peer) DO UPDATE
        SET newest_at = greatest(purge.newest_at, excluded.newest_at)
    )
    SELECT cursor_at, sequence, (SELECT count(*) FROM deleted)
    FROM candidates
    ORDER BY cursor_at DESC, sequence DESC
    LIMIT 1;
END $$;
