//! The employee service's events about a hire that HR must decide on.
//!
//! Both handlers ignore an application that is not there, since a rewind may have taken it.

use contracts::hire::{HireDeclined, HireHeld};
use service_host::{Handlers, Unit};
use shared_kernel::Envelope;
use unit_of_work::{Result, TenantScope};

use super::queries::LockedHire;
use crate::applications::model::{Application, ApplicationId};

pub fn register(handlers: Handlers) -> Handlers {
    handlers.on(hire_held).on(hire_declined)
}

async fn hire_held(unit: Unit, envelope: Envelope<HireHeld>) -> Result<()> {
    let id = ApplicationId::from_uuid(envelope.data.application_id);
    let Some(mut application) = unit.try_lock::<Application>(id).await? else {
        return Ok(());
    };

    let hired_at = envelope.data.hired_at_utc;
    application.apply(|application| Ok(application.hold_for_hr(hired_at)))?;
    unit.save(&mut application).await
}

async fn hire_declined(unit: Unit, envelope: Envelope<HireDeclined>) -> Result<()> {
    let id = ApplicationId::from_uuid(envelope.data.application_id);
    if unit.find::<Application>(id).await?.is_none() {
        return Ok(());
    }

    let mut locked = LockedHire::lock(&unit, id).await?;
    let hired_at = envelope.data.hired_at_utc;
    Application::decline_for_hr(&mut locked.application, &mut locked.opening, hired_at)?;
    locked.save(&unit).await
}
