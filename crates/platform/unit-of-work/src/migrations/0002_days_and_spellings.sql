-- Set where a change counts from another day than the one on which it was recorded.
ALTER TABLE history ADD COLUMN effective_on date;

-- lower_case(text) and plain_text(text) work on what is stored, so they also hold for rows that an older replica writes.
-- Their text depends on the database: not every encoding has these letters, and the locale may know only ASCII.
DO $make$
DECLARE
    is_unicode boolean := getdatabaseencoding() = 'UTF8';
    rules text := CASE WHEN is_unicode AND to_regcollation('pg_catalog."und-x-icu"') IS NOT NULL THEN 'und-x-icu' ELSE 'default' END;
    shape text := CASE WHEN is_unicode THEN 'CASE WHEN octet_length($1) = length($1) THEN lower($1 COLLATE "C") ELSE (%s) COLLATE "C" END' ELSE '%s' END;
    lowered text := format('lower(%s COLLATE pg_catalog.%I)', CASE WHEN is_unicode THEN 'normalize($1, NFC)' ELSE '$1' END, rules);
    plain text := CASE WHEN is_unicode THEN format($$regexp_replace(%s, '[\u0300-\u036f]', '', 'g')$$, replace(lowered, 'NFC', 'NFKD')) ELSE lowered END;
    pair text[];
BEGIN
    -- The letters and marks that Unicode does not take apart.
    FOREACH pair SLICE 1 IN ARRAY ARRAY[
        ['00df', 'ss'], ['00e6', 'ae'], ['00f0', 'd'], ['00f8', 'o'], ['00fe', 'th'], ['0111', 'd'], ['0127', 'h'], ['0131', 'i'],
        ['0142', 'l'], ['014b', 'n'], ['0153', 'oe'], ['0167', 't'], ['0259', 'e'], ['03c2', '\03c3'], ['02bb', ''''], ['02bc', ''''],
        ['2018', ''''], ['2019', ''''], ['2010', '-'], ['2013', '-']
    ] LOOP
        BEGIN
            plain := format('replace(%s, %L, %L)', plain, unistr('\' || pair[1]), unistr(pair[2]));
        EXCEPTION WHEN untranslatable_character OR feature_not_supported OR syntax_error THEN
            NULL;
        END;
    END LOOP;
    EXECUTE format('CREATE OR REPLACE FUNCTION lower_case(text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS %L', 'SELECT ' || format(shape, lowered));
    EXECUTE format('CREATE OR REPLACE FUNCTION plain_text(text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS %L', 'SELECT ' || format(shape, plain));
END $make$;
