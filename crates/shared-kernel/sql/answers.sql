-- The consumer's side of a link: answering checks. Read `links.sql` and `checks.sql` first.
--
-- A check waits its turn in the consumer's queue, so its answer speaks for every event that was
-- sent before it. The consumer calls `inbox_answer_check` with it. Besides the handshake, the
-- answer has these keys:
--
--   to        the id of the database whose check this answers
--   askedAt   the check's `askedAt`
--   owed      the check's `owes`
--   forgot    the events whose receipts the check listed, and that this inbox lacks
--   again     whether the consumer wants the next check at once, to go on with that list
--   page      a page of the events that the consumer heard from this producer

-- A page of the events that were heard from a producer, in the order of their last change.
-- `outbox_advance_cursor` describes its keys.
--
-- Each erased aggregate's newest event stays in the list for good, through `inbox_erasures`. So a
-- rewound producer learns of a lost erasure whatever retention has purged.
CREATE OR REPLACE FUNCTION inbox_events_page(
    service_name text,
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
            -- The index starts with the status, so each status is read by itself.
            SELECT message.*
            FROM unnest('{Handled,DeadLettered,Discarded}'::varchar[]) wanted (status)
            CROSS JOIN LATERAL (
                SELECT event_id, event_type, aggregate_id, tenant_number, occurred_at_utc,
                       changed_at_utc AS listed_at, sequence
                FROM inbox_messages
                WHERE status = wanted.status
                  AND (changed_at_utc, sequence) > (from_at, from_sequence)
                  AND (
                      consumer = service_name
                      AND source_service = peer_name
                      AND aggregate_id IS NOT NULL
                  ) IS TRUE
                ORDER BY changed_at_utc, sequence
                LIMIT max_rows
            ) message
            UNION
            (
                SELECT event_id, event_type, aggregate_id, tenant_number, occurred_at_utc,
                       changed_at_utc, sequence
                FROM inbox_erasures
                WHERE (changed_at_utc, sequence) > (from_at, from_sequence)
                  AND (consumer = service_name AND source_service = peer_name) IS TRUE
                ORDER BY changed_at_utc, sequence
                LIMIT max_rows
            )
            ORDER BY listed_at, sequence
            LIMIT max_rows
        )
        SELECT jsonb_build_object(
            'fromAt', from_at,
            'fromSequence', from_sequence,
            'settled', horizon,
            'more', count(*) = max_rows,
            'lastAt', max(listed_at),
            'lastSequence', (
                SELECT sequence
                FROM listed
                ORDER BY listed_at DESC, sequence DESC
                LIMIT 1
            ),
            'purged', (
                SELECT newest_at
                FROM outbox_purges
                WHERE list = 'inbox'
                  AND peer = peer_name
            ),
            'items', coalesce(
                jsonb_agg(jsonb_build_object(
                    'id', event_id,
                    'type', event_type,
                    'aggregate', aggregate_id,
                    'tenant', tenant_number,
                    'occurred', occurred_at_utc,
                    'erased', (
                        SELECT true
                        FROM inbox_erasures erasure
                        WHERE erasure.aggregate_id = listed.aggregate_id
                          AND erasure.consumer = service_name
                    )
                )),
                '[]'
            )
        )
        FROM listed
    );
END $$;

-- Compares a page of the receipts that a producer holds with this inbox, and gives the events that
-- the inbox has forgotten.
--
-- Two things prove a rewind: a receipt for an event that is missing and newer than all that was
-- purged, and a receipt with a higher revision than a dead letter here.
CREATE OR REPLACE FUNCTION inbox_compare_receipts(
    service_name text,
    peer_name text,
    page jsonb,
    OUT forgotten uuid[]
)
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
        WHERE (side, service, peer) = ('Consumer', service_name, peer_name)
    );
    -- The page's receipts whose events are not in the inbox.
    missing jsonb := (
        SELECT jsonb_agg(item)
        FROM jsonb_array_elements(page -> 'items') item
        WHERE (
            SELECT true
            FROM inbox_messages
            WHERE event_id = (item ->> 'id')::uuid
              AND consumer = service_name
            LIMIT 1
        ) IS NULL
    );
    -- This is read after the rows, so that it covers a purge that comes in between. The empty name
    -- stands for the purges of the first release, which did not record whose events they took.
    purged_until timestamptz := coalesce(
        (SELECT max(newest_at) FROM outbox_purges WHERE list = 'inbox' AND peer IN (peer_name, '')),
        '-infinity'
    );
    first_lost_at timestamptz;
    last_lost_at timestamptz;
    rewind outbox_rewinds;
BEGIN
    -- The producer takes a receipt only if its revision is higher than the one that it holds. So an
    -- outcome that was reached after a restore must outrank another from before the restore.
    UPDATE inbox_messages message
    SET revision = receipt.revision + 1,
        report_at_utc = now()
    FROM jsonb_to_recordset(page -> 'items') receipt (id uuid, status text, revision integer)
    WHERE (receipt.revision > 1 OR receipt.status <> 'Handled')
      AND message.event_id = receipt.id
      AND message.consumer = service_name
      AND (
          message.status NOT IN ('DeadLettered', receipt.status)
          AND message.revision <= receipt.revision
      ) IS TRUE;

    -- A dead letter that was replayed or discarded in the lost past is replayed or discarded again.
    -- It dates the rewind, but need not be sent again, so it has no id here.
    WITH repaired AS (
        UPDATE inbox_messages message
        SET revision = receipt.revision,
            replay_due = (receipt.status = 'Handled'),
            status = CASE receipt.status WHEN 'Discarded' THEN 'Discarded' ELSE message.status END
        FROM jsonb_to_recordset(page -> 'items')
            receipt (id uuid, status text, revision integer, at timestamptz)
        WHERE receipt.revision > 1
          AND message.event_id = receipt.id
          AND message.consumer = service_name
          AND (message.status = 'DeadLettered' AND message.revision < receipt.revision) IS TRUE
        RETURNING NULL::uuid AS id, receipt.at
    )
    SELECT coalesce(array_agg(id) FILTER (WHERE id IS NOT NULL), '{}'), min(at), max(at)
    INTO forgotten, first_lost_at, last_lost_at
    FROM (
        SELECT *
        FROM repaired
        UNION ALL
        SELECT *
        FROM jsonb_to_recordset(missing) receipt (id uuid, at timestamptz)
        WHERE at > purged_until
    ) lost;

    IF last_lost_at IS NOT NULL THEN
        PERFORM outbox_record_rewind(
            last_lost_at,
            least(first_lost_at, coalesce(link.previous_token, link.began_after))
        );
    END IF;

    -- There is a gap if the producer has purged receipts that were still to be compared, or if this
    -- inbox's own purges hide what was lost. It is recorded only while a rewind is Healing.
    rewind := (
        SELECT rewinds
        FROM outbox_rewinds rewinds
        WHERE status = 'Healing'
        ORDER BY detected_at_utc DESC
        LIMIT 1
    );
    IF (page ->> 'purged')::timestamptz > link.read_at
        OR EXISTS (
            SELECT
            FROM jsonb_to_recordset(missing) receipt (at timestamptz)
            WHERE at BETWEEN rewind.lost_after_utc AND purged_until
        )
    THEN
        PERFORM outbox_record_gap('Consumer', service_name, peer_name, format(
            'Events that %s sent until %s were purged, and cannot be sent again. '
            'It was asked for its present state instead.',
            peer_name,
            outbox_format_timestamp(greatest((page ->> 'purged')::timestamptz, purged_until))
        ));
    END IF;
END $$;

-- Acts on a producer's check, and gives the answer as JSON. A check from an unexpected database is
-- answered too, so that its sender learns whom this side remembers.
CREATE OR REPLACE FUNCTION inbox_answer_check(
    service_name text,
    peer_name text,
    check_body jsonb,
    max_rows integer
)
RETURNS text
LANGUAGE plpgsql
AS $$
DECLARE
    forgotten uuid[] := '{}';
    is_list_finished boolean := false;
    echo timestamptz := check_body ->> 'echo';
BEGIN
    PERFORM outbox_lock_rewinds();
    PERFORM outbox_add_links('Consumer', service_name, ARRAY[peer_name]);

    IF outbox_verify_identity('Consumer', service_name, peer_name, check_body) THEN
        PERFORM outbox_exchange_tokens('Consumer', service_name, peer_name, check_body);

        IF jsonb_typeof(check_body -> 'page') = 'object' THEN
            PERFORM outbox_follow_peers_rewind('Consumer', service_name, peer_name, check_body);
            forgotten := inbox_compare_receipts(service_name, peer_name, check_body -> 'page');

            -- An answer can be lost. So the page is read again until the producer has taken the
            -- forgotten receipts out of it.
            IF cardinality(forgotten) = 0 THEN
                is_list_finished := outbox_advance_cursor(
                    'Consumer', service_name, peer_name, check_body -> 'page'
                );
            END IF;
        END IF;

        -- The two agree once the list is read, nothing is owed, and the producer knows of any gap.
        UPDATE outbox_links
        SET heard_at = greatest(heard_at, echo),
            agreed_at = greatest(agreed_at, echo)
        WHERE (side, service, peer) = ('Consumer', service_name, peer_name)
          AND is_list_finished
          AND NOT (check_body ->> 'owes')::boolean
          AND coalesce(gap_at, 'epoch')
              <= coalesce((check_body ->> 'gapSeen')::timestamptz, 'epoch');

        -- A healing peer that also consumes this service's events waits for its checks.
        UPDATE outbox_links
        SET due_at = now(),
            healing_since = now()
        WHERE (side, service, peer) = ('Producer', service_name, peer_name)
          AND healing_since IS NULL
          AND (check_body ->> 'healing')::boolean;
    END IF;

    RETURN outbox_handshake('Consumer', service_name, peer_name) || jsonb_build_object(
        'to', check_body -> 'database',
        'askedAt', check_body -> 'askedAt',
        'owed', check_body -> 'owes',
        'forgot', forgotten,
        'again', NOT is_list_finished
            AND NOT EXISTS (SELECT FROM outbox_rewinds WHERE status = 'Foreign'),
        'page', inbox_events_page(
            service_name,
            peer_name,
            (check_body ->> 'readAt')::timestamptz,
            (check_body ->> 'readSequence')::bigint,
            max_rows
        )
    );
END $$;
