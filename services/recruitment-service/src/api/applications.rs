//! Submitting and finding applications.

use garde::Validate;
use sea_orm::{ColumnTrait, QueryFilter, QueryTrait};
use serde::Deserialize;
use service_host::{Answer, Command, Id, Listing, Page, Problem, Reader, Routes, Scope, Tracked};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use uuid::Uuid;

use crate::{
    db::{
        Context,
        application::{Column, Entity, Status},
        applications_matching,
    },
    domain::Application,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(submit, list)).routes(routes!(show))
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
struct NewApplication {
    opening_id: Uuid,
    candidate_id: Uuid,
}

/// Apply to an Open opening
///
/// A candidate has at most one live application to each opening.
#[utoipa::path(post, path = "/api/applications", request_body = NewApplication, responses((status = 201, body = Application)))]
async fn submit(Command(unit, new): Command<NewApplication>) -> Answer {
    let context = Context(&unit);
    let (opening, candidate) =
        (context.hold_opening(new.opening_id).await?, context.candidate(new.candidate_id).await?);
    let application = Tracked::create(Application::submit(Uuid::now_v7(), &opening, &candidate)?)?;
    unit.created("/api/applications", application).await
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Filter {
    status: Option<Status>,
    opening_id: Option<Uuid>,
    candidate_id: Option<Uuid>,
    /// Words that find the candidate or the opening.
    q: Option<String>,
}

/// List applications
#[utoipa::path(get, path = "/api/applications", params(Filter), responses((status = 200, body = Page<Application>)))]
async fn list(reader: Reader, listing: Listing<Filter>) -> Result<Page<Application>, Problem> {
    let filter = &listing.filter;
    let query = reader
        .rows(Entity)
        .apply_if(filter.status, |query, status| query.filter(Column::Status.eq(status)))
        .apply_if(filter.opening_id, |query, id| query.filter(Column::OpeningId.eq(id)))
        .apply_if(filter.candidate_id, |query, id| query.filter(Column::CandidateId.eq(id)))
        .apply_if(filter.q.as_deref(), |query, words| query.filter(applications_matching(&reader, words)));
    reader.page(query, &listing).await
}

/// Show an application
#[utoipa::path(get, path = "/api/applications/{id}", responses((status = 200, body = Application)))]
async fn show(reader: Reader, Id(id): Id) -> Answer {
    reader.show::<Application>(id).await
}
