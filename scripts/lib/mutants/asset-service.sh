# shellcheck shell=bash disable=SC2016
# The mutants of the asset service.

mutant filtered-id services/asset-service/src/api/assets.rs \
  'HOLDER.is(holder_id)' \
  'HOLDER.is(AssetId::fresh())' \
  refused 'mismatched types'

mutant swapped-id services/asset-service/src/api/custody.rs \
  'request.fulfil(id)' \
  'request.fulfil(holder.id)' \
  refused 'mismatched types'

mutant lost-route services/asset-service/src/api/custody.rs \
  'path = "/api/assets/{id}/restore"' \
  'path = "/api/assets/{id}/mend"' \
  upgrade stored 'restore is gone'

mutant lost-custody services/asset-service/src/custody_lists.rs \
  'floor - 1' \
  'floor - floor' \
  system who_holds_something

mutant bare-sql services/asset-service/src/db/custody.rs \
  'began.tenant_id = $1 AND ' \
  '' \
  refused 'this SQL has no tenant'

mutant bare-lock services/asset-service/src/db/mod.rs \
  'self.0.rows(asset::Entity).filter(asset::HOLDER.is(holder.id))' \
  '<asset::Entity as sea_orm::EntityTrait>::find()' \
  refused 'type mismatch'

mutant lost-field services/asset-service/src/db/request.rs \
  '/// Why it was rejected.' \
  '#[serde(rename = "why")]' \
  upgrade stored 'properties reason is gone'

mutant overlap services/asset-service/src/domain/custody.rs \
  'if day < ended =>' \
  'if day < ended && false =>' \
  system custodies_never_overlap random_hires_plans

mutant newest-state services/asset-service/src/domain/following.rs \
  'employee_version >= version' \
  'employee_version == version' \
  system any_order_and

mutant refilled-holder services/asset-service/src/domain/following.rs \
  'if before.erased && !state.erased' \
  'if before.erased && version < 0' \
  system old_events_that_come

mutant uncleared-tombstone services/asset-service/src/domain/following.rs \
  '(before.is_voided() && state.erased)' \
  false \
  system someone_who_is_erased_after

mutant exported-day services/asset-service/src/export.rs \
  'date(asset.due_on)' \
  'date(asset.agreed_due_on)' \
  system an_export_gives_the_day

mutant lost-cell services/asset-service/src/export.rs \
  'date(asset.agreed_due_on)' \
  'date(asset.due_on)' \
  upgrade stored 'export differs in agreedDueOn'

mutant borrowed-cause services/asset-service/src/handlers.rs \
  'news.unit.sign(request)' \
  'unit.sign(request)' \
  system a_backlog_is_handled

mutant agreed-day services/asset-service/src/import/custody.rs \
  '.filter(explains)' \
  '.filter(explains).take_if(|_| false)' \
  system any_company_goes_out

mutant dropped-holder services/asset-service/src/import/custody.rs \
  'if wanted != asset.status || asset.answerable() != Some(id) {' \
  'if id != id {' \
  system everyday_statuses_come_in

mutant weightless-assets services/asset-service/src/import/known.rs \
  '+= weight as usize' \
  '+= weight as usize / 1000' \
  system an_import_of_assets_holds

mutant check-in services/asset-service/src/import/status.rs \
  'label == "available"' \
  true \
  system custody_ends_or_moves
