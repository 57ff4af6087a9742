-- What an operator sees: the counts, how one row stands, and whether the disk has room.
--
-- Services ask for the counts every few seconds, so their cost must not grow with the history.
-- Unfinished rows are counted through their indexes. Finished rows are estimated once they are
-- many.

-- How many rows of a table have a status, going by the last ANALYZE. It is 0 for a small table.
CREATE OR REPLACE FUNCTION outbox_estimate_count(relation regclass, wanted_status text)
RETURNS bigint
LANGUAGE plpgsql STABLE
AS $$
DECLARE
    table_info pg_class := (SELECT classes FROM pg_class classes WHERE oid = relation);
BEGIN
    IF table_info.reltuples <= 100000 THEN
        RETURN 0;
    END IF;

    RETURN coalesce(
        table_info.reltuples * (
            SELECT most_common_freqs[array_position(most_common_vals::text::text[], wanted_status)]
            FROM pg_stats
            WHERE schemaname = current_schema()
              AND tablename = table_info.relname
              AND attname = 'status'
        ),
        0
    );
END $$;

-- The outbox's counts, as an `OutboxSummary`. A Pending row that is in a claim counts as
-- Processing.
CREATE OR REPLACE FUNCTION outbox_summary(
    overdue_seconds float8,
    OUT pending bigint,
    OUT processing bigint,
    OUT failed bigint,
    OUT processed bigint,
    OUT dead_lettered bigint,
    OUT discarded bigint,
    OUT processed_is_estimate boolean,
    OUT oldest_unsent_age_seconds float8,
    OUT awaiting_receipt bigint,
    OUT consumers json,
    OUT staged_total bigint
)
LANGUAGE plpgsql STABLE
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET max_parallel_workers_per_gather = 0
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    in_flight int8multirange := outbox_in_flight();
BEGIN
    SELECT count(*) FILTER (WHERE status = 'Pending' AND NOT in_flight @> sequence),
           count(*) FILTER (WHERE status = 'Pending' AND in_flight @> sequence),
           count(*) FILTER (WHERE status = 'Failed'),
           count(*) FILTER (WHERE status = 'DeadLettered'),
           count(*) FILTER (WHERE status = 'Discarded'),
           extract(
               epoch FROM
               now() - min(occurred_at_utc) FILTER (WHERE status IN ('Pending', 'Failed'))
           )
    INTO pending, processing, failed, dead_lettered, discarded, oldest_unsent_age_seconds
    FROM unnest('{Pending,Failed,DeadLettered,Discarded}'::text[]) wanted (name)
    CROSS JOIN LATERAL (
        SELECT status, occurred_at_utc, sequence
        FROM outbox_messages
        WHERE status = wanted.name
        OFFSET 0
    ) message;

    IF oldest_unsent_age_seconds < 0 THEN
        oldest_unsent_age_seconds := 0;
    END IF;

    -- The margin keeps sampling error from passing a count under 100,000 off as an estimate.
    processed := outbox_estimate_count('outbox_messages', 'Processed');
    processed_is_estimate := processed > 120000;
    IF NOT processed_is_estimate THEN
        SELECT count(*)
        INTO processed
        FROM outbox_messages
        WHERE status = 'Processed';
    END IF;

    -- Each consumer's backlog. The columns' names are the keys of its JSON.
    SELECT coalesce(sum(awaiting), 0), coalesce(json_agg(backlog ORDER BY consumer), '[]')
    INTO awaiting_receipt, consumers
    FROM (
        SELECT consumer,
               coalesce(awaiting, 0) AS awaiting,
               coalesce(overdue, 0) AS overdue,
               coalesce(dead_letter_count, 0) AS "deadLettered",
               coalesce(disagreement_count, 0) AS disagreements
        FROM (
            SELECT consumer,
                   sum(events) AS awaiting,
                   sum(events) FILTER (
                       WHERE sent_at_utc < now() - make_interval(secs => overdue_seconds)
                   ) AS overdue
            FROM (
                SELECT consumer, sent_at_utc, 1 AS events
                FROM outbox_deliveries
                WHERE status = 'Awaiting'
                UNION ALL
                SELECT consumer, sent_at_utc, outbox_count_sequences(sequences)::integer
                FROM outbox_awaited
            ) owed
            GROUP BY consumer
        ) waiting
        FULL JOIN (
            SELECT consumer, count(*) AS dead_letter_count
            FROM outbox_deliveries
            WHERE status = 'DeadLettered'
            GROUP BY consumer
        ) dead_letters USING (consumer)
        FULL JOIN (
            SELECT consumer, count(*) AS disagreement_count
            FROM outbox_disagreements
            GROUP BY consumer
        ) open_disagreements USING (consumer)
    ) backlog;

    -- A sequence that was never used has a last value of 1.
    SELECT last_value * is_called::integer
    INTO staged_total
    FROM outbox_messages_sequence_seq;
END $$;

-- The inbox's counts, as an `InboxSummary`.
CREATE OR REPLACE FUNCTION inbox_summary(
    OUT handled bigint,
    OUT dead_lettered bigint,
    OUT discarded bigint,
    OUT handled_is_estimate boolean,
    OUT last_handled_at_utc timestamptz
)
LANGUAGE plpgsql STABLE
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET max_parallel_workers_per_gather = 0
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    SELECT count(*)
    INTO dead_lettered
    FROM inbox_messages
    WHERE status = 'DeadLettered';

    SELECT count(*)
    INTO discarded
    FROM inbox_messages
    WHERE status = 'Discarded';

    -- The margin is as in `outbox_summary`.
    handled := outbox_estimate_count('inbox_messages', 'Handled');
    handled_is_estimate := handled > 120000;
    IF NOT handled_is_estimate THEN
        SELECT count(*)
        INTO handled
        FROM inbox_messages
        WHERE status = 'Handled';
    END IF;

    SELECT changed_at_utc
    INTO last_handled_at_utc
    FROM inbox_messages
    WHERE status = 'Handled'
    ORDER BY changed_at_utc DESC
    LIMIT 1;
END $$;

-- The event that a row waits for: the first unsent one of its aggregate, if that is an earlier one.
CREATE OR REPLACE FUNCTION outbox_blocked_by(aggregate uuid, own_sequence bigint)
RETURNS uuid
LANGUAGE plpgsql STABLE
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    RETURN (
        SELECT event_id
        FROM outbox_messages
        WHERE aggregate_id = aggregate
          AND sequence < own_sequence
          AND unsent
        ORDER BY sequence
        LIMIT 1
    );
END $$;

-- How an event stands with each consumer that it is owed to, or that has reported it, as the JSON
-- of a list of `DeliveryRow`s.
CREATE OR REPLACE FUNCTION outbox_deliveries_of(event uuid, consumers text[], is_discarded boolean)
RETURNS json
LANGUAGE plpgsql STABLE
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    RETURN (
        SELECT coalesce(
            json_agg(
                json_build_object(
                    'consumer', coalesce(delivery.consumer, owed.name),
                    'atUtc', delivery.reported_at_utc,
                    'error', delivery.error_message,
                    'status', coalesce(
                        delivery.status,
                        CASE WHEN is_discarded THEN 'Discarded' ELSE 'Awaiting' END
                    ),
                    'resends', coalesce(delivery.resends, 0)
                )
                ORDER BY coalesce(delivery.consumer, owed.name)
            ),
            '[]'
        )
        FROM unnest(consumers) owed (name)
        FULL JOIN (SELECT * FROM outbox_deliveries WHERE event_id = event) delivery
            ON delivery.consumer = owed.name
    );
END $$;

-- The types of the stored events. It steps through the index from one name to the next, where
-- DISTINCT would read every row.
CREATE OR REPLACE FUNCTION outbox_event_types()
RETURNS text[]
LANGUAGE plpgsql STABLE
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE names (name) AS (
            SELECT min(event_type)
            FROM outbox_messages
            UNION ALL
            SELECT (SELECT min(event_type) FROM outbox_messages WHERE event_type > name)
            FROM names
            WHERE name IS NOT NULL
        )
        SELECT name
        FROM names
        WHERE name IS NOT NULL
    );
END $$;

-- Fails if the database's disk is full.
--
-- The series is too long for this much memory, so it goes to a temporary file in the database's own
-- tablespace. Unlike a row, that needs new blocks each time, and leaves nothing behind.
CREATE OR REPLACE FUNCTION outbox_probe_storage()
RETURNS void
LANGUAGE plpgsql
SET work_mem = '64kB'
SET temp_tablespaces = ''
AS $$
BEGIN
    PERFORM count(*)
    FROM generate_series(1, 10000);
EXCEPTION WHEN configuration_limit_exceeded THEN
    -- A temp_file_limit says nothing about the disk.
    NULL;
END $$;
