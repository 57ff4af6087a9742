-- The lock under which claims, settles and repairs take turns.
--
-- The kernel's advisory locks last until the end of the transaction. Their first key is the oid of
-- `outbox_messages`, so that outboxes in different schemas do not wait for each other. The second
-- key says which lock it is:
--
--   1  unsent rows   `outbox_lock_unsent`, below
--   2  resends       `outbox_lease_resends`
--   3  settles       shared by `outbox_settle`; `outbox_reclaim` and `outbox_redact` take it alone
--   4  rewinds       `outbox_lock_rewinds`
--   5  awaited       `outbox_lock_awaited`
--
-- Whoever needs several of 3, 5 and 1 takes them in that order. Each erased aggregate also has a
-- lock of its own: see `outbox_tombstone`.

-- Serialises everything that changes which row is an aggregate's next to be sent.
--
-- Call it in a statement of its own, under read committed: a statement's snapshot is older than its
-- wait, so only the next statement sees what the lock's last holder did.
--
-- Unless `durable`, the commit does not wait for the disk. That is for the relay's own commits:
-- losing one repeats a message, and loses none.
CREATE OR REPLACE FUNCTION outbox_lock_unsent(durable boolean)
RETURNS void
LANGUAGE plpgsql
AS $$
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE 'the outbox needs connections whose default_transaction_isolation is read committed';
    END IF;

    PERFORM pg_advisory_xact_lock('outbox_messages'::regclass::oid::integer, 1);

    IF NOT durable THEN
        PERFORM set_config('synchronous_commit', 'off', true);
    END IF;
END $$;
