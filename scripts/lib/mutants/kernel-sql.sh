# shellcheck shell=bash disable=SC2016
# The mutants of the kernel's SQL, its PostgreSQL store and the migrations.

mutant no-resend crates/shared-kernel/sql/answers.sql \
  "'forgot', forgotten" \
  "'forgot', '[]'::jsonb" \
  kernel a_consumer_that_went_back

mutant purged-erasure crates/shared-kernel/sql/answers.sql \
  'AND (consumer = service_name AND source_service = peer_name) IS TRUE' \
  'AND false' \
  system a_candidates_own_erasure

mutant outranked-outcome crates/shared-kernel/sql/answers.sql \
  'AND message.revision <= receipt.revision' \
  'AND false' \
  system a_dead_letter_that_works_at_once

mutant hurry crates/shared-kernel/sql/bypass.sql \
  'head.refusals > 0' \
  false \
  kernel an_event_with_no_named an_event_that_is_parked

mutant healed-early crates/shared-kernel/sql/checks.sql \
  'OR outbox_awaited_since(peer_name) < healing_since' \
  '' \
  kernel lost_batches_of_all

mutant late-answer crates/shared-kernel/sql/checks.sql \
  'SET is_answered = true' \
  "SET is_answered = is_answered OR asked_at = (answer ->> 'askedAt')::timestamptz" \
  kernel healing_ends_though

mutant purged-is-lost crates/shared-kernel/sql/checks.sql \
  "WHERE list = 'events'" \
  'WHERE false' \
  system retention_restarts_and_lost_receipts

mutant lost-erasure crates/shared-kernel/sql/checks.sql \
  'erased IS TRUE' \
  false \
  system the_employee_service_erases_again

mutant unasked-check crates/shared-kernel/sql/checks.sql \
  "IF answer ? 'asks'" \
  'IF false' \
  system after_its_restore_cursors

mutant order crates/shared-kernel/sql/claim.sql \
  'bool_and(run.claimable) OVER so_far' \
  run.claimable \
  kernel the_store_follows

mutant snapshot crates/shared-kernel/sql/claim.sql \
  'plpgsql STABLE SET enable_sort' \
  'plpgsql SET enable_sort' \
  kernel an_event_that_commits_during

mutant parking crates/shared-kernel/sql/claim.sql \
  'cardinality(to_park) > 0' \
  false \
  kernel history_deliveries

mutant batch-bytes crates/shared-kernel/sql/claim.sql \
  ' < max_bytes' \
  ' IS NOT NULL' \
  kernel large_events

mutant claimed-twice crates/shared-kernel/sql/claim.sql \
  "'Pending' AND NOT in_flight @> message.sequence)" \
  "'Pending')" \
  kernel the_store_follows

mutant unsent-order crates/shared-kernel/sql/claim.sql \
  'bool_and(run.claimable) OVER so_far' \
  run.claimable \
  upgrade stored 'was overtaken'

mutant endless-replacing crates/shared-kernel/sql/disagreements.sql \
  ' AND event_id <> ALL (failed_replacements)' \
  '' \
  system what_the_present_state_cannot_mend

mutant early-acknowledgement crates/shared-kernel/sql/disagreements.sql \
  'WHERE is_unmended AND (' \
  'WHERE (' \
  system what_the_present_state_cannot_mend

mutant early-void crates/shared-kernel/sql/healing.sql \
  "cardinality(outbox_unheard_witnesses(only_those_met => step = 'Restate')) = 0" \
  true \
  system a_hire_comes_back_as

mutant healed-inbox crates/shared-kernel/sql/healing.sql \
  'AND cardinality(inbox_unhealed_sources(service_name)) = 0' \
  '' \
  system a_rewind_is_not_healed_while

mutant healed-witness crates/shared-kernel/sql/healing.sql \
  'AND NOT outbox_has_dead_lettered_since(detected_at_utc)' \
  '' \
  system a_rewind_is_not_healed_while

mutant replay-scan crates/shared-kernel/sql/inbox.sql \
  '(message.consumer = consumer_name) IS TRUE' \
  'message.consumer = consumer_name' \
  kernel a_consumers_polls

mutant retried-garbage crates/shared-kernel/sql/inbox.sql \
  'failed_attempts > 0 AND ' \
  '' \
  kernel postgres_keeps_the_rules

mutant no-tokens crates/shared-kernel/sql/links.sql \
  'IF echo <> link.token THEN' \
  'IF false THEN' \
  system an_idle_service_notices

mutant any-database crates/shared-kernel/sql/links.sql \
  "remembered_id uuid := peer_message ->> 'knows'" \
  'remembered_id uuid := own_id' \
  system a_mistyped_url

mutant unread-list crates/shared-kernel/sql/links.sql \
  'read_at = least(read_at, kept_after),' \
  '' \
  system a_producer_that_is_restored_while a_consumer_that_is_restored_again

mutant purged-proof crates/shared-kernel/sql/proofs.sql \
  "proof.purged_status, 'Awaiting'" \
  "'Awaiting'" \
  kernel erasures_beside

mutant unasked-subscriber crates/shared-kernel/sql/proofs.sql \
  'unnest(involved)' \
  'unnest(involved[:0])' \
  system a_subscriber_that_cannot_hear

mutant marker-scan crates/shared-kernel/sql/receipts.sql \
  "delivery.status = 'Awaiting' AND" \
  "delivery.status || '' = 'Awaiting' AND" \
  kernel history_deliveries

mutant unasked-batch crates/shared-kernel/sql/receipts.sql \
  'outbox_awaited_since(named.name) < now() - overdue' \
  false \
  kernel events_in_a_purged

mutant late-error crates/shared-kernel/sql/receipts.sql \
  'NULL)) > 0 THEN' \
  'NULL)) < 0 THEN' \
  system old_events_that_come

mutant silent-discard crates/shared-kernel/sql/receipts.sql \
  'discarded IS NOT NULL AND' \
  'false AND' \
  system a_discarded_termination a_discarded_hire

mutant kept-letters crates/shared-kernel/sql/redaction.sql \
  'SET body = inbox_redacted(body, rule),' \
  SET \
  system dead_letters_lose

mutant blocked-erasure crates/shared-kernel/sql/redaction.sql \
  'PERFORM outbox_replay(events);' \
  '' \
  system unsent_and_dead_lettered

mutant late-letter crates/shared-kernel/sql/public.sql \
  "PERFORM pg_advisory_xact_lock_shared(hashtextextended('redaction of ' || aggregate, 0));" \
  '' \
  kernel a_dead_letter_that_is_stored

mutant silent-waiver crates/shared-kernel/sql/repair.sql \
  'IF outbox_is_witness(consumer_name)' \
  'IF false' \
  system an_event_that_is_discarded_in_the_outbox

mutant resend-bytes crates/shared-kernel/sql/resends.sql \
  ' < max_bytes' \
  ' IS NOT NULL' \
  kernel large_events

mutant resend-scan crates/shared-kernel/sql/resends.sql \
  'sent_at_utc < marker' \
  "sent_at_utc + interval '0' < marker" \
  kernel history_deliveries

mutant overtaken-batch crates/shared-kernel/sql/resends.sql \
  'AND sent_at_utc <= outbox_awaited_since(marker.consumer)' \
  '' \
  kernel lost_batches_of_all

mutant retention crates/shared-kernel/sql/retention.sql \
  "bool_and(status IN ('Handled', 'Discarded'))" \
  'true OR count(*) > 0' \
  kernel only_outbox_rows

mutant unnoted-purge crates/shared-kernel/sql/retention.sql \
  'FROM deleted HAVING count(*) > 0' \
  'FROM deleted HAVING false' \
  system retention_restarts_and_lost_receipts

mutant purged-batch crates/shared-kernel/sql/retention.sql \
  'AND sequences @> message.sequence' \
  'AND false' \
  kernel a_batch_of_any_size a_purge_keeps_a_batch

mutant no-floor crates/shared-kernel/sql/public.sql \
  'RETURN (SELECT version_floor FROM outbox_identity)' \
  'RETURN 0' \
  system a_state_that_goes_backwards

mutant no-gap crates/shared-kernel/sql/rewinds.sql \
  "AND coalesce(gap_at, 'epoch') <" \
  "AND 'infinity' <" \
  system a_consumer_whose_events_are_purged

mutant uncleared-leaver crates/shared-kernel/sql/rewinds.sql \
  "'Foreign'; IF FOUND THEN PERFORM" \
  "'Foreign'; IF false THEN PERFORM" \
  system a_leaver_who_came_while

mutant fence crates/shared-kernel/sql/settle.sql \
  ' AND outbox_is_claimed(claimed, status, sequence)' \
  '' \
  chaos lost-confirms 'fence:'

mutant unparking crates/shared-kernel/sql/settle.sql \
  'outbox_lock_unsent(durable => false);
    unblocked' \
  '1;
    unblocked' \
  kernel a_row_that_is_parked_during

mutant lock-order crates/shared-kernel/sql/settle.sql \
  "pg_advisory_xact_lock('outbox_messages'::regclass::oid::integer, 3)" \
  1 \
  kernel a_late_settle_does_not

mutant expiry crates/shared-kernel/sql/settle.sql \
  'WHERE started_at_utc <=' \
  'WHERE false AND started_at_utc <=' \
  kernel a_dead_relays_claim

mutant early-receipt crates/shared-kernel/sql/settle.sql \
  'outbox_lock_awaited(is_shared => true)' \
  1 \
  kernel a_receipt_that_overtakes

mutant idle-probe crates/shared-kernel/sql/summary.sql \
  'generate_series(1, 10000)' \
  'generate_series(1, 10)' \
  system a_full_disk_shows

mutant wrapped-poison crates/shared-kernel/src/postgres/errors.rs \
  'causes(error).any(|cause| has_kind(cause, OutageKind::PossibleMisuse))' \
  false \
  system a_handlers_statement

mutant charged-cancel crates/shared-kernel/src/postgres/errors.rs \
  'Some(QUERY_CANCELED)' \
  'Some("none")' \
  system cancelled_queries_use_no_attempt

mutant inbox crates/shared-kernel/src/postgres/inbox.rs \
  'Recorded { is_new,' \
  'Recorded { is_new: true,' \
  chaos lost-confirms 'inbox: handled twice'

mutant poison crates/shared-kernel/src/postgres/inbox.rs \
  ' && !is_misuse(cause.as_ref())' \
  '' \
  kernel a_statement_that_can_never

mutant unshown-claim crates/shared-kernel/src/postgres/inspect.rs \
  "ELSE 'Processing' END" \
  'ELSE status END' \
  kernel a_claim_writes_to_none

mutant newer-schema crates/shared-kernel/src/postgres/ledger.rs \
  'if stored > known' \
  'if stored > known + 9' \
  kernel a_newer_schema_is_refused

mutant crlf-checksum crates/shared-kernel/src/postgres/ledger.rs \
  'in [with_crlf, as_checked_out]' \
  'in [as_checked_out]' \
  system a_database_that_a_crlf_build

mutant crlf-text crates/shared-kernel/src/postgres/ledger.rs \
  'sql.replace("\r\n", "\n")' \
  'sql.to_owned()' \
  kernel checkouts_with_lf_and_with_crlf

mutant lock-wait crates/shared-kernel/src/postgres/migrate.rs \
  'LOCK_TIMEOUT.as_millis()' \
  0 \
  system a_migration_that_waits

mutant abandoned crates/shared-kernel/src/postgres/migrate.rs \
  "'1s', true" \
  "'0', true" \
  system during_a_long_migration

mutant rolling crates/shared-kernel/src/postgres/migrate.rs \
  'Ok(is_used && is_due)' \
  'Ok(is_used && is_due && false)' \
  system new_functions_wait_for each_poll_of_the_first new_replicas_wait_for

mutant old-claim crates/shared-kernel/src/postgres/migrations/0009_one_form.sql \
  'AND claim_id IS NOT NULL' \
  'AND false' \
  kernel a_claim_of_the_first_format

mutant old-subjects crates/shared-kernel/src/postgres/migrations/0009_one_form.sql \
  'WHERE subjects.audit_id = audit.id' \
  'WHERE false' \
  kernel trace_states_and_the_subjects

mutant lost-column crates/shared-kernel/src/postgres/migrations/0009_one_form.sql \
  'DROP INDEX' \
  'DO $$ BEGIN IF to_regclass('\''employees'\'') IS NOT NULL THEN UPDATE employees SET leave_to_resume = false; SET CONSTRAINTS ALL IMMEDIATE; END IF; END $$; DROP INDEX' \
  upgrade stored 'stored rows: employees has lost'

mutant lost-trace crates/shared-kernel/src/postgres/migrations/0009_one_form.sql \
  "SET tracestate = payload_json ->> 'tracestate'," \
  SET \
  upgrade stored 'format 2: stored rows: FAILED'

mutant released-start crates/shared-kernel/src/postgres/migrations/0009_one_form.sql \
  "RAISE 'a newer" \
  "RAISE DEBUG 'a newer" \
  upgrade stored 'started on the upgraded database'

mutant lost-answer crates/shared-kernel/src/postgres/migrations/0009_one_form.sql \
  'DROP INDEX' \
  'DO $$ BEGIN IF to_regclass('\''idempotency_keys'\'') IS NOT NULL THEN UPDATE idempotency_keys SET body = '\''{}'\''; SET CONSTRAINTS ALL IMMEDIATE; END IF; END $$; DROP INDEX' \
  upgrade stored 'stored answers: FAILED'

mutant earlier-discard crates/shared-kernel/src/postgres/migrations/0010_disagreements.sql \
  "= 'Discarded'" \
  "= 'None'" \
  system what_was_discarded_before

mutant standby crates/shared-kernel/src/postgres/preflight.rs \
  "'transaction_read_only') = 'on'" \
  "'transaction_read_only') = ''" \
  system a_replica_that_cannot_write

mutant unseen-relay crates/shared-kernel/src/postgres/running_replicas.rs \
  '::integer, 1)' \
  '::integer, 99)' \
  kernel new_functions_wait_for

mutant any-session crates/shared-kernel/src/postgres/running_replicas.rs \
  "NOT IN ('psql', 'pg_dump')" \
  'IS NOT NULL' \
  kernel idle_sessions_psql

mutant each-other crates/shared-kernel/src/postgres/running_replicas.rs \
  "locktype = 'relation' OR" \
  'true OR' \
  kernel where_statements_are_hidden

mutant unerased-feed crates/shared-kernel/src/postgres/witnesses.rs \
  ' || inbox_unhealed_sources(service)' \
  '' \
  system the_feed_stays_closed_while

mutant edited-migration migrations/asset/0001_assets.sql \
  'What this service knows' \
  'What it knows' \
  upgrade stored 'has been modified'

mutant new-column migrations/asset/0003_erasure.sql \
  'ADD COLUMN erased' \
  'ADD COLUMN nickname text, ADD COLUMN erased' \
  system every_text_column

mutant logged-update migrations/common/unique_values.sql \
  'WHEN unique_violation' \
  'WHEN division_by_zero' \
  system no_duplicate_race_or_bad_input

mutant same-numbers migrations/employee/0009_rewind_hook.sql \
  "nextval('employee_numbers')" \
  '' \
  system a_large_loss

mutant unlocked-feed migrations/integration/0001_feed.sql \
  'last_number + 1 INTO new_number FROM feed_heads WHERE tenant_id = tenant FOR UPDATE' \
  "nextval('numbers') INTO new_number" \
  without_head_lock system no_cursor_passes

mutant unmarked-cursor migrations/integration/0001_feed.sql \
  'uuid_hash_extended(gen_random_uuid(), 0)' \
  0 \
  system after_its_restore_cursors

mutant any-role migrations/integration/0001_feed.sql \
  ' AND key LIKE ANY (visible)' \
  '' \
  system each_role_and_filter

mutant late-entry migrations/integration/0001_feed.sql \
  'body := outbox_redacted(body, rule);' \
  'NULL;' \
  system an_erased_person_is_in_no_page

mutant silent-gap migrations/integration/0004_rewind_history.sql \
  'WHERE has_gaps )' \
  'WHERE false )' \
  system a_restore_from_before_what_producers

mutant overtaking-webhook migrations/integration/0002_webhooks.sql \
  'd.aggregate_id = e.aggregate_id LIMIT 1) IS NULL' \
  'false LIMIT 1) IS NULL' \
  system an_event_that_comes_later

mutant unfenced-sender migrations/integration/0002_webhooks.sql \
  ' AND holder = sender;' \
  ';' \
  system replicas_that_are_killed

mutant no-rest migrations/integration/0002_webhooks.sql \
  'greatest(quiet_until, now() + make_interval(secs => rest_seconds))' \
  quiet_until \
  system retry_after_holds

mutant unheld-webhooks migrations/integration/0004_rewind_history.sql \
  'RETURN EXISTS (' \
  'RETURN false AND EXISTS (' \
  system after_its_restore_cursors

mutant leftover-table migrations/integration/0003_secrets_and_witnesses.sql \
  'DROP TABLE IF EXISTS unwitnessed_changes;' \
  '' \
  system what_was_stored_as_plain_text
