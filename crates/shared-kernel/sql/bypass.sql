-- Getting past an outside queue that refuses events.
--
-- The broker rejects a publish if any queue that is bound to the event is full, even one that
-- belongs to no named consumer. The relay then sends the event straight to the named consumers'
-- queues, and the event counts as bypassed.
--
-- A refused event that is for no named consumer fails and is tried again, like any other. But it
-- must not hold up a later event of its aggregate that a named consumer waits for. If it does, it
-- is a blocker, and the relay bypasses it too.

-- Those of these rows that have a later unsent row in their aggregate which is owed to a named
-- consumer.
CREATE OR REPLACE FUNCTION outbox_find_blockers(ids uuid[])
RETURNS uuid[]
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    RETURN ARRAY(
        SELECT message.id
        FROM outbox_messages message
        CROSS JOIN LATERAL (
            SELECT
            FROM outbox_messages later
            WHERE later.aggregate_id = message.aggregate_id
              AND later.unsent
              AND later.sequence > message.sequence
              AND later.consumers <> '{}'
            LIMIT 1
        ) owed
        WHERE message.id = ANY (ids)
    );
END $$;

-- Makes these aggregates' blockers Pending at once, so that the relay can bypass them, and tells
-- whether there were any. Call it under `outbox_lock_unsent`, for aggregates in which an event for
-- a named consumer waits.
CREATE OR REPLACE FUNCTION outbox_requeue_blockers(aggregates uuid[])
RETURNS boolean
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    blockers tid[] := ARRAY(
        SELECT head.ctid
        FROM unnest(aggregates) wanted (id)
        CROSS JOIN LATERAL (
            SELECT message.ctid, message.status, message.consumers, message.refusals
            FROM outbox_messages message
            WHERE message.aggregate_id = wanted.id
              AND message.unsent
            ORDER BY message.sequence
            LIMIT 1
        ) head
        WHERE head.status IN ('Failed', 'DeadLettered')
          AND head.consumers = '{}'
          AND head.refusals > 0
    );
BEGIN
    IF cardinality(blockers) > 0 THEN
        UPDATE outbox_messages
        SET status = 'Pending',
            next_attempt_at = NULL
        WHERE ctid = ANY (blockers);
    END IF;

    RETURN cardinality(blockers) > 0;
END $$;

-- Whether an event was sent past an outside queue that refused it.
CREATE OR REPLACE FUNCTION outbox_is_bypassed(event uuid)
RETURNS boolean
LANGUAGE plpgsql STABLE
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    RETURN EXISTS (SELECT FROM outbox_bypasses WHERE event_id = event);
END $$;
