//! Submitting and finding applications.

use api_types::{
    common::{Empty, HistoryEntry},
    recruitment::{self as api, ApplicationFilter, ApplicationSort, NewApplication},
};
use service_host::{Answer, Command, Listing, Page, PathId, Problem, Reader, Routes};
use unit_of_work::Tracked;
use utoipa_axum::routes;

use crate::{
    applications::{
        model::{Application, ApplicationId},
        queries::records::filtered,
    },
    candidates::{model::CandidateId, queries::hold_candidate},
    openings::{model::OpeningId, queries::hold_opening},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(submit, list))
        .routes(routes!(show))
        .routes(routes!(history))
}

/// Apply to an Open opening
///
/// A candidate has at most one live application to each opening.
#[utoipa::path(
    post,
    path = "/api/applications",
    request_body = NewApplication,
    responses((status = 201, body = api::Application))
)]
async fn submit(Command(unit, new): Command<NewApplication>) -> Answer {
    let opening = hold_opening(&unit, OpeningId::from_uuid(new.opening_id)).await?;
    let candidate = hold_candidate(&unit, CandidateId::from_uuid(new.candidate_id)).await?;

    let submitted = Application::submit(ApplicationId::fresh(), &opening, &candidate)?;
    let application = Tracked::create(submitted)?;
    unit.created("/api/applications", application).await
}

/// List applications
#[utoipa::path(
    get,
    path = "/api/applications",
    params(ApplicationFilter),
    responses((status = 200, body = Page<api::Application>))
)]
async fn list(
    reader: Reader,
    listing: Listing<ApplicationFilter>,
) -> Result<Page<api::Application>, Problem> {
    let applications = filtered(&reader, &listing.filter);
    let page = match listing.filter.sort {
        Some(ApplicationSort::Newest) => reader.page_back(applications, &listing).await?,
        None => reader.page(applications, &listing).await?,
    };
    Ok(page.map(api::Application::from))
}

/// Show an application
#[utoipa::path(
    get,
    path = "/api/applications/{id}",
    responses((status = 200, body = api::Application))
)]
async fn show(reader: Reader, PathId(id): PathId<Application>) -> Answer {
    reader.show::<Application>(id).await
}

/// List an application's changes, with who and when
#[utoipa::path(
    get,
    path = "/api/applications/{id}/history",
    responses((status = 200, body = Page<HistoryEntry>))
)]
async fn history(
    reader: Reader,
    PathId(id): PathId<Application>,
    listing: Listing<Empty>,
) -> Result<Page<HistoryEntry>, Problem> {
    reader.history::<Application>(id, &listing).await
}
