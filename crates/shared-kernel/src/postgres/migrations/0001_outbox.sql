-- A row is written three times, and each version has its own index entries. The low fill factors leave room for those.
CREATE TABLE outbox_messages (
    id                    uuid PRIMARY KEY WITH (fillfactor = 33),
    event_id              uuid NOT NULL,
    event_type            varchar(160) NOT NULL,
    payload_json          jsonb NOT NULL,
    occurred_at_utc       timestamptz NOT NULL,
    processed_on_utc      timestamptz,
    status                varchar(40) NOT NULL DEFAULT 'Pending',
    retry_count           integer NOT NULL DEFAULT 0,
    error_message         varchar(1000),
    correlation_id        varchar(120),
    tenant_id             uuid,
    source_service        varchar(120) NOT NULL,
    claim_id              uuid,
    processing_started_at timestamptz,
    next_attempt_at       timestamptz,
    -- Taken while the aggregate's row is locked, so within an aggregate it is the order of commit.
    sequence              bigint GENERATED ALWAYS AS IDENTITY,
    aggregate_id          uuid NOT NULL GENERATED ALWAYS AS ((payload_json ->> 'aggregateId')::uuid) STORED,
    tenant_number         bigint GENERATED ALWAYS AS ((payload_json ->> 'tenantId')::bigint) STORED,
    payload_bytes         integer NOT NULL GENERATED ALWAYS AS (octet_length(payload_json::text)) STORED,
    -- Also speeds up claims: when an update changes no generated column, PostgreSQL 18 reads their definitions for each row.
    unsent                boolean NOT NULL GENERATED ALWAYS AS (status <> 'Processed' AND status <> 'Discarded') STORED,
    -- Waits behind an earlier row of its aggregate. An aggregate's first unsent row is never parked.
    parked                boolean NOT NULL DEFAULT false,
    refusals              integer NOT NULL DEFAULT 0,
    consumers             text[] NOT NULL DEFAULT '{}',
    traceparent           text,
    discarded_on_utc      timestamptz,
    CONSTRAINT ck_outbox_messages_status
        CHECK (status = ANY ('{Pending,Processing,Failed,Processed,DeadLettered,Discarded}'))
) WITH (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 10000, autovacuum_analyze_scale_factor = 0.02);

CREATE UNIQUE INDEX ix_outbox_messages_event_id ON outbox_messages (event_id) WITH (fillfactor = 33);
CREATE INDEX ix_outbox_messages_status_occurred_at_utc ON outbox_messages (status, occurred_at_utc, sequence);

-- The relay's indexes hold unsent rows only, so their size does not depend on the history.
CREATE INDEX ix_outbox_messages_ready ON outbox_messages (sequence) WHERE status = 'Pending' AND NOT parked;
CREATE INDEX ix_outbox_messages_unsent ON outbox_messages (aggregate_id, sequence) WITH (fillfactor = 48) WHERE unsent;
CREATE INDEX ix_outbox_messages_parked ON outbox_messages (aggregate_id, sequence) WHERE parked;
CREATE INDEX ix_outbox_messages_claim ON outbox_messages (claim_id) WHERE claim_id IS NOT NULL;
CREATE INDEX ix_outbox_messages_retry ON outbox_messages (next_attempt_at) WHERE next_attempt_at IS NOT NULL;

-- The operators' indexes leave out rows in flight, which are few, so that a claim does not write to them.
CREATE INDEX ix_outbox_messages_correlation ON outbox_messages (correlation_id)
    WHERE status <> 'Processing' AND correlation_id IS NOT NULL;
CREATE INDEX ix_outbox_messages_aggregate ON outbox_messages (aggregate_id) WHERE status <> 'Processing';
CREATE INDEX ix_outbox_messages_event_type ON outbox_messages (event_type) WHERE status <> 'Processing';
CREATE INDEX ix_outbox_messages_tenant ON outbox_messages (tenant_number) WHERE status <> 'Processing';

-- One row for each consumer of a confirmed event, or for each receipt that came before the confirm was written.
CREATE TABLE outbox_deliveries (
    event_id        uuid NOT NULL,
    consumer        varchar(120) COLLATE "C" NOT NULL,
    status          varchar(40) NOT NULL DEFAULT 'Awaiting',
    revision        integer NOT NULL DEFAULT 0,
    sequence        bigint NOT NULL,
    sent_at_utc     timestamptz,
    reported_at_utc timestamptz,
    error_message   varchar(1000),
    resends         integer NOT NULL DEFAULT 0,
    PRIMARY KEY (event_id, consumer)
) WITH (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 10000);

CREATE INDEX ix_outbox_deliveries_awaiting ON outbox_deliveries (consumer, sent_at_utc, sequence) WHERE status = 'Awaiting';
CREATE INDEX ix_outbox_deliveries_dead ON outbox_deliveries (consumer) WHERE status = 'DeadLettered';

CREATE TABLE outbox_markers (
    consumer    varchar(120) COLLATE "C" PRIMARY KEY,
    sent_at_utc timestamptz NOT NULL,
    unanswered  integer NOT NULL,
    -- From the last answer: what was sent before this and is still Awaiting was lost.
    lost_before timestamptz
);

CREATE TABLE outbox_resends (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    event_id     uuid NOT NULL,
    queue        text NOT NULL,
    leased_until timestamptz,
    UNIQUE (event_id, queue)
);

-- Serialises everything that changes which row is an aggregate's next. It is a statement of its own because a
-- statement's snapshot is older than its wait. The relay's own commits need not wait for the disk: losing one
-- repeats a message, and loses none.
CREATE FUNCTION outbox_lock(durable boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE 'the outbox needs connections whose default_transaction_isolation is read committed';
    END IF;
    PERFORM pg_advisory_xact_lock('outbox_messages'::regclass::oid::integer, 1);
    IF NOT durable THEN
        PERFORM set_config('synchronous_commit', 'off', true);
    END IF;
END $$;

-- Sorting is off so that the ordered index is used even when the statistics say that nothing is Pending.
-- STABLE gives it the caller's snapshot. With a newer one, the claim would park a row that it could not see to be first.
CREATE FUNCTION outbox_ready(resume_after bigint, batch integer)
RETURNS TABLE (location tid, aggregate_id uuid, sequence bigint, bytes_before bigint, bytes integer)
LANGUAGE plpgsql STABLE SET enable_sort = off AS $$
BEGIN
    RETURN QUERY SELECT m.ctid, m.aggregate_id, m.sequence,
                        sum(m.payload_bytes) OVER (ORDER BY m.sequence ROWS UNBOUNDED PRECEDING) - m.payload_bytes, m.payload_bytes
        FROM outbox_messages m
        WHERE m.status = 'Pending' AND NOT m.parked AND m.sequence > resume_after ORDER BY m.sequence LIMIT batch;
END $$;

-- A batch ends at `batch` rows, or with the row that brings it to `batch_bytes`.
-- `scanned_to` is the last sequence looked at if there were more ready rows than one batch, and else null.
CREATE FUNCTION outbox_claim(claim uuid, batch integer, batch_bytes integer, longest_run integer, resume_after bigint,
                             OUT claimed integer, OUT scanned_to bigint) LANGUAGE plpgsql AS $$
DECLARE
    to_claim tid[];
    to_park tid[];
BEGIN
    PERFORM outbox_lock(false);
    WITH ready AS MATERIALIZED (
        SELECT * FROM outbox_ready(resume_after, batch) WHERE bytes_before < batch_bytes
    ), horizon AS MATERIALIZED (
        SELECT CASE WHEN count(*) = batch OR sum(bytes) >= batch_bytes THEN max(sequence) END AS last FROM ready
    ), aggregates AS (
        SELECT aggregate_id FROM ready
        UNION
        (SELECT aggregate_id FROM outbox_messages WHERE next_attempt_at <= now() ORDER BY next_attempt_at LIMIT batch)
    ), runs AS MATERIALIZED (
        SELECT run.location, run.sequence, run.bytes,
               bool_and(run.claimable) OVER in_turn AS unbroken, row_number() OVER in_turn AS place
        FROM aggregates a CROSS JOIN LATERAL (
            SELECT m.ctid AS location, m.sequence, m.payload_bytes AS bytes,
                   m.status = 'Pending' OR (m.status = 'Failed' AND coalesce(m.next_attempt_at <= now(), true)) AS claimable
            FROM outbox_messages m
            WHERE m.aggregate_id = a.aggregate_id AND m.unsent
              AND m.sequence <= coalesce((SELECT last FROM horizon), 9223372036854775807)
            ORDER BY m.sequence LIMIT longest_run
        ) run
        WINDOW in_turn AS (PARTITION BY a.aggregate_id ORDER BY run.sequence ROWS UNBOUNDED PRECEDING)
    ), taken AS MATERIALIZED (
        SELECT location FROM (
            SELECT location, sum(bytes) OVER (ORDER BY sequence ROWS UNBOUNDED PRECEDING) - bytes AS bytes_before
            FROM runs WHERE unbroken ORDER BY sequence LIMIT batch
        ) oldest WHERE bytes_before < batch_bytes
    )
    SELECT ARRAY(SELECT location FROM taken),
           ARRAY(SELECT location FROM ready EXCEPT SELECT location FROM taken EXCEPT SELECT location FROM runs WHERE place = 1),
           (SELECT last FROM horizon)
    INTO to_claim, to_park, scanned_to;

    claimed := cardinality(to_claim);
    IF claimed > 0 THEN
        UPDATE outbox_messages
        SET status = 'Processing', claim_id = claim, processing_started_at = clock_timestamp(), next_attempt_at = NULL, parked = false
        WHERE ctid = ANY (to_claim);
    END IF;
    IF cardinality(to_park) > 0 THEN
        UPDATE outbox_messages SET parked = true WHERE ctid = ANY (to_park);
    END IF;
END $$;

CREATE FUNCTION outbox_claimed(claim uuid)
RETURNS TABLE (id uuid, event_id uuid, event_type varchar, aggregate_id uuid, payload text, traceparent text,
               refusals integer, sequence bigint) LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY SELECT m.id, m.event_id, m.event_type, m.aggregate_id, m.payload_json::text, m.traceparent, m.refusals, m.sequence
        FROM outbox_messages m WHERE m.claim_id = claim;
END $$;

-- Called under the lock, for aggregates whose first unsent row is gone.
CREATE FUNCTION outbox_unpark(aggregates uuid[]) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    next_rows tid[] := ARRAY(
        SELECT next.ctid FROM unnest(aggregates) a (id) CROSS JOIN LATERAL (
            SELECT m.ctid FROM outbox_messages m WHERE m.aggregate_id = a.id AND m.parked ORDER BY m.sequence LIMIT 1
        ) next);
BEGIN
    IF cardinality(next_rows) > 0 THEN
        UPDATE outbox_messages SET parked = false WHERE ctid = ANY (next_rows);
    END IF;
    RETURN cardinality(next_rows) > 0;
END $$;

-- The fence is written IS NOT DISTINCT FROM, which no index serves, so that rows are found by their key.
CREATE FUNCTION outbox_settle(claim uuid, confirmed uuid[], failed uuid[], errors text[], refused boolean[], retry_seconds float8[],
                              OUT settled integer, OUT unblocked boolean) LANGUAGE plpgsql AS $$
DECLARE
    aggregates uuid[];
    changed integer;
BEGIN
    -- Keeps a reclaim out. This locks its rows before outbox_lock, and would deadlock with one that held that and wanted them.
    PERFORM pg_advisory_xact_lock_shared('outbox_messages'::regclass::oid::integer, 3);
    WITH sent AS (
        UPDATE outbox_messages
        SET status = 'Processed', processed_on_utc = now(), error_message = NULL, claim_id = NULL, processing_started_at = NULL
        WHERE id = ANY (confirmed) AND claim_id IS NOT DISTINCT FROM claim
        RETURNING event_id, aggregate_id, sequence, consumers
    ), owed AS (
        -- In key order, as receipts are written, so that the two cannot deadlock.
        INSERT INTO outbox_deliveries (event_id, consumer, sequence, sent_at_utc)
        SELECT event_id, unnest(consumers) COLLATE "C", sequence, now() FROM sent ORDER BY 1, 2
        ON CONFLICT DO NOTHING
    )
    SELECT count(*), array_agg(DISTINCT aggregate_id) INTO settled, aggregates FROM sent;

    -- Claims went on until here, and may have parked rows behind the ones just sent.
    PERFORM outbox_lock(false);
    unblocked := outbox_unpark(aggregates);

    FOR i IN 1 .. cardinality(failed) LOOP
        UPDATE outbox_messages
        SET status = CASE WHEN retry_seconds[i] IS NULL THEN 'DeadLettered' ELSE 'Failed' END,
            retry_count = retry_count + 1, refusals = refusals + refused[i]::integer, error_message = errors[i],
            next_attempt_at = now() + make_interval(secs => retry_seconds[i]), claim_id = NULL, processing_started_at = NULL
        WHERE id = failed[i] AND claim_id IS NOT DISTINCT FROM claim;
        settled := settled + FOUND::integer;
    END LOOP;

    UPDATE outbox_messages SET status = 'Pending', claim_id = NULL, processing_started_at = NULL WHERE claim_id = claim;
    GET DIAGNOSTICS changed = ROW_COUNT;
    settled := settled + changed;
    unblocked := unblocked OR changed > 0;
END $$;

CREATE FUNCTION outbox_reclaim(timeout_seconds float8, OUT reclaimed integer) LANGUAGE plpgsql AS $$
BEGIN
    -- Waits for the settles under way: see outbox_settle.
    PERFORM pg_advisory_xact_lock('outbox_messages'::regclass::oid::integer, 3);
    PERFORM outbox_lock(false);
    UPDATE outbox_messages SET status = 'Pending', claim_id = NULL, processing_started_at = NULL
    WHERE status = 'Processing' AND processing_started_at <= clock_timestamp() - make_interval(secs => timeout_seconds);
    GET DIAGNOSTICS reclaimed = ROW_COUNT;
END $$;

CREATE FUNCTION outbox_replay(events uuid[], OUT changed integer) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM outbox_lock(true);
    UPDATE outbox_messages SET status = 'Pending', refusals = 0, next_attempt_at = NULL
    WHERE event_id = ANY (events) AND (status IN ('Failed', 'DeadLettered')) IS TRUE;
    GET DIAGNOSTICS changed = ROW_COUNT;
END $$;

CREATE FUNCTION outbox_discard(events uuid[], OUT changed integer) LANGUAGE plpgsql AS $$
DECLARE
    aggregates uuid[];
BEGIN
    PERFORM outbox_lock(true);
    WITH discarded AS (
        UPDATE outbox_messages SET status = 'Discarded', discarded_on_utc = now(), next_attempt_at = NULL
        WHERE event_id = ANY (events) AND (status IN ('Failed', 'DeadLettered')) IS TRUE
        RETURNING aggregate_id
    )
    SELECT count(*), array_agg(DISTINCT aggregate_id) INTO changed, aggregates FROM discarded;
    PERFORM outbox_unpark(aggregates);
END $$;

CREATE FUNCTION outbox_resend(events uuid[], target text, OUT changed integer) LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO outbox_resends (event_id, queue)
    SELECT event_id, target FROM outbox_messages WHERE event_id = ANY (events) AND (status = 'Processed') IS TRUE ORDER BY sequence
    ON CONFLICT (event_id, queue) DO UPDATE SET queue = excluded.queue;
    GET DIAGNOSTICS changed = ROW_COUNT;
END $$;

CREATE FUNCTION outbox_record_receipts(reporter text, events uuid[], statuses text[], revisions integer[],
                                       instants timestamptz[], errors text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- A receipt that is lost in a crash is asked for again.
    PERFORM set_config('synchronous_commit', 'off', true);
    INSERT INTO outbox_deliveries AS d (event_id, consumer, status, revision, sequence, reported_at_utc, error_message)
    SELECT DISTINCT ON (r.event_id) r.event_id, reporter, r.status, r.revision, m.sequence, r.at_utc, r.error
    FROM unnest(events, statuses, revisions, instants, errors) r (event_id, status, revision, at_utc, error)
    CROSS JOIN LATERAL (SELECT sequence FROM outbox_messages WHERE event_id = r.event_id LIMIT 1) m
    ORDER BY r.event_id, r.revision DESC
    ON CONFLICT (event_id, consumer) DO UPDATE
    SET status = excluded.status, revision = excluded.revision, reported_at_utc = excluded.reported_at_utc,
        error_message = excluded.error_message
    WHERE excluded.revision > d.revision;
END $$;

CREATE FUNCTION outbox_due_markers(consumers text[], overdue_seconds float8)
RETURNS TABLE (consumer varchar, cutoff timestamptz) LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    overdue interval := make_interval(secs => overdue_seconds);
BEGIN
    RETURN QUERY
    INSERT INTO outbox_markers AS marker (consumer, sent_at_utc, unanswered)
    SELECT c.name, now(), 1 FROM unnest(consumers) c (name) CROSS JOIN LATERAL (
        SELECT FROM outbox_deliveries d
        WHERE d.consumer = c.name AND d.status = 'Awaiting' AND d.sent_at_utc < now() - overdue LIMIT 1
    ) late
    ORDER BY c.name
    ON CONFLICT (consumer) DO UPDATE SET sent_at_utc = now(), unanswered = marker.unanswered + 1
    WHERE marker.sent_at_utc <= now() - overdue * power(2, least(marker.unanswered, 3) - 1)
    RETURNING marker.consumer::varchar, now() - overdue;
END $$;

-- Turns lost deliveries into resends and leases the oldest. One lease at a time keeps them in order.
CREATE FUNCTION outbox_lease_resends(batch integer, batch_bytes integer, lease_seconds float8, OUT lease timestamptz)
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock('outbox_messages'::regclass::oid::integer, 2);
    IF (SELECT leased_until > now() FROM outbox_resends ORDER BY id LIMIT 1) THEN
        RETURN;
    END IF;
    WITH lost AS MATERIALIZED (
        SELECT d.* FROM outbox_markers marker CROSS JOIN LATERAL (
            SELECT ctid AS location, event_id, consumer, sequence FROM outbox_deliveries
            WHERE consumer = marker.consumer AND status = 'Awaiting' AND sent_at_utc < marker.lost_before
            ORDER BY sent_at_utc, sequence LIMIT batch FOR UPDATE SKIP LOCKED
        ) d
    ), counted AS (
        UPDATE outbox_deliveries SET sent_at_utc = now(), resends = resends + 1 WHERE ctid = ANY (ARRAY(SELECT location FROM lost))
    )
    INSERT INTO outbox_resends (event_id, queue) SELECT event_id, consumer || '.events' FROM lost ORDER BY sequence
    ON CONFLICT DO NOTHING;

    UPDATE outbox_resends SET leased_until = now() + make_interval(secs => lease_seconds)
    WHERE id = ANY (ARRAY(
        SELECT id FROM (
            SELECT r.id, sum(m.payload_bytes) OVER (ORDER BY r.id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before
            FROM (SELECT id, event_id FROM outbox_resends ORDER BY id LIMIT batch) r
            LEFT JOIN LATERAL (SELECT payload_bytes FROM outbox_messages WHERE event_id = r.event_id LIMIT 1) m ON true
        ) oldest WHERE coalesce(bytes_before, 0) < batch_bytes));
    IF FOUND THEN
        lease := now() + make_interval(secs => lease_seconds);
    END IF;
END $$;

-- A queue's statistics are always out of date, and a plan made while the table was empty is kept while it fills.
-- So each function plans once, with index scans alone; those also mark dead entries for the next scan to skip.
DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY['ready', 'claim', 'claimed', 'unpark', 'settle', 'reclaim', 'replay', 'discard', 'resend',
                                'record_receipts', 'due_markers', 'lease_resends'] LOOP
        EXECUTE format('ALTER FUNCTION outbox_%s SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off '
                       'SET plan_cache_mode = force_generic_plan', name);
    END LOOP;
END $$;
