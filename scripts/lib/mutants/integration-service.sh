# shellcheck shell=bash disable=SC2016
# The mutants of the integration service.

mutant unwitnessed-deletion services/integration-service/src/api/mod.rs \
  'if webhook.is_changed()' \
  'if false' \
  system a_restore_that_undoes_only

mutant plain-answer services/integration-service/src/api/view.rs \
  'or_without_secret(&whole.webhook)' \
  'or_without_secret(&whole)' \
  system no_table_answer_or_log

mutant outliving-secret services/integration-service/src/api/webhooks.rs \
  'unit.forget_answered_secrets(&*webhook).await?;' \
  '' \
  system no_table_answer_or_log

mutant unconfirmed-database services/integration-service/src/confirmation.rs \
  'silent == 0 ||' \
  'true ||' \
  system a_restored_database_is_neither

mutant unhealed-feed services/integration-service/src/confirmation.rs \
  '!links.resending.is_empty()' \
  false \
  system a_restored_database_is_neither

mutant unseen-restore services/integration-service/src/confirmation.rs \
  'Some(links.newest_token) < seen_before' \
  false \
  system a_restore_that_undoes_only

mutant every-producer services/integration-service/src/confirmation.rs \
  'first.elapsed() > WAIT_FOR_THE_OTHERS' \
  false \
  system one_producer_is_enough

mutant any-cursor services/integration-service/src/db/feed.rs \
  'Ok(match cursor {' \
  'Ok(match cursor.filter(|_| false) {' \
  system retention_overtakes

mutant kept-hire services/integration-service/src/db/hires.rs \
  'WHERE id IS NOT NULL' \
  'WHERE false' \
  system a_hire_whose_candidate

mutant plain-history services/integration-service/src/db/plain_text.rs \
  'convert_history(db).await?;' \
  '' \
  system what_was_stored_as_plain_text

mutant unerased-feed services/integration-service/src/db/producers.rs \
  ' || inbox_unhealed_sources(service)' \
  '' \
  system the_feed_stays_closed_while

mutant shown-token services/integration-service/src/domain/webhook.rs \
  'self.url = masked(url);' \
  'self.url = url.to_owned();' \
  system no_table_answer_or_log

mutant buried-erasure services/integration-service/src/handlers.rs \
  'split_inclusive(|(_, filing)| filing.is_erased)' \
  'chunks(64)' \
  system an_erasure_amid

mutant unguarded-address services/integration-service/src/sending/courier.rs \
  'self.networks.check(&url)' \
  'url.parse().map_err(|_| "")' \
  system an_inner_address

mutant redirect services/integration-service/src/sending/courier.rs \
  'Policy::none()' \
  'Policy::default()' \
  system neither_a_redirect

mutant proxy services/integration-service/src/sending/courier.rs \
  '.no_proxy()' \
  '' \
  system neither_a_redirect

mutant restless-connection services/integration-service/src/sending/courier.rs \
  '.connect_timeout(timeout * 9 / 10)' \
  '' \
  system a_gateways_error

mutant own-clock services/integration-service/src/sending/courier.rs \
  'clock::now().timestamp()' \
  'chrono::Utc::now().timestamp()' \
  system signs_webhooks_with_the_databases_time

mutant unguarded-name services/integration-service/src/sending/resolver.rs \
  'networks.permits(address.ip(), is_https)' \
  'networks.permits(address.ip(), is_https) || true' \
  system a_name_is_connected

mutant stale-body services/integration-service/src/sending/sender.rs \
  '(Instant::now() + FRESH_FOR).min(renewed_at + LEASE)' \
  'renewed_at + LEASE * 100' \
  system a_delivery_that_waited

mutant restless-gateway services/integration-service/src/sending/verdict.rs \
  ' | StatusCode::GATEWAY_TIMEOUT' \
  '' \
  system a_gateways_error

mutant unwoken-reader services/integration-service/src/waiting.rs \
  'self.joined.notify_one();' \
  '' \
  system a_waiting_reader_is_woken
