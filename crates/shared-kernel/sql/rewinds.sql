-- The record of each time that this database was found to have gone back, or to be another one.
-- Read `links.sql` first.
--
-- Checks and answers record their findings through the functions here. A row of `outbox_rewinds`
-- has one of three statuses:
--
--   Healing   Work was lost. `healing.sql` makes the rewind Healed.
--   Healed    Every witness agrees again. A late finding makes the rewind Healing once more.
--   Foreign   A witness remembers another database in this one's place. The row goes once none
--             does. If an operator acknowledges it first, it is Healing, as if all had been lost.
--
-- Its times are:
--
--   lost_after_utc   What was done before this is still there.
--   covers_until     Whatever is found missing from before this belongs to this rewind, so that the
--                    findings of several witnesses and pages make one rewind.
--   asked_after      Only a witness's agreement from after this can end the healing.

-- Takes the lock under which everything that changes a link or a rewind takes turns. It also makes
-- the commit wait for the disk, since a token that a crash took would look like a rewind.
CREATE OR REPLACE FUNCTION outbox_lock_rewinds()
RETURNS void
LANGUAGE plpgsql
AS $$
BEGIN
    PERFORM pg_advisory_xact_lock('outbox_messages'::regclass::oid::integer, 4);

    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'local', true);
    END IF;
END $$;

-- Raises the version floor, and makes every check due.
--
-- Witnesses may hold versions of an aggregate that this database has forgotten, and would ignore a
-- change with a lower one. The clock in microseconds is above all of those, and stays below 2^53.
CREATE OR REPLACE FUNCTION outbox_begin_healing()
RETURNS void
LANGUAGE plpgsql
AS $$
BEGIN
    UPDATE outbox_identity
    SET version_floor = greatest(
        version_floor,
        (extract(epoch FROM clock_timestamp()) * 1e6)::bigint
    );

    UPDATE outbox_links
    SET due_at = now(),
        healing_since = now();
END $$;

-- Has the healer announce all present state again, from its first page.
CREATE OR REPLACE FUNCTION outbox_request_restatement()
RETURNS void
LANGUAGE plpgsql
AS $$
BEGIN
    UPDATE outbox_identity
    SET restate_since = clock_timestamp(),
        restate_after = NULL;
END $$;

-- Records that something which this database did at `done_at` is gone, and gives the rewind that
-- explains it. `intact_until` is the latest time up to which nothing is known to be lost.
CREATE OR REPLACE FUNCTION outbox_record_rewind(
    done_at timestamptz,
    intact_until timestamptz,
    OUT rewind uuid
)
LANGUAGE plpgsql
AS $$
DECLARE
    newest outbox_rewinds := (
        SELECT rewinds
        FROM outbox_rewinds rewinds
        ORDER BY detected_at_utc DESC
        LIMIT 1
    );
    found_at timestamptz := clock_timestamp();
BEGIN
    IF newest.status = 'Healing' AND done_at <= newest.covers_until THEN
        -- It is one more loss of the rewind that is being healed.
        UPDATE outbox_rewinds
        SET lost_after_utc = least(lost_after_utc, done_at)
        WHERE id = newest.id
        RETURNING id INTO rewind;

        RETURN;
    ELSIF done_at <= newest.covers_until THEN
        -- It belongs to a rewind that seemed to be over, which opens again.
        UPDATE outbox_rewinds
        SET status = 'Healing',
            lost_after_utc = least(lost_after_utc, done_at),
            asked_after = found_at,
            healed_at_utc = NULL,
            acknowledged_at_utc = NULL
        WHERE id = newest.id
        RETURNING id INTO rewind;
    ELSE
        INSERT INTO outbox_rewinds (
            status, detected_at_utc, lost_after_utc, covers_until, asked_after
        )
        VALUES (
            'Healing', found_at, least(intact_until, done_at), greatest(found_at, done_at), found_at
        )
        RETURNING id INTO rewind;
    END IF;

    PERFORM outbox_begin_healing();
END $$;

-- Records a gap: retention took a part of a list before it could be compared, so not all that was
-- lost can be found. All present state is announced again instead, and a producer does the same
-- when its consumer's answer tells it of a gap.
--
-- Each link records one gap for each rewind, and none while no rewind is Healing.
CREATE OR REPLACE FUNCTION outbox_record_gap(
    own_side text,
    service_name text,
    peer_name text,
    description text
)
RETURNS void
LANGUAGE plpgsql
AS $$
DECLARE
    rewind outbox_rewinds := (
        SELECT rewinds
        FROM outbox_rewinds rewinds
        WHERE status = 'Healing'
        ORDER BY detected_at_utc DESC
        LIMIT 1
    );
BEGIN
    UPDATE outbox_links
    SET gap_at = clock_timestamp()
    WHERE (side, service, peer) = (own_side, service_name, peer_name)
      AND coalesce(gap_at, 'epoch') < rewind.detected_at_utc;

    IF FOUND THEN
        UPDATE outbox_rewinds
        SET gaps = gaps || description
        WHERE id = rewind.id;

        PERFORM outbox_request_restatement();
    END IF;
END $$;

-- A time as a gap's description shows it.
CREATE OR REPLACE FUNCTION outbox_format_timestamp(instant timestamptz)
RETURNS text
LANGUAGE sql STABLE
AS $$
    SELECT to_char(instant AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')
$$;

-- Adds or deletes the Foreign rewind, and tells whether there is one. The database is Foreign for
-- as long as any witness remembers another in its place, unless it is replacing that one.
CREATE OR REPLACE FUNCTION outbox_update_foreign_status(OUT is_foreign boolean)
LANGUAGE plpgsql
AS $$
BEGIN
    is_foreign := EXISTS (
        SELECT
        FROM outbox_links
        WHERE is_named
          AND known_as IS NOT NULL
          AND NOT is_replacing
    );

    IF NOT is_foreign THEN
        -- The application may have held decisions back while the database was Foreign. It takes
        -- them as it announces its state.
        DELETE FROM outbox_rewinds
        WHERE status = 'Foreign';

        IF FOUND THEN
            PERFORM outbox_request_restatement();
        END IF;
    ELSIF NOT EXISTS (SELECT FROM outbox_rewinds WHERE status = 'Foreign') THEN
        INSERT INTO outbox_rewinds (
            status, detected_at_utc, lost_after_utc, covers_until, asked_after
        )
        VALUES ('Foreign', clock_timestamp(), 'epoch', now(), now());
    END IF;
END $$;

-- Records that an operator knows of a rewind.
--
-- A Foreign database then takes the other's place: it meets its witnesses anew, compares all that
-- they know from the start, and announces all its state.
CREATE OR REPLACE FUNCTION outbox_acknowledge_rewind(rewind uuid, OUT changed integer)
LANGUAGE plpgsql
AS $$
BEGIN
    PERFORM outbox_lock_rewinds();

    UPDATE outbox_rewinds
    SET acknowledged_at_utc = now()
    WHERE id = rewind
      AND acknowledged_at_utc IS NULL;

    GET DIAGNOSTICS changed = ROW_COUNT;

    UPDATE outbox_rewinds
    SET status = 'Healing',
        covers_until = clock_timestamp(),
        asked_after = clock_timestamp()
    WHERE id = rewind
      AND status = 'Foreign';

    IF FOUND THEN
        UPDATE outbox_links
        SET is_replacing = true,
            peer_database = NULL,
            met_at = NULL,
            peer_token = NULL,
            read_at = 'epoch',
            read_sequence = 0,
            read_settled = NULL;

        PERFORM outbox_request_restatement();
        PERFORM outbox_begin_healing();
    END IF;
END $$;

-- The witnesses that have yet to tell all that they know since the last rewind was noticed. There
-- are none while no rewind is Healing. `only_those_met` leaves out any that never met this
-- database.
CREATE OR REPLACE FUNCTION outbox_unheard_witnesses(only_those_met boolean)
RETURNS text[]
LANGUAGE plpgsql STABLE
AS $$
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT peer
        FROM outbox_links
        WHERE is_named
          AND (peer_database IS NOT NULL OR NOT only_those_met)
          AND coalesce(heard_at, 'epoch')
              < (SELECT max(covers_until) FROM outbox_rewinds WHERE status = 'Healing')
        ORDER BY peer
    );
END $$;

-- Every rewind as operators see it, with what a Healing one still waits for.
CREATE OR REPLACE FUNCTION outbox_list_rewinds()
RETURNS TABLE (
    id uuid,
    status varchar,
    detected_at_utc timestamptz,
    lost_after_utc timestamptz,
    lost_event_count bigint,
    gaps text[],
    healed_at_utc timestamptz,
    acknowledged boolean,
    acknowledged_at_utc timestamptz,
    waiting_for text[],
    unhealed_event_count bigint
)
LANGUAGE plpgsql STABLE
AS $$
BEGIN
    RETURN QUERY
    SELECT rewind.id,
           rewind.status::varchar,
           rewind.detected_at_utc,
           rewind.lost_after_utc,
           rewind.lost_event_count,
           rewind.gaps,
           rewind.healed_at_utc,
           rewind.acknowledged_at_utc IS NOT NULL,
           rewind.acknowledged_at_utc,
           ARRAY(
               SELECT DISTINCT peer
               FROM outbox_links
               WHERE rewind.status = 'Healing'
                 AND is_named
                 AND coalesce(agreed_at, 'epoch') < rewind.asked_after
               ORDER BY peer
           ),
           (
               SELECT count(*)
               FROM outbox_lost_events
               WHERE rewind.status = 'Healing'
                 AND next_step IS NOT NULL
                 AND rewind_id = rewind.id
           )
    FROM outbox_rewinds rewind;
END $$;

-- A page of the events that a rewind certainly lost, after `after_event`. Those of the
-- `leading_types` come first, in the order of that list, and each group is oldest first.
CREATE OR REPLACE FUNCTION outbox_list_lost_events(
    rewind uuid,
    leading_types text[],
    after_event uuid,
    max_rows integer
)
RETURNS TABLE (
    event_id uuid,
    event_type text,
    aggregate_id uuid,
    tenant_id bigint,
    occurred_at_utc timestamptz
)
LANGUAGE plpgsql STABLE
AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH lost AS NOT MATERIALIZED (
        SELECT *,
               coalesce(
                   array_position(leading_types, event_type),
                   cardinality(leading_types) + 1
               ) AS rank
        FROM outbox_lost_events
        WHERE rewind_id = rewind
          AND is_certain
    )
    SELECT event_id, event_type, aggregate_id, tenant_id, occurred_at_utc
    FROM lost
    WHERE after_event IS NULL
       OR (rank, occurred_at_utc, event_id)
          > (SELECT rank, occurred_at_utc, event_id FROM lost WHERE event_id = after_event)
    ORDER BY rank, occurred_at_utc, event_id
    LIMIT max_rows;
END $$;

-- How many events of these types were lost in rewinds that no operator has acknowledged.
CREATE OR REPLACE FUNCTION outbox_count_unacknowledged(event_types text[])
RETURNS bigint
LANGUAGE plpgsql STABLE
AS $$
BEGIN
    RETURN (
        SELECT count(*)
        FROM outbox_rewinds rewind
        JOIN outbox_lost_events lost ON lost.rewind_id = rewind.id
        WHERE rewind.acknowledged_at_utc IS NULL
          AND lost.is_certain
          AND lost.event_type = ANY (event_types)
    );
END $$;
