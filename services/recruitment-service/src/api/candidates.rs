//! Candidates.

use axum::Json;
use garde::Validate;
use sea_orm::ColumnTrait;
use serde::Deserialize;
use service_host::{
    Answer, Command, Created, Listing, Page, PathId, Problem, Query, Reader, Routes, Warning,
    Warnings,
};
use unit_of_work::{
    IdList, Result, TenantScope, Tracked, any_of, text,
    values::{Email, Name},
};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    db::{
        candidate::{Column, Entity},
        candidates_like,
    },
    domain::{Candidate, CandidateId, CandidatePatch},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create, list))
        .routes(routes!(duplicates))
        .routes(routes!(show, edit))
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({"firstName": "Ada", "lastName": "Müller", "email": "ada@example.org"}))]
struct NewCandidate {
    #[garde(dive)]
    first_name: Name,
    #[garde(dive)]
    last_name: Option<Name>,
    #[garde(dive)]
    email: Email,
    #[garde(dive)]
    phone: Option<Name>,
}

/// Create a candidate
///
/// The answer warns of stored candidates who have the same name and phone number.
#[utoipa::path(post, path = "/api/candidates", request_body = NewCandidate, responses((status = 201, body = Created<Candidate>)))]
async fn create(Command(unit, new): Command<NewCandidate>) -> Answer {
    let candidate = Candidate {
        id: CandidateId::fresh(),
        first_name: new.first_name.into(),
        last_name: new.last_name.map(Into::into),
        email: new.email.into(),
        phone: new.phone.map(Into::into),
        ..Candidate::default()
    };
    let likeness = Likeness {
        first_name: Some(candidate.first_name.clone()),
        last_name: candidate.last_name.clone(),
        phone: candidate.phone.clone(),
    };
    let warnings = likeness.warnings(&unit).await?;
    unit.created_with(
        "/api/candidates",
        Tracked::create(candidate.register())?,
        warnings,
    )
    .await
}

/// What makes two candidates likely to be one person.
#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Likeness {
    first_name: Option<String>,
    last_name: Option<String>,
    phone: Option<String>,
}

impl Likeness {
    async fn warnings(&self, scope: &impl TenantScope) -> Result<Vec<Warning>> {
        let (Some(first_name), Some(phone)) = (&self.first_name, &self.phone) else {
            return Ok(Vec::new());
        };
        let alike = candidates_like(scope, first_name, self.last_name.as_deref(), phone).await?;
        Ok(alike
            .into_iter()
            .map(|id| Warning::possible_duplicate(id, "phone"))
            .collect())
    }
}

/// Show the warnings that a new candidate would get; nothing is saved
#[utoipa::path(get, path = "/api/candidates/duplicates", params(Likeness), responses((status = 200, body = Warnings)))]
async fn duplicates(
    reader: Reader,
    Query(likeness): Query<Likeness>,
) -> Result<Json<Warnings>, Problem> {
    Ok(Json(Warnings {
        warnings: likeness.warnings(&reader).await?,
    }))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Filter {
    /// Only these, up to 100.
    #[param(value_type = Option<Vec<Uuid>>, explode = false)]
    ids: Option<IdList<Candidate>>,
    email: Option<String>,
    /// Words that must all be in the name, email or phone number.
    q: Option<String>,
}

/// List candidates
#[utoipa::path(get, path = "/api/candidates", params(Filter), responses((status = 200, body = Page<Candidate>)))]
async fn list(reader: Reader, listing: Listing<Filter>) -> Result<Page<Candidate>, Problem> {
    let Filter { ids, email, q } = &listing.filter;
    let query = reader.rows(Entity).filter_if(email.as_deref(), |email| {
        Column::EmailKey.eq(text::key(email))
    });
    let query = query.filter_if(ids.as_ref(), |ids| any_of("id", ids.iter()));
    reader
        .page(query.filter(text::matching(q.as_deref())), &listing)
        .await
}

/// Show a candidate
#[utoipa::path(get, path = "/api/candidates/{id}", responses((status = 200, body = Candidate)))]
async fn show(reader: Reader, PathId(id): PathId<Candidate>) -> Answer {
    reader.show::<Candidate>(id).await
}

/// Change a candidate's details
#[utoipa::path(patch, path = "/api/candidates/{id}", request_body = CandidatePatch, responses((status = 200, body = Candidate)))]
async fn edit(
    PathId(id): PathId<Candidate>,
    Command(unit, changes): Command<CandidatePatch>,
) -> Answer {
    unit.act(id, |candidate: &mut Candidate| candidate.edit(changes))
        .await
}
