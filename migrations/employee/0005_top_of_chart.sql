-- Where the org chart starts.
CREATE INDEX ix_employees_top ON employees (tenant_id)
    WHERE manager_id IS NULL AND status = ANY ('{Active,OnLeave,Offboarding}');
