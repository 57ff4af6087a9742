//! Finding and locking requests.

use api_types::assets::AssetRequestFilter;
use sea_orm::ColumnTrait;
use unit_of_work::{Error, Result, Rows, TenantScope, Tracked, Unit, text};

use super::model::{AssetRequest, Column, EMPLOYEE, Entity, RequestId, RequestStatus};
use crate::{
    holders::model::{EmployeeId, Holder},
    inventory::model::Asset,
};

pub fn filtered<'a>(scope: &'a impl TenantScope, filter: &AssetRequestFilter) -> Rows<'a, Entity> {
    let status = filter.status.map(RequestStatus::from);
    let employee_id = filter.employee_id.map(EmployeeId::from_uuid);

    scope
        .rows(Entity)
        .filter_if(status, |status| Column::Status.eq(status))
        .filter_if(filter.employee_ids.as_ref(), |ids| {
            EMPLOYEE.is_any_of(ids.0.iter().copied().map(EmployeeId::from_uuid))
        })
        .filter_if(employee_id, |id| EMPLOYEE.is(id))
        .filter(text::matching(filter.q.as_deref()))
}

/// Someone's requests, oldest first.
pub async fn of_employee(scope: &impl TenantScope, id: EmployeeId) -> Result<Vec<AssetRequest>> {
    let mut requests = scope.rows(Entity).filter(EMPLOYEE.is(id)).all().await?;
    requests.sort_by_key(|request| request.created_at_utc);
    Ok(requests)
}

/// Locks someone's requests, and gives them oldest first.
pub async fn lock_requests_of(unit: &Unit, holder: &Holder) -> Result<Vec<Tracked<AssetRequest>>> {
    let theirs = unit.rows(Entity).filter(EMPLOYEE.is(holder.id));
    lock_oldest_first(unit, theirs).await
}

/// Locks these people's pending requests, and gives them oldest first.
pub async fn lock_pending_of_all(
    unit: &Unit,
    holders: &[Holder],
) -> Result<Vec<Tracked<AssetRequest>>> {
    let pending = unit
        .rows(Entity)
        .filter(Column::Status.eq(RequestStatus::Pending))
        .filter(EMPLOYEE.is_any_of(holders.iter().map(|holder| holder.id)));
    lock_oldest_first(unit, pending).await
}

/// Locks the request that an assignment fulfils: the one named, or else the holder's oldest pending
/// one of the asset's category.
pub async fn lock_request_for(
    unit: &Unit,
    asset: &Asset,
    holder: &Holder,
    named: Option<RequestId>,
) -> Result<Option<Tracked<AssetRequest>>> {
    let Some(id) = named else {
        let pending = unit
            .rows(Entity)
            .filter(EMPLOYEE.is(holder.id))
            .filter(Column::Status.eq(RequestStatus::Pending));
        let requests = lock_oldest_first(unit, pending).await?;
        return Ok(requests.into_iter().find(|request| request.is_for(asset)));
    };

    match unit.try_lock::<AssetRequest>(id).await? {
        Some(request) if request.employee_id == holder.id => Ok(Some(request)),
        _ => Err(Error::Invalid {
            code: "unknown_request",
            field: "requestId",
            message: "this employee has no such request".into(),
        }),
    }
}

async fn lock_oldest_first(
    unit: &Unit,
    query: Rows<'_, Entity>,
) -> Result<Vec<Tracked<AssetRequest>>> {
    let mut requests = unit.lock_all::<AssetRequest>(query).await?;
    requests.sort_by_key(|request| request.created_at_utc);
    Ok(requests)
}
