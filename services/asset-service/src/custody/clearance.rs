//! Clearing a leaver who answers for no more equipment.

use unit_of_work::{Result, Tracked, Unit};

use crate::{holders::model::Holder, inventory::queries::search::answers_for_any};

/// Saves a holder, and raises `EquipmentRecovered` if they have left and answer for nothing. Their
/// assets must be saved first.
pub async fn settle(unit: &Unit, holder: &mut Tracked<Holder>) -> Result<()> {
    // A foreign database is not the one that the other services know, so it cannot tell what the
    // leaver holds.
    let is_cleared = holder.awaits_recovery()
        && !answers_for_any(unit, holder.id).await?
        && !unit.is_foreign().await?;
    if is_cleared {
        holder.apply(|holder| Ok(holder.recover()))?;
    }
    unit.save(holder).await
}
