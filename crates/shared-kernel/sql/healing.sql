-- The steps from Healing to Healed. Read `links.sql` and `rewinds.sql` first.
--
-- A rewound consumer needs little from here: its producers send again what it forgot. A rewound
-- producer cannot get its lost changes back, so it makes its present state win at its witnesses.
-- The `Healer` of one replica at a time does that, in rounds:
--
-- 1. `outbox_lease_healing` makes it the one.
-- 2. Restate: `outbox_unhealed_events` gives lost events, the application announces the present
--    state of their aggregates, and `outbox_record_healed` records that.
-- 3. Void: in the same way, the application announces that the aggregates which it no longer has
--    are gone. A lost event's `next_step` goes from Restate, perhaps through Void, to null.
-- 4. If a restatement was requested, as after a gap, the application announces a page of all its
--    state, between `outbox_due_restatement` and `outbox_record_restated`.
-- 5. After a round with nothing to do, `outbox_finish_healing` makes the rewind Healed, if every
--    witness has agreed since the last announcement.

-- Takes or renews the lease on healing. False if there is nothing to do, another replica has the
-- lease, or the database is Foreign.
CREATE OR REPLACE FUNCTION outbox_lease_healing(replica uuid, lease_seconds float8)
RETURNS boolean
LANGUAGE plpgsql
AS $$
BEGIN
    UPDATE outbox_identity
    SET healer = replica,
        leased_until = now() + make_interval(secs => lease_seconds)
    WHERE (
          restate_since IS NOT NULL
          OR EXISTS (SELECT FROM outbox_rewinds WHERE status = 'Healing')
          OR EXISTS (SELECT FROM outbox_lost_events WHERE next_step IS NOT NULL)
      )
      AND (healer = replica OR coalesce(leased_until, 'epoch') < now())
      AND NOT EXISTS (SELECT FROM outbox_rewinds WHERE status = 'Foreign');

    RETURN FOUND;
END $$;

-- The oldest lost events that are due for a step, Restate or Void, with all others of the same
-- aggregates that are at that step.
--
-- An event that is sent again may bring a record back, so both steps wait for the witnesses. Only
-- voiding, which does harm if it is wrong, also waits for a witness that this database never met.
CREATE OR REPLACE FUNCTION outbox_unhealed_events(step text, max_rows integer)
RETURNS TABLE (event_id uuid, aggregate_id uuid, tenant_id bigint)
LANGUAGE plpgsql
SET enable_bitmapscan = off
SET jit = off
AS $$
BEGIN
    IF cardinality(outbox_unheard_witnesses(only_those_met => step = 'Restate')) = 0 THEN
        RETURN QUERY
        WITH due AS (
            SELECT DISTINCT oldest.aggregate_id
            FROM (
                SELECT lost.aggregate_id
                FROM outbox_lost_events lost
                WHERE lost.next_step = step
                  AND lost.due_at <= now()
                ORDER BY lost.due_at, lost.aggregate_id
                LIMIT max_rows
            ) oldest
        )
        SELECT unhealed.*
        FROM due
        CROSS JOIN LATERAL (
            SELECT lost.event_id, lost.aggregate_id, lost.tenant_id
            FROM outbox_lost_events lost
            WHERE lost.aggregate_id = due.aggregate_id
              AND (lost.next_step = step) IS TRUE
            OFFSET 0
        ) unhealed;
    END IF;
END $$;

-- Records that healing has staged events. What the witnesses agreed to before no longer counts, so
-- they are asked again, behind those events.
CREATE OR REPLACE FUNCTION outbox_record_staged()
RETURNS void
LANGUAGE plpgsql
AS $$
BEGIN
    UPDATE outbox_identity
    SET restated_to = (SELECT last_value FROM outbox_messages_sequence_seq);

    UPDATE outbox_rewinds
    SET asked_after = clock_timestamp()
    WHERE status = 'Healing';

    UPDATE outbox_links
    SET due_at = now(),
        healing_since = now()
    WHERE healing_since IS NOT NULL
      AND is_answered;
END $$;

-- Records the outcome of a step for some lost events. Those in `to_void` are due at once after
-- restating, and after a pause if the application has put their voiding off.
CREATE OR REPLACE FUNCTION outbox_record_healed(finished uuid[], to_void uuid[])
RETURNS void
LANGUAGE plpgsql
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    PERFORM outbox_lock_rewinds();

    UPDATE outbox_lost_events
    SET next_step = NULL
    WHERE event_id = ANY (finished);

    IF FOUND THEN
        PERFORM outbox_record_staged();
    END IF;

    UPDATE outbox_lost_events
    SET next_step = 'Void',
        due_at = now() + (next_step = 'Void')::integer * interval '2 seconds'
    WHERE event_id = ANY (to_void);
END $$;

-- When all present state was asked for, and the id after which its next page starts. There is no
-- row if none was asked for, or it must wait.
--
-- It waits for the consumers, which must first tell whom they know to be erased. It waits for no
-- producer, since that may itself be waiting here.
CREATE OR REPLACE FUNCTION outbox_due_restatement()
RETURNS TABLE (since timestamptz, after_id uuid)
LANGUAGE plpgsql
AS $$
BEGIN
    RETURN QUERY
    SELECT restate_since, restate_after
    FROM outbox_identity
    WHERE restate_since IS NOT NULL
      AND NOT EXISTS (
          SELECT
          FROM outbox_links
          WHERE side = 'Producer'
            AND is_named
            AND coalesce(peer_database, known_as) IS NOT NULL
            AND coalesce(heard_at, 'epoch')
                < (SELECT max(covers_until) FROM outbox_rewinds WHERE status = 'Healing')
      );
END $$;

-- Records that a page of the restatement that was asked for at `since` is announced. A null
-- `last_id` ends the restatement.
CREATE OR REPLACE FUNCTION outbox_record_restated(since timestamptz, last_id uuid)
RETURNS void
LANGUAGE plpgsql
AS $$
BEGIN
    PERFORM outbox_lock_rewinds();

    -- What was voided is a part of the present state too. So after the first page, every healed
    -- lost event goes through that step again.
    UPDATE outbox_lost_events
    SET next_step = 'Void'
    WHERE next_step IS NULL
      AND (SELECT restate_after IS NULL FROM outbox_identity);

    -- A request that came meanwhile has started the restatement over, and is left as it is.
    UPDATE outbox_identity
    SET restate_after = last_id,
        restate_since = CASE WHEN last_id IS NOT NULL THEN since END
    WHERE restate_since = since;

    PERFORM outbox_record_staged();
END $$;

-- The producers of the events that have become dead letters here since the time to which a Healing
-- rewind went back.
CREATE OR REPLACE FUNCTION inbox_unhealed_sources(service_name text)
RETURNS text[]
LANGUAGE plpgsql STABLE
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    since timestamptz := (SELECT min(lost_after_utc) FROM outbox_rewinds WHERE status = 'Healing');
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT source_service::text
        FROM inbox_messages
        WHERE status = 'DeadLettered'
          AND changed_at_utc > since
          AND (
              consumer = service_name
              AND aggregate_id IS NOT NULL
              AND coalesce(first_failed_at_utc, changed_at_utc) > since
          ) IS TRUE
    );
END $$;

-- Whether an event that was staged since this time is a dead letter at a witness.
CREATE OR REPLACE FUNCTION outbox_has_dead_lettered_since(since timestamptz)
RETURNS boolean
LANGUAGE plpgsql STABLE
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    RETURN EXISTS (
        SELECT
        FROM outbox_deliveries delivery
        WHERE status = 'DeadLettered'
          AND outbox_is_witness(consumer)
          AND (
              SELECT occurred_at_utc
              FROM outbox_messages
              WHERE event_id = delivery.event_id
              LIMIT 1
          ) >= since
    );
END $$;

-- Makes the rewinds Healed that are over, and counts them.
CREATE OR REPLACE FUNCTION outbox_finish_healing(service_name text, OUT healed integer)
LANGUAGE plpgsql
AS $$
DECLARE
    caught_up uuid[];
    retry_since timestamptz;
BEGIN
    PERFORM outbox_lock_rewinds();

    -- A rewind has caught up once nothing is left to announce, and every witness has agreed since.
    caught_up := ARRAY(
        SELECT id
        FROM outbox_rewinds rewind
        WHERE status = 'Healing'
          AND (SELECT restate_since IS NULL FROM outbox_identity)
          AND NOT EXISTS (SELECT FROM outbox_lost_events WHERE next_step IS NOT NULL)
          AND NOT EXISTS (
              SELECT
              FROM outbox_links
              WHERE is_named
                AND coalesce(agreed_at, 'epoch') < rewind.asked_after
          )
    );

    -- An event may have failed only because the database was behind. So the dead letters since the
    -- backup get one more try each time that a rewind catches up.
    WITH retried AS (
        UPDATE outbox_rewinds
        SET retried_after = asked_after
        WHERE id = ANY (caught_up)
          AND retried_after IS DISTINCT FROM asked_after
        RETURNING lost_after_utc
    )
    SELECT min(lost_after_utc)
    INTO retry_since
    FROM retried;

    UPDATE inbox_messages
    SET replay_due = true
    WHERE status = 'DeadLettered'
      AND changed_at_utc > retry_since
      AND consumer = service_name
      AND aggregate_id IS NOT NULL;

    -- A rewind is not Healed while one of those, or an event that healing sent, is a dead letter.
    UPDATE outbox_rewinds
    SET status = 'Healed',
        healed_at_utc = now()
    WHERE id = ANY (caught_up)
      AND cardinality(inbox_unhealed_sources(service_name)) = 0
      AND NOT outbox_has_dead_lettered_since(detected_at_utc);

    GET DIAGNOSTICS healed = ROW_COUNT;
END $$;
