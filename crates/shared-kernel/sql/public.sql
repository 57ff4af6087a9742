-- The functions that an application's own SQL may call.
--
-- Every other function in this folder, and every table of the kernel, is internal and may change
-- in any release. These are for what must be a part of another statement, view or function. Where
-- a statement stands alone, `shared_kernel::postgres` has a Rust function for it.
--
-- Those that return a table are plain SQL with no `SET`, so that PostgreSQL inlines them: the
-- caller's conditions then reach the tables' indexes. They are functions and not views because a
-- view would keep `pg_restore --clean` of an older dump from dropping its table.

-- The least version that a change to an aggregate may take. It is 0 until a rewind, and then above
-- every version that the lost past can have issued.
CREATE OR REPLACE FUNCTION outbox_version_floor()
RETURNS bigint
LANGUAGE plpgsql STABLE
AS $$
BEGIN
    RETURN (SELECT version_floor FROM outbox_identity);
END $$;

-- Whether a witness heard an event about this aggregate that a rewind took from this database.
CREATE OR REPLACE FUNCTION outbox_has_lost(aggregate uuid, tenant bigint)
RETURNS boolean
LANGUAGE plpgsql STABLE
SET enable_seqscan = off
AS $$
BEGIN
    RETURN EXISTS (
        SELECT
        FROM outbox_lost_events
        WHERE aggregate_id = aggregate
          AND tenant_id IS NOT DISTINCT FROM tenant
    );
END $$;

-- A tenant's events that a witness heard and a rewind took. `is_unhealed` holds until the event's
-- aggregate has been announced again or voided.
CREATE OR REPLACE FUNCTION outbox_lost_events_of(tenant bigint)
RETURNS TABLE (aggregate_id uuid, event_type text, is_unhealed boolean)
LANGUAGE sql STABLE
AS $$
    SELECT lost.aggregate_id, lost.event_type, lost.next_step IS NOT NULL
    FROM outbox_lost_events lost
    WHERE lost.tenant_id = tenant
$$;

-- A row for each of a tenant's dead letters in the inbox.
CREATE OR REPLACE FUNCTION inbox_dead_letters_of(tenant bigint)
RETURNS TABLE (event_type varchar)
LANGUAGE sql STABLE
AS $$
    SELECT message.event_type
    FROM inbox_messages message
    WHERE message.status = 'DeadLettered'
      AND message.tenant_number = tenant
$$;

-- Every rewind of this database.
--
-- `has_gaps`: retention had purged a part of what was lost, so that part cannot come back.
-- `awaits_witnesses`: a witness that has met this database has yet to tell all that it knows.
CREATE OR REPLACE FUNCTION outbox_rewind_history()
RETURNS TABLE (
    id uuid,
    detected_at_utc timestamptz,
    has_gaps boolean,
    is_acknowledged boolean,
    awaits_witnesses boolean
)
LANGUAGE sql STABLE
AS $$
    SELECT rewind.id,
           rewind.detected_at_utc,
           rewind.gaps <> '{}',
           rewind.acknowledged_at_utc IS NOT NULL,
           rewind.status = 'Healing'
               AND cardinality(outbox_unheard_witnesses(only_those_met => true)) > 0
    FROM outbox_rewinds rewind
$$;

-- Whether this service has witnesses, and none of them has been in touch with its database, which
-- is at least `min_age` old.
CREATE OR REPLACE FUNCTION outbox_is_unknown_to_witnesses(min_age interval)
RETURNS boolean
LANGUAGE sql STABLE
AS $$
    SELECT coalesce(
        bool_and(coalesce(peer_database, known_as) IS NULL AND began_after < now() - min_age),
        false
    )
    FROM outbox_links
$$;

-- Has the application's function `hook` called whenever a rewind is noticed, or turns out to have
-- lost more, in the transaction that records this. Call it once, in a migration. The hook is
--
--     hook(began_healing boolean, new_lost_events bigint, found_first_gap boolean)
--
-- `began_healing`: the rewind is new, or was not Healing until this call.
-- `new_lost_events`: how many lost events were found since the last call.
-- `found_first_gap`: it has just turned out that not all lost events can be found.
CREATE OR REPLACE FUNCTION outbox_add_rewind_hook(hook name)
RETURNS void
LANGUAGE plpgsql
AS $$
BEGIN
    PERFORM outbox_create_rewind_trigger(hook);
END $$;

-- An envelope as an erasure leaves it. `rule` is a `Redaction` as JSON, such as a tombstone.
--
-- Only `data` changes, since generated columns read the rest. A field that the rule keeps or
-- replaces stays. Other text becomes null, so that its field is still there, and the rest goes.
CREATE OR REPLACE FUNCTION outbox_redacted(envelope jsonb, rule jsonb)
RETURNS jsonb
LANGUAGE sql IMMUTABLE
AS $$
    SELECT envelope || jsonb_build_object(
        'data',
        coalesce(
            (
                SELECT jsonb_object_agg(
                    key,
                    coalesce(rule -> 'replaced' -> key, CASE WHEN is_kept THEN value END)
                )
                FROM jsonb_each(
                         CASE jsonb_typeof(envelope -> 'data')
                             WHEN 'object' THEN envelope -> 'data'
                         END
                     ),
                     LATERAL (SELECT rule -> 'kept' ? key OR key = 'republished') field (is_kept)
                WHERE is_kept
                   OR rule -> 'replaced' ? key
                   OR jsonb_typeof(value) IN ('string', 'null')
            ),
            '{}'
        ) || '{"erased": true}'
    )
$$;

-- The redaction rule of an erased aggregate, and null for any other.
--
-- It waits for a redaction that is under way, and none starts until the caller commits. So what
-- the caller stores is either redacted by the caller, or seen by the redaction.
CREATE OR REPLACE FUNCTION outbox_tombstone(aggregate uuid)
RETURNS jsonb
LANGUAGE plpgsql STRICT
SET enable_seqscan = off
AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(hashtextextended('redaction of ' || aggregate, 0));

    RETURN (SELECT redaction FROM outbox_tombstones WHERE aggregate_id = aggregate);
END $$;
