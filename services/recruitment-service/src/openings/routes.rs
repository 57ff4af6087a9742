//! The routes under `/api/openings`.

use api_types::recruitment::{self as api, NewOpening, OpeningFilter, OpeningPatch};
use service_host::{Answer, Command, Listing, Page, PathId, Problem, Reader, Routes};
use unit_of_work::Tracked;
use utoipa_axum::routes;

use super::{
    model::{Opening, OpeningId},
    queries,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create, list))
        .routes(routes!(show, edit))
        .routes(routes!(publish))
        .routes(routes!(hold))
        .routes(routes!(cancel))
}

/// Draft an opening
#[utoipa::path(
    post,
    path = "/api/openings",
    request_body = NewOpening,
    responses((status = 201, body = api::Opening))
)]
async fn create(Command(unit, new): Command<NewOpening>) -> Answer {
    let opening = Tracked::create(Opening::draft(
        OpeningId::fresh(),
        new.title.into(),
        new.department.map(Into::into),
        new.headcount.unwrap_or(1),
    ))?;
    unit.created("/api/openings", opening).await
}

/// List openings
#[utoipa::path(
    get,
    path = "/api/openings",
    params(OpeningFilter),
    responses((status = 200, body = Page<api::Opening>))
)]
async fn list(
    reader: Reader,
    listing: Listing<OpeningFilter>,
) -> Result<Page<api::Opening>, Problem> {
    let openings = queries::filtered(&reader, &listing.filter);
    let page = reader.page(openings, &listing).await?;
    Ok(page.map(api::Opening::from))
}

/// Show an opening
#[utoipa::path(get, path = "/api/openings/{id}", responses((status = 200, body = api::Opening)))]
async fn show(reader: Reader, PathId(id): PathId<Opening>) -> Answer {
    reader.show::<Opening>(id).await
}

/// Change an opening
#[utoipa::path(
    patch,
    path = "/api/openings/{id}",
    request_body = OpeningPatch,
    responses((status = 200, body = api::Opening))
)]
async fn edit(
    PathId(id): PathId<Opening>,
    Command(unit, changes): Command<OpeningPatch>,
) -> Answer {
    unit.act(id, |opening: &mut Opening| opening.edit(changes))
        .await
}

/// Open a draft, or an opening on hold, for applications
#[utoipa::path(
    post,
    path = "/api/openings/{id}/publish",
    responses((status = 200, body = api::Opening))
)]
async fn publish(PathId(id): PathId<Opening>, Command(unit, _): Command) -> Answer {
    unit.act(id, Opening::publish).await
}

/// Pause applications and hires
#[utoipa::path(
    post,
    path = "/api/openings/{id}/hold",
    responses((status = 200, body = api::Opening))
)]
async fn hold(PathId(id): PathId<Opening>, Command(unit, _): Command) -> Answer {
    unit.act(id, Opening::hold).await
}

/// Close an opening without filling it
#[utoipa::path(
    post,
    path = "/api/openings/{id}/cancel",
    responses((status = 200, body = api::Opening))
)]
async fn cancel(PathId(id): PathId<Opening>, Command(unit, _): Command) -> Answer {
    unit.act(id, Opening::cancel).await
}
