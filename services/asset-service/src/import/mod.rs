//! Importing assets: each row takes its asset to the state in the file, by the same rules as the routes.

mod known;
mod row;

use std::collections::{BTreeSet, HashMap};

use contracts::asset::LossCondition;
use service_host::{
    Problem,
    sheet::{Import, Outcome},
};
use unit_of_work::{Error, Result, Tracked};

use self::{known::Known, row::Row};
use crate::{
    db::{Context, asset::Status},
    domain::{Asset, AssetId, Holder},
};

/// Stored records are loaded, and events built, for this many rows at a time.
const CHUNK: usize = 1024;

pub async fn run(import: &mut Import) -> Result<(), Problem> {
    let mut rows = import.rows(&row::LAYOUT, Row::read)?;
    let mut first_rows: HashMap<String, usize> = HashMap::new();
    rows.retain(|(number, row)| {
        let first = *first_rows.entry(row.tag_key.clone()).or_insert(*number);
        if first != *number {
            import.refuse(*number, "tag", Error::invalid("tag", format!("is also in row {first}")));
        }
        first == *number
    });
    Context::exclusive(&import.unit).await?;

    let (mut relieved, mut burdened) = (BTreeSet::new(), BTreeSet::new());
    for chunk in rows.chunks(CHUNK) {
        let mut known = Known::load(&import.unit, chunk).await?;
        let mut assets = Vec::new();
        for (number, row) in chunk {
            let stored = known.assets.remove(&row.tag_key);
            let (is_new, answerable) = (stored.is_none(), stored.as_ref().and_then(|asset| asset.answerable()));
            match apply(row, stored, &mut known) {
                Ok(asset) => {
                    import.count(Outcome::of(is_new, asset.is_changed()));
                    relieved.extend(answerable.filter(|id| asset.answerable() != Some(*id)));
                    let has_left = |id: &_| known.holders.get(id).is_some_and(|holder| holder.is_terminated);
                    burdened.extend(asset.answerable().filter(|id| answerable != Some(*id)).filter(has_left));
                    assets.push(asset);
                }
                Err(error) => import.refuse(*number, "status", error),
            }
        }
        // A bad row further on rolls all of this back.
        if import.writes() {
            import.unit.save_all(&mut assets).await?;
            import.unit.save_all(&mut known.requests.into_values().flatten().collect::<Vec<_>>()).await?;
        }
    }
    for id in relieved.union(&burdened).filter(|_| import.writes()) {
        let mut holder = import.unit.lock::<Holder>(*id).await?;
        if burdened.contains(id) {
            holder.apply(|holder| Ok(holder.owe_again()))?;
        }
        Context(&import.unit).settle(&mut holder).await?;
    }
    Ok(())
}

fn apply(row: &Row, stored: Option<Tracked<Asset>>, known: &mut Known) -> Result<Tracked<Asset>> {
    let mut asset = match stored {
        Some(mut stored) => stored.apply(|asset| asset.edit(row.details.clone(), None)).map(|_| stored)?,
        None if row.details.name.is_none() => return Err(Error::invalid("name", "is required for a new asset")),
        None if row.details.category.is_none() => {
            return Err(Error::invalid("category", "is required for a new asset"));
        }
        None => Tracked::create(Asset::register(AssetId::fresh(), row.details.clone())?)?,
    };
    // A holder alone does not bring an asset back into use.
    let is_handed_out = row.holder.is_some() && asset.status == Status::Available;
    let wanted = row.status.unwrap_or(if is_handed_out { Status::Assigned } else { asset.status });
    // A damaged or retired asset has no holder, whoever had it last.
    let named = row.holder.as_ref().filter(|_| wanted == Status::Assigned || row.status == Some(Status::Lost));
    let holder = named.map(|(field, cell)| known.holder(field, cell)).transpose()?;
    let changes_hands = holder.as_ref().is_some_and(|holder| asset.answerable() != Some(holder.id));

    if wanted != asset.status || changes_hands {
        if asset.status == Status::Retired {
            return Err(Error::invalid("status", "cannot change: the asset is retired"));
        }
        let keeps_custody = matches!(wanted, Status::Lost | Status::Damaged) && !changes_hands;
        match asset.status {
            Status::Assigned if !keeps_custody => asset.apply(Asset::take_back)?,
            Status::Lost | Status::Damaged | Status::Unavailable if wanted != Status::Retired => {
                asset.apply(Asset::restore)?
            }
            _ => false,
        };
        match &holder {
            Some(holder) if asset.status == Status::Available => assign(&mut asset, holder, row, wanted, known)?,
            None if wanted == Status::Assigned => {
                return Err(Error::invalid("holderId", "is required for a deployed asset"));
            }
            _ => {}
        }
        match wanted {
            Status::Lost => asset.apply(|asset| asset.report(LossCondition::Lost))?,
            Status::Damaged => asset.apply(|asset| asset.report(LossCondition::Damaged))?,
            Status::Retired => asset.apply(|asset| asset.retire(false))?,
            Status::Unavailable => asset.apply(Asset::withhold)?,
            Status::Available | Status::Assigned => false,
        };
    }
    if let Some(holder) = asset.holder_id.and_then(|id| known.holders.get(&id)).filter(|_| row.due_on.is_some()) {
        asset.apply(|asset| Ok(asset.agree_due_date(row.due_on, holder)))?;
    }
    Ok(asset)
}

fn assign(asset: &mut Tracked<Asset>, holder: &Holder, row: &Row, wanted: Status, known: &mut Known) -> Result<()> {
    let field = row.holder.as_ref().map_or("holderId", |(field, _)| field);
    if holder.is_voided() {
        return Err(Error::invalid(field, "is someone whom the employee service no longer knows"));
    }
    let pending = known.requests.get_mut(&holder.id).into_iter().flatten();
    let request =
        pending.filter(|_| wanted == Status::Assigned).find(|request| !request.is_changed() && request.is_for(asset));
    asset.apply(|asset| asset.record_custody(holder, request.as_ref().map(|request| request.id), row.due_on))?;
    request.map_or(Ok(()), |request| request.apply(|request| request.fulfil(asset.id)).map(drop))
}
