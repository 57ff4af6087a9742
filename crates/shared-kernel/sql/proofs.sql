-- What shows for good that an erasure was announced and handled.
--
-- The producer keeps a row of `outbox_proofs` for each consumer, with the event whose receipt
-- proves the erasure there. Each consumer keeps the erased aggregate's newest event in
-- `inbox_erasures`, so that a producer which a rewind made forget the erasure is told of it.
-- Retention deletes from neither table.

-- Chooses the events that prove an aggregate's erasure. For each consumer, that is the last one
-- that it is owed of those just staged, from `from_version` on.
--
-- A consumer that is owed none of them, but may have heard of the person, gets a row with no event.
-- Those are the `involved` ones, and any of the `named` ones that was owed a stored event of this
-- aggregate or of the `related` ones, whatever its patterns are now.
CREATE OR REPLACE FUNCTION outbox_await_proof(
    aggregate uuid,
    from_version bigint,
    involved text[],
    related uuid[],
    named text[]
)
RETURNS void
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    earlier_events uuid[] := outbox_events_of(related || aggregate);
BEGIN
    involved := involved || ARRAY(
        SELECT unnest(consumers)
        FROM outbox_messages
        WHERE event_id = ANY (earlier_events)
        INTERSECT
        SELECT unnest(named)
    );

    DELETE FROM outbox_proofs
    WHERE aggregate_id = aggregate;

    INSERT INTO outbox_proofs (aggregate_id, consumer, event_id)
    SELECT DISTINCT ON (name) aggregate, name, event_id
    FROM (
        SELECT unnest(consumers) AS name, event_id, sequence
        FROM outbox_messages
        WHERE aggregate_id = aggregate
          AND unsent
          AND (payload_json ->> 'aggregateVersion')::bigint >= from_version
        UNION ALL
        SELECT unnest(involved), NULL, 0
    ) owed
    ORDER BY name, sequence DESC;
END $$;

-- How each consumer stands with an aggregate's erasure, as the JSON of a `Proof`. It is null if the
-- aggregate is not erased.
CREATE OR REPLACE FUNCTION outbox_proof(aggregate uuid)
RETURNS text
LANGUAGE plpgsql STABLE
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    RETURN (
        SELECT jsonb_build_object(
            'erasedAtUtc', erased_at_utc,
            'consumers', coalesce(
                (
                    SELECT jsonb_object_agg(proof.consumer, coalesce(
                        CASE WHEN proof.event_id IS NULL THEN 'NotSubscribed' END,
                        (
                            SELECT status
                            FROM outbox_deliveries
                            WHERE event_id = proof.event_id
                              AND consumer = proof.consumer
                        ),
                        (
                            SELECT status
                            FROM outbox_messages
                            WHERE event_id = proof.event_id
                              AND (status = 'Discarded') IS TRUE
                        ),
                        proof.purged_status,
                        'Awaiting'
                    ))
                    FROM outbox_proofs proof
                    WHERE proof.aggregate_id = aggregate
                ),
                '{}'
            )
        )
        FROM outbox_tombstones
        WHERE aggregate_id = aggregate
    );
END $$;

-- Copies the inbox's rows for these erased events to `inbox_erasures`, the newest of each
-- aggregate.
--
-- A replayed older event must not take the erasure's place, since a rewound producer may still know
-- that one, and would then miss nothing.
CREATE OR REPLACE FUNCTION inbox_record_erasures(consumer_name text, events uuid[])
RETURNS void
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    INSERT INTO inbox_erasures AS erasure
    SELECT DISTINCT ON (aggregate_id)
           aggregate_id, consumer, source_service, event_id, event_type,
           tenant_number, occurred_at_utc, changed_at_utc, sequence
    FROM inbox_messages
    WHERE event_id = ANY (events)
      AND consumer = consumer_name
      AND (aggregate_id IS NOT NULL) IS TRUE
    ORDER BY aggregate_id, occurred_at_utc DESC, sequence DESC
    ON CONFLICT (aggregate_id, consumer) DO UPDATE
    SET event_id = excluded.event_id,
        event_type = excluded.event_type,
        occurred_at_utc = excluded.occurred_at_utc,
        changed_at_utc = excluded.changed_at_utc,
        sequence = excluded.sequence
    WHERE excluded.occurred_at_utc >= coalesce(erasure.occurred_at_utc, 'epoch');
END $$;

-- Those of these aggregates that a witness heard to be erased, in a past that this database has
-- lost, and that have not been erased again.
CREATE OR REPLACE FUNCTION outbox_lost_erasures(aggregates uuid[], tenant bigint)
RETURNS SETOF uuid
LANGUAGE plpgsql STABLE
SET enable_seqscan = off
AS $$
BEGIN
    RETURN QUERY
    SELECT DISTINCT lost.aggregate_id
    FROM outbox_lost_events lost
    WHERE lost.aggregate_id = ANY (aggregates)
      AND lost.is_erasure
      AND lost.tenant_id IS NOT DISTINCT FROM tenant
      AND NOT EXISTS (SELECT FROM outbox_tombstones WHERE aggregate_id = lost.aggregate_id);
END $$;
