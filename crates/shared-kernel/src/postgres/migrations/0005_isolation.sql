-- `pg_restore --clean` of an older dump leaves these tables behind.
DROP TABLE IF EXISTS outbox_bypasses, outbox_bindings, inbox_holders;

-- Processed events that an outside queue refused.
CREATE TABLE outbox_bypasses (
    event_id uuid PRIMARY KEY
);

-- The operators' patterns that a relay has bound, since a broker cannot list them.
CREATE TABLE outbox_bindings (
    queue         text NOT NULL,
    pattern       text NOT NULL,
    wanted_at_utc timestamptz NOT NULL,
    PRIMARY KEY (queue, pattern)
);

-- How many unfinished events each replica holds, since a broker leaves those out of a queue's depth.
CREATE TABLE inbox_holders (
    consumer    varchar(120) COLLATE "C" NOT NULL,
    holder      uuid NOT NULL,
    held        integer NOT NULL,
    seen_at_utc timestamptz NOT NULL,
    PRIMARY KEY (consumer, holder)
);
