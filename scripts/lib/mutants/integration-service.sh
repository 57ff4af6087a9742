# shellcheck shell=bash disable=SC2016
# The mutants of the integration service.

mutant unwitnessed-deletion services/integration-service/src/webhooks/queries/endpoints.rs \
  'if webhook.is_changed()' \
  'if false' \
  system a_restore_that_undoes_only

mutant plain-answer services/integration-service/src/webhooks/routes/answers.rs \
  'or_without_secret(&body.webhook)' \
  'or_without_secret(&body)' \
  system no_table_answer_or_log

mutant outliving-secret services/integration-service/src/webhooks/routes/endpoints.rs \
  'unit.forget_answered_secrets(&*webhook).await?;' \
  '' \
  system no_table_answer_or_log

mutant unconfirmed-database services/integration-service/src/confirmation/state.rs \
  'silent_count == 0 ||' \
  'true ||' \
  system a_restored_database_is_neither

mutant unhealed-feed services/integration-service/src/confirmation/state.rs \
  '!links.resending.is_empty()' \
  false \
  system a_restored_database_is_neither

mutant unseen-restore services/integration-service/src/confirmation/state.rs \
  'links.newest_token < token' \
  'false' \
  system a_restore_that_undoes_only

mutant every-producer services/integration-service/src/confirmation/state.rs \
  'first.elapsed() > OTHER_PRODUCERS_TIMEOUT' \
  'false' \
  system one_producer_is_enough

mutant any-cursor services/integration-service/src/feed/queries.rs \
  'if let Some(cursor) = start.cursor() {' \
  'if let Some(cursor) = start.cursor() && false {' \
  system retention_overtakes

mutant kept-hire services/integration-service/src/ingestion/queries.rs \
  'WHERE id IS NOT NULL' \
  'WHERE false' \
  system a_hire_whose_candidate

mutant plain-history services/integration-service/src/webhooks/queries/encryption.rs \
  'convert_history(db).await?;' \
  '' \
  system what_was_stored_as_plain_text

mutant shown-token services/integration-service/src/webhooks/rules/endpoint.rs \
  'self.url = masked(url);' \
  'self.url = url.to_owned();' \
  system no_table_answer_or_log

mutant buried-erasure services/integration-service/src/ingestion/handlers.rs \
  'split_inclusive(|entry| entry.is_erased)' \
  'chunks(64)' \
  system an_erasure_amid

mutant unguarded-address services/integration-service/src/webhooks/sending/http_client.rs \
  'self.options.networks.check(&url)' \
  'url.parse().map_err(|_| "")' \
  system an_inner_address

mutant redirect services/integration-service/src/webhooks/sending/http_client.rs \
  'Policy::none()' \
  'Policy::default()' \
  system neither_a_redirect

mutant proxy services/integration-service/src/webhooks/sending/http_client.rs \
  '.no_proxy()' \
  '' \
  system neither_a_redirect

mutant restless-connection services/integration-service/src/webhooks/sending/http_client.rs \
  '.connect_timeout(options.timeout * 9 / 10)' \
  '' \
  system a_gateways_error

mutant own-clock services/integration-service/src/webhooks/sending/http_client.rs \
  'clock::now().timestamp()' \
  'chrono::Utc::now().timestamp()' \
  system signs_webhooks_with_the_databases_time

mutant unguarded-name services/integration-service/src/webhooks/sending/resolver.rs \
  'networks.permits(address.ip(), scheme)' \
  'networks.permits(address.ip(), scheme) || true' \
  system a_name_is_connected

mutant stale-body services/integration-service/src/webhooks/sending/sender.rs \
  '(Instant::now() + CLAIM_LIFETIME).min(renewed_at + LEASE_DURATION)' \
  'renewed_at + LEASE_DURATION * 100' \
  system a_delivery_that_waited

mutant restless-gateway services/integration-service/src/webhooks/rules/retries.rs \
  ' | StatusCode::GATEWAY_TIMEOUT' \
  '' \
  system a_gateways_error

mutant unwoken-reader services/integration-service/src/feed/long_poll.rs \
  'self.reader_joined.notify_one();' \
  '' \
  system a_waiting_reader_is_woken
