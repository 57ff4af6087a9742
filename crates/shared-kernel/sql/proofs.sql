-- What shows for good that an erasure was announced and handled.

-- Each consumer answers for the last of the aggregate's events from that version on which it is owed.
-- One that is still `named`, and was owed a stored event of the `related` aggregates, is involved whatever its patterns are now.
CREATE OR REPLACE FUNCTION outbox_await_proof(aggregate uuid, from_version bigint, involved text[], related uuid[], named text[])
RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    earlier uuid[] := outbox_events_of(related || aggregate);
BEGIN
    involved := involved || ARRAY(
        SELECT unnest(consumers) FROM outbox_messages WHERE event_id = ANY (earlier) INTERSECT SELECT unnest(named));
    DELETE FROM outbox_proofs WHERE aggregate_id = aggregate;
    INSERT INTO outbox_proofs (aggregate_id, consumer, event_id)
    SELECT DISTINCT ON (name) aggregate, name, event_id FROM (
        SELECT unnest(consumers) AS name, event_id, sequence FROM outbox_messages
        WHERE aggregate_id = aggregate AND unsent AND (payload_json ->> 'aggregateVersion')::bigint >= from_version
        UNION ALL SELECT unnest(involved), NULL, 0
    ) owed ORDER BY name, sequence DESC;
END $$;

CREATE OR REPLACE FUNCTION outbox_proof(aggregate uuid) RETURNS text LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (SELECT jsonb_build_object('erasedAtUtc', erased_at_utc, 'consumers', coalesce((
        SELECT jsonb_object_agg(p.consumer, coalesce(
            CASE WHEN p.event_id IS NULL THEN 'NotSubscribed' END,
            (SELECT status FROM outbox_deliveries WHERE event_id = p.event_id AND consumer = p.consumer),
            (SELECT status FROM outbox_messages WHERE event_id = p.event_id AND (status = 'Discarded') IS TRUE),
            p.purged_status, 'Awaiting'))
        FROM outbox_proofs p WHERE p.aggregate_id = aggregate), '{}'))
    FROM outbox_tombstones WHERE aggregate_id = aggregate);
END $$;

-- A replayed older event must not take the erasure's place: a rewound producer may still know that one.
CREATE OR REPLACE FUNCTION inbox_note_erased(owner text, events uuid[]) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    INSERT INTO inbox_erasures AS e
    SELECT DISTINCT ON (aggregate_id) aggregate_id, consumer, source_service, event_id, event_type, tenant_number, occurred_at_utc,
                                      changed_at_utc, sequence
    FROM inbox_messages WHERE event_id = ANY (events) AND consumer = owner AND (aggregate_id IS NOT NULL) IS TRUE
    ORDER BY aggregate_id, occurred_at_utc DESC, sequence DESC
    ON CONFLICT (aggregate_id, consumer) DO UPDATE
    SET (event_id, event_type, occurred_at_utc, changed_at_utc, sequence) =
        (excluded.event_id, excluded.event_type, excluded.occurred_at_utc, excluded.changed_at_utc, excluded.sequence)
    WHERE excluded.occurred_at_utc >= coalesce(e.occurred_at_utc, 'epoch');
END $$;

-- Those of these aggregates that a witness heard to be erased, in a past that this database has lost.
CREATE OR REPLACE FUNCTION outbox_lost_erasures(aggregates uuid[], tenant bigint) RETURNS SETOF uuid LANGUAGE plpgsql STABLE
SET enable_seqscan = off AS $$
BEGIN
    RETURN QUERY SELECT DISTINCT l.aggregate_id FROM outbox_lost_events l
        WHERE l.aggregate_id = ANY (aggregates) AND l.is_erasure AND l.tenant_id IS NOT DISTINCT FROM tenant
          AND NOT EXISTS (SELECT FROM outbox_tombstones WHERE aggregate_id = l.aggregate_id);
END $$;
