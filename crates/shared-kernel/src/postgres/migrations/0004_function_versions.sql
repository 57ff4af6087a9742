-- `pg_restore --clean` of an older dump leaves this table behind, while it puts the older functions back.
DROP TABLE IF EXISTS outbox_function_versions;

-- The versions of the kernel's functions that were installed. The highest is in force.
CREATE TABLE outbox_function_versions (
    version          integer PRIMARY KEY,
    digest           text NOT NULL,
    installed_at_utc timestamptz NOT NULL DEFAULT now()
);
