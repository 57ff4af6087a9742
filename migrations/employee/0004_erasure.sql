-- `pg_restore --clean` of an older dump leaves these tables behind.
DROP TABLE IF EXISTS erased_departments, erasure_reports;

ALTER TABLE employees ADD COLUMN erased boolean NOT NULL DEFAULT false;

-- The months in which an erased person counts towards a department's headcount. Its name is kept only as a digest.
CREATE TABLE erased_departments (
    digest      bytea NOT NULL,
    employee_id uuid NOT NULL,
    tenant_id   bigint NOT NULL,
    during      datemultirange NOT NULL,
    PRIMARY KEY (digest, tenant_id, employee_id)
);

-- Recruitment's newest word on erasing the candidate who became each erased employee.
CREATE TABLE erasure_reports (
    employee_id           uuid PRIMARY KEY,
    tenant_id             bigint NOT NULL,
    version               bigint NOT NULL,
    occurred_at_utc       timestamptz NOT NULL,
    waits_for_application boolean NOT NULL,
    consumers             jsonb NOT NULL
);
