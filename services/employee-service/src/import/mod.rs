//! Importing employees: match the rows to people, settle the org chart, save, and then plan. Each
//! step reads the file anew.

mod applying;
mod chart;
mod dated_row;
mod disagreements;
mod employment;
mod entry;
mod erased;
mod headers;
mod identity;
mod links;
mod managers;
mod matching;
mod meaning;
mod other_rows;
mod plans;
mod row;
mod status;
mod stored;
mod sync;
mod timeline;

use service_host::{Problem, sheet::Import};
use sheet::Header;
use unit_of_work::TenantScope;

pub use self::headers::FORM;
use self::{
    applying::Settled, headers::MANAGER, managers::Names, matching::Matched, meaning::Terms,
    plans::Planner, row::Row, timeline::Timeline,
};
use crate::db::{Context, erased_keys::ErasedKeys};

pub async fn run(import: &mut Import) -> Result<(), Problem> {
    let (table, defaults) = import.open(&FORM, &[&["fullName", "firstName"]], Row::read)?;
    if defaults.effective_on.is_some() {
        let message =
            "is for new records, and those get no plan; give the file a column for effectiveOn";
        return Err(unit_of_work::Error::invalid("default", message).into());
    }
    unstored_fields(table.header())
        .into_iter()
        .for_each(|field| import.ignore(field));
    let is_sync = import.is_sync();
    let today = import.unit.today();
    let terms = Terms {
        is_sync,
        today,
        defaults,
        timeline: Timeline::of(&table, is_sync, today),
    };

    Context(&import.unit).lock_org_chart().await?;
    let erased_keys = ErasedKeys::of(&import.unit).await?;
    let mut names = Names::load(&import.unit, &table, &terms.defaults).await?;
    let Matched {
        mut entries,
        mut links,
        numbers_in_file,
        refused_keys,
        refused_rows,
        other_rows,
    } = matching::match_rows(import, &table, &terms, &mut names, erased_keys).await?;
    let in_file = links.0.keys().copied().collect();
    let mut named = names
        .resolve(import, &table, &terms.defaults, &entries, erased_keys)
        .await?;
    names
        .check_refused(import, &table, refused_rows, erased_keys)
        .await?;
    let chart = chart::settle(import, &mut links, &named, &mut entries).await?;

    let mut dated = other_rows.into_entries(import, &entries);
    let named_later = names
        .resolve(import, &table, &terms.defaults, &dated, erased_keys)
        .await?;
    drop(names);
    dated.retain(|entry| !named_later.refused.contains(&entry.number));
    dated.extend(entries.iter().filter(|entry| entry.rank.is_some()));
    named.managers.extend(named_later.managers);

    if terms.is_sync {
        sync::check_staff(import, &entries, &in_file, &refused_keys).await?;
    }
    if !dated.is_empty() {
        import.write_from_now_on().await?;
    }
    Settled {
        table: &table,
        terms: &terms,
        entries,
        links,
        chart,
        numbers_in_file,
    }
    .apply(import)
    .await?;
    Ok(Planner {
        table: &table,
        managers: named.managers,
    }
    .plan(import, dated)
    .await?)
}

/// The fields whose columns give way to others.
fn unstored_fields(header: &Header) -> Vec<&'static str> {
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
