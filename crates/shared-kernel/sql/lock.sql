-- The lock under which claims, settles and repairs take turns.

-- Serialises everything that changes which row is an aggregate's next. It is a statement of its own because a
-- statement's snapshot is older than its wait. The relay's own commits need not wait for the disk: losing one
-- repeats a message, and loses none.
CREATE OR REPLACE FUNCTION outbox_lock_unsent(durable boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE 'the outbox needs connections whose default_transaction_isolation is read committed';
    END IF;
    PERFORM pg_advisory_xact_lock('outbox_messages'::regclass::oid::integer, 1);
    IF NOT durable THEN
        PERFORM set_config('synchronous_commit', 'off', true);
    END IF;
END $$;
