CREATE INDEX ix_applications_employee ON applications (employee_id) WHERE employee_id IS NOT NULL;
