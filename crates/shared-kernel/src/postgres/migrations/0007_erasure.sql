-- `pg_restore --clean` of an older dump leaves these tables behind.
DROP TABLE IF EXISTS outbox_tombstones, outbox_proofs, inbox_erasures, outbox_audit_subjects;

-- Retention touches none of them.

-- The aggregates whose events were redacted, with the rule for any that come later.
CREATE TABLE outbox_tombstones (
    aggregate_id  uuid PRIMARY KEY,
    redaction     jsonb NOT NULL,
    erased_at_utc timestamptz NOT NULL DEFAULT now()
);

-- The event whose receipt proves an erasure to each consumer. It is null where the consumer's patterns match none.
CREATE TABLE outbox_proofs (
    aggregate_id  uuid NOT NULL,
    consumer      varchar(120) COLLATE "C" NOT NULL,
    event_id      uuid,
    -- How it stood when retention took the event.
    purged_status varchar(40),
    PRIMARY KEY (aggregate_id, consumer)
);

CREATE INDEX ix_outbox_proofs_event ON outbox_proofs (event_id) WHERE event_id IS NOT NULL;

-- A copy of the inbox's row for each aggregate's newest erased event, so that a rewound producer is always told of it.
CREATE TABLE inbox_erasures (
    aggregate_id    uuid NOT NULL,
    consumer        varchar(120) COLLATE "C" NOT NULL,
    source_service  varchar(120) NOT NULL,
    event_id        uuid NOT NULL,
    event_type      varchar(160) NOT NULL,
    tenant_number   bigint,
    occurred_at_utc timestamptz,
    changed_at_utc  timestamptz NOT NULL,
    sequence        bigint NOT NULL,
    PRIMARY KEY (aggregate_id, consumer)
);

CREATE INDEX ix_inbox_erasures_heard ON inbox_erasures (changed_at_utc, sequence);

-- Whose event each repair of a single message was about. It is no column of the trail, which older replicas read with `*`.
CREATE TABLE outbox_audit_subjects (
    aggregate_id uuid NOT NULL,
    audit_id     uuid NOT NULL,
    PRIMARY KEY (aggregate_id, audit_id)
);

INSERT INTO outbox_audit_subjects
SELECT aggregate_id, audit.id FROM outbox_audit audit JOIN outbox_messages USING (event_id)
UNION SELECT aggregate_id, audit.id FROM outbox_audit audit JOIN inbox_messages USING (event_id) WHERE aggregate_id IS NOT NULL;

ALTER TABLE outbox_lost_events ADD COLUMN is_erasure boolean NOT NULL DEFAULT false;
