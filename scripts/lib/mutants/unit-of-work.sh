# shellcheck shell=bash disable=SC2016
# The mutants of the unit of work, the rules for text and the spreadsheet reader.

mutant endless-rows crates/platform/sheet/src/batch.rs \
  'self.rows >= MAX_ROWS || self.weight >= MAX_WEIGHT' \
  'self.rows >= MAX_ROWS * 9 && self.weight >= MAX_WEIGHT' \
  system an_import_of_employees_holds an_import_of_assets_holds

mutant family-name-last crates/platform/sheet/src/people.rs \
  'if is_exact(cell) {' \
  'if !cell.is_empty() {' \
  system a_person_is_found_in_two_columns

mutant other-numbering crates/platform/sheet/src/person_columns.rs \
  '2 * self.found < self.filled' \
  'self.found > self.filled' \
  system a_column_in_another_numbering

mutant formula crates/platform/sheet/src/text.rs \
  '.starts_with(FORMULA_STARTS)' \
  '.is_empty()' \
  system an_export_is_safe

mutant unpacked crates/platform/sheet/src/workbook/package.rs \
  'MAX_ELEMENT_BYTES: u64 = 4' \
  'MAX_ELEMENT_BYTES: u64 = 40' \
  system a_small_workbook

mutant kept-history crates/platform/unit-of-work/src/erasure.rs \
  'WHEN key = ANY ($3) THEN' \
  'WHEN key = ANY ($3) OR true THEN' \
  system a_whole_life

mutant ascii-case crates/platform/unit-of-work/src/migrations/0005_letter_case.sql \
  '::jsonb ->> piece[1]' \
  '::jsonb ->> 0' \
  system letter_case_does_not_count

mutant stale-index crates/platform/unit-of-work/src/migrations/0005_letter_case.sql \
  'WHERE indexrelid IN' \
  'WHERE false AND indexrelid IN' \
  system what_was_stored_while_only_ascii

mutant tenant crates/platform/unit-of-work/src/rows.rs \
  '.eq(self.view.tenant.0)' \
  '.gt(0)' \
  system every_documented_route one_tenant_cannot

mutant logged-insert crates/platform/unit-of-work/src/saving/aggregates.rs \
  '} else if !A::PERSONAL_KEYS.is_empty() {' \
  '} else if false {' \
  system no_duplicate_race_or_bad_input

mutant kept-answers crates/platform/unit-of-work/src/stored_answers.rs \
  'AND tenant_id + 0 = $1' \
  'AND tenant_id + 1 = $1' \
  system a_whole_life no_request_repeat

mutant kept-reports crates/platform/unit-of-work/src/stored_answers.rs \
  'if report != stored' \
  'if report == stored' \
  system a_whole_life dead_letters_lose

mutant erased-but-missing crates/platform/unit-of-work/src/stored_answers.rs \
  '"changes" | "missing"' \
  '"changes"' \
  system a_whole_life_leaves_no_word

mutant row-lock crates/platform/unit-of-work/src/unit.rs \
  'by_id::<A>(id).locked(LockType::NoKeyUpdate)' \
  'by_id::<A>(id)' \
  system twenty_assigns two_hires_for

mutant listed-locks crates/platform/unit-of-work/src/unit.rs \
  'query.within(self.view()).locked(LockType::NoKeyUpdate)' \
  'query.within(self.view())' \
  system two_returns

mutant holder-lock crates/platform/unit-of-work/src/unit.rs \
  'by_id::<A>(id).locked(LockType::NoKeyUpdate)' \
  'by_id::<A>(id)' \
  without_holder_key system an_assignment_that_races
