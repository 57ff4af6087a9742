-- A consumer's record of the events that it has handled or given up.
--
-- `inbox_messages` has a row for each event and consumer. The consumer inserts it in its handler's
-- transaction, so an event that comes again finds its row and is not handled twice. An event whose
-- handler keeps failing is stored as a dead letter, with its body. Setting `replay_due` has a
-- running replica handle a dead letter again.
--
-- A row is also the event's receipt. Its revision rises whenever its outcome changes, and
-- `report_at_utc` then says when to send that receipt to the producer.

-- Records events as Handled, in the handler's transaction. It gives a receipt for each that is new,
-- or is a dead letter whose replay is due. The others are repeats, which must not be handled.
CREATE OR REPLACE FUNCTION inbox_record(consumer_name text, entries jsonb)
RETURNS TABLE (event_id uuid, status varchar, revision integer, at_utc timestamptz, error varchar)
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    INSERT INTO inbox_messages AS message (
        consumer, status, event_id, event_type, source_service,
        aggregate_id, correlation_id, tenant_number, occurred_at_utc
    )
    SELECT consumer_name, 'Handled', *
    FROM jsonb_to_recordset(entries) AS entry (
        id uuid,
        type text,
        source text,
        aggregate uuid,
        correlation text,
        tenant bigint,
        occurred timestamptz
    )
    ON CONFLICT (event_id, consumer) DO UPDATE
    SET status = 'Handled',
        revision = message.revision + 1,
        changed_at_utc = now(),
        error_message = NULL,
        body = NULL,
        replay_due = false,
        report_at_utc = now()
    WHERE message.replay_due
    RETURNING message.event_id, message.status, message.revision,
              message.changed_at_utc, message.error_message;
END $$;

-- The present receipts for these events. The lateral join keeps to the primary key, whatever the
-- statistics say.
CREATE OR REPLACE FUNCTION inbox_receipts_of(consumer_name text, events uuid[])
RETURNS TABLE (event_id uuid, status varchar, revision integer, at_utc timestamptz, error varchar)
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT message.event_id, message.status, message.revision,
           message.changed_at_utc, message.error_message
    FROM unnest(events) wanted (id)
    CROSS JOIN LATERAL (
        SELECT *
        FROM inbox_messages
        WHERE event_id = wanted.id
          AND consumer = consumer_name
        LIMIT 1
    ) message;
END $$;

-- Stores a dead letter, or the new failure of one whose replay was due. Any other row for the event
-- is left as it is. `aggregate` is null for a message that could not be read as an event.
CREATE OR REPLACE FUNCTION inbox_dead_letter(
    consumer_name text,
    event uuid,
    type_name text,
    source text,
    aggregate uuid,
    correlation text,
    tenant bigint,
    raw_body bytea,
    trace text,
    error text,
    attempts integer,
    occurred timestamptz,
    has_no_handler boolean
)
RETURNS void
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    rule jsonb := outbox_tombstone(coalesce(aggregate, inbox_guess_aggregate(raw_body)));
BEGIN
    -- An event can arrive after its aggregate's erasure.
    IF rule IS NOT NULL THEN
        raw_body := CASE
            WHEN aggregate IS NULL THEN '{"erased": true}'
            ELSE inbox_redacted(raw_body, rule)
        END;
        error := inbox_redacted_error(error, has_no_handler);
    END IF;

    INSERT INTO inbox_messages AS message (
        consumer, status, event_id, event_type, source_service,
        aggregate_id, correlation_id, tenant_number, body, traceparent,
        error_message, failed_attempts, occurred_at_utc, first_failed_at_utc, lacks_handler
    )
    VALUES (
        consumer_name, 'DeadLettered', event, type_name, source,
        aggregate, correlation, tenant, raw_body, trace,
        error, attempts, occurred, now(), has_no_handler
    )
    ON CONFLICT (event_id, consumer) DO UPDATE
    SET revision = message.revision + 1,
        changed_at_utc = now(),
        error_message = excluded.error_message,
        lacks_handler = excluded.lacks_handler,
        failed_attempts = message.failed_attempts + excluded.failed_attempts,
        replay_due = false,
        report_at_utc = now(),
        occurred_at_utc = coalesce(message.occurred_at_utc, occurred),
        first_failed_at_utc = coalesce(message.first_failed_at_utc, message.changed_at_utc)
    WHERE message.replay_due;
END $$;

-- Replays the dead letters of these types that were given up because the type had no handler.
CREATE OR REPLACE FUNCTION inbox_replay_unhandled(consumer_name text, event_types text[])
RETURNS void
LANGUAGE plpgsql
SET enable_seqscan = off
AS $$
BEGIN
    UPDATE inbox_messages
    SET replay_due = true
    WHERE status = 'DeadLettered'
      AND consumer = consumer_name
      AND lacks_handler
      AND event_type = ANY (event_types)
      AND NOT replay_due;
END $$;

-- Replays the dead letters whose wait is over.
--
-- Each wait is the first one plus the dead letter's age at its last failure, so the waits double.
-- A dead letter on which no handler has ever failed could not be read, and would only fail again.
CREATE OR REPLACE FUNCTION inbox_retry_dead_letters(consumer_name text, first_wait_seconds float8)
RETURNS void
LANGUAGE plpgsql
SET enable_seqscan = off
AS $$
DECLARE
    first_wait interval := make_interval(secs => first_wait_seconds);
    longest_wait interval := greatest(first_wait, interval '24 hours');
BEGIN
    UPDATE inbox_messages
    SET replay_due = true
    WHERE ctid = ANY (ARRAY(
        SELECT ctid
        FROM inbox_messages
        WHERE status = 'DeadLettered'
          AND changed_at_utc <= now() - first_wait
          AND (consumer = consumer_name AND failed_attempts > 0 AND NOT replay_due) IS TRUE
          AND now() - changed_at_utc >= least(
              first_wait + (changed_at_utc - coalesce(first_failed_at_utc, changed_at_utc)),
              longest_wait
          )
        FOR UPDATE SKIP LOCKED
    ));
END $$;

-- The dead letters to handle again, in the order of their arrival. IS TRUE keeps the planner from
-- the primary key, which it would choose while the table is empty, and then read whole.
CREATE OR REPLACE FUNCTION inbox_due_replays(consumer_name text, max_rows integer)
RETURNS TABLE (event_id uuid, body bytea, traceparent text)
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    RETURN QUERY
    SELECT message.event_id, message.body, message.traceparent
    FROM inbox_messages message
    WHERE message.replay_due
      AND (message.consumer = consumer_name) IS TRUE
    ORDER BY message.sequence
    LIMIT max_rows;
END $$;

-- The changed outcomes that are due to be reported, each with its producer.
--
-- If such a receipt is lost, the producer does not miss it, and so never asks for it. It is
-- therefore reported again and again, with waits that double.
CREATE OR REPLACE FUNCTION inbox_due_reports(consumer_name text, max_rows integer)
RETURNS TABLE (
    source_service varchar,
    event_id uuid,
    status varchar,
    revision integer,
    at_utc timestamptz,
    error varchar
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
    UPDATE inbox_messages message
    SET report_at_utc = now() + greatest(now() - changed_at_utc, interval '2 seconds')
    WHERE ctid = ANY (ARRAY(
        SELECT ctid
        FROM inbox_messages
        WHERE report_at_utc <= now()
          AND (consumer = consumer_name) IS TRUE
        ORDER BY report_at_utc
        LIMIT max_rows
        FOR UPDATE SKIP LOCKED
    ))
    RETURNING message.source_service, message.event_id, message.status, message.revision,
              message.changed_at_utc, message.error_message;
END $$;

-- Records how many unfinished events a replica holds, since the broker leaves those out of a
-- queue's depth. It fails on a database that cannot be written, even if the replica holds none.
CREATE OR REPLACE FUNCTION inbox_check_in(consumer_name text, replica uuid, held_count integer)
RETURNS void
LANGUAGE plpgsql
AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);

    DELETE FROM inbox_holders
    WHERE consumer = consumer_name
      AND ((holder = replica AND held_count = 0) OR seen_at_utc < now() - interval '1 minute');

    IF held_count > 0 THEN
        INSERT INTO inbox_holders
        VALUES (consumer_name, replica, held_count, now())
        ON CONFLICT (consumer, holder) DO UPDATE
        SET held = held_count,
            seen_at_utc = now();
    END IF;
END $$;

-- How many unfinished events a consumer's other replicas hold. One that has not checked in for five
-- seconds has lost its subscription, or is about to give it up.
CREATE OR REPLACE FUNCTION inbox_held_elsewhere(consumer_name text, replica uuid)
RETURNS bigint
LANGUAGE plpgsql STABLE
AS $$
BEGIN
    RETURN (
        SELECT coalesce(sum(held), 0)
        FROM inbox_holders
        WHERE consumer = consumer_name
          AND holder <> replica
          AND seen_at_utc > now() - interval '5 seconds'
    );
END $$;
