-- `pg_restore --clean` of an older dump leaves these tables behind.
DROP TABLE IF EXISTS outbox_claims, outbox_awaited;

-- A trigger, since older replicas purge with SQL of their own. The function's text is in `sql/awaited.sql`.
CREATE OR REPLACE FUNCTION outbox_keep_awaited() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN OLD; END';
CREATE OR REPLACE TRIGGER keep_awaited BEFORE DELETE ON outbox_messages FOR EACH ROW EXECUTE FUNCTION outbox_keep_awaited();

-- A row is written twice. With room on its page for the second version, the WAL gets only the bytes that differ.
ALTER TABLE outbox_messages SET (fillfactor = 48);
ALTER INDEX outbox_messages_pkey SET (fillfactor = 48);
ALTER INDEX ix_outbox_messages_event_id SET (fillfactor = 48);
ALTER INDEX ix_outbox_messages_unsent SET (fillfactor = 90);

-- Both new tables are often empty, and a vacuum that shortened one would lock the relay out.

-- The rows that a relay holds. In outbox_messages they stay Pending, and the operator's queries show them as Processing.
CREATE TABLE outbox_claims (
    id             uuid PRIMARY KEY,
    started_at_utc timestamptz NOT NULL,
    sequences      int8multirange NOT NULL
) WITH (vacuum_truncate = false);

-- The receipts that one consumer owes for one large batch. Each stands for an Awaiting row of outbox_deliveries.
CREATE TABLE outbox_awaited (
    consumer    varchar(120) COLLATE "C" NOT NULL,
    sent_at_utc timestamptz NOT NULL,
    span        int8range NOT NULL,
    events      uuid[] NOT NULL,
    -- Those of the events that are still awaited.
    sequences   int8multirange NOT NULL,
    PRIMARY KEY (consumer, sent_at_utc, span)
) WITH (vacuum_truncate = false);

ALTER TABLE outbox_awaited ALTER events SET STORAGE EXTERNAL;
CREATE INDEX ix_outbox_awaited_span ON outbox_awaited USING gist (span);
