-- Reads rewinds through the kernel's public function, in place of its table.

-- A part of every cursor's mark. It changes after a restore whose lost events cannot all come
-- back, so that no older cursor holds.
CREATE OR REPLACE FUNCTION feed_era()
RETURNS bigint
LANGUAGE plpgsql STABLE
AS $$
BEGIN
    RETURN (
        SELECT coalesce(bit_xor(uuid_hash_extended(id, 0)), 0)
        FROM outbox_rewind_history()
        WHERE has_gaps
    );
END $$;

-- Whether nothing may be sent. A restore may have brought back a deleted endpoint, an old secret
-- or an erased person.
CREATE OR REPLACE FUNCTION webhooks_are_held()
RETURNS boolean
LANGUAGE plpgsql STABLE
AS $$
BEGIN
    RETURN EXISTS (
        SELECT
        FROM outbox_rewind_history()
        WHERE NOT is_acknowledged OR awaits_witnesses
    );
END $$;

-- How each endpoint's deliveries stand.
CREATE OR REPLACE VIEW webhook_standings AS
SELECT webhook.id,
       webhook.tenant_id,
       progress.expired,
       coalesce(gap.error, progress.last_error) AS last_error,
       coalesce(gap.at_utc, progress.last_error_at_utc) AS last_error_at_utc,
       progress.last_delivered_at_utc,
       webhooks_are_held() AS is_held,
       (SELECT count(*) FROM webhook_deliveries WHERE webhook_id = webhook.id)
           + feed_count(
               webhook.tenant_id,
               feed_keys(webhook.tenant_id, webhook.key_patterns),
               progress.position
           ) AS backlog,
       (
           SELECT min(first_failed_at)
           FROM webhook_deliveries
           WHERE webhook_id = webhook.id
             AND first_failed_at IS NOT NULL
       ) AS failing_since_utc,
       -- Null while a sender holds the endpoint, and infinity if it has nothing to send.
       CASE WHEN progress.leased_until < now() THEN greatest(
           progress.quiet_until,
           progress.leased_until,
           coalesce(
               least(
                   (
                       SELECT min(due_at)
                       FROM webhook_deliveries
                       WHERE webhook_id = webhook.id
                         AND due_at IS NOT NULL
                   ),
                   (
                       SELECT added_at_utc
                       FROM feed_entries
                       WHERE tenant_id = webhook.tenant_id
                         AND number > progress.position
                       ORDER BY number
                       LIMIT 1
                   )
               ),
               'infinity'
           )
       ) END AS needs_a_sender_at
FROM webhooks webhook
JOIN webhook_progress progress ON progress.webhook_id = webhook.id
-- A rewind with gaps shows as the endpoint's last error, until it has a newer one.
LEFT JOIN LATERAL (
    SELECT detected_at_utc,
           'a restore took events that the producers no longer had, so some may never be delivered'
    FROM outbox_rewind_history()
    WHERE has_gaps
      AND detected_at_utc > greatest(progress.last_error_at_utc, webhook.created_at_utc)
    ORDER BY 1 DESC
    LIMIT 1
) gap (at_utc, error) ON true;
