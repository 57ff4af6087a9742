//! The actions that move an application along, up to the accepted offer.

use api_types::recruitment::{self as api, NewOffer, Rejection};
use service_host::{Answer, Command, PathId, Routes};
use unit_of_work::{Error, TenantScope};
use utoipa_axum::routes;

use crate::{
    applications::{
        model::{Application, Offer},
        queries::records::last_stage,
    },
    openings::queries::hold_opening,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(screen))
        .routes(routes!(offer))
        .routes(routes!(accept_offer))
        .routes(routes!(decline_offer))
        .routes(routes!(reject))
        .routes(routes!(withdraw))
        .routes(routes!(reopen))
}

/// Start screening
#[utoipa::path(
    post,
    path = "/api/applications/{id}/screen",
    responses((status = 200, body = api::Application))
)]
async fn screen(PathId(id): PathId<Application>, Command(unit, _): Command) -> Answer {
    unit.act(id, Application::screen).await
}

/// Make an offer, or replace one; it must then be accepted anew
#[utoipa::path(
    post,
    path = "/api/applications/{id}/offer",
    request_body = NewOffer,
    responses((status = 200, body = api::Application))
)]
async fn offer(PathId(id): PathId<Application>, Command(unit, new): Command<NewOffer>) -> Answer {
    let opening_id = unit.get::<Application>(id).await?.opening_id;
    let opening = hold_opening(&unit, opening_id).await?;

    unit.act(id, |application: &mut Application| {
        let offer = Offer {
            start_date: new.start_date.into(),
            salary: new.salary.unwrap_or_else(|| application.salary()),
            expires_on: new.expires_on.map(Into::into),
        };
        application.extend_offer(offer, &opening)
    })
    .await
}

/// Record that the candidate accepts
#[utoipa::path(
    post,
    path = "/api/applications/{id}/accept-offer",
    responses((status = 200, body = api::Application))
)]
async fn accept_offer(PathId(id): PathId<Application>, Command(unit, _): Command) -> Answer {
    let today = unit.today();
    unit.act(id, |application: &mut Application| {
        application.accept_offer(today)
    })
    .await
}

/// Record that the candidate declines
#[utoipa::path(
    post,
    path = "/api/applications/{id}/decline-offer",
    responses((status = 200, body = api::Application))
)]
async fn decline_offer(PathId(id): PathId<Application>, Command(unit, _): Command) -> Answer {
    unit.act(id, Application::decline_offer).await
}

/// Turn a live application down
#[utoipa::path(
    post,
    path = "/api/applications/{id}/reject",
    request_body = Option<Rejection>,
    responses((status = 200, body = api::Application))
)]
async fn reject(
    PathId(id): PathId<Application>,
    Command(unit, body): Command<Rejection>,
) -> Answer {
    let reason = body.reason.map(Into::into);
    unit.act(id, |application: &mut Application| {
        application.reject(reason)
    })
    .await
}

/// Record that the candidate withdraws
#[utoipa::path(
    post,
    path = "/api/applications/{id}/withdraw",
    responses((status = 200, body = api::Application))
)]
async fn withdraw(PathId(id): PathId<Application>, Command(unit, _): Command) -> Answer {
    unit.act(id, Application::withdraw).await
}

/// Take a rejection or a withdrawal back; the application returns to its stage, with its interviews
///
/// One whose hire was rescinded cannot be reopened.
#[utoipa::path(
    post,
    path = "/api/applications/{id}/reopen",
    responses((status = 200, body = api::Application))
)]
async fn reopen(PathId(id): PathId<Application>, Command(unit, _): Command) -> Answer {
    let mut application = unit.lock::<Application>(id).await?;
    let stage = last_stage(&unit, id).await?;
    application.apply(|application| application.reopen(stage))?;

    // A unique index allows a candidate only one live application to an opening.
    match unit.save(&mut application).await {
        Ok(()) => unit.updated(application).await,
        Err(Error::Duplicate(_)) => {
            let message = "cannot reopen: the candidate has another live application for this \
                           opening; end that one first";
            Err(Error::conflict("duplicate_application", message).into())
        }
        Err(error) => Err(error.into()),
    }
}
