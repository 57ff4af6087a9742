//! Stored records that a new asset or request looks like.

use sea_orm::{FromQueryResult, sea_query::Expr};
use unit_of_work::{Result, TenantScope, tenant_sql, text};
use uuid::Uuid;

use super::{
    asset::{AssetId, Entity},
    starter_kit,
};
use crate::domain::category::are_spelt_alike;

/// The assets with a serial number, whatever its letter case and leading zeros, as in the index
/// `ix_assets_serial`.
pub fn has_serial(serial: &str) -> Expr {
    Expr::cust_with_values(
        "(serial IS NOT NULL AND lower_case(ltrim(serial, '0')) = (SELECT lower_case(ltrim($1, '0'))))",
        [text::clean(serial).as_ref()],
    )
}

/// Up to five.
pub async fn assets_with_serial(scope: &impl TenantScope, serial: &str) -> Result<Vec<AssetId>> {
    let mut ids = scope
        .rows(Entity)
        .filter(has_serial(serial))
        .filter(Expr::cust("NOT voided"))
        .ids()
        .await?;
    ids.sort();
    ids.truncate(5);
    Ok(ids)
}

/// A category that is in use, with a record that has it.
#[derive(FromQueryResult)]
pub struct CategoryInUse {
    pub id: Uuid,
    pub category: String,
}

/// For a category that no asset has yet: another spelling of it that an asset, the starter kit or a
/// pending request has.
pub async fn other_spelling(
    scope: &impl TenantScope,
    category: &str,
) -> Result<Option<CategoryInUse>> {
    let key = text::key(category);
    let sql = tenant_sql!(
        "SELECT id, category FROM assets WHERE category_key = $2 AND tenant_id = $1 AND NOT voided LIMIT 1"
    );
    if !scope
        .query::<CategoryInUse>(sql, [key.clone().into()])
        .await?
        .is_empty()
    {
        return Ok(None);
    }
    let sql = tenant_sql!(
        "(SELECT DISTINCT ON (category_key) id, category FROM assets WHERE tenant_id = $1 AND NOT voided ORDER BY category_key, id)
         UNION ALL
         (SELECT DISTINCT ON (category) id, category FROM asset_requests WHERE tenant_id = $1 AND status = 'Pending' ORDER BY category, id)"
    );
    let mut in_use: Vec<CategoryInUse> = scope.query(sql, []).await?;
    let kit = starter_kit(scope).await?;
    in_use.extend(kit.categories.into_iter().map(|category| CategoryInUse {
        id: kit.id.uuid(),
        category,
    }));
    Ok(in_use
        .into_iter()
        .find(|used| text::key(&used.category) != key && are_spelt_alike(&used.category, category)))
}
