-- An operator's replays, discards and waivers, and their audit trail.
--
-- Each repair skips the rows that are in no state for it, and counts those that it `changed`. The
-- caller passes that call to `outbox_record_repair`, so that one statement makes the change and
-- its audit record.

-- Makes Failed and DeadLettered events Pending again, with no refusals counted against them.
CREATE OR REPLACE FUNCTION outbox_replay(events uuid[], OUT changed integer)
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    PERFORM outbox_lock_unsent(durable => true);

    UPDATE outbox_messages
    SET status = 'Pending',
        refusals = 0,
        next_attempt_at = NULL
    WHERE event_id = ANY (events)
      AND (status IN ('Failed', 'DeadLettered')) IS TRUE;

    GET DIAGNOSTICS changed = ROW_COUNT;
END $$;

-- Gives Failed and DeadLettered events up, so that the later events of their aggregates can go.
-- Each leaves a disagreement with the consumers that it was owed to.
CREATE OR REPLACE FUNCTION outbox_discard(events uuid[], OUT changed integer)
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    aggregates uuid[];
    discarded_events uuid[];
BEGIN
    PERFORM outbox_lock_unsent(durable => true);

    WITH discarded AS (
        UPDATE outbox_messages
        SET status = 'Discarded',
            discarded_on_utc = now(),
            next_attempt_at = NULL
        WHERE event_id = ANY (events)
          AND (status IN ('Failed', 'DeadLettered')) IS TRUE
        RETURNING aggregate_id, event_id
    )
    SELECT count(*), array_agg(DISTINCT aggregate_id), array_agg(event_id)
    INTO changed, aggregates, discarded_events
    FROM discarded;

    PERFORM outbox_unpark(aggregates);

    PERFORM outbox_record_discarded(consumer, array_agg(event_id))
    FROM outbox_messages,
         unnest(consumers) consumer
    WHERE event_id = ANY (discarded_events)
    GROUP BY consumer;
END $$;

-- Queues Processed events to be sent again to one queue. The update changes nothing, but makes a
-- request that is already queued count too.
CREATE OR REPLACE FUNCTION outbox_resend(events uuid[], target_queue text, OUT changed integer)
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    INSERT INTO outbox_resends (event_id, queue)
    SELECT event_id, target_queue
    FROM outbox_messages
    WHERE event_id = ANY (events)
      AND (status = 'Processed') IS TRUE
    ORDER BY sequence
    ON CONFLICT (event_id, queue) DO UPDATE
    SET queue = excluded.queue;

    GET DIAGNOSTICS changed = ROW_COUNT;
END $$;

-- Has a consumer's dead letters handled again.
CREATE OR REPLACE FUNCTION inbox_replay(events uuid[], consumer_name text, OUT changed integer)
LANGUAGE plpgsql
AS $$
BEGIN
    UPDATE inbox_messages
    SET replay_due = true
    WHERE event_id = ANY (events)
      AND consumer = consumer_name
      AND status = 'DeadLettered';

    GET DIAGNOSTICS changed = ROW_COUNT;
END $$;

-- Gives a consumer's dead letters up, and has that reported to their producers.
CREATE OR REPLACE FUNCTION inbox_discard(events uuid[], consumer_name text, OUT changed integer)
LANGUAGE plpgsql
AS $$
BEGIN
    UPDATE inbox_messages
    SET status = 'Discarded',
        revision = revision + 1,
        changed_at_utc = now(),
        replay_due = false,
        report_at_utc = now()
    WHERE event_id = ANY (events)
      AND consumer = consumer_name
      AND status = 'DeadLettered';

    GET DIAGNOSTICS changed = ROW_COUNT;
END $$;

-- How many deliveries to a consumer `outbox_waive` would give up in all.
CREATE OR REPLACE FUNCTION outbox_count_waivable(consumer_name text)
RETURNS bigint
LANGUAGE plpgsql STABLE
SET enable_seqscan = off
SET jit = off
SET plan_cache_mode = force_custom_plan
AS $$
BEGIN
    RETURN (
        SELECT count(*)
        FROM outbox_deliveries
        WHERE consumer = consumer_name
          AND (status = 'Awaiting' OR status = 'DeadLettered')
    ) + (
        SELECT coalesce(sum(outbox_count_sequences(sequences)), 0)
        FROM outbox_awaited
        WHERE consumer = consumer_name
    );
END $$;

-- Gives up a batch of the deliveries that a consumer has not handled, as when it is retired.
CREATE OR REPLACE FUNCTION outbox_waive(consumer_name text, max_rows integer, OUT changed integer)
LANGUAGE plpgsql
SET enable_seqscan = off
SET jit = off
SET plan_cache_mode = force_custom_plan
AS $$
DECLARE
    events uuid[];
BEGIN
    PERFORM outbox_expand_awaited(consumer_name, 'infinity');

    WITH waived AS (
        UPDATE outbox_deliveries
        SET status = 'Discarded',
            reported_at_utc = now()
        WHERE ctid = ANY (ARRAY(
            SELECT ctid
            FROM outbox_deliveries
            WHERE consumer = consumer_name
              AND (status = 'Awaiting' OR status = 'DeadLettered')
            LIMIT max_rows
            FOR UPDATE SKIP LOCKED
        ))
        RETURNING event_id
    )
    SELECT count(*), array_agg(event_id)
    INTO changed, events
    FROM waived;

    -- A witness is not retired, so each event that it will lack leaves a disagreement. For any
    -- other consumer, a waiver ends its disagreements.
    IF outbox_is_witness(consumer_name) THEN
        PERFORM outbox_record_discarded(consumer_name, events);
    ELSE
        DELETE FROM outbox_disagreements
        WHERE consumer = consumer_name;
    END IF;
END $$;

-- Adds a batch of changes to a repair's audit record, and gives their count back. `event` is null
-- unless the repair is of a single message.
CREATE OR REPLACE FUNCTION outbox_record_repair(
    changed integer,
    repair_id uuid,
    repair_user text,
    repair_side text,
    repair_action text,
    event uuid,
    repair_filter jsonb,
    repair_reason text
)
RETURNS bigint
LANGUAGE plpgsql
AS $$
BEGIN
    IF changed > 0 THEN
        INSERT INTO outbox_audit AS audit (
            id, user_id, side, action, event_id, filter, reason, matched, aggregate_ids
        )
        VALUES (
            repair_id,
            repair_user,
            repair_side,
            repair_action,
            event,
            repair_filter,
            repair_reason,
            changed,
            -- An erasure must find the reason by its aggregate, even once the event is purged.
            ARRAY(
                SELECT aggregate_id
                FROM outbox_messages
                WHERE event_id = event
                UNION
                SELECT aggregate_id
                FROM inbox_messages
                WHERE event_id = event
                  AND aggregate_id IS NOT NULL
            )
        )
        ON CONFLICT (id) DO UPDATE
        SET matched = audit.matched + excluded.matched;
    END IF;

    RETURN changed;
END $$;
