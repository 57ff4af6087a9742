//! Correcting what was said of leavers in a past that this database has lost.

use sea_orm::{
    Condition,
    sea_query::{Expr, ExprTrait},
};
use service_host::Recovery;
use shared_kernel::Republished;
use unit_of_work::{Aggregate, Result, TenantScope, Unit};
use uuid::Uuid;

use crate::{
    db::{Context, holder::Entity},
    domain::{Holder, HolderChange},
};

pub fn recovery() -> Recovery {
    Recovery::of("holders", |unit, ids, reason| Box::pin(restate(unit, ids, reason)))
}

/// Each id is a holder's own, or that of their events. The two start with the same six bytes.
async fn restate(unit: &Unit, ids: Vec<Uuid>, reason: Republished) -> Result<Vec<Uuid>> {
    const REST: u128 = u128::MAX >> 48;
    let context = Context::exclusive(unit).await?;
    let alike = |id: &Uuid| {
        Expr::col("id").between(Uuid::from_u128(id.as_u128() & !REST), Uuid::from_u128(id.as_u128() | REST))
    };
    let near = unit.rows(Entity).filter(ids.iter().map(alike).fold(Condition::any(), Condition::add));
    for mut holder in unit.lock_all::<Holder>(near).await? {
        if holder.awaits_recovery() && (ids.contains(&holder.id.uuid()) || ids.contains(&holder.aggregate_id())) {
            context.settle(&mut holder).await?;
            if holder.awaits_recovery() {
                holder.restate(HolderChange::StillOwes, Some(reason))?;
                unit.save(&mut holder).await?;
            }
        }
    }
    Ok(Vec::new())
}
