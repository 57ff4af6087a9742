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

-- outbox_settle, for a claim that met such a queue.
CREATE OR REPLACE FUNCTION outbox_settle_bypassing(claim uuid, confirmed uuid[], failed uuid[], errors text[], refused boolean[],
                                                   retry_seconds float8[], bypassed uuid[], unwanted uuid[],
                                                   OUT settled integer, OUT unblocked boolean) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    -- Not fenced: the queue refused the event, whoever settles it.
    INSERT INTO outbox_bypasses SELECT event_id FROM outbox_messages WHERE id = ANY (bypassed) ORDER BY 1 ON CONFLICT DO NOTHING;
    SELECT * INTO settled, unblocked FROM outbox_settle(claim, confirmed, failed, errors, refused, retry_seconds);
    -- A claim may have parked an event behind one of these while it was still in flight.
    IF outbox_hurry(ARRAY(SELECT aggregate_id FROM outbox_messages WHERE id = ANY (outbox_holding_up(unwanted)))) THEN
        unblocked := true;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION outbox_is_bypassed(event uuid) RETURNS boolean LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN EXISTS (SELECT FROM outbox_bypasses WHERE event_id = event);
END $$;
