//! Reading the starter kit.

use unit_of_work::{Result, TenantScope};

use super::model::{Entity, StarterKit};

/// The tenant's kit, or the one that every tenant starts with.
pub async fn current(scope: &impl TenantScope) -> Result<StarterKit> {
    let stored = scope.rows(Entity).one().await?;
    Ok(stored.unwrap_or_else(|| StarterKit::standard(scope.tenant())))
}
