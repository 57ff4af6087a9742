-- What consumers have reported, and the markers that ask them for the rest.
--
-- A named consumer sends a receipt for each event, which is stored in `outbox_deliveries`. Its
-- revision rises whenever the outcome changes, so the highest one wins in any order of arrival.
--
-- A missing receipt may mean that the event was lost, or only that the queue is long. To tell
-- which, the producer sends a marker through the same queue, with a cutoff. Once the consumer
-- answers the marker, it has reported all that came before. So whatever was sent before the cutoff
-- and is still Awaiting was lost, and `resends.sql` sends it again.

-- Stores a consumer's receipts, which come as parallel arrays. A receipt for an event that this
-- outbox does not have is ignored.
CREATE OR REPLACE FUNCTION outbox_record_receipts(
    consumer_name text,
    events uuid[],
    statuses text[],
    revisions integer[],
    instants timestamptz[],
    errors text[]
)
RETURNS void
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    reported int8multirange;
    discarded uuid[];
BEGIN
    -- A receipt that is lost in a crash is asked for again.
    PERFORM set_config('synchronous_commit', 'off', true);

    -- An error may quote its event, so one about an erased aggregate is redacted.
    IF cardinality(array_remove(errors, NULL)) > 0 THEN
        -- This may wait for a redaction. So it comes before any row is locked, and takes the
        -- aggregates in the order in which a redaction does.
        PERFORM outbox_tombstone(aggregate_id)
        FROM (
            SELECT DISTINCT aggregate_id
            FROM outbox_messages
            WHERE event_id = ANY (events)
            ORDER BY 1
        ) in_order;

        errors := ARRAY(
            SELECT coalesce(
                (
                    SELECT outbox_redacted_error(receipt.error, event_type)
                    FROM outbox_messages
                    WHERE event_id = receipt.event_id
                      AND receipt.error IS NOT NULL
                      AND outbox_tombstone(aggregate_id) IS NOT NULL
                ),
                receipt.error
            )
            FROM unnest(events, errors) WITH ORDINALITY receipt (event_id, error, ordinal)
            ORDER BY ordinal
        );
    END IF;

    PERFORM outbox_lock_awaited(is_shared => false);

    WITH stored AS (
        INSERT INTO outbox_deliveries AS delivery (
            event_id, consumer, status, revision,
            sequence, reported_at_utc, error_message, noted_at_utc
        )
        SELECT DISTINCT ON (receipt.event_id)
               receipt.event_id, consumer_name, receipt.status, receipt.revision,
               message.sequence, receipt.at_utc, receipt.error, now()
        FROM unnest(events, statuses, revisions, instants, errors)
            receipt (event_id, status, revision, at_utc, error)
        CROSS JOIN LATERAL (
            SELECT sequence
            FROM outbox_messages
            WHERE event_id = receipt.event_id
            LIMIT 1
        ) message
        ORDER BY receipt.event_id, receipt.revision DESC
        ON CONFLICT (event_id, consumer) DO UPDATE
        SET status = excluded.status,
            revision = excluded.revision,
            reported_at_utc = excluded.reported_at_utc,
            error_message = excluded.error_message,
            noted_at_utc = now()
        WHERE excluded.revision > delivery.revision
        RETURNING sequence, event_id, status
    )
    SELECT range_agg(int8range(sequence, sequence + 1)),
           array_agg(event_id) FILTER (WHERE status = 'Discarded')
    INTO reported, discarded
    FROM stored;

    -- A witness's discard leaves a disagreement. Another consumer's can only fail to mend one.
    IF discarded IS NOT NULL AND outbox_is_witness(consumer_name) THEN
        PERFORM outbox_record_discarded(consumer_name, discarded);
    ELSIF discarded IS NOT NULL THEN
        UPDATE outbox_disagreements
        SET is_unmended = true
        WHERE consumer = consumer_name
          AND replacements && discarded;
    END IF;

    IF reported IS NOT NULL THEN
        PERFORM outbox_stop_awaiting(consumer_name, reported);
    END IF;
END $$;

-- The markers to send, which it records as sent: one for each of these consumers that has an
-- overdue receipt. While markers go unanswered, the wait between them doubles, up to four times
-- `overdue_seconds`.
CREATE OR REPLACE FUNCTION outbox_due_markers(consumers text[], overdue_seconds float8)
RETURNS TABLE (consumer varchar, cutoff timestamptz)
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
#variable_conflict use_column
DECLARE
    overdue interval := make_interval(secs => overdue_seconds);
BEGIN
    RETURN QUERY
    INSERT INTO outbox_markers AS marker (consumer, sent_at_utc, unanswered)
    SELECT named.name, now(), 1
    FROM unnest(consumers) named (name)
    CROSS JOIN LATERAL (
        SELECT
        FROM outbox_deliveries delivery
        WHERE delivery.consumer = named.name
          AND delivery.status = 'Awaiting'
          AND delivery.sent_at_utc < now() - overdue
        UNION ALL
        SELECT
        WHERE outbox_awaited_since(named.name) < now() - overdue
        LIMIT 1
    ) late
    ORDER BY named.name
    ON CONFLICT (consumer) DO UPDATE
    SET sent_at_utc = now(),
        unanswered = marker.unanswered + 1
    WHERE marker.sent_at_utc <= now() - overdue * power(2, least(marker.unanswered, 3) - 1)
    RETURNING marker.consumer::varchar, now() - overdue;
END $$;

-- Records that a consumer has answered a marker. The cutoff comes back from the consumer, so it
-- counts only up to the time when the last marker was sent.
CREATE OR REPLACE FUNCTION outbox_record_marker_answer(consumer_name text, cutoff timestamptz)
RETURNS void
LANGUAGE plpgsql
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    UPDATE outbox_markers
    SET unanswered = 0,
        lost_before = greatest(lost_before, least(cutoff, sent_at_utc))
    WHERE consumer = consumer_name;
END $$;
