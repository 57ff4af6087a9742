-- The operators' patterns that the relays have bound to queues.
--
-- A broker cannot list its bindings, so the relays record theirs here. A pattern that was taken out
-- of the settings can then be unbound, once no replica wants it any more.

-- Records the bindings that a relay wants, as two parallel arrays. Gives the others that no relay
-- has wanted for `unwanted_seconds`.
CREATE OR REPLACE FUNCTION outbox_record_bindings(
    queues text[],
    patterns text[],
    unwanted_seconds float8
)
RETURNS TABLE (queue text, pattern text)
LANGUAGE plpgsql
AS $$
#variable_conflict use_column
BEGIN
    INSERT INTO outbox_bindings
    SELECT DISTINCT *, now()
    FROM unnest(queues, patterns)
    ORDER BY 1, 2
    ON CONFLICT (queue, pattern) DO UPDATE
    SET wanted_at_utc = now();

    RETURN QUERY
    SELECT queue, pattern
    FROM outbox_bindings
    WHERE wanted_at_utc <= clock_timestamp() - make_interval(secs => unwanted_seconds)
    EXCEPT
    SELECT *
    FROM unnest(queues, patterns);
END $$;

-- Forgets a binding that the broker no longer has.
CREATE OR REPLACE FUNCTION outbox_forget_binding(unbound_queue text, unbound_pattern text)
RETURNS void
LANGUAGE plpgsql
AS $$
BEGIN
    DELETE FROM outbox_bindings
    WHERE queue = unbound_queue
      AND pattern = unbound_pattern;
END $$;
