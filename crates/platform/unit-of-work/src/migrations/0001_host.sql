-- Every change to every aggregate.
CREATE TABLE history (
    aggregate_id   uuid NOT NULL,
    version        bigint NOT NULL,
    tenant_id      bigint NOT NULL,
    action         text NOT NULL,
    at_utc         timestamptz NOT NULL,
    user_id        text NOT NULL,
    correlation_id text NOT NULL,
    changes        json NOT NULL,
    note           text,
    PRIMARY KEY (aggregate_id, version)
);

-- The answer is filled in by the transaction that inserted the key, so no other ever sees it empty.
CREATE TABLE idempotency_keys (
    tenant_id      bigint NOT NULL,
    user_id        text NOT NULL,
    key            text NOT NULL,
    fingerprint    bytea NOT NULL,
    created_at_utc timestamptz NOT NULL DEFAULT now(),
    location       text,
    version        bigint,
    body           text,
    PRIMARY KEY (tenant_id, user_id, key)
);

CREATE INDEX ix_idempotency_keys_created_at_utc ON idempotency_keys (created_at_utc);
