# shellcheck shell=bash disable=SC2016
# The mutants of the employee service.

mutant shown-address services/employee-service/src/api/audience.rs \
  'employee.personal_email = None;' \
  '' \
  system a_candidates_own_address

mutant searched-number services/employee-service/src/api/directory.rs \
  'matching_in(SHOWN_TEXT,' \
  'matching_in("search_text",' \
  system the_directory_shows

mutant forgotten-candidate services/employee-service/src/db/erasure.rs \
  'if let Some(report) = report {' \
  'if let Some(report) = report.filter(|_| waits) {' \
  system it_is_complete_once

mutant past-cycle services/employee-service/src/db/managers.rs \
  'if days.is_empty() {' \
  'if true {' \
  system nothing_that_is_backdated random_hires_plans

mutant org-chart services/employee-service/src/db/mod.rs \
  'lock_tenant(ORG_CHART)' \
  'lock_tenant_shared(ORG_CHART)' \
  system parallel_edits_cannot

mutant lost-department services/employee-service/src/db/past.rs \
  'THEN during @> last' \
  'THEN false' \
  system reports_custody

mutant outliving-plan services/employee-service/src/db/transitions.rs \
  'self.cancel_plans_of(&[employee]).await?;' \
  '' \
  system a_termination_cancels

mutant kept-reports-away services/employee-service/src/db/transitions.rs \
  'self.give_reports_back(employee).await?;' \
  '' \
  system a_reinstated_lead

mutant stranger services/employee-service/src/domain/hire.rs \
  '[true, true] => Self::Stranger,' \
  '' \
  system a_hire_takes_over

mutant old-recovery services/employee-service/src/domain/leaving.rs \
  'self.employment == employment' \
  'employment > 0' \
  system an_old_recovery

mutant late-hire services/employee-service/src/domain/leaving.rs \
  'self.terminated_at_utc = Some(now);' \
  'let _ = now;' \
  system a_hire_that_arrives_only

mutant date-order services/employee-service/src/domain/leaving.rs \
  '*start > last_day' \
  '*start < last_day - chrono::Days::new(99_999)' \
  system random_lifecycles dates_out_of_order

mutant earlier-leaving services/employee-service/src/domain/leaving.rs \
  'self.reinstatements == reinstatements' \
  'reinstatements >= 0' \
  system a_moved_last_day

mutant late-clearance services/employee-service/src/domain/leaving.rs \
  'self.version > other.version' \
  'self.version < 0' \
  system random_lifecycles

mutant late-postponement services/employee-service/src/domain/lifecycle.rs \
  'Days::new(30)' \
  'Days::new(30_000)' \
  system a_start_moves_into

mutant early-plan services/employee-service/src/domain/plan.rs \
  'plan.effective_on <= today' \
  'plan.effective_on <= today + chrono::Days::new(99)' \
  system plans_apply_on

mutant half-rescind services/employee-service/src/domain/rescission.rs \
  'if keeps_the_job ||' \
  'if keeps_the_job || true ||' \
  system a_rescind_undoes random_lifecycles

mutant returning-row services/employee-service/src/erasing.rs \
  'if !employee.erased {' \
  'if employee.erased {' \
  system a_row_with_any_number an_erasure_that_is_done_again

mutant unlinked-candidate services/employee-service/src/erasing.rs \
  'if employee.voided {' \
  'if false {' \
  system erasing_a_voided_hire

mutant late-rescinded services/employee-service/src/hiring/mod.rs \
  'rescinded_at >= hired_at' \
  'rescinded_at < hired_at' \
  system a_rescission_that

mutant unheld-hire services/employee-service/src/hiring/mod.rs \
  '&& employee.require_changeable().is_ok()' \
  '&& employee.version < 0' \
  system a_hire_is_held_in

mutant refilled-hire services/employee-service/src/hiring/mod.rs \
  'unit.is_redacted(event.candidate_id)' \
  'unit.is_redacted(event.opening_id)' \
  system old_events_that_come

mutant rewound-replacement services/employee-service/src/hiring/mod.rs \
  'republished == Some(Republished::Rewind)' \
  'republished.is_some()' \
  system a_discarded_hire_that_names

mutant late-rescind services/employee-service/src/hiring/rescinding.rs \
  'rescinded_at_utc.unwrap_or(' \
  'rescinded_at_utc.and(None).unwrap_or(' \
  system a_rescind_that_is_announced_again

mutant reports-not-back services/employee-service/src/import/chart.rs \
  '!refused.contains(&report.leaver_id)' \
  'refused.contains(&report.leaver_id)' \
  system a_reinstated_manager_gets_their_reports

mutant second-plan services/employee-service/src/import/dated_row.rs \
  'lacking.clone().differing_from(&asked_for)' \
  'lacking.clone().differing_from(&expected)' \
  system a_future_row_is_one_plan

mutant old-dates services/employee-service/src/import/employment.rs \
  'stored.employment > 1) else' \
  'stored.employment > 9) else' \
  system an_old_file_undoes

mutant overwritten-heir services/employee-service/src/import/erased.rs \
  'is_about(stored, row, &keys))' \
  'is_about(stored, row, &keys) || true)' \
  system an_erased_persons_row_never

mutant namesake-heir services/employee-service/src/import/erased.rs \
  'differs(last_name, stored.last_name.as_deref())' \
  'differs(last_name, None)' \
  system an_erased_persons_row_never

mutant refilled-row services/employee-service/src/import/matching.rs \
  'Some(stored) if stored.erased' \
  'Some(stored) if stored.version < 0' \
  system no_request_repeat

mutant other-person services/employee-service/src/import/meaning.rs \
  'identity::guard(row, stored, warnings)?;' \
  '' \
  system a_row_never_turns

mutant postponed-notice services/employee-service/src/import/meaning.rs \
  'postpones && !stored.fixed_term => true' \
  'postpones && !stored.fixed_term => false' \
  system a_leave_flag_a_contracts_end

mutant planned-from-today services/employee-service/src/import/meaning.rs \
  'if row.effective_on.is_some() {' \
  'if row.effective_on > Some(self.today) {' \
  system a_past_row_counts_from_its_day

mutant always-sync services/employee-service/src/import/mod.rs \
  '(import.is_sync(), ' \
  '(true, ' \
  system a_sync_follows_the_file

mutant leave-flag services/employee-service/src/import/row.rs \
  'self.on_leave.or(Some(false))' \
  'Some(false)' \
  system a_leave_flag_a_contracts_end

mutant dropped-salutation services/employee-service/src/import/row.rs \
  'cells.warn("jobTitle", "is a salutation and no job title, so it is not stored");' \
  '' \
  system no_cell_is_dropped_unseen

mutant weightless-employees services/employee-service/src/import/stored.rs \
  '+= weight as usize' \
  '+= weight as usize / 1000' \
  system an_import_of_employees_holds

mutant unforced services/employee-service/src/import/sync.rs \
  'count > MOST_WITHOUT_FORCE &&' \
  'count > 99 * MOST_WITHOUT_FORCE &&' \
  system over_a_tenth_of_the_staff

mutant kept-resignation services/employee-service/src/import/sync.rs \
  'row.comeback = Some(Comeback::CancelTermination);' \
  '' \
  system the_records_agree_with_each_nights

mutant refused-and-missing services/employee-service/src/import/sync.rs \
  'refused_keys.contains(&Fingerprint::of(key))' \
  'refused_keys.contains(&Fingerprint::of(key.len()))' \
  system someone_whose_row_is_refused

mutant unanswered-hire services/employee-service/src/recovery.rs \
  'Some(*id) != employee' \
  'Some(*id) == employee' \
  system a_discarded_answer_is_made_good
