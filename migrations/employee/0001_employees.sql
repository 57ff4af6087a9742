CREATE TABLE employees (
    id                         uuid PRIMARY KEY,
    tenant_id                  bigint NOT NULL,
    version                    bigint NOT NULL,
    employee_number            text NOT NULL,
    first_name                 text NOT NULL,
    last_name                  text,
    email                      text,
    personal_email             text,
    job_title                  text,
    department                 text,
    manager_id                 uuid,
    status                     text NOT NULL,
    start_date                 date,
    last_day                   date,
    never_started              boolean NOT NULL,
    equipment_cleared          boolean NOT NULL,
    employment                 integer NOT NULL,
    application_id             uuid,
    kit_due                    boolean NOT NULL,
    leave_to_resume            boolean NOT NULL,
    termination_decided_at_utc timestamptz,
    last_hired_at_utc          timestamptz,
    number_key                 text COLLATE "C" NOT NULL,
    email_key                  text COLLATE "C",
    personal_email_key         text COLLATE "C",
    name_key                   text COLLATE "C" NOT NULL,
    search_text                text NOT NULL,
    created_at_utc             timestamptz NOT NULL,
    updated_at_utc             timestamptz NOT NULL,
    CONSTRAINT ix_employees_tenant UNIQUE (tenant_id, id),
    -- Deferred, because an import may name a manager who comes later in its file.
    CONSTRAINT fk_employees_manager FOREIGN KEY (tenant_id, manager_id) REFERENCES employees (tenant_id, id)
        DEFERRABLE INITIALLY DEFERRED,
    CONSTRAINT ck_employees_not_own_manager CHECK (manager_id <> id),
    CONSTRAINT ck_employees_status CHECK (status = ANY ('{Onboarding,Active,OnLeave,Offboarding,Terminated}')),
    CONSTRAINT ck_employees_only_leavers_are_cleared CHECK (status = 'Terminated' OR NOT equipment_cleared)
);

CREATE UNIQUE INDEX uq_employees__employee_number ON employees (number_key, tenant_id);
CREATE UNIQUE INDEX uq_employees__email ON employees (email_key, tenant_id) WHERE email_key IS NOT NULL;
CREATE UNIQUE INDEX uq_employees__personal_email ON employees (personal_email_key, tenant_id) WHERE personal_email_key IS NOT NULL;
CREATE INDEX ix_employees_status ON employees (status, tenant_id, id);
CREATE INDEX ix_employees_department ON employees (department, tenant_id, id) WHERE department IS NOT NULL;
CREATE INDEX ix_employees_manager ON employees (manager_id, id) WHERE manager_id IS NOT NULL;
CREATE INDEX ix_employees_starting ON employees (start_date) WHERE status = 'Onboarding';
CREATE INDEX ix_employees_leaving ON employees (last_day) WHERE status = 'Offboarding';

-- One hire per application, for longer than the inbox remembers.
CREATE TABLE hires (
    application_id uuid NOT NULL,
    tenant_id      bigint NOT NULL,
    PRIMARY KEY (application_id, tenant_id)
);

-- A sequence, not a counter row: creates do not queue behind each other, and numbers may have gaps.
CREATE SEQUENCE employee_numbers;

CREATE FUNCTION next_employee_number(tenant bigint, OUT number text) LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    LOOP
        number := nextval('employee_numbers');
        number := 'E' || lpad(number, greatest(6, length(number)), '0');
        EXIT WHEN (SELECT bool_or(tenant_id = tenant) FROM employees WHERE number_key = 'e' || substr(number, 2)) IS NOT true;
    END LOOP;
END $$;
