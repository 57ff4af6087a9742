ALTER TABLE holders ADD COLUMN reinstatements integer NOT NULL DEFAULT 0;

ALTER TABLE assets
    ADD COLUMN location      text,
    ADD COLUMN custom_fields jsonb NOT NULL DEFAULT '{}',
    DROP CONSTRAINT ck_assets_status,
    ADD CONSTRAINT ck_assets_status CHECK (status = ANY ('{Available,Assigned,Lost,Damaged,Retired,Unavailable}'));
