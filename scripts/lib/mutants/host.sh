# shellcheck shell=bash disable=SC2016
# The mutants of the HTTP server, the API toolkit and the service host.

mutant optional-data-key crates/platform/service-host/src/data_key.rs \
  'is_open || !listed.is_empty()' \
  'is_open || true' \
  system a_missing_or_wrong_key

mutant replaced-working-key crates/platform/service-host/src/data_key.rs \
  'else { self.open_any(&copies)? }' \
  'else { self.open_any(&copies).or_else(|_| Key::new_secret())? }' \
  system a_missing_or_wrong_key

mutant unretired-data-key crates/platform/service-host/src/data_key.rs \
  'kept.len() < older.len()' \
  'kept.len() > older.len()' \
  system the_key_is_first_set

mutant undone-rotation crates/platform/service-host/src/data_key.rs \
  'if generation < newest { return Ok(()); }
   let older: Vec<_> = copies.iter().filter(|copy| copy.generation <' \
  'let older: Vec<_> = copies.iter().filter(|copy| copy.generation !=' \
  system the_key_is_first_set

mutant lasting-working-key crates/platform/service-host/src/data_key.rs \
  'secrets.extend(Key::new_secret()?);' \
  'secrets.reserve(0);' \
  system an_old_backup_and_its_key

mutant any-name crates/platform/service-host/src/database/authority.rs \
  'if self.checks_name' \
  'if self.checks_name && false' \
  system every_database_connection_is_checked

mutant silent-clock crates/platform/service-host/src/database/clock.rs \
  'TimeDelta::seconds(5)' \
  'TimeDelta::days(999)' \
  system a_replica_whose_clock_differs

mutant system-roots crates/platform/service-host/src/database/host.rs \
  'if !is_unix_socket' \
  'if is_unix_socket' \
  system every_database_connection_is_checked

mutant endless-release crates/platform/service-host/src/database/pool.rs \
  'within(RELEASE_TIMEOUT, finish' \
  'within(LIFETIME, finish' \
  system after_half_open_cuts

mutant pinged-connection crates/platform/service-host/src/database/pool.rs \
  'self.idle.keep(slot, connection);' \
  '*slot = connection;' \
  system after_half_open_cuts

mutant logged-parameters crates/platform/service-host/src/database/quiet_log.sql \
  ", ('log_parameter_max_length', '0'), ('log_error_verbosity', 'terse')" \
  '' \
  system a_server_that_logs_statements

mutant shedding crates/platform/http-server/src/server/limiter.rs \
  '*connection.activity()' \
  'connection.activity().since' \
  system silent_connections

mutant any-host crates/platform/http-server/src/server/listener.rs \
  'hosts.guard(router)' \
  'router' \
  system in_open_mode_every_program

mutant lost-metric crates/platform/service-host/src/jobs.rs \
  retention_purged_total \
  purged_total \
  upgrade stored 'metrics: retention_purged_total'

mutant lost-name crates/platform/service-host/src/lib.rs \
  ' Page, Trail' \
  ' Page as Paged, Trail' \
  upgrade sources 'unresolved import'

mutant endless-statement crates/platform/service-host/src/scheduler.rs \
  'from_secs(30)' \
  'from_secs(3000)' \
  system after_half_open_cuts

mutant lost-setting crates/platform/service-host/src/settings/host.rs \
  'long, env, default_value = "30d"' \
  'long, default_value = "30d"' \
  upgrade stored 'INBOX_RETENTION= is gone'

mutant proxied-traces crates/platform/service-host/src/telemetry/traces.rs \
  'endpoint.scheme() == "http"' \
  'endpoint.scheme() == "ftp"' \
  system the_specifications_settings

mutant any-audience crates/platform/web/src/auth/claims.rs \
  'audiences.contains(named)' \
  '!audiences.contains(named) || true' \
  system with_a_map_only a_token_must_be

mutant unmapped-role crates/platform/web/src/auth/claims.rs \
  'self.role_map.meanings(&named).cloned()' \
  'self.role_map.meanings(&named).chain(&named).cloned()' \
  system each_providers_usual_token

mutant shared-sample crates/platform/web/src/auth/authenticator.rs \
  'Ok(caller.in_sample_tenant())' \
  'Ok(caller)' \
  system the_sample_data_never

mutant secret-alone crates/platform/web/src/auth/token.rs \
  'Ok(self.discovery_beside_secret())' \
  'Ok(None)' \
  system a_secret_beside_an_issuer

mutant default-claims crates/platform/web/src/auth/token.rs \
  'header.alg == Algorithm::HS256 && self.key_set' \
  self.key_set \
  system a_secret_beside_an_issuer

mutant announced-email crates/platform/web/src/auth/user_id.rs \
  "!subject.contains('@')" \
  true \
  system an_email_address_in_sub

mutant import-turns crates/platform/web/src/capacity.rs \
  'per_tenant(1)' \
  'per_tenant(2)' \
  system a_tenants_imports

mutant silent-refusal crates/platform/web/src/middleware/database_faults.rs \
  'Some(fault) if fault.refuses_writes' \
  'Some(fault) if !fault.refuses_writes' \
  system writes_that_the_database_refuses

mutant endless-errors crates/platform/web/src/import/errors.rs \
  'MAX_ERRORS: usize = 10_000' \
  'MAX_ERRORS: usize = 1_000_000' \
  system errors_stop_at_ten_thousand

mutant kept-dry-run crates/platform/web/src/import/importer.rs \
  'import.unit.roll_back_to_savepoint().await?;' \
  '' \
  system a_persons_rows_are_taken_by_their_days

mutant hasty-skip crates/platform/web/src/import/report.rs \
  ' && !self.may_be_misread' \
  '' \
  system the_commonest_cause_comes_first

mutant linger crates/platform/http-server/src/linger.rs \
  'if !self.0.is_end_stream()' \
  'if false' \
  system a_client_that_sends_all

mutant lock-retries crates/platform/web/src/middleware/lock_waits.rs \
  'Some(&Contention::Lock)' \
  'Some(&Contention::NoConnection)' \
  system callers_who_give_up

mutant stale-unit crates/platform/web/src/unit.rs \
  'read_clock(&transaction, ' \
  'transaction.execute_raw(' \
  system days_pass_when
