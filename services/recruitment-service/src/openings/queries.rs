//! Finding and locking openings.

use api_types::recruitment::OpeningFilter;
use sea_orm::ColumnTrait;
use unit_of_work::{Error, Result, Rows, TenantScope, Unit, any_of, text};

use super::model::{Column, Entity, Opening, OpeningId, OpeningStatus};

pub fn filtered<'a>(scope: &'a impl TenantScope, filter: &OpeningFilter) -> Rows<'a, Entity> {
    let status = filter.status.map(OpeningStatus::from);
    scope
        .rows(Entity)
        .filter_if(status, |status| Column::Status.eq(status))
        .filter_if(filter.ids.as_ref(), |ids| any_of("id", ids.0.clone()))
        .filter(text::matching(filter.q.as_deref()))
}

pub fn with_ids(scope: &impl TenantScope, ids: Vec<OpeningId>) -> Rows<'_, Entity> {
    scope.rows(Entity).filter(any_of("id", ids))
}

/// Reads an opening under a shared lock. It cannot close until the unit ends, though others may
/// apply to it meanwhile.
pub async fn hold_opening(unit: &Unit, id: OpeningId) -> Result<Opening> {
    unit.lock_shared(id).await?.ok_or_else(|| Error::Invalid {
        code: "unknown_opening",
        field: "openingId",
        message: "there is no such opening".into(),
    })
}
