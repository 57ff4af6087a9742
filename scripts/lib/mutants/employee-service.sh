# shellcheck shell=bash disable=SC2016
# The mutants of the employee service.

mutant shown-address services/employee-service/src/employees/audience.rs \
  'employee.personal_email = None;' \
  '' \
  system a_candidates_own_address

mutant searched-number services/employee-service/src/directory/queries.rs \
  'matching_in(SHOWN_TEXT,' \
  'matching_in("search_text",' \
  system the_directory_shows

mutant forgotten-candidate services/employee-service/src/erasure/queries/proof.rs \
  'if let Some(report) = report {' \
  'if let Some(report) = report.filter(|_| waits_for_application) {' \
  system it_is_complete_once

mutant past-cycle services/employee-service/src/employees/queries/managers.rs \
  'if days.is_empty() {' \
  'if true {' \
  system nothing_that_is_backdated random_hires_plans

mutant org-chart services/employee-service/src/employees/queries/org_chart.rs \
  'lock_tenant(ORG_CHART)' \
  'lock_tenant_shared(ORG_CHART)' \
  system parallel_edits_cannot

mutant lost-department services/employee-service/src/reports/queries.rs \
  'THEN during @> last' \
  'THEN false' \
  system reports_custody

mutant outliving-plan services/employee-service/src/lifecycle/transitions.rs \
  'cancel_plans_of(unit, &[employee]).await?;' \
  '' \
  system a_termination_cancels

mutant kept-reports-away services/employee-service/src/lifecycle/transitions.rs \
  'give_reports_back(unit, employee).await?;' \
  '' \
  system a_reinstated_lead

mutant stranger services/employee-service/src/hiring/rules/holding.rs \
  'if first_differs && last_differs {' \
  'if false {' \
  system a_hire_takes_over

mutant old-recovery services/employee-service/src/custody/rules.rs \
  'self.employment == employment' \
  'employment > 0' \
  system an_old_recovery

mutant late-hire services/employee-service/src/employees/rules/termination.rs \
  'self.terminated_at_utc = Some(now);' \
  'let _ = now;' \
  system a_hire_that_arrives_only

mutant date-order services/employee-service/src/employees/rules/termination.rs \
  '&& start > last_day' \
  '&& start < last_day - chrono::Days::new(99_999)' \
  system random_lifecycles dates_out_of_order

mutant earlier-leaving services/employee-service/src/custody/rules.rs \
  'self.reinstatements == reinstatements' \
  'reinstatements >= 0' \
  system a_moved_last_day

mutant late-clearance services/employee-service/src/custody/rules.rs \
  'self.version > other.version' \
  'self.version < 0' \
  system random_lifecycles

mutant late-postponement services/employee-service/src/employees/rules/starting.rs \
  'Days::new(30)' \
  'Days::new(30_000)' \
  system a_start_moves_into

mutant early-plan services/employee-service/src/plans/rules/order.rs \
  'plan.effective_on <= today' \
  'plan.effective_on <= today + chrono::Days::new(99)' \
  system plans_apply_on

mutant half-rescind services/employee-service/src/hiring/rules/rescission.rs \
  'if keeps_the_job ||' \
  'if keeps_the_job || true ||' \
  system a_rescind_undoes random_lifecycles

mutant returning-row services/employee-service/src/erasure/erasing.rs \
  'if !employee.erased {' \
  'if employee.erased {' \
  system a_row_with_any_number an_erasure_that_is_done_again

mutant unlinked-candidate services/employee-service/src/erasure/erasing.rs \
  'if employee.voided {' \
  'if false {' \
  system erasing_a_voided_hire

mutant late-rescinded services/employee-service/src/hiring/handlers.rs \
  'rescinded_at >= hired_at' \
  'rescinded_at < hired_at' \
  system a_rescission_that

mutant unheld-hire services/employee-service/src/hiring/handlers.rs \
  '&& employee.is_changeable()' \
  '&& employee.version < 0' \
  system a_hire_is_held_in

mutant refilled-hire services/employee-service/src/hiring/handlers.rs \
  'unit.is_redacted(event.candidate_id)' \
  'unit.is_redacted(event.opening_id)' \
  system old_events_that_come

mutant rewound-replacement services/employee-service/src/hiring/handlers.rs \
  'republished == Some(Republished::Rewind)' \
  'republished.is_some()' \
  system a_discarded_hire_that_names

mutant late-rescind services/employee-service/src/hiring/handlers.rs \
  'rescinded_at_utc.unwrap_or(' \
  'rescinded_at_utc.and(None).unwrap_or(' \
  system a_rescind_that_is_announced_again

mutant reports-not-back services/employee-service/src/import/rules/chart.rs \
  '!self.refused.contains(&report.leaver_id)' \
  'self.refused.contains(&report.leaver_id)' \
  system a_reinstated_manager_gets_their_reports

mutant second-plan services/employee-service/src/import/rules/calendar.rs \
  'differing_from(lacking.clone(), &ever_planned)' \
  'differing_from(lacking.clone(), &expected)' \
  system a_future_row_is_one_plan

mutant old-dates services/employee-service/src/import/rules/outdated.rs \
  'was_rehired = stored.employment > 1;' \
  'was_rehired = stored.employment > 9;' \
  system an_old_file_undoes

mutant overwritten-heir services/employee-service/src/import/rules/erased.rs \
  'is_about(stored, row, &erased_keys))' \
  'is_about(stored, row, &erased_keys) || true)' \
  system an_erased_persons_row_never

mutant namesake-heir services/employee-service/src/import/rules/erased.rs \
  'has_name && has_other_name(row, stored)' \
  'has_name && has_other_name(row, &Employee { last_name: None, ..stored.clone() })' \
  system an_erased_persons_row_never

mutant refilled-row services/employee-service/src/import/rules/matcher.rs \
  'Some(stored) if stored.erased' \
  'Some(stored) if stored.version < 0' \
  system no_request_repeat

mutant other-person services/employee-service/src/import/rules/context.rs \
  'identity::guard(row, stored, warnings)?;' \
  '' \
  system a_row_never_turns

mutant postponed-notice services/employee-service/src/import/rules/context.rs \
  'postpones && !stored.fixed_term => true' \
  'postpones && !stored.fixed_term => false' \
  system a_leave_flag_a_contracts_end

mutant planned-from-today services/employee-service/src/import/rules/context.rs \
  'if row.effective_on.is_some() {' \
  'if row.effective_on > Some(self.today) {' \
  system a_past_row_counts_from_its_day

mutant always-sync services/employee-service/src/import/passes.rs \
  'is_sync: import.is_sync(),' \
  'is_sync: true,' \
  system a_sync_follows_the_file

mutant leave-flag services/employee-service/src/import/model/row.rs \
  'self.on_leave.or(Some(false))' \
  'Some(false)' \
  system a_leave_flag_a_contracts_end

mutant dropped-salutation services/employee-service/src/import/reading/row.rs \
  'cells.warn("jobTitle", message);' \
  '' \
  system no_cell_is_dropped_unseen

mutant weightless-employees services/employee-service/src/import/queries/finder.rs \
  '+= hit.weight as usize' \
  '+= hit.weight as usize / 1000' \
  system an_import_of_employees_holds

mutant unforced services/employee-service/src/import/staff_check.rs \
  'count > MAX_WITHOUT_FORCE &&' \
  'count > 99 * MAX_WITHOUT_FORCE &&' \
  system over_a_tenth_of_the_staff

mutant kept-resignation services/employee-service/src/import/rules/sync.rs \
  'row.comeback = Some(Comeback::CancelTermination);' \
  '' \
  system the_records_agree_with_each_nights

mutant refused-and-missing services/employee-service/src/import/staff_check.rs \
  'refused_keys.contains(&Fingerprint::of(key))' \
  'refused_keys.contains(&Fingerprint::of(key.len()))' \
  system someone_whose_row_is_refused

mutant unanswered-hire services/employee-service/src/recovery/healing.rs \
  'Some(answered) != employee' \
  'Some(answered) == employee' \
  system a_discarded_answer_is_made_good
