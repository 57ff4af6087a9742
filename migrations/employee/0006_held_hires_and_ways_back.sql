-- `pg_restore --clean` of an older dump leaves these tables behind.
DROP TABLE IF EXISTS held_hires, held_assets;

LOCK TABLE employees, plans, hires, history;

-- The service itself records a leave and an earlier employment.
DROP TRIGGER follow_first_employment ON employees;
DROP TRIGGER follow_employment ON employees;
DROP FUNCTION follow_employment;

ALTER TABLE employees
    ADD COLUMN employed          boolean NOT NULL DEFAULT true,
    ADD COLUMN voided            boolean NOT NULL DEFAULT false,
    ADD COLUMN terminated_at_utc timestamptz,
    ADD COLUMN handovers         jsonb NOT NULL DEFAULT '[]';

CREATE INDEX ix_employees_handed_over ON employees USING gin (handovers jsonb_path_ops) WHERE handovers <> '[]';

ALTER TABLE plans
    ADD COLUMN return_confirmed_at_utc timestamptz,
    ADD COLUMN cancelled_on_leaving    boolean NOT NULL DEFAULT false;

-- `changes` holds each field that the hire set, with the value that it replaced, so that a rescind can undo it.
ALTER TABLE hires
    ADD COLUMN hired_at_utc       timestamptz,
    ADD COLUMN started_employment boolean NOT NULL DEFAULT false,
    ADD COLUMN changes            jsonb NOT NULL DEFAULT '{}',
    ADD COLUMN changed_at_version bigint NOT NULL DEFAULT 0;

-- `hire` is the candidate's `CandidateHired`. It is kept only while the status is Held.
CREATE TABLE held_hires (
    id             uuid PRIMARY KEY,
    tenant_id      bigint NOT NULL,
    version        bigint NOT NULL,
    application_id uuid NOT NULL,
    employee_id    uuid NOT NULL,
    reason         text NOT NULL,
    status         text NOT NULL,
    hired_at_utc   timestamptz NOT NULL,
    hire           jsonb,
    created_at_utc timestamptz NOT NULL,
    updated_at_utc timestamptz NOT NULL,
    CONSTRAINT ck_held_hires_status CHECK (status = ANY ('{Held,Confirmed,Separated,Declined,Rescinded}')),
    CONSTRAINT ck_held_hires_only_held_has_a_hire CHECK ((status = 'Held') = (hire IS NOT NULL))
);

CREATE INDEX ix_held_hires_status ON held_hires (status, tenant_id, id);
CREATE INDEX ix_held_hires_employee ON held_hires (employee_id);

-- The asset service's newest word on who answers for each asset. `employee_id` is null once nobody does.
CREATE TABLE held_assets (
    asset_id        uuid NOT NULL,
    tenant_id       bigint NOT NULL,
    employee_id     uuid,
    version         bigint NOT NULL,
    occurred_at_utc timestamptz NOT NULL,
    PRIMARY KEY (asset_id, tenant_id)
);

CREATE INDEX ix_held_assets_employee ON held_assets (employee_id) WHERE employee_id IS NOT NULL;

-- Locks email addresses until the transaction ends, and then gives whoever has one of them. No unique index can span
-- both columns, and stored records may share an address between them.
CREATE OR REPLACE FUNCTION lock_addresses(tenant bigint, keys text[]) RETURNS TABLE (owner_id uuid, key text)
LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    FOR key IN SELECT wanted FROM unnest(keys) wanted ORDER BY wanted LOOP
        PERFORM pg_advisory_xact_lock(hashtextextended('address ' || key, tenant));
        RETURN QUERY
            SELECT id, key FROM employees WHERE email_key = key AND tenant_id + 0 = tenant
            UNION ALL
            SELECT id, key FROM employees WHERE personal_email_key = key AND tenant_id + 0 = tenant;
    END LOOP;
END $$;

-- The rest fills the new columns of what is stored, from its history.

UPDATE employees
SET employed = false,
    terminated_at_utc = CASE status WHEN 'Terminated' THEN coalesce(
        (SELECT max(at_utc) FROM history WHERE aggregate_id = employees.id AND changes -> 'status' ->> 'to' = 'Terminated'),
        updated_at_utc) END
WHERE status IN ('Onboarding', 'Terminated');

-- Reports whose last move was made because their manager left.
UPDATE employees
SET handovers = jsonb_build_array(
    jsonb_build_object('leaverId', leaver.id, 'employment', leaver.employment, 'managerId', leaver.id))
FROM (
    SELECT DISTINCT ON (aggregate_id) aggregate_id, note, (changes -> 'managerId' ->> 'from')::uuid AS manager_id
    FROM history
    WHERE action IN ('EmployeeUpdated', 'EmployeeRehired') AND changes -> 'managerId' IS NOT NULL
    ORDER BY aggregate_id, version DESC
) last_move
JOIN employees leaver ON leaver.id = last_move.manager_id AND leaver.status = 'Terminated'
WHERE employees.id = last_move.aggregate_id AND last_move.note IN ('Their manager left.', 'Their manager had left.');

-- A hire has one history entry that names its application, and one more if its plan was applied.
WITH entries AS (
    SELECT (changes -> 'applicationId' ->> 'to')::uuid AS application_id, history.*
    FROM history
    WHERE changes -> 'applicationId' ->> 'to' IS NOT NULL AND action LIKE 'Employee%'
    UNION ALL
    SELECT plans.application_id, history.*
    FROM plans JOIN history ON aggregate_id = plans.employee_id AND note = 'By plan ' || plans.id || '.'
    WHERE plans.application_id IS NOT NULL
), hired AS (
    SELECT application_id, tenant_id, aggregate_id AS employee_id, max(version) AS version,
           bool_or(action IN ('EmployeeCreated', 'EmployeeRehired')) AS started_employment,
           jsonb_object_agg(field.key, field.value ORDER BY version) FILTER (WHERE field.key IS NOT NULL) AS changes
    FROM entries
    LEFT JOIN LATERAL json_each(entries.changes) field
        ON action <> 'EmployeeCreated' AND field.key IN ('jobTitle', 'department', 'managerId', 'email', 'personalEmail')
    GROUP BY application_id, tenant_id, aggregate_id
)
UPDATE hires
SET employee_id = hired.employee_id,
    employment = coalesce((
        SELECT (changes -> 'employment' ->> 'to')::integer FROM history
        WHERE aggregate_id = hired.employee_id AND version <= hired.version AND changes -> 'employment' IS NOT NULL
        ORDER BY version DESC LIMIT 1), 1),
    started_employment = hired.started_employment,
    changes = CASE WHEN employees.erased THEN '{}' ELSE coalesce(hired.changes, '{}') END,
    changed_at_version = hired.version
FROM hired JOIN employees ON employees.id = hired.employee_id
WHERE hires.application_id = hired.application_id AND hires.tenant_id = hired.tenant_id
  AND coalesce(hires.employee_id, hired.employee_id) = hired.employee_id;

-- A waiting hire's plan would bring a leaver back, which only HR may do.
WITH cancelled AS (
    UPDATE plans
    SET status = 'Cancelled', version = plans.version + 1, updated_at_utc = date_trunc('milliseconds', now()),
        reason = 'The employment had ended, and a plan brings nobody back. Rehire them if they are to come.'
    FROM employees
    WHERE employees.id = plans.employee_id AND employees.status = 'Terminated'
      AND plans.status = 'Planned' AND plans.application_id IS NOT NULL
    RETURNING plans.*
)
INSERT INTO history (aggregate_id, version, tenant_id, action, at_utc, user_id, correlation_id, changes)
SELECT id, version, tenant_id, 'Cancelled', updated_at_utc, 'upgrade', 'upgrade', json_build_object(
    'status', json_build_object('from', 'Planned', 'to', status),
    'reason', json_build_object('from', NULL, 'to', reason))
FROM cancelled;
