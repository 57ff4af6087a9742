LOCK TABLE holders, history;
ALTER TABLE holders ADD COLUMN erased boolean NOT NULL DEFAULT false;

-- The entries at which someone stopped answering for an asset. Their notes may be about that person.
CREATE INDEX ix_history_released ON history ((coalesce(changes -> 'holderId' ->> 'from', changes -> 'lostById' ->> 'from')))
    WHERE action IN ('AssetReturned', 'AssetLostOrDamaged', 'AssetRestored', 'AssetRetired');
