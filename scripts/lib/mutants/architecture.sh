# shellcheck shell=bash disable=SC2016
# The mutants of the rules about which code may use which.

mutant circle crates/platform/web/src/problem.rs \
  'use unit_of_work::Error;' \
  'use {crate::reply as _, unit_of_work::Error};' \
  architecture no_modules_import_each_other

mutant feature-circle services/employee-service/src/employees/queries/lost_events.rs \
  'use unit_of_work::' \
  'use crate::plans::model as _; use unit_of_work::' \
  architecture no_modules_import_each_other

mutant sql-in-rules services/employee-service/src/employees/rules/leave.rs \
  'use unit_of_work::{Error, Result};' \
  'use unit_of_work::{Error, Result, TenantScope as _};' \
  architecture rules_know_nothing_of_http_or_sql

mutant row-as-answer services/asset-service/src/inventory/model.rs \
  '#[serde(into = "api::Asset")]' \
  '' \
  architecture no_row_is_an_answer

mutant kernel-table services/employee-service/src/employees/queries/lost_events.rs \
  'FROM outbox_lost_events_of($1)' \
  'FROM outbox_lost_events' \
  architecture no_other_crate_names_the_kernels_tables

mutant kernel-table-in-sql migrations/integration/0004_rewind_history.sql \
  'FROM outbox_rewind_history() WHERE has_gaps );' \
  "FROM outbox_rewinds WHERE gaps <> '{}');" \
  system no_function_view_or_trigger_of_a_service
