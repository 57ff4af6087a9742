# shellcheck shell=bash disable=SC2016
# The mutants of the asset service.

mutant filtered-id services/asset-service/src/inventory/queries/search.rs \
  'HOLDER.is(holder_id)' \
  'HOLDER.is(AssetId::fresh())' \
  refused 'mismatched types'

mutant swapped-id services/asset-service/src/custody/routes/check_out.rs \
  'request.fulfil(asset.id)' \
  'request.fulfil(holder.id)' \
  refused 'mismatched types'

mutant lost-route services/asset-service/src/custody/routes/status_changes.rs \
  'path = "/api/assets/{id}/restore"' \
  'path = "/api/assets/{id}/mend"' \
  upgrade stored 'restore is gone'

mutant lost-custody services/asset-service/src/custody/lists.rs \
  'floor - 1' \
  'floor - floor' \
  system who_holds_something

mutant bare-sql services/asset-service/src/custody/queries.rs \
  'began.tenant_id = $1 AND ' \
  '' \
  refused 'this SQL has no tenant'

mutant bare-lock services/asset-service/src/inventory/queries/locks.rs \
  'unit.rows(Entity).filter(HOLDER.is(holder.id))' \
  '<Entity as sea_orm::EntityTrait>::find()' \
  refused 'type mismatch'

mutant lost-field crates/api-types/src/assets/requests.rs \
  '/// Why it was rejected.' \
  '#[serde(rename = "why")]' \
  upgrade stored 'properties reason is gone'

mutant overlap services/asset-service/src/custody/rules.rs \
  'if day < ended_on =>' \
  'if day < ended_on && false =>' \
  system custodies_never_overlap random_hires_plans

mutant newest-state services/asset-service/src/employment/rules.rs \
  'employee_version >= version' \
  'employee_version == version' \
  system any_order_and

mutant refilled-holder services/asset-service/src/employment/rules.rs \
  'if before.erased && !state.erased' \
  'if before.erased && version < 0' \
  system old_events_that_come

mutant uncleared-tombstone services/asset-service/src/employment/rules.rs \
  'before.is_voided() && state.erased' \
  'false' \
  system someone_who_is_erased_after

mutant exported-day services/asset-service/src/import/export.rs \
  'date(asset.due_on)' \
  'date(asset.agreed_due_on)' \
  system an_export_gives_the_day

mutant lost-cell services/asset-service/src/import/export.rs \
  'date(asset.agreed_due_on)' \
  'date(asset.due_on)' \
  upgrade stored 'export differs in agreedDueOn'

mutant borrowed-cause services/asset-service/src/employment/handlers.rs \
  'event.unit.set_origin(request)' \
  'unit.set_origin(request)' \
  system a_backlog_is_handled

mutant agreed-day services/asset-service/src/import/rules/custody.rs \
  'if holder.due_date(agreed) == self.row.due_on' \
  'if holder.due_date(agreed) == self.row.due_on && false' \
  system any_company_goes_out

mutant dropped-holder services/asset-service/src/import/rules/custody.rs \
  'if !is_as_stored {' \
  'if !is_as_stored && false {' \
  system everyday_statuses_come_in

mutant weightless-assets services/asset-service/src/import/queries.rs \
  '+= found.weight as usize' \
  '+= found.weight as usize / 1000' \
  system an_import_of_assets_holds

mutant check-in services/asset-service/src/import/rules/status.rs \
  'label == "available"' \
  true \
  system custody_ends_or_moves
