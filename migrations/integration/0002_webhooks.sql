-- Whatever changes an endpoint's progress, deliveries or attempts holds its row here first.
CREATE TABLE webhooks (
    id                    uuid PRIMARY KEY,
    tenant_id             bigint NOT NULL,
    version               bigint NOT NULL,
    created_at_utc        timestamptz NOT NULL,
    updated_at_utc        timestamptz NOT NULL,
    url                   text NOT NULL,
    event_types           text[] NOT NULL,
    -- The same, for LIKE.
    key_patterns          text[] NOT NULL,
    description           text,
    paused_reason         text,
    secret                text NOT NULL,
    previous_secret       text,
    secret_rotated_at_utc timestamptz
);

CREATE INDEX ix_webhooks_tenant ON webhooks (tenant_id, id);

CREATE TABLE webhook_progress (
    webhook_id            uuid PRIMARY KEY REFERENCES webhooks ON DELETE CASCADE,
    -- Each entry of the feed up to here is delivered, not wanted, or in `webhook_deliveries`.
    position              bigint NOT NULL,
    holder                uuid,
    leased_until          timestamptz NOT NULL DEFAULT 'epoch',
    -- The endpoint asked for a rest, or could not be reached.
    quiet_until           timestamptz NOT NULL DEFAULT 'epoch',
    attempts              bigint NOT NULL DEFAULT 0,
    expired               bigint NOT NULL DEFAULT 0,
    last_error            text,
    last_error_at_utc     timestamptz,
    last_delivered_at_utc timestamptz
);

-- It holds no payload, so an erasure of the feed reaches every later delivery. This table and the next have no
-- foreign key, whose check would cost as much as the row.
CREATE TABLE webhook_deliveries (
    webhook_id      uuid NOT NULL,
    aggregate_id    uuid NOT NULL,
    number          bigint NOT NULL,
    -- Only the first row of each aggregate has one.
    due_at          timestamptz,
    failures        integer NOT NULL DEFAULT 0,
    first_failed_at timestamptz,
    PRIMARY KEY (webhook_id, aggregate_id, number)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);

CREATE INDEX ix_webhook_deliveries_due ON webhook_deliveries (webhook_id, due_at, number) WHERE due_at IS NOT NULL;
CREATE INDEX ix_webhook_deliveries_failing ON webhook_deliveries (webhook_id, first_failed_at) WHERE first_failed_at IS NOT NULL;

-- Nothing of an answer's body is kept, since it may repeat the event.
CREATE TABLE webhook_attempts (
    webhook_id  uuid NOT NULL,
    number      bigint NOT NULL,
    at_utc      timestamptz NOT NULL,
    event_id    uuid NOT NULL,
    duration_ms integer NOT NULL,
    status_code integer,
    event_type  text NOT NULL,
    error       text,
    PRIMARY KEY (webhook_id, number)
);

-- A restore may have brought back a deleted endpoint, an old secret or an erased person.
CREATE FUNCTION webhooks_are_held() RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM outbox_rewinds
                   WHERE acknowledged_at_utc IS NULL OR (status = 'Healing' AND cardinality(outbox_unheard(true)) > 0));
END $$;

CREATE VIEW webhook_standings AS
SELECT w.id, w.tenant_id, p.expired, coalesce(gap.error, p.last_error) AS last_error, coalesce(gap.at_utc, p.last_error_at_utc) AS last_error_at_utc,
       p.last_delivered_at_utc, webhooks_are_held() AS is_held,
       (SELECT count(*) FROM webhook_deliveries WHERE webhook_id = w.id)
           + feed_count(w.tenant_id, feed_keys(w.tenant_id, w.key_patterns), p.position) AS backlog,
       (SELECT min(first_failed_at) FROM webhook_deliveries WHERE webhook_id = w.id AND first_failed_at IS NOT NULL) AS failing_since_utc,
       CASE WHEN p.leased_until < now() THEN greatest(p.quiet_until, p.leased_until, coalesce(least(
           (SELECT min(due_at) FROM webhook_deliveries WHERE webhook_id = w.id AND due_at IS NOT NULL),
           (SELECT added_at_utc FROM feed_entries WHERE tenant_id = w.tenant_id AND number > p.position ORDER BY number LIMIT 1)
       ), 'infinity')) END AS needs_a_sender_at
FROM webhooks w JOIN webhook_progress p ON p.webhook_id = w.id LEFT JOIN LATERAL (
    SELECT detected_at_utc, 'a restore took events that the producers no longer had, so some may never be delivered' FROM outbox_rewinds
    WHERE gaps <> '{}' AND detected_at_utc > greatest(p.last_error_at_utc, w.created_at_utc) ORDER BY 1 DESC LIMIT 1
) gap (at_utc, error) ON true;

-- Takes the endpoints that have something due and no sender.
CREATE FUNCTION webhooks_lease(sender uuid, seconds float8) RETURNS TABLE (id uuid, tenant_id bigint) LANGUAGE plpgsql SET jit = off AS $$
BEGIN
    RETURN QUERY WITH due AS MATERIALIZED (
        SELECT w.id, w.tenant_id FROM webhooks w JOIN webhook_progress p ON p.webhook_id = w.id JOIN feed_heads h ON h.tenant_id = w.tenant_id
        WHERE w.paused_reason IS NULL AND p.leased_until < now() AND p.quiet_until <= now() AND (SELECT NOT webhooks_are_held())
          AND (p.position < h.last_number
               OR (SELECT due_at FROM webhook_deliveries WHERE webhook_id = w.id AND due_at IS NOT NULL ORDER BY due_at LIMIT 1) <= now())
        FOR NO KEY UPDATE OF p SKIP LOCKED
    )
    UPDATE webhook_progress SET holder = sender, leased_until = now() + make_interval(secs => seconds)
    FROM due WHERE webhook_id = due.id RETURNING due.id, due.tenant_id;
END $$;

-- Gives each of these aggregates a first row again, after its first was deleted.
CREATE FUNCTION webhook_promote(webhook uuid, aggregates uuid[]) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    UPDATE webhook_deliveries SET due_at = now()
    WHERE ctid = ANY (ARRAY(SELECT first.ctid FROM unnest(aggregates) a (id) CROSS JOIN LATERAL (
        SELECT ctid, due_at FROM webhook_deliveries WHERE webhook_id = webhook AND aggregate_id = a.id ORDER BY number LIMIT 1
    ) first WHERE first.due_at IS NULL));
END $$;

CREATE FUNCTION webhook_note_attempts(webhook uuid, tried jsonb) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    WITH noted AS (
        INSERT INTO webhook_attempts
        SELECT webhook, (SELECT attempts FROM webhook_progress WHERE webhook_id = webhook) + row_number() OVER (), *
        FROM jsonb_to_recordset(tried)
            attempt ("atUtc" timestamptz, "eventId" uuid, "durationMs" integer, "statusCode" integer, "eventType" text, error text)
        RETURNING number, at_utc, error
    ), failed AS (
        SELECT * FROM noted WHERE error IS NOT NULL ORDER BY number DESC LIMIT 1
    )
    UPDATE webhook_progress
    SET attempts = (SELECT max(number) FROM noted), last_error = coalesce((SELECT error FROM failed), last_error),
        last_error_at_utc = coalesce((SELECT at_utc FROM failed), last_error_at_utc),
        last_delivered_at_utc = greatest(last_delivered_at_utc, (SELECT max(at_utc) FROM noted WHERE error IS NULL))
    WHERE webhook_id = webhook;
END $$;

-- Renews the lease and stores the outcomes; false if the lease is another's. `retry_in` is null for a success.
-- A row that a replay has since put behind others is left alone.
CREATE FUNCTION webhook_settle(webhook uuid, sender uuid, seconds float8, rest_seconds float8, tried jsonb,
                               aggregates uuid[], numbers bigint[], retry_in float8[]) RETURNS boolean LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    UPDATE webhook_progress
    SET leased_until = clock_timestamp() + make_interval(secs => seconds),
        quiet_until = greatest(quiet_until, now() + make_interval(secs => rest_seconds))
    WHERE webhook_id = webhook AND holder = sender;
    IF NOT FOUND OR cardinality(numbers) = 0 THEN
        RETURN FOUND;
    END IF;
    PERFORM webhook_note_attempts(webhook, tried);
    WITH settled AS MATERIALIZED (
        SELECT d.ctid AS place, o.wait FROM unnest(aggregates, numbers, retry_in) o (aggregate, entry, wait) CROSS JOIN LATERAL (
            SELECT ctid FROM webhook_deliveries
            WHERE webhook_id = webhook AND aggregate_id = o.aggregate AND number = o.entry AND (due_at IS NOT NULL) IS TRUE LIMIT 1) d
    ), delivered AS (
        DELETE FROM webhook_deliveries WHERE ctid = ANY (ARRAY(SELECT place FROM settled WHERE wait IS NULL))
    )
    UPDATE webhook_deliveries
    SET failures = failures + 1, first_failed_at = coalesce(first_failed_at, now()), due_at = now() + make_interval(secs => wait)
    FROM settled WHERE webhook_deliveries.ctid = place AND wait IS NOT NULL;
    PERFORM webhook_promote(webhook, aggregates);
    RETURN true;
END $$;

-- Moves the next entries that the endpoint wants into its deliveries.
CREATE FUNCTION webhook_take_entries(tenant bigint, webhook uuid, batch integer) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    place bigint := (SELECT greatest(position, purged_number) FROM webhook_progress, feed_heads
                     WHERE webhook_id = webhook AND tenant_id = tenant AND position < last_number);
BEGIN
    IF place IS NULL THEN
        RETURN;
    END IF;
    -- One statement, so that the entries and the end of the log are seen at one moment.
    WITH taken AS (
        INSERT INTO webhook_deliveries (webhook_id, aggregate_id, number, due_at)
        SELECT webhook, aggregate_id, number, CASE WHEN row_number() OVER (PARTITION BY aggregate_id ORDER BY number) = 1
            AND (SELECT true FROM webhook_deliveries d WHERE webhook_id = webhook AND d.aggregate_id = e.aggregate_id LIMIT 1) IS NULL THEN now() END
        FROM feed_after(tenant, feed_keys(tenant, (SELECT key_patterns FROM webhooks WHERE id = webhook)), place, batch) e
        RETURNING number
    )
    UPDATE webhook_progress
    SET position = coalesce((SELECT max(number) FROM taken HAVING count(*) = batch), (SELECT last_number FROM feed_heads WHERE tenant_id = tenant))
    WHERE webhook_id = webhook;
END $$;

-- What is due, but for the aggregates that the sender has in hand.
CREATE FUNCTION webhook_claim(tenant bigint, webhook uuid, in_hand uuid[], batch integer)
RETURNS TABLE (aggregate_id uuid, number bigint, failures integer, event_id uuid, event_type text, body text) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
DECLARE
    due webhook_deliveries[];
BEGIN
    IF webhooks_are_held() OR (SELECT quiet_until > now() FROM webhook_progress WHERE webhook_id = webhook) THEN
        RETURN;
    END IF;
    FOR look IN 1..2 LOOP
        due := ARRAY(SELECT d FROM webhook_deliveries d
                     WHERE webhook_id = webhook AND due_at <= now() AND aggregate_id NOT IN (SELECT unnest(in_hand))
                     ORDER BY due_at, number LIMIT batch);
        -- Retries alone must not keep new events out.
        EXIT WHEN look = 2 OR (cardinality(due) = batch AND NOT EXISTS (SELECT FROM unnest(due) WHERE failures > 0));
        PERFORM webhook_take_entries(tenant, webhook, 1000);
    END LOOP;
    RETURN QUERY SELECT d.aggregate_id, d.number, d.failures, e.event_id, e.envelope ->> 'eventType', e.envelope::text
        FROM unnest(due) d CROSS JOIN LATERAL (SELECT * FROM feed_entries WHERE tenant_id = tenant AND number = d.number LIMIT 1) e;
END $$;

-- For a transaction that holds the tenant's endpoints. The time counts from its first call, so many erasures share one wait.
CREATE FUNCTION webhooks_outwait(tenant bigint, aggregates uuid[], seconds float8) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    held_since timestamptz := set_config('feed.senders_held_since',
        coalesce(nullif(current_setting('feed.senders_held_since', true), ''), clock_timestamp()::text), true);
BEGIN
    IF EXISTS (SELECT FROM webhooks JOIN webhook_progress ON webhook_id = id WHERE tenant_id = tenant AND leased_until > now()
               AND (SELECT bool_or(due_at <= clock_timestamp()) FROM webhook_deliveries WHERE webhook_id = id AND aggregate_id = ANY (aggregates))) THEN
        PERFORM pg_sleep_until(held_since + make_interval(secs => seconds));
    END IF;
END $$;

-- Takes the tenant's oldest entries, if they are old enough. What an endpoint was still owed of them has expired.
CREATE FUNCTION feed_purge(tenant bigint, seconds float8, batch integer, OUT purged bigint, OUT undelivered bigint) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    place bigint;
    last bigint;
    endpoint record;
    waiting uuid[];
    lost bigint;
BEGIN
    SELECT purged_number INTO place FROM feed_heads WHERE tenant_id = tenant FOR UPDATE;
    last := (SELECT max(number) FROM feed_after(tenant, NULL, place, batch) WHERE added_at_utc < now() - make_interval(secs => seconds));
    purged := coalesce(last - place, 0);
    undelivered := 0;
    IF purged = 0 THEN
        RETURN;
    END IF;
    FOR endpoint IN SELECT id, key_patterns, position FROM webhooks JOIN webhook_progress ON webhook_id = id WHERE tenant_id = tenant LOOP
        WITH gone AS (DELETE FROM webhook_deliveries WHERE webhook_id = endpoint.id AND number <= last RETURNING aggregate_id)
        SELECT array_agg(DISTINCT aggregate_id), count(*) INTO waiting, lost FROM gone;
        PERFORM webhook_promote(endpoint.id, waiting);
        lost := lost + (SELECT count(*) FROM feed_entries WHERE tenant_id = tenant AND number > endpoint.position AND number <= last
                                                            AND routing_key LIKE ANY (endpoint.key_patterns));
        UPDATE webhook_progress
        SET expired = expired + lost, last_error = 'FEED_RETENTION took events before they were delivered', last_error_at_utc = now()
        WHERE webhook_id = endpoint.id AND lost > 0;
        undelivered := undelivered + lost;
    END LOOP;
    UPDATE feed_heads SET purged_number = last, purged_mark = feed_mark(tenant, last) WHERE tenant_id = tenant;
    DELETE FROM feed_entries WHERE tenant_id = tenant AND number > place AND number <= last;
END $$;
