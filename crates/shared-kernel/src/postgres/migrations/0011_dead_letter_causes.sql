-- Whether a dead letter was last given up because its type had no handler. A consumer that has the
-- handler replays such a letter by itself.
ALTER TABLE inbox_messages ADD COLUMN lacks_handler boolean NOT NULL DEFAULT false;

-- Earlier releases said so only in the error's text.
UPDATE inbox_messages
SET lacks_handler = true
WHERE status IN ('DeadLettered', 'Discarded')
  AND error_message = 'there is no handler for ' || event_type;
