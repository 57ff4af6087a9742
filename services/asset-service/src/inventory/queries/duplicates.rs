//! Stored records that a new asset or request looks like.

use sea_orm::{FromQueryResult, sea_query::Expr};
use unit_of_work::{Result, TenantScope, tenant_sql, text};
use uuid::Uuid;

use super::search::has_serial;
use crate::{
    inventory::{
        model::{AssetId, Entity},
        rules::categories::are_spelt_alike,
    },
    starter_kit::queries as starter_kit,
};

const MAX_DUPLICATES: usize = 5;

/// The oldest few.
pub async fn assets_with_serial(scope: &impl TenantScope, serial: &str) -> Result<Vec<AssetId>> {
    let mut ids = scope
        .rows(Entity)
        .filter(has_serial(serial))
        .filter(Expr::cust("NOT voided"))
        .ids()
        .await?;
    ids.sort();
    ids.truncate(MAX_DUPLICATES);
    Ok(ids)
}

/// A category that is in use, with a record that has it.
#[derive(FromQueryResult)]
pub struct CategoryInUse {
    pub id: Uuid,
    pub category: String,
}

/// For a category that no asset has yet: another spelling of it that an asset, a pending request or
/// the starter kit has.
pub async fn other_spelling(
    scope: &impl TenantScope,
    category: &str,
) -> Result<Option<CategoryInUse>> {
    let key = text::key(category);
    if has_asset_of_category(scope, &key).await? {
        return Ok(None);
    }

    let is_other_spelling = |in_use: &CategoryInUse| {
        text::key(&in_use.category) != key && are_spelt_alike(&in_use.category, category)
    };
    let categories = categories_in_use(scope).await?;
    Ok(categories.into_iter().find(is_other_spelling))
}

async fn has_asset_of_category(scope: &impl TenantScope, key: &str) -> Result<bool> {
    let sql = tenant_sql!(
        "SELECT id, category
         FROM assets
         WHERE category_key = $2 AND tenant_id = $1 AND NOT voided
         LIMIT 1"
    );
    let found: Vec<CategoryInUse> = scope.query(sql, [key.into()]).await?;
    Ok(!found.is_empty())
}

async fn categories_in_use(scope: &impl TenantScope) -> Result<Vec<CategoryInUse>> {
    let sql = tenant_sql!(
        "(SELECT DISTINCT ON (category_key) id, category
          FROM assets
          WHERE tenant_id = $1 AND NOT voided
          ORDER BY category_key, id)
         UNION ALL
         (SELECT DISTINCT ON (category) id, category
          FROM asset_requests
          WHERE tenant_id = $1 AND status = 'Pending'
          ORDER BY category, id)"
    );
    let mut in_use: Vec<CategoryInUse> = scope.query(sql, []).await?;

    let kit = starter_kit::current(scope).await?;
    for category in kit.categories {
        in_use.push(CategoryInUse {
            id: kit.id.uuid(),
            category,
        });
    }
    Ok(in_use)
}
