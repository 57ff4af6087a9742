-- Getting past an outside queue that refuses events.

-- Which of these rows have a later unsent row in their aggregate that is owed to a named consumer.
CREATE OR REPLACE FUNCTION outbox_holding_up(ids uuid[]) RETURNS uuid[] LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN ARRAY(
        SELECT m.id FROM outbox_messages m CROSS JOIN LATERAL (
            SELECT FROM outbox_messages later
            WHERE later.aggregate_id = m.aggregate_id AND later.unsent AND later.sequence > m.sequence AND later.consumers <> '{}' LIMIT 1
        ) owed
        WHERE m.id = ANY (ids));
END $$;

-- Called under the lock, for aggregates in which an event with a named consumer waits. If it waits for a refused one that
-- has none, that one goes at once, so that the relay can bypass it.
CREATE OR REPLACE FUNCTION outbox_hurry(aggregates uuid[]) RETURNS boolean LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    stuck tid[] := ARRAY(
        SELECT head.ctid FROM unnest(aggregates) a (id) CROSS JOIN LATERAL (
            SELECT m.ctid, m.status, m.consumers, m.refusals FROM outbox_messages m
            WHERE m.aggregate_id = a.id AND m.unsent ORDER BY m.sequence LIMIT 1
        ) head
        WHERE head.status IN ('Failed', 'DeadLettered') AND head.consumers = '{}' AND head.refusals > 0);
BEGIN
    IF cardinality(stuck) > 0 THEN
        UPDATE outbox_messages SET status = 'Pending', next_attempt_at = NULL WHERE ctid = ANY (stuck);
    END IF;
    RETURN cardinality(stuck) > 0;
END $$;

CREATE OR REPLACE FUNCTION outbox_is_bypassed(event uuid) RETURNS boolean LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN EXISTS (SELECT FROM outbox_bypasses WHERE event_id = event);
END $$;
