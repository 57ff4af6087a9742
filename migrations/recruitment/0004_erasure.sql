-- `pg_restore --clean` of an older dump leaves this table behind.
DROP TABLE IF EXISTS employee_erasures;

LOCK TABLE candidates, applications;
ALTER TABLE candidates ADD COLUMN erased boolean NOT NULL DEFAULT false;
ALTER TABLE applications ADD COLUMN erased boolean NOT NULL DEFAULT false;

-- An erased employee who was hired here, and how far their candidate's erasure has come. The id is the employee's.
CREATE TABLE employee_erasures (
    id                    uuid PRIMARY KEY,
    tenant_id             bigint NOT NULL,
    version               bigint NOT NULL,
    waits_for_application boolean NOT NULL,
    consumers             jsonb NOT NULL,
    is_complete           boolean NOT NULL,
    look_again_at         timestamptz NOT NULL DEFAULT now(),
    created_at_utc        timestamptz NOT NULL,
    updated_at_utc        timestamptz NOT NULL
);

CREATE INDEX ix_employee_erasures_open ON employee_erasures (look_again_at) WHERE NOT is_complete;
