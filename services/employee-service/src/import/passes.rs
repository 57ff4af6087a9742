//! One import from start to end. The parent module describes the passes.

use std::collections::HashSet;

use service_host::{Problem, sheet::Import};
use sheet::{Header, Table};
use unit_of_work::{Error, TenantScope};

use super::{
    headers::{FORM, MANAGER},
    managers::ManagerResolver,
    matching::{self, Matched},
    model::Row,
    org_chart,
    planning::Planner,
    reading,
    rules::{context::FileContext, timeline::Timeline},
    saving::Saver,
    staff_check,
};
use crate::{
    employees::{self, model::EmployeeId},
    erasure::queries::keys::ErasedKeys,
};

pub async fn run(import: &mut Import) -> Result<(), Problem> {
    let (table, defaults) = import.open(&FORM, &[&["fullName", "firstName"]], reading::row)?;
    let context = file_context(import, &table, defaults)?;

    employees::queries::org_chart::lock(&import.unit).await?;
    let erased_keys = ErasedKeys::of(&import.unit).await?;
    let mut resolver =
        ManagerResolver::load(&import.unit, &table, &context.defaults, erased_keys).await?;

    let Matched {
        mut entries,
        mut links,
        numbers_in_file,
        refused_keys,
        refused_rows,
        other_rows,
    } = matching::match_rows(import, &table, &context, &mut resolver, erased_keys).await?;
    let stored_in_file: HashSet<EmployeeId> = links.keys().copied().collect();

    let mut resolved = resolver.resolve(import, &entries).await?;
    resolver.check_refused(import, refused_rows).await?;
    let chart = org_chart::settle(import, &mut links, &resolved, &mut entries).await?;

    // Only now is it known which main rows stand, and so which later rows do.
    let mut plan_entries = other_rows.into_entries(import, &entries);
    let resolved_later = resolver.resolve(import, &plan_entries).await?;
    drop(resolver);
    plan_entries.retain(|entry| !resolved_later.refused_rows.contains(&entry.row_number));
    plan_entries.extend(entries.iter().filter(|entry| entry.may_make_plans()));
    resolved.by_row.extend(resolved_later.by_row);

    if context.is_sync {
        staff_check::run(import, &entries, &stored_in_file, &refused_keys).await?;
    }

    // A plan is checked against the saved records, so even a dry run must write them. It is rolled
    // back at the end.
    if !plan_entries.is_empty() {
        import.write_from_now_on().await?;
    }

    let saver = Saver {
        table: &table,
        context: &context,
        entries,
        links,
        chart,
        numbers_in_file,
    };
    saver.run(import).await?;

    let planner = Planner {
        table: &table,
        managers_by_row: resolved.by_row,
    };
    planner.run(import, plan_entries).await?;
    Ok(())
}

fn file_context(import: &mut Import, table: &Table, defaults: Row) -> Result<FileContext, Error> {
    if defaults.effective_on.is_some() {
        let message =
            "is for new records, and those get no plan; give the file a column for effectiveOn";
        return Err(Error::invalid("default", message));
    }
    for field in overridden_fields(table.header()) {
        import.ignore(field);
    }

    let mut context = FileContext {
        is_sync: import.is_sync(),
        now: import.unit.now(),
        today: import.unit.today(),
        defaults,
        timeline: Timeline::default(),
    };
    context.timeline = reading::timeline(table, &context);
    Ok(context)
}

/// The fields that are not stored, because the file has a more exact column for the same thing.
fn overridden_fields(header: &Header) -> Vec<&'static str> {
    let mut fields = Vec::new();
    if header.has("firstName") {
        fields.push("fullName");
    }
    if header.has("email") {
        fields.push("signInName");
    }
    if !MANAGER.reads_pair(header) {
        fields.extend(MANAGER.pair);
    }
    fields
}
