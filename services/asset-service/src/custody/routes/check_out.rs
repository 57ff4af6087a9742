//! Handing an asset to someone.

use api_types::{
    assets::{self as api, Assignment},
    values::Day,
};
use service_host::{Answer, Command, PathId, Routes};
use unit_of_work::{Error, Result, TenantScope, Tracked, Unit};
use utoipa_axum::routes;

use crate::{
    custody::{clearance, queries, rules::require_start},
    holders::{
        model::{EmployeeId, Holder},
        queries::lock_recipient,
    },
    inventory::{
        model::Asset,
        queries::locks::{AssetWithHolders, lock_inventory_shared, lock_with_holders},
        rules::lifecycle::Return,
    },
    requests::{model::RequestId, queries::lock_request_for},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(assign))
        .routes(routes!(transfer))
}

/// Hand an asset to an employee
///
/// An employee that this service has not heard of yet gets 422 `unknown_employee`, with `Retry-After`.
#[utoipa::path(
    post,
    path = "/api/assets/{id}/assign",
    request_body = Assignment,
    responses((status = 200, body = api::Asset))
)]
async fn assign(PathId(id): PathId<Asset>, Command(unit, body): Command<Assignment>) -> Answer {
    lock_inventory_shared(&unit).await?;

    // The recipient is locked first, but a missing asset is a 404 whoever it was meant for. So a
    // refusal of the recipient waits until the asset is found.
    let recipient = match lock_recipient(&unit, EmployeeId::from_uuid(body.employee_id)).await {
        Ok(holder) => Ok(holder),
        Err(refusal @ (Error::NotHeardOf { .. } | Error::Conflict { .. })) => Err(refusal),
        Err(failure) => return Err(failure.into()),
    };
    let mut asset = unit.lock::<Asset>(id).await?;
    let holder = recipient?;

    hand_over(&unit, &mut asset, &holder, &body).await?;
    unit.updated(asset).await
}

/// Take an asset back from its holder and hand it to another employee, in one step
///
/// After a check-out to the wrong person, return it with `mistake` and assign it instead.
#[utoipa::path(
    post,
    path = "/api/assets/{id}/transfer",
    request_body = Assignment,
    responses((status = 200, body = api::Asset))
)]
async fn transfer(PathId(id): PathId<Asset>, Command(unit, body): Command<Assignment>) -> Answer {
    let recipient_id = EmployeeId::from_uuid(body.employee_id);
    lock_inventory_shared(&unit).await?;
    let AssetWithHolders {
        mut asset,
        mut holders,
    } = lock_with_holders(&unit, id, Some(recipient_id)).await?;

    asset.require_transferable_to(recipient_id)?;
    Return::on(body.assigned_on.map(Into::into), unit.today()).apply_to(&mut asset)?;

    let Some(recipient) = holders.iter().find(|holder| holder.id == recipient_id) else {
        return Err(Holder::unknown("employeeId").into());
    };
    hand_over(&unit, &mut asset, recipient, &body).await?;

    unit.save(&mut asset).await?;
    for holder in &mut holders {
        clearance::settle(&unit, holder).await?;
    }
    unit.updated(asset).await
}

/// Begins a custody, and saves the request that it fulfils. The caller saves the asset.
async fn hand_over(
    unit: &Unit,
    asset: &mut Tracked<Asset>,
    holder: &Holder,
    assignment: &Assignment,
) -> Result<()> {
    let named_request = assignment.request_id.map(RequestId::from_uuid);
    let request = lock_request_for(unit, asset, holder, named_request).await?;

    let request_id = request.as_ref().map(|request| request.id.uuid());
    let due_on = assignment.due_on.map(Into::into);
    asset.apply(|asset| asset.assign(holder, request_id, due_on))?;

    if let Some(Day(day)) = assignment.assigned_on {
        let today = unit.today();
        let previous = queries::latest_period(unit, asset.id).await?;
        require_start(day, previous.as_ref(), today)?;
        if day < today {
            asset.set_effective_on(day, &[])?;
        }
    }

    if let Some(mut request) = request {
        request.apply(|request| request.fulfil(asset.id))?;
        unit.save(&mut request).await?;
    }
    Ok(())
}
