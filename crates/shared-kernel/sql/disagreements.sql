-- What a discarded event leaves behind, until the present state has made it good.
--
-- A consumer that will never handle an event may disagree with its producer about the aggregate.
-- That is a row of `outbox_disagreements`, which the `Healer` mends in these steps:
--
-- 1. `outbox_record_discarded` makes the row.
-- 2. `outbox_lease_disagreements` hands it to a healer, whose application announces the aggregate's
--    present state. Those events are the replacements.
-- 3. `outbox_record_replacements` stores their ids.
-- 4. `outbox_close_disagreements` deletes the row once the consumer has handled them.
--
-- If there are no replacements, or one is discarded too, the row is unmended and waits for an
-- operator to acknowledge it.

-- Records that a consumer will never handle these events. One that is itself a replacement is not
-- replaced again: the disagreement that it was to mend becomes unmended.
CREATE OR REPLACE FUNCTION outbox_record_discarded(consumer_name text, events uuid[])
RETURNS void
LANGUAGE plpgsql
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    failed_replacements uuid[];
BEGIN
    WITH failed AS (
        UPDATE outbox_disagreements
        SET is_unmended = true
        WHERE consumer = consumer_name
          AND replacements && events
        RETURNING replacements
    )
    SELECT coalesce(array_agg(id), '{}')
    INTO failed_replacements
    FROM failed,
         unnest(replacements) id;

    INSERT INTO outbox_disagreements (event_id, consumer, event_type, aggregate_id, tenant_id)
    SELECT event_id, consumer_name, event_type, aggregate_id, tenant_number
    FROM outbox_messages
    WHERE event_id = ANY (events)
      AND event_id <> ALL (failed_replacements)
    ORDER BY sequence
    ON CONFLICT DO NOTHING;
END $$;

-- Whether a consumer is one of this service's witnesses, and not an outside subscriber, whose
-- discards are its own affair.
CREATE OR REPLACE FUNCTION outbox_is_witness(consumer_name text)
RETURNS boolean
LANGUAGE plpgsql STABLE
AS $$
BEGIN
    RETURN EXISTS (
        SELECT
        FROM outbox_links
        WHERE side = 'Producer'
          AND peer = consumer_name
          AND is_named
    );
END $$;

-- Leases the oldest disagreements that have no replacements yet, each with its discarded event if
-- that is still stored. It gives none while a rewind is open, as the present state is not yet
-- known.
CREATE OR REPLACE FUNCTION outbox_lease_disagreements(max_rows integer, lease_seconds float8)
RETURNS TABLE (id bigint, payload text)
LANGUAGE plpgsql
SET enable_seqscan = off
SET jit = off
AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH leased AS (
        UPDATE outbox_disagreements
        SET due_at = now() + make_interval(secs => lease_seconds)
        WHERE id = ANY (ARRAY(
            SELECT id
            FROM outbox_disagreements
            WHERE due_at <= now()
              AND replacements IS NULL
              AND NOT EXISTS (SELECT FROM outbox_rewinds WHERE status <> 'Healed')
            ORDER BY due_at
            LIMIT max_rows
            FOR UPDATE SKIP LOCKED
        ))
        RETURNING id, event_id
    )
    SELECT id, (SELECT payload_json::text FROM outbox_messages WHERE event_id = leased.event_id)
    FROM leased
    ORDER BY id;
END $$;

-- Stores a disagreement's replacements: the events for its consumer that the application staged
-- under this correlation id. Events that those caused in turn have a `causationId`, and are none.
CREATE OR REPLACE FUNCTION outbox_record_replacements(disagreement bigint, correlation text)
RETURNS void
LANGUAGE plpgsql
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    staged uuid[] := ARRAY(
        SELECT event_id
        FROM outbox_messages
        WHERE correlation_id = correlation
          AND payload_json ->> 'causationId' IS NULL
          AND (SELECT consumer FROM outbox_disagreements WHERE id = disagreement) = ANY (consumers)
    );
BEGIN
    UPDATE outbox_disagreements
    SET replacements = staged,
        is_unmended = (cardinality(staged) = 0),
        due_at = now()
    WHERE id = disagreement;
END $$;

-- Looks at the disagreements that are due and have been replaced, and deletes the mended ones.
CREATE OR REPLACE FUNCTION outbox_close_disagreements(max_rows integer)
RETURNS void
LANGUAGE plpgsql
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    due bigint[] := ARRAY(
        SELECT id
        FROM outbox_disagreements
        WHERE due_at <= now()
          AND replacements IS NOT NULL
        ORDER BY due_at
        LIMIT max_rows
        FOR UPDATE SKIP LOCKED
    );
BEGIN
    IF cardinality(due) = 0 THEN
        RETURN;
    END IF;

    -- One is mended once the consumer has handled the event after all, or all of its replacements,
    -- or a state of the same aggregate that was announced later.
    DELETE FROM outbox_disagreements disagreement
    WHERE id = ANY (due)
      AND (
          outbox_has_handled(consumer, ARRAY[event_id])
          OR (
              cardinality(replacements) > 0
              AND (
                  outbox_has_handled(consumer, replacements)
                  OR EXISTS (
                      SELECT
                      FROM outbox_messages later
                      WHERE later.aggregate_id = disagreement.aggregate_id
                        AND later.occurred_at_utc > disagreement.discarded_at_utc
                        AND later.payload_json ? 'republished'
                        AND outbox_has_handled(disagreement.consumer, ARRAY[later.event_id])
                  )
              )
          )
      );

    -- The others are looked at more rarely as they age.
    UPDATE outbox_disagreements
    SET due_at = now() + least((now() - discarded_at_utc) / 10, interval '30 seconds')
    WHERE id = ANY (due);
END $$;

-- Whether a consumer has reported all of these events as Handled.
CREATE OR REPLACE FUNCTION outbox_has_handled(consumer_name text, events uuid[])
RETURNS boolean
LANGUAGE plpgsql STABLE
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    RETURN cardinality(events) = (
        SELECT count(*)
        FROM outbox_deliveries
        WHERE event_id = ANY (events)
          AND consumer = consumer_name
          AND (status = 'Handled') IS TRUE
    );
END $$;

-- Deletes unmended disagreements at an operator's word. An empty list stands for every event, and
-- an empty name for every consumer.
CREATE OR REPLACE FUNCTION outbox_acknowledge_disagreements(
    events uuid[],
    consumer_name text,
    OUT changed integer
)
LANGUAGE plpgsql
AS $$
BEGIN
    DELETE FROM outbox_disagreements
    WHERE is_unmended
      AND (event_id = ANY (events) OR cardinality(events) = 0)
      AND consumer_name IN (consumer, '');

    GET DIAGNOSTICS changed = ROW_COUNT;
END $$;
