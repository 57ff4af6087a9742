ALTER TABLE employees
    ADD COLUMN on_leave          boolean NOT NULL DEFAULT false,
    ADD COLUMN fixed_term        boolean NOT NULL DEFAULT false,
    ADD COLUMN successor_id      uuid,
    ADD COLUMN reinstatements    integer NOT NULL DEFAULT 0,
    ADD COLUMN custom_fields     jsonb NOT NULL DEFAULT '{}',
    ADD COLUMN previous_last_day date,
    ADD COLUMN began_early_on    date;

DROP INDEX ix_employees_department;
CREATE INDEX ix_employees_department ON employees (lower_case(department), tenant_id, id) WHERE department IS NOT NULL;
-- An index that starts with the tenant needs a condition. Or else, for a tenant that the statistics have not seen,
-- the planner would look for one id by reading all of that tenant's entries in it.
CREATE INDEX ix_employees_by_name ON employees (tenant_id, (left(plain_text(coalesce(last_name || chr(1), '') || first_name), 40) COLLATE "C"), id)
    WHERE first_name >= '';
CREATE INDEX ix_employees_start ON employees (tenant_id, start_date) WHERE NOT never_started;
CREATE INDEX ix_employees_began_early ON employees (tenant_id, began_early_on) WHERE began_early_on IS NOT NULL;
CREATE INDEX ix_employees_rehired ON employees (tenant_id) WHERE employment > 1;
CREATE INDEX ix_history_moves ON history (tenant_id, aggregate_id) WHERE action <> 'EmployeeCreated' AND changes -> 'department' IS NOT NULL;

-- The employment that a hire is for is 0 if there is none, and null if an older release applied it.
ALTER TABLE hires
    ADD COLUMN employee_id      uuid,
    ADD COLUMN employment       integer,
    ADD COLUMN rescinded_at_utc timestamptz;

CREATE INDEX ix_hires_employee ON hires (employee_id) WHERE employee_id IS NOT NULL;

CREATE TABLE plans (
    id             uuid PRIMARY KEY,
    tenant_id      bigint NOT NULL,
    version        bigint NOT NULL,
    employee_id    uuid NOT NULL,
    employment     integer NOT NULL,
    action         text NOT NULL,
    effective_on   date NOT NULL,
    changes        jsonb,
    status         text NOT NULL,
    reason         text,
    application_id uuid,
    created_at_utc timestamptz NOT NULL,
    updated_at_utc timestamptz NOT NULL,
    CONSTRAINT fk_plans_employee FOREIGN KEY (tenant_id, employee_id) REFERENCES employees (tenant_id, id),
    CONSTRAINT ck_plans_status CHECK (status = ANY ('{Planned,Applied,Cancelled,Failed}'))
);

CREATE INDEX ix_plans_tenant ON plans (tenant_id, id);
CREATE INDEX ix_plans_employee ON plans (employee_id, id);
CREATE INDEX ix_plans_due ON plans (effective_on) WHERE status = 'Planned';

-- The newest word of the asset service on each leaver, so that an older one which comes late changes nothing.
CREATE TABLE clearance_news (
    employee_id     uuid PRIMARY KEY,
    tenant_id       bigint NOT NULL,
    version         bigint NOT NULL,
    occurred_at_utc timestamptz NOT NULL
);

-- Each employment but the latest, which is in the employee's own row.
CREATE TABLE past_employments (
    employee_id   uuid NOT NULL,
    employment    integer NOT NULL,
    tenant_id     bigint NOT NULL,
    start_date    date,
    last_day      date,
    never_started boolean NOT NULL,
    PRIMARY KEY (employee_id, employment)
);

CREATE VIEW employments AS
SELECT id AS employee_id, employment, tenant_id, least(start_date, began_early_on) AS start_date, last_day, never_started FROM employees
UNION ALL SELECT employee_id, employment, tenant_id, start_date, last_day, never_started FROM past_employments;

-- A trigger, so that this also holds for what an older replica writes.
CREATE FUNCTION follow_employment() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.on_leave := NEW.status = 'OnLeave' OR (NEW.status = 'Offboarding' AND NEW.leave_to_resume);
    IF NEW.employment > OLD.employment THEN
        INSERT INTO past_employments
        VALUES (OLD.id, OLD.employment, OLD.tenant_id, least(OLD.start_date, OLD.began_early_on), OLD.last_day, OLD.never_started);
        NEW.previous_last_day := CASE WHEN OLD.never_started THEN OLD.previous_last_day ELSE OLD.last_day END;
    END IF;
    IF NEW.employment <> OLD.employment OR NEW.start_date IS DISTINCT FROM OLD.start_date THEN
        NEW.began_early_on := NULL;
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER follow_first_employment BEFORE INSERT ON employees
    FOR EACH ROW WHEN (NEW.status IN ('OnLeave', 'Offboarding')) EXECUTE FUNCTION follow_employment();
CREATE TRIGGER follow_employment BEFORE UPDATE ON employees
    FOR EACH ROW WHEN ((NEW.status, NEW.employment, NEW.start_date) IS DISTINCT FROM (OLD.status, OLD.employment, OLD.start_date))
    EXECUTE FUNCTION follow_employment();

-- A field's value on a day: that of the newest change which counts from then or earlier, or else what the first change replaced.
-- A change with an `until` corrects those days alone.
CREATE FUNCTION detail_on(employee uuid, field text, present text, day date, day_ends timestamptz) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    entry record;
BEGIN
    FOR entry IN
        SELECT changes -> field AS change, CASE action
            WHEN 'EmployeeRehired' THEN at_utc < day_ends OR (changes -> 'startDate' ->> 'to')::date <= day
            ELSE coalesce(effective_on <= day, at_utc < day_ends) END AS counts
        FROM history WHERE aggregate_id = employee AND action IN ('EmployeeUpdated', 'EmployeeRehired') ORDER BY version DESC
    LOOP
        CONTINUE WHEN entry.change IS NULL;
        CONTINUE WHEN entry.change -> 'until' IS NOT NULL AND NOT (entry.counts AND day < (entry.change ->> 'until')::date);
        IF entry.counts THEN
            RETURN entry.change ->> 'to';
        END IF;
        present := entry.change ->> 'from';
    END LOOP;
    RETURN present;
END $$;

-- What is stored already, from its history. An activation before the start date left that date as it was.
CREATE FUNCTION start_before(employee uuid, until bigint, OUT start_date date, OUT began_early_on date) LANGUAGE sql STABLE AS $$
    SELECT dated.day, (
        SELECT min(at_utc AT TIME ZONE 'UTC')::date FROM history
        WHERE aggregate_id = employee AND version > dated.version AND version < until
          AND action = 'EmployeeActivated' AND user_id <> 'scheduler' AND (at_utc AT TIME ZONE 'UTC')::date < dated.day
          AND NOT EXISTS (SELECT FROM history later WHERE later.aggregate_id = employee AND later.action = 'EmployeeRehired'
                            AND later.version > history.version AND later.version < until))
    FROM (SELECT version, (changes -> 'startDate' ->> 'to')::date AS day FROM history
          WHERE aggregate_id = employee AND version < until AND changes -> 'startDate' IS NOT NULL ORDER BY version DESC LIMIT 1) dated
$$;

INSERT INTO past_employments
SELECT aggregate_id, (changes -> 'employment' ->> 'from')::integer, tenant_id, least(start_date, began_early_on),
       (changes -> 'lastDay' ->> 'from')::date, coalesce((changes -> 'neverStarted' ->> 'from')::boolean, false)
FROM history, start_before(aggregate_id, version) WHERE action = 'EmployeeRehired';

UPDATE employees SET
    on_leave = status = 'OnLeave' OR (status = 'Offboarding' AND leave_to_resume),
    previous_last_day = (SELECT last_day FROM past_employments WHERE employee_id = id AND NOT never_started ORDER BY employment DESC LIMIT 1),
    began_early_on = (start_before(id, version + 1)).began_early_on
WHERE status IN ('OnLeave', 'Offboarding') OR employment > 1
   OR id IN (SELECT aggregate_id FROM history WHERE action = 'EmployeeActivated' AND user_id <> 'scheduler');

DROP FUNCTION start_before;
