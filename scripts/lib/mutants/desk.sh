# shellcheck shell=bash disable=SC2016
# The mutants of the desk.

mutant double-click apps/desk/src/input.rs \
  'self.field("once")' \
  'self.field("")' \
  system a_form_that_is_sent_twice

mutant lost-edit apps/desk/src/form/reading.rs \
  'seen != field.value' \
  'seen != field.value && false' \
  system two_people_who_edit

mutant stale-step apps/desk/src/form/definition.rs \
  'self.input.field("version")' \
  'self.input.field("")' \
  system two_people_who_edit

mutant near-miss apps/desk/src/form/people.rs \
  'text_rules::key(&self.name) == typed' \
  '!typed.is_empty()' \
  system a_refusal_stands_beside

mutant dropped-renewal apps/desk/src/middleware/auth.rs \
  'tokio::spawn(resuming)' \
  'futures_util::FutureExt::never_error(resuming)' \
  system a_sign_in_is_renewed

mutant crowded-answer apps/desk/src/middleware/layout.rs \
  '<= header_limits::RESPONSE_BYTES' \
  '<= header_limits::RESPONSE_BYTES * 2' \
  system a_renewed_cookie_waits

mutant call-for-each-row apps/desk/src/lookup.rs \
  'IDS_PER_CALL: usize = 100' \
  'IDS_PER_CALL: usize = 1' \
  system no_page_makes_a_call

mutant stale-preview apps/desk/src/pages/import/jobs.rs \
  'has_same_effect(current, seen)' \
  'has_same_effect(current, current)' \
  system only_what_was_previewed

mutant listed-total apps/desk/src/pages/import/report_view.rs \
  '&report.errors, report.error_count' \
  '&report.errors, report.errors.len()' \
  system a_preview_counts_the_errors

mutant foreign-form apps/desk/src/router.rs \
  '.layer(csrf_protection)' \
  '.layer(csrf_protection.with_insecure_bypass(|_, _| true))' \
  system a_form_that_is_sent_twice

mutant piled-attempts apps/desk/src/sign_in/attempt.rs \
  'header_limits::MAX_ATTEMPTS - 1' \
  'header_limits::MAX_ATTEMPTS * 100' \
  system sign_ins_that_were_begun

mutant quoted-secret apps/desk/src/sign_in/errors.rs \
  'word.contains(secret)' \
  'word == *secret' \
  system a_providers_reason

mutant any-nonce apps/desk/src/sign_in/provider.rs \
  '&response, &attempt.nonce)' \
  '&response, |_: Option<&Nonce>| Ok(()))' \
  system a_sign_in_counts_only

mutant long-landing apps/desk/src/sign_in/provider.rs \
  'url.len() <= header_limits::RETURN_URL_BYTES' \
  '!url.is_empty()' \
  system tokens_and_addresses

mutant scopeless-renewal apps/desk/src/sign_in/provider.rs \
  '.add_scope(Scope::new("openid".to_owned())).add_scopes(self.scopes.clone())' \
  '.add_scopes([])' \
  system a_renewal_names_its_scopes

mutant unrevoked-token apps/desk/src/sign_in/provider.rs \
  'let Some(token) = refresh_token' \
  'let Some(token) = refresh_token.filter(|_| false)' \
  system a_sign_out_revokes

mutant needed-profile apps/desk/src/sign_in/provider.rs \
  'self.has_default_scopes &&' \
  'self.has_default_scopes && false &&' \
  system a_client_without_the_profile

mutant oversized-cookie apps/desk/src/sign_in/session.rs \
  '<= header_limits::SESSION_BYTES' \
  '<= header_limits::SESSION_BYTES * 2' \
  system tokens_and_addresses

mutant forgotten-refresh-token apps/desk/src/sign_in/session.rs \
  'cookie.refresh_token = self.refresh_token.clone()' \
  'cookie.refresh_token = None' \
  system a_user_with_200_groups

mutant every-offer apps/desk/src/context.rs \
  'permission.is_granted_by(role)' \
  '!role.is_empty() && !permission.roles().is_empty()' \
  system each_role_signs_in
