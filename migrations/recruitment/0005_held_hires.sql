LOCK TABLE applications, candidates;

ALTER TABLE applications
    ADD COLUMN hired_at_utc   timestamptz,
    ADD COLUMN awaits_hr      boolean NOT NULL DEFAULT false,
    ADD COLUMN declined_by_hr boolean NOT NULL DEFAULT false;

UPDATE applications
SET hired_at_utc = (SELECT max(at_utc) FROM history WHERE aggregate_id = applications.id AND changes -> 'status' ->> 'to' = 'Hired')
WHERE status = 'Hired';

-- A number's last seven digits are the same with or without its country's code.
CREATE INDEX ix_candidates_phone ON candidates (right(regexp_replace(phone, '\D', '', 'g'), 7)) WHERE phone IS NOT NULL;
