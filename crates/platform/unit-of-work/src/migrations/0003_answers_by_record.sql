-- Both find the stored answers that an erasure must change. A record's own id is the first in its answer.
CREATE INDEX ix_idempotency_keys_record ON idempotency_keys (substring(body FROM '"id":"([0-9a-f-]{36})"')) WHERE version IS NOT NULL;
CREATE INDEX ix_idempotency_keys_reports ON idempotency_keys (tenant_id) WHERE version IS NULL AND body IS NOT NULL;
