-- `pg_restore --clean` of an older dump leaves these tables behind.
DROP TABLE IF EXISTS outbox_identity, outbox_links, outbox_purges, outbox_rewinds, outbox_lost_events;

-- One row: which database this is, and how far its healing has come.
CREATE TABLE outbox_identity (
    is_the_row    boolean PRIMARY KEY DEFAULT true CHECK (is_the_row),
    database      uuid NOT NULL,
    version_floor bigint NOT NULL DEFAULT 0,
    -- Set while all present state is to be announced again.
    restate_since timestamptz,
    restate_after uuid,
    -- The last outbox row that healing may have staged.
    restated_to   bigint NOT NULL DEFAULT 0,
    healer        uuid,
    leased_until  timestamptz
);

-- From the first migration, so that a dump made before this one keeps its identity.
INSERT INTO outbox_identity (database)
SELECT md5(extract(epoch FROM installed_on)::text)::uuid FROM outbox_migrations WHERE version = 1;

-- What this service and one witness know of each other. `side` is this service's part.
CREATE TABLE outbox_links (
    side           text NOT NULL CHECK (side IN ('Producer', 'Consumer')),
    service        text NOT NULL,
    peer           text NOT NULL,
    is_named       boolean NOT NULL DEFAULT true,
    peer_database  uuid,
    met_at         timestamptz,
    -- The other database that the peer remembers in this one's place.
    known_as       uuid,
    is_replacing   boolean NOT NULL DEFAULT false,
    -- The newest work in this database when the link was made.
    began_after    timestamptz NOT NULL,
    previous_token timestamptz,
    token          timestamptz NOT NULL DEFAULT clock_timestamp(),
    peer_token     timestamptz,
    -- How far the peer's list was compared, and where the next pass must start.
    read_at        timestamptz NOT NULL DEFAULT 'epoch',
    read_sequence  bigint NOT NULL DEFAULT 0,
    read_settled   timestamptz,
    -- How far the peer has compared this one's.
    list_at        timestamptz,
    list_sequence  bigint,
    gap_at         timestamptz,
    peer_gap_at    timestamptz,
    -- Since when either of the two is healing.
    healing_since  timestamptz,
    asked_at       timestamptz,
    is_answered    boolean NOT NULL DEFAULT true,
    due_at         timestamptz NOT NULL DEFAULT now(),
    -- The newest tokens after which the peer had nothing more to tell, and also nothing more to be sent.
    heard_at       timestamptz,
    agreed_at      timestamptz,
    PRIMARY KEY (side, service, peer)
);

-- The newest row that was deleted from each list. Anything older may be missing for that reason alone.
CREATE TABLE outbox_purges (
    list        text NOT NULL CHECK (list IN ('events', 'receipts', 'inbox')),
    peer        text NOT NULL,
    newest_at   timestamptz NOT NULL,
    event_id    uuid,
    reported_at timestamptz,
    PRIMARY KEY (list, peer)
);

-- Earlier purges left no trace, so take the latest that they can have reached.
INSERT INTO outbox_purges (list, peer, newest_at)
SELECT 'events', '', CASE WHEN kept.sequence = issued.last_value THEN kept.at ELSE now() END
FROM outbox_messages_sequence_seq issued,
     (SELECT max(sequence) AS sequence, max(greatest(occurred_at_utc, processed_on_utc)) AS at, count(*) FROM outbox_messages) kept
WHERE issued.is_called AND kept.count < issued.last_value
UNION ALL
SELECT 'inbox', '', coalesce((SELECT min(changed_at_utc) FROM inbox_messages WHERE status = 'Handled'), now())
FROM inbox_messages_sequence_seq WHERE is_called;

CREATE TABLE outbox_rewinds (
    id                  uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    status              text NOT NULL CHECK (status IN ('Healing', 'Healed', 'Foreign')),
    detected_at_utc     timestamptz NOT NULL,
    lost_after_utc      timestamptz NOT NULL,
    -- Whatever is found missing from before this instant belongs to this rewind.
    covers_until        timestamptz NOT NULL,
    -- Only a witness's word from after this instant can end the healing.
    asked_after         timestamptz NOT NULL,
    lost_event_count    bigint NOT NULL DEFAULT 0,
    gaps                text[] NOT NULL DEFAULT '{}',
    healed_at_utc       timestamptz,
    acknowledged_at_utc timestamptz
);

CREATE TABLE outbox_lost_events (
    event_id        uuid PRIMARY KEY,
    rewind_id       uuid NOT NULL,
    event_type      text NOT NULL,
    aggregate_id    uuid NOT NULL,
    tenant_id       bigint,
    occurred_at_utc timestamptz NOT NULL,
    -- False if retention may have taken it. Its aggregate is healed all the same, but it is not listed.
    is_certain      boolean NOT NULL,
    next_step       text DEFAULT 'Restate' CHECK (next_step IN ('Restate', 'Void')),
    due_at          timestamptz NOT NULL DEFAULT now()
);

CREATE INDEX ix_outbox_lost_events_rewind ON outbox_lost_events (rewind_id, event_type, occurred_at_utc, event_id);
CREATE INDEX ix_outbox_lost_events_aggregate ON outbox_lost_events (aggregate_id);
CREATE INDEX ix_outbox_lost_events_unhealed ON outbox_lost_events (next_step, due_at, aggregate_id) WHERE next_step IS NOT NULL;

ALTER TABLE inbox_messages ADD COLUMN occurred_at_utc timestamptz;
-- When the receipt was stored. On a row that is Awaiting again, it shows that the consumer forgot the event.
ALTER TABLE outbox_deliveries ADD COLUMN noted_at_utc timestamptz;
CREATE INDEX ix_outbox_deliveries_noted ON outbox_deliveries (consumer, coalesce(noted_at_utc, reported_at_utc), sequence)
    WHERE revision > 0;
CREATE INDEX ix_outbox_deliveries_forgotten ON outbox_deliveries (consumer) WHERE status = 'Awaiting' AND noted_at_utc IS NOT NULL;

-- Triggers, since older replicas purge with SQL of their own. The function's text is in `sql/retention.sql`.
CREATE OR REPLACE FUNCTION outbox_note_purge() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER note_purge AFTER DELETE ON outbox_messages REFERENCING OLD TABLE AS gone
    FOR EACH STATEMENT EXECUTE FUNCTION outbox_note_purge();
CREATE TRIGGER note_purge AFTER DELETE ON outbox_deliveries REFERENCING OLD TABLE AS gone
    FOR EACH STATEMENT EXECUTE FUNCTION outbox_note_purge();
CREATE TRIGGER note_purge AFTER DELETE ON inbox_messages REFERENCING OLD TABLE AS gone
    FOR EACH STATEMENT EXECUTE FUNCTION outbox_note_purge();
