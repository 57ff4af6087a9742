-- `pg_restore --clean` of an older dump leaves this table behind.
DROP TABLE IF EXISTS working_key_copies;

-- The database's working key, encrypted under a DATA_KEY. During a rotation there is one copy for each key.
CREATE TABLE working_key_copies (
    -- The copy under the key that was last made the first in DATA_KEY has the highest.
    generation    bigint PRIMARY KEY,
    encrypted_key bytea NOT NULL
);

-- The whole of an answer that has a secret. `body` is then the same answer without it.
ALTER TABLE idempotency_keys ADD COLUMN encrypted_body bytea;
