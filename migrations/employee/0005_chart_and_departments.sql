-- Where the org chart starts.
CREATE INDEX ix_employees_top ON employees (tenant_id)
    WHERE manager_id IS NULL AND status = ANY ('{Active,OnLeave,Offboarding}');

-- The planner takes no statistics from a partial index. With these it reads a large department in the order of names,
-- and stops at the end of the page.
CREATE STATISTICS st_employees_department ON (lower_case(department)) FROM employees;
