-- Taking a person's data out of stored events, and keeping it out of those that come later.
--
-- `outbox_redact` rewrites all that the kernel stores about some aggregates: events in the outbox,
-- dead letters in the inbox, errors, and operators' reasons. It leaves a tombstone with the rule
-- for each aggregate. Whatever stores a dead letter or an error later looks for that first.
--
-- `outbox_redacted`, which applies a rule, and `outbox_tombstone` are in `public.sql`.

-- A dead letter's body as an erasure leaves it. Nothing is kept of one that cannot be read.
CREATE OR REPLACE FUNCTION inbox_redacted(raw_body bytea, rule jsonb)
RETURNS bytea
LANGUAGE plpgsql STRICT
AS $$
BEGIN
    RETURN convert_to(outbox_redacted(convert_from(raw_body, 'UTF8')::jsonb, rule)::text, 'UTF8');
EXCEPTION WHEN data_exception OR feature_not_supported OR program_limit_exceeded THEN
    RETURN '{"erased": true}';
END $$;

-- A dead letter's error as an erasure leaves it. Any error may quote the event, except the one that
-- says that there is no handler.
CREATE OR REPLACE FUNCTION inbox_redacted_error(error text, has_no_handler boolean)
RETURNS text
LANGUAGE sql IMMUTABLE STRICT
AS $$
    SELECT CASE
        WHEN has_no_handler THEN error
        ELSE 'the error was erased with the event''s personal data'
    END
$$;

-- The same for an error that the producer stores. A receipt carries an error's text and no cause,
-- so here the text has to tell.
CREATE OR REPLACE FUNCTION outbox_redacted_error(error text, event_type text)
RETURNS text
LANGUAGE sql IMMUTABLE STRICT
AS $$
    SELECT inbox_redacted_error(error, error = 'there is no handler for ' || event_type)
$$;

-- The aggregate that a body which is no event seems to be about.
CREATE OR REPLACE FUNCTION inbox_guess_aggregate(raw_body bytea)
RETURNS uuid
LANGUAGE sql IMMUTABLE
AS $$
    SELECT substring(
        encode(raw_body, 'escape')
        FROM '(?i)"aggregateId"\s*:\s*"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"'
    )::uuid
$$;

-- The ids of these aggregates' events in the outbox.
CREATE OR REPLACE FUNCTION outbox_events_of(aggregates uuid[])
RETURNS uuid[]
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    RETURN ARRAY(
        SELECT event_id
        FROM outbox_messages
        WHERE aggregate_id = ANY (aggregates)
    );
END $$;

-- Redacts all that is stored about these aggregates, and leaves their tombstones.
CREATE OR REPLACE FUNCTION outbox_redact(aggregates uuid[], rule jsonb)
RETURNS void
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    events uuid[] := outbox_events_of(aggregates);
BEGIN
    -- This waits for the transactions that have found no tombstone: see `outbox_tombstone`.
    PERFORM pg_advisory_xact_lock(hashtextextended('redaction of ' || id, 0))
    FROM (SELECT unnest(aggregates) AS id ORDER BY 1) in_order;

    INSERT INTO outbox_tombstones
    SELECT DISTINCT unnest(aggregates), rule
    ON CONFLICT (aggregate_id) DO UPDATE
    SET redaction = rule;

    UPDATE inbox_messages
    SET body = inbox_redacted(body, rule),
        error_message = inbox_redacted_error(error_message, lacks_handler)
    WHERE aggregate_id = ANY (aggregates)
      AND body IS NOT NULL;

    -- A message that could not be read as an event may still hold the person's data.
    UPDATE inbox_messages
    SET body = '{"erased": true}',
        error_message = inbox_redacted_error(error_message, lacks_handler)
    WHERE aggregate_id IS NULL
      AND inbox_guess_aggregate(body) = ANY (aggregates);

    UPDATE outbox_audit
    SET reason = 'The reason was erased with the event''s personal data.'
    WHERE aggregate_ids && aggregates
       OR filter ->> 'aggregateId' = ANY (aggregates::text[]);

    IF cardinality(events) = 0 THEN
        RETURN;
    END IF;

    -- `outbox_claim` finds rows by their ctid, which an update changes, so claims must wait. The
    -- settles that are under way go first, as for `outbox_reclaim`.
    PERFORM pg_advisory_xact_lock('outbox_messages'::regclass::oid::integer, 3);
    PERFORM outbox_lock_unsent(durable => true);

    UPDATE outbox_messages
    SET payload_json = outbox_redacted(payload_json, rule),
        error_message = outbox_redacted_error(error_message, event_type)
    WHERE event_id = ANY (events);

    -- The events that announce the erasure must not wait behind earlier ones that have failed.
    PERFORM outbox_replay(events);

    -- The deliveries are locked in key order, as receipts are written.
    PERFORM
    FROM outbox_deliveries
    WHERE event_id = ANY (events)
      AND error_message IS NOT NULL
    ORDER BY event_id, consumer
    FOR UPDATE;

    UPDATE outbox_deliveries delivery
    SET error_message = outbox_redacted_error(
        error_message,
        (SELECT event_type FROM outbox_messages WHERE event_id = delivery.event_id)
    )
    WHERE event_id = ANY (events)
      AND error_message IS NOT NULL;
END $$;

-- The bodies that are stored of these aggregates: the outbox's, and then the inbox's, each oldest
-- first.
CREATE OR REPLACE FUNCTION outbox_stored_events(aggregates uuid[])
RETURNS SETOF bytea
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    events uuid[] := outbox_events_of(aggregates);
BEGIN
    RETURN QUERY
    SELECT convert_to(payload_json::text, 'UTF8')
    FROM outbox_messages
    WHERE event_id = ANY (events)
    ORDER BY sequence;

    RETURN QUERY
    SELECT body
    FROM inbox_messages
    WHERE aggregate_id = ANY (aggregates)
      AND body IS NOT NULL
    ORDER BY sequence;
END $$;
