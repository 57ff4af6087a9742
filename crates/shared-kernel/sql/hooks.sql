-- Calling an application's function when a rewind is noticed: see `outbox_add_rewind_hook`.
--
-- Each hook is a trigger on `outbox_rewinds` that has the hook's name. The trigger's function is
-- the kernel's, so the application knows nothing of that table. A migration that replaces the
-- table, or a column that is named here, must make those triggers again.

-- Tells the hook that is named in the trigger's argument what has changed. OLD is null in an
-- insert.
CREATE OR REPLACE FUNCTION outbox_call_rewind_hook()
RETURNS trigger
LANGUAGE plpgsql
AS $$
DECLARE
    began_healing boolean := OLD.status IS DISTINCT FROM 'Healing';
    new_lost_events bigint := NEW.lost_event_count - coalesce(OLD.lost_event_count, 0);
    found_first_gap boolean := (NEW.gaps <> '{}' AND OLD.gaps = '{}') IS TRUE;
BEGIN
    EXECUTE format('SELECT %I($1, $2, $3)', TG_ARGV[0])
    USING began_healing, new_lost_events, found_first_gap;

    RETURN NULL;
END $$;

-- Makes the trigger for one hook, or replaces it.
CREATE OR REPLACE FUNCTION outbox_create_rewind_trigger(hook name)
RETURNS void
LANGUAGE plpgsql
AS $$
BEGIN
    EXECUTE format(
        $trigger$
            CREATE OR REPLACE TRIGGER %1$I
            AFTER INSERT OR UPDATE OF status, lost_event_count, gaps ON outbox_rewinds
            FOR EACH ROW
            WHEN (NEW.status = 'Healing')
            EXECUTE FUNCTION outbox_call_rewind_hook(%1$L)
        $trigger$,
        hook
    );
END $$;
