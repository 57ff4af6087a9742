-- `pg_restore --clean` of an older dump leaves this table behind.
DROP TABLE IF EXISTS unlisted_holders;

ALTER TABLE assets ADD COLUMN voided boolean NOT NULL DEFAULT false;

-- A spreadsheet drops a serial number's leading zeros.
CREATE INDEX ix_assets_serial ON assets (lower(ltrim(serial, '0'))) WHERE serial IS NOT NULL;

-- Those who got equipment before the employee service followed custody. The service tells it, and empties this table.
CREATE TABLE unlisted_holders (
    id        uuid PRIMARY KEY,
    tenant_id bigint NOT NULL
);

INSERT INTO unlisted_holders
SELECT DISTINCT coalesce(holder_id, lost_by_id), tenant_id FROM assets WHERE coalesce(holder_id, lost_by_id) IS NOT NULL;
