//! Importing assets: each row takes its asset to the state in the file.

mod custody;
mod headers;
mod known;
mod people;
mod row;
mod status;
mod twins;

use std::collections::{BTreeSet, HashMap};

use service_host::{
    Problem,
    sheet::{FileRows, Import, Outcome, damage},
};
use unit_of_work::{Error, Result, TenantScope, Tracked, values::Name};

pub use self::headers::FORM;
use self::{
    custody::Step,
    known::Known,
    people::{Named, People},
    row::Row,
    twins::Twins,
};
use crate::{
    db::Context,
    domain::{Asset, AssetId, EmployeeId, Holder, custody::Span},
    export,
};

/// Stored records are loaded, and events built, for this many rows at a time.
const CHUNK: usize = 1024;

pub async fn run(import: &mut Import) -> Result<(), Problem> {
    let FileRows { good: mut rows, defaults, .. } = import.read(&FORM, Row::read)?;
    if row::is_owner_unread(|field| import.has(field)) {
        import.ignore("owner");
    }
    refuse_bad_tags(import, &mut rows);
    Context::exclusive(&import.unit).await?;
    let people = People::load(&import.unit, rows.iter().map(|(_, row)| row).chain([&defaults])).await?;
    let has_holder_column =
        headers::HOLDER_FIELDS.iter().any(|field| import.has(field) && !headers::VAGUE_HOLDER_FIELDS.contains(field));
    let named_in = |row: &Row| people.in_row(row, has_holder_column);
    let mut twins = Twins::load(&import.unit, &rows).await?;

    let (mut relieved, mut burdened) = (BTreeSet::new(), BTreeSet::new());
    for chunk in rows.chunks(CHUNK) {
        let named: Vec<Named> = chunk.iter().map(|(_, row)| named_in(row)).collect();
        let ids = named.iter().chain([&named_in(&defaults)]).filter_map(Named::holder_id).collect();
        let (mut known, mut assets) = (Known::load(&import.unit, chunk, ids).await?, Vec::new());
        for ((number, row), named) in chunk.iter().zip(named) {
            let stored = known.assets.remove(&row.tag_key);
            let before = stored.as_deref().cloned();
            let filled = stored.is_none().then(|| row.filled_from(&defaults));
            let named = filled.as_ref().filter(|_| row.holders.is_empty()).map_or(named, named_in);
            let (row, today, warnings) = (filled.as_ref().unwrap_or(row), import.unit.today(), &mut Vec::new());
            let asset = match apply(stored, named, Step { row, known: &mut known, today, warnings }) {
                Ok(asset) => asset,
                Err(error) => {
                    import.refuse(*number, "status", error);
                    continue;
                }
            };
            import.count(Outcome::of(before.is_none(), asset.is_changed()));
            let answerable = before.as_ref().and_then(Asset::answerable);
            match before {
                Some(before) => compare(import, *number, row, [&before, &asset], &known),
                None => warnings.extend(twins.warning_for(&asset)),
            }
            warnings.drain(..).for_each(|warning| import.warn(*number, warning));
            relieved.extend(answerable.filter(|id| asset.answerable() != Some(*id)));
            let has_left = |id: &_| known.holders.get(id).is_some_and(|holder| holder.is_terminated);
            burdened.extend(asset.answerable().filter(|id| answerable != Some(*id)).filter(has_left));
            assets.push(asset);
        }
        // A bad row further on rolls all of this back.
        if import.writes() {
            import.unit.save_all(&mut assets).await?;
            import.unit.save_all(&mut known.requests.into_values().flatten().collect::<Vec<_>>()).await?;
        }
    }
    Ok(settle_clearances(import, &relieved, &burdened).await?)
}

fn refuse_bad_tags(import: &mut Import, rows: &mut Vec<(usize, Row)>) {
    let mut first_rows: HashMap<String, usize> = HashMap::new();
    rows.retain(|(number, row)| {
        let message = match *first_rows.entry(row.tag_key.clone()).or_insert(*number) {
            _ if row.details.tag.is_none() => "is required".to_owned(),
            first if first != *number => format!("is also in row {first}"),
            _ => return true,
        };
        import.refuse(*number, "tag", Error::invalid("tag", message));
        false
    });
}

fn apply(stored: Option<Tracked<Asset>>, named: Named, mut step: Step<'_>) -> Result<Tracked<Asset>> {
    let mut details = step.row.details.clone();
    let mut asset = match stored {
        Some(mut stored) => {
            let is_worn = |given: &mut Option<Name>| {
                given
                    .as_deref()
                    .zip(stored.serial.as_deref())
                    .is_some_and(|(given, kept)| damage::is_worn_form(given, kept))
            };
            if details.serial.take_if(is_worn).is_some() {
                step.warnings
                    .push(Error::invalid("serial", "is what a spreadsheet makes of the stored one, which is kept"));
            }
            stored.apply(|asset| asset.edit(details, None)).map(|_| stored)?
        }
        None if details.name.is_none() => return Err(Error::invalid("name", "is required for a new asset")),
        None if details.category.is_none() => return Err(Error::invalid("category", "is required for a new asset")),
        None => Tracked::create(Asset::register(AssetId::fresh(), details)?)?,
    };
    step.take(&mut asset, named).map(|()| asset)
}

fn compare(import: &mut Import, number: usize, row: &Row, [before, after]: [&Asset; 2], known: &Known) {
    if import.is_dry_run() && before != after {
        let began = known.custodies.get(&before.id).copied();
        let began_on = row.assigned_on.unwrap_or(import.unit.today());
        let new_custody = |employee_id| Span { employee_id, began_on, ended_on: None };
        let begins = after.answerable().filter(|id| before.answerable() != Some(*id)).map(new_custody).or(began);
        let [mut old, mut new] =
            [(before, began), (after, begins)].map(|(asset, began)| export::values(asset, began, &known.holders));
        // It would only repeat `dueOn`.
        if old.get("dueOn") != new.get("dueOn") {
            old.remove("agreedDueOn");
            new.remove("agreedDueOn");
        }
        import.compare(Some(number), before.id, &format!("{} ({})", before.name, before.tag), &old, &new);
    }
}

async fn settle_clearances(
    import: &Import,
    relieved: &BTreeSet<EmployeeId>,
    burdened: &BTreeSet<EmployeeId>,
) -> Result<()> {
    for id in relieved.union(burdened).filter(|_| import.writes()) {
        let mut holder = import.unit.lock::<Holder>(*id).await?;
        if burdened.contains(id) {
            holder.apply(|holder| Ok(holder.owe_again()))?;
        }
        Context(&import.unit).settle(&mut holder).await?;
    }
    Ok(())
}
