-- Links: how two services notice that one of their databases has gone back in time.
--
-- The module comment in `src/recovery/mod.rs` describes the protocol as a whole, with an example,
-- and `messages.rs` beside it has the messages as types. Read the SQL in this order:
--
--   links.sql    what both sides do with a message from the other
--   checks.sql   the producer: it sends a check, and processes the answer
--   answers.sql  the consumer: it processes a check, and answers it
--   rewinds.sql  the record of each rewind, and of what it lost
--   healing.sql  the steps from Healing to Healed
--
-- A rewind is a database's loss of its recent past, as by a restore. Nothing inside the database
-- can show that, so a service relies on its witnesses: the services that it sends events to or
-- gets events from. It keeps a link, a row of `outbox_links`, for each witness and direction.
-- Here the witness at the other end is the peer, and `side` is this service's own part.
--
-- A producer regularly sends each consumer a check, behind the events in the consumer's queue, and
-- the consumer sends an answer back. Both messages carry the same three kinds of evidence:
--
-- 1. Identity. Each database has a random id, and each side remembers the other's. If a peer
--    remembers another id in this database's place, this database is Foreign.
--
-- 2. Tokens. A token is a timestamp that one side commits and sends, and that the other echoes. A
--    side that is echoed a token which it does not know has forgotten it, and so was rewound. This
--    works even if no event was lost.
--
-- 3. A page of a list. The producer lists the receipts that it holds, and the consumer lists the
--    events that it heard. Each looks the other's entries up in its own tables, and what it lacks
--    was lost. The reader keeps the cursor, so a rewind takes the cursor back too, and just the
--    lost part of the list is compared again.
--
-- The columns of a link, and the keys under which `outbox_handshake` sends them:
--
--   is_named                           the peer is configured as a witness
--   peer_database     knows            the id of the peer's database
--   met_at            metAt            when the two last accepted each other's ids
--   known_as                           the other id that the peer remembers in this one's place
--   is_replacing      replaces         an operator let this database take the place of `known_as`
--   began_after                        the newest work in this database when the link was made
--   token             token            this side's present token
--   previous_token    previous         the last of its tokens that the peer echoed
--   peer_token        echo             the peer's token
--   read_at           readAt           this side's cursor in the peer's list
--   read_sequence     readSequence
--   read_settled                       where the next pass over that list must start
--   list_at                            the peer's cursor in this side's list (producers only)
--   list_sequence
--   gap_at            gapAt            when this side found a gap: see `outbox_record_gap`
--   peer_gap_at       gapSeen          the peer's last gap that this side has acted on
--   peer_rewound_at                    when the peer noticed its newest rewind
--   healing_since                      since when either side is healing
--   asked_at, is_answered, due_at      the last check, and when the next is due (producers only)
--   heard_at                           the newest token after which the peer had no more to tell
--   agreed_at                          the newest after which there was no more to be sent either
--
-- The functions that change a link are called under `outbox_lock_rewinds`.

-- Makes the links to these peers that do not exist yet.
--
-- Every check starts here. ON CONFLICT names the key, so that it fails in a database that
-- pg_restore has only half filled, which has no keys yet.
CREATE OR REPLACE FUNCTION outbox_add_links(own_side text, service_name text, peers text[])
RETURNS void
LANGUAGE plpgsql
SET enable_bitmapscan = off
AS $$
BEGIN
    INSERT INTO outbox_links (side, service, peer, began_after)
    SELECT own_side,
           service_name,
           peer_name,
           greatest(
               (SELECT max(occurred_at_utc) FROM outbox_messages WHERE status = 'Processed'),
               (SELECT max(changed_at_utc) FROM inbox_messages WHERE status = 'Handled'),
               (SELECT min(installed_on) FROM outbox_migrations)
           )
    FROM unnest(peers) peer_name
    WHERE NOT EXISTS (
        SELECT
        FROM outbox_links
        WHERE (side, service, peer) = (own_side, service_name, peer_name)
    )
    ON CONFLICT (side, service, peer) DO NOTHING;
END $$;

-- Sets who the service's witnesses are, as it starts, and makes its checks due.
--
-- A link that is no longer named stays with its tokens, since starting it anew would look like a
-- rewind.
CREATE OR REPLACE FUNCTION outbox_configure_links(
    service_name text,
    consumers text[],
    producers text[]
)
RETURNS void
LANGUAGE plpgsql
AS $$
BEGIN
    PERFORM outbox_lock_rewinds();
    PERFORM outbox_add_links('Producer', service_name, consumers);
    PERFORM outbox_add_links('Consumer', service_name, producers);

    UPDATE outbox_links
    SET is_named = (peer = ANY (CASE side WHEN 'Producer' THEN consumers ELSE producers END)),
        due_at = now()
    WHERE service = service_name;
END $$;

-- A time before which no row that is yet to commit can be stamped: the start of the oldest open
-- transaction, but at most an hour ago.
--
-- Lists are ordered by such stamps, so an entry can still turn up behind a cursor that is later
-- than this. Call it before reading a list.
CREATE OR REPLACE FUNCTION outbox_commit_horizon()
RETURNS timestamptz
LANGUAGE plpgsql
AS $$
BEGIN
    RETURN (
        SELECT greatest(
            least(min(xact_start), now()) - interval '1 second',
            now() - interval '1 hour'
        )
        FROM pg_stat_activity
        WHERE datname = current_database()
          AND backend_type = 'client backend'
    );
END $$;

-- The fields that a check and an answer have in common.
CREATE OR REPLACE FUNCTION outbox_handshake(own_side text, service_name text, peer_name text)
RETURNS jsonb
LANGUAGE plpgsql
AS $$
BEGIN
    RETURN (
        SELECT jsonb_build_object(
            -- Identity.
            'database', (SELECT database FROM outbox_identity),
            'knows', peer_database,
            'metAt', met_at,
            'replaces', CASE WHEN is_replacing THEN known_as END,
            -- Tokens.
            'previous', previous_token,
            'token', token,
            'echo', peer_token,
            -- Where the peer's next page is to start.
            'readAt', read_at,
            'readSequence', read_sequence,
            -- Healing.
            'gapAt', gap_at,
            'gapSeen', peer_gap_at,
            'healing', EXISTS (SELECT FROM outbox_rewinds WHERE status = 'Healing'),
            'rewoundAt', (SELECT max(detected_at_utc) FROM outbox_rewinds WHERE status <> 'Foreign')
        )
        FROM outbox_links
        WHERE (side, service, peer) = (own_side, service_name, peer_name)
    );
END $$;

-- Whether the two are the databases that they take each other for. If not, the caller must ignore
-- the rest of the peer's message. This is also where a database finds that it is Foreign.
CREATE OR REPLACE FUNCTION outbox_verify_identity(
    own_side text,
    service_name text,
    peer_name text,
    peer_message jsonb
)
RETURNS boolean
LANGUAGE plpgsql
AS $$
DECLARE
    link outbox_links := (
        SELECT links
        FROM outbox_links links
        WHERE (side, service, peer) = (own_side, service_name, peer_name)
    );
    own_id uuid := (SELECT database FROM outbox_identity);
    sender_id uuid := peer_message ->> 'database';
    -- The id that the peer remembers for this service. It is null if the peer has met none.
    remembered_id uuid := peer_message ->> 'knows';
    is_unexpected_sender boolean := coalesce(link.peer_database <> sender_id, false);
BEGIN
    -- An operator has let the sender take the place of the database that this side remembers.
    IF is_unexpected_sender AND (peer_message ->> 'replaces')::uuid = link.peer_database THEN
        UPDATE outbox_links
        SET peer_database = sender_id,
            peer_token = NULL,
            peer_gap_at = NULL
        WHERE (side, service, peer) = (own_side, service_name, peer_name);

        is_unexpected_sender := false;
    END IF;

    -- Any other unexpected sender is the Foreign one, and will learn that from this side's next
    -- message. But if each side remembers another database, the Foreign one is the one that has
    -- been out of touch for longer.
    IF is_unexpected_sender
        AND (remembered_id <> own_id AND link.met_at < (peer_message ->> 'metAt')::timestamptz)
            IS NOT true
    THEN
        RETURN false;
    END IF;

    -- A consumer that has met no database may still have heard from one. If it lists an event that
    -- is older than this database, and is neither stored nor purged here, another database sent
    -- it. The nil id stands for that one.
    IF own_side = 'Producer'
        AND remembered_id IS NULL
        AND link.peer_database IS NULL
        AND NOT link.is_replacing
        AND EXISTS (
            SELECT
            FROM jsonb_to_recordset(peer_message -> 'page' -> 'items')
                item (id uuid, occurred timestamptz)
            WHERE outbox_event_created_at(id, occurred)
                  BETWEEN coalesce(
                      (SELECT newest_at FROM outbox_purges WHERE list = 'events'),
                      'epoch'
                  ) + interval '1 microsecond'
                  AND (SELECT min(installed_on) FROM outbox_migrations)
              AND (SELECT true FROM outbox_messages WHERE event_id = item.id LIMIT 1) IS NULL
        )
    THEN
        remembered_id := '00000000-0000-0000-0000-000000000000';
    END IF;

    -- A replacement is complete once the peer remembers this database.
    UPDATE outbox_links
    SET known_as = nullif(remembered_id, own_id),
        is_replacing = is_replacing AND remembered_id IS DISTINCT FROM own_id
    WHERE (side, service, peer) = (own_side, service_name, peer_name);

    -- A check can lie in a queue from before this database was made. So a consumer that has not met
    -- its producer waits for a check that names its id.
    IF outbox_update_foreign_status()
        OR remembered_id <> own_id
        OR (own_side = 'Consumer' AND remembered_id IS NULL AND link.peer_database IS NULL)
    THEN
        RETURN false;
    END IF;

    UPDATE outbox_links
    SET peer_database = sender_id,
        met_at = now()
    WHERE (side, service, peer) = (own_side, service_name, peer_name);

    RETURN true;
END $$;

-- Compares the peer's echo with this side's tokens, and stores the peer's token to echo it.
--
-- A token is the time of its commit, and is replaced only once the peer has echoed it. So the only
-- token after the previous one that the peer can hold is the present one. With the previous token
-- 10:00 and the present one 10:01, an echo of
--
--   10:00 or earlier   is a late or repeated message, and changes nothing;
--   10:01              is as expected, and this side makes its next token;
--   any other time     is a token that this database has forgotten: it was rewound.
--
-- An echo also dates its message: the peer wrote that after this side made the token.
CREATE OR REPLACE FUNCTION outbox_exchange_tokens(
    own_side text,
    service_name text,
    peer_name text,
    peer_message jsonb
)
RETURNS void
LANGUAGE plpgsql
AS $$
DECLARE
    link outbox_links := (
        SELECT links
        FROM outbox_links links
        WHERE (side, service, peer) = (own_side, service_name, peer_name)
    );
    echo timestamptz := peer_message ->> 'echo';
BEGIN
    IF echo > coalesce(link.previous_token, 'epoch') THEN
        IF echo <> link.token THEN
            -- The database is intact up to its last token from before the forgotten one.
            PERFORM outbox_record_rewind(
                echo,
                CASE
                    WHEN link.token < echo THEN link.token
                    ELSE coalesce(link.previous_token, link.began_after)
                END
            );
        END IF;

        UPDATE outbox_links
        SET previous_token = echo,
            token = greatest(clock_timestamp(), echo + interval '1 microsecond')
        WHERE (side, service, peer) = (own_side, service_name, peer_name);
    END IF;

    -- The peer's stored token is replaced only once the peer has seen it echoed. So one that the
    -- peer has forgotten is echoed until the peer notices.
    UPDATE outbox_links
    SET peer_token = (peer_message ->> 'token')::timestamptz
    WHERE (side, service, peer) = (own_side, service_name, peer_name)
      AND (peer_token IS NULL OR peer_token <= (peer_message ->> 'previous')::timestamptz);
END $$;

-- Starts the peer's list over if the peer reports a rewind that is new to this side.
--
-- A peer that was restored has another list. That can have entries behind this side's cursor which
-- were never compared, or whose resends the restore has forgotten. So the cursor goes back to the
-- oldest entry that the peer keeps.
CREATE OR REPLACE FUNCTION outbox_follow_peers_rewind(
    own_side text,
    service_name text,
    peer_name text,
    peer_message jsonb
)
RETURNS void
LANGUAGE plpgsql
AS $$
DECLARE
    rewound_at timestamptz := peer_message ->> 'rewoundAt';
    kept_after timestamptz := coalesce((peer_message -> 'page' ->> 'purged')::timestamptz, 'epoch');
BEGIN
    UPDATE outbox_links
    SET peer_rewound_at = rewound_at,
        read_at = least(read_at, kept_after),
        read_sequence = 0
    WHERE (side, service, peer) = (own_side, service_name, peer_name)
      AND peer_rewound_at IS DISTINCT FROM rewound_at;

    -- If this side is healing too, it is not Healed before the end of that list.
    IF FOUND AND EXISTS (SELECT FROM outbox_rewinds WHERE status = 'Healing') THEN
        UPDATE outbox_links
        SET agreed_at = NULL
        WHERE (side, service, peer) = (own_side, service_name, peer_name);
    END IF;
END $$;

-- Moves the cursor past a page of the peer's list, and tells whether the list's end was reached. A
-- page that does not start at the cursor is a late or repeated one, and moves nothing.
--
-- A page has these keys:
--
--   fromAt, fromSequence   the cursor after which it starts
--   lastAt, lastSequence   its last entry
--   more                   whether it is full, so that more entries may follow
--   settled                the peer's `outbox_commit_horizon` when it read the page
--   purged                 the time of the newest entry that retention has taken from the list
--   items                  the entries
--
-- After the last page, the cursor goes to the earliest horizon of that pass over the list, since
-- entries may have been committed behind it meanwhile.
CREATE OR REPLACE FUNCTION outbox_advance_cursor(
    own_side text,
    service_name text,
    peer_name text,
    page jsonb
)
RETURNS boolean
LANGUAGE plpgsql
AS $$
DECLARE
    has_more boolean := page ->> 'more';
    horizon timestamptz := page ->> 'settled';
BEGIN
    UPDATE outbox_links
    SET read_at = CASE
            WHEN has_more THEN (page ->> 'lastAt')::timestamptz
            ELSE least(read_settled, horizon)
        END,
        read_sequence = CASE WHEN has_more THEN (page ->> 'lastSequence')::bigint ELSE 0 END,
        read_settled = CASE WHEN has_more THEN least(read_settled, horizon) END
    WHERE (side, service, peer) = (own_side, service_name, peer_name)
      AND (read_at, read_sequence)
          = ((page ->> 'fromAt')::timestamptz, (page ->> 'fromSequence')::bigint);

    RETURN FOUND AND NOT has_more;
END $$;
