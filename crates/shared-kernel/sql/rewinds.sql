-- The record of each time that this database was found to have gone back, or to be another one.

-- Everything that changes a link or a rewind takes turns here. A token that a crash took would look like a rewind.
CREATE OR REPLACE FUNCTION outbox_lock_rewinds() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock('outbox_messages'::regclass::oid::integer, 4);
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'local', true);
    END IF;
END $$;

-- The clock in microseconds is above every version that the lost past can have issued, and stays below 2^53.
CREATE OR REPLACE FUNCTION outbox_begin_healing() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE outbox_identity SET version_floor = greatest(version_floor, (extract(epoch FROM clock_timestamp()) * 1e6)::bigint);
    UPDATE outbox_links SET due_at = now(), healing_since = now();
END $$;

-- Notes that something which this database did at `done_at` is gone, and gives the rewind that explains it.
CREATE OR REPLACE FUNCTION outbox_note_rewind(done_at timestamptz, intact_until timestamptz, OUT rewind uuid) LANGUAGE plpgsql AS $$
DECLARE
    last outbox_rewinds := (SELECT r FROM outbox_rewinds r ORDER BY detected_at_utc DESC LIMIT 1);
    instant timestamptz := clock_timestamp();
BEGIN
    IF last.status = 'Healing' AND done_at <= last.covers_until THEN
        UPDATE outbox_rewinds SET lost_after_utc = least(lost_after_utc, done_at) WHERE id = last.id RETURNING id INTO rewind;
        RETURN;
    ELSIF done_at <= last.covers_until THEN
        UPDATE outbox_rewinds
        SET status = 'Healing', lost_after_utc = least(lost_after_utc, done_at), asked_after = instant, healed_at_utc = NULL,
            acknowledged_at_utc = NULL
        WHERE id = last.id RETURNING id INTO rewind;
    ELSE
        INSERT INTO outbox_rewinds (status, detected_at_utc, lost_after_utc, covers_until, asked_after)
        VALUES ('Healing', instant, least(intact_until, done_at), greatest(instant, done_at), instant) RETURNING id INTO rewind;
    END IF;
    PERFORM outbox_begin_healing();
END $$;

-- Says what retention took before it could be compared, and has all present state announced again instead.
CREATE OR REPLACE FUNCTION outbox_note_gap(part text, me text, them text, missing text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    healing outbox_rewinds := (SELECT r FROM outbox_rewinds r WHERE status = 'Healing' ORDER BY detected_at_utc DESC LIMIT 1);
BEGIN
    UPDATE outbox_links SET gap_at = clock_timestamp()
    WHERE (side, service, peer) = (part, me, them) AND coalesce(gap_at, 'epoch') < healing.detected_at_utc;
    IF FOUND THEN
        UPDATE outbox_rewinds SET gaps = gaps || missing WHERE id = healing.id;
        UPDATE outbox_identity SET restate_since = clock_timestamp(), restate_after = NULL;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION outbox_instant(instant timestamptz) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT to_char(instant AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')
$$;

-- The database is Foreign for as long as any witness remembers another in its place.
CREATE OR REPLACE FUNCTION outbox_judge_identity(OUT is_foreign boolean) LANGUAGE plpgsql AS $$
BEGIN
    is_foreign := EXISTS (SELECT FROM outbox_links WHERE is_named AND known_as IS NOT NULL AND NOT is_replacing);
    IF NOT is_foreign THEN
        DELETE FROM outbox_rewinds WHERE status = 'Foreign';
        -- The application may have held decisions back meanwhile. Announcing its state makes it take them.
        IF FOUND THEN
            UPDATE outbox_identity SET restate_since = clock_timestamp(), restate_after = NULL;
        END IF;
    ELSIF NOT EXISTS (SELECT FROM outbox_rewinds WHERE status = 'Foreign') THEN
        INSERT INTO outbox_rewinds (status, detected_at_utc, lost_after_utc, covers_until, asked_after)
        VALUES ('Foreign', clock_timestamp(), 'epoch', now(), now());
    END IF;
END $$;

-- A Foreign database then takes the other's place: all that the witnesses know is compared, from the start.
CREATE OR REPLACE FUNCTION outbox_acknowledge(rewind uuid, OUT changed integer) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM outbox_lock_rewinds();
    UPDATE outbox_rewinds SET acknowledged_at_utc = now() WHERE id = rewind AND acknowledged_at_utc IS NULL;
    GET DIAGNOSTICS changed = ROW_COUNT;
    UPDATE outbox_rewinds SET status = 'Healing', covers_until = clock_timestamp(), asked_after = clock_timestamp()
    WHERE id = rewind AND status = 'Foreign';
    IF FOUND THEN
        UPDATE outbox_links SET is_replacing = true, peer_database = NULL, met_at = NULL, peer_token = NULL, read_at = 'epoch',
                                read_sequence = 0, read_settled = NULL;
        UPDATE outbox_identity SET restate_since = clock_timestamp(), restate_after = NULL;
        PERFORM outbox_begin_healing();
    END IF;
END $$;

-- The witnesses that have yet to tell all that they know since the last rewind was noticed.
CREATE OR REPLACE FUNCTION outbox_unheard(only_those_met boolean) RETURNS text[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(SELECT DISTINCT peer FROM outbox_links
                 WHERE is_named AND (peer_database IS NOT NULL OR NOT only_those_met)
                   AND coalesce(heard_at, 'epoch') < (SELECT max(covers_until) FROM outbox_rewinds WHERE status = 'Healing')
                 ORDER BY peer);
END $$;

CREATE OR REPLACE FUNCTION outbox_list_rewinds()
RETURNS TABLE (id uuid, status varchar, detected_at_utc timestamptz, lost_after_utc timestamptz, lost_event_count bigint,
               gaps text[], healed_at_utc timestamptz, acknowledged boolean, acknowledged_at_utc timestamptz, waiting_for text[],
               unhealed_event_count bigint) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT r.id, r.status::varchar, r.detected_at_utc, r.lost_after_utc, r.lost_event_count, r.gaps, r.healed_at_utc,
           r.acknowledged_at_utc IS NOT NULL, r.acknowledged_at_utc,
           ARRAY(SELECT DISTINCT peer FROM outbox_links
                 WHERE r.status = 'Healing' AND is_named AND coalesce(agreed_at, 'epoch') < r.asked_after ORDER BY peer),
           (SELECT count(*) FROM outbox_lost_events WHERE r.status = 'Healing' AND next_step IS NOT NULL AND rewind_id = r.id)
    FROM outbox_rewinds r;
END $$;

-- The types in `leading_types` come first, in that order, and each run is oldest first.
CREATE OR REPLACE FUNCTION outbox_list_lost_events(rewind uuid, leading_types text[], after_event uuid, batch integer)
RETURNS TABLE (event_id uuid, event_type text, aggregate_id uuid, tenant_id bigint, occurred_at_utc timestamptz)
LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY WITH lost AS NOT MATERIALIZED (
        SELECT *, coalesce(array_position(leading_types, event_type), cardinality(leading_types) + 1) AS rank
        FROM outbox_lost_events WHERE rewind_id = rewind AND is_certain
    )
    SELECT event_id, event_type, aggregate_id, tenant_id, occurred_at_utc FROM lost
    WHERE after_event IS NULL
       OR (rank, occurred_at_utc, event_id) > (SELECT rank, occurred_at_utc, event_id FROM lost WHERE event_id = after_event)
    ORDER BY rank, occurred_at_utc, event_id LIMIT batch;
END $$;

CREATE OR REPLACE FUNCTION outbox_count_unacknowledged(event_types text[]) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT count(*) FROM outbox_rewinds r JOIN outbox_lost_events l ON l.rewind_id = r.id
            WHERE r.acknowledged_at_utc IS NULL AND l.is_certain AND l.event_type = ANY (event_types));
END $$;
