-- With no ICU and the C locale, PostgreSQL knows the letter case of ASCII alone. There, lower_case(text) and
-- plain_text(text) get a first step that looks every other letter up in a table. Other databases are left as they are.
DO $make$
DECLARE
    -- The capitals of Unicode 14 as runs of code points: the first, the last, the step, and the first one's small letter.
    -- The final sigma counts as one, so that it matches the other sigma.
    runs integer[] := '{
        {192,214,1,224}, {216,222,1,248}, {256,302,2,257}, {304,304,1,105}, {306,310,2,307}, {313,327,2,314}, {330,374,2,331},
        {376,376,1,255}, {377,381,2,378}, {385,385,1,595}, {386,388,2,387}, {390,390,1,596}, {391,391,1,392}, {393,394,1,598},
        {395,395,1,396}, {398,398,1,477}, {399,399,1,601}, {400,400,1,603}, {401,401,1,402}, {403,403,1,608}, {404,404,1,611},
        {406,406,1,617}, {407,407,1,616}, {408,408,1,409}, {412,412,1,623}, {413,413,1,626}, {415,415,1,629}, {416,420,2,417},
        {422,422,1,640}, {423,423,1,424}, {425,425,1,643}, {428,428,1,429}, {430,430,1,648}, {431,431,1,432}, {433,434,1,650},
        {435,437,2,436}, {439,439,1,658}, {440,440,1,441}, {444,444,1,445}, {452,452,1,454}, {453,453,1,454}, {455,455,1,457},
        {456,456,1,457}, {458,458,1,460}, {459,475,2,460}, {478,494,2,479}, {497,497,1,499}, {498,500,2,499}, {502,502,1,405},
        {503,503,1,447}, {504,542,2,505}, {544,544,1,414}, {546,562,2,547}, {570,570,1,11365}, {571,571,1,572},
        {573,573,1,410}, {574,574,1,11366}, {577,577,1,578}, {579,579,1,384}, {580,580,1,649}, {581,581,1,652},
        {582,590,2,583}, {880,882,2,881}, {886,886,1,887}, {895,895,1,1011}, {902,902,1,940}, {904,906,1,941}, {908,908,1,972},
        {910,911,1,973}, {913,929,1,945}, {931,939,1,963}, {962,962,1,963}, {975,975,1,983}, {984,1006,2,985},
        {1012,1012,1,952}, {1015,1015,1,1016}, {1017,1017,1,1010}, {1018,1018,1,1019}, {1021,1023,1,891}, {1024,1039,1,1104},
        {1040,1071,1,1072}, {1120,1152,2,1121}, {1162,1214,2,1163}, {1216,1216,1,1231}, {1217,1229,2,1218}, {1232,1326,2,1233},
        {1329,1366,1,1377}, {4256,4293,1,11520}, {4295,4295,1,11559}, {4301,4301,1,11565}, {5024,5103,1,43888},
        {5104,5109,1,5112}, {7312,7354,1,4304}, {7357,7359,1,4349}, {7680,7828,2,7681}, {7838,7838,1,223}, {7840,7934,2,7841},
        {7944,7951,1,7936}, {7960,7965,1,7952}, {7976,7983,1,7968}, {7992,7999,1,7984}, {8008,8013,1,8000}, {8025,8031,2,8017},
        {8040,8047,1,8032}, {8072,8079,1,8064}, {8088,8095,1,8080}, {8104,8111,1,8096}, {8120,8121,1,8112}, {8122,8123,1,8048},
        {8124,8124,1,8115}, {8136,8139,1,8050}, {8140,8140,1,8131}, {8152,8153,1,8144}, {8154,8155,1,8054}, {8168,8169,1,8160},
        {8170,8171,1,8058}, {8172,8172,1,8165}, {8184,8185,1,8056}, {8186,8187,1,8060}, {8188,8188,1,8179}, {8486,8486,1,969},
        {8490,8490,1,107}, {8491,8491,1,229}, {8498,8498,1,8526}, {8544,8559,1,8560}, {8579,8579,1,8580}, {9398,9423,1,9424},
        {11264,11311,1,11312}, {11360,11360,1,11361}, {11362,11362,1,619}, {11363,11363,1,7549}, {11364,11364,1,637},
        {11367,11371,2,11368}, {11373,11373,1,593}, {11374,11374,1,625}, {11375,11375,1,592}, {11376,11376,1,594},
        {11378,11378,1,11379}, {11381,11381,1,11382}, {11390,11391,1,575}, {11392,11490,2,11393}, {11499,11501,2,11500},
        {11506,11506,1,11507}, {42560,42604,2,42561}, {42624,42650,2,42625}, {42786,42798,2,42787}, {42802,42862,2,42803},
        {42873,42875,2,42874}, {42877,42877,1,7545}, {42878,42886,2,42879}, {42891,42891,1,42892}, {42893,42893,1,613},
        {42896,42898,2,42897}, {42902,42920,2,42903}, {42922,42922,1,614}, {42923,42923,1,604}, {42924,42924,1,609},
        {42925,42925,1,620}, {42926,42926,1,618}, {42928,42928,1,670}, {42929,42929,1,647}, {42930,42930,1,669},
        {42931,42931,1,43859}, {42932,42946,2,42933}, {42948,42948,1,42900}, {42949,42949,1,642}, {42950,42950,1,7566},
        {42951,42953,2,42952}, {42960,42960,1,42961}, {42966,42968,2,42967}, {42997,42997,1,42998}, {65313,65338,1,65345},
        {66560,66599,1,66600}, {66736,66771,1,66776}, {66928,66938,1,66967}, {66940,66954,1,66979}, {66956,66962,1,66995},
        {66964,66965,1,67003}, {68736,68786,1,68800}, {71840,71871,1,71872}, {93760,93791,1,93792}, {125184,125217,1,125218}
    }';
    encoding text := getdatabaseencoding();
    -- SQL_ASCII sees the bytes of a letter one by one.
    pieces text := CASE encoding WHEN 'SQL_ASCII' THEN '[\xc0-\xff][\x80-\xbf]*|.' ELSE '[\x01-\x7f]+|.' END;
    capitals text[];
    smalls text[];
    letters text[];
    run integer[];
    point bigint;
    utf8 bigint;
    changed record;
    dependent record;
BEGIN
    -- An A with a diaeresis and a Cyrillic A: most encodings have one of them.
    FOREACH letters SLICE 1 IN ARRAY '{{c384, c3a4}, {d090, d0b0}}'::text[] LOOP
        BEGIN
            IF lower_case(convert_from(decode(letters[1], 'hex'), 'UTF8')) = convert_from(decode(letters[2], 'hex'), 'UTF8') THEN
                RETURN;
            END IF;
        EXCEPTION WHEN untranslatable_character THEN
            NULL;
        END;
    END LOOP;

    FOREACH run SLICE 1 IN ARRAY runs LOOP
        FOR capital IN run[1]..run[2] BY run[3] LOOP
            BEGIN
                letters := '{}';
                -- Neither chr nor unistr works in SQL_ASCII, so each letter is made from its bytes.
                FOREACH point IN ARRAY ARRAY[capital, capital - run[1] + run[4]] LOOP
                    utf8 := point % 64 + point / 64 % 64 * 256 + point / 4096 % 64 * 65536 + point / 262144 * 16777216;
                    utf8 := CASE WHEN point < 128 THEN point WHEN point < 2048 THEN utf8 + x'c080'::bigint
                                 WHEN point < 65536 THEN utf8 + x'e08080'::bigint ELSE utf8 + x'f0808080'::bigint END;
                    letters := letters || convert_from(decode(to_hex(utf8), 'hex'), 'UTF8');
                END LOOP;
                capitals := capitals || letters[1];
                smalls := smalls || letters[2];
            EXCEPTION WHEN untranslatable_character THEN
                NULL;
            END;
        END LOOP;
    END LOOP;

    -- The table is in each function's own text: pg_restore builds indexes with no search path, and before other tables are filled.
    FOR changed IN SELECT name, form, regexp_replace(prosrc, '^SELECT ', '') AS former
                   FROM (VALUES ('lower_case', 'NFC'), ('plain_text', 'NFKD')) functions (name, form)
                   JOIN pg_proc ON oid = (name || '(text)')::regprocedure LOOP
        EXECUTE format('CREATE OR REPLACE FUNCTION %I(text) RETURNS text LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS %L', changed.name, format(
            $body$BEGIN
                IF $1 ~ '[^\x01-\x7f]' THEN
                    $1 := (SELECT string_agg(coalesce(%L::jsonb ->> piece[1], piece[1]), '' ORDER BY place)
                           FROM regexp_matches(%s, %L, 'g') WITH ORDINALITY found (piece, place));
                END IF;
                RETURN %s;
            END$body$,
            jsonb_object(coalesce(capitals, '{}'), coalesce(smalls, '{}')),
            CASE encoding WHEN 'UTF8' THEN format('normalize($1, %s)', changed.form) ELSE '$1' END, pieces, changed.former));
    END LOOP;

    -- REINDEX could use the former function, which a session keeps inlined in what it knows of an index.
    FOR dependent IN SELECT indexrelid::regclass::text AS name, pg_get_indexdef(indexrelid) AS definition FROM pg_index
                     WHERE indexrelid IN (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_proc'::regclass
                                            AND refobjid IN ('lower_case(text)'::regprocedure, 'plain_text(text)'::regprocedure)) LOOP
        EXECUTE 'DROP INDEX ' || dependent.name;
        EXECUTE dependent.definition;
    END LOOP;
END $make$;
