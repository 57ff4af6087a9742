ALTER TABLE applications
    ADD COLUMN hire             jsonb,
    ADD COLUMN never_started    boolean NOT NULL DEFAULT false,
    ADD COLUMN is_seat_freed    boolean NOT NULL DEFAULT false,
    ADD COLUMN first_employment integer;

-- The newest state heard of each employment of someone who was hired here.
CREATE TABLE employments (
    employee_id   uuid NOT NULL,
    employment    integer NOT NULL,
    tenant_id     bigint NOT NULL,
    version       bigint NOT NULL,
    start_date    date,
    last_day      date,
    has_ended     boolean NOT NULL,
    never_started boolean NOT NULL,
    PRIMARY KEY (employee_id, employment, tenant_id)
);
