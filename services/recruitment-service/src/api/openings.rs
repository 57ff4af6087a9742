//! Openings.

use garde::Validate;
use sea_orm::ColumnTrait;
use serde::Deserialize;
use service_host::{Answer, Command, Listing, Page, PathId, Problem, Reader, Routes};
use unit_of_work::{IdList, TenantScope, Tracked, any_of, text, values::Name};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    db::opening::{Column, Entity, Status},
    domain::{Opening, OpeningId, OpeningPatch},
};

pub fn routes() -> Routes {
    let records = Routes::new()
        .routes(routes!(create, list))
        .routes(routes!(show, edit));
    records
        .routes(routes!(publish))
        .routes(routes!(hold))
        .routes(routes!(cancel))
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"title": "Engineer", "department": "Platform", "headcount": 1}))]
struct NewOpening {
    #[garde(dive)]
    title: Name,
    #[garde(dive)]
    department: Option<Name>,
    /// 1 if absent.
    #[garde(range(min = 1, max = 100_000))]
    #[schema(minimum = 1, maximum = 100_000)]
    headcount: Option<i32>,
}

/// Draft an opening
#[utoipa::path(post, path = "/api/openings", request_body = NewOpening, responses((status = 201, body = Opening)))]
async fn create(Command(unit, new): Command<NewOpening>) -> Answer {
    let opening = Opening::draft(
        OpeningId::fresh(),
        new.title.into(),
        new.department.map(Into::into),
        new.headcount.unwrap_or(1),
    );
    unit.created("/api/openings", Tracked::create(opening)?)
        .await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Filter {
    /// Only these, up to 100.
    #[param(value_type = Option<Vec<Uuid>>, explode = false)]
    ids: Option<IdList<Opening>>,
    status: Option<Status>,
    /// Words that must all be in the title or the department.
    q: Option<String>,
}

/// List openings
#[utoipa::path(get, path = "/api/openings", params(Filter), responses((status = 200, body = Page<Opening>)))]
async fn list(reader: Reader, listing: Listing<Filter>) -> Result<Page<Opening>, Problem> {
    let query = reader
        .rows(Entity)
        .filter_if(listing.filter.status, |status| Column::Status.eq(status));
    let query = query.filter_if(listing.filter.ids.as_ref(), |ids| any_of("id", ids.iter()));
    reader
        .page(
            query.filter(text::matching(listing.filter.q.as_deref())),
            &listing,
        )
        .await
}

/// Show an opening
#[utoipa::path(get, path = "/api/openings/{id}", responses((status = 200, body = Opening)))]
async fn show(reader: Reader, PathId(id): PathId<Opening>) -> Answer {
    reader.show::<Opening>(id).await
}

/// Change an opening
#[utoipa::path(patch, path = "/api/openings/{id}", request_body = OpeningPatch, responses((status = 200, body = Opening)))]
async fn edit(
    PathId(id): PathId<Opening>,
    Command(unit, changes): Command<OpeningPatch>,
) -> Answer {
    unit.act(id, |opening: &mut Opening| opening.edit(changes))
        .await
}

/// Open a draft, or an opening on hold, for applications
#[utoipa::path(post, path = "/api/openings/{id}/publish", responses((status = 200, body = Opening)))]
async fn publish(PathId(id): PathId<Opening>, Command(unit, _): Command) -> Answer {
    unit.act(id, Opening::publish).await
}

/// Pause applications and hires
#[utoipa::path(post, path = "/api/openings/{id}/hold", responses((status = 200, body = Opening)))]
async fn hold(PathId(id): PathId<Opening>, Command(unit, _): Command) -> Answer {
    unit.act(id, Opening::hold).await
}

/// Close an opening without filling it
#[utoipa::path(post, path = "/api/openings/{id}/cancel", responses((status = 200, body = Opening)))]
async fn cancel(PathId(id): PathId<Opening>, Command(unit, _): Command) -> Answer {
    unit.act(id, Opening::cancel).await
}
