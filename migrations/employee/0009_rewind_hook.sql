-- Skips employee numbers through the kernel's hook, in place of a trigger on one of its tables.
DROP FUNCTION IF EXISTS skip_lost_employee_numbers() CASCADE;

-- Other services may hold numbers that a lost past issued. This skips some in the commit that
-- notices the rewind, and one more for each lost event that is found. If they cannot all be found,
-- it skips as many as the largest import holds.
CREATE OR REPLACE FUNCTION skip_lost_employee_numbers(
    began_healing boolean,
    new_lost_events bigint,
    found_first_gap boolean
)
RETURNS void
LANGUAGE plpgsql
AS $$
DECLARE
    to_skip bigint := new_lost_events + CASE WHEN began_healing THEN 1000 ELSE 0 END;
BEGIN
    PERFORM nextval('employee_numbers')
    FROM generate_series(1, to_skip);

    IF found_first_gap THEN
        PERFORM setval('employee_numbers', last_value + 100000)
        FROM employee_numbers;
    END IF;
END $$;

SELECT outbox_add_rewind_hook('skip_lost_employee_numbers');
