-- Taking a person's data out of stored events, and keeping it out of those that come later.

-- Nothing is kept of a body that cannot be read.
CREATE OR REPLACE FUNCTION inbox_redacted(raw bytea, rule jsonb) RETURNS bytea LANGUAGE plpgsql STRICT AS $$
BEGIN
    RETURN convert_to(outbox_redacted(convert_from(raw, 'UTF8')::jsonb, rule)::text, 'UTF8');
EXCEPTION WHEN data_exception OR feature_not_supported OR program_limit_exceeded THEN
    RETURN '{"erased": true}';
END $$;

-- An error may quote the event. The one that waits for a handler does not, and is looked for by its words.
CREATE OR REPLACE FUNCTION outbox_redacted_error(error text, event_type text) RETURNS text LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT CASE error WHEN 'there is no handler for ' || event_type THEN error ELSE 'the error was erased with the event''s personal data' END
$$;

-- The aggregate that a body which is no event seems to be about.
CREATE OR REPLACE FUNCTION inbox_claimed_aggregate(raw bytea) RETURNS uuid LANGUAGE sql IMMUTABLE AS $$
    SELECT substring(encode(raw, 'escape') FROM '(?i)"aggregateId"\s*:\s*"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"')::uuid
$$;

CREATE OR REPLACE FUNCTION outbox_events_of(aggregates uuid[]) RETURNS uuid[] LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN ARRAY(SELECT event_id FROM outbox_messages WHERE aggregate_id = ANY (aggregates));
END $$;

CREATE OR REPLACE FUNCTION outbox_redact(aggregates uuid[], rule jsonb) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    events uuid[] := outbox_events_of(aggregates);
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended('redaction of ' || id, 0)) FROM (SELECT unnest(aggregates) AS id ORDER BY 1) in_order;
    INSERT INTO outbox_tombstones SELECT DISTINCT unnest(aggregates), rule ON CONFLICT (aggregate_id) DO UPDATE SET redaction = rule;

    UPDATE inbox_messages SET body = inbox_redacted(body, rule), error_message = outbox_redacted_error(error_message, event_type)
    WHERE aggregate_id = ANY (aggregates) AND body IS NOT NULL;
    UPDATE inbox_messages SET body = '{"erased": true}', error_message = outbox_redacted_error(error_message, event_type)
    WHERE aggregate_id IS NULL AND inbox_claimed_aggregate(body) = ANY (aggregates);
    UPDATE outbox_audit SET reason = 'The reason was erased with the event''s personal data.'
    WHERE aggregate_ids && aggregates OR filter ->> 'aggregateId' = ANY (aggregates::text[]);
    IF cardinality(events) = 0 THEN
        RETURN;
    END IF;

    -- A claim holds rows by their place, which an update changes. Settles go first, as for outbox_reclaim.
    PERFORM pg_advisory_xact_lock('outbox_messages'::regclass::oid::integer, 3);
    PERFORM outbox_lock_unsent(true);
    UPDATE outbox_messages
    SET payload_json = outbox_redacted(payload_json, rule), error_message = outbox_redacted_error(error_message, event_type)
    WHERE event_id = ANY (events);
    -- The erasure must not wait behind them.
    PERFORM outbox_replay(events);
    -- In key order, as receipts are written.
    PERFORM FROM outbox_deliveries WHERE event_id = ANY (events) AND error_message IS NOT NULL ORDER BY event_id, consumer FOR UPDATE;
    UPDATE outbox_deliveries d
    SET error_message = outbox_redacted_error(error_message, (SELECT event_type FROM outbox_messages WHERE event_id = d.event_id))
    WHERE event_id = ANY (events) AND error_message IS NOT NULL;
END $$;

-- What is stored of some aggregates, sent or received, oldest first.
CREATE OR REPLACE FUNCTION outbox_stored_events(aggregates uuid[]) RETURNS SETOF bytea LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    events uuid[] := outbox_events_of(aggregates);
BEGIN
    RETURN QUERY SELECT convert_to(payload_json::text, 'UTF8') FROM outbox_messages WHERE event_id = ANY (events) ORDER BY sequence;
    RETURN QUERY SELECT body FROM inbox_messages WHERE aggregate_id = ANY (aggregates) AND body IS NOT NULL ORDER BY sequence;
END $$;
