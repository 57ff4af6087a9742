CREATE TABLE inbox_messages (
    event_id        uuid NOT NULL,
    consumer        varchar(120) COLLATE "C" NOT NULL,
    status          varchar(40) NOT NULL,
    -- Rises when the outcome changes, so that the producer can tell the newest receipt.
    revision        integer NOT NULL DEFAULT 1,
    event_type      varchar(160) NOT NULL,
    source_service  varchar(120) NOT NULL,
    aggregate_id    uuid,
    correlation_id  varchar(120),
    tenant_number   bigint,
    sequence        bigint GENERATED ALWAYS AS IDENTITY,
    changed_at_utc  timestamptz NOT NULL DEFAULT now(),
    failed_attempts integer NOT NULL DEFAULT 0,
    error_message   varchar(1000),
    -- Bytes, because garbage need be neither JSON nor text.
    body            bytea,
    traceparent     text,
    replay_due      boolean NOT NULL DEFAULT false,
    report_at_utc   timestamptz,
    PRIMARY KEY (event_id, consumer),
    CONSTRAINT ck_inbox_messages_status CHECK (status = ANY ('{Handled,DeadLettered,Discarded}')),
    CONSTRAINT ck_inbox_messages_dead_letter_keeps_body CHECK (status <> 'DeadLettered' OR body IS NOT NULL)
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_analyze_scale_factor = 0.02);

CREATE INDEX ix_inbox_messages_status_changed_at_utc ON inbox_messages (status, changed_at_utc, sequence);
CREATE INDEX ix_inbox_messages_correlation ON inbox_messages (correlation_id) WHERE correlation_id IS NOT NULL;
CREATE INDEX ix_inbox_messages_aggregate ON inbox_messages (aggregate_id);
CREATE INDEX ix_inbox_messages_replay ON inbox_messages (sequence) WHERE replay_due;
CREATE INDEX ix_inbox_messages_report ON inbox_messages (report_at_utc) WHERE report_at_utc IS NOT NULL;

CREATE FUNCTION inbox_replay(events uuid[], owner text, OUT changed integer) LANGUAGE plpgsql AS $$
BEGIN
    UPDATE inbox_messages SET replay_due = true WHERE event_id = ANY (events) AND consumer = owner AND status = 'DeadLettered';
    GET DIAGNOSTICS changed = ROW_COUNT;
END $$;

CREATE FUNCTION inbox_discard(events uuid[], owner text, OUT changed integer) LANGUAGE plpgsql AS $$
BEGIN
    UPDATE inbox_messages
    SET status = 'Discarded', revision = revision + 1, changed_at_utc = now(), replay_due = false, report_at_utc = now()
    WHERE event_id = ANY (events) AND consumer = owner AND status = 'DeadLettered';
    GET DIAGNOSTICS changed = ROW_COUNT;
END $$;
