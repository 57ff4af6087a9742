-- Keeps statements' parameters and errors' details out of the server's log, as far as this role
-- may. Anyone may change the first setting. The others need a superuser, or GRANT SET ON PARAMETER.
DO $quiet$
DECLARE
    setting text;
    wanted text;
BEGIN
    FOR setting, wanted IN
        VALUES ('log_parameter_max_length_on_error', '0'),
               ('log_parameter_max_length', '0'),
               ('log_error_verbosity', 'terse')
    LOOP
        CONTINUE WHEN current_setting(setting) = wanted;
        BEGIN
            PERFORM set_config(setting, wanted, false);
        EXCEPTION WHEN insufficient_privilege THEN
            CONTINUE;
        END;

        -- A pooler has other sessions than this one, and they start with the role's settings.
        BEGIN
            EXECUTE format(
                'ALTER ROLE SESSION_USER IN DATABASE %I SET %I = %L',
                current_database(), setting, wanted
            );
        EXCEPTION WHEN OTHERS THEN
            -- This is a standby, or another session is doing the same. The next new session tries
            -- again.
            NULL;
        END;
    END LOOP;
END $quiet$;
