-- Others may hold numbers that a lost past issued. This skips some when the rewind is noticed, in the same commit, and one
-- more for each lost event that is found. Where they cannot all be found, it skips as many as the largest import holds.
CREATE OR REPLACE FUNCTION skip_lost_employee_numbers() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM nextval('employee_numbers') FROM generate_series(1, NEW.lost_event_count - coalesce(OLD.lost_event_count, 0)
        + CASE WHEN OLD.status IS DISTINCT FROM 'Healing' THEN 1000 ELSE 0 END);
    IF NEW.gaps <> '{}' AND OLD.gaps = '{}' THEN
        PERFORM setval('employee_numbers', last_value + 100000) FROM employee_numbers;
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER skip_lost_employee_numbers AFTER INSERT OR UPDATE OF status, lost_event_count, gaps ON outbox_rewinds
    FOR EACH ROW WHEN (NEW.status = 'Healing') EXECUTE FUNCTION skip_lost_employee_numbers();

CREATE INDEX ix_employees_application ON employees (application_id) WHERE application_id IS NOT NULL;
