-- The producer's side of a link: sending checks, and processing their answers. Read `links.sql`
-- first.
--
-- The relay calls `outbox_due_checks` for the checks to send, and `outbox_process_answer` with each
-- answer. Besides the handshake, a check has these keys:
--
--   askedAt   when it was made. The answer repeats it
--   owes      whether the producer has more to send before healing can end
--   page      a page of the receipts that the producer holds from this consumer, or null
--
-- The answer, which `answers.sql` describes, can show a rewind of either side:
--
-- - It lists an event that this outbox lacks. Then the producer was rewound, and the event goes to
--   `outbox_lost_events`, where healing finds it.
-- - It names receipts that the consumer no longer knows of. Then the consumer was rewound, and the
--   producer sends those events again.

-- A page of the receipts that a consumer has sent, in the order in which they were stored.
-- `outbox_advance_cursor` describes its keys.
CREATE OR REPLACE FUNCTION outbox_receipts_page(
    peer_name text,
    from_at timestamptz,
    from_sequence bigint,
    max_rows integer
)
RETURNS jsonb
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    horizon timestamptz := outbox_commit_horizon();
BEGIN
    RETURN (
        WITH listed AS MATERIALIZED (
            SELECT event_id,
                   status,
                   revision,
                   reported_at_utc,
                   coalesce(noted_at_utc, reported_at_utc) AS listed_at,
                   sequence
            FROM outbox_deliveries
            WHERE consumer = peer_name
              AND revision > 0
              AND (coalesce(noted_at_utc, reported_at_utc), sequence) > (from_at, from_sequence)
            ORDER BY coalesce(noted_at_utc, reported_at_utc), sequence
            LIMIT max_rows
        ),
        purged AS (
            SELECT *
            FROM outbox_purges
            WHERE list = 'receipts'
              AND peer = peer_name
        )
        SELECT jsonb_build_object(
            'fromAt', from_at,
            'fromSequence', from_sequence,
            'settled', horizon,
            'more', (SELECT count(*) = max_rows FROM listed),
            'lastAt', (SELECT max(listed_at) FROM listed),
            'lastSequence', (
                SELECT sequence
                FROM listed
                ORDER BY listed_at DESC, sequence DESC
                LIMIT 1
            ),
            'purged', (SELECT newest_at FROM purged),
            'items', (
                SELECT coalesce(jsonb_agg(item), '[]')
                FROM (
                    SELECT event_id AS id, status, revision, reported_at_utc AS at
                    FROM listed
                    UNION ALL
                    -- The newest purged receipt stands for them all: a rewind of the consumer that
                    -- took any of them took that one.
                    SELECT event_id, 'Handled', 1, reported_at
                    FROM purged
                    WHERE newest_at > from_at
                      AND event_id IS NOT NULL
                ) item
            )
        )
    );
END $$;

-- Whether anything that healing needs has yet to reach a consumer's queue, or to be reported by the
-- consumer. It is false while neither side is healing.
CREATE OR REPLACE FUNCTION outbox_owes(peer_name text, healing_since timestamptz)
RETURNS boolean
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    own outbox_identity := (SELECT identities FROM outbox_identity identities);
BEGIN
    RETURN healing_since IS NOT NULL AND (
        -- All present state is still to be announced.
        own.restate_since IS NOT NULL
        -- Resends are queued.
        OR EXISTS (SELECT FROM outbox_resends WHERE queue = peer_name || '.events')
        -- An event that the consumer forgot has no new receipt yet.
        OR EXISTS (
            SELECT
            FROM outbox_deliveries
            WHERE consumer = peer_name
              AND status = 'Awaiting'
              AND noted_at_utc IS NOT NULL
        )
        -- An event from before the healing has no receipt, in a row of its own or in a batch.
        OR EXISTS (
            SELECT
            FROM outbox_deliveries
            WHERE consumer = peer_name
              AND status = 'Awaiting'
              AND sent_at_utc < healing_since
        )
        OR outbox_awaited_since(peer_name) < healing_since
        -- An event that healing may have staged is not sent yet.
        OR EXISTS (
            SELECT
            FROM outbox_messages
            WHERE status = 'Pending'
              AND NOT parked
              AND sequence <= own.restated_to
        )
        OR EXISTS (
            SELECT
            FROM outbox_messages
            WHERE status = 'Failed'
              AND sequence <= own.restated_to
              AND peer_name = ANY (consumers)
        )
    );
END $$;

-- Makes the checks that are due for these consumers, and records them as sent.
--
-- A check travels in a marker, and `cutoff` is as in `outbox_due_markers`. While a check goes
-- unanswered, the next ones come half as often and carry no page. A link whose last check seems to
-- be in the future is due, since the clock has gone back.
CREATE OR REPLACE FUNCTION outbox_due_checks(
    service_name text,
    peers text[],
    interval_seconds float8,
    max_rows integer
)
RETURNS TABLE (consumer text, cutoff timestamptz, body text, is_repeat boolean)
LANGUAGE plpgsql
AS $$
DECLARE
    link outbox_links;
BEGIN
    -- Usually none is due, and no lock is needed.
    IF (
        SELECT count(*)
        FROM outbox_links
        WHERE (side, service) = ('Producer', service_name)
          AND peer = ANY (peers)
          AND due_at > now()
          AND asked_at <= now()
    ) = cardinality(peers) THEN
        RETURN;
    END IF;

    PERFORM outbox_lock_rewinds();
    PERFORM outbox_add_links('Producer', service_name, peers);

    FOR link IN
        SELECT *
        FROM outbox_links
        WHERE (side, service) = ('Producer', service_name)
          AND peer = ANY (peers)
          AND (due_at <= clock_timestamp() OR asked_at > clock_timestamp())
    LOOP
        -- The answer will bring `due_at` forward.
        UPDATE outbox_links
        SET asked_at = now(),
            is_answered = false,
            due_at = now() + make_interval(secs => 2 * interval_seconds)
        WHERE (side, service, peer) = ('Producer', service_name, link.peer);

        consumer := link.peer;
        cutoff := now() - make_interval(secs => interval_seconds);
        is_repeat := NOT link.is_answered;
        body := outbox_handshake('Producer', service_name, link.peer) || jsonb_build_object(
            'askedAt', now(),
            'owes', outbox_owes(link.peer, link.healing_since),
            'page', CASE
                WHEN link.is_answered AND link.list_at IS NOT NULL
                THEN outbox_receipts_page(link.peer, link.list_at, link.list_sequence, max_rows)
            END
        );
        RETURN NEXT;
    END LOOP;
END $$;

-- Compares a page of the events that a consumer heard with this outbox, and records the lost ones.
--
-- A missing event was certainly lost only if it is newer than all that retention has purged. An
-- older one proves no rewind. But if it falls in the time that a known rewind took, it is recorded
-- as uncertain: its aggregate is healed, though operators are not shown the event.
CREATE OR REPLACE FUNCTION outbox_compare_events(service_name text, peer_name text, page jsonb)
RETURNS void
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    link outbox_links := (
        SELECT links
        FROM outbox_links links
        WHERE (side, service, peer) = ('Producer', service_name, peer_name)
    );
    -- The page's events that are neither stored nor known to be lost, each with one more key.
    missing jsonb := (
        SELECT jsonb_agg(item || jsonb_build_object(
            'created_at',
            outbox_event_created_at((item ->> 'id')::uuid, (item ->> 'occurred')::timestamptz)
        ))
        FROM jsonb_array_elements(page -> 'items') item
        WHERE (SELECT true FROM outbox_messages WHERE event_id = (item ->> 'id')::uuid LIMIT 1)
              IS NULL
          AND (SELECT true FROM outbox_lost_events WHERE event_id = (item ->> 'id')::uuid LIMIT 1)
              IS NULL
    );
    -- This is read after the rows, so that it covers a purge that comes in between.
    purged_until timestamptz := coalesce(
        (SELECT newest_at FROM outbox_purges WHERE list = 'events'),
        '-infinity'
    );
    first_lost_at timestamptz;
    last_lost_at timestamptz;
    rewind outbox_rewinds;
    certain_count bigint;
    uncertain_count bigint;
BEGIN
    SELECT min(created_at), max(created_at)
    INTO first_lost_at, last_lost_at
    FROM jsonb_to_recordset(missing) item (created_at timestamptz)
    WHERE created_at > purged_until;

    IF last_lost_at IS NOT NULL THEN
        PERFORM outbox_record_rewind(
            last_lost_at,
            least(
                first_lost_at - interval '1 millisecond',
                coalesce(link.previous_token, link.began_after)
            )
        );
    END IF;

    -- The rest is only for a database that is healing, whether it found that out here or before.
    rewind := (
        SELECT rewinds
        FROM outbox_rewinds rewinds
        WHERE status = 'Healing'
        ORDER BY detected_at_utc DESC
        LIMIT 1
    );
    IF rewind.id IS NULL THEN
        RETURN;
    END IF;

    WITH recorded AS (
        INSERT INTO outbox_lost_events (
            event_id, rewind_id, event_type, aggregate_id, tenant_id,
            occurred_at_utc, is_certain, is_erasure
        )
        SELECT id, rewind.id, type, aggregate, tenant,
               coalesce(occurred, created_at), created_at > purged_until, erased IS TRUE
        FROM jsonb_to_recordset(missing) item (
            id uuid,
            type text,
            aggregate uuid,
            tenant bigint,
            occurred timestamptz,
            created_at timestamptz,
            erased boolean
        )
        WHERE created_at > purged_until
           OR created_at BETWEEN rewind.lost_after_utc AND rewind.covers_until
        ON CONFLICT DO NOTHING
        RETURNING is_certain, occurred_at_utc
    )
    SELECT count(*) FILTER (WHERE is_certain),
           count(*) FILTER (WHERE NOT is_certain),
           min(occurred_at_utc) FILTER (WHERE is_certain)
    INTO certain_count, uncertain_count, first_lost_at
    FROM recorded;

    IF certain_count > 0 THEN
        UPDATE outbox_rewinds
        SET lost_event_count = lost_event_count + certain_count,
            lost_after_utc = least(lost_after_utc, first_lost_at - interval '1 millisecond')
        WHERE id = rewind.id;
    END IF;

    -- There is a gap if the consumer has purged entries that were still to be compared, or if this
    -- outbox's own purges hide what was lost.
    IF (page ->> 'purged')::timestamptz > link.read_at THEN
        PERFORM outbox_record_gap('Producer', service_name, peer_name, format(
            '%s had purged what it heard until %s. Events lost before then are not listed, '
            'and records that they made are not voided.',
            peer_name,
            outbox_format_timestamp((page ->> 'purged')::timestamptz)
        ));
    ELSIF uncertain_count > 0 THEN
        PERFORM outbox_record_gap('Producer', service_name, peer_name, format(
            '%s had purged its events until %s. Those that %s heard before then were healed, '
            'but are not listed.',
            service_name,
            outbox_format_timestamp(purged_until),
            peer_name
        ));
    END IF;
END $$;

-- Queues the events that a consumer has forgotten to be sent again, oldest first, and awaits their
-- receipts again. That also takes those receipts out of the list that checks carry.
CREATE OR REPLACE FUNCTION outbox_resend_forgotten(peer_name text, events uuid[])
RETURNS void
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    -- On an Awaiting row, `noted_at_utc` shows that the event was forgotten: see `outbox_owes`.
    WITH forgotten AS (
        UPDATE outbox_deliveries
        SET status = 'Awaiting',
            revision = 0,
            sent_at_utc = now(),
            noted_at_utc = now(),
            reported_at_utc = NULL,
            error_message = NULL,
            resends = resends + 1
        WHERE ctid = ANY (ARRAY(
            SELECT delivery.ctid
            FROM unnest(events) wanted (id)
            CROSS JOIN LATERAL (
                SELECT ctid
                FROM outbox_deliveries
                WHERE event_id = wanted.id
                  AND consumer = peer_name
                  AND (revision > 0) IS TRUE
                FOR UPDATE SKIP LOCKED
            ) delivery
        ))
        RETURNING event_id, sequence
    )
    INSERT INTO outbox_resends (event_id, queue)
    SELECT event_id, peer_name || '.events'
    FROM forgotten
    ORDER BY sequence
    ON CONFLICT DO NOTHING;

    -- A purged event cannot be sent again, so its receipt only leaves the list.
    UPDATE outbox_purges
    SET event_id = NULL
    WHERE list = 'receipts'
      AND peer = peer_name
      AND event_id = ANY (events);
END $$;

-- Acts on a consumer's answer to a check, and sets when the next check is due.
CREATE OR REPLACE FUNCTION outbox_process_answer(
    service_name text,
    peer_name text,
    answer jsonb,
    interval_seconds float8
)
RETURNS void
LANGUAGE plpgsql
AS $$
DECLARE
    check_interval interval := make_interval(secs => interval_seconds);
    is_either_healing boolean;
    is_list_finished boolean := false;
    is_verified boolean;
    echo timestamptz := answer ->> 'echo';
BEGIN
    -- A consumer that has just subscribed sends this in place of an answer, to ask for a check.
    IF answer ? 'asks' THEN
        PERFORM outbox_lock_rewinds();

        UPDATE outbox_links
        SET due_at = now()
        WHERE (side, service, peer) = ('Producer', service_name, peer_name);
    END IF;

    -- An answer to another database's check says nothing about this one.
    IF (answer ->> 'to')::uuid IS DISTINCT FROM (SELECT database FROM outbox_identity) THEN
        RETURN;
    END IF;

    PERFORM outbox_lock_rewinds();
    PERFORM outbox_add_links('Producer', service_name, ARRAY[peer_name]);

    is_verified := outbox_verify_identity('Producer', service_name, peer_name, answer);
    IF is_verified THEN
        -- Find what this database has lost.
        PERFORM outbox_exchange_tokens('Producer', service_name, peer_name, answer);
        PERFORM outbox_follow_peers_rewind('Producer', service_name, peer_name, answer);
        PERFORM outbox_compare_events(service_name, peer_name, answer -> 'page');
        is_list_finished :=
            outbox_advance_cursor('Producer', service_name, peer_name, answer -> 'page');

        -- Send what the consumer has lost.
        PERFORM outbox_resend_forgotten(
            peer_name,
            ARRAY(SELECT jsonb_array_elements_text(answer -> 'forgot')::uuid)
        );

        -- After a new gap, the consumer needs all present state in place of the purged events.
        UPDATE outbox_links
        SET peer_gap_at = (answer ->> 'gapAt')::timestamptz
        WHERE (side, service, peer) = ('Producer', service_name, peer_name)
          AND coalesce(peer_gap_at, 'epoch') < (answer ->> 'gapAt')::timestamptz;

        IF FOUND THEN
            PERFORM outbox_request_restatement();
        END IF;

        -- Record how far the two have come.
        is_either_healing := (answer ->> 'healing')::boolean
            OR EXISTS (SELECT FROM outbox_rewinds WHERE status = 'Healing');

        UPDATE outbox_links
        SET list_at = (answer ->> 'readAt')::timestamptz,
            list_sequence = (answer ->> 'readSequence')::bigint,
            healing_since = CASE WHEN is_either_healing THEN coalesce(healing_since, now()) END,
            heard_at = greatest(heard_at, CASE WHEN is_list_finished THEN echo END),
            agreed_at = greatest(
                agreed_at,
                CASE WHEN is_list_finished AND NOT (answer ->> 'owed')::boolean THEN echo END
            )
        WHERE (side, service, peer) = ('Producer', service_name, peer_name);
    END IF;

    UPDATE outbox_links
    SET is_answered = true,
        due_at = CASE
            -- Only the answer to the last check brings the next one forward, or they would
            -- multiply.
            WHEN asked_at IS DISTINCT FROM (answer ->> 'askedAt')::timestamptz
                THEN due_at
            -- One of the two lists has more pages.
            WHEN is_verified AND (NOT is_list_finished OR (answer ->> 'again')::boolean)
                THEN now()
            -- Checks are frequent as healing begins, and grow rarer as it lasts.
            WHEN healing_since IS NOT NULL
                THEN now() + least((now() - healing_since) / 20, check_interval)
            ELSE asked_at + check_interval
        END
    WHERE (side, service, peer) = ('Producer', service_name, peer_name);
END $$;
