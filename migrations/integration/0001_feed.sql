-- Each tenant's log has its end here. Entries are numbered under this row's lock, so their order is that of commit.
CREATE TABLE feed_heads (
    tenant_id     bigint PRIMARY KEY,
    last_number   bigint NOT NULL DEFAULT 0,
    last_mark     bigint NOT NULL DEFAULT 0,
    -- The last entry that retention took. A cursor at it has missed nothing.
    purged_number bigint NOT NULL DEFAULT 0,
    purged_mark   bigint NOT NULL DEFAULT 0,
    -- Every key that the log has had, so that a filter reads only the entries that it takes.
    routing_keys  text[] NOT NULL DEFAULT '{}'
);

CREATE TABLE feed_entries (
    tenant_id    bigint NOT NULL,
    number       bigint NOT NULL,
    -- Random. A restored database uses numbers again, perhaps for the same events in another order, but never marks.
    mark         bigint NOT NULL,
    added_at_utc timestamptz NOT NULL,
    event_id     uuid NOT NULL,
    aggregate_id uuid NOT NULL,
    -- The candidate or the employee that it names, or else its aggregate.
    person_id    uuid NOT NULL,
    routing_key  text COLLATE "C" NOT NULL,
    envelope     jsonb NOT NULL,
    PRIMARY KEY (tenant_id, number)
);

CREATE UNIQUE INDEX ix_feed_entries_event ON feed_entries (event_id);
CREATE INDEX ix_feed_entries_key ON feed_entries (tenant_id, routing_key, number);
CREATE INDEX ix_feed_entries_person ON feed_entries (person_id);
CREATE INDEX ix_feed_entries_hire ON feed_entries (aggregate_id) WHERE routing_key = 'recruitment.CandidateHired';

-- The applications through which an erased employee was hired. Recruitment may have lost them, and then erases none.
-- A tombstone would tell a restored recruitment service that the candidate was erased, which may not be so yet.
CREATE TABLE erased_hires (
    tenant_id      bigint NOT NULL,
    application_id uuid NOT NULL,
    PRIMARY KEY (tenant_id, application_id)
);

-- Counts in every cursor's mark. After a restore whose lost events cannot all come back, no older cursor holds.
CREATE FUNCTION feed_era() RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT coalesce(bit_xor(uuid_hash_extended(id, 0)), 0) FROM outbox_rewinds WHERE gaps <> '{}');
END $$;

-- An event that comes after the erasure of its `subject` is stored as the erasure would have left it.
CREATE FUNCTION feed_append(tenant bigint, event uuid, aggregate uuid, person uuid, subject uuid, key text, body jsonb)
RETURNS void LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    new_number bigint;
    new_mark bigint := uuid_hash_extended(gen_random_uuid(), 0);
    rule jsonb;
BEGIN
    INSERT INTO feed_heads (tenant_id) VALUES (tenant) ON CONFLICT DO NOTHING;
    SELECT last_number + 1 INTO new_number FROM feed_heads WHERE tenant_id = tenant FOR UPDATE;
    rule := outbox_tombstone(subject);
    IF rule IS NOT NULL AND body -> 'data' -> 'erased' IS DISTINCT FROM 'true' THEN
        body := outbox_redacted(body, rule);
    END IF;
    INSERT INTO feed_entries VALUES (tenant, new_number, new_mark, clock_timestamp(), event, aggregate, person, key, body)
    ON CONFLICT (event_id) DO NOTHING;
    IF FOUND THEN
        UPDATE feed_heads
        SET last_number = new_number, last_mark = new_mark,
            routing_keys = CASE WHEN key = ANY (routing_keys) THEN routing_keys ELSE routing_keys || key END
        WHERE tenant_id = tenant;
    END IF;
END $$;

-- The mark that a cursor at this number must have; null if no cursor can be there.
CREATE FUNCTION feed_mark(tenant bigint, place bigint) RETURNS bigint LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
DECLARE
    head feed_heads := (SELECT h FROM feed_heads h WHERE tenant_id = tenant);
BEGIN
    IF place = coalesce(head.purged_number, 0) THEN
        RETURN coalesce(head.purged_mark, 0);
    END IF;
    RETURN (SELECT mark FROM feed_entries WHERE tenant_id = tenant AND number = place);
END $$;

-- The log's keys that match a pattern of each list; null if all do.
CREATE FUNCTION feed_keys(tenant bigint, wanted text[], visible text[] DEFAULT '{%}') RETURNS text[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT nullif(ARRAY(SELECT key FROM unnest(routing_keys) key WHERE key LIKE ANY (wanted) AND key LIKE ANY (visible)), routing_keys)
            FROM feed_heads WHERE tenant_id = tenant);
END $$;

-- The next entries with one of the keys. The row comparison keeps each key's part to its own index.
CREATE FUNCTION feed_after(tenant bigint, keys text[], place bigint, batch integer) RETURNS SETOF feed_entries LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    IF keys IS NULL THEN
        RETURN QUERY SELECT * FROM feed_entries WHERE tenant_id = tenant AND number BETWEEN place + 1 AND place + batch ORDER BY number;
        RETURN;
    END IF;
    RETURN QUERY SELECT e.* FROM (
        SELECT own.number FROM unnest(keys) key CROSS JOIN LATERAL (
            SELECT number FROM feed_entries WHERE tenant_id = tenant AND (routing_key, number) > (key, place) AND routing_key <= key
            ORDER BY routing_key, number LIMIT batch
        ) own ORDER BY own.number LIMIT batch
    ) chosen CROSS JOIN LATERAL (SELECT * FROM feed_entries WHERE tenant_id = tenant AND number = chosen.number LIMIT 1) e;
END $$;

-- How many entries after `place` have one of the keys.
CREATE FUNCTION feed_count(tenant bigint, keys text[], place bigint) RETURNS bigint LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    IF keys IS NULL THEN
        RETURN coalesce((SELECT greatest(last_number - greatest(place, purged_number), 0) FROM feed_heads WHERE tenant_id = tenant), 0);
    END IF;
    RETURN (SELECT count(*) FROM unnest(keys) key CROSS JOIN LATERAL (
        SELECT FROM feed_entries WHERE tenant_id = tenant AND (routing_key, number) > (key, place) AND routing_key <= key
        ORDER BY routing_key, number OFFSET 0) own);
END $$;
